"""Class scores s become probabilities softmax(β s), with one β > 0 fitted on validation rows.

β minimises the cross-entropy against labels smoothed by one pseudo-row, which keeps it finite
when every validation row is right. It never changes which class scores highest.
"""

import numpy as np

from qrcaudit.core.fitting import Array

_RANGE = (1e-3, 1e4)  # of β times the scores' spread


def inverse_temperature(scores: Array, labels: Array) -> float:
    """β for scores (rows, classes), by Newton's method inside a shrinking bracket."""
    gaps = np.ascontiguousarray(scores.T)
    gaps = gaps - gaps.max(axis=0)
    spread = -float(gaps.mean())
    if spread <= 0:
        return 1.0
    gaps /= spread
    rows = len(labels)
    target = (float(gaps[labels, np.arange(rows)].sum()) - 1.0) / (rows + 1)
    (low, high), beta = _RANGE, 5.0
    for _ in range(50):
        weights = np.exp(np.maximum(beta * gaps, -60.0))
        total = weights.sum(axis=0)
        weights *= gaps
        mean = weights.sum(axis=0) / total
        slope = float(mean.mean()) - target
        curvature = float(np.mean((weights * gaps).sum(axis=0) / total - mean**2))
        if abs(slope) <= 1e-4 * beta * curvature or high < 1.001 * low:
            break
        low, high = (low, beta) if slope > 0 else (beta, high)
        newton = beta - slope / max(curvature, 1e-30)
        beta = newton if low < newton < high else (low * high) ** 0.5
    return beta / spread


def probabilities(scores: Array, beta: float) -> Array:
    weights = np.exp(beta * (scores - scores.max(axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)
