"""The registry of baselines: which models answer each claim, and how each is matched to a cell."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

from sklearn.base import is_classifier

from qrcaudit.classical.catalogue import BASELINES, Baseline
from qrcaudit.core.errors import InputError, blamed, suggest
from qrcaudit.core.fitting import Readout, Settings, without
from qrcaudit.core.plan import CANDIDATE, ModelSpec
from qrcaudit.core.words import spelled
from qrcaudit.quantum.family import ENGINE_SETTINGS, Surrogate
from qrcaudit.study.file.schema import BaselineTable
from qrcaudit.study.file.settings import corners, known_names, refuse_overlap, search_space
from qrcaudit.study.models.build import UserCode, build_estimator
from qrcaudit.study.models.candidates import Candidate
from qrcaudit.study.models.dry_run import dry_run
from qrcaudit.study.models.foreign import KEEP_ARGUMENTS, foreign_spec, setting_names
from qrcaudit.study.models.standard import CLAIM_OF, CONTROLS, SURROGATES, requested


class Entry(NamedTuple):
    name: str
    claim: str | None
    model: ModelSpec
    raw: bool = False  # it takes the inputs before PCA


class NotApplicable(InputError):
    """This baseline is not defined for this candidate."""


def baselines_for(
    tables: dict[str, BaselineTable] | None, candidate: Candidate, inputs: int, code: UserCode
) -> list[Entry]:
    return Baselines(tables, code).of(candidate, inputs)


class Baselines:
    """Matches a study's baselines to each of its cells."""

    def __init__(self, tables: dict[str, BaselineTable] | None, code: UserCode) -> None:
        self.code = code
        self._requested = [
            (label, table, optional, _kind(label, table))
            for label, table, optional in requested(tables)
        ]
        self._classical: dict[str, dict[str, list[Entry]]] = {}

    def of(self, candidate: Candidate, inputs: int) -> list[Entry]:
        """The cell's baselines. The standard set leaves out those that do not apply to it."""
        found: list[Entry] = []
        # A classical baseline sees no more of the candidate than this, so most cells share it.
        seen = repr((_offered(candidate), candidate.model.readout, inputs))
        classical = self._classical.setdefault(seen, {})
        for label, table, optional, kind in self._requested:
            try:
                if (entries := classical.get(label)) is None:
                    made = _entries(label, kind, table, candidate, inputs, self.code)
                    entries = [Entry(*entry, table.inputs == "raw") for entry in made]
                if kind is None or kind in BASELINES:
                    classical[label] = entries
                found += entries
            except NotApplicable as error:
                if not optional:
                    raise InputError(f"baselines.{label}: {error} Remove it.") from None
        names = [CANDIDATE, *(entry.name for entry in found)]
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise InputError(f"two models are named {repeated!r}. Rename one under [baselines].")
        if not found:
            raise InputError(
                "[baselines] is empty. Name some, or leave it out for the standard set."
            )
        return found


def _kind(label: str, table: BaselineTable) -> str | None:
    """The name of the built-in baseline that the entry asks for. None for a foreign one."""
    kind = label if table.model is None else spelled(table.model)
    foreign = not isinstance(kind, str) or (table.model is not None and {":", "."} & set(kind))
    return None if foreign else kind


def _entries(
    label: str,
    kind: str | None,
    table: BaselineTable,
    candidate: Candidate,
    inputs: int,
    code: UserCode,
) -> list[tuple[str, str, ModelSpec]]:
    where = f"baselines.{label}"
    if kind is None:
        return [_foreign(label, table, candidate, code)]
    if kind not in CLAIM_OF:
        raise InputError(
            f"unknown key {where}. {suggest(kind, CLAIM_OF)} "
            'For another estimator, add model = "module:Class".'
        )
    if table.width is not None or (table.dial and not SURROGATES.get(kind, Surrogate()).option):
        raise InputError(f"{where}.{'width' if table.width else 'dial'} does not apply to {kind}.")
    if table.inputs == "raw" and (kind not in BASELINES or "qubits" in BASELINES[kind].takes):
        raise InputError(
            f"{where}.inputs does not apply to {kind}, which encodes as the reservoir does."
        )
    if kind in BASELINES:
        models = {label: matched(BASELINES[kind], candidate)}
    elif kind in CONTROLS:
        models = {label: _control(kind, candidate)}
    else:
        models = _surrogates(label, kind, table.dial, candidate, inputs, code)
    claim = table.claim or CLAIM_OF[kind]
    return [(name, claim, _customised(m, table, inputs, code, where)) for name, m in models.items()]


