"""What the three papers' sections draw alike."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Heatmap, Line, Table
from qrcaudit.report.sections.shaping import Row, column, spread_over, table

PLACE = {"dataset": "Data set", "cell": "Cell"}
CALIBRATED = {
    "calibrated_lower": "Calibrated lower",
    "calibrated_upper": "Calibrated upper",
    "calibrated_verdict": "Calibrated verdict",
}
_MOST_ROWS = 250
_MOST_TICKS = 20


def metric_of(audit: Audit) -> str:
    return audit.rule["metrics"][0]


def long_table(name: str, caption: str, rows: Sequence[Row], headings: Mapping[str, str]) -> Table:
    if len(rows) > _MOST_ROWS:
        caption += f" These are {_MOST_ROWS} of {len(rows):,} rows; qrcaudit export writes all."
    return table(name, caption, rows[:_MOST_ROWS], headings)


def best_first(rows: Sequence[Row], key: str) -> list[Row]:
    """The largest values first, and rows without one last."""
    return sorted(rows, key=lambda row: (row[key] is None, -(row[key] or 0.0)))


def curve(label: str, rows: Sequence[Row], x: str, *ys: str, dashed: bool = False) -> Line:
    """A column against another, with a band if two more are named. Mixed x values become names."""
    numeric = not any(isinstance(value, str) for value in column(rows, x))
    rows = sorted(rows, key=lambda row: row[x]) if numeric else rows
    places = column(rows, x) if numeric else [str(row[x]) for row in rows]
    y, *band = (column(rows, key) for key in ys)
    lower, upper = band or (None, None)
    return Line(label, places, y, lower, upper, dashed)


def gain_map(
    rows: Mapping[tuple[str, str], Row], mark: Callable[[Row], str], **labels: Any
) -> Heatmap:
    """The "estimate" of rows keyed by (x, y). A large grid is thinned evenly."""
    xs, ys = (
        spread_over(list(dict.fromkeys(key[axis] for key in rows)), _MOST_TICKS) for axis in (0, 1)
    )
    grid = [[rows.get((x, y)) for x in xs] for y in ys]
    values = [[row["estimate"] if row else None for row in line] for line in grid]
    marks = [[mark(row) if row else "" for row in line] for line in grid]
    return Heatmap(xs, ys, values, marks, diverging=True, **labels)
