"""Nothing in a circuit that could change a number is dropped in silence."""

import numpy as np
import pandas as pd
import pennylane as qml
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Operator, SparsePauliOp
from qiskit.synthesis import SuzukiTrotter
from scipy.linalg import expm
from support.qiskit_oracle import unitary

from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import listening
from qrcaudit.hardware.circuits.qasm import parse_qasm
from qrcaudit.hardware.circuits.vendors import to_circuit
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir

HEADER = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def read(source, row=(0.0,), **settings):
    """The features by name, and the warnings."""
    with listening() as remarks:
        reservoir = CircuitReservoir(to_circuit(source, len(row)), **settings)
        values = reservoir.fit_transform([row])[0]
    warnings = " ".join(remark.text for remark in remarks if remark.warning)
    return dict(zip(reservoir.get_feature_names_out(), values, strict=True)), warnings


@pytest.mark.parametrize(
    ("text", "wanted", "warning"),
    [
        ("bit[2] c; c[0] = measure q[2]; c[1] = measure q[0];", [1, -1], ""),
        ("bit[3] c; c[2:-1:0] = measure q;", [1, 0, -1], ""),
        ("bit a; bit b; let c = b ++ a; measure q[0:1] -> c;", [0, -1], ""),
        ("bit c = measure q[1]; c = measure q[0];", [-1], ""),
        ("measure q[2]; measure q[0];", [-1, 1], ""),
        ("bit[2] c; bit[3] m; m = measure q;", [-1, 0, 1], "2 of its 5 classical bits"),
        ("bit a = measure q[0]; bit b = measure q[0];", [-1], "several bits"),
        ("\n#pragma braket unitary([[0, -1.0im], [1.0im, 0]]) q[2]\n", [-1, 0, -1], ""),
        (
            "\n#pragma braket verbatim\nbox{\npragma braket noise bit_flip(0.25) q[0]\n}",
            [-0.5, 0, 1],
            "",
        ),
        ("\n#pragma ibm noise 0.1\n", [-1, 0, 1], "'ibm noise 0.1' is not known"),
        ("\n#pragma braket result state_vector\n", [-1, 0, 1], "state_vector"),
        ("\n@noise 0.1\nz q[0];", [-1, 0, 1], "@noise"),
        ("x\u00a0q[2];", [-1, 0, -1], ""),
        ("delay[10ns] q;", [-1, 0, 1], "delays"),
        ('include "mine.inc";', [-1, 0, 1], "mine.inc"),
        ("gpi(0.25) q[2];", [-1, 0, -1], "turns"),
    ],
)
def test_bits_pragmas_and_what_is_skipped(text, wanted, warning):
    values, said = read(f"{HEADER}qubit[3] q; x q[0]; h q[1]; {text}", observables="z")
    assert values == pytest.approx({f"Z{k}": z for k, z in enumerate(wanted)}, abs=1e-12)
    assert warning in said if warning else not said


def test_a_braket_program_that_measures_out_of_order_is_warned_of():
    text = "bit[2] b; qubit[2] q; x q[0]; b[0] = measure q[1]; b[1] = measure q[0];"
    assert "Braket's results are read in rising order" in read(text)[1]


def test_a_wide_device_gives_the_used_qubits_their_own_noise():
    text = "OPENQASM 2.0; qreg q[156]; creg c[2]; x q[40]; cx q[40], q[90];"
    values, said = read(text)
    assert values == pytest.approx({"Z0": -1, "Z1": -1, "Z0Z1": 1})
    assert "154 qubits have no gate" in said
    text += "measure q[90] -> c[0]; measure q[40] -> c[1];"
    rates = np.arange(156) / 1000
    table = [{"readout_error": rate} for rate in rates]
    for noise in ({"readout": rates}, {"readout": [0.09, 0.04]}, {"calibration": table}):
        values, _ = read(text, noise=noise, observables="z")
        assert values == pytest.approx({"Z0": -0.82, "Z1": -0.92})


def test_quantinuums_gates():
    text = "OPENQASM 2.0; qreg q[2]; U1q(0.3, 0.8) q[0]; ZZ() q[0], q[1]; Rz(0.2) q[1];"
    circuit = parse_qasm(text + "RZZ(0.5) q[0], q[1]; Rxxyyzz(0.1, 0.2, 0.3) q[0], q[1];")
    steps = [
        {"IX": 0.3 * np.cos(0.8), "IY": 0.3 * np.sin(0.8)},
        {"ZZ": np.pi / 2 + 0.5, "ZI": 0.2},
        {"XX": 0.1, "YY": 0.2, "ZZ": 0.3},
    ]
    a, b, c = (expm(-0.5j * SparsePauliOp.from_list(s.items()).to_matrix()) for s in steps)
    assert unitary(circuit).equiv(Operator(c @ b @ a))


def test_a_named_product_formula_stays_and_a_large_evolution_is_refused():
    circuit = QuantumCircuit(1)
    circuit.append(PauliEvolutionGate(SparsePauliOp(["X", "Z"]), synthesis=SuzukiTrotter()), [0])
    with pytest.warns(UserWarning, match="SuzukiTrotter steps"):
        assert unitary(to_circuit(circuit)).equiv(Operator(circuit.decompose()))
    circuit = QuantumCircuit(11)
    circuit.append(PauliEvolutionGate(SparsePauliOp(["X" * 11, "Z" * 11])), range(11))
    with pytest.raises(InputError, match="11 qubits is past the limit of 10"):
        to_circuit(circuit)


