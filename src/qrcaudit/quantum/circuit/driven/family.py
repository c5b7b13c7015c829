"""A user's circuit with memory in a study."""

from dataclasses import replace
from typing import Any, ClassVar

from qrcaudit.core.fitting import Array, Settings
from qrcaudit.core.plan import ModelSpec
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.driven.rewound import rewind_of, rewound
from qrcaudit.quantum.circuit.family import CircuitFamily
from qrcaudit.quantum.driven.with_memory import SHORT_REWIND, WithMemory

_MOST_DIAGNOSED_WORK = 64 << 14  # gates times entries of the density matrix


class DrivenCircuitFamily(WithMemory, CircuitFamily):
    path = "qrcaudit.quantum.circuit.driven:DrivenCircuitReservoir"
    home = "qrcaudit.quantum.circuit.driven.reservoir:DrivenCircuitReservoir"
    surrogates: ClassVar = {"rewind": SHORT_REWIND}

    def wiped(self, model: ModelSpec, *, fed_back: bool) -> ModelSpec:
        model = super().wiped(model, fed_back=fed_back)
        if fed_back:
            return model
        circuit = _taking_a_window(Circuit.from_json(model.params["circuit"]))
        return replace(model, params={**model.params, "circuit": circuit.to_json()})

    def window_columns(self, qubits: int, inputs: int) -> int:
        """The step's own, and one for each qubit that could have remembered."""
        return inputs + qubits - 1

    def diagnosable(self, params: Settings, qubits: int) -> bool:
        gates = Circuit.from_json(params["circuit"]).gates
        work = sum(1 << len(gate.qubits) if gate.table else 1 for gate in gates)
        return work << 2 * qubits <= _MOST_DIAGNOSED_WORK

    def circuits(self, reservoir: Any) -> list[tuple[float | None, Circuit]]:
        count = rewind_of(reservoir)
        return [(time, rewound(step, count)) for time, step in super().circuits(reservoir)]

    def angles(self, reservoir: Any, x: Array) -> Array:
        """From the inputs of each row's latest steps, (rows, steps, inputs)."""
        return super().angles(reservoir, x.reshape(-1, x.shape[2])).reshape(len(x), -1)


def _taking_a_window(circuit: Circuit) -> Circuit:
    """The window's further columns rotate the qubits that no longer remember."""
    if not circuit.inputs:
        return replace(circuit, encoded=circuit.resets + circuit.carried)
    names = [f"earlier input {k}" for k in range(circuit.qubits - 1)]
    return circuit.with_rotations(names, circuit.carried)
