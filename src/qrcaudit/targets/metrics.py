"""Metrics, and per-row values whose mean is the metric. Larger is always better.

With o = 1[label = prediction], C classes and π_c the share of class c among the labels:

    accuracy            o
    balanced-accuracy   BA + (o − recall_y) / (C π_y)
    macro-f1            F + [(2o − F_y) / s_y − F_p / s_p] / C,  s_c = (true + predicted) / N
    log-loss            ln max(prob_y, ε), the loss with its sign turned

The middle two are the metric plus its influence function, so their spread over rows gives the
metric's sampling error.
"""

import math

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array

PROBABILITY_FLOOR = 1e-3


def span(metric: str) -> float:
    """The most by which one row can change a sum of per-row values."""
    return -math.log(PROBABILITY_FLOOR) if metric == "log-loss" else 1.0


def as_reported(metric: str, value: float) -> float:
    """A score with its usual sign: log-loss is positive."""
    return -value if metric == "log-loss" else value


def score(
    metric: str, labels: Array, predictions: Array, classes: int, probabilities: Array | None = None
) -> float:
    if metric == "accuracy":
        return float(np.count_nonzero(labels == predictions) / len(labels))
    return float(row_values(metric, labels, predictions, classes, probabilities).mean())


def row_values(
    metric: str, labels: Array, predictions: Array, classes: int, probabilities: Array | None = None
) -> Array:
    """One replicate's per-row values, from class codes 0 to `classes` − 1."""
    if metric == "log-loss":
        if probabilities is None:
            raise InputError("The metric log-loss needs probabilities, not predicted classes.")
        chosen = probabilities[np.arange(len(labels)), labels].astype(float)
        return np.log(np.maximum(chosen, PROBABILITY_FLOOR))
    right = (labels == predictions).astype(float)
    if metric == "accuracy":
        return right
    rows = len(labels)
    true = np.bincount(labels, minlength=classes)
    hits = np.bincount(labels, weights=right, minlength=classes)
    if metric == "balanced-accuracy":
        present = np.count_nonzero(true)
        recall = hits / np.maximum(true, 1)
        return recall.sum() / present + (right - recall[labels]) * rows / (present * true[labels])
    total = true + np.bincount(predictions, minlength=classes)
    present = np.count_nonzero(total)
    share = np.maximum(total, 1) / rows
    f1 = 2 * hits / (rows * share)
    influence = (2 * right - f1[labels]) / share[labels] - (f1 / share)[predictions]
    return (f1.sum() + influence) / present


def by_group(values: Array, groups: Array) -> Array:
    """Turn (replicates, rows) values into (replicates, groups) values with the same row means.

    A group's value is the linearized ratio of its sum to the mean group size, so the bounds
    count groups as the independent units, whatever their sizes.
    """
    codes = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(codes)
    sums = np.stack([np.bincount(codes, weights=row) for row in values])
    means = values.mean(axis=1, keepdims=True)
    return means + (sums - means * sizes) / sizes.mean()
