"""How much further columns add to a linear fit, on rows that the fit has not seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.study.screens.remainders import unit

FOLDS = 4
_BLOCKS = 24
_PENALTIES = (1e-9, 1e-4, 0.03, 1.0)
_ROUND_OFF = 1e-13


def folds_of(rows: int) -> Array:
    """Blocks of neighbouring rows take turns, so that every fold meets every epoch."""
    return np.arange(rows) * _BLOCKS // rows % FOLDS


def standard(columns: Array) -> Array:
    columns = np.asarray(columns, float)
    size = np.abs(columns).max(axis=0)
    return unit((columns / np.where(size > 0, size, 1.0)).T).T


def narrowed(columns: Array, most: int) -> Array:
    """The leading principal components, if there are too many columns."""
    if columns.shape[1] <= most:
        return columns
    sketch = columns @ np.random.default_rng(0).normal(size=(columns.shape[1], most))
    return standard(columns @ np.linalg.qr(columns.T @ np.linalg.qr(sketch)[0])[0])


@dataclass(frozen=True)
class Gain:
    """Held-out errors by row and target, without and with the further columns."""

    before: Array
    after: Array

    @cached_property
    def open(self) -> Array:
        """The mean squared error without them."""
        return np.asarray(np.square(self.before).mean(axis=0) + _ROUND_OFF)

    @cached_property
    def left(self) -> Array:
        """The mean squared error with them."""
        return np.asarray(np.square(self.after).mean(axis=0) + _ROUND_OFF)

    @property
    def share(self) -> Array:
        return np.asarray(1 - self.left / self.open)

    @property
    def strength(self) -> Array:
        """In standard errors over blocks, each with one vote, so that no outlier decides."""
        before, after = (
            np.array([b.mean(axis=0) for b in np.array_split(np.square(e), _BLOCKS)]) + _ROUND_OFF
            for e in (self.before, self.after)
        )
        votes = (before - after) / (before + after)
        return np.asarray(votes.mean(axis=0) / (votes.std(axis=0) + 1e-9) * np.sqrt(_BLOCKS - 1))


def gain(base: Array, further: Array, targets: Array) -> Gain:
    """All are standardized columns. Each target takes the ridge penalty that suits it best."""
    rows, width = len(base), further.shape[1]
    base, rest = np.hstack([np.ones((rows, 1)), base]), np.hstack([further, targets])
    folds = folds_of(rows)
    held = [folds == fold for fold in range(FOLDS)]
    grams = np.array([base[h].T @ base[h] for h in held])
    moments = np.array([base[h].T @ rest[h] for h in held])
    errors = np.empty((1 + len(_PENALTIES), *targets.shape))
    for h, gram, moment in zip(held, grams.sum(0) - grams, moments.sum(0) - moments, strict=True):
        left = rest - base @ np.linalg.solve(gram + 1e-12 * rows * np.eye(len(gram)), moment)
        known = left[~h]
        spread = np.sqrt(np.square(known[:, :width]).mean(axis=0) + 1e-11)
        z = known[:, :width] / spread
        values, vectors = np.linalg.eigh(z.T @ z)
        pull, new = vectors.T @ (z.T @ known[:, width:]), left[h, :width] / spread @ vectors
        errors[0, h] = left[h, width:]
        for k, penalty in enumerate(_PENALTIES, 1):
            errors[k, h] = left[h, width:] - new / (values + penalty * rows) @ pull
    best = np.square(errors).sum(axis=1).argmin(axis=0)
    return Gain(errors[0], errors[best, :, np.arange(len(best))].T)
