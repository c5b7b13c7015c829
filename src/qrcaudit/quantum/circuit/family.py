"""A user's gate circuit in a study."""

from dataclasses import replace
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array, Settings, Space
from qrcaudit.core.plan import ModelSpec
from qrcaudit.quantum.circuit.circuit import Circuit, input_names
from qrcaudit.quantum.circuit.expressions import Expression, evaluate
from qrcaudit.quantum.family import PRODUCT_STATE, Family, angle_space

_MOST_DIAGNOSED_WORK = 500 << 12  # gates times amplitudes


class CircuitFamily(Family):
    name = None
    path = "qrcaudit.quantum.circuit_reservoir:CircuitReservoir"
    home = "qrcaudit.quantum.circuit.reservoir:CircuitReservoir"
    controls = ("non-entangling", "encoding-only", PRODUCT_STATE)

    def space(self, params: Settings) -> Space:
        if params.get("input_scale", 1) is None:
            return {}
        # A circuit that takes an input twice rotates a lone qubit from π/2 to a pole.
        return {**angle_space(params), "input_offset": {"linear": [0.0, np.pi]}}

    def control(self, kind: str, model: ModelSpec) -> ModelSpec:
        if kind == PRODUCT_STATE:
            return super().control(kind, model)
        whole = Circuit.from_json(model.params["circuit"])
        reduced = whole.without_entanglers() if kind == "non-entangling" else whole.encoding_only()
        return self._in_one_space(model, {**model.params, "circuit": reduced.to_json()})

    def diagnosable(self, params: Settings, qubits: int) -> bool:
        work = len(params["circuit"]["gates"]) << qubits
        return super().diagnosable(params, qubits) and work <= _MOST_DIAGNOSED_WORK

    def circuits(self, reservoir: Any) -> list[tuple[float | None, Circuit]]:
        circuit = reservoir.circuit_
        inputs: dict[Expression, Expression]
        inputs = {angle: ("input", k) for k, angle in enumerate(_varying_angles(circuit))}
        gates = tuple(
            replace(gate, parameters=tuple(inputs.get(angle, angle) for angle in gate.parameters))
            for gate in circuit.gates
        )
        return [(None, replace(circuit, inputs=input_names(len(inputs)), gates=gates))]

    def angles(self, reservoir: Any, x: Array) -> Array:
        bound = reservoir._inputs(x)
        columns = [evaluate(angle, bound) for angle in _varying_angles(reservoir.circuit_)]
        return np.reshape(columns, (-1, len(bound))).T


def _varying_angles(circuit: Circuit) -> list[tuple[Any, ...]]:
    """The distinct angles that depend on inputs: the inputs themselves, then the others."""
    angles = dict.fromkeys(a for gate in circuit.gates for a in gate.parameters)
    varying = [angle for angle in angles if isinstance(angle, tuple)]
    return sorted(varying, key=lambda angle: angle[1] if angle[0] == "input" else np.inf)
