"""The default rule: bounds on a gain over new replicates and new test rows.

For an R×N matrix D of paired differences with mean m, row means r and column means c:

    v_rep = MS_rep / (R N)        v_img = max(MS_img − MS_res, 0) / (R N)
    k     = max(span, max |c|) ln(1/a) / (2N)
    h(a)  = k + sqrt(k² + t(1−a, R−1)² v_rep + t(1−a, N−1)² v_img)

m − h and m + h are one-sided bounds at level a. Each source of variance keeps its own t quantile,
since pooled degrees of freedom fail at small R; k allows for kinds of row too rare to be seen.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array


@lru_cache(maxsize=4096)
def t_quantile(tail: float, freedom: int) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    return -float(stdtrit(freedom, tail))


def half_width(
    level: float, replicates: int, rows: int, v_rep: float, v_img: float, reach: float
) -> float:
    rare = reach * math.log(1 / level) / (2 * rows)
    spread = (
        t_quantile(level, replicates - 1) ** 2 * v_rep + t_quantile(level, rows - 1) ** 2 * v_img
    )
    return rare + math.sqrt(rare**2 + spread)


@dataclass(frozen=True, eq=False)
class Contrast:
    """All that the rules need to know of a matrix of paired differences."""

    by_replicate: Array
    rows: int
    ms_rep: float
    ms_img: float
    ms_res: float
    reach: float  # max(span, max |c|)
    extent: float = math.inf  # no gain, and so no bound, is larger in size

    @classmethod
    def of(cls, differences: Array, span: float = 1.0, extent: float = math.inf) -> "Contrast":
        matrix = np.asarray(differences, dtype=float)
        if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
            raise InputError("Differences must be a finite, non-empty (replicates, rows) matrix.")
        replicates, rows = matrix.shape
        by_replicate, by_row = matrix.mean(axis=1), matrix.mean(axis=0)
        reach = max(span, float(np.abs(by_row).max()))
        if replicates < 2 or rows < 2:
            return cls(by_replicate, rows, 0.0, 0.0, 0.0, reach, extent)
        residual = matrix - by_row
        residual -= (by_replicate - by_replicate.mean())[:, None]
        return cls(
            by_replicate,
            rows,
            ms_rep=rows * float(by_replicate.var(ddof=1)),
            ms_img=replicates * float(by_row.var(ddof=1)),
            ms_res=float(np.vdot(residual, residual)) / ((replicates - 1) * (rows - 1)),
            reach=reach,
            extent=extent,
        )

    @property
    def mean(self) -> float:
        return float(self.by_replicate.mean())

    @property
    def replicates(self) -> int:
        return len(self.by_replicate)

    def minus(self, penalties: Array) -> "Contrast":
        """The contrast after a cost is taken from every row of each replicate."""
        moved = self.by_replicate - penalties
        ms_rep = self.rows * float(moved.var(ddof=1)) if self.replicates > 1 else 0.0
        return replace(self, by_replicate=moved, ms_rep=ms_rep)

    def bounds(self, level: float) -> tuple[float, float]:
        """Lower and upper bounds, each one-sided at `level`."""
        if not 0 < level < 0.5:
            raise InputError(f"alpha must lie strictly between 0 and 0.5, not {level!r}.")
        if self.replicates < 2 or self.rows < 2:
            return -math.inf, math.inf
        size = self.replicates * self.rows
        v_img = max(self.ms_img - self.ms_res, 0.0) / size
        half = half_width(level, self.replicates, self.rows, self.ms_rep / size, v_img, self.reach)
        return max(self.mean - half, -self.extent), min(self.mean + half, self.extent)


def least_gain(
    contrasts: Iterable[Contrast], alpha: float, cells: int = 1
) -> tuple[float, float, float]:
    """Estimate, lower and upper bound of the gain over the strongest baseline.

    Beating every baseline is an intersection of claims, so the lower bound pays only for the
    cells. Any one baseline can rule an advantage out, so the upper bound pays for both.
    """
    each = list(contrasts)
    return (
        min(contrast.mean for contrast in each),
        min(contrast.bounds(alpha / cells)[0] for contrast in each),
        min(contrast.bounds(alpha / (cells * len(each)))[1] for contrast in each),
    )


def verdict(lower: float, upper: float, margin: float) -> str:
    if lower > margin:
        return "advantage"
    if upper < 0:
        return "disadvantage"
    return "no-advantage" if upper <= margin else "unresolved"


def unseen_failure_rate(alpha: float, replicates: int) -> float:
    """How often a replicate could collapse without any of those run having done so."""
    return 1 - alpha ** (1 / replicates)
