"""To a device and back, with Aer as the device."""

import json
import runpy
import shutil
import sys
from unittest import mock

import numpy as np
import pytest
from qiskit import qasm3
from qiskit.quantum_info import Statevector
from support.devices import exact_features
from support.experiments import EXAMPLES
from support.studies import cli, run_here

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.manifest import read_manifest
from qrcaudit.hardware.returned import measured_features
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

STUDY = """
replicates = 2
[data]
datasets = ["digits"]
components = 3
train = 30
validation = 10
test = 20
[budget]
trials = 2
[baselines]
linear = {}
mean-field = {}
[quantum]
diagnostics = false
params = { depth = 2, time = [0.4, 0.9], observables = ["Z0", "X1", "Z0Z2", "Y0X1"], shots = 400 }
"""
RETURNED = 'manifest = "out/manifest.json"\nbit_order = "qiskit"\n'


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    (folder / "simulated.toml").write_text(STUDY)
    (folder / "device.toml").write_text(STUDY + RETURNED)
    finished = cli("circuits", folder / "device.toml", "--out", folder / "out")
    assert "480 circuits and 192,000 shots" in finished.out, finished.err
    with mock.patch.object(sys, "argv", ["", str(folder / "out")]):
        runpy.run_path(str(EXAMPLES / "run_on_aer.py"))
    return folder


@pytest.fixture
def folder(measured, tmp_path):
    return shutil.copytree(measured, tmp_path / "copy")


def qiskit_features(out, run, rows):
    angles = np.loadtxt(out / run.angles, delimiter=",", skiprows=1)[:rows, 1:]
    columns = {}
    for entry in run.circuits:
        circuit = qasm3.load(out / entry.qasm).remove_final_measurements(inplace=False)
        states = [Statevector(circuit.assign_parameters(row)) for row in angles]
        for column, name in zip(entry.columns, entry.observables, strict=True):
            qubits = [int(digit) for digit in name[1::2]]
            signs = [(-1) ** outcome.bit_count() for outcome in range(2 ** len(qubits))]
            columns[column] = [state.probabilities(qubits) @ signs for state in states]
    return np.transpose([columns[column] for column in sorted(columns)])


def test_the_exported_circuits_give_our_features(measured):
    for run in read_manifest(measured / "out").runs:
        ours = exact_features(measured / "simulated.toml", run)
        np.testing.assert_allclose(qiskit_features(measured / "out", run, 4), ours[:4], atol=1e-10)
        counted, shots = measured_features(measured / "out", run, "qiskit")
        assert shots == 1600
        assert np.sqrt(np.mean((counted - ours) ** 2)) < 1.3 / 400**0.5


def test_a_users_circuit_is_exported_too(tmp_path):
    study, model = tmp_path / "s.toml", (EXAMPLES / "reservoir.qasm").as_posix()
    study.write_text(STUDY.replace("mean-field = {}", "").split("params")[0] + f"model = '{model}'")
    assert "leaves the shots open" in cli("circuits", study, "--out", tmp_path / "out").out
    run = read_manifest(tmp_path / "out").runs[1]
    theirs = qiskit_features(tmp_path / "out", run, 3)
    np.testing.assert_allclose(theirs, exact_features(study, run)[:3], atol=1e-10)


def test_counts_replace_only_the_candidate(folder):
    device = run_here(folder / "device.toml", folder / "a")
    simulated = run_here(folder / "simulated.toml", folder / "b")
    ours, theirs = device.plan.cells[0], simulated.plan.cells[0]
    assert ours.baselines == theirs.baselines and ours.candidate != theirs.candidate
    assert not device.violations and not device.missing
    assert [found.claim for found in device.claims] == ["linear", "beyond-simulation"]
    assert (device.tunings[0].engine, device.tunings[0].cost.shots) == ("device", 1600)
    texts = " ".join(notice.text for notice in device.notices)
    assert "chosen in simulation" in texts and "measured elsewhere" not in texts
    (imitations,) = (a.tables["imitations"] for a in device.analyses if a.name == "imitation")
    assert imitations[0]["operations"] is None
    # What is known of the circuit still holds on a device.
    assert device.claims[1].reason == simulated.claims[1].reason
    for run, key in zip(read_manifest(folder / "out").runs, theirs.candidate.keys, strict=True):
        assert run.task == key


