"""Delimited text into rows of cells: finding the separator, and surviving stray quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from qrcaudit.data.readers import limits

Row = tuple[int, list[str]]  # a line number and its cells

_SPACE = " "
_NONE = "\0"  # text holds no NUL, so this separator leaves one column
_SEPARATORS = ("\t", ";", "|", ",", _SPACE)  # in order of preference
_DECLARED = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE)
_FRACTION = re.compile(r"\s*-?(0|[1-9]\d*)(,\d+)?\s*$")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 2_000_000
_CELL_LINES = 50  # the most lines that one quoted cell may span


def split_rows(text: str, source: str) -> tuple[Iterator[Row], str]:
    """The rows of the text, without its blank lines, and their separator."""
    separator, width = _find_separator(text)
    if separator not in (_SPACE, _NONE) and text.count(separator) > limits.CELLS:
        limits.check_shape(source, text.count(separator) // (width - 1), width)
    return _rows(text, source, separator, width), separator


def _rows(text: str, source: str, separator: str, width: int) -> Iterator[Row]:
    number, start = 0, 0
    while start < len(text):
        line, start = _line_at(text, start)
        number += 1
        if not line or line.isspace() or line.startswith("```") or _DECLARED.match(line):
            continue
        if len(line) > limits.COLUMNS and separator != _SPACE:
            limits.check_shape(source, 1, line.count(separator) + 1)
        cells, first = _split(line, separator), number
        if line.startswith("#") and len(cells) != width and separator != _NONE:
            cells = _commented_names(line, width) or cells
        if line.count('"') % 2 and (joined := _multiline(text, line, start, separator, width)):
            cells, start, extra = joined
            number += extra
        yield first, cells


def _commented_names(line: str, width: int) -> list[str] | None:
    """numpy.savetxt writes its header as given, whatever separates the values below it."""
    for separator in _SEPARATORS:
        names = [name.strip() for name in _split(line.lstrip("# "), separator)]
        plain = separator != _SPACE or all(map(str.isidentifier, names))
        if len(names) == width and plain and not any(" " in name for name in names):
            return [f"# {names[0]}", *names[1:]]
    return None


def _line_at(text: str, start: int) -> tuple[str, int]:
    end = text.find("\n", start)
    end = len(text) if end < 0 else end
    return text[start:end], end + 1


def _find_separator(text: str) -> tuple[str, int]:
    """The separator that gives the most lines one width, and that width."""
    lines = text[:_SAMPLE_CHARACTERS].split("\n")
    lines = list(islice(filter(str.strip, lines), _SAMPLE_LINES))
    declared = _DECLARED.match(lines[0]) if lines else None
    lines = [line for line in lines if not line.startswith("#")] or lines
    if len(lines) > 1 and lines[0].strip().isidentifier() and all(map(_FRACTION.match, lines[1:])):
        return _NONE, 1  # one name above one column of decimal commas
    best, best_width, most = _NONE, 1, 0
    for separator in (declared[1],) if declared else _SEPARATORS:
        if separator == _SPACE and most and any(best + " " in line for line in lines[-3:]):
            continue  # these spaces only pad the real separator
        widths = [len(_split(line, separator)) for line in lines]
        lower = widths[len(widths) // 2 :]  # below any title
        if 2 * lower.count(1) > len(lower) or max(widths, default=1) == 1:
            continue
        width, count = Counter(width for width in widths if width > 1).most_common(1)[0]
        if count > most:
            best, best_width, most = separator, width, count
    return best, best_width


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == _SPACE else line.split(separator)
    cells = _parse_quoted(line, separator)
    if cells is None:
        return line.split() if separator == _SPACE else line.split(separator)
    if len(cells) == 1 and separator != _SPACE and cells[0].count(separator) > 1:
        # A spreadsheet that missed the separator saves each whole row as one quoted cell.
        return _parse_quoted(cells[0], separator) or cells[0].split(separator)
    return cells


def _parse_quoted(line: str, separator: str) -> list[str] | None:
    if separator == _NONE:
        return [line]
    if separator == _SPACE:
        line = line.strip()
    elif '" ' in line:
        line = re.sub(f'" +(?={re.escape(separator)}|$)', '"', line)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None


def _multiline(
    text: str, line: str, start: int, separator: str, width: int
) -> tuple[list[str], int, int] | None:
    """A row whose open quote closes on a later line: its cells, its end and its extra lines."""
    for extra in range(1, _CELL_LINES):
        if start >= len(text):
            break
        following, start = _line_at(text, start)
        if extra == 1 and min(line.count(separator), following.count(separator)) >= width - 1:
            break  # two whole rows, so the quote is a stray one
        line += "\n" + following
        if following.count('"') % 2 and not line.count('"') % 2:
            cells = _parse_quoted(line, separator)
            return (cells, start, extra) if cells and len(cells) == width else None
    return None
