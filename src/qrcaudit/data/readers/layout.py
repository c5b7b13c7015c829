"""From rows of cells to a table: telling the title, the header and the index from the data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.data.readers import asides, limits
from qrcaudit.data.readers.cells import (
    clean,
    cleaned_cells,
    decimal_marks,
    is_missing,
    is_number,
    shorten,
)
from qrcaudit.data.readers.delimited import Row
from qrcaudit.data.readers.table import Table, fold, named_columns
from qrcaudit.data.readers.transposed import is_transposed, turned
from qrcaudit.data.readers.units import are_units, stated_units
from qrcaudit.data.readers.wishes import NO_WISHES, Wishes

LABEL_NAMES = ("label", "labels", "y", "class", "target")
ID_NAME = re.compile(r"((row|sample|image)[ _-]?)?(id|index|idx|no\.?|nr\.?|number)|row|sample|#")
_UNNAMED = re.compile(r"|unnamed: ?\d+(\.\d+)?|__index_level_\d+__")
_COMMENT = re.compile(r"#(?!\d|N/A|[A-Z/0]+[!?])")  # not an id like #12, or #DIV/0!
_SAMPLE_ROWS, _SAMPLE_CELLS = 200, 100_000
_BLOCK_CELLS = 50_000


def build_table(
    source: str, rows: Iterable[Row], semicolons: bool = False, wishes: Wishes = NO_WISHES
) -> Table:
    """Semicolons go with decimal commas, so that a point may then separate thousands."""
    remaining = (row for row in rows if any(map(str.strip, row[1])))
    sample = _take_sample(remaining)
    if not sample:
        raise InputError(f"{source} is empty. Give a table with at least one row of values.")
    cleaned = [(line, [clean(cell) for cell in cells]) for line, cells in sample]
    width = _common(len(cells) for _, cells in _uncommented(cleaned))
    limits.check_shape(source, 1, width)
    full = [cells for _, cells in _uncommented(cleaned) if 2 * _filled(cells) > width]
    if wishes.columns and is_transposed(full, wishes):
        return build_table(source, turned(source, chain(sample, remaining), width), semicolons)
    numeric = _numeric_columns(cleaned, width)
    header, start = _find_header(source, cleaned, width, wishes)
    asides.skipped(source, cleaned[: start - bool(header)], "a title or a comment")
    repeats = [sample[start - 1][1]] if header else []
    header_line = sample[start - 1][0] if header else 0
    if header:
        headings = sample[start : start + asides.heading_rows(cleaned[start:], numeric)]
        asides.skipped(source, headings, "units or descriptions")
        repeats += [cells for _, cells in headings]
        start += len(headings)
    marked_values = asides.marks_are_values(cleaned[start:], width)
    breaks: list[int] = []
    rest = chain(sample[start:], remaining)
    body = _fitted_rows(source, rest, width, repeats, marked_values, breaks)
    lines, texts = asides.without_summaries(source, *_read_body(source, body, width))

    pairs: list[tuple[str, str]] = []
    unnamed = []
    above = [cells for line, cells in cleaned if header_line != line < lines[0]]
    stated = stated_units([cells for cells in above if len(cells) == width]) if header else {}
    units = {}
    for at, (name, text) in enumerate(zip(header or [""] * width, texts, strict=True)):
        name = " ".join(name.split())
        if _UNNAMED.fullmatch(name.lower()):
            if not text.replace("\0", "").strip():
                continue
            name = f"column {len(pairs) + 1}" if header else str(len(pairs) + 1)
            unnamed.append(name)
        pairs.append((name, text))
        if at in stated:
            units[name] = stated[at]
    index = []
    for name, text in pairs[:-1][:3] if header else []:
        values = cleaned_cells(text)
        if not (_is_index(values) if name in unnamed else is_counter(name, values)):
            break
        index.append(name)
    kept = set(lines[:_SAMPLE_ROWS])
    marks = decimal_marks(cell for line, cells in cleaned if line in kept for cell in cells)
    return Table(
        source,
        named_columns(source, pairs),
        len(lines),
        header=header is not None,
        index=tuple(index),
        lines=np.array(lines),
        decimal_marks=marks or frozenset(".," if semicolons else ""),
        units=units,
        breaks=tuple(line for line in breaks if lines[0] < line < lines[-1]),
    )


def counts_rows(values: list[str]) -> bool:
    """Whether the cells read 0, 1, 2... or 1, 2, 3..."""
    first = int(values[0] == "1")
    return all(value == str(row) for row, value in enumerate(values, first))


def is_counter(name: str, values: list[str]) -> bool:
    return bool(ID_NAME.fullmatch(fold(name))) and counts_rows(values)


def _is_index(values: list[str]) -> bool:
    """Whole numbers, in any order after a shuffle or a merge, that are not bitstrings."""
    digits = "".join(values)
    bitstrings = set(digits) <= {"0", "1"} and len(digits) == len(values) * len(values[0])
    return digits.isdecimal() and not (bitstrings and len(values[0]) > 1)


def _take_sample(rows: Iterator[Row]) -> list[Row]:
    sample, cells = [], 0
    for row in islice(rows, _SAMPLE_ROWS):
        sample.append(row)
        cells += len(row[1])
        if cells > _SAMPLE_CELLS and len(sample) >= 5:
            break
    return sample


def _common(values: Iterable[int]) -> int:
    """The most frequent value, and the larger of a tie."""
    return max((count, value) for value, count in Counter(values).items())[1]


def _is_comment(cells: list[str]) -> bool:
    return bool(_COMMENT.match(cells[0]))


def _uncommented(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not _is_comment(row[1])] or rows


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _lower_half(rows: list[Row], width: int) -> list[list[str]]:
    body = [cells for _, cells in _uncommented(rows) if len(cells) >= width]
    return body[len(body) // 2 :]


def _numeric_columns(rows: list[Row], width: int) -> list[bool]:
    body = _lower_half(rows, width)
    return [2 * sum(is_number(cells[at]) for cells in body) > len(body) for at in range(width)]


def _likeness(names: list[str], wishes: Wishes) -> tuple[int, bool, bool]:
    """How much a row looks like column names, beside a title, descriptions or units."""
    phrases = 2 * sum(" " in name for name in names) > len(names)
    return wishes.met_by(names), any(fold(name) in LABEL_NAMES for name in names), not phrases


def _find_header(
    source: str, rows: list[Row], width: int, wishes: Wishes
) -> tuple[list[str] | None, int]:
    """The column names, if there are any, and the place of the first row of values."""
    typical = _common(_filled(cells) for _, cells in _uncommented(rows))
    body, numeric = _lower_half(rows, width), _numeric_columns(rows, width)
    found: tuple[list[str], int] | None = None
    start = len(rows)
    for place, (line, cells) in enumerate(rows):
        names = _fit(cells, width, body)
        if names is None or (2 * _filled(cells) <= typical and names[0]):
            continue
        if names[0] == "" and _filled(cells) < min(typical, width) / 2:
            continue
        commented = _is_comment(cells) and names != cells
        if not _names_columns(names, numeric, body, f"{source}, line {line}", found is not None):
            if commented:
                continue
            start = place
            break
        # A title gives way to the header below it, but a header not to a row of units.
        if found is None:
            found = names, place + 1
        else:
            new, old = _likeness(names, wishes), _likeness(found[0], wishes)
            after_comment = _is_comment(rows[found[1] - 1][1])
            plausible = after_comment or (
                _are_names(names) and not commented and not are_units(names)
            )
            if (
                new[:2] > old[:2]
                or (plausible and new >= old)
                or (after_comment and not any(old[:2]))
            ):
                found = names, place + 1
        if not any(numeric) and not commented:
            break
    if found:
        return found
    # With no header, only a plain title may be passed over: anything else might be data.
    for place, (_, cells) in enumerate(rows[:start]):
        if not _is_comment(cells) and (_filled(cells) > 1 or is_number(max(cells))):
            return None, place
    return None, start


def _are_names(cells: list[str]) -> bool:
    named = [cell for cell in (cells if cells[0] else cells[1:]) if cell]
    words = all(cell[0].isalpha() and not is_missing(cell) for cell in named)
    return words and len(set(named)) == len(named) >= len(cells) - (not cells[0])


def _fit(cells: list[str], width: int, body: list[list[str]]) -> list[str] | None:
    """The row as `width` cells, if it could be a header or a row of values."""
    if cells[0] == "#" and len(cells) == width + 1:
        return cells[1:]
    if _is_comment(cells) and cells[0] != "#":
        cells = [cells[0].lstrip("# "), *cells[1:]]
    if len(cells) == width:
        return cells
    if len(cells) > width:
        return None if any(cells[width:]) else cells[:width]
    if not any(cell for row in body for cell in row[len(cells) :]):
        return cells + [""] * (width - len(cells))
    if len(cells) == width - 1 > 1 and not any(map(is_number, cells)):
        # R writes no name above its row names.
        first = [row[0] for row in body]
        if len(set(first)) == len(first) > 2 and _consecutive_or_text(first):
            return ["", *cells]
    return None


def _consecutive_or_text(values: list[str]) -> bool:
    if all(value.isdecimal() and len(value) < 10 for value in values):
        return bool((np.diff([int(value) for value in values]) == 1).all())
    return not any(map(is_number, values))


def _names_columns(
    cells: list[str], numeric: list[bool], body: list[list[str]], place: str, below_header: bool
) -> bool:
    above_numbers = [cell for cell, number in zip(cells, numeric, strict=True) if number]
    words = [cell for cell in above_numbers if not (is_number(cell) or is_missing(cell))]
    if not above_numbers:  # among text alone, a value recurs and a name does not
        others = [row for row in body if row is not cells]
        return not any(row[at] == cell for row in others for at, cell in enumerate(cells))
    if 2 * len(words) > _filled(above_numbers):
        return True
    if below_header:
        return False
    for column, cell in enumerate(cells):
        familiar = fold(cell) in LABEL_NAMES or ID_NAME.fullmatch(fold(cell))
        if familiar and all(row[column] != cell for row in body if row is not cells):
            return True
    return _numbers_columns(cells, body, place)


def _numbers_columns(cells: list[str], body: list[list[str]], place: str) -> bool:
    """Whether the row is the header 0, 1, 2... that pandas gives unnamed columns."""
    offset = int(cells[0] == "")
    run = 0
    while offset + run < len(cells) and cells[offset + run] == str(run):
        run += 1
    if not run or (any(map(is_number, cells[offset + run :]))):
        return False
    if offset or run >= 8:
        return True
    below = [cell for row in body for cell in row[:run]]
    if run == 1 or any(cell.lstrip("-").isdecimal() for cell in below):
        return False
    if run == 2:
        raise InputError(
            f"{place}: '0' and '1' may be column names or values. Add a header line with "
            "names, or write the values as 0.0 and 1.0."
        )
    return True


def _read_body(source: str, fitted: Iterator[Row], width: int) -> tuple[list[int], list[str]]:
    """Each row's line, and each column's cells joined by NUL."""
    lines: list[int] = []
    pieces: list[list[str]] = [[] for _ in range(width)]
    while block := list(islice(fitted, max(32, _BLOCK_CELLS // width))):
        lines.extend(line for line, _ in block)
        limits.check_shape(source, len(lines), width)
        columns = zip(*(cells for _, cells in block), strict=True)
        for piece, column in zip(pieces, columns, strict=True):
            piece.append("\0".join(column))
    if not lines:
        raise InputError(f"{source} has no rows of values. Check that it was saved whole.")
    pieces.reverse()
    return lines, ["\0".join(pieces.pop()) for _ in range(width)]


def _fitted_rows(
    source: str,
    rows: Iterable[Row],
    width: int,
    headings: list[list[str]],
    marked_values: bool,
    breaks: list[int],
) -> Iterator[Row]:
    """The rows of values. The lines that may start another table are added to `breaks`."""
    repeats, comments = [], []
    for line, cells in rows:
        if cells in headings:  # files joined end to end repeat them
            repeats.append((line, cells[:3]))
            breaks.append(line)
            continue
        if asides.is_marked(cells):
            partial = _is_comment(cells) and (len(cells) != width or not any(cells[1:]))
            if partial or not marked_values:
                comments.append((line, cells[:3]))
                if len(cells) != width or not any(map(is_number, cells[1:])):
                    breaks.append(line)  # and not a row that was commented out
                continue
        if len(cells) != width and (len(cells) < width or any(map(str.strip, cells[width:]))):
            raise InputError(
                f"{source}, line {line} (starting {shorten(cells[0])!r}) has {len(cells)} "
                f"value(s), but other lines have {width}. Remove notes and totals, fill in what "
                "is missing, and quote any value that holds the separator, as a decimal comma may."
            )
        yield line, cells if len(cells) == width else cells[:width]
    asides.skipped(source, repeats, "a repeat of the header")
    asides.skipped(source, comments, "a comment")
