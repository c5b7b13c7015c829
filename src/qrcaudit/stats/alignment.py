"""Screens of forecasts for a shift of one step, and for knowledge of their future.

They see only targets and forecasts, so each fault has two grades. A plain one has no likely
honest reading. The others have one, such as further inputs that foretell the target.
"""

import math
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from qrcaudit.core.fitting import Array
from qrcaudit.targets.real import ERROR_CAP, ERROR_FLOOR

LEAST_STEPS = 100  # beyond the horizon
_MOST_STEPS, _MOST_TARGETS, _MOST_LAGS = 3000, 8, 24
_STEPS_A_LAG = 20
_NEGLIGIBLE = 100 * ERROR_FLOOR**2  # a mean square, in units of the target's variance
_SMALL = 1e-4


class Fault(Enum):
    LATE = auto()  # plain: it ignores the newest value, and moving it up makes it better
    EARLY = auto()  # plain: it matches the next step's target
    LOOKS_AHEAD = auto()  # plain: it is nearly a weighted sum of targets, later ones among them
    MAYBE_LATE = auto()  # it trails persistence, and is much better one step earlier
    FORESEES = auto()  # it knows what the series' own past does not tell
    TRAILS = auto()  # it is worse than persistence


def screen(labels: Array, forecasts: dict[str, Array], horizon: int) -> dict[str, Fault]:
    """The fault of each model that shows one in at least half of the targets.

    Labels are (steps, targets) and forecasts (replicates, steps, targets). The median replicate
    is judged, on the last few thousand steps.
    """
    if len(labels) < LEAST_STEPS + horizon:
        return {}
    recent, count = slice(-_MOST_STEPS - horizon, None), min(labels.shape[1], _MOST_TARGETS)
    found: dict[str, Counter[Fault]] = {name: Counter() for name in forecasts}
    for target in np.linspace(0, labels.shape[1] - 1, count).astype(int):
        truth = labels[recent, target]
        if not np.ptp(truth):
            continue
        centre, size = truth.mean(), truth.std()
        series = _Series.of((truth - centre) / size, horizon)
        for name, each in forecasts.items():
            with np.errstate(over="ignore"):
                scaled = np.nan_to_num((each[:, recent, target] - centre) / size, nan=np.inf)
            scaled = scaled.clip(series.values - ERROR_CAP, series.values + ERROR_CAP)
            if fault := series.fault(np.median(scaled, axis=0)):
                found[name][fault] += 1
    return {
        name: faults.most_common(1)[0][0]
        for name, faults in found.items()
        if 2 * faults.total() >= count
    }


def lag_one_correlation(values: Array) -> float:
    centred = values - values.mean()
    total = float(centred @ centred)
    return float(centred[1:] @ centred[:-1]) / total if total else 0.0


