"""Rows of a table that are no samples: comments, units, descriptions and totals."""

import re
from collections.abc import Sequence

from qrcaudit.core.reading import warn
from qrcaudit.data.readers.cells import clean, is_missing, is_number, shorten
from qrcaudit.data.readers.delimited import Row

_MARKED = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|//|%)")  # not #N/A or #DIV/0!
_TOTAL_WORDS = ("total", "summe", "gesamt", "合計", "合计", "итого")
_TOTAL = r"(grand |sub-? ?)?totals?|" + "|".join(_TOTAL_WORDS[1:])
_STATISTIC = (
    r"sums?|means?|averages?|avg|median|min(imum)?|max(imum)?|st\.? ?dev|std(\.? ?dev)?|sd|sem|"
    r"standard (deviation|error)|var(iance)?|count|n|summary|overall|all|\d\d%|mittelwert|"
    r"moyenne|media|promedio|平均|σ|∑"
)
_SUMMARY = re.compile(rf"(?i)(\w+ )?((?P<total>{_TOTAL})|{_STATISTIC})\.?( ?[:(].*| \w+)?")
_MOST_HEADING_ROWS, _MOST_SUMMARY_ROWS, _NAMING_COLUMNS = 4, 12, 3


def skipped(source: str, rows: Sequence[Row], reason: str) -> None:
    if not rows:
        return
    lines = ", ".join(str(line) for line, _ in rows[:5])
    lines += f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    start = shorten(" ".join(" ".join(rows[0][1][:20]).split()))
    subject = f"line {lines} is" if len(rows) == 1 else f"lines {lines} are"
    warn(f"{source}: {subject} skipped as {reason} (starting {start!r}).")


def is_marked(cells: list[str]) -> bool:
    return bool(_MARKED.match(cells[0]))


def marks_are_values(body: list[Row], width: int) -> bool:
    """Whether a leading # belongs to the cells, as in a column of #1, #2... or of colours."""
    firsts = [cells[0] for _, cells in body if len(cells) >= width and any(cells[1:])]
    marked = [cell for cell in firsts if _MARKED.match(cell)]
    if len(marked) == len(firsts):
        return True
    return 2 * sum(" " not in cell for cell in marked) > len(firsts)


def heading_rows(body: list[Row], numeric: list[bool]) -> int:
    """How many rows under the header have words, and no values, in the columns of numbers."""
    count = 0
    for _, cells in body[: min(_MOST_HEADING_ROWS, len(body) - 1)]:
        above = [cell for cell, number in zip(cells, numeric, strict=False) if number]
        words = [cell for cell in above if not is_missing(cell) and not is_number(cell)]
        values = [cell for cell in above if is_number(cell)]
        # "1" is the unit of a pure number.
        if len(words) <= len(values) or set(values) - {"1"} or is_marked(cells):
            break
        count += 1
    return count


def without_summaries(
    source: str, lines: list[int], texts: list[str]
) -> tuple[list[int], list[str]]:
    """The rows' lines and the columns' cells, less totals anywhere and statistics at either end."""
    found: dict[int, str] = {}
    for at, text in enumerate(texts):
        ends = text[:200] + text[-400:]
        if at < _NAMING_COLUMNS or re.search(r"[^\d\0.,eE+ -]", ends):
            found |= _summary_cells(text, len(lines))
    if found:
        # A row with other words in it, such as a class, is a sample with an unlucky name.
        for text in texts:
            cells = text.split("\0")
            for row, word in list(found.items()):
                cell = clean(cells[row])
                worded = any(map(str.isalpha, cell)) and not (is_missing(cell) or is_number(cell))
                if worded and cell != word and not _has_total(word):
                    del found[row]
    if not found or len(found) == len(lines):
        return lines, texts
    skipped(source, [(lines[row], [found[row]]) for row in sorted(found)], "a total or a summary")
    kept = [row for row in range(len(lines)) if row not in found]
    columns = (text.split("\0") for text in texts)
    return [lines[row] for row in kept], ["\0".join(c[row] for row in kept) for c in columns]


def _has_total(text: str) -> bool:
    text = text.lower()  # many times faster than a pattern that ignores case
    return any(word in text for word in _TOTAL_WORDS)


def _summary_cells(text: str, rows: int) -> dict[int, str]:
    cells = text.split("\0")
    found = {}
    for end in (range(rows - 1, -1, -1), range(rows)):
        for row in end[:_MOST_SUMMARY_ROWS]:
            word = clean(cells[row])
            # A word that recurs is a class, as "average" is between "poor" and "good".
            if not _SUMMARY.fullmatch(word) or cells.count(cells[row]) > 1:
                break
            found[row] = word
        else:
            return {}  # names like "mean 1", "mean 2"... go on through the table
    if _has_total(text) and 2 * len(set(cells)) > rows:
        totals = {
            row: match[0]
            for row, cell in enumerate(cells)
            if (match := _SUMMARY.fullmatch(clean(cell))) and match["total"]
        }
        found |= totals if 4 * len(totals) <= rows else {}
    return found
