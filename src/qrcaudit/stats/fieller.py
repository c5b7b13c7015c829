"""Fieller's interval for the ratio x / y of two mean gains over the same replicates and rows.

The mean squares of the default rule become 2×2 mean cross-products MP. With a = α/2, and [·]₊
setting negative eigenvalues to zero:

    Q = (t(1−a, R−1)² MP_rep + t(1−a, N−1)² [MP_img − MP_res]₊) / (R N) + (span ln(1/a) / N)² I

The interval is {ρ : (y² − Q_yy) ρ² − 2 (x y − Q_xy) ρ + (x² − Q_xx) ≤ 0}.
"""

import math

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.stats.bounds import Contrast, t_quantile


def fieller(
    numerator: Array, denominator: Array, alpha: float, span: float = 1.0
) -> tuple[float, float]:
    """From two (replicates, rows) matrices. Unbounded where the denominator may be zero."""
    top, bottom, total = map(Contrast.of, (numerator, denominator, numerator + denominator))
    replicates, rows, tail = top.replicates, top.rows, alpha / 2
    if replicates < 2 or rows < 2:
        return -math.inf, math.inf

    def products(source: str) -> Array:
        xx, yy, both = (getattr(contrast, source) for contrast in (top, bottom, total))
        xy = (both - xx - yy) / 2
        return np.array([[xx, xy], [xy, yy]])

    values, vectors = np.linalg.eigh(products("ms_img") - products("ms_res"))
    q = t_quantile(tail, replicates - 1) ** 2 * products("ms_rep")
    q += t_quantile(tail, rows - 1) ** 2 * (vectors * values.clip(min=0)) @ vectors.T
    q = q / (replicates * rows) + (span * math.log(1 / tail) / rows) ** 2 * np.eye(2)

    x, y = top.mean, bottom.mean
    a, b, c = y * y - q[1, 1], x * y - q[0, 1], x * x - q[0, 0]
    if a <= 0:
        return -math.inf, math.inf
    root = math.sqrt(max(b * b - a * c, 0.0))
    return float((b - root) / a), float((b + root) / a)