def node(result, device=None, **options):
    def function(x):
        qml.RY(x[0], 0)
        return result()

    return qml.QNode(function, device or qml.device("default.qubit"), **options)


def test_a_qnode_keeps_its_observables_and_its_devices_noise():
    sin, cos = np.sin(0.3), np.cos(0.3)
    for given, wanted in [(None, {"X0": sin}), ("z", {"X0": sin}), (["Z0"], {"Z0": cos})]:
        values, _ = read(node(lambda: qml.expval(qml.X(0))), [0.3], observables=given)
        assert values == pytest.approx(wanted)
    values, said = read(node(lambda: qml.expval(2 * qml.X(0) - qml.Z(0)), shots=50), [0.3])
    assert values == pytest.approx({"X0": sin, "Z0": cos})
    assert "weighted sum" in said
    assert "shots = 50" in said
    noisy = qml.noise.insert(qml.device("default.mixed", wires=1), qml.BitFlip, 0.25)
    assert read(node(lambda: qml.expval(qml.Z(0)), noisy), [0.3])[0]["Z0"] == pytest.approx(cos / 2)
    misread = qml.device("default.mixed", wires=1, readout_prob=0.1)
    assert "readout = 0.1" in read(node(lambda: qml.expval(qml.Z(0)), misread), [0.3])[1]


def rotations(names):
    circuit = QuantumCircuit(len(names))
    for qubit, name in enumerate(names):
        circuit.ry(Parameter(name), qubit)
    return circuit


def test_a_suspect_order_is_kept_and_warned_of_and_another_can_be_named():
    circuit, row = rotations([f"x{k}" for k in range(11)]), np.linspace(0, 3, 11)
    values, said = read(circuit, row, observables="z")
    assert "x0, x1, x10, x2" in said
    assert values["Z10"] == pytest.approx(np.cos(row[2]))
    named = CircuitReservoir(to_circuit(circuit, order="x*"), observables="z")
    np.testing.assert_allclose(named.fit_transform([row])[0], np.cos(row))
    frame = pd.DataFrame([row], columns=[f"x{k}" for k in range(11)])
    np.testing.assert_allclose(named.fit_transform(frame.iloc[:, ::-1])[0], np.cos(row))
    assert "data and weights" in read(rotations(["x0", "x1", "θ0", "θ1"]), row[:4])[1]
    assert not read(rotations(["a", "b", "c"]), row[:3])[1]
    with pytest.raises(InputError, match=r"names 'y\*', which is no parameter"):
        to_circuit(circuit, order="y*")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("unitary([[1, 1], [0, 1]]) q[0]", "not unitary"),
        ("unitary([[1, 0], [0, 1]]) q", "4 by 4"),
        ("unitary([[a, 0], [0, 1]]) q[0]", "plain numbers"),
        ("noise bit_flip(a) q[0]", "which no input changes"),
        ("noise bit_flip(1.5) q[0]", "from 0 to 1"),
        ("noise bitflip(0.1) q[0]", "Did you mean 'bit_flip'"),
        ("noise kraus([[1, 0], [0, 0]]) q[0]", "preserve the trace"),
        ("noise bit_flip(0.1)", "and then qubits"),
    ],
)
def test_a_bad_pragma_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        parse_qasm(f"qubit[2] q; input float a;\n#pragma braket {text}\n")


def test_a_shrinking_loop_is_not_taken_for_too_long(monkeypatch):
    monkeypatch.setattr("qrcaudit.hardware.circuits.qasm.MAX_GATES", 60)
    assert (
        len(parse_qasm("qubit q; for int i in [1:10] { for int j in [i:10] { x q; } }").gates) == 55
    )


@pytest.mark.parametrize(
    "gate",
    [
        lambda x: qml.evolve(x[0] * qml.Z(0) @ qml.Z(1) + qml.X(0) @ qml.X(1) * x[1], 0.7),
        lambda x: qml.exp(-0.4j * qml.X(0) @ qml.Y(1)),
        lambda x: qml.ctrl(qml.evolve(qml.X(1) + qml.Z(1), x[0]), 0),
        lambda x: qml.pow(qml.SWAP([0, 1]), 0.3),
        None,
    ],
)
def test_other_ways_to_write_evolutions_and_noise_in_pennylane(gate):
    def function(x):
        qml.AngleEmbedding(x, wires=[0, 1])
        gate(x) if gate else qml.RY(x[0], 0)
        return qml.expval(qml.Z(0)), qml.expval(qml.Y(1))

    model = qml.NoiseModel({qml.noise.op_eq(qml.RY): qml.noise.partial_wires(qml.BitFlip, 0.2)})
    noisy = qml.add_noise(qml.device("default.mixed", wires=2), model)
    source, row = (
        qml.QNode(function, qml.device("default.qubit") if gate else noisy),
        np.array([0.3, 1.1]),
    )
    np.testing.assert_allclose(list(read(source, row)[0].values()), source(row), atol=1e-8)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (lambda x: qml.evolve(x[0] * qml.Z(0) + qml.X(0), 0.7), "do not commute"),
        (lambda x: qml.RY(np.round(x[0]), 0), "other gates"),
        (lambda x: qml.exp(qml.X(0), 0.3), "not a real number"),
    ],
)
def test_what_cannot_be_followed_in_pennylane_is_named(gate, message):
    with pytest.raises(InputError, match=message):
        to_circuit(gate, 1)
