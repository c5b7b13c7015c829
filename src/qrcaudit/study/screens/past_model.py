"""A flexible model of one variable from the inputs up to its step.

It starts from recent lags and long means. It then takes on single far lags, as for a season,
products that it grows term by term, and random curves, as far as they help on held-out steps.
"""

from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.study.screens.held_out import folds_of, standard
from qrcaudit.study.screens.windows import Windows

_FAR_ROUNDS, _PRODUCT_ROUNDS, _TERMS_A_ROUND = 6, 10, 4
_MOST_FACTORS, _CURVES = 64, 120
_WORTHWHILE, _ALL_BUT_EXACT = 0.99, 1e-4


@dataclass(frozen=True)
class PastModel:
    """The errors are held-out shares of the variable's variance."""

    columns: Array
    linear_error: float
    error: float


def past_model(windows: Windows, target: Array) -> PastModel:
    fit = _Fit(windows.past(), target)
    history = windows.history.reshape(len(windows), -1)
    far: list[int] = []
    for _ in range(_FAR_ROUNDS):
        best = fit.closest(history)
        if not fit.offer(history[:, best]):
            break
        far += best.tolist()
    linear_error = fit.error

    recent = windows.recent.reshape(len(windows), -1)
    telling = history[:, [*far, *fit.closest(np.square(history))]]
    factors = np.hstack([telling, recent[:, :_MOST_FACTORS]])
    terms, misses = factors, 0
    for _ in range(_PRODUCT_ROUNDS):
        products = fit.closest_products(terms, factors)
        terms = np.hstack([terms, products])
        if (misses := misses + (not fit.offer(products))) == 3:
            break
    random, count = np.random.default_rng(0), min(_CURVES, len(windows) // 12)
    for span in (3, 10):
        x = recent[:, : span * windows.width]
        weights = random.normal(size=(x.shape[1], count)) / np.sqrt(x.shape[1])
        fit.offer(np.tanh(x @ weights * np.linspace(0.5, 3, count) + random.normal(size=count)))
    singles = np.hstack([recent, telling])
    curve_error = min(_curve_error(singles, line) for line in (target, fit.left))
    return PastModel(fit.columns, linear_error, min(fit.error, curve_error))


def _curve_error(columns: Array, line: Array) -> float:
    """What the best curve in one column leaves, however often it folds.

    Each value is compared with the chord between its neighbours in that column. The median passes
    over kinks and sparse tails, so it counts only where it shows an all but exact curve.
    """
    shuffled = np.random.default_rng(0).permutation(len(line))  # to break ties
    order = shuffled[np.argsort(columns[shuffled], axis=0, kind="stable")]
    x, y = np.take_along_axis(columns, order, axis=0), line[order]
    weight = (x[1:-1] - x[:-2] + 1e-12) / (x[2:] - x[:-2] + 2e-12)
    misses = np.square(y[1:-1] - (1 - weight) * y[:-2] - weight * y[2:])
    mean, median = misses.mean(axis=0), np.median(misses, axis=0)
    return float(np.where(mean < _ALL_BUT_EXACT * line.var(), median, mean).min())


class _Fit:
    """Least squares that grows. `_basis` is orthonormal on the fitted rows."""

    def __init__(self, columns: Array, target: Array) -> None:
        self._held = folds_of(len(target)) == 0
        self._basis = np.full((len(target), 1), np.count_nonzero(~self._held) ** -0.5)
        self.columns, self.error = np.empty((len(target), 0)), np.inf
        self.left = target - target[~self._held].mean()
        self.offer(columns)

    def offer(self, columns: Array) -> bool:
        """Take the columns on if they lower the held-out error."""
        fitted, new = ~self._held, standard(columns)
        for _ in range(2):  # once leaves round-off that the next step would magnify
            new = new - self._basis @ (self._basis[fitted].T @ new[fitted])
        _, sizes, turn = np.linalg.svd(new[fitted], full_matrices=False)
        kept = sizes > 1e-6 * np.sqrt(len(new))
        new = new @ (turn[kept].T / sizes[kept])
        left = self.left - new @ (new[fitted].T @ self.left[fitted])
        error = float(np.square(left[self._held]).mean())
        if error >= _WORTHWHILE * self.error:
            return False
        self._basis, self.left, self.error = np.hstack([self._basis, new]), left, error
        self.columns = np.hstack([self.columns, standard(columns)])
        return True

    def closest(self, columns: Array) -> Array:
        pull = np.where(self._held, 0, self.left).astype(columns.dtype) @ columns
        return np.argsort(-np.abs(pull))[:_TERMS_A_ROUND]

    def closest_products(self, terms: Array, factors: Array) -> Array:
        """Of the most correlated products, those that add most to what is there already."""
        fitted = ~self._held
        a, b, left = terms[fitted], factors[fitted], self.left[fitted]
        scores = np.abs((a * left[:, None]).T @ b) / np.sqrt(np.square(a).T @ np.square(b) + 1e-9)
        i, j = np.unravel_index(np.argsort(-scores, axis=None)[:100], scores.shape)
        new, basis, chosen = a[:, i] * b[:, j], self._basis[fitted], []
        new -= basis @ (basis.T @ new)
        for _ in range(_TERMS_A_ROUND):
            power = np.square(new).sum(axis=0) + 1e-9
            chosen.append(best := int((np.square(left @ new) / power).argmax()))
            new -= np.outer(new[:, best], new[:, best] @ new / power[best])
        return standard(terms[:, i[chosen]] * factors[:, j[chosen]])
