"""Estimators from outside this package, named by import path or given from Python."""

import hashlib
import inspect
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Readout, Settings, Space
from qrcaudit.core.keys import key_of
from qrcaudit.core.plan import ModelSpec
from qrcaudit.data.columns import SAME_WIDTH, starts
from qrcaudit.study.file.settings import known_names, refuse_overlap, search_space
from qrcaudit.study.models.build import INPUT_GAIN, OBJECT, UserCode, parted
from qrcaudit.study.models.content import Content
from qrcaudit.study.models.modules import ModuleFile, is_own
from qrcaudit.study.models.scan import Scan, scan_source

# With no `tune` of its own, a model still spends its trials, on the scale of its inputs.
_DEFAULT_SPACE: Space = {INPUT_GAIN: {"log": [0.05, 4.0]}}
KEEP_ARGUMENTS = "An estimator must keep each argument of __init__ as an attribute of that name."


def setting_names(template: Any) -> list[str]:
    if isinstance(template, type):
        return list(inspect.signature(template).parameters)
    try:
        return list(template.get_params())
    except AttributeError as error:
        raise InputError(f"{error}. {KEEP_ARGUMENTS}") from error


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
    path, given = (model, model) if isinstance(model, str) else (OBJECT, id(thing))
    # Named once, since a trial fit may change the globals that it uses.
    if given not in code.sources:
        code.sources[given] = (
            _object_source(thing, code, where) if path == OBJECT else _source(path, code)
        )
    return ModelSpec(path, fixed, space, readout, code.sources[given], starts(*SAME_WIDTH))


def _source(path: str, code: UserCode) -> str:
    """A package's version, or the digest of a user's files, so that an edit reruns its tasks."""
    name = parted(path)[0]
    files = code.modules.reach([name])
    digests = _digests(files)
    file = getattr(sys.modules[name], "__file__", None)
    version = getattr(sys.modules[name.partition(".")[0]], "__version__", None)
    if files:
        source = digests[name] if list(files) == [name] else key_of(digests)
    elif file is None or (version and not is_own(file)):
        source = str(version)
    else:
        source = hashlib.sha256(Path(file).read_bytes()).hexdigest()[:24]
    code.uses[path, source] = _uses(files, Scan())
    return source


def _object_source(thing: Any, code: UserCode, where: str) -> str:
    try:
        content = Content(thing, code.modules)
        files = code.modules.reach(content.scan.imports, as_loaded=True)
        source = key_of(content.name, _digests(files))
        if not content.own:
            with suppress(pickle.PicklingError):
                source = joblib.hash([thing, _arguments(thing)])
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{where}.model cannot be named by its content ({error}). Define it in a module, "
            'and give it as "module:name".'
        ) from error
    code.objects[source], code.uses[OBJECT, source] = thing, _uses(files, content.scan)
    if content.own:
        code.uses[OBJECT, source].imports.add("__main__")
    if files:
        code.modules.leave()  # a class is pickled by its name among the caller's modules
        with suppress(Exception):
            code.pickles[source] = pickle.dumps(thing)
        code.modules.enter()
    return source


def _arguments(thing: Any) -> list[Any]:
    """Part of the name of an installed library's object in stored tasks."""
    if not isinstance(thing, type) and hasattr(thing, "get_params"):
        return [[], *map(_arguments, thing.get_params().values())]
    return [thing] if isinstance(thing, int | float | str | tuple) else []


def _digests(files: dict[str, ModuleFile]) -> dict[str, str]:
    return {name: hashlib.sha256(file.content).hexdigest()[:24] for name, file in files.items()}


def _uses(files: dict[str, ModuleFile], held: Scan) -> Scan:
    """Its imports are the user's modules alone."""
    scans = [held, *(scan_source(file.content) for file in files.values() if file.is_source)]
    return Scan(
        imports=set(files),
        texts={text for each in scans for text in each.texts},
        untracked={text for each in scans for text in each.untracked},
    )
