"""Tools to take out of a feature what its row's own inputs explain. A line is one variable."""

import numpy as np

from qrcaudit.core.fitting import Array

_MOST_BASIS = 120


def slow_waves(count: int, rows: int) -> Array:
    """A constant, and the slowest cosines of the row's place."""
    return np.asarray(np.cos(np.outer(np.arange(count), np.linspace(0, np.pi, rows))))


def own_basis(x: Array, given: Array) -> Array:
    """Orthonormal columns: the given lines, the inputs, and as many curves as rows allow."""
    inputs, rows = x.shape
    turns = np.square(np.diff(x)).mean() ** 0.5  # smooth inputs hold fewer independent rows
    room = min(_MOST_BASIS, max(14, int(rows * min(1.0, turns / 1.4) / 5)), 14 * inputs)
    lines = [given, x]
    i, j = np.triu_indices(inputs, 1)
    for count, curves in (
        (inputs, lambda: x**2),
        (inputs, lambda: np.tanh(x)),
        (len(i), lambda: x[i] * x[j]),
    ):
        if count <= room:
            lines.append(curves())
            room -= count
    if inputs <= 10:
        random = np.random.default_rng(0)
        rates = random.normal(size=(room, inputs)) * np.linspace(0.5, 3, room)[:, None] / inputs
        lines.append(np.cos(rates @ x + random.uniform(0, 2 * np.pi, (room, 1))))
    stacked = np.vstack(lines)
    return leading(stacked, len(stacked)).T / np.sqrt(rows)


def leading(lines: Array, count: int) -> Array:
    """The first principal components about zero, each with a mean square of one."""
    values, vectors = np.linalg.eigh(lines @ lines.T / lines.shape[1])
    kept = np.flatnonzero(values > 1e-10 * values[-1])[-count:]
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ lines)


def tamed(lines: Array) -> Array:
    """Standardized, with placeholders and heavy tails cut back."""
    lines = np.array(lines, dtype=float, order="C")
    low, high = np.quantile(lines, [0.05, 0.95], axis=1, keepdims=True)
    reach = np.where(high > low, high - low, np.inf)
    return unit(np.clip(lines, low - reach, high + reach))


def centred(lines: Array) -> Array:
    return np.asarray(lines - lines.mean(axis=1, keepdims=True))


def unit(lines: Array) -> Array:
    around = centred(lines)
    spread = around.std(axis=1, keepdims=True)
    varies = spread > 1e-12 * np.abs(lines).max(axis=1, keepdims=True)
    return np.asarray(around / np.where(varies, spread, np.inf))
