"""The table of metrics. Each gives per-row values whose mean is the metric; larger is better.

With o = 1[label = prediction], C classes and π_c the share of class c among the labels:

    accuracy            o
    balanced-accuracy   BA + (o − recall_y) / (C π_y)
    macro-f1            F + [(2o − F_y) / s_y − F_p / s_p] / C,  s_c = (true + predicted) / N
    log-loss            ln max(prob_y, ε), the loss with its sign reversed
    auroc               the mean over classes of A_c + (V − A_c) / π, where V is the share of the
                        rows on the other side of c that the row is rightly ranked against, and π
                        is the share of rows on its own side

Those that are not plain means are the metric plus its influence function, so their spread over
rows gives the metric's sampling error. The metrics of real values are logarithms, so that a
difference is a ratio: mse and mae as in `real`, and capacity and valid-time as one value in all.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.targets import real
from qrcaudit.targets.gains import GainScale

PROBABILITY_FLOOR = 1e-3
_LEAST_CAPACITY, _LEAST_STEPS = 0.01, 1.0  # added to a score, so that 0 has a logarithm


@dataclass(frozen=True)
class Metric:
    row_values: Callable[[Array, Array], Array]  # of the labels and one replicate's output
    output: str = "predictions"  # which of a model's outputs it reads
    extent: float = 1.0  # the width of its range, which no gain can exceed
    class_weight: float = 0.0  # if above 0, each class counts alike, for this over their number
    sign: int = 1  # −1 for a loss, which is reported as a positive number
    unit: str = "points"  # of a gain
    scale: int = 100  # units in a gain of 1
    digits: int = 1
    margin: float = 0.01  # the least gain that counts, unless the user says otherwise
    score_name: str = "accuracy"  # what `reported` gives
    target: Literal["classes", "values"] = "classes"
    scalar: bool = False  # a replicate has one value, not one for each row
    gain_scale: GainScale = GainScale.DIFFERENCE
    floor: float = 0.0  # what is added to the score before its logarithm is taken
    mean_value: Callable[[Array, Array], float] | None = None  # a quicker way to `score`

    def score(self, labels: Array, output: Array) -> float:
        if self.mean_value:
            return self.mean_value(labels, output)
        return float(self.row_values(labels, output).mean())

    def reported(self, mean_row_value: float) -> float:
        """The score as people read it. An error is never reported below its floor."""
        if self.gain_scale is GainScale.DIFFERENCE:
            return self.sign * mean_row_value
        floored = math.exp(self.sign * mean_row_value)
        return max(floored - self.floor, 0.0) if self.scalar else floored

    def at_floor(self, mean_row_value: float) -> bool:
        """Whether the error is under the floor, where a smaller one earns next to nothing."""
        return self.sign < 0 and self.floor > 0 and self.reported(mean_row_value) < 2 * self.floor

    def span(self, labels: Array, groups: Array | None = None) -> float:
        """The most by which one unit can change a sum of per-unit values.

        Where classes count alike, a row of a rare class carries many rows' weight.
        """
        if not self.class_weight:
            return self.extent
        shares = np.bincount(labels) / len(labels)
        if groups is not None:
            codes = np.unique(groups, return_inverse=True)[1]
            holding = np.bincount(np.unique(codes * len(shares) + labels) % len(shares))
            shares = np.minimum(shares, holding / (codes.max() + 1))
        shares = shares[shares > 0]
        return max(self.extent, self.class_weight / (len(shares) * float(shares.min())))


def _accuracy(labels: Array, predictions: Array) -> Array:
    return (labels == predictions).astype(float)


def _balanced_accuracy(labels: Array, predictions: Array) -> Array:
    right, true = _accuracy(labels, predictions), np.bincount(labels)
    recall = np.bincount(labels, weights=right) / np.maximum(true, 1)
    influence = (right - recall[labels]) * len(labels) / true[labels]
    return (recall.sum() + influence) / np.count_nonzero(true)


def _macro_f1(labels: Array, predictions: Array) -> Array:
    right, total = _accuracy(labels, predictions), np.bincount(np.r_[labels, predictions])
    share = np.maximum(total, 1) / len(labels)
    f1 = 2 * np.bincount(labels, weights=right, minlength=len(total)) / (len(labels) * share)
    influence = (2 * right - f1[labels]) / share[labels] - (f1 / share)[predictions]
    return (f1.sum() + influence) / np.count_nonzero(total)


def _log_likelihood(labels: Array, probabilities: Array) -> Array:
    chosen = probabilities[np.arange(len(labels)), labels].astype(float)
    return np.log(np.maximum(chosen, PROBABILITY_FLOOR))


def _auroc(labels: Array, probabilities: Array) -> Array:
    chances, values = probabilities.astype(float), []
    for code in np.unique(labels):
        # Odds, since a stored probability near 1 has lost the digits that rank it.
        odds = chances[:, code] / (np.delete(chances, code, axis=1).sum(axis=1) + 1e-30)
        inside = labels == code
        placement = np.empty(len(labels))
        placement[inside] = _share_below(odds[inside], odds[~inside])
        placement[~inside] = 1 - _share_below(odds[~inside], odds[inside])
        area = placement[inside].mean()
        values.append(
            area + (placement - area) / np.where(inside, inside.mean(), 1 - inside.mean())
        )
    return np.mean(values, axis=0)


def _share_below(values: Array, others: Array) -> Array:
    """For each value, the share of the others below it. A tie counts half."""
    if not len(others):
        return np.full(len(values), 0.5)
    ordered = np.sort(others)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (
        2 * len(others)
    )


def _capacity(labels: Array, predictions: Array) -> Array:
    return np.log([real.squared_correlations(labels, predictions).sum() + _LEAST_CAPACITY])


def _valid_time(labels: Array, predictions: Array) -> Array:
    return np.log([real.valid_steps(labels, predictions).mean() + _LEAST_STEPS])


def _of_values(row_values: Callable[[Array, Array], Array], name: str, **rest: Any) -> Metric:
    return Metric(
        row_values,
        "values",
        math.inf,
        unit="%",
        margin=0.1,
        score_name=name,
        target="values",
        **rest,
    )


def _error(loss: real.Loss, name: str) -> Metric:
    return _of_values(
        loss.row_values,
        name,
        sign=-1,
        gain_scale=GainScale.SHARE_REMOVED,
        floor=loss.floor,
        mean_value=loss.mean_value,
    )


def _scalar(value: Callable[[Array, Array], Array], name: str, floor: float) -> Metric:
    return _of_values(value, name, scalar=True, gain_scale=GainScale.INCREASE, floor=floor)


def capped(metric: Metric, labels: Array, predictions: Array) -> int:
    """The rows in which some target's error is at the cap. Only mse and mae have one."""
    if metric.gain_scale is not GainScale.SHARE_REMOVED:
        return 0
    return int((real.scaled_errors(labels, predictions) >= real.ERROR_CAP).any(axis=1).sum())


METRICS = {
    "accuracy": Metric(_accuracy),
    "macro-f1": Metric(_macro_f1, class_weight=1.0, score_name="macro-F1"),
    "balanced-accuracy": Metric(
        _balanced_accuracy, class_weight=1.0, score_name="balanced accuracy"
    ),
    "log-loss": Metric(
        _log_likelihood,
        "probabilities",
        -math.log(PROBABILITY_FLOOR),
        sign=-1,
        unit="nats",
        scale=1,
        digits=3,
        score_name="log-loss",
    ),
    "auroc": Metric(_auroc, "probabilities", class_weight=2.0, score_name="AUROC"),
    "mse": _error(real.Loss(2), "NMSE"),
    "mae": _error(real.Loss(1), "MAE / σ"),
    "capacity": _scalar(_capacity, "capacity", _LEAST_CAPACITY),
    "valid-time": _scalar(_valid_time, "valid time", _LEAST_STEPS),
}
