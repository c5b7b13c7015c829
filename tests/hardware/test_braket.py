"""To a device and back, with Braket's local simulators as the devices."""

import json
from unittest import mock

import numpy as np
import pytest
from braket.devices import LocalSimulator
from braket.ir.openqasm import Program
from scipy.linalg import expm
from support.devices import exact_features, run_example, write_study
from support.studies import cli, run_here

from qrcaudit import IsingReservoir, RydbergReservoir
from qrcaudit.core.fitting import TREATMENT
from qrcaudit.core.reading import listening
from qrcaudit.hardware.braket import write_braket
from qrcaudit.hardware.manifest import read_manifest
from qrcaudit.hardware.programs import programs_for
from qrcaudit.hardware.returned import measured_features
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.gates import PRIMITIVES, Gate
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir
from qrcaudit.quantum.families import family_of
from qrcaudit.quantum.family import Family

X = np.random.default_rng(0).normal(size=(4, 3))


def random_gate(name, controls, random):
    angles, width = PRIMITIVES[name]
    qubits = random.choice([0, 1, 3, 4], width + controls, replace=False).tolist()
    on = random.integers(2, size=controls).tolist()
    return Gate(name, tuple(qubits), tuple(random.uniform(-3, 3, angles).tolist()), tuple(on))


@pytest.mark.parametrize("seed", range(3))
def test_braket_finds_our_probabilities_for_every_gate_under_any_controls(seed):
    random = np.random.default_rng(seed)
    gates = [random_gate(name, controls, random) for name in PRIMITIVES for controls in range(3)]
    gates = [gate for gate in gates if gate.qubits] + [
        random_gate("x", 3, random),
        Gate("rx", (3, 1), (("input", 0),), (1,)),
    ]
    first = [Gate("ry", (qubit,), (("input", k),)) for k, qubit in enumerate((0, 1, 4))]
    gates = [*first, *(gates[k] for k in random.permutation(len(gates)))]
    circuit = Circuit(5, ("a", "b", "c"), tuple(gates), ())  # qubit 2 is idle
    text = write_braket(circuit).replace("c = measure q;", "#pragma braket result probability")
    assert "ctrl" not in text
    inputs = {f"x_00{k}": value for k, value in enumerate(X[0])}
    theirs = LocalSimulator().run(Program(source=text, inputs=inputs), shots=0).result().values[0]
    ours = CircuitReservoir(circuit, observables="probabilities").fit_transform(X[:1])
    np.testing.assert_allclose(theirs, ours[0], atol=1e-10)


@pytest.mark.parametrize(
    ("quantum", "example"),
    [
        ('params = { depth = 1, observables = ["Y0", "X1", "Y0X1"], shots = 500 }', "braket"),
        ('model = "rydberg"\nparams = { times = [0.6], offset = 3.0, shots = 500 }', "atoms"),
    ],
    ids=["gates", "atoms"],
)
def test_the_features_that_return_are_the_simulated_ones(tmp_path, quantum, example):
    write_study(tmp_path, quantum)
    out = tmp_path / "out"
    written = cli("circuits", tmp_path / "device.toml", "--out", out, "--dialect", "braket")
    assert "16,000 shots" in written.out, written.err
    assert ("Aquila cannot" in written.err) == (example == "atoms")
    run_example(f"run_on_{example}.py", out)
    for run in read_manifest(out).runs:
        counted, _ = measured_features(out, run, None)
        ours = exact_features(tmp_path / "simulated.toml", run)
        assert np.sqrt(np.mean((counted - ours) ** 2)) < 1.7 / 500**0.5 < ours.std()
    audit = run_here(tmp_path / "device.toml", tmp_path / "run")
    assert (audit.tunings[0].engine, audit.tunings[0].cost.shots) == ("device", 500)
    assert not audit.violations and not audit.missing


def atoms(**settings):
    reservoir = RydbergReservoir(observables="z", **settings).fit(X)
    with listening() as remarks:
        programs = programs_for(family_of(reservoir), reservoir, X, "standard")
    return reservoir, programs, [remark.text for remark in remarks]


