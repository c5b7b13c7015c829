"""Tells a code for the label from an honest feature that the class fixes just as closely.

On well-separated clusters, a smooth function of the inputs is almost constant in each class. What
little it varies there follows the inputs, whereas a code's jitter does not. The inputs must also
predict the gap between the classes, or a label with a trace of an input added would pass.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.labels import recoded
from qrcaudit.study.screens.remainders import tamed

_PREDICTED = 0.5  # the least R² on held-out rows
_FOLDS, _FEWEST_ROWS, _LARGEST_CLASSES = 4, 12, 8
_MOST_TREE_INPUTS = 32  # that are tried at a split


def follows_inputs(column: Array, inputs: Array, labels: Array, parts: Array) -> bool:
    """Whether the inputs predict a column, wherever in the split it looks like a code."""
    from scipy.stats import rankdata

    x, column = tamed(inputs.T).T, column / (np.abs(column).max() or 1.0)
    # Repeated rows share a fold, since they may share their jitter.
    alike = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    folds = np.random.default_rng(0).permutation(alike.max() + 1)[alike] % _FOLDS
    largest = np.argsort(-np.bincount(labels), kind="stable")[:_LARGEST_CLASSES]
    classes = [rows for k in largest if len(rows := np.flatnonzero(labels == k)) >= _FEWEST_ROWS]
    ranks = np.zeros(len(column))  # a saturating function varies in a few rows only
    for rows in classes:
        ranks[rows] = (rankdata(column[rows]) - (len(rows) + 1) / 2) / len(rows)
    if not ranks.any():
        return False
    everywhere = np.ones(len(column), bool)
    scopes = [everywhere] + [
        rows
        for rows in (parts == part for part in np.unique(parts))
        if recoded(column[rows, None], labels[rows], parts[rows])[0]
    ]

    def predicts(model: Callable[[Array, Array, Array], Array], y: Array, sets: list[Any]) -> bool:
        errors = np.zeros(len(y))
        for rows in sets:
            errors[rows] = y[rows]
            for fold in np.unique(folds[rows]):
                held, known = rows[folds[rows] == fold], rows[folds[rows] != fold]
                if len(known) > 2:
                    errors[held] -= model(x[known], y[known], x[held])
        return all(np.square(errors[s]).mean() < (1 - _PREDICTED) * y[s].var() for s in scopes)

    whole = [np.arange(len(column))]
    return any(predicts(model, ranks, classes) for model in (_polynomial, _trees)) and any(
        predicts(model, column, whole) for model in (_nearest, _trees)
    )


def _polynomial(x: Array, y: Array, new: Array) -> Array:
    """A sum of one quartic in each input."""
    from sklearn.linear_model import RidgeCV

    known, held = (np.hstack([rows**power for power in range(1, 5)]) for rows in (x, new))
    return np.asarray(RidgeCV(np.logspace(-4, 3, 8)).fit(known, y).predict(held))


def _trees(x: Array, y: Array, new: Array) -> Array:
    from sklearn.ensemble import ExtraTreesRegressor

    tried = min(x.shape[1], _MOST_TREE_INPUTS)
    forest = ExtraTreesRegressor(16, max_features=tried, random_state=0)
    return np.asarray(forest.fit(x, y / y.std() if y.std() else y).predict(new) * (y.std() or 1))


def _nearest(x: Array, y: Array, new: Array) -> Array:
    return np.asarray(y[(np.square(x).sum(axis=1) - 2 * new @ x.T).argmin(axis=1)])
