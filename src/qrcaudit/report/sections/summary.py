"""The first screen: the ladder in plain words, beside its gains and bounds."""

import math

from qrcaudit.audit.findings import Finding
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Block, Figure, Forest, Interval, Ladder, Note, Rung
from qrcaudit.report.sections.papers import ratio_label
from qrcaudit.targets.metrics import METRICS, Metric

_CALM = ("small", "simulable", "history", "protocol", "no-appeal", "raw-inputs")


def subtitle(audit: Audit) -> str:
    plan, rule = audit.plan, audit.rule
    cells = "" if len(plan.cells) == 1 else f" · {len(plan.cells):,} cells"
    beside = (
        "" if rule.policy == "calibrated" else f" · calibrated rule, with {rule.policy} beside it"
    )
    return (
        f"{', '.join(plan.datasets)}{cells} · {plan.replicates} replicates · "
        f"{plan.budget.trials} trials a model · α = {rule.alpha:g} · "
        f"margin {rule.margin:g}{beside}"
    )


def blocks(audit: Audit) -> list[Block]:
    rungs = [Rung(a.claim, a.question, a.verdict, a.answer, a.detail) for a in audit.ladder]
    examples = [(answer.claim, answer.example) for answer in audit.ladder]
    which = " in each claim's most favourable cell" if len(audit.claims) > len(examples) else ""
    caption = f"The reservoir's gain over the strongest baseline{which}, with its bounds."
    if any(found.by_argument for _, found in examples):
        caption += (
            " For beyond-simulation it is the measured gain over the approximate imitations; the "
            "verdict there rests on the exact one."
        )
    shown = [notice for notice in audit.notices if notice.first_screen]
    warnings = [Note(notice.text, "warning") for notice in shown if notice.kind not in _CALM]
    remarks = (
        " ".join(notice.text for notice in shown if notice.kind in _CALM),
        " ".join(analysis.headline for analysis in audit.analyses if analysis.headline),
    )
    return [
        Ladder(rungs),
        Figure("ladder", caption, [forest(examples, audit.rule.margin)]),
        *warnings,
        *(Note(text) for text in remarks if text),
    ]


def forest(rows: list[tuple[str, Finding]], margin: float, title: str = "") -> Forest:
    """The calibrated bounds of labelled findings, in their metrics' unit if they share one."""
    metrics = list(dict.fromkeys(found.metric for _, found in rows))
    if METRICS[metrics[0]].target == "values":
        return _ratios(rows, margin, title, METRICS[metrics[0]])
    units = {(METRICS[name].scale, f" ({METRICS[name].unit})") for name in metrics}
    scale, unit = units.pop() if len(units) == 1 else (1, "")
    intervals = []
    for label, found in rows:
        ruling = found.measured
        estimate, lower, upper = (scale * x for x in (ruling.estimate, ruling.lower, ruling.upper))
        intervals.append(Interval(label, estimate, lower, upper, ruling.verdict))
    return Forest(intervals, scale * margin, title, f"Gain in {' or '.join(metrics)}{unit}")


def _ratios(rows: list[tuple[str, Finding]], margin: float, title: str, metric: Metric) -> Forest:
    """Errors differ by decades, so they are drawn as factors on a logarithmic axis."""
    inner, intervals = metric.gain_scale.inner, []
    for label, found in rows:
        ruling = found.measured
        figures = (ruling.estimate, ruling.lower, ruling.upper)
        estimate, lower, upper = (inner(x) if math.isfinite(x) else x for x in figures)
        intervals.append(Interval(label, estimate, lower, upper, ruling.verdict))
    axis = ratio_label(metric)
    return Forest(intervals, inner(margin), title, f"{axis} (above 1, it wins)", logarithms=True)
