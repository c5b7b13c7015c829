"""A circuit's noiseless amplitudes, for the diagnostics. Qubit 0 is the index's highest bit."""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit import blocks
from qrcaudit.quantum.circuit.circuit import Circuit


def final_states(circuit: Circuit, inputs: Array) -> Array:
    """The states (rows, 2**qubits) for inputs (rows, inputs)."""
    states = np.zeros((1 << circuit.qubits, len(inputs)), complex)
    states[0] = 1
    by_qubit = states.reshape(*[2] * circuit.qubits, -1)
    for gate in circuit.gates:
        if not gate.is_channel:
            blocks.apply(gate, by_qubit, inputs)
    return np.ascontiguousarray(states.T)