def evolved_z(program, pattern):
    """Braket's documented Hamiltonian, in SI units, by dense exponentials."""
    (drive,), (local,) = program["hamiltonian"].values()
    fields = [drive["amplitude"], drive["detuning"], local["magnitude"]]
    times, *values = np.array(
        [fields[0]["time_series"]["times"], *(f["time_series"]["values"] for f in fields)], float
    )
    places = np.array(program["setup"]["ahs_register"]["sites"], float)[:, 0]
    n = np.arange(8)[:, None] >> np.array([2, 1, 0]) & 1
    flips = np.abs(n[:, None] - n).sum(axis=2) == 1
    pairs = [(0, 1), (0, 2), (1, 2)]
    shift = sum(5.42e-24 / (places[j] - places[i]) ** 6 * n[:, i] * n[:, j] for i, j in pairs)
    edges = np.interp(np.linspace(0, 3, 61), range(4), times)
    state = np.eye(8)[0]
    for middle, step in zip((edges[1:] + edges[:-1]) / 2, np.diff(edges), strict=True):
        rabi, common, own = (np.interp(middle, times, each) for each in values)
        energy = rabi / 2 * flips + np.diag(shift - n @ (common + own * pattern))
        state = expm(-1j * step * energy) @ state
    return np.abs(state) ** 2 @ (1 - 2 * n)


@pytest.mark.parametrize("settings", [{}, {"offset": 4.0, "input_scale": 3.0, "g": 2, "rabi": -5}])
def test_the_ramped_program_is_near_the_square_pulse_and_within_aquilas_rules(settings):
    reservoir, programs, warned = atoms(**settings)
    written = [json.loads(text("ZZZ")) for _, text in programs.texts]
    theirs = [np.hstack([evolved_z(each, row) for each in written]) for row in programs.values]
    np.testing.assert_allclose(theirs, reservoir.transform(X), atol=0.005)
    assert (programs.values.min(), programs.values.max()) == (0, 1) and len(warned) == 1
    local = written[0]["hamiltonian"]["localDetuning"][0]["magnitude"]["time_series"]
    assert local["times"] == ["0", "5e-08", "5e-07", "5.5e-07"]
    assert np.sign(np.array(local["values"], float)).tolist() == [0, -1, -1, 0]


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({"rabi": 20}, "Rabi frequency above"),
        ({"input_scale": 80}, "detunings beyond"),
        ({"times": [4.0]}, "more than 4 µs"),
        ({"times": [0.06]}, "too short"),
        ({"spacing": 4.5}, "closer than"),
        ({"spacing": 40}, "chain longer"),
        ({"shots": 1024}, "1,000 shots"),
    ],
)
def test_what_aquila_would_refuse_is_named(settings, limit):
    (named,) = atoms(**settings)[2][1:]
    assert limit in named


@pytest.mark.parametrize("treatment", ["as given", "by rank", "untouched"])
def test_the_written_angles_are_those_that_the_search_simulated(tmp_path, treatment):
    x = write_study(tmp_path, "params = { depth = 1, time = 0.5 }")
    study = tmp_path / "device.toml"
    study.write_text(study.read_text().replace("trials = 2", "trials = 1"))
    start = {TREATMENT: treatment} | ({"input_scale": None} if treatment == "untouched" else {})
    simulated, fill = [], IsingReservoir._fill

    def spy(reservoir, rows, *others):
        simulated.extend(reservoir._angles(rows).reshape(len(rows), -1).tolist())
        fill(reservoir, rows, *others)

    with (
        mock.patch.object(Family, "starts", lambda *_: (start,)),
        mock.patch.object(IsingReservoir, "_fill", spy),
    ):
        assert cli("circuits", study, "--out", tmp_path / "out").code == 0
    for run in read_manifest(tmp_path / "out").runs:
        angles = np.loadtxt(tmp_path / "out" / run.angles, delimiter=",", skiprows=1)[:, 1:]
        assert run.settings[TREATMENT] == treatment
        assert all(row in simulated for row in angles.tolist())
        assert np.allclose(angles, x[run.rows.joined()]) == (treatment == "untouched")
