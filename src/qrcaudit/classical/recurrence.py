"""The compiled steps of the echo-state network with memory."""

import math

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the last bits
_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first has 32 bits
_SERIES = tuple(1 / math.factorial(power) for power in range(13, 1, -1))


@inline
def _tanh(x: float) -> float:
    """Good to a few last bits. Unlike the C library's, it has no branch, so a loop vectorises.

    tanh x = e / (e + 2), where e = exp(2x) − 1 = 2ᵏ (exp(r) − 1) + 2ᵏ − 1 and |r| ≤ ln 2 / 2.
    """
    y = 40.0 if abs(x) > 20.0 else 2.0 * abs(x)
    shifted = y * _LOG2_E + _ROUNDER
    k = shifted - _ROUNDER
    r = y - k * _LN2_HIGH - k * _LN2_LOW
    series = 0.0
    for coefficient in _SERIES:
        series = series * r + coefficient
    power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    e = power * (r + r * r * series) + (power - 1.0)
    return math.copysign(e / (e + 2.0), x)


@inline
def _add_rows(total: Array, start: int, size: int, matrix: Array, by: Array, rows: int) -> None:
    """Add by[j] · matrix[j, :size] to total[start:], for `rows` values of j from `start`."""
    first, whole = np.uint64(start), start + rows - rows % 4  # unsigned: no test for wrapping
    for j in range(start, whole, 4):
        a, b, c, d = by[j], by[j + 1], by[j + 2], by[j + 3]
        for i in range(np.uint64(size)):
            total[first + i] = (
                total[first + i]
                + a * matrix[j, i]
                + b * matrix[j + 1, i]
                + c * matrix[j + 2, i]
                + d * matrix[j + 3, i]
            )
    for j in range(whole, start + rows):
        a = by[j]
        for i in range(np.uint64(size)):
            total[first + i] += a * matrix[j, i]


@kernel
def advance(
    u: Array,
    weights: Array,
    biases: Array,
    order: Array,
    rotations: Array,
    leak: float,
    state: Array,
    features: Array,
) -> None:
    """Take `state` through the rows of `u`, and write each step's state into `features`."""
    width, group = rotations.shape
    field, shuffled = np.empty(width), np.empty(width)
    for step in range(len(u)):
        for i in range(width):
            field[i] = biases[i]
        for i in range(width):
            shuffled[i] = state[np.uint64(order[i])]
        _add_rows(field, 0, width, weights, u[step], len(weights))
        for start in range(0, width, group):
            size = min(group, width - start)
            _add_rows(field, start, size, rotations, shuffled, size)
        for i in range(width):
            state[i] = (1.0 - leak) * state[i] + leak * _tanh(field[i])
        for i in range(width):
            features[step, i] = state[i]
