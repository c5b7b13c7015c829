"""Qubits that never interact: each is one Bloch vector, at any number of qubits.

A Pauli string's value is the product of its letters' values, and the measured bits are independent.
"""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.problem import R, Request
from qrcaudit.quantum.qubits.strings import factor_table, multiply_factors, power, row_products

_BLOCK_VALUES = 2**15  # intermediate results of this size stay in the cache
_SCHMIDT_TOLERANCE = 1e-9


def is_product(states: Array) -> bool:
    """Whether in all pure states (rows, 2**qubits) no qubit has a second Schmidt coefficient."""
    rows, size = states.shape
    for qubit in range(size.bit_length() - 1 if size > 2 else 0):
        halves = states.reshape(rows, 1 << qubit, 2, -1).swapaxes(2, 3).reshape(rows, -1, 2)
        if np.linalg.svd(halves, compute_uv=False)[:, 1].max() > _SCHMIDT_TOLERANCE:
            return False
    return True


def reading_estimate(problem: Request) -> Estimate:
    """What it takes to get values, distributions or shots from the final Bloch vectors."""
    if problem.bases is None:
        values = float(np.count_nonzero(np.asarray(problem.paulis)))
    elif problem.shots is None:
        values = len(problem.bases) * power(2, problem.qubits)
    else:
        values = float(len(problem.bases) * problem.shots * problem.qubits)
    seconds = 1.5e-9 * values + (0 if problem.shots is None else 1e-5)
    setup = 1e-4 + (0 if problem.paulis is None else 1e-6 * values)
    return Estimate(values, 8 * (4 * _BLOCK_VALUES + 2 * values), seconds, setup)


class ProductOutcomes(Engine[R]):
    """Distributions and shots, for any engine that ends with one Bloch vector a qubit."""

    draws_shots = True

    @abstractmethod
    def _evolve(self, inputs: Array) -> Array:
        """The final (1, x, y, z), shape (qubits, 4, rows)."""

    def probabilities(self, inputs: Array) -> Array:
        ones = self._chances_of_one(inputs)
        rows, settings, qubits = ones.shape
        values = np.empty((rows * settings, 2**qubits))
        each = ones.reshape(-1, qubits).T
        step = max(1, _BLOCK_VALUES >> qubits)
        for start in range(0, len(values), step):
            block = each[:, start : start + step]
            values[start : start + step] = row_products(np.stack([1 - block, block], axis=1)).T
        return values.reshape(rows, settings, 2**qubits)

    def sample(self, inputs: Array, seeds: Array) -> Array:
        ones = self._chances_of_one(inputs)
        rows, settings, qubits = ones.shape
        # Shots lie last in memory, so that each comparison runs along a long axis.
        bits = np.empty((rows, settings, qubits, self.problem.shots or 0), dtype=bool)
        uniform = np.empty(bits.shape[1:])
        for row, seed in enumerate(seeds.tolist()):
            np.random.Generator(np.random.SFC64(seed)).random(out=uniform)
            np.less(uniform, ones[row, :, :, None], out=bits[row])
        return bits.view(np.uint8).swapaxes(2, 3)

    def _chances_of_one(self, inputs: Array) -> Array:
        """Shape (rows, settings, qubits)."""
        along = self._evolve(inputs)[np.arange(self.problem.qubits), self.problem.bases]
        return np.clip(0.5 - 0.5 * along, 0, 1).transpose(2, 0, 1)


class ProductEngine(ProductOutcomes[R]):
    name = "product"

    def __init__(self, problem: R, **options: Any) -> None:
        super().__init__(problem)
        if problem.paulis is not None:
            factors: list[list[int]] = [[] for _ in problem.paulis]
            strings, qubits = problem.paulis.nonzero()
            places = 4 * qubits + problem.paulis[strings, qubits]
            for string, place in zip(strings.tolist(), places.tolist(), strict=True):
                factors[string].append(place)
            self._factors = factor_table(factors)

    @classmethod
    def _work(cls, problem: R) -> tuple[int, int]:
        """The rotations by inputs, and the fixed maps, that are counted for each qubit."""
        return 1, 0

    @classmethod
    def estimate(cls, problem: R, **options: Any) -> Estimate:
        rotations, maps = (problem.qubits * count for count in cls._work(problem))
        reading = reading_estimate(problem)
        return replace(
            reading,
            operations=8.0 * rotations + 18 * maps + reading.operations,
            row_seconds=8e-9 * rotations + reading.row_seconds,
        )

    def expectations(self, inputs: Array) -> Array:
        width = self._factors.shape[1]
        values = np.empty((len(inputs), width))
        step = max(32, _BLOCK_VALUES // width)
        for start in range(0, len(inputs), step):
            values[start : start + step] = self._values(self._evolve(inputs[start : start + step]))
        return values

    def _values(self, vectors: Array) -> Array:
        """The strings' values (rows, strings) from the result of `_evolve`."""
        return multiply_factors(vectors.reshape(-1, vectors.shape[2]), self._factors)
