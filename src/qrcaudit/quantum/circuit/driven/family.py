"""A user's circuit with memory in a study."""

from dataclasses import replace
from typing import Any, ClassVar

from qrcaudit.core.fitting import Array, Settings, Space, without
from qrcaudit.core.plan import MEMORY_CONTROLS, PRODUCT_STATE, ModelSpec
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.driven.rewound import rewind_of, rewound
from qrcaudit.quantum.circuit.family import CircuitFamily
from qrcaudit.quantum.family import ENGINE_SETTINGS, Surrogate

_MEASUREMENT = ("measurement", "rewind")
_DAMPING: Space = {"damping": {"log": [0.02, 0.8]}}
_MOST_DIAGNOSED_WORK = 64 << 14  # gates times entries of the density matrix


class DrivenCircuitFamily(CircuitFamily):
    path = "qrcaudit.quantum.circuit.driven:DrivenCircuitReservoir"
    home = "qrcaudit.quantum.circuit.driven.reservoir:DrivenCircuitReservoir"
    controls = ("non-entangling", PRODUCT_STATE, *MEMORY_CONTROLS)
    surrogates: ClassVar = {"rewind": Surrogate("steps", (2, 4), drops=_MEASUREMENT)}

    def control(self, kind: str, model: ModelSpec) -> ModelSpec:
        """A product state tunes a damping, since it need not forget as the whole state does."""
        found = super().control(kind, model)
        if kind != PRODUCT_STATE or found.params.get("rewind") == 1:
            return found
        return replace(
            found,
            tune=found.tune | _DAMPING,
            appeal_space=found.appeal_space and found.appeal_space | _DAMPING,
            starts=(*found.starts, {"damping": 0.0}),
        )

    def wiped(self, model: ModelSpec, *, fed_back: bool) -> ModelSpec:
        dropped = (*_MEASUREMENT, *ENGINE_SETTINGS)
        params = {**without(model.params, *dropped), "measurement": "rewind", "rewind": 1}
        if not fed_back:
            params["circuit"] = _taking_a_window(Circuit.from_json(params["circuit"])).to_json()
        return self.in_one_space(replace(model, tune=without(model.tune, *dropped)), params)

    def window_columns(self, qubits: int, inputs: int) -> int:
        """The step's own, and one for each qubit that could have remembered."""
        return inputs + qubits - 1

    def arguments(self, params: Settings) -> Settings:
        """A grid over the measurement may fix the rewind."""
        if "damping" in params:
            params = without(params, "damping") | {"engine_options": {"damping": params["damping"]}}
        return without(params, "rewind") if params.get("measurement") == "restart" else params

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
