"""The table of metrics. Each gives per-row values whose mean is the metric; larger is better.

With o = 1[label = prediction], C classes and π_c the share of class c among the labels:

    accuracy            o
    balanced-accuracy   BA + (o − recall_y) / (C π_y)
    macro-f1            F + [(2o − F_y) / s_y − F_p / s_p] / C,  s_c = (true + predicted) / N
    log-loss            ln max(prob_y, ε), the loss with its sign reversed

The middle two are the metric plus its influence function, so their spread over rows gives the
metric's sampling error.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array

PROBABILITY_FLOOR = 1e-3


@dataclass(frozen=True)
class Metric:
    row_values: Callable[[Array, Array], Array]  # of the labels and one replicate's output
    output: str = "predictions"  # which of a model's outputs it reads
    span: float = 1.0  # the most by which one row can change a sum of per-row values
    sign: int = 1  # −1 for a loss, which is reported as a positive number
    unit: str = "points"  # of a gain
    scale: int = 100  # units in a gain of 1
    digits: int = 1
    margin: float = 0.01  # the least gain that counts, unless the user says otherwise

    def score(self, labels: Array, output: Array) -> float:
        return float(self.row_values(labels, output).mean())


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


METRICS = {
    "accuracy": Metric(_accuracy),
    "macro-f1": Metric(_macro_f1),
    "balanced-accuracy": Metric(_balanced_accuracy),
    "log-loss": Metric(
        _log_likelihood, "probabilities", -math.log(PROBABILITY_FLOOR), -1, "nats", 1, 3
    ),
}
