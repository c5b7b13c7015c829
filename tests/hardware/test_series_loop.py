"""Circuits in studies of time series and of values, and their way to a device and back."""

import numpy as np
import pytest
from qiskit import qasm3
from qiskit_aer import AerSimulator
from support.devices import run_example
from support.studies import cli, run_here

from qrcaudit.core.errors import InputError
from qrcaudit.core.keys import seed_for
from qrcaudit.data.columns import Treated
from qrcaudit.data.folds import FoldMaker
from qrcaudit.hardware.manifest import read_manifest
from qrcaudit.hardware.returned import measured_features
from qrcaudit.quantum.families import CIRCUITS, DRIVEN_CIRCUITS
from qrcaudit.readout.driver import driver_for
from qrcaudit.study.file.load import load_study
from qrcaudit.study.models.build import build_estimator
from qrcaudit.study.planning import make_plan

STEP = """OPENQASM 3.0; include "stdgates.inc"; input float x; qubit[3] q; bit[2] c;
ry(x) q[1]; cx q[1], q[0]; rx(0.7) q[0]; cry(2 * x) q[0], q[2]; h q[2]; cx q[2], q[1];
c[0] = measure q[1]; c[1] = measure q[2]; reset q[1];
"""
FUNCTIONS = """import pennylane as qml
def step(x):
    qml.measure(0, reset=True), qml.RY(x[0], 0), qml.CRX(0.8, [0, 1])
def window(x):
    qml.RY(x[0], 0), qml.RY(x[5], 1), qml.CNOT([0, 1])
def greedy(x):
    qml.measure(0, reset=True), window(x)
"""
SERIES = 'series = true\ngroup = "site"\nwashout = 2\ntrain = 20\nvalidation = 8\ntest = 8'
REWOUND = 'measurement = "rewind", rewind = 3'
ISING = f'model = "driven-ising"\nparams = {{ qubits = 3, nodes = 2, depth = 1, {REWOUND}, %s }}'


