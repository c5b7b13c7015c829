"""Columns that only count or name the rows. In a file sorted by class, they give the class away."""

import re
from collections.abc import Sequence

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.joins import Joined

_FEWEST_ROWS = 12  # fewer values may rise by chance
_CLOCK = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([T ].*)?|\d\d?:\d\d.*")
_TIME_NAME = re.compile(r"(?i)time|date|clock|elapsed|epoch|stamp")
_EARLIEST_TIMESTAMP = 1e9  # in seconds since 1970


def is_stamp(joined: Joined, name: str) -> bool:
    """Whether the column holds dates, times of day, or a different name for each row."""
    column = joined.view.columns[name]
    if not isinstance(column, str):
        return bool(column.dtype.kind == "M")
    first = column[:80].split("\0")[0].strip()
    if not (_CLOCK.fullmatch(first) or first[:1].isalpha()):
        return False
    values = joined.view.written(name)
    names = len(set(values)) == len(values) >= _FEWEST_ROWS and all(v[:1].isalpha() for v in values)
    return names or all(map(_CLOCK.fullmatch, values))


def find_counters(x: Array, names: Sequence[str], labels: list[str]) -> dict[str, bool]:
    """The columns that follow the rows' order, and whether each is beyond doubt no input."""
    if len(x) < _FEWEST_ROWS:
        return {}
    classes = np.array(labels)
    # Separate training and test parts may each be sorted.
    changes = np.count_nonzero(classes[1:] != classes[:-1])
    is_sorted = changes < min(3 * len(set(labels)), len(x) / 4)
    found = {}
    for name, values in zip(names, x.T, strict=True):
        steps = np.diff(values)
        steady = bool((steps > 0).all() or (steps < 0).all())
        is_whole = bool((values == values.round()).all())
        stamped = values.min() > _EARLIEST_TIMESTAMP or bool(_TIME_NAME.search(name))
        if is_whole and np.ptp(values) == len(x) - 1 and len(np.unique(values)) == len(x):
            found[name] = True
        elif steady and is_sorted:
            found[name] = is_whole or stamped
        elif is_sorted and stamped and (steps >= 0).all() and steps.any():
            found[name] = False
    return found


def refuse_doubtful(source: str, counters: dict[str, bool]) -> None:
    """A swept setting rises as a counter does, and baselines that lack it would be handicapped."""
    for name in (name for name, certain in counters.items() if not certain):
        raise InputError(
            f"{source}: the rows are sorted by class and by column {name!r}, which may be an input "
            "or only count the rows. Name what the reservoir was given with data.inputs.",
            "data.inputs",
        )
