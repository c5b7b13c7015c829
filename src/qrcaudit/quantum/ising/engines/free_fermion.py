"""The open chain as free fermions: exact in polynomial time, at any size, depth and time.

A row's covariance matrix is Γ(t) = R Γ(0) Rᵀ, and each Pauli string is a Pfaffian of part of it
(see `majorana`). With light cones w qubits wide, all Z and ZZ cost O(n³ + n w³) a row. A shot in
the Z basis is n measurements of a Gaussian state, which cost O(n³).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.ising.engines import gaussian
from qrcaudit.quantum.ising.engines.majorana import bandwidth, pfaffians_for, rotation
from qrcaudit.quantum.ising.problem import Problem, bloch_vectors
from qrcaudit.quantum.qubits.observables import Z
from qrcaudit.quantum.simd.lanes import LANES
from qrcaudit.quantum.simd.vectors import empty_vectors

_SHOTS_AT_ONCE = 4096


class FreeFermion(Engine[Problem]):
    name = "free-fermion"
    draws_shots = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._rotation = np.ascontiguousarray(rotation(problem))
        self._band = bandwidth(problem)
        if problem.paulis is not None:
            self._plan = pfaffians_for(problem.paulis, self._band)

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if not problem.is_open_chain:
            return "its couplings must form an open chain"
        if problem.longitudinal.any():
            return "longitudinal fields make the fermions interact"
        if problem.noise.in_layers:
            return "it simulates no noise but readout error"
        if problem.uploads > 1:
            return "re-uploaded inputs make the fermions interact"
        if problem.bases is not None and problem.shots is None:
            return "it draws shots, but gives no whole distribution"
        if problem.bases is not None and (problem.bases != Z).any():
            return "it draws shots in the Z basis only"
        return None

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        size, band = 2 * problem.qubits + 1, bandwidth(problem)
        operations = 2.0 * size**2 * min(2 * band + 1, size)
        shots = _shot_count(problem)
        if problem.paulis is None:
            operations += shots * (size**3 / 3 + size**2)
            extra = problem.qubits * (8 * _SHOTS_AT_ONCE + shots)
        else:
            plan = pfaffians_for(problem.paulis, band)
            modes = 2.0 * np.diff(plan.sweeps)
            operations += float((modes**3 + 3 * modes**2).sum()) + len(plan.slots)
            extra = 64 * (len(plan.signs) + len(plan.modes)) + 2 * problem.paulis.nbytes
        return Estimate(
            operations=operations,
            memory=192.0 * size**2 + extra,
            row_seconds=2.6e-11 * operations + problem.qubits * (1.6e-7 + 4e-9 * shots),
            setup_seconds=5e-4 + 1.5e-7 * size**2,
        )

    def expectations(self, angles: Array) -> Array:
        plan, size = self._plan, len(self._rotation)
        values, products = empty_vectors(plan.sweeps[-1]), empty_vectors(len(plan.signs))
        out = np.empty((len(angles), len(plan.signs)))
        for start, gamma, work in self._covariances(angles):
            gaussian.nested_pfaffians(gamma, size, plan.modes, plan.sweeps, work, values)
            gaussian.multiply_factors(values, plan.slots, plan.strings, plan.signs, products)
            out[start : start + LANES] = products.T[: len(angles) - start]
        return out

    def sample(self, angles: Array, seeds: Array) -> Array:
        problem = self.problem
        bits = np.empty((len(angles), _shot_count(problem), problem.qubits), dtype=np.uint8)
        for start, gamma, work in self._covariances(angles):
            for row in range(start, min(start + LANES, len(angles))):
                _draw(gamma[:, :, row - start].copy(), work, int(seeds[row]), bits[row])
        return bits.reshape(len(angles), -1, problem.shots or 0, problem.qubits)

    def _covariances(self, angles: Array) -> Iterator[tuple[int, Array, Array]]:
        """For each LANES rows: the first one's number, their Γ(t), and scratch space as large."""
        size = len(self._rotation)
        gamma, work = empty_vectors(size, size), empty_vectors(size, size)
        bloch = np.pad(bloch_vectors(angles), ((0, -len(angles) % LANES), (0, 0), (0, 0)))
        groups = bloch.reshape(-1, LANES, self.problem.qubits, 3).transpose(0, 2, 3, 1)
        for number, group in enumerate(np.ascontiguousarray(groups, dtype=np.float64)):
            gaussian.evolve_covariance(group, self._rotation, self._band, work, gamma)
            yield number * LANES, gamma, work


def _shot_count(problem: Problem) -> int:
    return 0 if problem.bases is None else len(problem.bases) * (problem.shots or 0)


def _draw(gamma: Array, work: Array, seed: int, bits: Array) -> None:
    """Fill one row's bits (shots, qubits)."""
    random, qubits = np.random.default_rng(seed), bits.shape[1]
    for start in range(0, len(bits), _SHOTS_AT_ONCE):
        part = bits[start : start + _SHOTS_AT_ONCE]
        draws = random.uniform(-1, 1, (-(-len(part) // LANES), qubits, LANES))
        gaussian.measure_bonds(gamma, work, draws)
        part[:] = (draws < 0).transpose(0, 2, 1).reshape(-1, qubits)[: len(part)]
