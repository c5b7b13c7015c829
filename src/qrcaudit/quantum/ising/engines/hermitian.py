"""Hermitian matrices on n qubits, one to a vector lane, taken through the reservoir's layers.

A layer multiplies V[a, b] by u[a] conj(u[b]), with u = exp(-i dt Σ J Z Z), then applies one map
to each qubit's Pauli components. Every topology therefore costs the same.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.engines.channels import PAULI_MATRICES, energies, layer_count
from qrcaudit.quantum.ising.engines.hermitian_kernel import (
    BRA_BITS,
    TILE_QUBITS,
    expand,
    position,
    sweep,
    write_traces,
)
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.qubits.strings import power, row_products
from qrcaudit.quantum.simd.complex_lanes import COMPLEX
from qrcaudit.quantum.simd.lanes import LANES, aligned


def string_codes(strings: Array) -> Array:
    """Pauli strings (count, qubits) as base-4 numbers."""
    return strings @ 4 ** np.arange(strings.shape[1], dtype=np.intp)[::-1]


def coupling_phases(problem: Problem) -> Array:
    """One layer's u."""
    step = problem.time / layer_count(problem)
    return np.exp(-1j * step * energies(problem.couplings, np.zeros(problem.qubits)))


def lane_maps(maps: Array) -> Array:
    """Maps of shape (qubits, 4, 4, 1 or lanes) in the form that `Matrices.layer` takes."""
    flat = aligned(len(maps) * 16 * LANES)
    flat.reshape(len(maps), 4, 4, LANES)[:] = maps
    return flat


def layer_cost(qubits: int) -> tuple[float, float]:
    """The operations and seconds that one layer takes for one matrix."""
    entries = power(4, qubits)
    return entries * (8 * qubits + 10), entries * qubits * (
        1.5e-9 if qubits < 9 else 2.8e-9
    ) / LANES


class Traces:
    """A request for tr(P V) of some Pauli strings. Each goes to its place in the output."""

    def __init__(self, codes: Array, places: Array) -> None:
        order = np.argsort(codes)
        self.codes, self.places = codes[order], places[order]
        # With k letters Y the trace is i^k times a real sum over Re V (k even) or i Im V (k odd).
        count = np.bitwise_count(self.codes >> 1 & ~self.codes & BRA_BITS)
        self.signs = 1.0 - ((count + 1) & 2)


class Matrices:
    """LANES matrices and their working space, for one thread."""

    def __init__(self, qubits: int) -> None:
        self._qubits = qubits
        self._matrix = aligned(position(4**qubits) * LANES)
        self._tile = aligned(4**TILE_QUBITS * COMPLEX)
        groups = -(-qubits // TILE_QUBITS)
        self._widths = [(qubits + group) // groups for group in range(groups)]

    def prepare(self, vectors: Array) -> None:
        """Set V to a sum of two products ⊗ (v · σ)/2, from `vectors` (qubits, 4, 2, lanes)."""
        qubits = self._qubits
        factors = PAULI_MATRICES.reshape(4, 4).T / 2 @ vectors.reshape(qubits, 4, -1)
        halves = []
        for half in (factors[: qubits // 2], factors[qubits // 2 :]):
            entries = row_products(half).reshape(-1, 1, LANES)
            halves.append(np.concatenate([entries.real, entries.imag], axis=1).reshape(-1))
        expand(self._matrix, *halves)

    def layer(self, phases: Array, maps: Array | None) -> None:
        """The couplings, then the qubits' `lane_maps`."""
        below = 0
        rotations = self._tile[:0] if maps is None else maps
        for width in self._widths[:1] if maps is None else self._widths:
            pending = phases[:0] if below else phases
            scale = np.array([0.5 if maps is None else 0.5 ** (1 + width)])
            sweep(self._matrix, self._tile, pending, rotations, scale, self._qubits, below, width)
            below += width

    def write(self, traces: Traces, out: Array) -> None:
        """Write the traces as vectors into a flat array. This destroys the matrices."""
        write_traces(self._matrix, self._qubits, traces.codes, traces.signs, traces.places, out)
