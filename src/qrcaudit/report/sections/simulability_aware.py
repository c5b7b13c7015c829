"""The simulability-aware figures and tables: conditions, sweep, frontier and readout."""

from collections.abc import Sequence

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import (
    Block,
    Figure,
    Lines,
    Panel,
    Points,
    Reference,
    Scatter,
    Tabular,
)
from qrcaudit.report.sections.papers import CALIBRATED, best_first, curve, headed, metric_of
from qrcaudit.report.sections.shaping import Row, column, grouped, long_table, spread_over, table

_RULES = ("published", "corrected", "calibrated")


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    draw = {"conditions": _conditions, "sweep": _sweep, "frontier": _frontier, "ridge": _ridge}
    return draw[analysis.name.partition(".")[2]](analysis, audit)


def _conditions(analysis: Analysis, audit: Audit) -> list[Block]:
    rows, metric = analysis.tables["conditions"], metric_of(audit)
    margin, label = [Reference(audit.rule.margin, "δ")], f"Gain in {metric}"
    numbered = [{**row, "number": number} for number, row in enumerate(rows, 1)]
    datasets = grouped(numbered, "dataset")
    traces = {"lift": "mean lift", "lower": "published bound", "corrected_lower": "corrected bound"}
    hoeffding = [
        Points(name, column(numbered, "number"), column(rows, key)) for key, name in traces.items()
    ]
    ours = [
        Points(
            dataset,
            column(own, "number"),
            column(own, "gain"),
            lower=column(own, "calibrated_lower"),
            upper=column(own, "calibrated_upper"),
        )
        for dataset, own in datasets.items()
    ]
    stability = [
        Points(dataset, column(own, "lift"), column(own, "stability"))
        for dataset, own in datasets.items()
    ]
    panels = [
        Scatter(hoeffding, "Hoeffding bounds", "Condition", label, references=margin),
        Scatter(ours, "Calibrated bounds", "Condition", label, references=margin),
    ]
    strata = headed("stratum", "conditions", "positive", "mean_lift", "mean_lower", "best_lower")
    strata |= {"least_holm_p": "Least Holm p", "calibrated_positive": "Positive, calibrated"}
    strata["calibrated_upper"] = "No gain above"
    each = headed("dataset", "cell", "lift", "lower", holm_p="Holm p")
    each |= headed("status", *CALIBRATED)
    return [
        _mean_scores(analysis.tables["mean_scores"], metric),
        Figure("conditions", "Each condition's gain and bounds, in the grid's order.", panels, 2),
        Figure(
            "stability",
            "How often each condition's lift exceeds δ when the replicates are resampled.",
            [Scatter(stability, x_label="Mean lift", y_label="Share of resamples")],
        ),
        long_table(
            "null-results",
            "Null results as bounds. The last column is the largest calibrated upper bound, and "
            "holds for all conditions at once.",
            analysis.tables["null_results"],
            strata,
        ),
        long_table("conditions", "The conditions, best first.", best_first(rows, "lift"), each),
    ]


def _mean_scores(rows: Sequence[Row], metric: str) -> Tabular:
    models = list(grouped(rows, "model"))
    lines = [
        [dataset, *map({row["model"]: row["score"] for row in own}.get, models)]
        for dataset, own in grouped(rows, "dataset").items()
    ]
    caption = f"Mean test {metric} over the conditions and replicates."
    return Tabular("mean-scores", caption, ["Data set", *models], lines)


