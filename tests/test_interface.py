"""What users' programs rely on. These lists may grow; nothing in them may change or go."""

import inspect
import json

import pytest
import typer
from pydantic import BaseModel
from support.studies import run_here, tiny

import qrcaudit
from qrcaudit.cli.main import app
from qrcaudit.study.file import schema

SIGNATURES = {
    "DrivenIsingReservoir": "couplings='all-to-all' fields=None time=4.0 nodes=10 depth=None "
    "hamiltonian='zz+x' injection='replace' observables='z' noise=0.0 shots=None "
    "longitudinal=None g=1.0 qubits=None input_qubits=None input_scale=None "
    "measurement='restart' rewind=None strength=None reset=None feedback=0.0 copies=1 "
    "engine='auto' engine_options=None random_state=None",
    "IsingReservoir": "couplings='chain' fields=None longitudinal=None g=1.0 time=1.0 depth=4 "
    "qubits=None encoding='angle' input_scale=None noise=0.0 observables='z+zz' shots=None "
    "engine='auto' engine_options=None n_jobs=None random_state=None",
    "RydbergReservoir": "spacing=10.0 rabi=6.283185307179586 times=(0.5, 1.0) input_scale=1.0 "
    "offset=0.0 observables='z+zz' noise=0.0 shots=None g=1.0 engine='auto' engine_options=None "
    "n_jobs=None random_state=None",
    "compare": "labels candidate baselines metric='accuracy' alpha=0.05 margin=None cells=1 "
    "groups=None series=False horizon=1",
    "load_dataset": "name",
    "run_study": "study=None out='qrcaudit-run' jobs=None scheduler=None progress=False rerun=()",
    "audit_run": "directory policy=None",
}
FLAGS = {
    "run": "--out --jobs --scheduler --json --rerun",
    "init": "",
    "plan": "--jobs",
    "audit": "--json --policy --require",
    "report": "--format --policy --out",
    "status": "--repair",
    "export": "--format --policy --out",
    "check": "--label --inputs --features --out --json --id --split --test --shift --group "
    "--components --metric --replicates --trials --seed --alpha --margin --jobs "
    "--train --counts --bit-order --basis --qubits --observables --shots --folds --sheet "
    "--encoding --classes --series --time --horizon --washout",
    "features": "--bit-order --qubits --angles --observables --shots --seed",
    "circuits": "--out --jobs --dialect",
}
STUDY_KEYS = {
    "Study": "name seed replicates data budget quantum baselines audit probes published",
    "Data": "datasets train validation test components train_fraction scaling pca_rows signs name "
    "path test_path shift_path labels_path label inputs features id group split folds sheet "
    "encoding classes series time horizon washout delay",
    "BudgetTable": "trials metric readout",
    "Quantum": "model params grid tune diagnostics counts manifest bit_order",
    "BaselineTable": "model params tune width claim dial inputs",
    "AuditTable": "policy alpha margin metrics gate tiers weights guard cost_weight "
    "simulation_weight failure_margin run_budget memory_budget appeal",
    "Probes": "repeats replicates train validation test shuffle",
    "Published": "source train test params scores validation washout lasso",
}
JSON_FIELDS = {
    "claims": "claim dataset cell metric estimate lower upper verdict reason calibrated strongest "
    "gains family complete needed appeal by_argument upper_alone",
    "scores": "dataset cell model metric mean sd replicates",
    "ladder": "claim question verdict answer detail",
    "notices": "kind text",
}


def test_public_names():
    assert set(qrcaudit.__all__) == {*SIGNATURES, "InputError"}
    assert issubclass(qrcaudit.InputError, ValueError)


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    parameters = inspect.signature(getattr(qrcaudit, name)).parameters.values()
    shown = (p.name if p.default is p.empty else f"{p.name}={p.default!r}" for p in parameters)
    assert f"{' '.join(shown)} ".startswith(f"{SIGNATURES[name]} ")


def test_comparisons_keep_their_fields_and_their_margin_for_classes():
    labels = [0, 1] * 500
    given = (labels, [labels] * 2, {"b": [1, 0] * 25 + labels[50:]})
    result = qrcaudit.compare(*given)
    assert result == qrcaudit.compare(*given, margin=0.01) != qrcaudit.compare(*given, margin=0.1)
    fields = "estimate lower upper verdict strongest gains needed warnings "
    assert f"{' '.join(vars(result))} ".startswith(fields)


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command):
    parameters = typer.main.get_command(app).commands[command].params
    assert set(FLAGS[command].split()) <= {flag for each in parameters for flag in each.opts}


@pytest.mark.parametrize("table", STUDY_KEYS)
def test_study_keys(table):
    model: BaseModel = getattr(schema, table)
    assert set(STUDY_KEYS[table].split()) <= model.model_fields.keys()


def test_json_fields(tmp_path):
    content = json.loads(run_here(tiny(replicates=2, baselines={"linear": {}}), tmp_path).to_json())
    assert content["format"] == 1
    assert {
        "study",
        "policy",
        "alpha",
        "margin",
        "post_hoc",
        "complete",
        "analyses",
        "reading",
    } <= set(content)
    for part, fields in JSON_FIELDS.items():
        assert set(fields.split()) <= content[part][0].keys()
