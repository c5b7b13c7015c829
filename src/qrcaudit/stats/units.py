"""Paired differences over a sampling's independent units: rows, or groups of rows."""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.stats.bounds import Contrast
from qrcaudit.targets.metrics import Metric


def by_unit(values: Array, groups: Array | None) -> Array:
    """From (replicates, rows) values to (replicates, units) values with the same row means.

    A group's value is the linearized ratio of its sum to the mean group size, so the bounds
    count groups as the independent units, whatever their sizes.
    """
    if groups is None:
        return values
    codes = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(codes)
    sums = np.stack([np.bincount(codes, weights=row) for row in values])
    means = values.mean(axis=1, keepdims=True)
    return means + (sums - means * sizes) / sizes.mean()


def contrast(differences: Array, metric: Metric, labels: Array, groups: Array | None) -> Contrast:
    return Contrast.of(by_unit(differences, groups), metric.span(labels, groups), metric.extent)


def narrowest(metric: Metric, labels: Array, groups: Array | None, level: float) -> float:
    """The half-width of the bounds between two models that agree on every row."""
    return contrast(np.zeros((2, len(labels))), metric, labels, groups).bounds(level)[1]
