"""Gradient-boosted trees, by XGBoost.

They split on the order of a column's values, so units, heavy tails and placeholders do not matter.
"""

from typing import Any, Self

import numpy as np

from qrcaudit.classical.base import Classifier
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Cost

_TREES = 240  # over all classes, unless that leaves too few rounds
_FEWEST_ROUNDS = 32


class BoostedTrees(Classifier):
    """Each round grows a tree for each class, or a single one for two classes."""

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

    def fit(self, X: Any, y: Any) -> Self:
        x, labels = self._learn_classes(X, y)
        self._check_counts("depth")
        self._check_counts("rounds", optional=True)
        self._check_numbers("learning_rate")
        self._learn_inputs(x[:1])  # for the seed alone
        self.values_ = [np.unique(column) for column in x.T]
        xgboost, classes = _xgboost(), len(self.classes_)
        options = {
            "objective": "binary:logistic" if classes == 2 else "multi:softprob",
            "num_class": 1 if classes == 2 else classes,
            "max_depth": self.depth,
            "eta": self.learning_rate,
            "min_child_weight": 0.2,  # the default of 1 stops the trees early on small tables
            "subsample": 0.7,
            "colsample_bynode": 0.7,
            # Many classes mean many trees, whose time goes into scanning the bins.
            "max_bin": 256 if classes <= 3 else 32,
            "seed": self.seed_ % 2**31,
            "nthread": 1,
        }
        rounds = self.rounds or max(_FEWEST_ROUNDS, _TREES // classes)
        self.booster_ = xgboost.train(
            options, xgboost.DMatrix(self._ranks(x), labels, nthread=1), rounds
        )
        trees = rounds * (1 if classes == 2 else classes)
        leaves = min(2**self.depth, len(x))
        self.cost_ = Cost(operations=float(trees * (self.depth + 1)), memory=24.0 * trees * leaves)
        return self

    def _ranks(self, x: Array) -> Array:
        """XGBoost works in single precision, which would merge values far from zero."""
        ranks = [
            np.interp(new, seen, np.arange(len(seen)))
            for new, seen in zip(x.T, self.values_, strict=True)
        ]
        return np.column_stack(ranks)

    def _scores(self, X: Any) -> Array:
        ranks = self._ranks(self._validated(X))
        margins = self.booster_.inplace_predict(ranks, predict_type="margin").astype(float)
        return margins if margins.ndim == 2 else np.column_stack([np.zeros_like(margins), margins])


def _xgboost() -> Any:
    try:
        import xgboost
    except Exception as error:
        raise InputError(
            f"The boosted trees need XGBoost, which did not load ({str(error)[:80]}). On macOS, "
            "install its OpenMP library with: brew install libomp"
        ) from error
    return xgboost
