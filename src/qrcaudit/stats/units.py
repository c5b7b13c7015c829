"""Paired differences over a sampling's independent units: rows, or groups of rows."""

import numpy as np

from qrcaudit.core.fitting import Array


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
