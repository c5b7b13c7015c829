"""Observables evolved backwards once, so that a row costs only a contraction.

    <O> = Σ_P c_P Π_i r_i[P_i],    c_P = tr(P E†(O)) / 2^n

E is the noisy circuit and r_i = (1, x, y, z) is qubit i's input. Inputs made by RY alone have
y = 0, which leaves 3^n terms. Without damping and longitudinal fields, E keeps the parity of a
string's number of letters Y and Z. An even and an odd observable then share one evolution and
one column of coefficients, and each needs half of the terms.
"""

from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.ising.engines.channels import (
    NEEDS_LAYERS,
    first_upload,
    layer_count,
    layer_maps,
)
from qrcaudit.quantum.ising.engines.hermitian import (
    Matrices,
    Traces,
    coupling_phases,
    lane_maps,
    layer_cost,
    string_codes,
)
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.qubits.strings import (
    distributions,
    power,
    row_products,
    string_count,
    wanted_strings,
)
from qrcaudit.quantum.simd.lanes import LANES

_BLOCK_ROWS = 128
_ODD_BITS = 0x2AAAAAAAAAAAAAAA  # set in the digits of Y and Z


class Heisenberg(Engine[Problem]):
    name = "heisenberg"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._letters = _input_letters(problem)
        strings = wanted_strings(problem)
        codes, first, self._order = np.unique(
            string_codes(strings), return_index=True, return_inverse=True
        )
        self._classes = _by_parity(codes, problem)
        self._head = _head_qubits(problem, len(codes))
        heads = _monomial_codes(self._letters, self._head)
        tails = _monomial_codes(self._letters, problem.qubits - self._head)
        self._heads, self._tails = _by_parity(heads, problem), _by_parity(tails, problem)

        parities = [(h, t) for h in range(len(self._heads)) for t in range(len(self._tails))]
        shift = 2 * (problem.qubits - self._head)
        terms = [heads[self._heads[h], None] << shift | tails[self._tails[t]] for h, t in parities]
        table = _coefficients(
            problem,
            [strings[first[members]] for members in self._classes],
            np.concatenate(terms, axis=None),
        )
        self._blocks = []
        ends = np.cumsum([block.size for block in terms])
        for (h, t), block, end in zip(parities, terms, ends, strict=True):
            columns = table[end - block.size : end, : len(self._classes[h ^ t])]
            if columns.size:
                self._blocks.append((h, t, columns.reshape(len(block), -1)))

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.depth is None:
            return NEEDS_LAYERS
        return "re-uploading makes the circuit differ by row" if problem.uploads > 1 else None

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        qubits, values = problem.qubits, string_count(problem)
        letters = len(_input_letters(problem))
        terms, columns = power(letters, qubits), _columns(problem)
        products = terms * values / (2 if _keeps_parity(problem) else 1)
        head = power(letters, _head_qubits(problem, values))
        moved = 3 * head + terms / head * values + 4 * values
        _, a_layer = layer_cost(qubits)
        return Estimate(
            operations=2 * products + moved,
            memory=table_bytes(problem)
            + 8 * (LANES * power(4, qubits) + 6 * terms + _BLOCK_ROWS * moved),
            row_seconds=4e-11 * products + 6e-10 * moved + 3e-7,
            setup_seconds=5e-4
            + columns * (layer_count(problem) * a_layer + 2e-9 * terms + 1e-5)
            + 4e-8 * terms,
        )

    def expectations(self, angles: Array) -> Array:
        values = np.empty((len(angles), len(self._order)))
        for start in range(0, len(angles), _BLOCK_ROWS):
            block = self._contract(angles[start : start + _BLOCK_ROWS, 0])
            values[start : start + _BLOCK_ROWS] = block[self._order].T
        return values

    def probabilities(self, angles: Array) -> Array:
        return distributions(self.expectations(angles), self.problem.qubits)

    def _contract(self, angles: Array) -> Array:
        """A matrix product over the leading qubits, then a small sum over the rest."""
        vectors = first_upload(angles.transpose(1, 2, 0))[self._letters].swapaxes(0, 1)
        head, tail = row_products(vectors[: self._head]), row_products(vectors[self._head :])
        heads, tails = [head[h] for h in self._heads], [tail[t] for t in self._tails]
        values = np.zeros((sum(map(len, self._classes)), len(angles)))
        for h, t, coefficients in self._blocks:
            partial = (coefficients.T @ heads[h]).reshape(len(tails[t]), -1, len(angles))
            values[self._classes[h ^ t]] += np.einsum("tmr,tr->mr", partial, tails[t])
        return values


def table_bytes(problem: Problem) -> float:
    """The most memory that the coefficients keep once the set-up is over."""
    return 16 * _columns(problem) * power(len(_input_letters(problem)), problem.qubits)


def _columns(problem: Problem) -> float:
    count = string_count(problem)
    if _keeps_parity(problem):
        odd = count / 2
        if problem.paulis is not None:
            odd = float(np.count_nonzero((problem.paulis >= 2).sum(axis=1) % 2))
        count = max(odd, count - odd)
    return LANES * -(-count // LANES)


def _coefficients(problem: Problem, classes: list[Array], codes: Array) -> Array:
    """c_P for each code; column k belongs to the sum of each class's k-th string."""
    groups = -(-max(map(len, classes)) // LANES)
    maps = layer_maps(problem)
    # The last layer's maps leave each string a product, which needs no sweep.
    vectors = np.zeros((problem.qubits, 4, 2, groups * LANES))
    for term, strings in enumerate(classes):
        rotated = maps[np.arange(problem.qubits), strings]
        vectors[:, :, term, : len(strings)] = rotated.transpose(1, 2, 0)
    adjoints = lane_maps(maps.swapaxes(1, 2)[..., None])
    phases = coupling_phases(problem).conj()
    traces = Traces(codes, groups * np.arange(len(codes)))
    matrices = Matrices(problem.qubits)
    table = np.empty(len(codes) * groups * LANES)
    for start in range(0, groups * LANES, LANES):
        matrices.prepare(vectors[..., start : start + LANES])
        for _ in range(layer_count(problem) - 1):
            matrices.layer(phases, adjoints)
        matrices.layer(phases, None)
        matrices.write(traces, table[start:])
    return table.reshape(len(codes), -1)


def _input_letters(problem: Problem) -> list[int]:
    return [0, 1, 3] if problem.rounds == 1 else [0, 1, 2, 3]


def _keeps_parity(problem: Problem) -> bool:
    return not (problem.longitudinal.any() or problem.noise.damping.any())


def _by_parity(codes: Array, problem: Problem) -> list[Array]:
    """The positions of the even and of the odd strings, or all in one class."""
    if not _keeps_parity(problem):
        return [np.arange(len(codes))]
    odd = np.bitwise_count(codes & _ODD_BITS) & 1
    return [np.flatnonzero(odd == 0), np.flatnonzero(odd)]


def _monomial_codes(letters: list[int], qubits: int) -> Array:
    """The strings of input letters, in the order of `row_products`."""
    codes = np.zeros(1, dtype=np.intp)
    for _ in range(qubits):
        codes = np.add.outer(4 * codes, letters).reshape(-1)
    return codes


def _head_qubits(problem: Problem, values: float) -> int:
    """The split that moves the fewest numbers outside the matrix product."""
    letters, qubits = len(_input_letters(problem)), problem.qubits
    return min(
        range(1, qubits + 1),
        key=lambda head: 2 * power(letters, head) + values * power(letters, qubits - head),
    )
