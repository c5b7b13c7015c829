"""Columns that only count or name the rows. In a file sorted by class, they give the class away."""

import re
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.cells import clean
from qrcaudit.data.readers.dates import is_date
from qrcaudit.data.readers.joins import Joined

_FEWEST_ROWS = 12  # fewer values may rise by chance
_CLOCK = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([T ].*)?|\d\d?:\d\d.*")
_TIME_NAME = re.compile(r"(?i)time|date|clock|elapsed|epoch|stamp")
_STEP_NAME = re.compile(r"(?i)(t|steps?|years?)( ?[(\[_/].*)?")
_EARLIEST_TIMESTAMP = 1e9  # in seconds since 1970
_RANKED_ROWS = 500


class Sign(Enum):
    CERTAIN = auto()
    DOUBTFUL = auto()  # it may be an input, and if it is not, it gives the class away
    FAINT = auto()  # it may be an input, and the classes are mixed


def is_dated(joined: Joined, name: str) -> bool:
    """Whether the column starts with dates or times of day."""
    column = joined.view.columns[name]
    if not isinstance(column, str):
        return bool(column.dtype.kind == "M")
    return all(is_date(clean(cell)) for cell in column[:500].split("\0")[:5])


def is_timed(joined: Joined, name: str) -> bool:
    """Whether the column holds dates, or has the name of a time and numbers that mostly rise."""
    if is_dated(joined, name):
        return True
    if not (_TIME_NAME.search(name) or _STEP_NAME.fullmatch(name)):
        return False
    try:
        moves = np.sign(np.diff(joined.numbers([name])[:, 0]))
    except InputError:
        return False
    return bool(moves.sum() >= 0.8 * max(_FEWEST_ROWS, int(np.count_nonzero(moves))))


def is_stamp(joined: Joined, name: str) -> bool:
    """Whether the column holds dates, times of day, or a different name for each row."""
    column = joined.view.columns[name]
    if (dated := is_dated(joined, name)) or not isinstance(column, str):
        return dated
    first = column[:80].split("\0")[0].strip()
    if not (_CLOCK.fullmatch(first) or first[:1].isalpha()):
        return False
    values = joined.view.written(name)
    names = len(set(values)) == len(values) >= _FEWEST_ROWS and all(v[:1].isalpha() for v in values)
    return names or all(map(_CLOCK.fullmatch, values))


def find_counters(x: Array, names: Sequence[str], labels: list[str] | None) -> dict[str, Sign]:
    """The columns that follow the rows' order, and how surely each is no input.

    With no classes in `labels`, a rising column is a sweep or a trend, unless it numbers the rows.
    """
    if len(x) < _FEWEST_ROWS:
        return {}
    if labels is None:
        return {n: Sign.CERTAIN for n, v in zip(names, x.T, strict=True) if _numbers_rows(v)}
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    # Separate training and test parts may each be sorted.
    changes = np.count_nonzero(np.diff(classes))
    is_sorted = changes < min(3 * len(sizes), len(x) / 4)
    in_blocks = is_sorted or 3 * changes < len(x) - sizes @ sizes / len(x)  # a third of chance
    found = {}
    for name, values in zip(names, x.T, strict=True):
        steps = np.diff(values)
        steady = bool((steps > 0).all() or (steps < 0).all())
        is_whole = bool((values == values.round()).all())
        stamped = values.min() > _EARLIEST_TIMESTAMP or bool(_TIME_NAME.search(name))
        if _numbers_rows(values):
            found[name] = Sign.CERTAIN
        elif steady and is_sorted:
            found[name] = Sign.CERTAIN if is_whole or stamped else Sign.DOUBTFUL
        elif is_sorted and stamped and (steps >= 0).all() and steps.any():
            found[name] = Sign.DOUBTFUL
        elif (in_blocks or is_whole or stamped) and _follows_rows(values, steps, classes):
            found[name] = Sign.DOUBTFUL if in_blocks else Sign.FAINT
    return found


def _numbers_rows(values: Array) -> bool:
    if np.ptp(values) != len(values) - 1 or (values != values.round()).any():
        return False
    return len(np.unique(values)) == len(values)


def _follows_rows(values: Array, steps: Array, classes: Array) -> bool:
    """Whether the values go one way, but for ties, swaps, strays and fresh starts."""
    moves = np.count_nonzero(steps)
    if moves >= _FEWEST_ROWS - 1 and abs(np.sign(steps).sum()) >= 0.8 * moves:
        return True
    stride = 1 + len(values) // _RANKED_ROWS
    values, classes = values[::stride], classes[::stride]
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    places = np.arange(len(values))
    # An input that tells sorted classes apart rises from class to class, but not within one.
    return (
        _correlation(ranks, places, np.zeros_like(classes)) > 0.9
        and _correlation(ranks, places, classes) > 0.75
    )


def _correlation(first: Array, second: Array, groups: Array) -> float:
    """The size of the correlation within the groups."""
    sizes = np.bincount(groups)[groups]
    a, b = (each - np.bincount(groups, each)[groups] / sizes for each in (first, second))
    return float(abs(a @ b) / (np.sqrt((a @ a) * (b @ b)) or 1.0))


def refuse_doubtful(source: str, counters: dict[str, Sign]) -> None:
    """A swept setting rises as a counter does, and baselines that lack it would be handicapped."""
    for name in (name for name, sign in counters.items() if sign is Sign.DOUBTFUL):
        raise InputError(
            f"{source}: the rows are grouped by class, and follow the order of column {name!r}, "
            "which may be an input or only count the rows. Name what the reservoir was given with "
            "data.inputs.",
            "data.inputs",
        )
