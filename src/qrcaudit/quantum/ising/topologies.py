"""A reservoir's couplings and fields: given by the user, or drawn from U(0.5, 1.5).

chain        i and i + 1
ring         the chain, closed
grid         neighbours on a square lattice, filled row by row and ceil(√n) wide
power-law    every pair, with the draw divided by |i - j| ** 1.5
all-to-all   every pair
"""

from math import isqrt
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import stream
from qrcaudit.quantum.parameters import choice, numbers

TOPOLOGIES = ("chain", "ring", "grid", "power-law", "all-to-all")
_POWER = 1.5
_LOW, _HIGH = 0.5, 1.5
_COUPLINGS = "a topology's name, a chain's n - 1 values or a symmetric (n, n) matrix"
_FIELDS = "a number, one for each qubit, or 'random'"


def weights(topology: str, qubits: int) -> Array:
    """What multiplies each pair's draw, strictly upper triangular."""
    first, second = np.indices((qubits, qubits))
    gap = second - first
    columns = isqrt(qubits - 1) + 1
    match choice(topology, "couplings", TOPOLOGIES):
        case "chain":
            pairs = gap == 1
        case "ring":
            pairs = (gap == 1) | (gap == qubits - 1)
        case "grid":
            pairs = (gap == columns) | (gap == 1) & (second % columns > 0)
        case "power-law":
            pairs = np.maximum(gap, 1) ** -_POWER
        case _:
            pairs = gap > 0
    return np.where(gap > 0, pairs, 0.0)


def implied_qubits(couplings: Any, fields: Any, longitudinal: Any) -> int | None:
    """The size of the first of these that is given as an array."""
    if not isinstance(couplings, str):
        values = numbers(couplings, "couplings", _COUPLINGS, (1, 2))
        return len(values) + (values.ndim == 1)
    for name, spec in (("fields", fields), ("longitudinal", longitudinal)):
        if spec is not None and not isinstance(spec, str):
            values = numbers(spec, name, _FIELDS, (0, 1))
            if values.ndim:
                return len(values)
    return None


def make_couplings(spec: Any, qubits: int, seed: int) -> Array:
    """J as a strictly upper triangular matrix. A matrix may also fill one triangle alone."""
    if isinstance(spec, str):
        draws = stream(seed, "couplings").uniform(_LOW, _HIGH, (qubits, qubits))
        return weights(spec, qubits) * draws
    values = numbers(spec, "couplings", _COUPLINGS, (1, 2))
    if values.shape == (qubits - 1,):
        return np.diag(values, 1)
    if values.shape != (qubits, qubits):
        raise InputError(
            f"couplings has shape {values.shape}, but {qubits} qubits need a chain's "
            f"{qubits - 1} values or a ({qubits}, {qubits}) matrix."
        )
    if np.diag(values).any():
        raise InputError("couplings couples a qubit to itself. Set the matrix's diagonal to 0.")
    upper, lower = np.triu(values, 1), np.triu(values.T, 1)
    if upper.any() and lower.any() and not np.allclose(upper, lower, rtol=1e-9, atol=1e-12):
        i, j = np.unravel_index(np.abs(upper - lower).argmax(), upper.shape)
        raise InputError(
            f"couplings must be symmetric, but [{i}, {j}] is {upper[i, j]} "
            f"and [{j}, {i}] is {lower[i, j]}."
        )
    return upper if upper.any() else lower


def make_fields(spec: Any, name: str, qubits: int, seed: int) -> Array:
    """One field a qubit. Each name has its own random stream."""
    if isinstance(spec, str) and spec == "random":
        return stream(seed, name).uniform(_LOW, _HIGH, qubits)
    values = numbers(spec, name, _FIELDS, (0, 1))
    if values.ndim and len(values) != qubits:
        raise InputError(f"{name} has {len(values)} values for {qubits} qubits. Give one for each.")
    return np.full(qubits, values)
