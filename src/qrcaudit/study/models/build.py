"""From a ModelSpec to a fresh estimator."""

import sys
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import TREATMENT, Settings, without
from qrcaudit.core.keys import stream
from qrcaudit.core.plan import ModelSpec
from qrcaudit.quantum.families import FAMILIES
from qrcaudit.quantum.qubits import observables

OBJECT = "<object>"  # the path of a model given from Python; its `source` finds it
INPUT_GAIN = "input_gain"  # a factor on the inputs, which tunes any foreign model's bandwidth
# The built-in models whose class has left the path that names them in stored tasks.
_MOVED = {
    **{path: family.home for path, family in FAMILIES.items()},
    "qrcaudit.quantum.kernel:QuantumKernel": "qrcaudit.quantum.qubits.kernel:QuantumKernel",
}


@dataclass(frozen=True)
class UserCode:
    """Where a study's own models come from."""

    folder: Path
    objects: dict[str, Any] = field(default_factory=dict)

    def resolve(self, path: str) -> Any:
        """What "module:name" or "module.name" refers to. The study's folder is searched last."""
        module, _, name = _MOVED.get(path, path).rpartition(":" if ":" in path else ".")
        if not path.startswith("qrcaudit.") and str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        try:
            return getattr(import_module(module.removesuffix(".py")), name)
        except Exception as error:
            raise InputError(
                f"cannot import {path!r} ({type(error).__name__}: {error}). Write it as "
                '"module:name", with the module installed or beside the study file.'
            ) from error

    def template(self, spec: ModelSpec) -> Any:
        """The estimator's class, or an instance to copy."""
        return self.objects[spec.source or ""] if spec.path == OBJECT else self.resolve(spec.path)

    def revision(self, spec: ModelSpec) -> int:
        """Of a built-in model's code. A user's code is named by its digest, in `spec.source`."""
        if family := FAMILIES.get(spec.path):
            return family.revision
        built_in = spec.path.startswith("qrcaudit.")
        return getattr(self.template(spec), "_revision", 1) if built_in else 1


def build_estimator(spec: ModelSpec, settings: Settings, seed: int, code: UserCode) -> Any:
    """The model with these tuned settings. One seed gives a reservoir and its controls one draw."""
    params = without({**spec.params, **settings}, TREATMENT)
    gain = params.pop(INPUT_GAIN, None)
    if family := FAMILIES.get(spec.path):
        if "measurements" in params:
            params["observables"] = _chosen_observables(params.pop("measurements"), seed)
        params = family.arguments(params)
    template = code.template(spec)
    if isinstance(template, type):
        estimator = template(**params)
    else:
        estimator = clone(template).set_params(**params)
    if hasattr(estimator, "get_params"):
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
    if gain is None:
        return estimator
    return _Scaled(make_pipeline(FunctionTransformer(lambda x: gain * x), estimator).steps)


class _Scaled(Pipeline):
    def __sklearn_is_fitted__(self) -> bool:
        """Pipeline would take a model that learns nothing for one that was never fitted."""
        return True


def _chosen_observables(choice: Settings, seed: int) -> list[str]:
    pool = observables.paulis(choice["pool"], choice["qubits"])
    order = np.arange(len(pool))
    if choice["selection"] == "random":
        order = stream(seed, "observables").permutation(order)
    return observables.names(pool[np.sort(order[: choice["count"]])])
