"""The default rule: bounds on a gain over new replicates and new test rows.

For an R×N matrix D of paired differences with mean m, row means r and column means c:

    v_rep = MS_rep / (R N)        v_img = max(MS_img − MS_res, 0) / (R N)
    k     = max(span, max |c|) ln(1/a) / (2N)
    h(a)  = k + sqrt(k² + t(1−a, R−1)² v_rep + t(1−a, N−1)² v_img)

m − h and m + h are one-sided bounds at level a. Each source of variance keeps its own t quantile,
since pooled degrees of freedom fail at small R; k allows for kinds of row too rare to be seen.
An error has no span, so there the worst row seen on each side stands in for it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.targets.gains import GainScale

LEAST_CORRELATION_TIMES = 25  # that a series must span
_MOST_COSINES, _TIMES_A_COSINE = 12, 5


@lru_cache(maxsize=4096)
def t_quantile(tail: float, freedom: int) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    return -float(stdtrit(freedom, tail))


def row_freedom(rows: int, correlation_time: float | None) -> int:
    """Degrees of freedom of the row term: those of the rows, or of a series' slowest cosines."""
    if correlation_time is None:
        return max(rows - 1, 1)
    return max(min(_MOST_COSINES, int(rows / (_TIMES_A_COSINE * correlation_time))), 1)


def worst_runs(deviations: Array, time: float = 1.0) -> tuple[float, float]:
    """The reach of an unbounded score, down and up: twice its worst row, or its worst run."""
    totals, length = np.r_[0.0, deviations.cumsum()], min(round(time), len(deviations))
    seen = np.r_[2 * deviations, totals[length:] - totals[:-length]]
    return max(time, -float(seen.min())), max(time, float(seen.max()))


def half_width(
    level: float, replicates: int, rows: int, freedom: int, v_rep: float, v_img: float, reach: float
) -> float:
    rare = reach * math.log(1 / level) / (2 * rows)
    spread = (
        t_quantile(level, replicates - 1) ** 2 * v_rep + t_quantile(level, freedom) ** 2 * v_img
    )
    return rare + math.sqrt(rare**2 + spread)


@dataclass(frozen=True, eq=False)
class Contrast:
    """All that the rules need to know of a matrix of paired differences.

    `mean` and `bounds` are in the gain's public unit. The fields are on the differences' scale.
    """

    by_replicate: Array
    rows: int
    ms_rep: float
    ms_img: float
    ms_res: float
    reach: tuple[float, float]  # what unseen rows may take off, and add: max(span, max |c|)
    extent: float = math.inf  # no gain, and so no bound, is larger in size
    gain_scale: GainScale = GainScale.DIFFERENCE
    bounded: bool = True  # if not, `reach` comes from the worst rows seen
    scalar: bool = False  # one value a replicate, and so no row term
    correlation_time: float | None = None  # in steps, where the rows are a series

    @classmethod
    def of(cls, differences: Array, span: float = 1.0, extent: float = math.inf) -> "Contrast":
        """Over independent rows. An infinite span is that of an unbounded score."""
        matrix = np.asarray(differences, dtype=float)
        if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
            raise InputError("Differences must be a finite, non-empty (replicates, rows) matrix.")
        replicates, rows = matrix.shape
        by_replicate, by_row = matrix.mean(axis=1), matrix.mean(axis=0)
        bounded, widest = span < math.inf, max(span, float(np.abs(by_row).max()))
        reach = (widest, widest) if bounded else worst_runs(by_row - by_row.mean())
        ms_rep = rows * float(by_replicate.var(ddof=1)) if replicates > 1 else 0.0
        if replicates < 2 or rows < 2:
            return cls(by_replicate, rows, ms_rep, 0.0, 0.0, reach, extent, bounded=bounded)
        residual = matrix - by_row
        residual -= (by_replicate - by_replicate.mean())[:, None]
        return cls(
            by_replicate,
            rows,
            ms_rep=ms_rep,
            ms_img=replicates * float(by_row.var(ddof=1)),
            ms_res=float(np.vdot(residual, residual)) / ((replicates - 1) * (rows - 1)),
            reach=reach,
            extent=extent,
            bounded=bounded,
        )

    @property
    def mean(self) -> float:
        return self.gain_scale.public(self.inner_mean)

    @property
    def inner_mean(self) -> float:
        return float(self.by_replicate.mean())

    @property
    def least_rows(self) -> int:
        """The fewest rows that give bounds."""
        if self.correlation_time is None:
            return 1 if self.scalar else 2
        return math.ceil(LEAST_CORRELATION_TIMES * self.correlation_time)

    @property
    def rows_needed(self) -> int | None:
        """The steps that a series needs, if it is too short for its correlation time."""
        too_short = self.correlation_time is not None and self.rows < self.least_rows
        return self.least_rows if too_short else None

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
        if self.replicates < 2 or self.rows < self.least_rows:
            return -math.inf, math.inf
        size = self.replicates * self.rows
        v_img = max(self.ms_img - self.ms_res, 0.0) / size
        freedom = row_freedom(self.rows, self.correlation_time)
        down, up = (
            half_width(level, self.replicates, self.rows, freedom, self.ms_rep / size, v_img, reach)
            for reach in self.reach
        )
        mean, public = self.inner_mean, self.gain_scale.public
        return public(max(mean - down, -self.extent)), public(min(mean + up, self.extent))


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
