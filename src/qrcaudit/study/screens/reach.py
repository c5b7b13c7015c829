"""How far back measured features depend on the inputs of a time series. No label is used.

Curves of the present inputs are taken out of each feature first. Ever older inputs are then
added, so that each is credited only with what the newer ones leave open.
"""

from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.study.screens.held_out import gain
from qrcaudit.study.screens.look_ahead import combined
from qrcaudit.study.screens.remainders import own_basis
from qrcaudit.study.screens.windows import Windows

_MOST_FEATURES = 200
_BEYOND_CHANCE = 40.0  # squared standard errors
_LEAST_SHARE = 0.002  # of a feature's variance
_COPY = 0.9  # of what the present leaves open
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Reach:
    steps: int
    memoryless: bool  # the present inputs are seen to explain the features


def find_reach(windows: Windows, features: Array) -> Reach:
    rows, present = len(windows), windows.recent[:, 0]
    if (
        features.shape[1] > _MOST_FEATURES
    ):  # the last is kept, since a delay line ends with its oldest
        features = features[:, np.linspace(0, features.shape[1] - 1, _MOST_FEATURES).astype(int)]
    shuffle = np.random.default_rng(0).permutation(rows)  # repeats of a value are no fewer rows
    own = own_basis(present[shuffle].T, np.ones((1, rows)))[np.argsort(shuffle)]
    left = features - own @ (own.T @ features)
    explained = bool(np.quantile(left.var(axis=0), 0.9) < 0.5)
    left = left[:, left.var(axis=0) > _ROUNDING]
    if not left.shape[1]:
        return Reach(0, True)

    rungs = [(lag, windows.recent[:, lag]) for lag in range(1, windows.near + 1)]
    rungs += [(lag, np.square(x)) for lag, x in rungs[: 8 // windows.width]] + windows.epochs
    rungs.sort(key=lambda rung: rung[0])
    lags = np.repeat([lag for lag, _ in rungs], windows.width)
    basis, triangle = np.linalg.qr(np.hstack([own, *(x for _, x in rungs)]))
    basis = basis * (np.abs(np.diag(triangle)) > _ROUNDING * np.sqrt(rows))
    older = basis[:, own.shape[1] :]
    parts = older.T @ left
    rest, shares = left - older @ parts, np.square(parts) / rows
    noise = (rest.var(axis=0) + _ROUNDING) * rows / max(rows - basis.shape[1], 1)
    clear = shares / noise * _independent(older, rest) > _BEYOND_CHANCE
    found = [*lags[: len(shares)][(clear & (shares > _LEAST_SHARE)).any(axis=1)]]

    history = windows.history.reshape(rows, -1)
    for lagged in (history, np.square(history)):
        found += [*_single_lags(lagged, own, left, _COPY) // windows.width]
        found += [*_single_lags(lagged, basis, rest, 0.0) // windows.width]
    steps = int(max(found, default=0))
    return Reach(steps, explained and not steps)


def _single_lags(lagged: Array, basis: Array, left: Array, least: float) -> Array:
    """For each feature, the column that explains most of it, if that is beyond doubt."""
    basis, left = basis.astype(np.float32), left.astype(np.float32)
    lagged = lagged - basis @ (basis.T @ lagged)
    power = np.einsum("ij,ij->j", lagged, lagged) + _ROUNDING * len(left)
    removed = np.square(lagged.T @ left) / power[:, None] / len(left)
    best, removed = removed.argmax(axis=0), removed.max(axis=0)
    share = np.minimum(removed / (left.var(axis=0) + 1e-12), 1 - _ROUNDING)
    independent = np.diag(_independent(lagged[:, best], left)) * (1 - basis.shape[1] / len(left))
    clear = share / (1 - share) * independent > _BEYOND_CHANCE
    matters = (removed > _LEAST_SHARE) | ((share > _COPY) & (removed > 10 * _ROUNDING))
    return np.asarray(best[clear & matters & (share > least)])


def _independent(a: Array, b: Array) -> Array:
    """For each pair of columns, how many steps count as independent in their correlation."""

    def echo(x: Array) -> Array:
        return np.asarray((x[1:] * x[:-1]).sum(axis=0) / (np.square(x).sum(axis=0) + 1e-20))

    def power(x: Array) -> Array:
        return np.asarray(np.square(x) / (np.square(x).mean(axis=0) + 1e-20))

    both = np.abs(np.outer(echo(a), echo(b)))
    bunching = np.maximum(power(a).T @ power(b) / len(a), 1.0)  # large in the same few steps
    return np.asarray(np.maximum(len(a) * (1 - both) / (1 + both) / bunching, 1.0))


def is_late(windows: Windows, features: Array) -> bool:
    """Whether the features know what was new one step ago, but nothing that is new now."""
    together, now, before = combined(features), windows.recent[:, 0], windows.recent[:, 1]
    known = gain(windows.past(2), together, before)
    if not ((known.share > 0.2) & (known.strength > 6)).any():
        return False
    new = gain(windows.past(1), together, now)
    if new.share.max() > 0.15 * known.share.max():
        return False
    # A feature may know a curve of the surprise, such as its square, from which no line gets it.
    curves = np.hstack([np.square(new.before), new.before * before])
    bent = gain(np.hstack([windows.past(1), np.square(before)]), curves, together)
    return not ((bent.share > 0.15) & (bent.strength > 6)).any()
