"""The general noiseless engine: any couplings, fields and encoding, on the whole state vector.

    layer = Π_i RX(2 h_i dt) · exp(-i dt E),        E = Σ J_ij z_i z_j + Σ b_i z_i

A layer is one sweep of the kernel. RX is RY between two phase gates, and those of neighbouring
layers cancel. A re-upload joins the RX before it in one gate. Exact evolution is a Chebyshev
expansion.
"""

from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.ising.engines import channels, pure
from qrcaudit.quantum.ising.engines.chebyshev import Chebyshev, terms
from qrcaudit.quantum.ising.engines.rotations import Rotations, uploaded
from qrcaudit.quantum.ising.engines.sweeps import Sweeps, diagonal_tables, pack, scaling
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.simd.lanes import LANE_BITS


class StateVector(pure.PureEngine):
    name = "statevector"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        energies = channels.energies(problem.couplings, problem.longitudinal)
        if problem.depth is None:
            self._expansion = Chebyshev(energies, problem.fields, problem.time)
            return
        step = problem.time / problem.depth
        rx = np.stack([np.cos(step * problem.fields), -1j * np.sin(step * problem.fields)], axis=1)
        phases = np.exp(-1j * step * energies)
        self._start, self._weights = pure.ground(problem.qubits), np.ones(1)
        if problem.uploads > 1:
            self._start = np.concatenate([self._start, np.tile(rx, (problem.depth, 1, 1))])
            self._diagonals = diagonal_tables(phases)
            return
        self._rotations = Rotations.of(np.broadcast_to(rx, (1, problem.depth, *rx.shape)))
        before, after = self._rotations.before[0, 0], self._rotations.after[0, 0]
        between = (after[:, 0] * before[:, 0]).prod()  # a qubit's two diagonals make a number
        scales = scaling(self._rotations.tangents[0, 0])
        first = phases * pure.kronecker((before * scales)[None])[0]
        self._owed = (after / scales)[None]
        if (scales != 1).any():
            self._weights = pure.kronecker(scales[None, :-LANE_BITS] ** -2)[0]
        phases *= between
        self._diagonals = diagonal_tables(first, phases)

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
            seconds = size * (1.4e-11 * evolving + 6e-9)
        else:
            evolving = problem.depth * (4 * qubits + 6) + 12 * problem.uploads - 6
            memory = 104 * size + 2 * pure.CHUNK_BYTES
            seconds = size * 1.3e-11 * evolving + 2e-8 * qubits * (problem.uploads - 1)
        measuring = pure.measuring_operations(problem)
        seconds += size * 1.5e-11 * measuring
        spilling = 1 if qubits < 18 else 1.4 if qubits < 20 else 3  # out of the caches
        return Estimate(
            operations=size * (evolving + measuring),
            memory=memory,
            row_seconds=spilling * seconds + 1e-8 * qubits * problem.rounds,
            setup_seconds=2e-4 + 4e-8 * size,
        )

    def _evolution(self, angles: Array) -> tuple[Sweeps, Array]:
        qubits, depth = self.problem.qubits, self.problem.depth
        if depth is None:
            states = self._expansion.evolve(pure.initial_states(angles))
            return Sweeps.idle(pack(states.real, states.imag), qubits), np.ones((1, qubits, 2))
        if self.problem.uploads == 1:
            rotations, factors, owed = self._rotations, uploaded(angles, self._start), self._owed
        else:
            # The last layer's RX has no upload after it, which is an upload of zeros.
            angles = np.concatenate([angles, np.zeros_like(angles[:, :1])], axis=1)
            gates = uploaded(angles, self._start)
            rotations = Rotations.of(gates[:, 1:])
            factors = rotations.before
            factors[:, 0] *= gates[:, 0]
            factors[:, 1:] *= rotations.after[:, :-1]
            owed = rotations.after[:, -1]
        real = self.problem.uploads == self.problem.rounds == 1
        turns = rotations.tangents, rotations.repeats
        return Sweeps(factors, *turns, self._diagonals, real=real, weights=self._weights), owed
