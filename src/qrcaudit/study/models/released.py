"""The names that the first release gave to a reservoir's tasks.

Its manifests stand for paid device runs, so they are accepted although the default search has
changed since. Nothing here may follow later changes.
"""

from dataclasses import replace
from math import pi

from qrcaudit.core.fitting import Budget, Space, without
from qrcaudit.core.plan import ModelSpec, Task

_REVISION = 1
_EXACT: Space = {"input_scale": {"log": [0.03, 0.8]}}
_WITH_SHOTS: Space = {"input_scale": {"log": [0.2, 1.2]}}
# The reservoirs that it could export, with what it searched beside the scale.
_FURTHER: dict[str, Space] = {
    "qrcaudit.quantum.ising:IsingReservoir": {"time": {"log": [0.1, 3.0]}},
    "qrcaudit.quantum.circuit_reservoir:CircuitReservoir": {},
}


def released_key(task: Task, own_space: frozenset[str]) -> str | None:
    """`own_space` names the ranges that the study itself set."""
    model = task.model
    if model.path not in _FURTHER:
        return None
    usual = {**(_WITH_SHOTS if model.params.get("shots") else _EXACT), **_FURTHER[model.path]}
    tune = {**without(usual, *model.params), **{name: model.tune[name] for name in own_space}}
    # It never searched the offset, so stating the default one left no trace.
    stated = model.params.get("input_offset") == pi / 2
    params = without(model.params, "input_offset") if stated else model.params
    then = ModelSpec(model.path, params, tune, model.readout, model.source)
    budget = Budget(task.budget.trials, task.budget.metric)
    return replace(task, model=then, budget=budget, revision=_REVISION).key
