"""Each claim's gain against the number of shots."""

from collections.abc import Sequence

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Block, Figure, Line, Lines, Reference
from qrcaudit.report.sections.papers import headed, metric_of
from qrcaudit.report.sections.shaping import Row, banded, column, grouped, spread_over, table

_MOST_ROWS = 600


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    rows = analysis.tables["shots_gains"]
    series = grouped(rows, "series")
    label, margin = f"Gain in {metric_of(audit)}", Reference(audit.rule.margin, "margin")
    panels = [
        Lines(_curves(series[name]), name, "Shots a basis", label, True, references=[margin])
        for name in spread_over(list(series), 4)
    ]
    caption = "The gain over each claim's strongest baseline, with bounds."
    if not all(column(rows, "shots")):
        caption += " The gains with exact values are in the table."
    headings = headed("series", "claim", "shots", estimate="Gain")
    headings |= headed("lower", "upper", "verdict")
    shown = [{**row, "shots": f"{row['shots']:,}" if row["shots"] else "exact"} for row in rows]
    cut = f" The first {_MOST_ROWS}; `qrcaudit export` has all." if len(rows) > _MOST_ROWS else ""
    return [
        Figure("shots", caption, panels, min(2, len(panels))),
        table("shots", f"Gains by the number of shots.{cut}", shown[:_MOST_ROWS], headings),
    ]


def _curves(rows: Sequence[Row]) -> list[Line]:
    return [
        banded(claim, each, "shots", "estimate", "lower", "upper")
        for claim, each in grouped((row for row in rows if row["shots"]), "claim").items()
    ]
