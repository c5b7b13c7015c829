"""A circuit's noiseless amplitudes, for the diagnostics. Qubit 0 is the index's highest bit."""

from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit import gates
from qrcaudit.quantum.circuit.circuit import Circuit


def final_states(circuit: Circuit, inputs: Array) -> Array:
    """The states (rows, 2**qubits) for inputs (rows, inputs)."""
    states = np.zeros((1 << circuit.qubits, len(inputs)), complex)
    states[0] = 1
    by_qubit = states.reshape(*[2] * circuit.qubits, -1)
    for whole in circuit.gates:
        for gate in gates.lowered(whole):
            *controls, target = gate.qubits
            place: list[Any] = [slice(None)] * circuit.qubits
            for qubit, value in zip(controls, gate.controls, strict=True):
                place[qubit] = value
            zero, one = (by_qubit[(*place[:target], bit, *place[target + 1 :])] for bit in (0, 1))
            matrix = np.moveaxis(gates.product([gate], inputs), (-2, -1), (0, 1))
            zero[:], one[:] = [row[0] * zero + row[1] * one for row in matrix]
    return np.ascontiguousarray(states.T)
