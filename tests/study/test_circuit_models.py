"""Studies of the user's own circuits: weights, factories, and several circuits side by side."""

import numpy as np
import pennylane as qml
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.families import CIRCUITS
from qrcaudit.study.file.load import load_study
from qrcaudit.study.file.schema import Quantum
from qrcaudit.study.models.build import UserCode, build_estimator
from qrcaudit.study.models.candidates import Simulated
from qrcaudit.study.planning import make_plan

ROWS = np.random.default_rng(0).normal(size=(5, 2))
PAIR = "input float a; input float b; qubit[2] q; ry(a) q[0]; ry(b) q[1]; "


def plan_of(quantum, **data):
    data = {"datasets": ["digits"], "train": 60, "validation": 30, "test": 30, **data}
    study = {"replicates": 2, "data": data, "quantum": quantum, "baselines": {"linear": {}}}
    return make_plan(load_study(study))[0]


def ansatz(layers=1):
    circuit, weights = QuantumCircuit(2), iter(ParameterVector("θ", 1 + layers))
    for qubit, angle in enumerate(ParameterVector("x", 2)):
        circuit.ry(angle, qubit)
    circuit.rx(next(weights), 0)
    for weight in weights:
        circuit.cx(0, 1)
        circuit.ry(weight, 1)
    return circuit


def test_weights_follow_the_seed_and_are_shared_with_the_controls(tmp_path):
    plan = plan_of({"model": ansatz(), "params": {"inputs": "x*"}})
    [cell] = plan.cells
    assert cell.settings["components"] == 2
    assert not any(remark.warning for remark in plan.reading)

    def angles(kind, seed):
        model = CIRCUITS.control(kind, cell.candidate.model) if kind else cell.candidate.model
        circuit = build_estimator(model, {}, seed, UserCode(tmp_path)).fit(ROWS).circuit_
        return [a for gate in circuit.gates if not gate.varies for a in gate.parameters]

    assert len(angles(None, 1)) == 2
    assert angles(None, 1) == angles("non-entangling", 1) != angles(None, 2)
    assert angles("encoding-only", 1) == angles(None, 1)[:1]


def test_unnamed_weights_are_still_data_but_are_warned_of():
    plan = plan_of({"model": ansatz()})
    assert plan.cells[0].settings["components"] == 4
    assert any(r.warning and "quantum.params.inputs" in r.text for r in plan.reading)


def test_a_factory_is_called_once_for_each_of_its_arguments():
    calls = []

    def factory(layers):
        calls.append(layers)
        return ansatz(layers)

    grid = {"layers": [1, 2], "noise": [0.0, 0.01]}
    plan = plan_of({"model": factory, "params": {"inputs": "x"}, "grid": grid})
    assert calls == [1, 2]
    assert plan.cells[-1].label == "layers=2, noise=0.01"
    assert [len(c.candidate.model.params["circuit"]["weights"]) for c in plan.cells] == [2, 2, 3, 3]


def test_a_factory_gets_its_arguments_as_they_are_written():
    seen = []
    plan_of(
        {"model": lambda encoding: seen.append(encoding) or PAIR, "grid": {"encoding": ["ZZ_map"]}}
    )
    assert seen == ["ZZ_map"]


def function(inputs, turn=0.1):
    qml.RY(inputs[0] * inputs[1], 0)
    qml.RX(turn, 0)
    return qml.expval(qml.Y(0))


@pytest.mark.parametrize(
    "model",
    [
        function,
        qml.QNode(function, qml.device("default.qubit")),
        lambda turn=0.1: qml.QNode(lambda x: function(x, turn), qml.device("default.qubit")),
        lambda turn: f"{PAIR} rx({turn}) q[0];",
    ],
)
def test_a_grid_varies_a_functions_arguments(model):
    plan = plan_of({"model": model, "grid": {"turn": [0.3, 0.6]}}, components=2)
    last = [cell.candidate.model.params["circuit"]["gates"][-1] for cell in plan.cells]
    assert [gate[2] for gate in last] == [[0.3], [0.6]]


def test_several_circuits_share_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.qasm").write_text(PAIR + "cx q[0], q[1];")
    (tmp_path / "B.qasm").write_text(PAIR + "cz q[0], q[1]; bit c = measure q[1];")
    plan = plan_of({"grid": {"circuit": ["a.qasm", "B.qasm"]}, "params": {"measurements": 1}})
    assert [cell.label for cell in plan.cells] == ["circuit=a.qasm", "circuit=B.qasm"]
    assert any("simulates 0 without reading" in remark.text for remark in plan.reading)
    with pytest.raises(InputError, match=r"takes the place of quantum\.model"):
        plan_of({"model": "a.qasm", "grid": {"circuit": ["B.qasm"]}})


def test_columns_that_name_the_inputs_are_bound_by_name(tmp_path):
    (tmp_path / "a.qasm").write_text(PAIR)
    maker = Simulated(Quantum(model="a.qasm"), "ridge", UserCode(tmp_path))
    model = maker.candidate({"observables": "z"}, 2, ["b", "a"]).model
    ours = build_estimator(model, {}, 0, UserCode(tmp_path)).fit_transform(ROWS)
    np.testing.assert_allclose(ours, np.cos(ROWS[:, ::-1]))


@pytest.mark.parametrize(
    ("quantum", "message"),
    [
        ({"model": ansatz, "grid": {"layer": [1]}}, "Did you mean 'layers'"),
        ({"model": ansatz, "tune": {"layers": {"int": [1, 3]}}}, "changes the circuit"),
        ({"model": lambda x, weights: None}, "needs the argument 'weights'"),
        ({"model": ansatz, "params": {"layers": "two"}}, "failed with TypeError"),
        ({"model": ansatz, "params": {"inputs": 2}}, "must be a pattern"),
        ({"grid": {"circuit": [3]}}, "circuit cannot be 3"),
    ],
)
def test_refusals(quantum, message):
    with pytest.raises(InputError, match=message):
        plan_of(quantum)


@pytest.mark.parametrize(("given", "width"), [({}, 1), ({"observables": "z+zz"}, 3)])
def test_a_circuits_own_observables_yield_only_to_a_stated_setting(given, width):
    text = f"{PAIR}\n#pragma braket result expectation z(q[0])\n"
    assert plan_of({"model": lambda: text, "params": given}).cells[0].settings["width"] == width


def test_circuits_of_different_sizes_each_get_their_components():
    def factory(qubits):
        return "".join(f"input float x{k}; qubit q{k}; ry(x{k}) q{k};" for k in range(qubits))

    plan = plan_of({"model": factory, "grid": {"qubits": [2, 3]}})
    assert [cell.settings["components"] for cell in plan.cells] == [2, 3]


def test_a_tables_columns_find_the_inputs_of_their_names(tmp_path):
    rows = np.random.default_rng(0).normal(size=(150, 2))
    lines = [f"{b},{a},{k % 2}" for k, (b, a) in enumerate(rows)]
    (tmp_path / "t.csv").write_text("\n".join(["b,a,label", *lines]))
    data = {"path": str(tmp_path / "t.csv"), "label": "label"}
    study = {"data": data, "quantum": {"model": lambda: PAIR}, "baselines": {"linear": {}}}
    [cell] = make_plan(load_study(study))[0].cells
    assert cell.candidate.model.params["circuit"]["inputs"] == ["b", "a"]
