"""Each model's scores and chosen settings."""

from statistics import fmean

from qrcaudit.audit.ladder import settings_text
from qrcaudit.audit.referee import Audit
from qrcaudit.audit.scores import Tuning
from qrcaudit.core.keys import plain
from qrcaudit.report.document import Bars, BarTrace, Block, Figure, Paragraph, Section
from qrcaudit.report.sections.shaping import column, grouped, long_table

_PLACE = {"dataset": "Data set", "cell": "Cell", "model": "Model"}
_MOST_ROWS = 1500


def scores_section(audit: Audit) -> Section:
    if not audit.scores:
        return Section("Scores", [Paragraph("No model has finished all of its replicates.")])
    metric, rows = audit.rule.metrics[0], [plain(score) for score in audit.scores]
    panels = []
    for dataset, scores in grouped((r for r in rows if r["metric"] == metric), "dataset").items():
        models = grouped(scores, "model")
        cells = len(grouped(scores, "cell")) > 1
        ranges = [
            column(each, "mean") if cells else each[0]["replicates"] for each in models.values()
        ]
        bars = BarTrace(
            "", list(map(fmean, ranges)), list(map(min, ranges)), list(map(max, ranges))
        )
        panels.append(Bars(list(models), [bars], dataset, y_label=metric))
    unit = "cell" if len(audit.plan.cells) > len(panels) else "replicate"
    caption = f"Mean {metric} on the test rows. Whiskers run from the lowest {unit} to the highest."
    wide = [
        {**each[0], **{score["metric"]: score["mean"] for score in each}}
        for each in grouped(rows, "dataset", "cell", "model").values()
    ]
    blocks: list[Block] = [Figure("scores", caption, panels)]
    caption = "Test scores, as means over the replicates. A lower log-loss is better."
    headings = {**_PLACE, **{row["metric"]: row["metric"] for row in rows}}
    blocks.append(long_table("scores", caption, wide, headings, _MOST_ROWS))
    return Section("Scores", blocks)


def settings_section(audit: Audit) -> Section:
    rows = [
        {
            **plain(tuning),
            "chosen": settings_text(tuning.chosen),
            "edge": _edges(tuning),
            "operations": round(tuning.cost.operations) if tuning.cost else None,
            "shots": (tuning.cost.shots or None) if tuning.cost else None,
        }
        for tuning in audit.tunings
    ]
    caption = (
        "What each search chose on validation rows: the median over replicates. “At the edge” "
        "counts the replicates whose choice lay at an end of its range."
    )
    headings = {**_PLACE, "trials": "Trials", "chosen": "Chosen", "edge": "At the edge"}
    costs = {
        **_PLACE,
        "width": "Features",
        "engine": "Engine",
        "truncation_error": "Truncation error",
        "operations": "Operations",
        "shots": "Shots",
        "seconds": "Seconds",
    }
    counted = (
        "Counted operations and shots for one sample, and measured seconds for one replicate's "
        "search."
    )
    blocks: list[Block] = [
        long_table("settings", caption, rows, headings, _MOST_ROWS),
        long_table("costs", counted, rows, costs, _MOST_ROWS),
    ]
    return Section("Chosen settings and costs", blocks)


def _edges(tuning: Tuning) -> str:
    return ", ".join(
        f"{name} {count}/{tuning.searches}" for name, count in sorted(tuning.at_edge.items())
    )
