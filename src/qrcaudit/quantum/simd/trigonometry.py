"""Cosines and sines in vector registers, which NumPy computes one at a time."""

from math import cos, factorial, pi, sin

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import kernel
from qrcaudit.quantum.simd.lanes import LANES, Buffer, Index, Vector, emitted, loop

_LARGEST = 1e6  # up to here, the number of whole turns times `_TURN` is exact
_TURN = float(np.float32(2 * pi))
_TURN_REST = 2 * pi - _TURN + 2 * sin(pi)  # sin(pi) is what the double `pi` lacks of π
_ROUNDER = 1.5 * 2.0**52  # a sum with it has no bits left for a fraction


def cos_sin(angles: Array, scale: float) -> tuple[Array, Array]:
    """Of `scale` times each angle, to an absolute error of about 1e-15."""
    count = angles.size
    values = np.empty((3, count + -count % LANES))
    values[0, count:] = 0
    np.multiply(angles, scale, dtype=np.float64, out=values[0, :count].reshape(angles.shape))
    _fill(values[0], values[1], values[2])
    return values[1, :count].reshape(angles.shape), values[2, :count].reshape(angles.shape)


def _series(square: Vector, lowest: int) -> Vector:
    """Taylor's series of cos x from the power 0, or of sin x / x from 1, for |x| ≤ π/4."""
    terms = [square.filled((-1) ** k / factorial(2 * k + lowest)) for k in range(9)]
    total = terms.pop()
    for term in reversed(terms):
        total = total * square + term
    return total


@emitted
def _by_series(angles: Buffer, cosines: Buffer, sines: Buffer, count: Index) -> None:
    with loop(0, count, LANES) as at:
        angle = angles[at]
        number = angle.filled
        turns = angle * number(0.5 / pi) + number(_ROUNDER) - number(_ROUNDER)
        quarter = (angle - turns * number(_TURN) - turns * number(_TURN_REST)) * number(0.25)
        square = quarter * quarter
        x, y = _series(square, 0), quarter * _series(square, 1)
        for _ in range(2):
            x, y = number(1.0) - (y + y) * y, (y + y) * x
        cosines[at], sines[at] = x, y


@kernel
def _fill(angles: Array, cosines: Array, sines: Array) -> None:
    _by_series(angles, cosines, sines, len(angles))
    for k in range(len(angles)):
        if abs(angles[k]) > _LARGEST:
            cosines[k], sines[k] = cos(angles[k]), sin(angles[k])
