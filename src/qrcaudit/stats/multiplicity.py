"""Holm's step-down procedure over a family of K tests.

The j-th smallest p-value is held to α / (K − j + 1), and testing stops at the first failure.
Tests that belong to the family but have no p-value count as failures at its end.
"""

import numpy as np
from numpy.typing import ArrayLike

from qrcaudit.core.fitting import Array


def holm_divisors(p_values: ArrayLike, family: int) -> Array:
    """K − j + 1 for each test, in the order given."""
    ranks = np.argsort(np.argsort(p_values, kind="stable"))
    return max(family, len(ranks)) - ranks


def holm_adjusted(p_values: ArrayLike, family: int) -> Array:
    """The least α at which each test is rejected."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate((p * holm_divisors(p, family))[order])
    return np.minimum(adjusted, 1.0)