def _sweep(analysis: Analysis, audit: Audit) -> list[Block]:
    rows, rule = analysis.tables["gate_sweep"], audit.rule
    at_margin = [row for row in rows if row["margin"] == rule.margin]
    at_alpha = [
        r for r in rows if (r["alpha"], r["replicates"]) == (rule.alpha, audit.plan.replicates)
    ]
    alphas, margin = grouped(at_margin, "alpha"), [Reference(rule.margin, "δ")]

    def best(title: str, key: str) -> Lines:
        curves = [curve(f"α = {alpha:g}", own, "replicates", key) for alpha, own in alphas.items()]
        return Lines(curves, title, "Replicates", "Best lower bound", references=margin)

    def by_rule(title: str, suffix: str, label: str) -> Lines:
        return Lines([curve(n, at_alpha, "margin", n + suffix) for n in _RULES], title, "δ", label)

    panels = [
        best("As published", "best_lower"),
        best("Calibrated", "calibrated_best_lower"),
        by_rule("The study's conditions", "", "Positive conditions"),
        by_rule("Shuffled controls", "_shuffled", "False-positive rate"),
    ]
    headings = {"replicates": "R", "alpha": "α", "margin": "δ"}
    headings |= {name: f"Positive, {name}" for name in _RULES}
    headings |= {f"{name}_shuffled": f"Shuffled rate, {name}" for name in _RULES}
    caption = "The best lower bound as α and R vary, and what each rule reports as δ varies."
    return [
        Figure("gate-sweep", caption, panels, 2),
        table("gate-sweep", "Positive conditions, using the first R replicates.", rows, headings),
    ]


def _frontier(analysis: Analysis, audit: Audit) -> list[Block]:
    rows, growth = analysis.tables["frontier"], analysis.tables["failure_growth"]
    metric = metric_of(audit)
    shown = [
        {**row, "kind": "Pareto efficient" if row["efficient"] else row["status"]}
        for row in rows
        if row["run_cost"] is not None
    ]
    present = set(column(shown, "kind"))
    kinds = [k for k in ("infeasible", "failure", "retained", "Pareto efficient") if k in present]
    panels: list[Panel] = []
    for dataset, own in spread_over(list(grouped(shown, "dataset").items()), 4):
        by_kind = grouped(own, "kind")
        for cost, label in (("run_cost", "Run cost"), ("simulation_cost", "Simulation cost")):
            traces = [
                Points(kind, *(column(by_kind.get(kind, []), key) for key in (cost, "score")))
                for kind in kinds
            ]
            panels.append(Scatter(traces, dataset, f"{label} (operations)", metric, log_x=True))
    curves = [
        curve(dataset, own, "margin", "failures", "at_least", "at_most")
        for dataset, own in grouped(growth, "dataset").items()
    ]
    sizes = headed("dataset", margin="ε") | headed("feasible", "failures", "at_least", "at_most")
    points = headed("dataset", "cell", score=metric) | headed("run_cost", "simulation_cost")
    points |= headed("simulated_by", "utility", "status", "efficient")
    ordered = sorted(
        best_first(rows, "utility"),
        key=lambda row: (not row["efficient"], row["status"] != "retained"),
    )
    return [
        Figure("frontier", "Each candidate's score against its two counted costs.", panels, 2),
        Figure(
            "failure-growth",
            "The failure region as ε grows. Bands show what the calibrated bounds allow.",
            [Lines(curves, x_label="ε", y_label="Candidates that fail")],
        ),
        table("failure-growth", "The failure region, in a fixed universe.", growth, sizes),
        long_table("frontier", "The candidates, the efficient ones first.", ordered, points),
    ]


def _ridge(analysis: Analysis, audit: Audit) -> list[Block]:
    positive = [row for row in analysis.tables["ridge_path"] if row["strength"] > 0]
    panels = [
        Lines(
            [curve(name, own, "strength", key) for name, own in grouped(positive, "model").items()],
            x_label="λ",
            y_label=label,
            log_x=True,
            log_y=True,
        )
        for key, label in (
            ("least_eigenvalue", "Least Hessian eigenvalue"),
            ("median_condition", "Median condition number"),
        )
    ]
    headings = headed("model", "fits", checks="Checks at λ > 0")
    headings |= {"definite_checks": "Positive definite", "stationary_checks": "Stationary"}
    headings |= {"worst_residual": "Largest gradient", "worst_share_of_tolerance": "Of tolerance"}
    headings["singular_fits"] = "Singular at λ = 0"
    caption = (
        "The gradient is relative to its size at W = 0; its tolerance grows with conditioning."
    )
    return [
        Figure("ridge", "The readout's curvature over all fits, as λ nears zero.", panels),
        table("ridge", caption, analysis.tables["ridge_models"], headings),
    ]
