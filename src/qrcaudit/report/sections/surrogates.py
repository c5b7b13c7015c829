"""Score against counted cost for the surrogates, and both against the number of qubits."""

from collections.abc import Sequence

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Block, Figure, Line, Lines, Panel, Points, Reference, Scatter
from qrcaudit.report.sections.papers import gain_curves, score_label
from qrcaudit.report.sections.shaping import Row, column, grouped, spread_over, table
from qrcaudit.targets.metrics import METRICS

_COST = "Operations a sample"


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    if analysis.name == "scaling":
        return _scaling(analysis, audit)
    rows, metric = analysis.tables["imitations"], audit.rule.metrics[0]
    cells = grouped(rows, "dataset", "cell")
    panels = [
        _score_and_cost(cells[name], audit, titled=len(cells) > 1)
        for name in spread_over(list(cells))
    ]
    shown = "" if len(panels) == len(cells) else f", in {len(panels)} of the {len(cells)} cells"
    headings = {
        "dataset": "Data set",
        "cell": "Cell",
        "model": "Model",
        "score": score_label(metric),
        "operations": _COST,
        "behind": "Behind by",
        "behind_at_most": "At most",
        "within_margin": "Within margin",
        "cheapest": "Cheapest such",
    }
    caption = (
        "Each imitation was tuned and scored like the reservoir. “At most” is the upper bound."
    )
    return [
        Figure(
            "imitations",
            f"Test {score_label(metric)} against the counted cost of one prediction{shown}.",
            panels,
        ),
        table("imitations", caption, rows, headings),
    ]


def _score_and_cost(rows: Sequence[Row], audit: Audit, *, titled: bool) -> Scatter:
    reservoir, *surrogates = rows
    metric = audit.rule.metrics[0]
    series = [
        Points(label, column(each, "operations"), column(each, "score"), names)
        for label, each, names in (
            ("imitations", surrogates, column(surrogates, "model")),
            ("the reservoir, simulated", [reservoir], None),
        )
    ]
    edge = reservoir["score"] - METRICS[metric].sign * audit.rule.margin
    if (kind := METRICS[metric]).target == "values":
        edge = reservoir["score"] / (1 + kind.sign * audit.rule.margin)
    title = f"{reservoir['dataset']}, {reservoir['cell']}" if titled else ""
    return Scatter(
        series,
        title,
        _COST,
        score_label(metric),
        log_x=True,
        references=[Reference(edge, "margin")],
    )


def _scaling(analysis: Analysis, audit: Audit) -> list[Block]:
    gains = sorted(analysis.tables["scaling_gains"], key=lambda row: row["qubits"])
    costs = grouped(
        sorted(analysis.tables["scaling_costs"], key=lambda row: row["qubits"]), "series"
    )
    series = grouped(gains, "series")
    panels: list[Panel] = []
    for name in spread_over(list(series), 4):
        panels.append(gain_curves(series[name], "qubits", audit, name, "Qubits"))
        if name in costs:
            panels.append(Lines(_cost_curves(costs[name]), name, "Qubits", _COST, log_y=True))
    caption = (
        "The gain over each claim's strongest baseline, with bounds, and what it costs to "
        "imitate the reservoir."
    )
    headings = {
        "series": "Series",
        "qubits": "Qubits",
        "claim": "Claim",
        "estimate": "Gain",
        "lower": "Lower",
        "upper": "Upper",
        "verdict": "Verdict",
    }
    return [
        Figure("scaling", caption, panels, 2),
        table("scaling", "Gains by size.", gains, headings),
    ]


def _cost_curves(rows: Sequence[Row]) -> list[Line]:
    curves = {
        "the reservoir, simulated": [row for row in rows if not row["surrogate"]],
        "cheapest imitation within the margin": [row for row in rows if row["cheapest"]],
    }
    return [
        Line(label, column(each, "qubits"), column(each, "operations"), dashed=True)
        for label, each in curves.items()
        if each
    ]
