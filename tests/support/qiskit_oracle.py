"""Qiskit's answers for gate circuits, with qubit 0 first as in qrcaudit."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Pauli, Statevector

from qrcaudit.quantum.circuit import gates
from qrcaudit.quantum.qubits.observables import paulis


def expectations(state, observables="z+zz"):
    """The values of a set of observables in a state, or at the end of a circuit."""
    if isinstance(state, QuantumCircuit):
        state = Statevector(state.remove_final_measurements(inplace=False))
    labels = ["".join("IXYZ"[c] for c in s[::-1]) for s in paulis(observables, state.num_qubits)]
    return np.array([state.expectation_value(Pauli(label)).real for label in labels])


def unitary(circuit, inputs=()):
    """The operator of one of our circuits, gate by gate from its 2 x 2 matrices."""
    total = Operator(np.eye(2**circuit.qubits))
    for gate in (part for whole in circuit.gates for part in gates.lowered(whole)):
        count = len(gate.controls)
        block = sum(on << place for place, on in enumerate(gate.controls)) + np.array([0, 2**count])
        matrix = np.eye(2 ** (count + 1), dtype=complex)
        matrix[np.ix_(block, block)] = gates.product([gate], np.array([inputs], dtype=float))[0]
        total = total.compose(matrix, qargs=list(gate.qubits))
    return total
