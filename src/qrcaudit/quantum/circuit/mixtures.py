"""Follows a small noisy circuit's density matrices, to see whether they are ever entangled.

The sign of entanglement is a negative partial transpose across some cut of the register. It is
looked for after each block, a run of gates on the same qubits with no noise between them, so
entanglement that noise destroys later is seen. Bound entanglement is not.

Density matrices have an axis for each qubit's ket, one for each bra, and then one for rows.
"""

from collections.abc import Iterator

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit import blocks
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.gates import Gate
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.noise import bloch_map

_MOST_GATES = {7: 24, 6: 128, 5: 512, 4: 1000}  # by qubits
_NEGATIVE = 1e-9  # for a pure state, the product of two Schmidt coefficients


def can_follow(qubits: int, gates: int) -> bool:
    return gates <= _MOST_GATES.get(max(qubits, 4), -1)


def stays_unentangled(circuit: Circuit, noise: Noise, inputs: Array) -> bool:
    """Whether there is noise, and no row is entangled after any block. False if too large."""
    if not (noise.in_layers or circuit.channels):
        return False
    if not can_follow(circuit.qubits, len(circuit.gates)):
        return False
    return not any(_is_negative(*step) for step in _after_blocks(circuit, noise, inputs))


def _after_blocks(
    circuit: Circuit, noise: Noise, inputs: Array
) -> Iterator[tuple[Array, frozenset[int]]]:
    """The states after each block on several qubits, and those qubits."""
    states = np.zeros((*[2] * 2 * circuit.qubits, len(inputs)), complex)
    states[(0,) * 2 * circuit.qubits] = 1
    for layer in circuit.layers():
        block: frozenset[int] = frozenset()
        for gate in layer:
            qubits = frozenset(gate.qubits)
            if block and (gate.is_channel or (len(qubits) > 1 and qubits != block)):
                yield states, block
                block = frozenset()
            if gate.is_channel:
                states = _through_channel(states, gate)
                if len(qubits) > 1:
                    yield states, qubits
            elif qubits:
                states = _through_gate(states, gate, inputs)
                block = qubits if len(qubits) > 1 else block
        if block:
            yield states, block
        _add_layer_noise(states, noise)


def _through_gate(states: Array, gate: Gate, inputs: Array) -> Array:
    """U (U rho)†, which is U rho U†."""
    side = 1 << states.ndim // 2
    blocks.apply(gate, states, inputs)
    adjoint = np.conjugate(states.reshape(side, side, -1).swapaxes(0, 1), order="C")
    states = adjoint.reshape(states.shape)
    blocks.apply(gate, states, inputs)
    return np.asarray(states)


def _through_channel(states: Array, gate: Gate) -> Array:
    kraus = blocks.operators(gate)
    matrix = np.einsum("kac,kbd->abcd", kraus, kraus.conj()).reshape(kraus[0].size, -1)
    axes = [*gate.qubits, *(states.ndim // 2 + qubit for qubit in gate.qubits)]
    front = np.moveaxis(states, axes, range(len(axes)))
    front[:] = (matrix @ front.reshape(len(matrix), -1)).reshape(front.shape)
    return states


def _add_layer_noise(states: Array, noise: Noise) -> None:
    for qubit, (across, along, shift) in enumerate(zip(*bloch_map(noise), strict=True)):
        own = np.moveaxis(states, (qubit, states.ndim // 2 + qubit), (0, 1))
        trace = own[0, 0] + own[1, 1]
        z = along * (own[0, 0] - own[1, 1]) + shift * trace
        own *= across
        own[0, 0], own[1, 1] = (trace + z) / 2, (trace - z) / 2


def _is_negative(states: Array, block: frozenset[int]) -> bool:
    """Only the cuts through the block are tried, since it leaves the others as they were."""
    count = states.ndim // 2
    side, inside = 1 << count, sum(1 << qubit for qubit in block)
    for cut in range(1, side // 2):
        if cut & inside in (0, inside):
            continue
        kets = [qubit + count * (cut >> qubit & 1) for qubit in range(count)]
        bras = [(axis + count) % (2 * count) for axis in kets]
        transposed = states.transpose(-1, *kets, *bras).reshape(-1, side, side)
        try:
            np.linalg.cholesky(transposed + _NEGATIVE * np.eye(side))
        except np.linalg.LinAlgError:
            return True
    return False
