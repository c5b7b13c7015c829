"""Reservoirs that a study names as "my_reservoirs:layers" and "my_reservoirs:ring"."""

from collections.abc import Sequence

import pennylane as qml
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

ring = QuantumCircuit(3)
for qubit, angle in enumerate(ParameterVector("x", 3)):
    ring.ry(angle, qubit)
for qubit in range(3):
    ring.rzz(0.8, qubit, (qubit + 1) % 3)
ring.rx(0.7, range(3))


def layers(x: Sequence[float]) -> None:
    for wire in range(3):
        qml.RY(x[wire], wires=wire)
    for wire in range(3):
        qml.IsingZZ(0.8, wires=[wire, (wire + 1) % 3])
    for wire in range(3):
        qml.RX(0.7, wires=wire)
