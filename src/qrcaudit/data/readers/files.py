"""A user's own files as a Dataset."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import tell, warn
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.readers.cells import listing, shorten
from qrcaudit.data.readers.classes import class_keys
from qrcaudit.data.readers.labels import (
    SHIFT,
    TEST,
    TRAIN,
    disguise_notes,
    disguised,
    encode,
    encode_classes,
)
from qrcaudit.data.readers.roles import Patterns, Roles
from qrcaudit.data.readers.samples import Samples, in_part
from qrcaudit.data.readers.sources import Reader
from qrcaudit.data.readers.summary import abridged
from qrcaudit.data.readers.tables import is_workbook
from qrcaudit.data.readers.text import PathLike
from qrcaudit.data.readers.wishes import Wishes

Paths = PathLike | Sequence[PathLike]

_LARGEST_VALUE = 1e100  # squares of sums must stay finite


def load_files(
    name: str,
    *,
    path: Paths,
    label: str | None = None,
    inputs: Patterns | None = None,
    features: Patterns | None = None,
    id: str | None = None,
    group: str | None = None,
    split: str | None = None,
    test: Paths | None = None,
    shift: Paths | None = None,
    labels: PathLike | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    classes: Sequence[str] | None = None,
) -> Dataset:
    """Load tables, arrays, IDX files, CIFAR batches or folders of images.

    `label`, `id`, `group` and `split` each name a column, and `inputs` and `features` several.
    `labels` is a file of labels for `path`. `test` and `shift` are read as `path` is.
    `sheet` chooses among a spreadsheet's sheets, `encoding` is that of text files, and `classes`
    lists the classes as they are spelled.
    """
    files = [file for paths in (path, test, shift, labels) if paths for file in _paths(name, paths)]
    if sheet and not any(map(is_workbook, files)):
        raise InputError(f"{name} has no spreadsheet. Leave data.sheet out.", "data.sheet")
    classes = [classes] if isinstance(classes, str) else classes or ()
    if len(classes) == 1:
        classes = [word.strip() for word in classes[0].split(",")]
    roles = Roles(label, inputs, features, id, group, split)
    reader = Reader(roles, Wishes(sheet=sheet, encoding=encoding), classes)
    pieces = reader.read(_paths(name, path), Path(labels) if labels else None)
    for part, word, paths in ((TEST, "test", test), (SHIFT, "shift", shift)):
        if not paths:
            continue
        if any((piece.parts == part).any() for piece in pieces):
            key = f"data.{word}_path"
            raise InputError(f"{pieces[0].source} already has {word} rows. Leave {key} out.", key)
        for piece in reader.read(_paths(name, paths)):
            if len(np.unique(piece.parts)) > 1 or (piece.parts != TRAIN).any():
                raise InputError(f"{piece.source} has its own split. Give {word} rows alone.")
            pieces.append(replace(piece, parts=in_part(part, len(piece.x))))
    return _assemble(name, pieces, split, classes)


def _paths(name: str, paths: Paths) -> list[Path]:
    found = [Path(paths)] if isinstance(paths, str | OsPath) else [Path(path) for path in paths]
    if not found:
        raise InputError(f"{name}: no file was given. Name a table, an array or a folder.")
    for path in found:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the name and the folder.")
    return found


def _assemble(
    name: str, pieces: list[Samples], split: str | None, classes: Sequence[str]
) -> Dataset:
    first = pieces[0]
    _check_alike(pieces)
    parts = np.concatenate([piece.parts for piece in pieces])
    if not (parts == TRAIN).any() or (split and (parts == TRAIN).all()):
        lacking = "test" if (parts == TRAIN).any() else "training"
        raise InputError(f"{first.source} has no {lacking} rows. Check its split, or leave it out.")
    order = np.argsort(parts, kind="stable")

    def gathered(field: str) -> Any:
        values = [getattr(piece, field) for piece in pieces]
        if any(value is None for value in values):
            return None
        if isinstance(values[0], list):
            texts = [text for value in values for text in value]
            return [texts[row] for row in order]
        joined = np.concatenate(values) if len(values) > 1 else values[0]
        return joined if (np.diff(order) > 0).all() else joined[order]

    x = _plain(gathered("x"), first.source)
    labels = gathered("labels")
    keys = class_keys(labels, classes, first.source)
    y, class_names = encode_classes(labels, first.source, keys.__getitem__)
    measured, groups, ids = gathered("measured"), gathered("groups"), gathered("ids")
    parts = parts[order]
    _tell_classes(name, y, class_names, parts)
    group_codes, group_names = encode(groups) if groups else (None, ())
    if groups and (merged := len(set(groups)) - len(group_names)):
        warn(
            f"{name}: {merged:,} group name(s) are merged with others that differ only in "
            "letter case or spelling."
        )
    notes = [warning for piece in pieces for warning in piece.warnings]
    notes += _absent_classes(y, parts, class_names)
    if x.ndim == 2:
        notes += disguise_notes("input", _given_away(x, first.input_names, y, parts))
    telling = () if measured is None else _given_away(measured, first.measured_names, y, parts)
    notes += disguise_notes("measured feature", telling)

    fields: dict[str, Any] = {}
    for kind, values in (("x", x), ("y", y), ("groups", group_codes)):
        if values is not None:
            train, test, shift = np.split(values, np.searchsorted(parts, [TEST, SHIFT]))
            fields |= {f"{kind}_train": train, f"{kind}_test": test}
            fields[f"{kind}_shift"] = shift if len(shift) else None
    return Dataset(
        name,
        class_names=class_names,
        ids=None if ids is None else np.array(ids),
        places=order,
        measured=None if measured is None else _bounded(measured, first.source),
        measured_names=first.measured_names,
        input_names=first.input_names,
        disguised=telling,
        warnings=tuple(dict.fromkeys(notes)),
        **fields,
    )


def _tell_classes(name: str, y: Array, class_names: tuple[str, ...], parts: Array) -> None:
    counts = dict(zip(class_names, np.bincount(y), strict=True))
    shown = abridged([f"{shorten(label)} ({count:,})" for label, count in counts.items()])
    sizes = zip(np.bincount(parts), ("training", "test", "shifted"), strict=False)
    split = ", ".join(f"{size:,} {word}" for size, word in sizes if size)
    tell(f"{name}: classes {shown}" + (f"; {split} rows." if parts.any() else "."))
    if lone := [label for label, count in counts.items() if count == 1]:
        warn(f"{name}: the class(es) {listing(lone)} have one row. Look for a slip or a total.")


def _check_alike(pieces: list[Samples]) -> None:
    first = pieces[0]
    for piece in pieces[1:]:
        if piece.x.shape[1:] != first.x.shape[1:]:
            raise InputError(
                f"The samples of {piece.source} have the shape {piece.x.shape[1:]}, but those of "
                f"{first.source} have {first.x.shape[1:]}. Give every part the same inputs."
            )
        for field in ("measured", "groups"):
            if getattr(first, field) is not None and getattr(piece, field) is None:
                raise InputError(
                    f"{piece.source} lacks the {field} columns of {first.source}. Add them."
                )


def _bounded(values: Array, source: str) -> Array:
    if values.dtype.kind == "f" and max(float(values.max()), -float(values.min())) > _LARGEST_VALUE:
        raise InputError(f"{source} holds values beyond {_LARGEST_VALUE:g}. Rescale them.")
    return np.ascontiguousarray(values)


def _plain(x: Array, source: str) -> Array:
    """One number type for equal values, so that the file's format does not reach the digest."""
    if x.ndim > 2 and x.min() >= 0 and x.max() <= 255 and np.array_equal(x, x.astype(np.uint8)):
        return np.ascontiguousarray(x, dtype=np.uint8)
    dtype = np.float32 if x.ndim > 2 and x.dtype == np.float32 else np.float64
    return np.add(_bounded(x, source), 0, dtype=dtype)  # adding zero turns -0.0 into 0.0


def _absent_classes(y: Array, parts: Array, class_names: tuple[str, ...]) -> list[str]:
    notes = []
    for part, word in ((TEST, "test"), (SHIFT, "shifted")):
        counts = np.bincount(y[parts == part], minlength=len(class_names))
        if counts.any() and not counts.all():
            absent = listing(class_names[code] for code in np.flatnonzero(counts == 0))
            notes.append(f"The {word} rows have no sample of the class(es) {absent}.")
    return notes


def _given_away(columns: Array, names: tuple[str, ...], y: Array, parts: Array) -> tuple[str, ...]:
    return tuple(names[column] for column in np.flatnonzero(disguised(columns, y, parts)))
