"""The Heisenberg engine at half the reading, where flipping all qubits is a symmetry.

Σ J ZZ + Σ h X commutes with X ⊗ ... ⊗ X, which reverses the order of a matrix's entries. So the
second half of an evolved string is its first half backwards, with a sign for each Y and Z in it.
Only the first halves are kept, and the state is folded onto them.
"""

from dataclasses import replace

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import kernel
from qrcaudit.quantum.driven.engines.reduced import Heisenberg
from qrcaudit.quantum.driven.problem import Problem
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.qubits.observables import Y
from qrcaudit.quantum.qubits.strings import power


class Parity(Heisenberg):
    name = "parity"

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.hamiltonian != "zz+x" or problem.longitudinal.any():
            return "it needs hamiltonian='zz+x' without longitudinal fields"
        if problem.paulis is None:
            return "it gives expectation values only, not outcomes or shots"
        one_input = problem.replaced.sum() == (problem.replaced & problem.driven).sum() == 1
        if not one_input or problem.rounds > 1 or problem.qubits == 1:
            return "it needs a single input, which replaces one of several qubits, and no reset"
        return super().refusal(problem)

    @classmethod
    def _reading_cost(cls, problem: Problem) -> Estimate:
        whole, area = super()._reading_cost(problem), power(4, problem.qubits - 1)
        return replace(
            whole,
            operations=whole.operations / 2 + 9 * area,
            memory=whole.memory / 2 + 12 * area * cls.block(problem),
            row_seconds=whole.row_seconds / 2 + 1e-9 * area,
        )

    def _prepare(self) -> None:
        odd = np.count_nonzero(np.asarray(self.problem.paulis) >= Y, axis=1) % 2
        self._evens = np.count_nonzero(odd == 0) * self.problem.nodes
        self._places = np.argsort(np.argsort(odd, kind="stable"))  # the even strings come first
        self._forms = np.empty((len(odd), self.problem.nodes, 3, self._size // 2, self._size))

    def _learn(self, node: int, basis: int, images: Array) -> None:
        for strings, forms in self._operators(basis, images):
            blocks = forms.reshape(-1, 2, self._size, 2, self._size)[:, :, : self._size // 2]
            terms = blocks[:, 0, :, 0], blocks[:, 0, :, 1] + blocks[:, 1, :, 0], blocks[:, 1, :, 1]
            self._forms[self._places[strings], node] = np.stack(terms, axis=1)

    def _readings(self, kept: tuple[Array, Array], seeds: Array | None) -> Array:
        states, vectors = kept
        rows, nodes = len(states), self.problem.nodes
        forms = self._forms.reshape(len(self._places) * nodes, -1)
        folded, values = np.empty((rows, forms.shape[1])), np.empty((rows, len(forms)))
        for sign, part in (1.0, slice(self._evens)), (-1.0, slice(self._evens, None)):
            if len(forms[part]):
                _fold(states.reshape(rows, -1), vectors, sign, folded)
                np.matmul(folded, forms[part].T, out=values[:, part])
        by_node = values.reshape(rows, -1, nodes).swapaxes(1, 2)
        return by_node.take(self._places, axis=2).reshape(rows * nodes, -1)


@kernel
def _fold(states: Array, vectors: Array, sign: float, out: Array) -> None:
    """What multiplies the first halves of the blocks 00, 01 + 10 and 11."""
    half = states.shape[1] // 2
    for row in range(len(states)):
        c, s = vectors[row, 0].real, vectors[row, 1].real
        for k in range(half):
            here, mirrored = states[row, k], sign * states[row, np.uint64(2 * half - 1 - k)]
            out[row, k] = c * c * here + s * s * mirrored
            out[row, np.uint64(half + k)] = c * s * (here + mirrored)
            out[row, np.uint64(2 * half + k)] = s * s * here + c * c * mirrored
