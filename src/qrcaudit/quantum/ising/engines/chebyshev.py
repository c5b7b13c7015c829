"""Exact evolution by a Chebyshev expansion, which needs only products of H with a vector.

    exp(-iHt) = exp(-i c t) Σ_k (2 - δ_k0) (-i)^k J_k(r t) T_k((H - c) / r)

The spectrum lies within c ± r. H is real, so on a real vector the even terms make the real part
and the odd terms the imaginary part.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import kernel
from qrcaudit.quantum.simd.lanes import (
    BLOCK,
    BLOCK_BITS,
    LANE_BITS,
    LANES,
    Buffer,
    Index,
    Register,
    aligned,
    emitted,
    loop,
)


def terms(phase: float) -> float:
    """How many terms bring J_k(phase) below rounding error."""
    return abs(phase) + 11 * abs(phase) ** (1 / 3) + 5


class Chebyshev:
    """exp(-iHt) for H = diag(energies) + Σ h_i X_i."""

    def __init__(self, energies: Array, fields: Array, time: float) -> None:
        from scipy.special import jv

        centre = (energies.max() + energies.min()) / 2
        radius = np.ptp(energies) / 2 + np.abs(fields).sum() or 1.0
        orders = np.arange(int(terms(radius * time)))
        signs = np.array([2.0, -2.0, -2.0, 2.0])[orders % 4]
        self._weights = signs * jv(orders, radius * time)
        self._weights[0] /= 2
        self._phase = np.exp(-1j * centre * time)
        # The recurrence wants 2 (H - c) / r, by bit, and a whole block.
        self._energies = aligned(max(len(energies), BLOCK))
        self._energies[:] = np.resize(2 * (energies - centre) / radius, len(self._energies))
        self._fields = np.zeros(max(len(fields), BLOCK_BITS))
        self._fields[: len(fields)] = 2 * fields[::-1] / radius

    def evolve(self, states: Array) -> Array:
        """States (rows, 2**n), real or complex, after the time."""
        evolved = self._evolve_real(states.real)
        if np.iscomplexobj(states):
            evolved += 1j * self._evolve_real(states.imag)
        evolved *= self._phase
        return evolved

    def _evolve_real(self, states: Array) -> Array:
        rows, size = states.shape
        full = len(self._energies)
        parts = aligned(rows * 2 * full).reshape(rows, 2, full)
        parts[:] = 0
        parts[:, 0, :size] = states
        _sum_expansion(self._energies, self._fields, self._weights, aligned(2 * full), parts)
        evolved = np.empty((rows, size), dtype=complex)
        evolved.real, evolved.imag = parts[:, 0, :size], parts[:, 1, :size]
        return evolved


@emitted
def _recur(
    energies: Buffer,
    fields: Buffer,
    qubits: Index,
    size: Index,
    work: Buffer,
    new: Index,
    weights: Buffer,
    order: Index,
    parts: Buffer,
    part: Index,
) -> None:
    """T_k = 2 H T_(k-1) - T_(k-2), written over T_(k-2) at `new`, and added to its part."""
    older, newer, total = work + new, work + (new ^ size), parts + part
    near = [fields.spread(bit) for bit in range(BLOCK_BITS)]
    weight = weights.spread(order)
    offsets = range(0, BLOCK, LANES)
    with loop(0, size, BLOCK) as at:
        block = [newer[at + offset] for offset in offsets]
        sums = []
        for k, offset in enumerate(offsets):
            value = energies[at + offset] * block[k] - older[at + offset]
            for bit, field in enumerate(near):
                inside = bit < LANE_BITS
                flipped = block[k].swapped(bit) if inside else block[k ^ 1 << bit - LANE_BITS]
                value = value + field * flipped
            sums.append(Register(value))
        with loop(BLOCK_BITS, qubits) as far:
            field, partner = fields.spread(far), newer + (at ^ far.power_of_two())
            for register, offset in zip(sums, offsets, strict=True):
                register.add(field * partner[offset])
        for register, offset in zip(sums, offsets, strict=True):
            older[at + offset] = register.get()
            total[at + offset] = total[at + offset] + weight * register.get()


@kernel
def _sum_expansion(
    energies: Array, fields: Array, weights: Array, work: Array, parts: Array
) -> None:
    size, qubits = len(energies), len(fields)
    for row in range(len(parts)):
        for k in range(size):
            work[k], work[size + k] = parts[row, 0, k], 0.0
            parts[row, 0, k] *= weights[0]
        for order in range(1, len(weights)):
            new = order % 2 * size
            part = 2 * row * size + new
            _recur(energies, fields, qubits, size, work, new, weights, order, parts, part)
            if order == 1:  # T_1 = H T_0 lacks the recurrence's factor of 2
                for k in range(size):
                    work[size + k] *= 0.5
                    parts[row, 1, k] *= 0.5
