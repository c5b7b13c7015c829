"""Pareto efficiency: a point is efficient if no other is as good in every aim and better in one."""

import numpy as np
from numpy.typing import ArrayLike


def efficient(merits: ArrayLike) -> list[bool]:
    """For (points, aims) merits, larger being better. Equal points do not dominate each other."""
    points = np.asarray(merits, dtype=float)
    return [
        not ((points >= point).all(axis=1) & (points > point).any(axis=1)).any() for point in points
    ]
