"""A product state that carries over: one Bloch vector a qubit, at any number of qubits.

The blocks of gates are those of the static mean-field engine. Steps cannot be run side by side, so
the blocks become tables for all steps at once, and a kernel then takes the vectors through them.
"""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import kernel
from qrcaudit.quantum.circuit.blocks import NO_INPUTS
from qrcaudit.quantum.circuit.driven.stepper import Stepper, StepProblem
from qrcaudit.quantum.circuit.engines.cuts import Block
from qrcaudit.quantum.circuit.engines.exact import CircuitProduct
from qrcaudit.quantum.circuit.engines.mean_field import CircuitMeanField, parts_of
from qrcaudit.quantum.driven.engines.base import read_spins
from qrcaudit.quantum.driven.settings import checked_damping
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.qubits.product import ProductEngine

_ZERO = np.array([1.0, 0.0, 0.0, 1.0])  # |0>, as (1, x, y, z)
_TABULATED = 3  # the most qubits in a block
_TABLE_VALUES = 1 << 18
_CALL_SECONDS = 1e-4


class _Reader(ProductEngine[StepProblem]):
    """Its rows are the final vectors themselves, shape (rows, qubits, 4)."""

    @classmethod
    def refusal(cls, problem: StepProblem) -> str | None:
        return None

    def _evolve(self, inputs: Array) -> Array:
        return np.ascontiguousarray(inputs.transpose(1, 2, 0))


class MeanField(Stepper):
    name = "mean-field"
    exact = False
    draws_shots = True
    takes: ClassVar[tuple[str, ...]] = (
        "damping",
    )  # the chance that a qubit is reset between steps

    def __init__(self, problem: StepProblem, **options: Any) -> None:
        super().__init__(problem)
        self._gates, self._reader = CircuitMeanField(problem), _Reader(problem)
        self._damping = np.full(problem.qubits, checked_damping(**options))
        self._damping[list(problem.circuit.resets)] = 1
        self._tabulated = not problem.rewind and all(map(_fits_a_table, self._gates.parts))
        if self._tabulated:
            self._plan_tables()

    @classmethod
    def refusal(cls, problem: StepProblem) -> str | None:
        return None

    @classmethod
    def estimate(cls, problem: StepProblem, **options: Any) -> Estimate:
        checked_damping(**options)
        once, parts = CircuitMeanField.estimate(problem), parts_of(problem)
        runs, seconds = problem.rewind or 1, 4 * once.row_seconds
        if not problem.rewind and not all(map(_fits_a_table, parts)):
            seconds += _CALL_SECONDS * len(parts)
        return replace(
            once,
            operations=runs * once.operations,
            memory=once.memory + 256 * _TABLE_VALUES,
            row_seconds=runs * seconds,
        )

    def _plan_tables(self) -> None:
        """A block's line: its size, whether its table varies, where that starts, its qubits."""
        parts = self._gates.parts
        self._lines = np.zeros((len(parts), 3 + _TABULATED), dtype=np.int64)
        kinds: tuple[list[Block], list[Block]] = [], []
        ends = [0, 0]
        for line, part in zip(self._lines, parts, strict=True):
            count, varies = len(part.qubits), int(any(gate.varies for gate in part.gates))
            line[: 3 + count] = count, varies, ends[varies], *part.qubits
            kinds[varies].append(part)
            ends[varies] += 3 * count * 4**count
        self._fixed, self._varying = self._tables(kinds[0], NO_INPUTS)[0], kinds[1]
        self._rows = 1 + _TABLE_VALUES // max(ends[1], 1)

    def _tables(self, parts: list[Block], inputs: Array) -> Array:
        tables = (np.moveaxis(self._gates.table(part, inputs)[:, 1:], 2, 0) for part in parts)
        flat = [np.empty((len(inputs), 0)), *(each.reshape(len(inputs), -1) for each in tables)]
        return np.ascontiguousarray(np.hstack(flat))

    def _carried(self, inputs: Array, state: Array | None) -> tuple[Array, Array]:
        now = np.tile(_ZERO, (self.problem.qubits, 1)) if state is None else state.copy()
        kept = np.empty((len(inputs), *now.shape))
        if self._tabulated:
            for start in range(0, len(inputs), self._rows):
                rows = slice(start, start + self._rows)
                varying = self._tables(self._varying, inputs[rows])
                _through_tables(now, self._damping, self._lines, self._fixed, varying, kept[rows])
            return kept, now
        for step, row in enumerate(inputs):
            self._damp(now[..., None])
            kept[step] = self._gates.advance(now[..., None], row[None])[..., 0]
        return kept, now

    def _rewound(self, inputs: Array, runs: Array) -> Array:
        vectors = np.tile(_ZERO[:, None], (self.problem.qubits, 1, len(runs)))
        for rows in runs.T:
            vectors[..., rows == 0] = _ZERO[:, None]
            self._damp(vectors)
            self._gates.advance(vectors, inputs[rows])
        return vectors.transpose(2, 0, 1)

    def _damp(self, vectors: Array) -> None:
        """In place, on (qubits, 4, rows). A reset is a damping of 1."""
        vectors[:, 1:] *= 1 - self._damping[:, None, None]
        vectors[:, 3] += self._damping[:, None]

    def _readings(self, kept: Array, seeds: Array | None) -> Array:
        return read_spins(self._reader, self.problem, kept, seeds)


class Product(MeanField):
    """With no multi-qubit gate there is no correlation to drop."""

    name = "product"
    exact = True
    takes = ()

    @classmethod
    def refusal(cls, problem: StepProblem) -> str | None:
        return CircuitProduct.refusal(problem)

    @classmethod
    def preferred(cls, problem: StepProblem) -> bool:
        return cls.refusal(problem) is None


def _fits_a_table(part: Block) -> bool:
    return not part.closed and len(part.qubits) <= _TABULATED


@kernel
def _through_tables(
    now: Array, damping: Array, lines: Array, fixed: Array, varying: Array, out: Array
) -> None:
    terms = np.empty(4**_TABULATED)
    for step in range(len(out)):
        for qubit in range(len(now)):
            for letter in range(1, 4):
                now[qubit, letter] *= 1 - damping[qubit]
            now[qubit, 3] += damping[qubit]
        for line in lines:
            table, at = varying[step] if line[1] else fixed, line[2]
            terms[0], size = 1.0, 1
            for place in range(line[0]):
                for term in range(4 * size - 1, -1, -1):
                    terms[term] = terms[term >> 2] * now[line[3 + place], term & 3]
                size *= 4
            for place in range(line[0]):
                for letter in range(1, 4):
                    total = 0.0
                    for term in range(size):
                        total += table[at + term] * terms[term]
                    now[line[3 + place], letter] = total
                    at += size
        for qubit in range(len(now)):
            for letter in range(4):
                out[step, qubit, letter] = now[qubit, letter]
