"""What is to be predicted: whether the labels are classes or real values, and their reading."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import tell, warn
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.cells import is_missing, is_number, listing, shorten
from qrcaudit.data.readers.classes import check_present, class_keys, marks_missing, value_key
from qrcaudit.data.readers.joins import Joined
from qrcaudit.data.readers.labels import (
    SHIFT,
    TEST,
    TRAIN,
    are_graded,
    cannot_be_classes,
    encode,
    encode_classes,
)
from qrcaudit.data.readers.placeholders import warn_of_placeholders
from qrcaudit.data.readers.samples import Samples
from qrcaudit.data.readers.summary import abridged, compact

Kind = Literal["classes", "values"]

_METRIC = "budget.metric"
_MOST_SPELLINGS = 5 * limits.CLASSES
_NUMERIC_SHARE = 0.8  # of the rows; the rest are slips, to be named
_PADDED = re.compile(r"0\d+")  # a bitstring or a code


@dataclass(frozen=True)
class Targets:
    values: Array  # (rows, targets): real values or class codes, with NaN where a series lacks one
    names: tuple[str, ...]
    class_names: tuple[str, ...] = ()


def label_texts(joined: Joined, names: Sequence[str], gaps: bool) -> list[str] | None:
    """A label for each row, or None if several columns are no one-hot code."""
    if len(names) == 1:
        return joined.written(names[0])
    values = joined.numbers(names, gaps)
    missing = np.isnan(values).any(axis=1)
    if not (np.isin(values[~missing], (0, 1)).all() and (values[~missing].sum(axis=1) == 1).all()):
        return None
    return [(*names, "")[at] for at in np.where(missing, -1, values.argmax(axis=1))]


def are_values(labels: Sequence[str], series: bool = False) -> bool:
    """Whether the labels are numbers that cannot be classes. A series needs only many of them."""
    counts = Counter(labels)
    sample = dict(islice(counts.items(), _MOST_SPELLINGS))
    sample = {label: count for label, count in sample.items() if not is_missing(label)}
    numbers = {k: count for k, count in sample.items() if is_number(k) and not _PADDED.fullmatch(k)}
    if sum(numbers.values()) <= _NUMERIC_SHARE * sum(sample.values()):
        return False
    if len(counts) > _MOST_SPELLINGS:
        return True
    codes, names = encode(list(numbers), value_key)
    sizes = np.bincount(codes, list(numbers.values()))
    return cannot_be_classes(names, sizes) or (series and are_graded(names))


def read_targets(
    pieces: list[Samples], kind: Kind | None, classes: Sequence[str], series: bool
) -> Targets:
    first = pieces[0]
    if kind == "values" and classes:
        raise InputError(
            f"data.classes lists classes, but {_METRIC} scores real values. Leave one of them out.",
            "data.classes",
            _METRIC,
        )
    if kind == "values":
        return _values(pieces, series)
    several = next((piece for piece in pieces if piece.labels is None), None)
    labels = [label for piece in pieces for label in piece.labels or ()]
    if not several and (classes or not first.table or not are_values(labels, series and not kind)):
        return _classes(pieces, labels, classes, series)
    targets = _values(pieces, series)
    source, names = (several or first).source, listing(targets.names)
    # Columns of 0 and 1 are more likely a one-hot code with a slip.
    flags = several and np.isin(np.nan_to_num(targets.values), (0, 1)).all()
    if kind or classes or flags:
        fault = f"matches {names}, which are no one-hot code" if several else "looks continuous"
        shown = "" if several else f" ({names} holds {listing(labels[:3])}...)"
        raise InputError(
            f"{source}: the label {fault}{shown}. To predict real values, set {_METRIC} to mse. "
            "For classes, name one column that holds them.",
            _METRIC,
        )
    subject = f"the labels {names} hold" if len(targets.names) > 1 else f"the label {names} holds"
    tell(f"{source}: {subject} real values, so the task is regression.")
    return targets


def _values(pieces: list[Samples], series: bool) -> Targets:
    names, blocks = pieces[0].label_names, []
    for piece in pieces:
        if not piece.table:
            raise InputError(
                f"{piece.source} has a folder for each class, but {_METRIC} scores real values. "
                "Choose accuracy.",
                _METRIC,
            )
        own = names if set(piece.label_names) == set(names) else piece.label_names
        if own != names and len(own) * len(names) > 1:
            raise InputError(
                f"{piece.source} has the labels {listing(own)}, but {pieces[0].source} has "
                f"{listing(names)}. Give every part the same columns."
            )
        blocks.append(piece.table.numbers(own, series))
        warn_of_placeholders(piece.source, blocks[-1], own)
    return Targets(np.concatenate(blocks), names)


def _classes(
    pieces: list[Samples], labels: list[str], classes: Sequence[str], series: bool
) -> Targets:
    source = pieces[0].source
    missing = marks_missing(labels, classes) if series else []
    for piece in pieces:
        if piece.table and piece.labels and not series:
            check_present(piece.labels, classes, piece.label_place)
    present = np.array([label not in missing for label in labels])
    labels = [label for label in labels if label not in missing]
    if not labels:
        raise InputError(f"{pieces[0].label_place(0)}: every label is missing. Fill them in.")
    keys = class_keys(labels, classes, source)
    values = np.full((len(present), 1), np.nan)
    values[present, 0], names = encode_classes(labels, source, keys.__getitem__)
    return Targets(values, pieces[0].label_names[:1] or ("label",), names)


def describe(name: str, source: str, targets: Targets, y: Array, parts: Array) -> list[str]:
    """Say what the labels are, and refuse a constant target. Warnings are returned."""
    sizes = zip(np.bincount(parts), ("training", "test", "shifted"), strict=False)
    split = ", ".join(f"{size:,} {word}" for size, word in sizes if size)
    ending = f"; {split} rows." if parts.any() else "."
    if not targets.class_names:
        _check_varying(source, targets.names, y, parts)
        tell(f"{name}: values of {compact(targets.names)} from {y.min():g} to {y.max():g}{ending}")
        return []
    names = targets.class_names
    counts = dict(zip(names, np.bincount(y, minlength=len(names)), strict=True))
    shown = abridged([f"{shorten(label)} ({count:,})" for label, count in counts.items()])
    tell(f"{name}: classes {shown}{ending}")
    if are_graded(names):
        tell(f"{name}: if these numbers are values to predict, choose the metric mse.")
    if lone := [label for label, count in counts.items() if count == 1]:
        warn(f"{name}: the class(es) {listing(lone)} have one row. Look for a slip or a total.")
    return _absent_classes(y, parts, names)


def _check_varying(source: str, names: Sequence[str], y: Array, parts: Array) -> None:
    for part, word in ((TRAIN, "training "), (TEST, "test "), (SHIFT, "shifted ")):
        values = y[parts == part]
        if len(values) > 1 and (flat := np.flatnonzero(np.ptp(values, axis=0) == 0)).size:
            raise InputError(
                f"{source}: column {names[flat[0]]!r} is {values[0, flat[0]]:g} in all "
                f"{len(values):,} {word if parts.any() else ''}rows, so there is nothing to "
                "predict. Name a label that varies."
            )


def _absent_classes(y: Array, parts: Array, class_names: tuple[str, ...]) -> list[str]:
    notes = []
    for part, word in ((TEST, "test"), (SHIFT, "shifted")):
        counts = np.bincount(y[parts == part], minlength=len(class_names))
        if counts.any() and not counts.all():
            absent = listing(class_names[code] for code in np.flatnonzero(counts == 0))
            notes.append(f"The {word} rows have no sample of the class(es) {absent}.")
    return notes