def test_counts_may_come_back_by_id(folder):
    run = read_manifest(folder / "out").runs[0]
    before, _ = measured_features(folder / "out", run, "qiskit")
    file = folder / "out" / run.circuits[0].counts
    pairs = list(zip(run.rows.joined(), json.loads(file.read_text()), strict=True))
    file.write_text(json.dumps(dict(reversed(pairs))))
    np.testing.assert_array_equal(measured_features(folder / "out", run, "qiskit")[0], before)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("device.toml", lambda text: "seed = 1" + text, "another study"),
        ("device.toml", lambda text: text.replace("= 30", "= 31"), "another study"),
        ("device.toml", lambda text: text.replace('bit_order = "qiskit"', ""), "needs quantum.bit"),
        ("out/manifest.json", lambda text: text[:-40], "damaged"),
        ("out/manifest.json", lambda text: text.replace('"test": [', '"test": [0,'), "other fold"),
        ("out/*/*counts.json", lambda text: json.dumps(json.loads(text)[1:]), "59 rows of counts"),
        ("out/*/*counts.json", lambda text: json.dumps([{"010": 9}] * 60), "has 9 shots"),
        (
            "out/*/*counts.json",
            lambda t: json.dumps(dict(enumerate(json.loads(t)))),
            "count up from",
        ),
        ("out/manifest.json", lambda text: text.replace('s": 400', 's": 300'), "has 300 shots"),
        ("out/manifest.json", lambda text: text.replace('"format": 1', '"format": 9'), "format 9"),
        ("out/manifest.json", lambda text: text.replace('ns": [0', 'ns": [1'), "repeated or"),
        ("out/*/*counts.json", None, "1 of a cell's 8 circuit files are missing"),
    ],
)
def test_a_mismatch_is_refused_before_any_work(folder, name, change, message):
    file = next(folder.glob(name))
    file.write_text(change(file.read_text())) if change else file.unlink()
    with pytest.raises(InputError, match=message):
        run_here(folder / "device.toml", folder / "run")
    assert not (folder / "run").exists()


def test_repeating_changes_nothing_and_nothing_else_is_overwritten(folder):
    def content():
        files = [path for path in (folder / "out").rglob("*.*") if path.parent.name != "tuning"]
        return {path: path.read_bytes() for path in files}

    before = content()
    with mock.patch("traps.inline.run_job", side_effect=AssertionError):
        assert cli("circuits", folder / "device.toml", "--out", folder / "out").code == 0
    (folder / "other.toml").write_text("seed = 1" + STUDY)
    assert "another study" in cli("circuits", folder / "other.toml", "--out", folder / "out").err
    assert "other files" in cli("circuits", folder / "other.toml", "--out", folder).err
    again = cli("circuits", folder / "device.toml", "--out", folder / "out", "--dialect", "braket")
    assert "holds counts for circuits in the dialect 'standard'" in again.err
    assert content() == before


def test_the_reading_is_told_briefly_and_what_is_passed_over_is_named(folder):
    manifest = folder / "out" / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"gates"', '"layout": [2, 1, 0], "gates"'))
    next(folder.glob("out/*/*counts.json")).with_suffix(".csv").write_text("")
    remarks = make_plan(load_study(folder / "device.toml"))[0].reading
    told, warned = ([r.text for r in remarks if r.warning is loud] for loud in (False, True))
    assert len(told) < 5 and "from 8 file(s) of counts. Each row keeps 400" in " ".join(told)
    assert "'layout' are not known" in warned[0] and ".csv beside it is not" in warned[1]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('params = { depth = "exact" }', "no gate circuit"),
        ('model = "rydberg"\nparams = { observables = "xyz" }', "Z basis alone"),
        ('model = "rydberg"\nparams = { g = 0 }', "positive g"),
    ],
)
def test_what_has_no_circuit_is_refused(tmp_path, setting, message):
    (tmp_path / "s.toml").write_text(STUDY.split("params")[0] + setting)
    assert message in cli("circuits", tmp_path / "s.toml", "--out", tmp_path / "out").err
    assert not (tmp_path / "out").exists()
