"""What the families of reservoirs that carry their state have in common."""

from dataclasses import replace
from typing import ClassVar

from qrcaudit.core.fitting import Settings, Space, without
from qrcaudit.core.plan import MEMORY_CONTROLS, PRODUCT_STATE, ModelSpec
from qrcaudit.quantum.family import ENGINE_SETTINGS, Family, Surrogate

_MEASUREMENT = ("measurement", "rewind", "strength")
_OWN_SETTING = {"rewind": "rewind", "online": "strength"}
_DAMPING: Space = {"damping": {"log": [0.02, 0.8]}}
SHORT_REWIND = Surrogate("steps", (3, 12))


class WithMemory(Family):
    controls: ClassVar[tuple[str, ...]] = ("non-entangling", PRODUCT_STATE, *MEMORY_CONTROLS)

    def in_one_space(self, model: ModelSpec, params: Settings) -> ModelSpec:
        """A product state tunes a damping, since without one it might never forget its start.

        The whole state forgets through the qubits that it discards, which takes no damping.
        """
        model = super().in_one_space(model, params)
        if params.get("engine") != "mean-field" or params.get("rewind") == 1:
            return model
        wider = model.appeal_space and {**model.appeal_space, **_DAMPING}
        starts = (*model.starts, {"damping": 0.0})
        return replace(model, tune={**model.tune, **_DAMPING}, appeal_space=wider, starts=starts)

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
