"""Tables with a sample in each column, known by the wanted names running down the first one."""

from collections.abc import Iterable

from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import warn
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.asides import is_marked, skipped
from qrcaudit.data.readers.cells import is_number
from qrcaudit.data.readers.delimited import Row
from qrcaudit.data.readers.wishes import Wishes

_TOP_ROWS = 20


def is_transposed(rows: list[list[str]], wishes: Wishes) -> bool:
    names = [cells[0] for cells in rows]
    if len(set(names)) < len(names) or any(map(is_number, names[1:])):
        return False
    down = wishes.met_by(names)
    return wishes.met_by(names[1:]) > 0 and all(
        wishes.met_by(cells) < down for cells in rows[:_TOP_ROWS]
    )


def turned(source: str, rows: Iterable[Row], width: int) -> list[Row]:
    """The columns as rows, each under its column's number."""
    kept: list[list[str]] = []
    asides = []
    for line, cells in rows:
        if is_marked(cells) or (not kept and 2 * sum(map(bool, cells)) <= width):
            asides.append((line, cells))
            continue
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise InputError(
                f"{source} has a sample in each column, but line {line} has {len(cells)} "
                f"value(s) where other lines have {width}. Fill it in, or remove it."
            )
        kept.append(cells[:width])
        limits.check_shape(source, width, len(kept))
    skipped(source, asides, "a title or a comment")
    warn(
        f"{source} has its names down the first column, so it is read transposed: each column is "
        "a sample, and a line number in a message counts columns."
    )
    return list(enumerate(map(list, zip(*kept, strict=True)), 1))
