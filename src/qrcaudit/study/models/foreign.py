"""Estimators from outside this package, named by import path or given from Python."""

import hashlib
import inspect
import sys
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import joblib

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Readout, Settings, Space
from qrcaudit.core.plan import ModelSpec
from qrcaudit.data.columns import TREATMENTS, starts
from qrcaudit.study.file.settings import known_names, refuse_overlap, search_space
from qrcaudit.study.models.build import INPUT_GAIN, OBJECT, UserCode

# With no `tune` of its own, a model still spends its trials, on the scale of its inputs.
_DEFAULT_SPACE: Space = {INPUT_GAIN: {"log": [0.05, 4.0]}}


def setting_names(template: Any) -> list[str]:
    if isinstance(template, type):
        return list(inspect.signature(template).parameters)
    return list(template.get_params())


def is_estimator(thing: Any) -> bool:
    works = hasattr(thing, "transform") or hasattr(thing, "predict")
    copyable = isinstance(thing, type) or hasattr(thing, "get_params")
    return hasattr(thing, "fit") and works and copyable


def foreign_spec(
    model: Any, params: Settings, tune: Settings, readout: Readout, code: UserCode, where: str
) -> ModelSpec:
    thing = code.resolve(model) if isinstance(model, str) else model
    if not is_estimator(thing):
        raise InputError(
            f"{where}.model = {model!r:.80} is not a scikit-learn estimator. "
            "It needs fit, and transform or predict."
        )
    known = [*setting_names(thing), INPUT_GAIN]
    fixed = known_names(params, known, f"{where}.params")
    space = search_space(tune, known, f"{where}.tune")
    refuse_overlap({f"{where}.params": fixed, f"{where}.tune": space})
    if not space and INPUT_GAIN not in fixed:
        space = _DEFAULT_SPACE
    first = starts(*TREATMENTS)
    if isinstance(model, str):
        return ModelSpec(model, fixed, space, readout, _code_version(model), first)
    try:
        source = joblib.hash([thing, _own_code(thing)])
    except Exception as error:
        raise InputError(
            f"{where}.model cannot be named by its content ({error}). Define it in a module, "
            'and give it as "module:name".'
        ) from error
    code.objects[source] = thing
    return ModelSpec(OBJECT, fixed, space, readout, source, first)


def _own_code(thing: Any) -> list[Any]:
    """The bytecode of the user's classes and functions in a model. A pickle holds only names."""
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_names, [_own_code(item) for item in thing.co_consts]]
    if isinstance(thing, FunctionType):
        return [] if _is_installed(thing.__module__) else _own_code(thing.__code__)
    if isinstance(thing, type):
        classes = [kind for kind in thing.__mro__ if not _is_installed(kind.__module__)]
        members = [item for kind in classes for item in vars(kind).values()]
        return [_own_code(item) for item in members if isinstance(item, FunctionType)]
    if hasattr(thing, "get_params"):
        return [_own_code(type(thing)), *map(_own_code, thing.get_params().values())]
    return [thing] if isinstance(thing, int | float | str | tuple) else []


def _is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    standard = module.partition(".")[0] in sys.stdlib_module_names
    return standard or bool({"site-packages", "dist-packages"} & set(Path(file).parts))


def _code_version(path: str) -> str:
    """A package's version, or the digest of a user's own file, so that an edit reruns its tasks."""
    name = path.rpartition(":" if ":" in path else ".")[0].removesuffix(".py")
    file = getattr(sys.modules[name], "__file__", None)
    version = getattr(sys.modules[name.partition(".")[0]], "__version__", None)
    if file is None or (version and _is_installed(name)):
        return str(version)
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()[:24]
