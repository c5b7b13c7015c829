"""Which columns of a user's tables are the label, the inputs, the measured features and so on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import tell, warn
from qrcaudit.data.readers.cells import listing
from qrcaudit.data.readers.classes import check_present
from qrcaudit.data.readers.counters import Sign, find_counters, is_stamp, refuse_doubtful
from qrcaudit.data.readers.joins import Joined
from qrcaudit.data.readers.labels import TRAIN, part_named, split_part
from qrcaudit.data.readers.layout import ID_NAME, LABEL_NAMES, counts_rows
from qrcaudit.data.readers.placeholders import warn_of_placeholders
from qrcaudit.data.readers.samples import Samples, in_part
from qrcaudit.data.readers.summary import compact, strangers
from qrcaudit.data.readers.table import Table, block_names, fold

Patterns = str | Sequence[str]


@dataclass(frozen=True)
class Roles:
    label: Patterns | None = None
    inputs: Patterns | None = None
    features: Patterns | None = None
    id: str | None = None
    group: str | None = None
    split: str | None = None

    def sought(self) -> tuple[str, ...]:
        """The names and globs that the tables are expected to have."""
        roles = (self.label or LABEL_NAMES, self.inputs, self.features, self.group, self.split)
        return tuple(pattern for role in roles for pattern in _listed(role))

    def like(self, training: Samples) -> "Roles":
        """The roles for a test file, which must have the training file's columns."""
        return replace(
            self, inputs=training.input_names, features=training.measured_names, split=None
        )


def _listed(patterns: Patterns | None) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns or ()


def read_roles(joined: Joined, roles: Roles, classes: Sequence[str] = ()) -> Samples:
    view = joined.view
    label = view.select(roles.label or _usual_label(view))
    group = [view.one(roles.group)] if roles.group else []
    split = [view.one(roles.split)] if roles.split else []
    features = view.select(roles.features) if roles.features else []
    inputs = view.select(roles.inputs) if roles.inputs else []
    taken = _distinct(
        view,
        {
            "the label": label,
            "the id": joined.id_names,
            "the group": group,
            "the split": split,
            "a measured feature": features,
            "an input": inputs,
        },
    )
    notes = list(joined.warnings)
    for names, patterns, role in (
        (inputs, roles.inputs, "input"),
        (features, roles.features, "measured feature"),
    ):
        if odd := strangers(names, _listed(patterns)):
            warn(
                f"{view.source}: the {role}s {listing(_listed(patterns))} also take in "
                f"{listing(odd)}. If that is not meant, narrow the pattern, as in 'q[0-9]*'."
            )
    labels = joined.written(label[0]) if len(label) == 1 else _one_hot(joined, label)
    check_present(labels, classes, lambda row: joined.place(row, label[0]))
    inputs = inputs or _remaining(joined, taken, notes)
    x = joined.numbers(inputs)
    counters = find_counters(x, inputs, labels)
    counting = [name for name, sign in counters.items() if sign is not Sign.FAINT]
    if not roles.inputs and 0 < len(counting) < len(inputs):
        refuse_doubtful(view.source, counters)
        notes += [
            f"Column {name!r} only counts the rows, so it is not used as an input. If the "
            "reservoir was given it, name the input columns."
            for name in counting
        ]
        x = x[:, [name not in counting for name in inputs]]
        inputs = [name for name in inputs if name not in counting]
    kept = counting if roles.inputs else [name for name in inputs if name in counters]
    _warn_of_counters(view.source, "input", kept)
    warn_of_placeholders(view.source, x, inputs)
    measured = joined.numbers(features) if features else None
    if measured is not None:
        counters = find_counters(measured, features, labels)
        counting = [name for name, sign in counters.items() if sign is not Sign.FAINT]
        _warn_of_counters(view.source, "measured feature", counting)
        warn_of_placeholders(view.source, measured, features)
    columns = {
        "label": label,
        "inputs": inputs,
        "measured features": features,
        "id": joined.id_names[:1],
        "group": group,
        "split": split,
    }
    used = {*taken, *inputs}
    columns["not used"] = [name for name in view.columns if name not in used]
    stated = "; ".join(f"{role}: {compact(names)}" for role, names in columns.items() if names)
    tell(f"{view.source}: {len(x):,} rows; {stated}.")
    for stem, shape in view.blocks.items():
        if len(shape) > 1 and prod(shape) == len(inputs) and block_names(stem, shape) == inputs:
            x = x.reshape(len(x), *shape)
    return Samples(
        view.source,
        x,
        labels,
        _parts(joined, split[0]) if split else in_part(TRAIN, len(x)),
        groups=joined.text(group[0]) if group else None,
        ids=joined.ids,
        measured=measured,
        input_names=tuple(inputs),
        measured_names=tuple(features),
        warnings=tuple(notes),
    )


