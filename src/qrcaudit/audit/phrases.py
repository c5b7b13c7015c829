"""Gains in words: points for classes, and shares of the baseline's error or score for values."""

import math

from qrcaudit.audit.findings import Appeal, Gain
from qrcaudit.targets.gains import GainScale
from qrcaudit.targets.metrics import METRICS


def size(value: float, metric: str, *, signed: bool = False, unit: bool = True) -> str:
    """A gain in its metric's unit, such as points, where a point is 0.01."""
    if math.isnan(value):
        return "unknown"
    scale, digits, name = METRICS[metric].scale, METRICS[metric].digits, f" {METRICS[metric].unit}"
    if _is_ratio(metric):
        digits, name, unit = int(abs(value) < 0.0995 or 0.99 < value < 1), "%", True
        value = min(value, 0.999) if _is_error(metric) and value < 1 else value
    digits += 0 < abs(scale * value) < 10**-digits  # a bound just off zero must not read as zero
    text = f"{scale * value + 0.0:{'+' if signed else ''}.{digits}f}"
    return text.replace("inf", "∞").replace("-", "−") + (name if unit else "")


def at_least(lower: float, metric: str) -> str:
    """What follows "Yes,"."""
    if _is_error(metric):
        return f"it removes at least {size(lower, metric)} of the error"
    return f"by at least {size(lower, metric)}"


def at_most(upper: float, metric: str) -> str:
    """What follows "No advantage larger than"."""
    return size(upper, metric) + " of the error" * _is_error(metric)


def worse(upper: float, metric: str) -> str:
    """What follows "it is worse"."""
    if not _is_error(metric):
        return f"by at least {size(-upper, metric)}"
    if upper > -1:
        return f"with an error at least {size(-upper, metric)} larger"
    return f"with an error at least {_factor(upper)} times as large"


def interval(figures: Gain | Appeal, metric: str) -> str:
    low, high = (size(x, metric, signed=True, unit=False) for x in (figures.lower, figures.upper))
    return f"{size(figures.estimate, metric, signed=True)} ({low} to {high})"


def outcome(figures: Gain | Appeal, metric: str) -> str:
    """A clause with the gain and its bounds."""
    if not _is_error(metric):
        return f"the gain is {interval(figures, metric)}"
    estimate, lower, upper = figures.estimate, figures.lower, figures.upper
    bounded = math.isfinite(lower)
    if estimate < 0:
        bounds = f" ({_factor(upper)} to {_factor(lower)})" * bounded
        return f"its error is {_factor(estimate)} times as large{bounds}"
    if lower > 0.99:
        bounds = f" ({_factor(lower / (lower - 1))} at the least)"
        return f"its error is {_factor(estimate / (estimate - 1))} times smaller{bounds}"
    bounds = f" ({size(lower, metric)} to {size(upper, metric)})" * bounded
    return f"it removes {size(estimate, metric)} of the error{bounds}"


def _factor(share: float) -> str:
    ratio = 1 - share
    return f"{float(f'{ratio:.2g}'):,.0f}" if 10 <= ratio < math.inf else f"{ratio:.2f}"


def _is_ratio(metric: str) -> bool:
    return METRICS[metric].gain_scale is not GainScale.DIFFERENCE


def _is_error(metric: str) -> bool:
    return METRICS[metric].gain_scale is GainScale.SHARE_REMOVED
