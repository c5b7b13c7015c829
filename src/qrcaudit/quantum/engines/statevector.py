"""The general noiseless engine: any couplings, fields and encoding, on the whole state vector.

    layer = Π_i RX(2 h_i dt) · exp(-i dt E),        E = Σ J_ij z_i z_j + Σ b_i z_i

A layer is one sweep of the kernel. RX is RY between two phase gates, and those of neighbouring
layers cancel. A re-upload joins the RX before it in one gate. Exact evolution is a Chebyshev
series.
"""

from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engines import pure
from qrcaudit.quantum.engines.chebyshev import Chebyshev, terms
from qrcaudit.quantum.engines.sweeps import Sweeps, Turns, diagonal_table, pack
from qrcaudit.quantum.problem import Estimate, Problem


class StateVector(pure.PureEngine):
    name = "statevector"

    def __init__(self, problem: Problem, **options: Any) -> None:
        super().__init__(problem)
        energies = pure.energies(problem.couplings, problem.longitudinal)
        if problem.depth is None:
            self._series = Chebyshev(energies, problem.fields, problem.time)
            return
        step = problem.time / problem.depth
        self._rx = np.cos(step * problem.fields), -1j * np.sin(step * problem.fields)
        phases = np.exp(-1j * step * energies)
        if problem.uploads == 1:
            self._turns = Turns.of(*self._rx)
            # Between two layers, a qubit's diagonals multiply to a number.
            between = self._turns.after[:, 0] * self._turns.before[:, 0]
            self._frame = self._turns.before / between[:, None]
            phases *= between.prod()
        self._diagonal = diagonal_table(phases)

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        return "it holds a pure state, so it has no noise" if problem.noise.in_layers else None

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        qubits, size = problem.qubits, 2.0**problem.qubits
        if problem.depth is None:
            parts = (problem.couplings, problem.fields, problem.longitudinal)
            count = terms(problem.time * sum(float(np.abs(part).sum()) for part in parts))
            evolving = count * (2 * qubits + 4) * min(problem.rounds, 2)
            memory = 112 * size + 8 * pure.CHUNK_BYTES + 40 * count
            seconds = size * (2e-11 * evolving + 6e-9)
        else:
            evolving = problem.depth * (4 * qubits + 6) + 12 * problem.uploads - 6
            memory = 72 * size + 2 * pure.CHUNK_BYTES
            seconds = size * 1e-11 * evolving + 3e-8 * qubits * (problem.uploads - 1)
        measuring = pure.measuring_operations(problem)
        seconds += size * 1.5e-11 * measuring
        spilling = 1 if qubits < 16 else 1.5 if qubits < 20 else 3  # out of one cache, then all
        return Estimate(
            operations=size * (evolving + measuring),
            memory=memory,
            row_seconds=spilling * seconds + 1e-8 * qubits * problem.rounds,
            setup_seconds=2e-4 + 4e-8 * size,
        )

    def _evolution(self, angles: Array) -> tuple[Sweeps, Array]:
        qubits, depth = self.problem.qubits, self.problem.depth
        if depth is None:
            states = self._series.evolve(pure.initial_states(angles))
            return Sweeps.idle(pack(states.real, states.imag), qubits), np.ones((1, qubits, 2))
        alpha, beta = pure.upload_gates(angles)
        if self.problem.uploads > 1:
            return self._reuploading(alpha, beta)
        factors = np.stack([alpha, beta], axis=-1) * self._frame
        tangents = np.broadcast_to(self._turns.tangents, (1, depth, qubits))
        repeats = np.full((1, depth), self._turns.repeats)
        return Sweeps(factors, tangents, repeats, self._diagonal), self._turns.after[None]

    def _reuploading(self, alpha: Array, beta: Array) -> tuple[Sweeps, Array]:
        """From each upload's gates, (rows, uploads, qubits). No upload follows the last layer."""
        initial = np.stack([alpha[:, 0], beta[:, 0]], axis=-1)
        alpha, beta = np.roll(alpha, -1, axis=1), np.roll(beta, -1, axis=1)
        alpha[:, -1], beta[:, -1] = 1, 0
        cos, sin = self._rx
        turns = Turns.of(alpha * cos - beta.conj() * sin, beta * cos + alpha.conj() * sin)
        factors = turns.before * np.concatenate([initial[:, None], turns.after[:, :-1]], axis=1)
        return Sweeps(factors, turns.tangents, turns.repeats, self._diagonal), turns.after[:, -1]
