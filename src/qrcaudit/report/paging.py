"""Fitting a table to a printed page. Widths are counted in characters.

A table too wide for the page first takes a smaller font, then wraps its text columns, and at last
is cut into parts that each repeat the first column.
"""

import math
from dataclasses import dataclass

from qrcaudit.report.document import Ladder, Table

LONGEST_WORD = 24  # The renderers let a longer word break anywhere.
_PAGE, _PAGE_IN_SMALL_FONT, _GAP = 100, 116, 2


@dataclass(frozen=True)
class Column:
    """`characters` is the column's width, `share` its part of the line, the gap included."""

    heading: str
    numeric: bool
    wraps: bool
    characters: int
    share: float


@dataclass(frozen=True)
class Part:
    """As many of a table's columns as fit across a page."""

    columns: list[Column]
    rows: list[list[str]]
    small: bool

    def lines(self) -> int:
        """About how many lines the rows take."""
        widths = [column.characters for column in self.columns]
        return sum(
            max(1, *(math.ceil(len(text) / w) for text, w in zip(row, widths, strict=True)))
            for row in self.rows
        )


def parts(table: Table) -> list[Part]:
    """The table in one part or more."""
    rows, numeric = table.texts(), table.numeric()
    least, full = [], []
    for index, heading in enumerate(table.columns):
        cells = [row[index] for row in rows]
        longest = max(map(len, cells), default=0)
        words = [word for text in (heading, *cells) for word in text.split()]
        unbroken = max(
            1, longest * numeric[index], longest // 6, len(heading) // 3, *map(len, words)
        )
        least.append(min(unbroken, LONGEST_WORD))
        full.append(max(least[-1], longest, min(len(heading), 12)))
    groups: list[list[int]] = []
    for index in range(len(least)):
        if groups and sum(least[i] + _GAP for i in (*groups[-1], index)) <= _PAGE_IN_SMALL_FONT:
            groups[-1].append(index)
        else:
            groups.append([0, index] if groups else [0])
    small = len(groups) > 1 or sum(width + _GAP for width in full) > _PAGE
    page = _PAGE_IN_SMALL_FONT if small else _PAGE
    return [
        Part(
            [
                Column(table.columns[i], numeric[i], width < full[i], width, (width + _GAP) / page)
                for i, width in _share_out(group, least, full, page).items()
            ],
            [[row[i] for i in group] for row in rows],
            small,
        )
        for group in groups
    ]


def ladder_table(ladder: Ladder) -> Table:
    """A ladder in the form of a table."""
    rows = [
        [rung.claim, rung.question, rung.verdict, f"{rung.answer} {rung.detail}".strip()]
        for rung in ladder.rungs
    ]
    caption = "The claims and their verdicts."
    return Table("ladder", caption, ["Claim", "Question", "Verdict", "Answer"], rows)


def _share_out(group: list[int], least: list[int], full: list[int], page: int) -> dict[int, int]:
    """Each column's width: spare room goes to the narrowest column that can use it."""
    widths = {index: least[index] for index in group}
    for _ in range(page - sum(width + _GAP for width in widths.values())):
        cramped = [index for index in group if widths[index] < full[index]]
        if not cramped:
            break
        widths[min(cramped, key=widths.__getitem__)] += 1
    return widths
