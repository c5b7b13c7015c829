"""The Ising reservoir in a study."""

from typing import Any, ClassVar

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Settings, Space, without
from qrcaudit.core.plan import PRODUCT_STATE
from qrcaudit.quantum.circuit.circuit import Circuit, input_names
from qrcaudit.quantum.circuit.gates import BARRIER, Gate, Operation
from qrcaudit.quantum.family import Family, Setup, Surrogate, angle_space
from qrcaudit.quantum.ising.problem import Problem

_TIME_FACTOR = "time_factor"  # a factor on all probe times, by which a control tunes them
# Without couplings, evolution only rotates each qubit, and under shots a small rotation is best.
_CONTROL_TIME = {"log": [0.02, 1.0]}
_SWEPT_TIMES = (0.0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)


class IsingFamily(Family):
    name = "ising"
    path = "qrcaudit.quantum.ising:IsingReservoir"
    home = "qrcaudit.quantum.ising.reservoir:IsingReservoir"
    controls = ("non-entangling", "encoding-only", PRODUCT_STATE)
    surrogates: ClassVar = {
        "mean-field": Surrogate(),
        "mps": Surrogate("bond", (2,), drops=("noise",)),  # a pure state cannot carry noise
        "pauli-propagation": Surrogate("weight", (2, 3)),
    }
    shares = ("qubits", "encoding")

    def space(self, params: Settings) -> Space:
        return {**angle_space(params), "time": {"log": [0.1, 3.0]}}

    def _reduced(self, kind: str, params: Settings, tune: Space) -> Setup:
        params = {**params, "g": 0.0}
        if kind == "encoding-only":
            kept = {name: tune[name] for name in tune if name in ("input_scale", "encoding")}
            return {**params, "time": 0.0}, kept
        if isinstance(params.get("time", tune["time"].get("choice", [None])[0]), list):
            return params, {**tune, _TIME_FACTOR: _CONTROL_TIME}
        return without(params, "time"), {**tune, "time": _CONTROL_TIME}

    def arguments(self, params: Settings) -> Settings:
        if _TIME_FACTOR not in params:
            return params
        times = params[_TIME_FACTOR] * np.asarray(params["time"])
        return {**without(params, _TIME_FACTOR), "time": times.tolist()}

    def time_sweep(self, reservoir: Any) -> list[tuple[float | None, Settings]]:
        return [(time, {"time": time}) for time in _SWEPT_TIMES]

    def circuits(self, reservoir: Any) -> list[tuple[float | None, Circuit]]:
        used = reservoir._encoding.sources >= 0
        return [(time, _circuit(reservoir._problem(time), used)) for time in reservoir._times]

    def angles(self, reservoir: Any, x: Array) -> Array:
        return reservoir._angles(x)[:, reservoir._encoding.sources >= 0]


def _circuit(problem: Problem, used: Array) -> Circuit:
    if problem.depth is None:
        raise InputError(
            "depth=None is exact evolution, which has no gate circuit. Give the reservoir a "
            "depth, so that what is simulated is what the device runs."
        )
    step = 2 * problem.time / problem.depth
    terms = [("rzz", problem.couplings), ("rz", problem.longitudinal), ("rx", problem.fields)]
    layer = [
        (Gate(name, tuple(qubits), (float(step * weights[tuple(qubits)]),)),)
        for name, weights in terms
        for qubits in np.argwhere(step * weights).tolist()
    ]
    rotations = np.argwhere(used).tolist()
    operations: list[Operation] = []
    for number in range(problem.depth):
        operations += [
            (Gate("rz" if round_ % 2 else "ry", (qubit,), (("input", k),)),)
            for k, (upload, round_, qubit) in enumerate(rotations)
            if upload == number
        ]
        operations += [*layer, BARRIER]
    return Circuit.assemble(problem.qubits, input_names(len(rotations)), operations)