@dataclass(frozen=True)
class _Series:
    values: Array  # standardized
    horizon: int
    rows: slice  # the steps that have a whole window on each side
    known: Array  # for each of them, the newest targets that its forecast may use, oldest first
    unseen: Array  # the last of those that it may not, up to its own target
    later: Array  # and those after its own
    unpredictable: bool  # its past tells no more than a linear fit finds

    @classmethod
    def of(cls, values: Array, horizon: int) -> "_Series":
        lags = min((len(values) - horizon) // _STEPS_A_LAG, _MOST_LAGS)
        own = lags + horizon - 1
        windows, rows = sliding_window_view(values, own + 1 + lags), slice(own, -lags)
        known, unseen = windows[:, :lags], windows[:, max(lags, own + 1 - lags) : own + 1]
        random = _unpredictable(values[rows], known, horizon)
        return cls(values, horizon, rows, known, unseen, windows[:, own + 1 :], random)

    def fault(self, forecast: Array) -> Fault | None:
        y, h = self.values, self.horizon
        error, persistence = _square(forecast[h:] - y[h:]), _square(y[h:] - y[:-h])
        moved_up, moved_back = _square(forecast[1:] - y[:-1]), _square(forecast[:-1] - y[1:])
        # Under a short season, persistence itself may match a neighbouring step.
        if error > _NEGLIGIBLE and _square(forecast[h:] - y[:-h]) > 0.05 * error:
            if moved_back < 0.1 * error:
                return Fault.EARLY
            # One step ahead, any forecast near persistence matches the previous target.
            if h > 1 and moved_up < 0.1 * error:
                return Fault.LATE
        if moved_up + _NEGLIGIBLE < 0.95 * error and self._ignores_newest(forecast[self.rows]):
            return Fault.LATE
        if fault := self._foresight(forecast[self.rows]):
            return fault
        if error > _NEGLIGIBLE + persistence * (1.1 + 2 * math.sqrt(h / len(y))):
            # On a random walk, being late doubles the error. A mere offset is no lateness.
            lagging = np.var(forecast - y) > 1.7 * persistence and moved_up < 0.6 * error
            return Fault.MAYBE_LATE if lagging else Fault.TRAILS
        return None

    def _ignores_newest(self, forecast: Array) -> bool:
        """Whether the second newest known target explains much of it, and the newest nothing."""
        lags = self.known.shape[1]
        every, but_one, but_two = (
            _square(_residual(forecast, self.known[:, : lags - left])) for left in range(3)
        )
        gained = but_two - but_one
        if gained < max(0.3 * but_two, _NEGLIGIBLE) or but_one - every > 0.03 * gained:
            return False
        # On a smooth series the newest value adds little even where it is used.
        second, newest = np.abs(_fit(forecast, self.known)[-2:])
        return bool(newest < 0.1 * second)

    def _foresight(self, forecast: Array) -> Fault | None:
        parts = (self.known, self.unseen, self.later)
        past, present, whole = (
            _square(_residual(forecast, np.hstack(parts[:count]))) for count in (1, 2, 3)
        )
        if not self.unpredictable:
            # Only an exact sum tells, and only if the targets are no exact sums of one another.
            window = np.hstack(parts)
            exact = present > _SMALL and whole < _SMALL * present
            told = exact and _square(_residual(window[:, -1], window[:, :-1])) > _SMALL
            return Fault.LOOKS_AHEAD if told else None
        if present > _NEGLIGIBLE and whole < 0.1 * present:
            return Fault.LOOKS_AHEAD
        return Fault.FORESEES if past > _NEGLIGIBLE and whole < 0.25 * past else None


def _unpredictable(targets: Array, known: Array, horizon: int) -> bool:
    """Whether what a linear fit leaves is noise. Otherwise an honest model may know the future."""
    left = _residual(targets, known)
    if _square(left) < max(0.01 * _square(targets - known[:, -1]), _NEGLIGIBLE):
        return False  # smooth or periodic
    limit, half = max(0.2, 3 * math.sqrt(horizon / len(left))), len(left) // 2
    echoes = np.correlate(left, left, "full")[len(left) - 1 :]
    if np.abs(echoes[horizon:]).max(initial=0) > limit * echoes[0]:
        return False  # a season longer than the window
    for width in (1, 2, 4, 8, known.shape[1]):  # nonlinear: similar pasts leave similar residuals
        pasts = known[:, -width:]
        guess = left[KDTree(pasts[:half]).query(pasts[half:], k=3)[1]].mean(axis=1)
        if np.mean(guess * left[half:]) > limit * math.sqrt(_square(guess) * _square(left[half:])):
            return False
    return True


def _fit(values: Array, columns: Array) -> Array:
    """The least-squares weights, after an intercept."""
    return np.linalg.lstsq(np.c_[np.ones(len(values)), columns], values, rcond=None)[0]


def _residual(values: Array, columns: Array) -> Array:
    weights = _fit(values, columns)
    return values - weights[0] - columns @ weights[1:]


def _square(values: Array) -> float:
    return float(np.mean(values**2))
