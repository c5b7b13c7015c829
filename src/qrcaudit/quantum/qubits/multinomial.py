"""Counts of outcomes at a cost that does not grow with the shots.

Each outcome's count is binomial, given those before it. A binomial is drawn by inversion where its
mean is small, and else by transformed rejection (Hörmann, J. Stat. Comput. Simul. 46, 101, 1993).
"""

import math

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.qubits import shots as one_by_one
from qrcaudit.quantum.qubits.shots import _STEP, _scramble_one

SHOTS_AN_OUTCOME = 40  # beyond which this is quicker than drawing each shot


def counts(probabilities: Array, shots: int, seeds: Array) -> Array:
    """As `shots.counts`, by whichever way is quicker."""
    if shots <= SHOTS_AN_OUTCOME * probabilities.shape[1]:
        return one_by_one.counts(probabilities, shots, seeds)
    weights = np.ascontiguousarray(np.maximum(probabilities, 0.0), dtype=np.float64)
    remaining = np.ascontiguousarray(weights[:, ::-1].cumsum(axis=1)[:, ::-1])
    drawn = np.zeros(weights.shape)
    _draw(weights, remaining, int(shots), np.array(seeds, dtype=np.uint64), drawn)
    return drawn


@inline
def _uniform(states: Array, row: int) -> float:
    states[row] += _STEP
    return (float(_scramble_one(states[row]) >> np.uint64(12)) + 0.5) * 2.0**-52


@inline
def _binomial(n: int, p: float, states: Array, row: int) -> int:
    """For p of at most a half."""
    odds = p / (1 - p)
    if n * p < 10:
        count, mass, left = 0, math.exp(n * math.log1p(-p)), _uniform(states, row)
        while left > mass and count < n and mass > 0:
            left -= mass
            count += 1
            mass *= odds * (n - count + 1) / count
        return count
    spread = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a, mode = -0.0873 + 0.0248 * b + 0.01 * p, math.floor((n + 1) * p)
    while True:
        u, v = _uniform(states, row) - 0.5, _uniform(states, row)
        inside = 0.5 - abs(u)
        count = math.floor((2 * a / inside + b) * u + n * p + 0.5)
        if count < 0 or count > n:
            continue
        if inside >= 0.07 and v <= 0.92 - 4.2 / b:
            return count
        height = math.log(v * (2.83 + 5.1 / b) * spread / (a / inside**2 + b))
        ways = math.lgamma(mode + 1) + math.lgamma(n - mode + 1)
        ways -= math.lgamma(count + 1) + math.lgamma(n - count + 1)
        if height <= ways + (count - mode) * math.log(odds):
            return count


@kernel
def _draw(weights: Array, remaining: Array, shots: int, states: Array, drawn: Array) -> None:
    for row in range(len(weights)):
        left = shots
        for outcome in range(weights.shape[1]):
            if left == 0:
                break
            p = weights[row, outcome] / remaining[row, outcome]
            count = _binomial(left, min(p, 1 - p), states, row)
            count = count if p <= 0.5 else left - count
            drawn[row, outcome] = count
            left -= count
