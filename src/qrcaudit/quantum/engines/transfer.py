"""An open chain of any length, contracted along the chain instead of along time.

A path gives a qubit's (ket, bra) bits at each of the L layers, so there are 4^L. A value is

    Σ_paths Π_i W_i[p_i] Π_i K_i[p_i, p_(i+1)]
    W_i[p] = ρ_i[p_1] S_i[p_1, p_2] ... S_i[p_(L-1), p_L] O_i[p_L]
    K_i[p, q] = Π_layers exp(-i J_i dt (z_p z_q - z'_p z'_q))

S is the qubit's map between two layers, noise and uploads included, and O its measured operator
taken back through the last one. The sum runs site by site from both ends, exactly, at a cost of
L 4^L a site. It needs almost no set-up, whatever the encoding.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engines.channels import (
    NEEDS_LAYERS,
    PAULI_MATRICES,
    first_upload,
    layer_count,
    layer_maps,
    maps_with_uploads,
)
from qrcaudit.quantum.engines.hermitian_kernel import transposed
from qrcaudit.quantum.engines.lanes import LANES, aligned
from qrcaudit.quantum.engines.strings import power, string_count
from qrcaudit.quantum.engines.transfer_kernel import ADVANCE, CLOSE, TILE, join_all, run_steps
from qrcaudit.quantum.engines.transfer_plan import Plan, plan_outcomes, plan_strings
from qrcaudit.quantum.problem import Engine, Estimate, Problem

_ENTRIES = PAULI_MATRICES.reshape(4, 4).T / 2  # from (1, x, y, z) to a matrix's entries
_COMPONENTS = PAULI_MATRICES.reshape(4, 4).conj()  # and back
# From a map's 16 numbers to the real and imaginary parts of S[from, to].
_LINKS = np.einsum("ti,jf->ftij", _ENTRIES, _COMPONENTS).reshape(16, 16)
_BLOCK_VALUES = 2**15


class ChainTransfer(Engine):
    name = "chain-transfer"

    def __init__(self, problem: Problem, **options: Any) -> None:
        super().__init__(problem)
        self._layers = layer_count(problem)
        self._maps = layer_maps(problem)
        turns = 2 * np.diagonal(problem.couplings, 1) * problem.time / self._layers
        self._bonds = np.exp(1j * turns)
        self._plan = _plan(problem)
        self._pairs = _pairs(self._layers)
        ends = self._maps @ _COMPONENTS
        # Of O's four entries, two are real and the other two conjugate.
        parts = [ends[..., 0].real, ends[..., 1].real, ends[..., 1].imag, ends[..., 3].real]
        self._ends = np.stack(parts, axis=-1)

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.depth is None:
            return NEEDS_LAYERS
        return None if problem.is_open_chain else "it needs an open chain"

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        sites, layers, values = problem.qubits, layer_count(problem), string_count(problem)
        if problem.bases is None:
            plan = _plan(problem)
            kinds, bonds = plan.steps[:, 0], plan.steps[:, 5]
            passes = float(np.where(bonds < 0, 1.5, layers + 0.5)[kinds == ADVANCE].sum())
            passes += 1.3 * np.count_nonzero(kinds == CLOSE) + 0.6 * values + sites
            slots, joined = float(plan.slots), 0.0
        else:
            slots = power(2, sites // 2) + power(2, sites - sites // 2)
            passes = len(problem.bases) * ((0.75 * layers + 3) * slots + sites)
            joined = values
        size = power(4, layers)
        uploaded = sites * layers * (problem.uploads > 1)
        return Estimate(
            operations=size * (4 * passes + 2 * joined),
            memory=8 * LANES * (size * (slots + sites / 2 + layers / 4) + values) + 16 * values,
            row_seconds=size * (5e-11 * passes + 2.5e-11 * joined) * (8 / LANES)
            + 1.5e-9 * values
            + 1e-7 * uploaded
            + 4e-7,
            setup_seconds=2e-4 + 1e-8 * size * layers,
        )

    def expectations(self, angles: Array) -> Array:
        width = len(np.asarray(self.problem.paulis))
        values = np.empty((len(angles), width))
        slots, paths = self._workspace()
        out = np.empty((width, LANES))
        for start, links in self._links(angles):
            self._run(slots, paths, links, self._ends, out.reshape(-1))
            values[start : start + LANES] = out.T[: len(angles) - start]
        return values

    def probabilities(self, angles: Array) -> Array:
        sites, bases = self.problem.qubits, np.asarray(self.problem.bases)
        halves, lefts = _halves(sites), 2 ** (sites // 2)
        rights = 2**sites // lefts
        values = np.empty((len(angles), len(bases), lefts, rights))
        slots, paths = self._workspace()
        out = np.empty((*halves, LANES))
        flat, wanted = out.reshape(-1), out[:lefts, :rights].transpose(2, 0, 1)
        # The projectors (1 + P)/2 and (1 - P)/2 take the places of the first two letters.
        along = self._ends[np.arange(sites), bases]
        ends = np.zeros((len(bases), sites, 4, 4))
        ends[:, :, 0], ends[:, :, 1] = self._ends[:, 0] + along, self._ends[:, 0] - along
        ends /= 2
        for start, links in self._links(angles):
            for setting, projectors in enumerate(ends):
                self._run(slots, paths, links, projectors, flat)
                join_all(slots, self._layers, 1, *halves, flat, 0)
                values[start : start + LANES, setting] = wanted[: len(angles) - start]
        return np.maximum(values, 0, out=values).reshape(len(angles), len(bases), 2**sites)

    def _run(self, slots: Array, paths: Array, links: Array, ends: Array, out: Array) -> None:
        run_steps(self._plan.steps, slots, paths, links, ends, self._bonds, self._pairs, out)

    def _workspace(self) -> tuple[Array, Array]:
        sites, size = self.problem.qubits, 4**self._layers
        slots = aligned(self._plan.slots * (size + 1) * LANES)
        # A distribution's unused slots are joined too, and a lone qubit's left half is all ones.
        slots[: None if self.problem.paulis is None else size * LANES] = 1
        paths = aligned(sites * (size // 4 + 1) * 2 * LANES)
        paths.reshape(sites, -1, 2, LANES)[:, 0] = [[1], [0]]
        return slots, paths

    def _links(self, angles: Array) -> Iterator[tuple[int, Array]]:
        """The first row and the links of each vector of rows, in one reused array."""
        sites, uploads = self.problem.qubits, angles.shape[1]
        flat = aligned(self._layers * 16 * sites * 2 * LANES)
        links = flat.reshape(self._layers, 4, sites, 4, 2, LANES)
        shared = (_LINKS @ self._maps.reshape(sites, 16).T).reshape(4, 4, sites, 1).swapaxes(1, 2)
        links[..., 0, :], links[..., 1, :] = shared.real, shared.imag
        step = LANES * max(1, _BLOCK_VALUES // (sites * LANES * (32 * uploads - 24)))
        for start in range(0, len(angles), step):
            groups = -(-min(step, len(angles) - start) // LANES)
            chosen = np.minimum(np.arange(start, start + groups * LANES), len(angles) - 1)
            block = np.ascontiguousarray(angles[chosen].transpose(1, 2, 3, 0))
            first = _in_parts(_ENTRIES, first_upload(block[0]))
            first = first.reshape(4, 2, sites, groups, LANES).transpose(3, 2, 0, 1, 4)
            later = _in_parts(_LINKS, maps_with_uploads(self._maps, block, uploads - 1))
            later = later.reshape(uploads - 1, 4, 4, 2, sites, groups, LANES)
            later = later.transpose(5, 0, 1, 4, 2, 3, 6)
            for group in range(groups):
                links[0, 0] = first[group]
                if uploads > 1:
                    links[1:uploads] = later[group]
                yield start + group * LANES, flat


def _in_parts(matrix: Array, vectors: Array) -> Array:
    """A complex matrix times real vectors (..., sites, rows), as real and imaginary parts."""
    parts = np.stack([matrix.real, matrix.imag], axis=1).reshape(-1, len(matrix))
    return parts @ vectors.reshape(-1, len(matrix), vectors.shape[-2] * vectors.shape[-1])


def _halves(sites: int) -> tuple[int, int]:
    """The numbers of outcomes of the two halves, each at least one tile."""
    return max(TILE, 2 ** (sites // 2)), max(TILE, 2 ** (sites - sites // 2))


def _plan(problem: Problem) -> Plan:
    if problem.paulis is None:
        return plan_outcomes(problem.qubits, _halves(problem.qubits))
    return plan_strings(tuple(map(bytes, problem.paulis.astype(np.uint8))))


def _pairs(layers: int) -> Array:
    """For each digit, the entries where it is 0 and their mirrors, each pair once."""
    others = np.arange(4 ** (layers - 1))
    pairs = np.stack([others, transposed(others)], axis=1)[others <= transposed(others)]
    shifts = 2 * np.arange(layers)[:, None, None]
    return pairs >> shifts << shifts + 2 | pairs & (1 << shifts) - 1