def study(folder, quantum, data=SERIES, baselines="linear = {}"):
    """Two series of 24 steps."""
    u, v = np.random.default_rng(0).uniform(size=(2, 48))
    columns = {"u": u, "y": u * np.roll(u, 1)} | ({"v": v} if "driven" in quantum else {})
    columns |= {"site": np.arange(48) // 24} if "site" in data else {}
    table = np.transpose([*columns.values()])
    np.savetxt(folder / "rows.csv", table, "%.6g", ",", header=",".join(columns), comments="")
    (folder / "step.qasm").write_text(STEP)
    (folder / "static.qasm").write_text(STEP.replace("reset q[1];", ""))
    (folder / "study.toml").write_text(
        f'replicates = 2\n[data]\npath = "rows.csv"\nlabel = "y"\n{data}\n[budget]\ntrials = 2\n'
        f"[audit]\nappeal = false\n[baselines]\n{baselines}\n[quantum]\n{quantum}\n"
    )
    return folder / "study.toml"


def simulated(path, run):
    """The exact features, as the search gets them."""
    _, work = make_plan(load_study(path))
    task = work.tasks[run.task]
    fold = Treated(FoldMaker(work.datasets[task.fold.dataset]).make(task.fold)[0]).fold(
        run.settings
    )
    settings = {**run.settings, "shots": None}
    reservoir = build_estimator(task.model, settings, seed_for(task.seed, "model"), work.code)
    driver = driver_for(fold, reservoir, task.model.params | run.settings, task.model.window)
    apply = reservoir.fit(*driver.examples()).transform
    return np.concatenate([*driver.seen(apply), *driver.tested(apply, 99)])


def on_aer(out, run):
    angles = np.loadtxt(out / run.angles, delimiter=",", skiprows=1, ndmin=2)[:, 1:]
    columns, aer = {}, AerSimulator(method="density_matrix", max_parallel_threads=1)
    for entry in run.circuits:
        circuit = qasm3.load(out / entry.qasm).decompose(["rzz", "cry"])
        circuit.remove_final_measurements()
        circuit.save_probabilities()
        binds = [dict(zip(circuit.parameters, angles.T.tolist(), strict=True))]
        result = aer.run(circuit, parameter_binds=binds, shots=1).result()
        chances = np.array([result.data(row)["probabilities"] for row in range(len(angles))])
        for column, name in zip(entry.columns, entry.observables, strict=True):
            mask = sum(1 << int(digit) for digit in name[1::2])
            odd = np.bitwise_count(np.arange(chances.shape[1]) & mask) % 2
            columns[column] = chances @ (1 - 2.0 * odd)
    return np.transpose([columns[column] for column in sorted(columns)])


@pytest.mark.parametrize(
    ("quantum", "data", "returns"),
    [
        (
            f'model = "step.qasm"\nparams = {{ {REWOUND}, observables = ["Z0", "X1"] }}',
            SERIES,
            True,
        ),
        (ISING % 'hamiltonian = "xx+z", longitudinal = 0.3, input_qubits = [1]', SERIES, False),
        (ISING % 'injection = "rotate", reset = [2], copies = 2', SERIES, False),
        ("params = { qubits = 3, depth = 1 }", SERIES + "\nhorizon = 1", True),
        ('model = "static.qasm"', "", True),
    ],
    ids=["circuit", "replaced", "rotated", "window", "regression"],
)
def test_the_written_circuits_give_the_simulated_features(tmp_path, quantum, data, returns):
    path, out = study(tmp_path, quantum, data), tmp_path / "out"
    finished = cli("circuits", path, "--out", out)
    assert finished.code == 0, finished.err
    run = read_manifest(out).runs[1]
    ours = simulated(path, run)
    np.testing.assert_allclose(on_aer(out, run), ours, rtol=0, atol=1e-10)
    if returns:
        run_example("run_on_aer.py", out)
        assert np.std(measured_features(out, run, "qiskit")[0] - ours) < 1.3 / 32
        path.write_text(path.read_text() + 'manifest = "out"\nbit_order = "qiskit"\n')
        audit = run_here(path, tmp_path / "run")
        assert [found.claim for found in audit.claims] == ["linear"]
        assert "come from the counts" in audit.plan.caveats[0]


@pytest.mark.parametrize(
    ("quantum", "dialect", "fix"),
    [
        ('model = "step.qasm"', "standard", 'Set measurement = "rewind"'),
        (ISING.replace(REWOUND, 'measurement = "online"') % "strength = 1.0", "standard", "weakly"),
        (ISING % "feedback = 0.5", "standard", "Remove feedback"),
        (ISING % 'engine = "mean-field"', "standard", "only imitates"),
        (ISING.replace("depth = 1,", "") % "g = 1.0", "standard", "Give the reservoir a depth"),
        (
            ISING.replace("rewind = 3", "rewind = 4") % "g = 1.0",
            "standard",
            "washout to at least 3",
        ),
        (ISING.replace("rewind = 3", "rewind = 9000") % "g = 1.0", "standard", "Shorten the"),
        (ISING % "g = 1.0", "braket", "Leave out --dialect"),
    ],
)
def test_what_cannot_be_written_is_refused_before_tuning(tmp_path, quantum, dialect, fix):
    out = tmp_path / "out"
    finished = cli("circuits", study(tmp_path, quantum), "--out", out, "--dialect", dialect)
    assert finished.code and fix in " ".join(finished.err.split()) and not out.exists()


def test_a_closed_loop_cannot_be_written(tmp_path):
    (tmp_path / "s.toml").write_text('[data]\ndatasets = ["lorenz"]')
    assert "own forecasts" in cli("circuits", tmp_path / "s.toml", "--out", tmp_path / "out").err


def test_each_circuit_of_a_grid_is_read_for_itself(tmp_path):
    (tmp_path / "steps.py").write_text(FUNCTIONS)
    grid = 'grid = { circuit = ["step.qasm", "static.qasm", "steps:step", "steps:window"] }'
    plan, _ = make_plan(load_study(study(tmp_path, grid)))
    paths = [cell.candidate.model.path for cell in plan.cells]
    assert paths == [DRIVEN_CIRCUITS.path, CIRCUITS.path] * 2
    told = " ".join(remark.text for remark in plan.reading)
    assert "step.qasm is read as one step of a reservoir with memory. Its qubit(s) 1 are" in told
    assert "static.qasm is read as a static circuit" in told
    for quantum, data, message in [
        ('model = "steps:greedy"', SERIES, "more than the series has"),
        ('model = "step.qasm"\nparams = { lags = 4 }', SERIES, "lags belongs to a window"),
        ('model = "static.qasm"\ntune = { rewind = [2, 3] }', SERIES, "this circuit is static"),
        ('model = "step.qasm"', "", "reset of a qubit in use"),
    ]:
        with pytest.raises(InputError, match=message):
            make_plan(load_study(study(tmp_path, quantum, data)))


def test_a_circuit_with_memory_gets_its_ladder(tmp_path):
    quantum = 'model = "step.qasm"\nparams = { rewind = 4 }\n'
    quantum += 'grid = { measurement = ["restart", "rewind"] }'
    baselines = "non-entangling = {}\nwiped = {}\nsurrogates = {}"
    audit = run_here(study(tmp_path, quantum, baselines=baselines), tmp_path / "run")
    controls = {"non-entangling", "product-state", "wiped", "wiped-features"}
    for cell in audit.plan.cells:
        assert {arm.name for arm in cell.arms[1:]} == {*controls, "rewind-3", "rewind-12"}
    assert {found.claim for found in audit.claims} == {
        "entanglement",
        "memory",
        "beyond-simulation",
    }
    assert not [found for found in audit.claims if found.verdict == "inadmissible"]
    assert any(analysis.tables.get("recall") for analysis in audit.analyses)
