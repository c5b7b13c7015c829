"""The certified-regimes figures and tables: regime maps, the gate, and the mechanism controls."""

from collections.abc import Sequence

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.core.fitting import Settings
from qrcaudit.report.document import (
    Bars,
    BarTrace,
    Block,
    Figure,
    Heatmap,
    Lines,
    Panel,
    Points,
    Reference,
    Scatter,
)
from qrcaudit.report.sections.papers import (
    CALIBRATED,
    best_first,
    gain_map,
    headed,
    metric_of,
    over_levels,
)
from qrcaudit.report.sections.shaping import Row, column, grouped, long_table, spread_over, table

_TOP_CELLS = 10
_MOST_CLASSES = 20
_GAIN = "Cost-normalized gain"


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    draw = {"regimes": _regimes, "gate": _gate, "mechanisms": _mechanisms}
    return draw[analysis.name.partition(".")[2]](analysis, audit)


def _regimes(analysis: Analysis, audit: Audit) -> list[Block]:
    rows, volumes, sweep = (
        analysis.tables[name] for name in ("regimes", "regime_volumes", "policy_sweep")
    )
    counts = {
        "certified": "certified as published",
        "calibrated_certified": "certified, calibrated",
    }
    bars = [
        BarTrace(label, column(volumes, key))
        for key, label in {**counts, "uncertified": "uncertified"}.items()
    ]
    alphas = sorted(grouped(sweep, "alpha"))
    curves = [
        over_levels(
            f"{dataset}, α = {alpha:g}", own, "margin", "certified", dashed=alpha != alphas[0]
        )
        for (dataset, alpha), own in grouped(sweep, "dataset", "alpha").items()
    ]
    volume = headed("dataset", in_region="Gain ≥ margin") | headed("certified", "uncertified")
    volume |= {"blocked_rate": "Gate-blocked rate", "mean_gain": "Mean gain", "mean_sd": "Mean SD"}
    ours = {"calibrated_certified": "Certified, calibrated"}
    # The best cells may all be of one data set, which must still be named.
    best = [{**row, "set": row["dataset"]} for row in best_first(rows, "lower")[:_TOP_CELLS]]
    top = {"set": "Data set", "cell": "Cell", "estimate": "Gain", "lower": "Holm lower"}
    top |= {"holm_reject": "Holm rejects", **headed("status", *CALIBRATED)}
    policies = headed("margin", alpha="α") | headed("dataset", "certified")
    return [
        *_maps(rows, audit),
        table("regime-volumes", "Certified volume.", volumes, {**volume, **ours}),
        table(
            "top-cells",
            "The top cells, by their Holm-corrected lower bound on the cost-normalized gain.",
            best,
            top,
        ),
        Figure(
            "certified-volumes",
            "Certified cells under the study's policy, and under the published rule as it varies.",
            [
                Bars(column(volumes, "dataset"), bars, y_label="Cells"),
                Lines(curves, x_label="Margin", y_label="Certified cells"),
            ],
        ),
        table("policy-sweep", "Certified cells under other policies.", sweep, {**policies, **ours}),
    ]


def _maps(rows: Sequence[Row], audit: Audit) -> list[Block]:
    axes = {(cell.dataset, cell.label): cell.axes for cell in audit.plan.cells}
    names = list(dict.fromkeys(name for own in axes.values() for name in own))
    if not names:
        return []
    across = [name for name in names if name in ("components", "time")] or names[:1]
    # An axis that only some cells have is named where it appears; the others in the axis's label.
    down = [n for n in names if n not in across and all(n in own for own in axes.values())]

    def position(own: Settings) -> tuple[str, str]:
        extra = [f"{k}={v}" for k, v in own.items() if k not in across and k not in down]
        x, y = ([str(own.get(name, "–")) for name in part] for part in (across, down))
        return ", ".join(x), ", ".join(y + extra)

    def mark(row: Row) -> str:
        if row["estimate"] is None:
            return "×"
        return "P" * (row["status"] == "certified") + "C" * (
            row["calibrated_verdict"] == "advantage"
        )

    panels = [
        gain_map(
            {position(axes[dataset, row["cell"]]): row for row in own},
            mark,
            colour_label=_GAIN,
            title=dataset,
            x_label=", ".join(across),
            y_label=", ".join(down),
        )
        for dataset, own in spread_over(list(grouped(rows, "dataset").items()))
    ]
    caption = (
        f"Regime maps of the cost-normalized gain in {metric_of(audit)}. P: certified as "
        "published. C: certified by the calibrated rule. ×: inadmissible or incomplete."
    )
    drawn = sum(value is not None for panel in panels for line in panel.values for value in line)
    if drawn < sum(row["estimate"] is not None for row in rows):
        caption += " The maps show an even sample of the grid; qrcaudit export writes every cell."
    return [Figure("regime-maps", caption, panels, 1)]


