"""How real-valued predictions are scored. Labels and predictions are (rows, targets).

With σ each target's standard deviation over the labels, and p = 2 (squared) or 1 (absolute):

    l = min(|error / σ|, 10)^p + (1e-5)^p        M = the mean of l over the rows
    a row's value = 1 − ln M − l / M, averaged over the targets

That is −ln M plus the row's influence on it, so a difference of means is the log of a ratio of
errors. The cap keeps one runaway forecast finite, and the floor keeps rounding from being a gain.
"""

from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array

ERROR_CAP, ERROR_FLOOR = 10.0, 1e-5  # in standard deviations of the target
VALID_ERROR = 0.5  # likewise


def scaled_errors(labels: Array, predictions: Array) -> Array:
    """|error| / σ, capped, with the targets on the last axis. NaN and infinity take the cap."""
    truth = _with_targets(labels)
    with np.errstate(over="ignore", invalid="ignore"):
        errors = np.reshape(predictions, truth.shape) - truth
        errors /= _deviations(truth)
    return np.fmin(np.abs(errors, out=errors), ERROR_CAP, out=errors)


@dataclass(frozen=True)
class Loss:
    power: int

    def row_values(self, labels: Array, predictions: Array) -> Array:
        losses = scaled_errors(labels, predictions) ** self.power + self.floor
        means = losses.mean(axis=0)
        return 1 - np.log(means).mean() - (losses / means).mean(axis=1)

    def mean_value(self, labels: Array, predictions: Array) -> float:
        means = (scaled_errors(labels, predictions) ** self.power).mean(axis=0)
        return -float(np.log(means + self.floor).mean())

    @property
    def floor(self) -> float:
        return ERROR_FLOOR**self.power


def squared_correlations(labels: Array, predictions: Array) -> Array:
    """For each target. It is 0 where either side is constant, or a prediction is not finite."""
    truth = _with_targets(labels)
    with np.errstate(all="ignore"):
        x, y = _centred(truth), _centred(np.reshape(predictions, truth.shape))
        squares = (x * y).sum(axis=0) ** 2 / ((x * x).sum(axis=0) * (y * y).sum(axis=0))
    return np.where(np.isfinite(squares), np.minimum(squares, 1.0), 0.0)


def valid_steps(labels: Array, predictions: Array) -> Array:
    """For each start of (starts, steps, targets), the steps before the error first passes 0.5 σ.

    The error of a step is the root mean square over the targets.
    """
    errors = scaled_errors(np.atleast_3d(labels), predictions)
    lost = (errors**2).mean(axis=2) > VALID_ERROR**2
    # With hundreds of targets, one at the cap would not pass the limit by itself.
    lost |= ~np.isfinite(np.reshape(predictions, errors.shape)).all(axis=2)
    return np.where(lost.any(axis=1), lost.argmax(axis=1), lost.shape[1])


def _with_targets(labels: Array) -> Array:
    truth = np.asarray(labels, dtype=float)
    return truth[:, None] if truth.ndim == 1 else truth


def _deviations(truth: Array) -> Array:
    """σ of each target, or 1 for one that is constant on these rows."""
    rows = truth.reshape(-1, truth.shape[-1])
    deviations = (rows - rows[0]).std(axis=0)  # exactly 0 for a constant, whatever the rounding
    return np.where(deviations > 0, deviations, 1.0)


def _centred(columns: Array) -> Array:
    moved = np.subtract(columns, columns[0], dtype=float)
    moved /= np.abs(moved).max(axis=0)  # so that no square overflows
    return moved - moved.mean(axis=0)
