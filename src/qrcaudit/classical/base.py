"""What the baselines share: checked settings, normalised inputs and random weights.

Inputs become u = (x − mean) / (rms √d), with one rms for all d columns, so that ‖u‖² averages 1
on the training rows whatever their units and number. A setting then means the same on any data.
"""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Cost
from qrcaudit.core.keys import stream

_BLOCK_VALUES = 2**15  # a block of narrow rows stays in the cache
_FARTHEST = 10.0  # standard deviations; the scores cap an error at the same distance


class Model(BaseEstimator):
    _revision = 1  # raise it in the class whose stored numbers change
    random_state: Any
    n_features_in_: int
    cost_: Cost

    def _learn_inputs(self, x: Array) -> Array:
        """Fix the seed and the normalisation, and return the normalised training rows."""
        seed = self.random_state
        self.seed_ = int(
            seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        )
        self.mean_ = x.mean(axis=0)
        centred = x - self.mean_
        norm = math.sqrt(np.vdot(centred, centred) / len(x))
        self.norm_ = norm if norm > 1e-14 * np.abs(self.mean_).max() else 1.0
        return centred / self.norm_

    def _validated(self, X: Any) -> Array:
        check_is_fitted(self, "cost_")
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _inputs(self, X: Any) -> Array:
        return (self._validated(X) - self.mean_) / self.norm_

    def _stream(self, purpose: str) -> np.random.Generator:
        return stream(self.seed_, purpose)

    def _learn_classes(self, X: Any, y: Any) -> tuple[Array, Array]:
        """The checked rows, and their labels as positions in `classes_`."""
        x, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"{type(self).__name__} got 1 class; it needs at least 2.")
        return x, labels

    def _learn_values(self, X: Any, y: Any) -> tuple[Array, Array]:
        """The checked rows, and their targets standardized, as (rows, targets)."""
        x, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        y = np.asarray(y, float)
        self.target_mean_, self.target_scale_ = _location_and_scale(y)
        return x, ((y - self.target_mean_) / self.target_scale_).reshape(len(y), -1)

    def _learn_guide(self, X: Any, y: Any) -> tuple[Array, Array]:
        """The checked rows, and columns to choose features by: one-hot classes, or tamed values."""
        if are_values(y):
            x, values = self._learn_values(X, y)
            return x, tamed(values)
        x, labels = self._learn_classes(X, y)
        return x, np.eye(len(self.classes_))[labels]

    def _check_counts(self, *names: str, optional: bool = False) -> None:
        for name in names:
            value = getattr(self, name)
            if optional and value is None:
                continue
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
                self._refuse(name, "a whole number from 1 up")

    def _check_numbers(self, *names: str, zero: bool = False) -> None:
        for name in names:
            value = getattr(self, name)
            finite = isinstance(value, Real) and math.isfinite(value)
            if not finite or value < 0 or (value == 0 and not zero):
                self._refuse(name, "a number from 0 up" if zero else "a number above 0")

    def _refuse(self, name: str, wanted: str) -> None:
        raise InputError(
            f"{type(self).__name__}'s {name} is {getattr(self, name)!r}; give {wanted}."
        )


class FeatureMap(TransformerMixin, Model):
    """A map of each row to `width` features, by itself."""

    width: int

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_counts("width")
        self._draw(self._learn_inputs(validate_data(self, X, dtype=np.float64)).shape[1])
        return self

    def transform(self, X: Any) -> Array:
        return in_blocks(self._features, self._inputs(X), self._values_per_row())

    def _values_per_row(self) -> int:
        return self.width

    def _draw(self, inputs: int) -> None:
        """Check the settings, draw the weights and count `cost_`."""
        raise NotImplementedError

    def _features(self, u: Array) -> Array:
        raise NotImplementedError


class Classifier(ClassifierMixin, Model):
    """A model with a score for each class."""

    def decision_function(self, X: Any) -> Array:
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: Any) -> Array:
        raise NotImplementedError


class Regressor(RegressorMixin, Model):
    """A model that is fitted to standardized targets, and predicts in their units and shape."""

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        return scores.reshape(-1, *self.target_mean_.shape) * self.target_scale_ + self.target_mean_

    def _scores(self, X: Any) -> Array:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def are_values(y: Any) -> bool:
    """Values come as floats, (rows, targets). Anything else holds classes."""
    y = np.asarray(y)
    return bool(y.ndim == 2 and y.dtype.kind == "f")


def tamed(values: Array) -> Array:
    """Standardized columns, with far values drawn in so that a few rows cannot decide a choice."""
    for _ in range(32):  # drawing one in shrinks the spread, which exposes the next
        mean, scale = _location_and_scale(values)
        standard = (values - mean) / scale
        values = np.clip(standard, -_FARTHEST, _FARTHEST)
        if np.abs(standard).max() < 1.1 * _FARTHEST:
            break
    return standard


def _location_and_scale(y: Array) -> tuple[Array, Array]:
    constant = (y == y[0]).all(axis=0)
    return np.where(constant, y[0], y.mean(axis=0)), np.where(constant, 1.0, y.std(axis=0))


def gaussian_kernel(left: Array, right: Array, gamma: float) -> Array:
    """exp(−gamma ‖l − r‖²) for each pair of rows."""
    exponent = (2 * gamma * left) @ right.T
    exponent -= gamma * np.square(left).sum(axis=1)[:, None]
    exponent -= gamma * np.square(right).sum(axis=1)
    return np.exp(exponent, out=exponent)


def in_blocks(function: Callable[[Array], Array], x: Array, values_per_row: int) -> Array:
    """`function(x)` for a function of single rows, with working memory that does not grow."""
    rows = max(128, _BLOCK_VALUES // values_per_row)
    first = function(x[:rows])
    if len(x) <= rows:
        return first
    result = np.empty((len(x), first.shape[1]), first.dtype)
    result[:rows] = first
    for start in range(rows, len(x), rows):
        result[start : start + rows] = function(x[start : start + rows])
    return result


def orthonormal(rng: np.random.Generator, *shape: int) -> Array:
    """Uniformly random matrices with orthonormal columns."""
    q, r = np.linalg.qr(rng.standard_normal(shape))
    return q * np.sign(np.diagonal(r, axis1=-2, axis2=-1))[..., None, :]


def projections(rng: np.random.Generator, inputs: int, count: int) -> Array:
    """(inputs, count) random directions of length √inputs, so that each u·w has variance 1.

    They come in orthogonal sets, which cover the inputs more evenly than independent draws.
    """
    size = min(inputs, count)
    sets = orthonormal(rng, -(-count // size), inputs, size)
    return math.sqrt(inputs) * sets.transpose(1, 0, 2).reshape(inputs, -1)[:, :count]


def dense_cost(weights: int, units: int) -> Cost:
    """A multiply-add a weight, and a bias and an activation a unit."""
    return Cost(operations=2.0 * (weights + units), memory=8.0 * (weights + 2 * units))