def _gate(analysis: Analysis, audit: Audit) -> list[Block]:
    rows, ranges = analysis.tables["gates"], analysis.tables["gate_ranges"]
    baselines = grouped(rows, "baseline")

    def points(x: str, y: str) -> list[Points]:
        return [Points(name, column(own, x), column(own, y)) for name, own in baselines.items()]

    threshold = [Reference(audit.rule.gate, "threshold", "x")]
    panels: list[Panel] = [
        Scatter(
            points("residual", "held_out_residual"),
            x_label="Residual ratio, in sample",
            y_label="Residual ratio, held out",
            references=threshold,
        ),
        Scatter(
            points("condition", "gain"),
            x_label="Condition number of T",
            y_label=f"Gain in {metric_of(audit)}",
            log_x=True,
            references=[Reference(0.0)],
        ),
    ]
    spans = {"residual": "Residual ratio", "condition": "Condition of T"}
    spans |= {"metric": "Eigenvalues of G", "held_out_residual": "Held-out ratio"}
    shown = [
        {**row, **{key: _span(row[f"{key}_least"], row[f"{key}_largest"]) for key in spans}}
        for row in ranges
    ]
    headings = headed("dataset", "baseline", equal_rank_rate="Equal ranks")
    headings |= {**spans, "closed_rate": "Closed", "held_out_closed_rate": "Closed, held out"}
    return [
        Figure(
            "gate",
            "How well a linear map T carries each baseline's features to the reservoir's. Where "
            "the ranks differ, T has no inverse and no condition number.",
            panels,
        ),
        table(
            "gate",
            "Ranges over the cells, and shares of them. G is the transported ridge metric: if its "
            "eigenvalues are all 1, equivalent features also give the same ridge fit.",
            shown,
            headings,
        ),
    ]


def _span(least: float | None, largest: float | None) -> str | None:
    if least is None or largest is None:
        return None
    return " to ".join(
        dict.fromkeys(f"{value:.3g}".replace("-", "−") for value in (least, largest))
    )


def _mechanisms(analysis: Analysis, audit: Audit) -> list[Block]:
    rows = analysis.tables["mechanisms"]
    datasets, strategies = list(grouped(rows, "dataset")), grouped(rows, "strategy")

    def bars(key: str, label: str) -> Bars:
        traces = []
        for name, own in strategies.items():
            found = {row["dataset"]: row for row in own}
            ends = (key, f"{key}_least", f"{key}_largest")
            traces.append(
                BarTrace(name, *([found.get(d, {}).get(end) for d in datasets] for end in ends))
            )
        return Bars(datasets, traces, y_label=label)

    headings = headed("dataset", "strategy", "alignment", gain=_GAIN)
    headings["versus_full"] = "Against full entangling"
    headings |= {"versus_full_lower": "Lower", "versus_full_upper": "Upper"}
    errors = spread_over(list(grouped(analysis.tables["class_errors"], "dataset").items()))
    return [
        Figure(
            "mechanisms",
            "Gain and alignment by strategy. Whiskers span the settings, and for alignment the "
            "replicates too.",
            [bars("gain", _GAIN), bars("alignment", "Kernel-target alignment")],
        ),
        long_table(
            "mechanisms",
            f"Means over the settings. The last columns are the change in {metric_of(audit)}, with "
            "calibrated bounds.",
            rows,
            headings,
        ),
        Figure(
            "class-errors",
            f"The test error in each class, for up to {_MOST_CLASSES} classes.",
            [_class_errors(dataset, own) for dataset, own in errors],
            1,
        ),
    ]


def _class_errors(dataset: str, rows: Sequence[Row]) -> Heatmap:
    lines = {name: own[:_MOST_CLASSES] for name, own in grouped(rows, "strategy").items()}
    values = [column(own, "error") for own in lines.values()]
    marks = [[f"{error:.2f}" for error in line] for line in values]
    classes = column(next(iter(lines.values())), "class")
    return Heatmap(classes, list(lines), values, marks, colour_label="Error rate", title=dataset)
