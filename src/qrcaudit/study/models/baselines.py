"""The registry of rivals: which models answer each claim, and how each is matched to a cell."""

from collections.abc import Iterator
from dataclasses import replace

from sklearn.base import is_classifier

from qrcaudit.classical.catalogue import BASELINES
from qrcaudit.core.errors import InputError, blamed, suggest
from qrcaudit.core.fitting import Readout, Space, without
from qrcaudit.core.plan import CANDIDATE, ModelSpec
from qrcaudit.core.words import spelled
from qrcaudit.study.file.schema import BaselineTable
from qrcaudit.study.file.settings import corners, known_names, refuse_overlap, search_space
from qrcaudit.study.models.build import TIME_FACTOR, UserCode, build_estimator
from qrcaudit.study.models.candidates import (
    CIRCUIT,
    ISING,
    RYDBERG,
    SPACES,
    Candidate,
    default_space,
)
from qrcaudit.study.models.foreign import foreign_spec, setting_names
from qrcaudit.study.models.rehearsal import rehearse

Rival = tuple[str, str, ModelSpec]  # name, claim, model

CLAIM_OF = {
    "linear": "linear",
    "non-entangling": "entanglement",
    "encoding-only": "entanglement",
    "esn": "matched",
    "feedback-esn": "matched",
    "stochastic-rc": "matched",
    "random-features": "matched",
    "elm": "matched",
    "rbf-svm": "practical",
    "mlp": "practical",
    "quantum-kernel": "practical",
    "mean-field": "beyond-simulation",
    "mps": "beyond-simulation",
    "pauli-propagation": "beyond-simulation",
    "clusters": "beyond-simulation",
}
# Each surrogate's engine option that sets its cost, and its standard settings.
_DIALS = {
    "mps": ("bond", [2]),
    "pauli-propagation": ("weight", [2, 3]),
    "clusters": ("size", [2, 4]),
}
_SURROGATES_OF = {
    ISING: ("mean-field", "mps", "pauli-propagation"),
    RYDBERG: ("mean-field", "clusters"),
}
# Without couplings, evolution only turns each qubit, and under shots a short turn is best.
_CONTROL_TIME: Space = {"time": {"log": [0.02, 1.0]}}
# A lone atom's Z is even in its detuning, so at no offset it loses the sign of its input. The
# interactions break that symmetry by a mere shift, which the control must be free to imitate.
_CONTROL_OFFSET: Space = {"offset": {"linear": [2.0, 10.0]}}
# Likewise, a circuit that takes an input twice turns a lone qubit from π/2 to a pole.
_CONTROL_ANGLE: Space = {"input_offset": {"linear": [0.2, 2.2]}}
_ENGINE = ("engine", "engine_options")


class NotApplicable(InputError):
    """This rival is not defined for this candidate."""


