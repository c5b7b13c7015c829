"""Early refusals, and the short cuts that make planning quick."""

import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
from support.studies import tiny

import qrcaudit
from qrcaudit.core.errors import InputError
from qrcaudit.core.keys import key_of
from qrcaudit.quantum.ising.reservoir import MAX_DEPTH, MAX_QUBITS
from qrcaudit.quantum.qubits.measurement import MAX_SHOTS
from qrcaudit.study import limits, planning
from qrcaudit.study.file.grid import grid_points
from qrcaudit.study.file.load import load_study

TIMES = [0.1 + i / 1000 for i in range(400)]
IMITATIONS = {"linear": {}, "encoding-only": {}, "surrogates": {}}


def planned(**changes):
    return planning.make_plan(load_study(tiny(**changes)))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"replicates": 1000, "quantum": {"grid": {"time": TIMES}}, "baselines": None}, "tasks"),
        ({"replicates": 5000, "data": {"folds": 100}}, "tasks"),
        ({"probes": {"repeats": 1000, "replicates": 1000}}, "tasks"),
        ({"budget": {"trials": 10**9}}, "trials"),
        ({"quantum": {"params": {"qubits": 10**6}}}, "qubits"),
        ({"quantum": {"grid": {"depth": [1, 10**9]}}}, "depth"),
        ({"quantum": {"params": {"shots": 10**12}}}, "shots"),
        ({"baselines": {"elm": {"params": {"width": 10**12}}}}, "memory"),
    ],
)
def test_limits_are_refused_before_data_is_loaded(changes, cause, monkeypatch):
    monkeypatch.setattr(planning, "load_datasets", None)
    with pytest.raises(InputError, match=cause):
        planned(**changes)


def test_a_refusal_imports_no_heavy_library(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(f"replicates = 1000\n[data]\n[quantum]\ngrid = {{ time = {TIMES} }}")
    program = (
        "import sys; from qrcaudit.cli.main import main\n"
        "for verb in ('plan', 'run'):\n"
        "    try: main([verb, 'study.toml'])\n"
        "    except SystemExit as stop: print(stop.code, {'sklearn', 'numba'} & set(sys.modules))"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(qrcaudit.__file__).parents[1])}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment
    )
    assert printed.split() == [b"2", b"set()"] * 2


def test_the_early_limits_are_the_reservoirs_own():
    assert limits.LARGEST["ising"] == {"qubits": MAX_QUBITS, "depth": MAX_DEPTH, "shots": MAX_SHOTS}
    assert {each["shots"] for each in limits.LARGEST.values()} == {MAX_SHOTS}


@pytest.mark.parametrize(
    "changes",
    [
        {"quantum": {"grid": {"time": [0.5, 1, 1.0], "g": [1, 2]}}, "baselines": None},
        {"quantum": {"grid": {"noise": [0, 0.01, 0.02]}}, "baselines": IMITATIONS},
        {"quantum": {"grid": {"encoding": ["angle", "reupload"]}}, "baselines": IMITATIONS},
        {"quantum": {"model": "rydberg", "grid": {"g": [1, 2]}}, "baselines": None},
        {"data": {"components": [3, 4], "train_fraction": [0.5, 1], "folds": 2, "test": None}},
        {"probes": {"repeats": 2, "replicates": 2}},
    ],
)
def test_the_early_count_is_close_and_never_too_high(changes):
    study, tasks = load_study(tiny(**changes)).study, planned(**changes)[1].tasks
    assert len(tasks) / 2 <= limits.least_tasks(study, grid_points(study.quantum)) <= len(tasks)
    assert all(key == key_of(task) == replace(task).key for key, task in tasks.items())


@pytest.mark.parametrize(
    "quantum",
    [
        {"grid": {"time": [0, 0.1, 0.5, 2, 9], "g": [0, 0.5, 1, 3]}},
        {"grid": {"time": [0.1, 1, 10, 100]}, "params": {"depth": "exact", "qubits": 12}},
        {"grid": {"noise": [0, 1e-4, 0.01, 0.3], "shots": [8, 16, 64, 10**5]}},
    ],
)
def test_shared_trial_fits_give_the_same_plan(quantum, monkeypatch):
    shots = "shots" in quantum["grid"]
    baselines = {"stochastic-rc": {}, "mean-field": {}} if shots else None
    plan, work = planned(quantum=quantum, baselines=baselines)
    monkeypatch.setattr(planning, "shared_between", lambda points: nullcontext())
    exact_plan, exact = planned(quantum=quantum, baselines=baselines)
    assert plan == exact_plan
    for key, expected in exact.estimates.items():
        assert work.estimates[key].engine == expected.engine
        assert work.estimates[key].seconds == pytest.approx(expected.seconds, rel=0.25)


@pytest.mark.parametrize(
    ("grid", "shown"),
    [
        ({"noise": [0.1, 0.2, 1.5, 0.3, 7]}, "1.5"),
        ({"noise": [0.1, -0.2, 0.3, 0.4]}, "-0.2"),
        ({"time": [1, 2, 3e10, 4]}, "30000000000"),
        ({"shots": [1, 2, 2.5, 4]}, "2.5"),
    ],
)
def test_one_bad_value_in_a_grid_is_refused(grid, shown):
    with pytest.raises(InputError, match=shown):
        planned(quantum={"grid": grid}, baselines={"linear": {}})
