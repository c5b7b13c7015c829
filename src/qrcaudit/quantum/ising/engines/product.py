"""Qubits that never interact: each is one Bloch vector, at any number of qubits.

A Pauli string's value is the product of its letters' values, and the measured bits are
independent. Exact evolution turns a qubit by 2 t √(h² + b²) about the axis (h, 0, b).
"""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.problem import Engine, Estimate, Problem
from qrcaudit.quantum.qubits.channels import first_upload, layer_count, layer_maps, upload
from qrcaudit.quantum.qubits.strings import factor_table, multiply_factors, power, row_products

_BLOCK_VALUES = 2**15  # intermediate results of this size stay in the cache


class Product(Engine):
    name = "product"
    draws_shots = True

    def __init__(self, problem: Problem, **options: Any) -> None:
        super().__init__(problem)
        if problem.depth is None:
            self._step = self._last = _exact_maps(problem)
        else:
            self._step = layer_maps(problem)
            self._last = np.linalg.matrix_power(self._step, problem.depth - problem.uploads + 1)
        if problem.paulis is not None:
            factors: list[list[int]] = [[] for _ in problem.paulis]
            strings, qubits = problem.paulis.nonzero()
            places = 4 * qubits + problem.paulis[strings, qubits]
            for string, place in zip(strings.tolist(), places.tolist(), strict=True):
                factors[string].append(place)
            self._factors = factor_table(factors)

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.time and problem.couplings.any():
            return "it needs qubits that are not coupled, or a time of 0"
        if problem.time and problem.depth is None and problem.noise.in_layers:
            return "noise acts after each layer, so it needs a depth"
        if problem.uploads > layer_count(problem):
            return "re-uploading needs a depth"
        return None

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        qubits = problem.qubits
        turns = qubits * problem.uploads * problem.rounds
        operations = 8.0 * turns + (18 * qubits * problem.uploads if problem.time else 0)
        if problem.bases is None:
            values = float(np.count_nonzero(np.asarray(problem.paulis)))
        elif problem.shots is None:
            values = len(problem.bases) * power(2, qubits)
        else:
            values = float(len(problem.bases) * problem.shots * qubits)
        seconds = 8e-9 * turns + 1.5e-9 * values + (0 if problem.shots is None else 1e-5)
        setup = 1e-4 + (0 if problem.paulis is None else 1e-6 * values)
        return Estimate(operations + values, 8 * (4 * _BLOCK_VALUES + 2 * values), seconds, setup)

    def expectations(self, angles: Array) -> Array:
        width = self._factors.shape[1]
        values = np.empty((len(angles), width))
        step = max(32, _BLOCK_VALUES // width)
        for start in range(0, len(angles), step):
            vectors = self._evolve(angles[start : start + step])
            letters = vectors.reshape(-1, vectors.shape[2])
            values[start : start + step] = multiply_factors(letters, self._factors)
        return values

    def probabilities(self, angles: Array) -> Array:
        ones = self._chances_of_one(angles)
        rows, settings, qubits = ones.shape
        values = np.empty((rows * settings, 2**qubits))
        each = ones.reshape(-1, qubits).T
        step = max(1, _BLOCK_VALUES >> qubits)
        for start in range(0, len(values), step):
            block = each[:, start : start + step]
            values[start : start + step] = row_products(np.stack([1 - block, block], axis=1)).T
        return values.reshape(rows, settings, 2**qubits)

    def sample(self, angles: Array, seeds: Array) -> Array:
        ones = self._chances_of_one(angles)
        rows, settings, qubits = ones.shape
        # Shots lie last in memory, so that each comparison runs along a long axis.
        bits = np.empty((rows, settings, qubits, self.problem.shots or 0), dtype=bool)
        uniform = np.empty(bits.shape[1:])
        for row, seed in enumerate(seeds.tolist()):
            np.random.Generator(np.random.SFC64(seed)).random(out=uniform)
            np.less(uniform, ones[row, :, :, None], out=bits[row])
        return bits.view(np.uint8).swapaxes(2, 3)

    def _evolve(self, angles: Array) -> Array:
        """The final (1, x, y, z), shape (qubits, 4, rows)."""
        uploads = np.ascontiguousarray(angles.transpose(1, 2, 3, 0))
        vectors = first_upload(uploads[0]).swapaxes(0, 1)
        for rounds in uploads[1:]:
            vectors = _apply(self._step, vectors)
            upload(vectors.swapaxes(0, 1), rounds)
        return _apply(self._last, vectors)

    def _chances_of_one(self, angles: Array) -> Array:
        """Shape (rows, settings, qubits)."""
        along = self._evolve(angles)[np.arange(self.problem.qubits), self.problem.bases]
        return np.clip(0.5 - 0.5 * along, 0, 1).transpose(2, 0, 1)


def _apply(maps: Array, vectors: Array) -> Array:
    # BLAS would round a row differently at the edge of a block.
    return np.einsum("qij,qjr->qir", maps, vectors)


def _exact_maps(problem: Problem) -> Array:
    axes = np.stack([problem.fields, np.zeros(problem.qubits), problem.longitudinal], axis=1)
    maps = np.tile(np.eye(4), (problem.qubits, 1, 1))
    maps[:, 1:, 1:] = Rotation.from_rotvec(2 * problem.time * axes).as_matrix()
    return maps
