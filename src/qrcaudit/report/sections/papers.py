"""What the sections of the papers and of the other analyses draw alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Heatmap, Line, Lines, Reference
from qrcaudit.report.sections.shaping import Row, banded, column, grouped, spread_over
from qrcaudit.stats.published import RESAMPLES
from qrcaudit.targets.metrics import METRICS, Metric

CALIBRATED = ("calibrated_lower", "calibrated_upper", "calibrated_verdict")
# Each paper's rule in one sentence, for the methods paragraph.
METHODS = {
    "parity-locked": "It supports a gain if the lower bound of a percentile bootstrap over "
    f"replicates ({RESAMPLES} resamples) is above zero. The robust gap is the least gain over the "
    "mid and hard tiers, averaged over noise-shot strata; its configuration was chosen on test "
    "rows as published, and on validation rows for the calibrated bounds.",
    "certified-regimes": "It certifies a cell if an in-sample test finds its features not linearly "
    "equivalent to a baseline's, and a Holm-corrected one-sided t bound on the gain, less a "
    "penalty for counted operations, memory and shots, reaches the margin.",
    "simulability-aware": "It calls a condition positive if a Hoeffding lower bound on the gain "
    "over each replicate's best baseline exceeds the margin, and the Holm-adjusted p-value of a "
    "paired t test, or of Wilcoxon's test where t is unstable, is below α.",
}
_MOST_TICKS = 20


def headed(*keys: str, **headings: str) -> dict[str, str]:
    """Columns with their headings. Each of `keys` is headed by its own words."""
    words = (key.replace("dataset", "data set").replace("_", " ").capitalize() for key in keys)
    return dict(zip(keys, words, strict=True)) | headings


def over_levels(label: str, rows: Sequence[Row], x: str, y: str, *, dashed: bool = False) -> Line:
    """A column against the few levels of a grid's axis, evenly spaced. Numbers come first."""
    rows = sorted(rows, key=lambda row: (isinstance(row[x], str), row[x]))
    return Line(label, [str(row[x]) for row in rows], column(rows, y), dashed=dashed)


def metric_of(audit: Audit) -> str:
    return audit.rule.metrics[0]


def score_label(metric: str) -> str:
    return METRICS[metric].score_name if METRICS[metric].target == "values" else metric


def best_first(rows: Sequence[Row], key: str) -> list[Row]:
    """The largest values first, and rows without one last."""
    return sorted(rows, key=lambda row: (row[key] is None, -(row[key] or 0.0)))


def curve(label: str, rows: Sequence[Row], x: str, *ys: str) -> Line:
    """A column against another, with a band if two more are named."""
    y, *band = (column(rows, key) for key in ys)
    lower, upper = band or (None, None)
    return Line(label, column(rows, x), y, lower, upper)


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


def gain_curves(
    rows: Sequence[Row], x: str, audit: Audit, title: str, x_label: str, *, log_x: bool = False
) -> Lines:
    """Each claim's gain with its bounds. Errors span decades, so theirs are drawn as ratios."""
    metric = METRICS[metric_of(audit)]
    label, margin, keys = (
        f"Gain in {metric_of(audit)}",
        audit.rule.margin,
        ("estimate", "lower", "upper"),
    )
    if ratios := metric.target == "values":

        def ratio(gain: float) -> float:
            return math.exp(metric.gain_scale.inner(gain)) if math.isfinite(gain) else math.nan

        label, margin = ratio_label(metric), ratio(margin)
        rows = [{**row, **{key: ratio(row[key]) for key in keys}} for row in rows]
    curves = [banded(claim, each, x, *keys) for claim, each in grouped(rows, "claim").items()]
    return Lines(curves, title, x_label, label, log_x, ratios, [Reference(margin, "margin")])


def ratio_label(metric: Metric) -> str:
    if metric.scalar:
        return f"Reservoir's {metric.score_name} ÷ baseline's"
    return "Baseline's error ÷ reservoir's"
