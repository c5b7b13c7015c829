"""Short, noiseless rewinds as sums of pure states, for many steps at once.

Each replaced qubit splits a pure state in two, so W steps with k such qubits end with 2**(k (W-1))
of them. While those are fewer than the state's dimension, this beats a density matrix.
"""

from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.driven.engines.base import BLOCK_BYTES, DrivenEngine
from qrcaudit.quantum.driven.engines.unitaries import (
    FLOPS,
    NEEDS_UNITARY,
    Outcomes,
    evolution_seconds,
    evolutions,
    in_basis,
)
from qrcaudit.quantum.driven.problem import Problem
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.qubits.strings import power

_LONGEST = 32


def _branches(problem: Problem) -> list[float]:
    """The number of pure states in each step of a window."""
    replaced = int(problem.replaced.sum())
    return [power(2, replaced * step) for step in range(problem.rewind or 1)]


class StateVector(DrivenEngine):
    name = "statevector"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._outcomes = Outcomes(problem)
        size, bases = 2**problem.qubits, self._outcomes.bases
        self._reads = np.empty((problem.nodes, len(bases), size, size), dtype=complex)
        for node, unitary in enumerate(evolutions(problem)):
            for number, basis in enumerate(bases):
                self._reads[node, number] = in_basis(unitary, basis)
        self._step = unitary

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.rewind is None or problem.rewind > _LONGEST:
            return f"it needs a rewind of at most {_LONGEST} steps"
        if problem.disturbed:
            return "it cannot follow the back-action of a measurement"
        return NEEDS_UNITARY if problem.noise.in_layers else None

    @classmethod
    def block(cls, problem: Problem, **options: Any) -> int:
        reads = problem.nodes * len(Outcomes(problem).bases)
        row = power(2, problem.qubits) * (16 * _branches(problem)[-1] + 8 * reads)
        return int(min(1024, 1 + BLOCK_BYTES / row))

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        size, branches = power(2, problem.qubits), _branches(problem)
        reads = problem.nodes * len(Outcomes(problem).bases)
        products = sum(branches[:-1]) + reads * branches[-1]
        turns = sum(branches) * problem.rounds * np.count_nonzero(problem.driven)
        return Estimate(
            operations=size * (8 * size * products + 6 * turns),
            memory=size * (size * (16 * reads + 72) + 96 * branches[-1]) + 6 * BLOCK_BYTES,
            row_seconds=size * (8 * size * products / FLOPS + 5e-9 * products + 1.5e-8 * turns),
            setup_seconds=evolution_seconds(problem),
        )

    def run(self, angles: Array, state: Array | None, seeds: Array | None) -> tuple[Array, Array]:
        known, after = self._with_history(angles, state)
        window, ends = self.problem.rewind or 1, np.arange(len(known) - len(angles), len(known))
        # The first steps of a series have shorter windows.
        windows = [known[None, : end + 1] for end in ends[ends < window - 1]]
        if len(windows) < len(ends):
            windows.append(known[ends[len(windows) :, None] + np.arange(1 - window, 1)])
        return self._outcomes.readings(np.concatenate(list(map(self._read, windows)))), after

    def _read(self, windows: Array) -> Array:
        """The distributions in the last step of each window (rows, steps, rounds, qubits)."""
        rows, size = len(windows), len(self._step)
        vectors = np.zeros((rows, size), dtype=complex)
        vectors[:, 0] = 1
        for step in range(windows.shape[1]):
            if step:
                vectors = self._split(vectors @ self._step.T)
            self._turn(vectors, windows[:, step])
        found = np.empty((rows, *self._reads.shape[:3]))
        for node, basis in np.ndindex(self._reads.shape[:2]):
            parts = (vectors @ self._reads[node, basis].T).view(float).reshape(rows, -1, 2 * size)
            squares = np.einsum("rbk,rbk->rk", parts, parts)
            found[:, node, basis] = squares[:, ::2] + squares[:, 1::2]
        return found.reshape(-1, *found.shape[2:])

    def _split(self, vectors: Array) -> Array:
        """Each state of a replaced qubit becomes a branch, in which that qubit is |0>."""
        for qubit in np.flatnonzero(self.problem.replaced).tolist():
            halves = vectors.reshape(len(vectors), 1 << qubit, 2, -1).swapaxes(1, 2)
            vectors = np.stack([halves, np.zeros_like(halves)], axis=3).reshape(2 * len(halves), -1)
        return vectors

    def _turn(self, vectors: Array, angles: Array) -> None:
        for qubit in np.flatnonzero(self.problem.driven).tolist():
            halves = vectors.reshape(len(angles), -1, 2, vectors.shape[1] >> qubit + 1)
            zero, one = halves[:, :, 0], halves[:, :, 1]
            for index, half in enumerate(angles[:, :, qubit].T[..., None, None] / 2):
                c, s = np.cos(half), np.sin(half)
                if index % 2:
                    zero *= c - 1j * s
                    one *= c + 1j * s
                else:
                    zero[...], one[...] = c * zero - s * one, s * zero + c * one
