"""Paired differences over a sampling's independent units: rows, or groups of rows."""

from dataclasses import replace

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.plan import Dependence
from qrcaudit.stats.bounds import Contrast
from qrcaudit.stats.dependent import over_steps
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


def contrast(
    differences: Array,
    metric: Metric,
    labels: Array,
    groups: Array | None,
    dependence: Dependence | None = None,
) -> Contrast:
    """With `dependence`, `groups` are codes that ascend in time and join the rows of one step."""
    if metric.scalar:
        plain = Contrast.of(differences)
        return replace(plain, reach=(0.0, 0.0), gain_scale=metric.gain_scale, scalar=True)
    units = by_unit(differences, groups)
    plain = Contrast.of(units, metric.span(labels, groups), metric.extent)
    plain = replace(plain, gain_scale=metric.gain_scale)
    return plain if dependence is None else over_steps(plain, units, dependence)


def narrowest(
    metric: Metric,
    labels: Array,
    groups: Array | None,
    level: float,
    dependence: Dependence | None = None,
) -> float:
    """The upper bound between two models that agree on every row."""
    agreeing = np.zeros((2, 1 if metric.scalar else len(labels)))
    return contrast(agreeing, metric, labels, groups, dependence).bounds(level)[1]