def rivals(
    tables: dict[str, BaselineTable] | None, candidate: Candidate, inputs: int, code: UserCode
) -> list[Rival]:
    """The cell's baselines. The standard set leaves out those that do not apply to it."""
    found: list[Rival] = []
    for label, table, optional in _requested(tables):
        try:
            found.extend(_rivals(label, table, candidate, inputs, code))
        except NotApplicable as error:
            if not optional:
                raise InputError(f"baselines.{label}: {error} Remove it.") from None
    names = [CANDIDATE, *(name for name, _, _ in found)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two models are named {repeated[0]!r}. Rename one under [baselines].")
    if not found:
        raise InputError("[baselines] is empty. Name some, or leave it out for the standard set.")
    return found


def _requested(
    tables: dict[str, BaselineTable] | None,
) -> Iterator[tuple[str, BaselineTable, bool]]:
    groups = {"standard": list(CLAIM_OF), "surrogates": ["mean-field", *_DIALS]}
    named = {spelled(label) for label in tables or {}}
    for label, table in ({"standard": BaselineTable()} if tables is None else tables).items():
        if spelled(label) not in groups:
            yield (spelled(label) if spelled(label) in CLAIM_OF else label), table, False
        elif table != BaselineTable():
            raise InputError(f"baselines.{label} names a whole set, and takes only {{}}.")
        else:
            members = [name for name in groups[spelled(label)] if name not in named]
            named.update(members)
            yield from ((name, table, True) for name in members)


def _rivals(
    label: str, table: BaselineTable, candidate: Candidate, inputs: int, code: UserCode
) -> list[Rival]:
    where = f"baselines.{label}"
    kind = label if table.model is None else spelled(table.model)
    if not isinstance(kind, str) or (table.model is not None and {":", "."} & set(kind)):
        return [_foreign(label, table, candidate, code)]
    if kind not in CLAIM_OF:
        raise InputError(
            f"unknown key {where}. {suggest(kind, CLAIM_OF)} "
            'For another estimator, add model = "module:Class".'
        )
    if table.width is not None or (table.dial and kind not in _DIALS):
        raise InputError(f"{where}.{'width' if table.width else 'dial'} does not apply to {kind}.")
    if kind in BASELINES:
        models = {label: _classical(kind, candidate)}
    elif CLAIM_OF[kind] == "entanglement":
        models = {label: _control(kind, candidate)}
    else:
        models = _surrogates(label, kind, table.dial, candidate, inputs, code)
    claim = table.claim or CLAIM_OF[kind]
    return [(name, claim, _customised(m, table, inputs, code, where)) for name, m in models.items()]


def _classical(kind: str, candidate: Candidate) -> ModelSpec:
    entry, theirs = BASELINES[kind], candidate.model
    params = {"width": candidate.width} if entry.takes_width else {}
    if kind == "stochastic-rc" and candidate.shots:
        params["shots"] = candidate.shots
    if kind == "quantum-kernel" and theirs.path == ISING:
        params["qubits"] = candidate.qubits or 0
        params.update({key: theirs.params[key] for key in theirs.params.keys() & {"encoding"}})
    readout = theirs.readout if entry.takes_width else replace(theirs.readout, keep=None)
    return ModelSpec(
        entry.path, params, entry.space, Readout("own") if entry.classifier else readout
    )


def _control(kind: str, candidate: Candidate) -> ModelSpec:
    """The reservoir without its couplings, or without any evolution, tuned for itself."""
    model = candidate.model
    if model.path not in SPACES or (model.path, kind) == (RYDBERG, "encoding-only"):
        raise NotApplicable(f"{kind} is not defined for this kind of reservoir.")
    params = without(model.params, "input_scale", "g", *_ENGINE)
    tune = without({**default_space(model.path, params), **model.tune}, "g", *_ENGINE)
    if model.path == CIRCUIT:
        from qrcaudit.quantum.circuit.circuit import Circuit

        circuit = Circuit.from_json(params["circuit"])
        reduced = (
            circuit.without_entanglers() if kind == "non-entangling" else circuit.encoding_only()
        )
        params = {**without(params, "input_offset"), "circuit": reduced.to_json()}
        tune = {**tune, **_CONTROL_ANGLE}
    elif kind == "encoding-only":
        params = {**params, "g": 0.0, "time": 0.0}
        tune = {name: tune[name] for name in tune.keys() & {"input_scale", "encoding"}}
    elif model.path == RYDBERG:
        params, tune = {**without(params, "offset"), "g": 0.0}, {**tune, **_CONTROL_OFFSET}
    elif isinstance({**corners(tune)[0], **params}.get("time"), list):
        params, tune = {**params, "g": 0.0}, {**tune, TIME_FACTOR: _CONTROL_TIME["time"]}
    else:
        params, tune = {**without(params, "time"), "g": 0.0}, {**tune, **_CONTROL_TIME}
    return replace(model, params=params, tune=without(tune, *params))


def _surrogates(
    label: str, kind: str, dial: list[int], candidate: Candidate, inputs: int, code: UserCode
) -> dict[str, ModelSpec]:
    """The same reservoir on an approximate engine. An imitation needs no shots."""
    model = candidate.model
    if kind not in _SURROGATES_OF.get(model.path, ()):
        raise NotApplicable(f"{kind} cannot imitate this kind of reservoir.")
    # A pure state cannot carry noise, so the matrix-product state imitates the clean reservoir.
    dropped = ("shots", *_ENGINE, *(["noise"] if kind == "mps" else []))
    params = {**without(model.params, *dropped), "engine": kind}
    exact_space = without(default_space(model.path, params), *params, *candidate.own_space)
    model = replace(model, params=params, tune={**without(model.tune, *dropped), **exact_space})
    models = {label: model}
    if kind in _DIALS:
        option, standard = _DIALS[kind]
        models = {
            f"{label}-{value}": replace(model, params={**params, "engine_options": {option: value}})
            for value in dial or standard
        }
    try:
        for each in models.values():
            for corner in corners(each.tune):
                rehearse(each, corner, inputs, code)
    except InputError as error:
        raise NotApplicable(str(error)) from None
    return models


def _customised(
    model: ModelSpec, table: BaselineTable, inputs: int, code: UserCode, where: str
) -> ModelSpec:
    if not table.params and not table.tune:
        return model
    known = setting_names(code.template(model))
    params = known_names(table.params, known, f"{where}.params")
    tune = search_space(table.tune, known, f"{where}.tune")
    refuse_overlap({f"{where}.params": params, f"{where}.tune": tune})
    model = replace(
        model,
        params={**without(model.params, *tune), **params},
        tune={**without(model.tune, *params), **tune},
    )
    # The width is checked against memory later; a narrow copy shows any other bad setting.
    narrow = {"width": 8} if type(width := model.params.get("width")) is int and width > 8 else {}
    with blamed(where):
        for corner in corners(model.tune):
            rehearse(model, {**corner, **narrow}, inputs, code)
    return model


def _foreign(label: str, table: BaselineTable, candidate: Candidate, code: UserCode) -> Rival:
    where, params = f"baselines.{label}", dict(table.params)
    if table.width:
        params[table.width] = candidate.width
    model = foreign_spec(table.model, params, table.tune, candidate.model.readout, code, where)
    try:
        for corner in corners(model.tune):
            estimator = build_estimator(model, corner, 0, code)
            last = estimator[-1] if hasattr(estimator, "steps") else estimator
            if hasattr(last, "_parameter_constraints"):
                last._validate_params()
    except (TypeError, ValueError) as error:
        raise InputError(f"{where}: {error}") from error
    tagged = hasattr(last, "__sklearn_tags__")
    if (tagged and is_classifier(last)) or not hasattr(last, "transform"):
        return label, table.claim or "practical", replace(model, readout=Readout("own"))
    if not table.width:
        model = replace(model, readout=replace(model.readout, keep=None))
    return label, table.claim or ("matched" if table.width else "practical"), model
