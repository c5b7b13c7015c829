"""What a comparison of predictions must say beside its verdict."""

import math
from collections.abc import Iterator, Mapping

from qrcaudit.core.fitting import Array
from qrcaudit.stats.alignment import LEAST_STEPS, Fault, lag_one_correlation
from qrcaudit.stats.bounds import LEAST_CORRELATION_TIMES, Contrast
from qrcaudit.targets.metrics import Metric, capped
from qrcaudit.targets.real import ERROR_CAP

CANDIDATE = "candidate"
_ALIGN = "Check that entry i of its forecasts is the forecast of entry i of the labels."
_FAULTS = {
    Fault.LATE: f"seems to be scored one step late: it is better one step earlier. {_ALIGN}",
    Fault.EARLY: f"seems to be scored one step early: it matches the next target. {_ALIGN}",
    Fault.LOOKS_AHEAD: "seems to look ahead: its forecasts are built from later targets, as "
    "after centred smoothing. Check that every filter, fill and scaler uses only the past.",
    Fault.MAYBE_LATE: "is worse than persistence, which repeats the last known value, and much "
    f"better one step earlier. It lags the series, or is scored one step late. {_ALIGN}",
    Fault.FORESEES: "follows changes in the target that the series' own past does not seem to "
    "foretell. That is sound only if it has other inputs that do. Check that the target has not "
    "leaked into its inputs.",
    Fault.TRAILS: "is worse than persistence, which repeats the last known value. Check its fit, "
    "its alignment and the horizon, and add persistence as a baseline if the models may see "
    "past targets.",
}


def of_errors(
    metric: Metric, truth: Array, outputs: Mapping[str, Array], values: Mapping[str, Array]
) -> Iterator[str]:
    for name, output in outputs.items():
        if count := sum(capped(metric, truth, replicate) for replicate in output):
            yield (
                f"In {count:,} of its {len(output) * len(truth):,} predictions, the {name} is not "
                f"finite or errs by {ERROR_CAP:g} standard deviations or more. Each such error "
                f"counts as {ERROR_CAP:g} standard deviations."
            )
    exact = [name for name, each in values.items() if metric.at_floor(float(each.mean()))]
    if CANDIDATE in exact:
        for name in exact[1:]:
            yield (
                f"The {metric.score_name} of both the candidate and the {name} is under "
                f"{metric.floor:g}. Errors so small count as nearly equal, so try a harder task."
            )


def of_order(truth: Array, values: Mapping[str, Array]) -> Iterator[str]:
    """For rows that are said to be independent."""
    ours, *theirs = (each.mean(axis=0) for each in values.values())
    alike = max(map(lag_one_correlation, [*truth.T, *(ours - each for each in theirs)]))
    if alike > max(0.15, 4 / math.sqrt(len(truth))):
        yield (
            f"Neighbouring rows are alike (correlation {alike:.2f}), as in a time series or a "
            "sorted table. If they are consecutive steps, these bounds are too narrow: pass "
            "series=True."
        )


def of_length(contrasts: Mapping[str, Contrast]) -> Iterator[str]:
    slowest = max(contrasts.values(), key=lambda each: each.least_rows)
    if slowest.rows_needed:
        yield (
            f"The series is too short for bounds. The differences between the models stay alike "
            f"for about {slowest.correlation_time:.1f} steps, and the rule needs "
            f"{LEAST_CORRELATION_TIMES} times that: at least {slowest.rows_needed:,} test steps, "
            f"not {slowest.rows:,}."
        )
    if slowest.replicates < 2:
        yield (
            "The candidate has one replicate, which gives no bounds. Give several, or the same "
            "predictions twice if nothing in the model is random."
        )


def of_faults(faults: Mapping[str, Fault], steps: int, horizon: int) -> Iterator[str]:
    if steps < LEAST_STEPS + horizon:
        yield (
            f"With fewer than {LEAST_STEPS + horizon:,} steps, the forecasts are not screened for "
            "a shift or for look-ahead."
        )
    for name, fault in faults.items():
        yield f"The {name} {_FAULTS[fault]}"
