"""Kernel ridge, for values or for one-hot classes, at every penalty at once.

    K(u, u') = exp(−gamma ‖u − u'‖²) + linear · u·u',    weights = (K + penalty · I)⁻¹ Y,

with a free intercept. The Gaussian dies away from the training rows, where the linear term goes
on following a trend. K is replaced by F Fᵀ, a Cholesky factor that stops at round-off or at a
bounded rank. Its pivots are drawn in proportion to what is left of the diagonal (Chen, Epperly,
Tropp and Webber, arXiv:2207.06503), and are the only rows that a prediction needs.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import blas, lapack, solve_banded, solve_triangular

from qrcaudit.classical.base import Model, are_values, gaussian_kernel, in_blocks
from qrcaudit.core.fitting import Array, Cost

_RANKS = (512, 1200)
_WORK = 4e9  # rows · rank², within those ranks
_DRAWN = 128  # pivots at a time
_ROUND_OFF = 2e-14  # of a diagonal entry


@dataclass(eq=False, repr=False)
class KernelRidge(Model):
    """`predict` uses the one of `penalties` nearest to `penalty`, which may be set after `fit`."""

    gamma: float = 0.1
    random_state: Any = None
    linear: float = 50.0  # large, so that the linear term and not the Gaussian takes up a trend
    penalty: float = 0.01

    # Noisy targets need the finer steps.
    penalties: ClassVar[tuple[float, ...]] = (
        *(1e6, 1e5, 1e4, 1e3, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 3e-3),
        *(float(f"1e-{power}") for power in range(3, 15)),
    )

    def fit(self, X: Any, y: Any) -> Self:
        self._check_numbers("gamma", "penalty")
        self._check_numbers("linear", zero=True)
        self.values_ = are_values(y)
        if self.values_:
            x, targets = self._learn_values(X, y)
            offset, scale = self.target_mean_, self.target_scale_
        else:
            x, targets = self._learn_guide(X, y)
            offset, scale = targets.mean(axis=0), np.ones(targets.shape[1])
            targets -= offset
        u = self._learn_inputs(x)
        factor, pivots = self._factor(u)
        triangle, mean = factor[:, pivots], factor.mean(axis=1)
        factor -= mean[:, None]
        weights = _ridge_path(factor, targets, self.penalties) * np.tile(scale, len(self.penalties))
        self.landmarks_, self.dual_coef_ = u[pivots], solve_triangular(triangle, weights)
        self.intercept_ = offset - (mean @ weights).reshape(len(self.penalties), -1)
        values = len(pivots) * (u.shape[1] + targets.shape[1])
        self.cost_ = Cost(operations=2.0 * (values + len(pivots)), memory=8.0 * values)
        return self

    def predict_path(self, X: Any) -> Array:
        """(rows, penalties, targets) in the targets' units, or a score for each of `classes_`."""
        return self._outputs(X, slice(None))

    def predict(self, X: Any) -> Array:
        nearest = int(np.abs(np.log(np.divide(self.penalties, self.penalty))).argmin())
        outputs = self._outputs(X, slice(nearest, nearest + 1))[:, 0]
        return outputs if self.values_ else self.classes_[outputs.argmax(axis=1)]

    def _outputs(self, X: Any, part: slice) -> Array:
        u, count = self._inputs(X), len(self.landmarks_)
        weights = self.dual_coef_.reshape(count, *self.intercept_.shape)[:, part].reshape(count, -1)
        outputs = in_blocks(lambda rows: self._kernel(rows, self.landmarks_) @ weights, u, count)
        outputs += self.intercept_[part].ravel()
        return outputs.reshape(len(u), *self.intercept_[part].shape)

    def _kernel(self, left: Array, right: Array) -> Array:
        kernel = gaussian_kernel(left, right, self.gamma)
        kernel += (self.linear * left) @ right.T
        return kernel

    def _factor(self, u: Array) -> tuple[Array, Array]:
        """Fᵀ, (rank, rows), and the pivots, on whose columns it is upper triangular."""
        most = min(len(u), int(np.clip(math.sqrt(_WORK / len(u)), *_RANKS)))
        factor, pivots = np.empty((most, len(u))), np.empty(most, int)
        squares = np.square(u).sum(axis=1)
        left = 1 + self.linear * squares
        noise = _ROUND_OFF * (left + self.gamma * squares)
        rng, rank = self._stream("pivots"), 0
        while rank < most and len(open_ := np.flatnonzero(left > noise)):
            # Waiting times at these rates give a weighted draw without repeats.
            drawn = open_[np.argsort(rng.exponential(size=len(open_)) / left[open_])[:_DRAWN]]
            known = factor[:rank, drawn]
            among = self._kernel(u[drawn], u[drawn]) - known.T @ known
            left[drawn] = among.diagonal()
            if not (usable := left[drawn] > noise[drawn]).any():
                continue
            # A pivot far smaller than the largest would magnify round-off in the other rows.
            drawn, among = drawn[usable], among[np.ix_(usable, usable)]
            least = max(1e-3 * left[drawn].max(), noise[drawn].min())
            root, order, count, _ = lapack.dpstrf(among, tol=least)
            count = min(count, most - rank)
            taken, root = drawn[order[:count] - 1], root[:count, :count]
            rows = self._kernel(u[taken], u)
            rows -= factor[:rank, taken].T @ factor[:rank]
            rows = blas.dtrsm(1.0, root, rows.T, side=1, overwrite_b=True).T
            rows[:, taken] = np.triu(root)
            factor[rank : rank + count], pivots[rank : rank + count] = rows, taken
            left -= np.einsum("ij,ij->j", rows, rows)
            left[taken], rank = 0.0, rank + count
        return factor[:rank], pivots[:rank]


def _ridge_path(features: Array, targets: Array, penalties: tuple[float, ...]) -> Array:
    """Ridge weights on (features, rows), with the penalties' weights side by side.

    One reduction of the Gram matrix to three diagonals serves every penalty, in a third of the
    time that its eigenvectors take.
    """
    size, right = len(features), features @ targets
    gram = blas.dsyrk(1.0, features.T, trans=1, lower=1)
    if size == 1:
        return np.hstack([right / (gram + penalty) for penalty in penalties])
    least = 1e-17 * gram.trace()  # a smaller penalty is lost in round-off
    reflectors, diagonal, beside, scales, _ = lapack.dsytrd(gram, lower=1, lwork=32 * size)
    reflectors = np.asfortranarray(reflectors[1:, :-1])

    def rotated(matrix: Array, way: str) -> Array:
        work = 64 * (matrix.shape[1] + 65)
        matrix[1:] = lapack.dormqr("L", way, reflectors, scales, matrix[1:], work)[0]
        return matrix

    right, above, below = rotated(right, "T"), np.append(0.0, beside), np.append(beside, 0.0)
    bands = (np.stack([above, diagonal + max(penalty, least), below]) for penalty in penalties)
    return rotated(np.hstack([solve_banded((1, 1), band, right) for band in bands]), "N")