def matched(entry: Baseline, candidate: Candidate) -> ModelSpec:
    """A baseline of the catalogue, with what it takes from the candidate."""
    theirs, offered = candidate.model, _offered(candidate)
    params = {name: offered[name] for name in entry.takes if offered.get(name)}
    readout = theirs.readout if entry.takes_width else replace(theirs.readout, keep=None)
    readout = Readout("own") if entry.classifier else readout
    return ModelSpec(entry.path, params, entry.space, readout, starts=entry.starts)


def _offered(candidate: Candidate) -> Settings:
    shared = candidate.family.shares if candidate.family else ()
    own = {**candidate.model.params, "qubits": candidate.qubits}
    return {"width": candidate.width, "shots": candidate.shots, **{n: own.get(n) for n in shared}}


def _control(kind: str, candidate: Candidate) -> ModelSpec:
    model, family = candidate.model, candidate.family
    if family is None or kind not in family.controls:
        raise NotApplicable(f"{kind} is not defined for this kind of reservoir.")
    return family.control(kind, model)


def _surrogates(
    label: str, kind: str, values: list[int], candidate: Candidate, inputs: int, code: UserCode
) -> dict[str, ModelSpec]:
    """The same reservoir on an approximate engine. An imitation needs no shots."""
    model, family = candidate.model, candidate.family
    if family is None or kind not in family.surrogates:
        raise NotApplicable(f"{kind} cannot imitate this kind of reservoir.")
    surrogate = family.surrogates[kind]
    dropped = ("shots", *ENGINE_SETTINGS, *surrogate.drops)
    params = {**without(model.params, *dropped), "engine": kind}
    exact_space = without(family.space(params), *params, *candidate.own_space)
    tune = {**without(model.tune, *dropped), **exact_space}
    settings = {label: params}
    if option := surrogate.option:
        settings = {
            f"{label}-{value}": {**params, "engine_options": {option: value}}
            for value in values or surrogate.standard
        }
    model = replace(model, tune=tune)
    models = {name: family.in_one_space(model, each) for name, each in settings.items()}
    try:
        for corner, each in product(corners(tune), models.values()):
            dry_run(each, corner, inputs, code)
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
        starts=tuple(start for start in model.starts if not start.keys() & params.keys()),
        # An appeal gives it back the usual ranges, so that no study wins by hobbling a baseline.
        appeal_space={**tune, **(model.appeal_space or model.tune)} or None,
    )
    # The width is checked against memory later; a narrow copy shows any other bad setting.
    narrow = {"width": 8} if type(width := model.params.get("width")) is int and width > 8 else {}
    with blamed(where):
        for corner in corners(model.tune):
            dry_run(model, {**corner, **narrow}, inputs, code)
    return model


def _foreign(
    label: str, table: BaselineTable, candidate: Candidate, code: UserCode
) -> tuple[str, str, ModelSpec]:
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
    except (Exception, SystemExit) as error:
        cause = "the model calls sys.exit" if isinstance(error, SystemExit) else error
        hint = f". {KEEP_ARGUMENTS}" if isinstance(error, AttributeError) else ""
        raise InputError(f"{where}: {cause}{hint}") from error
    tagged = hasattr(last, "__sklearn_tags__")
    if (tagged and is_classifier(last)) or not hasattr(last, "transform"):
        return label, table.claim or "practical", replace(model, readout=Readout("own"))
    if not table.width:
        model = replace(model, readout=replace(model.readout, keep=None))
    return label, table.claim or ("matched" if table.width else "practical"), model
