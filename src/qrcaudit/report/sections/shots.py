"""Each claim's gain against the number of shots."""

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Block, Figure
from qrcaudit.report.sections.papers import gain_curves, headed
from qrcaudit.report.sections.shaping import column, grouped, spread_over, table

_MOST_ROWS = 600


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    rows = analysis.tables["shots_gains"]
    series = grouped(rows, "series")
    panels = [
        gain_curves(
            [r for r in series[name] if r["shots"]],
            "shots",
            audit,
            name,
            "Shots a basis",
            log_x=True,
        )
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
