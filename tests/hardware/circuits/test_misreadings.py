"""Inputs that look ordinary, and would give another number if they were read naively."""

import numpy as np
import pandas as pd
import pennylane as qml
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.transpiler import CouplingMap
from support.studies import cli

from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import listening
from qrcaudit.hardware.circuits.qasm import parse_qasm
from qrcaudit.hardware.circuits.vendors import to_circuit
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir

TABLE = [{"Qubit": k, "readout_error": 0.05 * (k + 1)} for k in range(6)]
THREE = "qubit[3] q;" + "".join(f"input float a{k}; ry(a{k}) q[{k}];" for k in range(3))


@pytest.mark.parametrize(
    ("noise", "errors", "said"),
    [
        ({"calibration": TABLE}, [0.25, 0.1], "qubits 4, 1,"),
        ({"calibration": TABLE, "qubits": [4, 1]}, [0.25, 0.1], "qubits 4, 1,"),
        ({"calibration": TABLE, "qubits": [1, 4]}, [0.25, 0.1], "qubits 4, 1,"),
        ({"calibration": TABLE, "qubits": [0, 5]}, [0.05, 0.3], "qubits 0, 5,"),
        ({"calibration": TABLE, "qubits": [0, 5, 2]}, [0.05, 0.3], "qubits 0, 5,"),
        ({"readout": [0.2, 0.1]}, [0.2, 0.1], "entries 0, 1,"),
        ({"readout": [0, 0.1, 0, 0, 0.2]}, [0.2, 0.1], "entries 4, 1,"),
    ],
)
def test_a_transpiled_circuits_qubits_get_their_own_noise(noise, errors, said):
    circuit = QuantumCircuit(2)
    for qubit, angle in enumerate(ParameterVector("x", 2)):
        circuit.ry(angle, qubit)
    circuit.measure_all()
    placed = transpile(circuit, coupling_map=CouplingMap.from_line(5), initial_layout=[4, 1])
    with listening() as heard:
        reservoir = CircuitReservoir(to_circuit(placed), noise=noise, observables="z")
        values = reservoir.fit_transform([[0.3, 1.1]])[0]
    np.testing.assert_allclose(values, np.cos([0.3, 1.1]) * (1 - 2 * np.array(errors)))
    assert any(said in remark.text for remark in heard)


def node(gate):
    def function(x):
        qml.AngleEmbedding(x, wires=[0, 1])
        gate(x)
        return qml.expval(qml.Z(0)), qml.expval(qml.Y(1))

    return qml.QNode(function, qml.device("default.qubit", wires=2))


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (lambda x: qml.RX(np.pi * (x[0] == 7), 0), "compares"),
        (lambda x: qml.RX(np.where(x == 7, 1.0, 2.0)[0], 0), "compares"),
        (lambda x: qml.X(0) if x[0] != 7 else None, "compares"),
        (lambda x: qml.X(0) if x[0] in (7, 8) else None, "compares"),
        (lambda x: qml.X(0) if x[0] in {7, 8} else None, "compares"),
        (lambda x: qml.X(0) if str(x[0]) == "1.0" else None, "other gates"),
    ],
)
def test_a_branch_on_an_inputs_value_is_refused(gate, message):
    with pytest.raises(InputError, match=message):
        to_circuit(node(gate), 2)


@pytest.mark.parametrize(
    "source",
    [
        qml.transforms.cancel_inverses(node(lambda x: qml.CNOT([0, 1]))),
        node(lambda x: qml.evolve(qml.dot(list(x), [qml.Z(0) @ qml.Z(1), qml.Z(0)]), 0.7)),
        node(lambda x: None if str(x[0]) == "0.0" else qml.RY(x[0], 1)),
    ],
)
def test_harmless_short_cuts_and_transforms_are_read(source):
    reservoir = CircuitReservoir(to_circuit(source, 2))
    for row in np.array([[0.3, 1.1], [0, 1]]):
        np.testing.assert_allclose(reservoir.fit_transform([row])[0], source(row), atol=1e-9)


@pytest.mark.parametrize("step", [np.square, np.abs, lambda values: values[::-1], sum])
def test_processing_of_a_qnodes_results_is_refused_by_its_cause(step):
    inner = node(lambda x: qml.CNOT([0, 1]))
    transform = qml.transform(lambda tape: ([tape], lambda results: step(results[0])))
    with pytest.raises(InputError, match="processes its results"):
        to_circuit(transform(inner), 2)
    with pytest.raises(InputError, match="calls a QNode"):
        to_circuit(lambda x: step(inner(x)), 2)


