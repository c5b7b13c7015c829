"""Exact evolution from one diagonalization, which serves every time and every row.

    ψ(t) = V exp(-i E t) Vᵀ ψ(0),        H = V diag(E) Vᵀ, real

Without longitudinal fields H commutes with Π X_i, which reverses the order of the amplitudes.
It then splits into two blocks of half the size, on the even and the odd states.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.ising.engines import channels, pure
from qrcaudit.quantum.ising.engines.sweeps import Sweeps, pack
from qrcaudit.quantum.ising.problem import Problem

_GEMM_ROWS = 128  # fewer would leave the products waiting for memory


class Diagonalization(pure.PureEngine):
    name = "diagonalization"
    shares_setup = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._chunk = max(self._chunk, _GEMM_ROWS)
        energies = channels.energies(problem.couplings, problem.longitudinal)
        split = not problem.longitudinal.any()
        spectra = _spectra(energies.tobytes(), tuple(problem.fields.tolist()), split)
        # Going to the even and odd states and back doubles a vector.
        self._blocks = [
            (vectors, np.exp(-1j * problem.time * values) / len(spectra))
            for values, vectors in spectra
        ]

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.depth is not None:
            return "it computes exact evolution, which is depth=None"
        return "it holds a pure state, so it has no noise" if problem.noise.in_layers else None

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        size = 2.0**problem.qubits
        blocks = 1 if problem.longitudinal.any() else 2
        side = size / blocks
        operations = size * (side * (6 if problem.rounds == 1 else 8))
        measuring = size * pure.measuring_operations(problem)
        return Estimate(
            operations=operations + measuring,
            memory=8 * (blocks + 4) * side * side + 96 * _GEMM_ROWS * size + 6 * pure.CHUNK_BYTES,
            row_seconds=1.5e-11 * operations + 1.5e-11 * measuring + 1e-8 * size + 1e-7,
            setup_seconds=3e-4 + blocks * side * side * (6e-8 + 8e-11 * side),
        )

    def _evolution(self, angles: Array) -> tuple[Sweeps, Array]:
        states = pure.initial_states(angles)
        if len(self._blocks) == 1:
            real, imaginary = _propagated(states, *self._blocks[0])
        else:
            half = states.shape[1] // 2
            upper, lower = states[:, :half], states[:, : half - 1 : -1]
            even = _propagated(upper + lower, *self._blocks[0])
            odd = _propagated(upper - lower, *self._blocks[1])
            real, imaginary = np.concatenate([even + odd, (even - odd)[..., ::-1]], axis=-1)
        qubits = self.problem.qubits
        return Sweeps.idle(pack(real, imaginary), qubits), np.ones((1, qubits, 2))


def _propagated(states: Array, vectors: Array, phases: Array) -> Array:
    """The real and imaginary parts after the time, (2, rows, size), by real products alone."""
    weights = np.ascontiguousarray(states.real) @ vectors
    if np.iscomplexobj(states):
        weights = weights + 1j * (np.ascontiguousarray(states.imag) @ vectors)
    weights = weights * phases
    return (np.concatenate([weights.real, weights.imag]) @ vectors.T).reshape(2, *states.shape)


@lru_cache(maxsize=1)
def _spectra(energies: bytes, fields: tuple[float, ...], split: bool) -> list[tuple[Array, Array]]:
    """Each block's eigenvalues and eigenvectors."""
    diagonal = np.frombuffer(energies)
    index = np.arange(len(diagonal) // 2 if split else len(diagonal))
    spectra = []
    for parity in (1, -1) if split else (0,):
        block = np.diag(diagonal[index])
        for bit, field in enumerate(fields[::-1]):
            if 1 << bit < len(index):
                block[index, index ^ 1 << bit] += field
            else:  # within a block, X_0 acts as the parity times X on all other qubits
                block[index, index[::-1]] += parity * field
        values, vectors = np.linalg.eigh(block)
        spectra.append((values, vectors))
    return spectra
