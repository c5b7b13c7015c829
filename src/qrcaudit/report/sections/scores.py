"""Each model's scores and chosen settings."""

from statistics import fmean

import numpy as np

from qrcaudit.audit.ladder import settings_text
from qrcaudit.audit.referee import Audit
from qrcaudit.audit.scores import Tuning
from qrcaudit.core.keys import plain
from qrcaudit.report.document import (
    Bars,
    BarTrace,
    Block,
    Figure,
    Forest,
    Interval,
    Panel,
    Paragraph,
    Section,
)
from qrcaudit.report.sections.papers import score_label
from qrcaudit.report.sections.shaping import column, grouped, long_table
from qrcaudit.targets.gains import GainScale
from qrcaudit.targets.metrics import METRICS

_PLACE = {"dataset": "Data set", "cell": "Cell", "model": "Model"}
_MOST_ROWS = 1500
_ERRORS = (
    "NMSE is the mean squared error over the variance of the test targets, so predicting their "
    "mean scores 1. MAE / σ is the mean absolute error over their standard deviation. With several "
    "targets, each is the geometric mean over them."
)
_MEANINGS = {
    "mse": _ERRORS,
    "mae": _ERRORS,
    "capacity": "The capacity is the squared correlation between a past input and its recall, "
    "summed over the delays.",
    "valid-time": "The valid time is how long a model that runs on its own forecasts stays within "
    "half a standard deviation of the truth, in Lyapunov times.",
}


def scores_section(audit: Audit) -> Section:
    if not audit.scores:
        return Section("Scores", [Paragraph("No model has finished all of its replicates.")])
    metric, rows = audit.rule.metrics[0], [plain(score) for score in audit.scores]
    panels: list[Panel] = []
    is_error = METRICS[metric].gain_scale is GainScale.SHARE_REMOVED
    for dataset, scores in grouped((r for r in rows if r["metric"] == metric), "dataset").items():
        models = grouped(scores, "model")
        cells = len(grouped(scores, "cell")) > 1
        ranges = [
            column(each, "mean") if cells else each[0]["replicates"] for each in models.values()
        ]
        if is_error:
            logs = [np.log([fmean(each), min(each), max(each)]).tolist() for each in ranges]
            dots = [Interval(name, *each) for name, each in zip(models, logs, strict=True)]
            panels.append(
                Forest(dots, None, dataset, f"{score_label(metric)} (lower is better)", True)
            )
            continue
        bars = BarTrace(
            "", list(map(fmean, ranges)), list(map(min, ranges)), list(map(max, ranges))
        )
        panels.append(Bars(list(models), [bars], dataset, y_label=score_label(metric)))
    unit = "cell" if len(audit.plan.cells) > len(panels) else "replicate"
    caption = (
        f"Mean {score_label(metric)} on the test rows. Whiskers run from the lowest {unit} to the "
        "highest."
    )
    wide = [
        {**each[0], **{score["metric"]: score["mean"] for score in each}}
        for each in grouped(rows, "dataset", "cell", "model").values()
    ]
    blocks: list[Block] = [Figure("scores", caption, panels)]
    caption = "Test scores, as means over the replicates. " + _MEANINGS.get(
        metric, "A lower log-loss is better."
    )
    headings = {**_PLACE, **{row["metric"]: score_label(row["metric"]) for row in rows}}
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