def _warn_of_counters(source: str, role: str, counters: list[str]) -> None:
    if not counters:
        return
    warn(
        f"{source}: the {role}(s) {listing(counters)} look like a count of the rows, and are kept. "
        "Where rows are sorted by class, such a column gives the class away."
    )


def _usual_label(view: Table) -> str:
    found = [name for name in (*view.names, *view.blocks) if fold(name) in LABEL_NAMES]
    if len(set(found)) != 1:
        raise InputError(
            f"{view.source}: name the label column with data.label. {suggest('', view.names)}",
            "data.label",
        )
    return found[0]


def _distinct(view: Table, roles: dict[str, list[str]]) -> set[str]:
    taken: dict[str, str] = {}
    for role, names in roles.items():
        for name in names:
            if taken.setdefault(name, role) != role:
                raise InputError(
                    f"{view.source}: column {name!r} is used both as {taken[name]} and as "
                    f"{role}. Give each column one role."
                )
    return set(taken)


def _remaining(joined: Joined, taken: set[str], notes: list[str]) -> list[str]:
    """The other columns, without any that only names the rows: sorted files leak through it."""
    view = joined.view
    names = [name for name in view.names if name not in taken]
    leading = view.names[0] if len(names) > 1 else None
    for name in [name for name in names if name == leading or ID_NAME.fullmatch(fold(name))]:
        values = view.written(name)
        named = name == "column 1" or ID_NAME.fullmatch(fold(name))
        unique = len(set(values)) == len(values) and not any("." in value for value in values)
        if (named and unique) or (not view.header and counts_rows(values)):
            names.remove(name)
            notes.append(f"Column {name!r} only names the rows, so it is not used as an input.")
    for name in [name for name in names if is_stamp(joined, name)]:
        names.remove(name)
        notes.append(
            f"Column {name!r} only names or dates the rows, so it is not used as an input."
        )
    if not names:
        raise InputError(
            f"{view.source} has no column left for the inputs. The baselines need the inputs "
            "that the reservoir was given: add them as columns, or as another file."
        )
    for name in names:
        column = view.columns[name]
        if isinstance(column, str) and part_named(column[:20].split("\0")[0]) is not None:
            raise InputError(
                f"{view.source}: column {name!r} looks like a train and test split. Name it with "
                "data.split, or name the input columns with data.inputs.",
                "data.split",
                "data.inputs",
            )
    return names


def _one_hot(joined: Joined, names: list[str]) -> list[str]:
    values = joined.numbers(names)
    if not (np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all()):
        raise InputError(
            f"{joined.view.source}: the label matches {listing(names)}. Name one column."
        )
    return [names[column] for column in values.argmax(axis=1)]


def _parts(joined: Joined, name: str) -> Array:
    values = joined.text(name)
    parts = {value: split_part(value, name) for value in dict.fromkeys(values)}
    for value, part in parts.items():
        if part is None:
            raise InputError(
                f"{joined.place(values.index(value), name)}: {value!r} does not say which part "
                "the row is in. Write train, validation, test or shift."
            )
    return np.array([parts[value] for value in values])
