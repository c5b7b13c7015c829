"""What a table's inputs predict of a real-valued target, row by row."""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.study.screens.held_out import FOLDS, narrowed, standard

_MOST_INPUTS, _MOST_KERNEL_ROWS, _TREES = 32, 900, 16
_WIDTHS, _PENALTIES = (0.1, 0.5, 2.5), np.logspace(-7, 1, 9)
_STRONG_ECHO, _LEAST_ERROR = 0.7, 1e-3


def lots(x: Array) -> Array:
    """A random number for each row, which repeated rows share."""
    alike = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    return np.asarray(np.random.default_rng(0).permutation(alike.max() + 1)[alike])


def held_out_errors(x: Array, y: Array, thinned: int = 1, folds: Array | None = None) -> Array:
    """Those of a line, trees or a kernel, whichever is best. `x` and `y` are standardized."""
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import RidgeCV

    folds, x = lots(x) % FOLDS if folds is None else folds, narrowed(x, _MOST_INPUTS)
    shuffle = np.random.default_rng(0).permutation(len(y))
    errors = np.tile(y, (3, 1))
    for fold in np.unique(folds):
        held, known = folds == fold, shuffle[folds[shuffle] != fold]
        if len(known) < 3 * thinned:
            continue
        few = known[:_MOST_KERNEL_ROWS][::thinned]
        known = known[::thinned]
        forest = ExtraTreesRegressor(_TREES, min_samples_leaf=2, random_state=0)
        for k, model in enumerate((RidgeCV(), forest)):
            errors[k, held] -= model.fit(x[known], y[known]).predict(x[held])
        scaled = x * np.sqrt(forest.feature_importances_)
        errors[2, held] -= _kernel_ridge(scaled[few], y[few], scaled[held], y[held])
    return np.asarray(errors[np.square(errors).sum(axis=1).argmin()])


def unexplained_echo(x: Array, y: Array, pairs: Array) -> float | None:
    """The correlation of the errors in those `pairs` of successive rows, if it is strong.

    Whole blocks are held out, or the model would learn a series from each step's neighbours.
    """
    steps = np.diff(y)
    if _echo(y, pairs) < _STRONG_ECHO / 2 or min((steps > 0).mean(), (steps < 0).mean()) < 0.01:
        return None  # shuffled, or sorted by the target
    errors = held_out_errors(x, y, folds=np.arange(len(y)) * 5 * FOLDS // len(y) % FOLDS)
    echo = _echo(errors, pairs)
    return echo if echo > _STRONG_ECHO and errors.var() > _LEAST_ERROR else None


def _echo(line: Array, pairs: Array) -> float:
    both = standard(np.column_stack([line[:-1], line[1:]])[pairs])
    return float(both.prod(axis=1).mean())


def _kernel_ridge(x: Array, y: Array, new: Array, answers: Array) -> Array:
    """On at most 200 centres. The answers choose among a few settings, which flatters it little."""
    from scipy.spatial.distance import cdist

    fitted, asked = (cdist(rows, x[:200], "sqeuclidean") for rows in (x, new))
    guesses = []
    for width in _WIDTHS:
        design = np.exp(-width * fitted)
        values, vectors = np.linalg.eigh(design.T @ design)
        weights = (vectors.T @ (design.T @ y))[:, None] / (values[:, None] + _PENALTIES)
        guesses.append(np.exp(-width * asked) @ (vectors @ weights))
    every = np.hstack(guesses)
    return np.asarray(every[:, np.square(every - answers[:, None]).sum(axis=0).argmin()])
