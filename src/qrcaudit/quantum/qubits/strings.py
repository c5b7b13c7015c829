"""Pauli strings as products of factors, and outcome distributions from Pauli strings.

Measuring qubit i along P_i gives the bits s with the probability

    p(s) = 2^-n Σ_k (-1)^(s·k) <Π_i P_i^(k_i)>
"""

from functools import cache

import numpy as np
from scipy.linalg import hadamard

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.problem import Request


def bits_of(indices: Array, qubits: int) -> Array:
    """The bits of outcomes, qubit 0 first, along a new last axis."""
    return (indices[..., None] >> np.arange(qubits)[::-1] & 1).astype(np.uint8)


def string_count(problem: Request) -> float:
    """How many values a row yields. A float, since estimates are asked at any size."""
    if problem.bases is None:
        return float(len(wanted_strings(problem)))
    return len(problem.bases) * power(2, problem.qubits)


def power(base: float, exponent: float) -> float:
    """A size for an estimate, capped far above any machine so that it cannot overflow."""
    return float(base) ** min(exponent, 200)


def wanted_strings(problem: Request) -> Array:
    """The problem's strings, or for each of its bases the 2**n that give the distribution."""
    if problem.bases is None:
        return np.asarray(problem.paulis, dtype=np.uint8)
    subsets = bits_of(np.arange(2**problem.qubits), problem.qubits)
    return (problem.bases[:, None] * subsets).reshape(-1, problem.qubits).astype(np.uint8)


def distributions(values: Array, qubits: int) -> Array:
    """Probabilities (rows, settings, 2**n) from the values of `wanted_strings`."""
    rows, settings = len(values), values.shape[1] >> qubits
    low = min(qubits, 6 if qubits <= 6 else 4)
    values = values.reshape(-1, 2**low) @ _transform(low)
    for done in range(low, qubits, 4):
        step = min(4, qubits - done)
        values = _transform(step) @ values.reshape(-1, 2**step, 2**done)
    return np.maximum(values, 0, out=values).reshape(rows, settings, 2**qubits)


def factor_table(factors: list[list[int]]) -> Array:
    """Lists of indices as a (longest, lists) table, padded with 0, which must select a 1."""
    longest = max(1, *map(len, factors))
    return np.array([indices + [0] * (longest - len(indices)) for indices in factors]).T


def multiply_factors(values: Array, table: Array) -> Array:
    """The products (rows, lists) that a `factor_table` selects from `values` (indices, rows)."""
    products = values[table[0]]
    for indices in table[1:]:
        products *= values[indices]
    return products.T


def joined(runs: list[Array]) -> Array:
    """The Kronecker product, for each sample, of the runs' amplitudes or probabilities."""
    if len(runs) == 1:
        return runs[0]
    left, right = joined(runs[: len(runs) // 2]), joined(runs[len(runs) // 2 :])
    return (left[:, :, None] * right[:, None]).reshape(len(left), -1)


def row_products(factors: Array) -> Array:
    """The Kronecker product for each row: (qubits, size, rows) to (size**qubits, rows)."""
    if len(factors) < 2:
        return factors[0] if len(factors) else np.ones((1, factors.shape[2]))
    half = len(factors) // 2
    left, right = row_products(factors[:half]), row_products(factors[half:])
    return (left[:, None] * right).reshape(len(left) * len(right), -1)


@cache
def _transform(qubits: int) -> Array:
    return hadamard(2**qubits) / 2**qubits
