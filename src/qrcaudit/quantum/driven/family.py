"""The driven Ising reservoir in a study."""

from typing import Any, ClassVar

from qrcaudit.core.fitting import Array, Settings, Space
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.driven import export
from qrcaudit.quantum.driven.with_memory import SHORT_REWIND, WithMemory
from qrcaudit.quantum.family import Setup, Surrogate, angle_space

_MOST_DIAGNOSED_QUBITS = 9


class DrivenIsingFamily(WithMemory):
    name = "driven-ising"
    path = "qrcaudit.quantum.driven:DrivenIsingReservoir"
    home = "qrcaudit.quantum.driven.reservoir:DrivenIsingReservoir"
    surrogates: ClassVar = {"mean-field": Surrogate(), "rewind": SHORT_REWIND}
    shares = ("qubits",)

    def space(self, params: Settings) -> Space:
        """A searched field is the same on all qubits."""
        return {**angle_space(params), "time": {"log": [0.5, 8.0]}, "fields": {"log": [0.4, 3.0]}}

    def _reduced(self, kind: str, params: Settings, tune: Space) -> Setup:
        return {**params, "g": 0.0}, tune

    def circuits(self, reservoir: Any) -> list[tuple[float | None, Circuit]]:
        return export.circuits(reservoir)

    def angles(self, reservoir: Any, x: Array) -> Array:
        return export.angles(reservoir, x)

    def diagnosable(self, params: Settings, qubits: int) -> bool:
        return qubits <= _MOST_DIAGNOSED_QUBITS
