"""What a table's cells mean: text without its stray quotes, and numbers in local spellings.

"1,234" and "1.234" can each be a fraction or a thousand. The other cells of the column decide,
then those of the file. With no sign either way a point is decimal; a comma, or a point in a
file with signs of both, is refused.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import compress
from math import isfinite
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array

_MISSING = {"", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "?"}
_QUOTES = '"“”„'
_STRAY = "\"'“”„‘\ufeff\u200b"
_NEEDS_CLEANING = re.compile(f"[{_STRAY}]")
_TRUTH = {"true": 1.0, "false": 0.0}
_SPACED = re.compile(r"[+-]?\d{1,3}([ '’\u00a0\u202f\u2009]\d{3})+([.,]\d*)?")
_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_OTHER = {",": ".", ".": ","}
_WHOLE = re.compile(r"[+-]?\d+(?=[.,]0*$)")


def clean(cell: str) -> str:
    """A cell without the space and quotes around it, or a spreadsheet's guards for text."""
    cell = cell.strip()
    if not _NEEDS_CLEANING.search(cell):
        return cell
    cell = cell.strip("\ufeff\u200b")
    inner = (cell[1:] if cell.startswith('="') else cell).strip(_QUOTES)
    if not any(quote in inner for quote in _QUOTES):
        cell = inner
    if cell.startswith(("'", "‘")):
        cell = cell[1:].rstrip("'’")
    return cell.strip()


def cleaned_cells(joined: str) -> list[str]:
    """The clean cells of a column, from its cells joined by NUL."""
    tidy = clean if any(mark in joined for mark in _STRAY) else str.strip
    return list(map(tidy, joined.split("\0")))


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        text = repr(value)
        # A trailing zero keeps 1.234 from being read as a thousand beside decimal commas.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text.removesuffix(".0")
    return "" if value is None else str(value).replace("\0", "")


def is_missing(cell: str) -> bool:
    return cell in _MISSING


def is_number(cell: str) -> bool:
    return bool(_readings(cell))


def whole(cell: str) -> str:
    """A whole number without the ".0" that programs add; any other text as it is."""
    match = _WHOLE.match(cell)
    return match[0] if match and not _GROUPED[cell[match.end()]].fullmatch(cell) else cell


def decimal_marks(cells: Iterable[str]) -> frozenset[str]:
    """The marks that some cell can only be using as its decimal mark."""
    readings = (_readings(cell) for cell in cells if "," in cell or "." in cell)
    return frozenset(mark for reading in readings if len(reading) == 1 for mark in reading)


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    cell = cell.replace("\u2212", "-")
    if _SPACED.fullmatch(cell):
        cell = re.sub(r"[^\d.,+-]", "", cell)
    readings = {}
    for mark, other in _OTHER.items():
        if (other not in cell and _PLAIN.fullmatch(cell)) or _GROUPED[other].fullmatch(cell):
            readings[mark] = float(cell.replace(other, "").replace(mark, "."))
    return readings


def to_numbers(joined: str, file_marks: frozenset[str], place: Callable[[int], str]) -> Array:
    """A column's numbers, from its cells joined by NUL. `place` names a cell by its row."""
    if "_" not in joined:  # which float() would skip
        has_comma = "," in joined
        if not has_comma and ("." not in joined or "," not in file_marks):
            quick = _convert(joined)
        elif has_comma and "." not in joined and file_marks == {","}:
            quick = _convert(joined.replace(",", "."))
        else:
            quick = None
        if quick is not None:
            return quick
    cells = cleaned_cells(joined)
    marks = decimal_marks(cells) or file_marks
    return np.array([to_number(cell, marks, place, row) for row, cell in enumerate(cells)])


def to_numbers_with_gaps(
    joined: str, file_marks: frozenset[str], place: Callable[[int], str]
) -> Array:
    """As `to_numbers`, with NaN for each missing value."""
    cells = cleaned_cells(joined)
    known = [cell not in _MISSING for cell in cells]
    rows, values = np.flatnonzero(known), np.full(len(cells), np.nan)
    if len(rows):
        present = "\0".join(compress(cells, known))
        del cells
        values[rows] = to_numbers(present, file_marks, lambda at: place(rows[at]))
    return values


def _convert(joined: str) -> Array | None:
    with suppress(ValueError):
        values = np.array(joined.split("\0"), dtype=np.float64)
        if np.isfinite(values).all():
            return values
    return None


def to_number(cell: str, marks: frozenset[str], place: Callable[[int], str], row: int) -> float:
    readings = _readings(cell)
    values = set(readings.values())
    if len(values) == 2:
        if len(marks) == 1:
            return readings[next(iter(marks))]
        if "." in cell and not marks:
            return readings["."]
        raise InputError(
            f"{place(row)}: {cell!r} is ambiguous: it may be a fraction, or a number of "
            "thousands. Save the file with commas between cells, decimal points and no "
            "thousands separators."
        )
    if values and isfinite(value := values.pop()):
        return value
    if cell.lower() in _TRUTH:
        return _TRUTH[cell.lower()]
    if is_missing(cell):
        raise missing_value(place(row))
    raise InputError(
        f"{place(row)}: {shorten(cell)!r} is not a finite number. Correct it, or leave the "
        "column out."
    )


def missing_value(place: str) -> InputError:
    return InputError(f"{place}: the value is missing. Fill it in, or remove the row.")


def shorten(text: str) -> str:
    return text if len(text) <= 40 else text[:37] + "..."


def listing(values: Iterable[str]) -> str:
    """The first few values, quoted, for a message."""
    values = list(values)
    more = f" and {len(values) - 5:,} more" if len(values) > 5 else ""
    return ", ".join(repr(shorten(str(value))) for value in values[:5]) + more
