"""Gradient-boosted trees: scikit-learn's regression trees, boosted on the cross-entropy.

Each round grows one tree for all the classes, and gives each leaf a Newton step for each class.
scikit-learn's own boosters grow a tree for every class, which takes several times as long.
The trees see each column's ranks, so units, heavy tails and placeholders make no difference.
"""

import math
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from qrcaudit.classical.base import Classifier
from qrcaudit.core.fitting import Array, Cost

_RANKS = 1024  # the most in a column
_SAMPLE, _FEW_ROWS = 0.5, 100  # a tree is grown on about this share of the rows, or this many
_COLUMNS = 0.6  # the share that each exact split looks at
_EXACT_EVERY = 3
_LARGEST_STEP = 4.0


class BoostedTrees(Classifier):
    """A tree has `leaves` √(classes − 1) leaves, and `l2` shrinks their steps.

    Every third tree takes the best splits, which finds sharp thresholds. The others take the best
    of one random split in each column, which is quicker and makes smoother boundaries.
    With `rounds=None` there are 400 / classes trees, and at least 40.
    """

    def __init__(
        self,
        leaves: float = 8.0,
        learning_rate: float = 0.25,
        l2: float = 1.0,
        rounds: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.leaves = leaves
        self.learning_rate = learning_rate
        self.l2 = l2
        self.rounds = rounds
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        x, labels = self._learn_classes(X, y)
        self._check_counts("rounds", optional=True)
        self._check_numbers("leaves", "learning_rate", "l2")
        self._learn_inputs(x[:1])  # for the seed alone
        self.edges_ = [_edges(column) for column in x.T]
        classes = len(self.classes_)
        with config_context(skip_parameter_validation=True):
            self._boost(self._ranks(x), np.eye(classes)[:, labels])
        self.cost_ = Cost(
            operations=float(sum(tree.max_depth + classes for tree in self.trees_)),
            memory=4.0 * (classes + 2) * sum(tree.node_count for tree in self.trees_),
        )
        return self

    def _boost(self, ranks: Array, targets: Array) -> None:
        """`targets` and the scores are (classes, rows)."""
        classes, rows = targets.shape
        exact, random = self._growers(ranks.shape[1], classes)
        rng = self._stream("rows")
        self.prior_ = np.log(targets.mean(axis=1))
        self.trees_, self.steps_ = [], []
        scores = np.repeat(self.prior_[:, None], rows, axis=1)
        for number in range(self.rounds or max(40, 400 // classes)):
            chances = softmax(scores, axis=0)
            errors, curvature = targets - chances, chances * (1 - chances)
            tree = _grow(random if number % _EXACT_EVERY else exact, ranks, errors, curvature, rng)
            leaf = tree.apply(ranks)
            step = self._newton_step(leaf, tree.node_count, errors, curvature)
            scores += step.take(leaf, axis=1)
            self.trees_.append(tree)
            self.steps_.append(step.T.copy())

    def _growers(self, inputs: int, classes: int) -> list[DecisionTreeRegressor]:
        state = np.random.RandomState(self._stream("splits").integers(2**31))
        return [
            DecisionTreeRegressor(
                splitter=splitter,
                max_features=columns,
                max_leaf_nodes=max(2, round(min(self.leaves * math.sqrt(classes - 1), 2**16))),
                min_samples_leaf=2,
                random_state=state,
            )
            for splitter, columns in (("best", math.ceil(_COLUMNS * inputs)), ("random", inputs))
        ]

    def _newton_step(self, leaf: Array, nodes: int, errors: Array, curvature: Array) -> Array:
        """(classes, nodes), from all the rows and not only those that grew the tree."""
        classes = len(errors)
        cells = (leaf + nodes * np.arange(classes)[:, None]).ravel()
        pull = np.bincount(cells, errors.ravel(), classes * nodes)
        stiffness = np.bincount(cells, curvature.ravel(), classes * nodes) + self.l2
        step = np.clip(pull / stiffness, -_LARGEST_STEP, _LARGEST_STEP).reshape(classes, nodes)
        # All classes move at once, and so overshoot without Friedman's factor.
        return self.learning_rate * (classes - 1) / classes * step

    def _ranks(self, x: Array) -> Array:
        ranks = [np.searchsorted(*pair) for pair in zip(self.edges_, x.T, strict=True)]
        return np.column_stack(ranks).astype(np.float32)

    def _scores(self, X: Any) -> Array:
        ranks = self._ranks(self._validated(X))
        scores = np.tile(self.prior_, (len(ranks), 1))
        for tree, step in zip(self.trees_, self.steps_, strict=True):
            scores += step.take(tree.apply(ranks), axis=0)
        return scores


def _grow(
    grower: Any, ranks: Array, errors: Array, curvature: Array, rng: np.random.Generator
) -> Any:
    """A tree fitted to the errors of a weighted sample, which holds few rows already learned."""
    size = np.abs(errors).sum(axis=0) + 1e-9
    chance = np.minimum(1.0, max(_SAMPLE * len(size), _FEW_ROWS) * size / size.sum())
    drawn = np.flatnonzero(rng.random(len(size)) < chance)
    weight = curvature.sum(axis=0)[drawn] + 0.1 * size[drawn]  # above 0 for a sure mistake too
    outputs = errors[1:] if len(errors) == 2 else errors  # two classes' errors mirror each other
    wanted = outputs[:, drawn] / weight
    return grower.fit(ranks[drawn], wanted.T, weight / chance[drawn], check_input=False).tree_


def _edges(column: Array) -> Array:
    """Midpoints between a column's distinct values, thinned evenly by rows if they are many."""
    values, counts = np.unique(column, return_counts=True)
    middles = values[:-1] / 2 + values[1:] / 2
    if len(values) <= _RANKS:
        return middles
    rank = (np.cumsum(counts) - counts / 2) * _RANKS // len(column)
    return middles[np.diff(rank) > 0]