def features(folder, table):
    (folder / "c.qasm").write_text(THREE)
    (folder / "a.csv").write_text(table)
    return cli("features", folder / "c.qasm", "--angles", folder / "a.csv", "--observables", "z")


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("a2 (rad),a1 (rad),a0 (rad)", 1),
        ("A 2 [Rad],a_1/rad, a0_rad", 1),
        ("a2,a1,a0\nrad,rad,rad", 1),
        ("a2 (deg),a1/°,a0_degrees", np.pi / 180),
        ("a2 [turns],a1 (2π),a0 in turns", 2 * np.pi),
    ],
)
def test_angles_are_bound_by_name_and_converted(header, unit, tmp_path):
    row = ",".join(str(angle / unit) for angle in (2.0, 1.1, 0.3))
    ended = features(tmp_path, f"{header}\n{row}\n{row}\n")
    values = np.array(ended.out.split()[1].split(","), dtype=float)
    np.testing.assert_allclose(values, np.cos([0.3, 1.1, 2.0]))


@pytest.mark.parametrize(
    ("top", "code", "message"),
    [
        ("a0,a1,a2\ndeg,deg,deg", 2, "row of units"),
        (f"# {'a long comment ' * 9}in degrees\na0,a1,a2", 2, "a comment"),
        ("deg a0,deg a1,deg a2", 2, "not seem to be in radians"),
        ("a2 (rad),b (rad),a0 (rad)", 0, "by its position"),
        ("a0 (gon),a1,a2", 0, "is not known"),
    ],
)
@pytest.mark.parametrize("rows", [1, 3])
def test_doubtful_angles_are_named(top, code, message, rows, tmp_path):
    ended = features(tmp_path, f"{top}\n" + "17.1,63.5,114.5\n" * rows)
    assert ended.code == code and message in " ".join(ended.err.split())


def test_a_data_frames_columns_are_bound_as_a_files_are():
    reservoir = CircuitReservoir(parse_qasm(THREE), observables="z")
    frame = pd.DataFrame([[2.0, 1.1, 0.3]], columns=["A2", "a1 (rad)", "a_0"])
    np.testing.assert_allclose(reservoir.fit_transform(frame)[0], np.cos([0.3, 1.1, 2.0]))
    with pytest.warns(UserWarning, match="not converted to radians"):
        reservoir.fit(frame.rename(columns={"A2": "a2 (deg)"}))


@pytest.mark.parametrize(
    ("text", "angle", "warning"),
    [
        ("angle t = 7.0; rx(t/2) q;", 3.5 - np.pi, "is wrapped"),
        ("const angle t = -1.0; rx(t/2) q;", np.pi - 0.5, "is wrapped"),
        ("rx(angle(7.0)/2) q;", 3.5 - np.pi, "is wrapped"),
        ("array[angle, 1] t = {7.0}; rx(t[0]/2) q;", 3.5 - np.pi, "is wrapped"),
        ("for angle t in {7.0} { rx(t/2) q; }", 3.5 - np.pi, "is wrapped"),
        ("angle[4] t = 1.0; rx(t) q;", 3 * np.pi / 8, "rounded"),
        ("angle t = 4.0; rx((t + t)/2) q;", 4.0, "not wrapped"),
        ("input angle t; rx(t/2) q;", 3.5, "taken as a real number"),
        ("input angle[32] t; rx(t) q;", 7.0, ""),
        ("angle t = 1.0; rx(t/2) q;", 0.5, ""),
        ("float t = 7.0; rx(t/2) q;", 3.5, ""),
    ],
)
def test_the_type_angle_wraps_or_says_that_it_does_not(text, angle, warning):
    with listening() as heard:
        reservoir = CircuitReservoir(parse_qasm(f"OPENQASM 3.0; qubit q; {text}"), observables="z")
        value = reservoir.fit_transform([[7.0 * ("input" in text)]])[0, 0]
    said = " ".join(remark.text for remark in heard if remark.warning)
    assert value == pytest.approx(np.cos(angle))
    assert warning in said if warning else not said
