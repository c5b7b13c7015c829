"""The driven Ising reservoir in a study."""

from dataclasses import replace
from typing import Any, ClassVar

from qrcaudit.core.fitting import Array, Settings, Space, without
from qrcaudit.core.plan import MEMORY_CONTROLS, PRODUCT_STATE, ModelSpec
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.driven import export
from qrcaudit.quantum.family import ENGINE_SETTINGS, Family, Setup, Surrogate, angle_space

_MEASUREMENT = ("measurement", "rewind", "strength")
_MOST_DIAGNOSED_QUBITS = 9
_DAMPING: Space = {"damping": {"log": [0.02, 0.8]}}
_OWN_SETTING = {"rewind": "rewind", "online": "strength"}


class DrivenIsingFamily(Family):
    name = "driven-ising"
    path = "qrcaudit.quantum.driven:DrivenIsingReservoir"
    home = "qrcaudit.quantum.driven.reservoir:DrivenIsingReservoir"
    controls = ("non-entangling", PRODUCT_STATE, *MEMORY_CONTROLS)
    surrogates: ClassVar = {
        "mean-field": Surrogate(),
        "rewind": Surrogate("steps", (3, 12), drops=_MEASUREMENT),
    }
    shares = ("qubits",)

    def space(self, params: Settings) -> Space:
        """A searched field is the same on all qubits."""
        return {**angle_space(params), "time": {"log": [0.5, 8.0]}, "fields": {"log": [0.4, 3.0]}}

    def in_one_space(self, model: ModelSpec, params: Settings) -> ModelSpec:
        """Classical spins tune a damping, since without one they would never forget their start.

        The reservoir forgets through the qubits that it discards, which takes no damping.
        """
        model = super().in_one_space(model, params)
        if params.get("engine") != "mean-field":
            return model
        wider = model.appeal_space and {**model.appeal_space, **_DAMPING}
        starts = (*model.starts, {"damping": 0.0})
        return replace(model, tune={**model.tune, **_DAMPING}, appeal_space=wider, starts=starts)

    def _reduced(self, kind: str, params: Settings, tune: Space) -> Setup:
        return {**params, "g": 0.0}, tune

    def wiped(self, model: ModelSpec, *, fed_back: bool) -> ModelSpec:
        dropped = (*_MEASUREMENT, *ENGINE_SETTINGS, *("input_qubits", "feedback") * (not fed_back))
        params = {**without(model.params, *dropped), "measurement": "rewind", "rewind": 1}
        return self.in_one_space(replace(model, tune=without(model.tune, *dropped)), params)

    def arguments(self, params: Settings) -> Settings:
        """A grid over the measurement may fix both the rewind and the strength."""
        if "damping" in params:
            options = {"damping": params["damping"]}
            params = {**without(params, "damping"), "engine_options": options}
        if not isinstance(scheme := params.get("measurement"), str):
            return params
        return without(params, *(own for name, own in _OWN_SETTING.items() if name != scheme))

    def circuits(self, reservoir: Any) -> list[tuple[float | None, Circuit]]:
        return export.circuits(reservoir)

    def angles(self, reservoir: Any, x: Array) -> Array:
        return export.angles(reservoir, x)

    def diagnosable(self, params: Settings, qubits: int) -> bool:
        return qubits <= _MOST_DIAGNOSED_QUBITS
