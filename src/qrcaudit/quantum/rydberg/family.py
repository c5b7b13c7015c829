"""The Rydberg reservoir in a study."""

from typing import Any, ClassVar

from qrcaudit.core.fitting import Settings, Space, without
from qrcaudit.quantum.family import PRODUCT_STATE, Family, Setup, Surrogate


class RydbergFamily(Family):
    name = "rydberg"
    path = "qrcaudit.quantum.rydberg:RydbergReservoir"
    home = "qrcaudit.quantum.rydberg.reservoir:RydbergReservoir"
    takes_angles = False
    controls = ("non-entangling", PRODUCT_STATE)
    surrogates: ClassVar = {"mean-field": Surrogate(), "clusters": Surrogate("size", (2, 4))}

    def space(self, params: Settings) -> Space:
        return {"input_scale": {"log": [0.2, 4.0]}}

    def _reduced(self, kind: str, params: Settings, tune: Space) -> Setup:
        # A lone atom's Z is even in its detuning, so at no offset it loses the sign of its input.
        # The interactions break that symmetry by a mere shift, which the control must be free to
        # imitate.
        return {**without(params, "offset"), "g": 0.0}, {**tune, "offset": {"linear": [2.0, 10.0]}}

    def time_sweep(self, reservoir: Any) -> list[tuple[float | None, Settings]]:
        return [(time, {"times": [time]}) for time in reservoir._times]
