import math

import numpy as np
import pennylane as qml
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit.library import MCXGate, RYGate, UnitaryGate, zz_feature_map
from qiskit.quantum_info import Operator, random_unitary
from support.qiskit_oracle import unitary

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.circuits.vendors import to_circuit

POINT = np.array([0.31, -0.77, 0.52])
WEIGHTS = np.random.default_rng(0).normal(size=(2, 3, 3))


def test_qiskit_expressions_controls_and_unitaries():
    circuit = zz_feature_map(3, reps=1)
    x = circuit.parameters
    circuit.rx((x[0] * x[1]).sin() - x[2].arccos() ** 2 / 3, 1)
    circuit.ry(-(x[0] ** 2) + 1e-7 * abs(x[1]) - 2 / (3 - x[2]).exp(), 2)
    circuit.append(MCXGate(2, ctrl_state=1), [2, 0, 1])
    circuit.append(RYGate(x[1]).control(1, ctrl_state=0), [1, 2])
    circuit.append(UnitaryGate(random_unitary(4, seed=1)), [2, 0])
    circuit.append(UnitaryGate(random_unitary(2, seed=2)).control(1, annotated=False), [0, 1])
    circuit.append(
        RYGate(0.4).inverse(annotated=True).control(2, ctrl_state=2, annotated=True), [1, 0, 2]
    )
    wanted = Operator(circuit.assign_parameters(POINT))
    assert unitary(to_circuit(circuit, 3), POINT).equiv(wanted, atol=1e-10)


def test_a_users_gate_with_a_standard_name_keeps_its_definition():
    own = QuantumCircuit(1, name="h")
    own.x(0)
    circuit = QuantumCircuit(1)
    circuit.append(own.to_gate(), [0])
    assert [gate.name for gate in to_circuit(circuit).gates] == ["x"]


def test_qiskit_refusals():
    circuit = QuantumCircuit(2, 1)
    circuit.ry(ParameterVector("x", 1)[0], 0)
    with pytest.raises(InputError, match="1 free parameters, but the data has 4"):
        to_circuit(circuit, 4)
    for spoil, message in [
        (lambda c: (c.measure(0, 0), c.x(0)), "follows a measurement"),
        (lambda c: c.reset(0), "reset"),
        (lambda c: c.append(Gate("secret", 1, []), [0]), "no definition"),
        (lambda c: c.if_test((0, 1), QuantumCircuit(1), [1], []), "Control flow"),
        (lambda c: c.rx(Parameter("y").sign(), 1), "cannot be represented"),
    ]:
        spoiled = circuit.copy()
        spoil(spoiled)
        with pytest.raises(InputError, match=message):
            to_circuit(spoiled)


def templates(x):
    qml.AngleEmbedding(np.pi * x, wires=range(3), rotation="Y")
    qml.StronglyEntanglingLayers(WEIGHTS, wires=range(3))
    qml.IQPEmbedding(x, wires=range(3))


def expressions(x):
    qml.RY(np.arccos(x[0]), 2)
    qml.RX(qml.math.sin(x[1]) * x[2] - 1, 0)
    qml.RZ((WEIGHTS[0] @ np.tanh(x))[1], 0)
    qml.CRot(x[0], 0.2, -x[1], wires=[0, 1])
    qml.adjoint(qml.U3)(x[2] ** 2, 0.3, 2 / (2 + x[0]), 1)
    qml.ctrl(qml.SX, control=[2, 0], control_values=[0, 1])(1)
    qml.IsingXY(np.float64(0.5) * x[1], [1, 2])
    qml.PauliRot(x.sum(), "XY", [2, 0])
    qml.QubitUnitary(random_unitary(4, seed=3).data, [0, 2])


def pennylane_numpy(x):
    weights = qml.numpy.array([0.5, 1.5, 2.0], requires_grad=True)
    for wire in range(3):
        qml.RY(weights[wire] * x[wire], wire)
        qml.RX(qml.numpy.cos(x[wire]) * weights[wire], wire)
    qml.BasicEntanglerLayers(weights[None], wires=range(3))


@pytest.mark.parametrize("function", [templates, expressions, pennylane_numpy])
def test_pennylane_functions_and_qnodes(function):
    wanted = Operator(qml.matrix(function, wire_order=[2, 1, 0])(POINT))

    @qml.qnode(qml.device("default.qubit", wires=3))
    def node(x):
        function(x)
        return qml.expval(qml.Z(0))

    for source in (function, node):
        assert unitary(to_circuit(source, 3), POINT).equiv(wanted, atol=1e-10)


def test_a_templates_rotations_stay_in_the_control():
    def function(x):
        qml.AngleEmbedding(x, wires=range(3))
        qml.BasicEntanglerLayers(WEIGHTS[0, :1], wires=range(3))
        qml.IsingXY(0.3, [0, 1])

    assert [gate.name for gate in to_circuit(function, 3).without_entanglers().gates] == ["rx"] * 6


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: qml.RY(math.sin(x[0]), 0), "plain number"),
        (lambda x: qml.RY(x[0] + np.random.default_rng().random(), 0), "other gates"),
        (lambda x: qml.RY(x[0], 0) if x[1] > 0 else qml.X(0), "compares"),
        (lambda x: qml.RY(x[5], 0), "vector of 2 inputs"),
        (lambda x: qml.RY(0.3, 0), "No gate"),
        (lambda x: (qml.RY(x[0], 0), qml.measure(0)), "not a fixed sequence"),
        (lambda x: (qml.RY(x[0], 0), qml.BitFlip(x[1], 0)), "compares|cannot depend"),
        (lambda x: qml.AmplitudeEmbedding(x, wires=[0], normalize=True), "function"),
    ],
)
def test_pennylane_refusals(function, message):
    with pytest.raises(InputError, match=message):
        to_circuit(function, 2)
