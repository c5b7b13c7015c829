"""Gradient-boosted trees, by XGBoost.

They split on the order of a column's values, so units, heavy tails and placeholders do not matter.
"""

import math
from typing import Any, Self

import numpy as np

from qrcaudit.classical.base import Classifier, Model, Regressor, tamed
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Cost

_TREES = 240  # over all classes or targets, unless that leaves too few rounds
_FEWEST_ROUNDS = 32
_COLUMNS, _FEWEST_COLUMNS = 128, 16  # likewise, over all targets


class Boosting(Model):
    def __init__(
        self,
        depth: int = 4,
        learning_rate: float = 0.25,
        rounds: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.depth = depth
        self.learning_rate = learning_rate
        self.rounds = rounds
        self.random_state = random_state

    def _learn_ranks(self, x: Array) -> Array:
        self._check_counts("depth")
        self._check_counts("rounds", optional=True)
        self._check_numbers("learning_rate")
        self._learn_inputs(x[:1])  # for the seed alone
        self.values_ = [np.unique(column) for column in x.T]
        return self._ranks(x)

    def _ranks(self, x: Array) -> Array:
        """XGBoost works in single precision, which would merge values far from zero."""
        ranks = [
            np.interp(new, seen, np.arange(len(seen)))
            for new, seen in zip(x.T, self.values_, strict=True)
        ]
        return np.column_stack(ranks)

    def _boost(self, ranks: Array, targets: Array, rounds: int, **options: Any) -> Any:
        shared = {
            "max_depth": self.depth,
            "subsample": 0.7,
            "colsample_bynode": 0.7,
            "seed": self.seed_ % 2**31,
            "nthread": 1,
        }
        xgboost = _xgboost()
        return xgboost.train(shared | options, xgboost.DMatrix(ranks, targets, nthread=1), rounds)

    def _cost(self, trees: int, rows: int) -> Cost:
        leaves = min(2**self.depth, rows)
        return Cost(operations=float(trees * (self.depth + 1)), memory=24.0 * trees * leaves)


class BoostedTrees(Boosting, Classifier):
    """Each round grows a tree for each class, or a single one for two classes."""

    def fit(self, X: Any, y: Any) -> Self:
        x, labels = self._learn_classes(X, y)
        ranks, classes = self._learn_ranks(x), len(self.classes_)
        rounds = self.rounds or max(_FEWEST_ROUNDS, _TREES // classes)
        self.booster_ = self._boost(
            ranks,
            labels,
            rounds,
            objective="binary:logistic" if classes == 2 else "multi:softprob",
            num_class=1 if classes == 2 else classes,
            eta=self.learning_rate,
            min_child_weight=0.2,  # the default of 1 stops the trees early on small tables
            # Many classes mean many trees, whose time goes into scanning the bins.
            max_bin=256 if classes <= 3 else 32,
        )
        self.cost_ = self._cost(rounds * (1 if classes == 2 else classes), len(x))
        return self

    def _scores(self, X: Any) -> Array:
        ranks = self._ranks(self._validated(X))
        margins = self.booster_.inplace_predict(ranks, predict_type="margin").astype(float)
        return margins if margins.ndim == 2 else np.column_stack([np.zeros_like(margins), margins])


class BoostedTreesRegressor(Boosting, Regressor):
    """Each target has its own trees.

    Many targets get fewer rounds each, at a higher rate. Of many columns, a target's trees see
    those that it follows most.
    """

    def fit(self, X: Any, y: Any) -> Self:
        x, targets = self._learn_values(X, y)
        ranks, outputs = self._learn_ranks(x), targets.shape[1]
        rounds, rate = self.rounds, self.learning_rate
        if rounds is None:
            rounds = max(_FEWEST_ROUNDS, int(_TREES / math.sqrt(outputs) / max(1, outputs / 16)))
            rate = 1 - (1 - min(rate, 1.0)) ** math.sqrt(_TREES / rounds)
        self.columns_ = _telling(ranks, targets, max(_FEWEST_COLUMNS, _COLUMNS // outputs))
        bins = 256 if self.columns_.size <= 32 else 64
        self.boosters_ = [
            self._boost(ranks[:, columns], target, rounds, eta=rate, max_bin=bins)
            for columns, target in zip(self.columns_, targets.T, strict=True)
        ]
        self.cost_ = self._cost(rounds * outputs, len(x))
        return self

    def _scores(self, X: Any) -> Array:
        ranks, pairs = (
            self._ranks(self._validated(X)),
            zip(self.boosters_, self.columns_, strict=True),
        )
        return np.array([each.inplace_predict(ranks[:, seen]) for each, seen in pairs], float).T


def _telling(ranks: Array, targets: Array, most: int) -> Array:
    """For each target, the columns whose rank or its square follows the target or its size most.

    The size betrays a column that acts only in a product with another.
    """
    order, values = tamed(ranks), tamed(targets)
    shapes, signs = (order, tamed(np.square(order))), (values, tamed(np.abs(values)))
    merit = sum(np.square(sign.T @ shape) for sign in signs for shape in shapes)
    return np.sort(np.argsort(-merit, axis=1, kind="stable")[:, :most], axis=1)


def _xgboost() -> Any:
    try:
        import xgboost
    except Exception as error:
        raise InputError(
            f"The boosted trees need XGBoost, which did not load ({str(error)[:80]}). On macOS, "
            "install its OpenMP library with: brew install libomp"
        ) from error
    return xgboost
