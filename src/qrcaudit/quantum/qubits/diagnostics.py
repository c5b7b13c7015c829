"""Quantities that explain a verdict, as functions of states, distributions and kernels.

Entanglement: S = -Σ λ log₂ λ over the squared Schmidt values across the middle of the register.

Eigentasks (Hu et al., arXiv:2307.16083): with G the mean of x xᵀ over the inputs and V the mean
covariance of one shot, solve V r = β² G r. S shots resolve the capacity Σ 1 / (1 + β² / S).

Geometric difference (Huang et al., arXiv:2011.01938), with both kernels scaled to trace N:

    g² = ‖√K_Q √K_C (K_C + λ)⁻² √K_C √K_Q‖

in the spectral norm, which at λ = 0 is ‖√K_Q K_C⁻¹ √K_Q‖. A value near 1 leaves no room for an
advantage over K_C, and a large one only permits it.

Optimal observable (Gross and Rieser, arXiv:2602.14677): ridge regression with the kernel
K_mn = Tr(ρ_m ρ_n) gives O = Σ α_m ρ_m, where α = (K + λ)⁻¹ y. A unitary that follows the encoding
leaves K as it is, so with unrestricted observables no such reservoir changes a prediction.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.engines.channels import PAULI_MATRICES

MAX_OPERATOR_QUBITS = 10  # for anything that holds a (2**n, 2**n) matrix
_RANK_TOLERANCE = 1e-12  # eigenvalues below this share of the largest are rounding


def _qubits(name: str, array: Array, dimensions: int = 2, limit: float = math.inf) -> int:
    size = array.shape[-1] if array.ndim == dimensions else 0
    if not array.size or size < 2 or size & (size - 1) or not np.isfinite(array).all():
        raise InputError(
            f"{name} has shape {array.shape}. It needs {dimensions} axes, "
            "the last of length 2**qubits, and finite values."
        )
    qubits = size.bit_length() - 1
    if qubits > limit:
        raise InputError(f"{name} has {qubits} qubits. This diagnostic takes at most {limit}.")
    return qubits


def _check_penalty(name: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise InputError(f"{name} is {value!r}. Use a finite number of at least 0.")


def _spectrum(matrix: Array) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors that span a positive semidefinite matrix's range."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > _RANK_TOLERANCE * values[-1]
    return values[kept], vectors[:, kept]


def half_chain_entropy(states: Array) -> Array:
    """The entropy in bits of the first n // 2 qubits, for pure states (rows, 2**n)."""
    halves = states.reshape(len(states), 2 ** (_qubits("states", states) // 2), -1)
    weights = np.linalg.svd(halves, compute_uv=False) ** 2
    return entr(weights / weights.sum(axis=1, keepdims=True)).sum(axis=1) / math.log(2)


def eigentask_capacity(
    probabilities: Array, masks: Sequence[int] | Array | None, shots: Sequence[int | None]
) -> Array:
    """The capacity at each number of shots, from exact distributions (rows, 2**n).

    The features are the constant and the Z strings whose qubits are the bits of `masks`, or with
    None every outcome's probability. Shots of None give the number of independent features. The
    capacity cannot exceed the number of rows, so use many more rows than features.
    """
    limit = MAX_OPERATOR_QUBITS if masks is None else math.inf
    outcomes = np.arange(2 ** _qubits("probabilities", probabilities, limit=limit))
    if any(count is not None and not count > 0 for count in shots):
        raise InputError(f"shots is {list(shots)}. Use positive numbers, or None for exact values.")
    if masks is None:
        readings = np.eye(len(outcomes))
    else:
        strings = np.union1d(np.asarray(masks, dtype=np.int64), [0])
        if strings[0] < 0 or strings[-1] >= len(outcomes):
            raise InputError(f"masks must lie from 0 to {len(outcomes) - 1}, one bit a qubit.")
        readings = 1.0 - 2.0 * (np.bitwise_count(outcomes[:, None] & strings) & 1)
    # Solve G r = s (G + V) r, where s = 1 / (1 + β²). G + V is one shot's second moment, and is
    # singular only along features that are always 0, so a singular G does no harm.
    moments, directions = _spectrum(readings.T * probabilities.mean(axis=0) @ readings)
    whitened = probabilities @ readings @ (directions / np.sqrt(moments))
    signal = np.minimum(_spectrum(whitened.T @ whitened / len(whitened))[0], 1)
    return np.array(
        [(signal / (signal + (1 - signal) / (count or math.inf))).sum() for count in shots]
    )


def fidelity_kernel(states_a: Array, states_b: Array) -> Array:
    """|<a|b>|² for every pair of pure states, shape (rows of a, rows of b)."""
    if _qubits("states_a", states_a) != _qubits("states_b", states_b):
        raise InputError("states_a and states_b must have the same number of qubits.")
    overlaps = states_a.conj() @ states_b.T
    return overlaps.real**2 + overlaps.imag**2


def geometric_difference(k_quantum: Array, k_classical: Array, regularization: float) -> float:
    """g for two (N, N) kernels. At λ = 0 it is infinite where K_Q leaves the range of K_C."""
    _check_penalty("regularization", regularization)
    size = len(k_quantum)
    for name, kernel in (("k_quantum", k_quantum), ("k_classical", k_classical)):
        if kernel.shape != (size, size) or not np.isfinite(kernel).all() or np.trace(kernel) <= 0:
            raise InputError(
                f"{name} has shape {kernel.shape}. Both kernels must be finite square matrices "
                "over the same rows, with a positive trace."
            )
    values, vectors = _spectrum(k_classical * (size / np.trace(k_classical)))
    quantum = vectors.T @ (k_quantum * (size / np.trace(k_quantum))) @ vectors
    if regularization == 0 and np.trace(quantum) < size * (1 - 1e-9):
        return math.inf
    # ‖√Q A² √Q‖ = ‖A Q A‖, and A is diagonal in this basis.
    gains = np.sqrt(values) / (values + regularization)
    return math.sqrt(max(0.0, np.linalg.eigvalsh(gains[:, None] * quantum * gains)[-1]))


def optimal_observables(states: Array, one_hot_labels: Array, strength: float) -> Array:
    """For each class, the O that minimizes Σ (<O> - y)² + strength · Tr O², as (2**n, 2**n)."""
    _qubits("states", states, limit=MAX_OPERATOR_QUBITS)
    _check_penalty("strength", strength)
    if one_hot_labels.ndim != 2 or len(one_hot_labels) != len(states):
        raise InputError(
            f"one_hot_labels has shape {one_hot_labels.shape}. It needs ({len(states)}, classes)."
        )
    values, vectors = _spectrum(fidelity_kernel(states, states))
    weights = vectors / (values + strength) @ (vectors.T @ one_hot_labels)
    return np.stack([states.T * weight @ states.conj() for weight in weights.T])


def pauli_weight_shares(observables: Array) -> Array:
    """The share of each operator's Tr O² in strings of weight 0 to n, shape (classes, n + 1)."""
    qubits = _qubits("observables", observables, dimensions=3, limit=MAX_OPERATOR_QUBITS)
    weights: Array = np.zeros(1, dtype=np.intp)
    for _ in range(qubits):
        weights = (weights[:, None] + [0, 1, 1, 1]).ravel()
    shares: list[Array] = []
    for operator in observables:
        tensor = operator.reshape((2,) * (2 * qubits))
        for remaining in range(qubits, 0, -1):
            tensor = np.tensordot(tensor, PAULI_MATRICES, axes=([0, remaining], [2, 1]))
        totals = np.bincount(weights, np.abs(tensor).ravel() ** 2)
        shares.append(totals / (totals.sum() or 1.0))
    return np.array(shares)
