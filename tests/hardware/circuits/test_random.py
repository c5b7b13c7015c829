"""Random circuits from each vendor give that vendor's own values, and none is refused."""

import json
from itertools import combinations

import numpy as np
import pennylane as qml
import pytest
from braket import circuits as braket
from braket.circuits.serialization import OpenQASMSerializationProperties, QubitReferenceType
from braket.devices import LocalSimulator
from qiskit import ClassicalRegister, QuantumCircuit, qasm2, qasm3, transpile
from qiskit import quantum_info as info
from qiskit.circuit import ParameterVector, library
from qiskit.circuit.random import random_circuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap
from qiskit_aer.noise import amplitude_damping_error, depolarizing_error
from support.qiskit_oracle import expectations

from qrcaudit.hardware.circuits.vendors import to_circuit
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir

pytestmark = pytest.mark.filterwarnings("ignore")


def features(source, row, **settings):
    circuit = to_circuit(source, len(row))
    stored = json.loads(json.dumps(circuit.to_json()))
    assert Circuit.from_json(stored) == circuit
    return CircuitReservoir(stored, **settings).fit_transform([row])[0]


def random_kraus(rng, qubits):
    side = 2**qubits
    tall = rng.normal(size=(3 * side, side)) + 1j * rng.normal(size=(3 * side, side))
    return list(np.linalg.qr(tall)[0].reshape(3, side, side))


def random_hamiltonian(rng, qubits):
    words = ["".join(rng.choice(list("IXYZ"), qubits)) for _ in range(4)]
    return words, rng.normal(size=4)


def random_qiskit(rng, noisy):
    x, circuit = ParameterVector("x", 2), QuantumCircuit(4)
    circuit.ry(x[0], 0)
    circuit.rx(x[1], 2)
    for _ in range(5):
        seed, size = int(rng.integers(1 << 30)), int(rng.integers(1, 4))
        qubits = rng.permutation(4)[:size].tolist()
        circuit.compose(random_circuit(4, 1, seed=seed), inplace=True)
        hamiltonian = info.SparsePauliOp(*random_hamiltonian(rng, size))
        time = [0.7, x[0], 2 * x[1] - 1][seed % 3]
        makers = [
            (library.PauliEvolutionGate, hamiltonian, time),
            (library.HamiltonianGate, hamiltonian.to_matrix(), time),
            (library.PermutationGate, rng.permutation(size).tolist()),
            (library.UnitaryGate, info.random_unitary(2**size, seed)),
            (info.random_clifford, size, seed),
        ]
        if noisy:
            makers += [(info.Kraus, random_kraus(rng, size)), (depolarizing_error, 0.2, size)] * 2
        maker, *arguments = makers[rng.integers(len(makers))]
        circuit.append(maker(*arguments), qubits)
    if noisy:
        circuit.append(amplitude_damping_error(0.3), [1])
    return circuit


def signs(probabilities):
    """Z and ZZ from a distribution in Qiskit's order."""
    count = len(probabilities).bit_length() - 1
    z = 1 - 2 * (np.arange(len(probabilities)) >> np.arange(count)[:, None] & 1)
    return np.array([*z, *(a * b for a, b in combinations(z, 2))]) @ probabilities


@pytest.mark.parametrize("seed", range(12))
def test_qiskit_objects(seed):
    rng = np.random.default_rng(seed)
    circuit, row = random_qiskit(rng, noisy=seed % 2), rng.uniform(-2, 2, 2)
    state = info.DensityMatrix(circuit.assign_parameters(row))
    ours = features(circuit, row, observables="weight-2")
    np.testing.assert_allclose(ours, expectations(state, "weight-2"), atol=1e-8)
    read = rng.permutation(4)[: 1 + seed % 3].tolist()
    circuit.add_register(ClassicalRegister(len(read)))
    circuit.measure(read, range(len(read)))
    ours = features(circuit, row, observables="probabilities")
    np.testing.assert_allclose(ours, state.probabilities(read[::-1]), atol=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_transpiled_circuits_and_their_exports(seed):
    rng = np.random.default_rng(seed)
    basis = ["rz", "sx", "x", ["cx", "ecr", "cz"][seed % 3]]
    grid = CouplingMap.from_grid(12, 13) if seed == 0 else CouplingMap.from_line(20)
    backend = GenericBackendV2(grid.size(), basis, coupling_map=grid, seed=seed)
    options = {"backend": backend, "seed_transpiler": seed, "optimization_level": 1}
    body = random_circuit(4, 4, max_operands=3, seed=seed)
    row, circuit = rng.uniform(-2, 2, 4), QuantumCircuit(4)
    for qubit, parameter in enumerate(ParameterVector("x", 4)):
        circuit.ry(parameter, qubit)
    circuit.compose(body, inplace=True)
    state = info.Statevector(circuit.assign_parameters(row))
    for unmeasured in (circuit, body):  # the second takes its data through our encoding
        ours = features(transpile(unmeasured, **options), row, observables="xyz")
        np.testing.assert_allclose(ours, expectations(state, "xyz"), atol=1e-8)
    read = rng.permutation(4)[: 3 + seed % 2].tolist()
    circuit.add_register(ClassicalRegister(1, "z"), ClassicalRegister(len(read) - 1, "a"))
    circuit.measure(read, range(len(read)))
    routed, wanted = transpile(circuit, **options), signs(state.probabilities(read))
    fixed = qasm2.dumps(routed.assign_parameters(row))
    for source, values in [(routed, row), (qasm3.dumps(routed), row), (fixed, [0.0])]:
        np.testing.assert_allclose(features(source, values), wanted, atol=1e-8)


def random_pennylane(seed, noisy):
    def function(x):
        rng = np.random.default_rng(seed)
        qml.AngleEmbedding(x, wires=range(3), rotation="Y")
        for _ in range(7):
            a, b, c = rng.permutation(3).tolist()
            time, chance = [0.7, x[0], x[1] * x[2]][rng.integers(3)], rng.uniform(0, 0.5)
            hamiltonian = 0.4 * qml.X(a) @ qml.Y(b) - qml.Z(a) + 0.3 * qml.Z(b) @ qml.X(c)
            makers = [
                (qml.evolve, hamiltonian, time),
                (qml.evolve, qml.Hamiltonian([0.3, -1.0], [qml.X(a), qml.Z(a)]), time),
                (qml.exp, hamiltonian, 1j * time),
                (qml.exp, qml.X(a) @ qml.Z(c), -0.5j * time),
                (qml.TrotterProduct, hamiltonian, 0.8, 2, 2),
                (qml.ApproxTimeEvolution, hamiltonian, time, 2),
                (qml.IsingXY, time, [a, b]),
                (qml.CRot, time, 0.2, chance, [a, b]),
                (qml.QFT, [a, b, c]),
            ]
            if noisy:
                makers += [
                    (qml.DepolarizingChannel, chance, a),
                    (qml.GeneralizedAmplitudeDamping, chance, 0.3, a),
                    (qml.ResetError, chance, 0.1, a),
                    (qml.PauliError, "XY", chance, [a, b]),
                    (qml.QubitChannel, random_kraus(rng, 2), [a, b]),
                ]
            maker, *arguments = makers[rng.integers(len(makers))]
            for unused in (hamiltonian, makers[1][1], makers[3][1]):
                qml.QueuingManager.remove(unused)
            maker(*arguments)
        if seed % 4 == 3:
            return qml.probs(wires=[2, 0])
        return [qml.expval(o) for o in (qml.X(1), qml.Y(2) @ qml.Z(0), qml.Z(1))]

    return function


@pytest.mark.parametrize("seed", range(12))
def test_qnodes(seed):
    row = np.random.default_rng(seed).uniform(-2, 2, 3)
    function = random_pennylane(seed, noisy=seed % 3 == 0)
    tape = qml.tape.make_qscript(function)(row)
    # default.mixed cannot run an evolution, so the oracle gets its matrix.
    exact = [
        qml.QubitUnitary(qml.matrix(op), op.wires) if isinstance(op, qml.ops.Exp) else op
        for op in tape.operations
    ]
    device = qml.device("default.mixed", wires=3)
    [wanted] = qml.execute([tape.copy(operations=exact)], device)
    np.testing.assert_allclose(features(qml.QNode(function, device), row), wanted, atol=1e-6)


BRAKET_GATES = {  # name: (qubits, angles)
    **dict.fromkeys(("h", "v", "vi", "si", "t"), (1, 0)),
    **dict.fromkeys(("gpi", "gpi2", "phaseshift"), (1, 1)),
    **dict.fromkeys(("cv", "ecr", "iswap", "cy"), (2, 0)),
    **dict.fromkeys(("xy", "pswap", "yy", "zz"), (2, 1)),
    **dict.fromkeys(("cphaseshift00", "cphaseshift01", "cphaseshift10"), (2, 1)),
    **{"prx": (1, 2), "u": (1, 3), "ms": (2, 3), "cswap": (3, 0)},
}
BRAKET_NOISE = {
    **dict.fromkeys(("bit_flip", "phase_flip", "depolarizing"), (1, 1)),
    **dict.fromkeys(("amplitude_damping", "phase_damping"), (1, 1)),
    **dict.fromkeys(("two_qubit_depolarizing", "two_qubit_dephasing"), (2, 1)),
    **{"pauli_channel": (1, 3), "generalized_amplitude_damping": (1, 2)},
}


@pytest.mark.parametrize("seed", range(6))
def test_braket_circuits(seed):
    rng, labels = np.random.default_rng(seed), [1, 4, 6]
    row, circuit = rng.uniform(-2, 2, 3), braket.Circuit()
    for k, qubit in enumerate(labels):
        circuit.ry(qubit, braket.FreeParameter(f"x{k}"))
    table = {**BRAKET_GATES, **(BRAKET_NOISE if seed % 2 else {})}
    for name in rng.permutation(list(table)):
        (size, count), qubits = table[name], rng.permutation(labels).tolist()
        values = rng.uniform(0, 0.1, count) if name in BRAKET_NOISE else rng.uniform(-3, 3, count)
        getattr(circuit, name)(*qubits[:size], *values.tolist())
    size = 1 + seed % 3
    circuit.unitary(qubits[:size], info.random_unitary(2**size, seed).data)
    if seed % 2:
        circuit.kraus(qubits[:2], random_kraus(rng, 2))
    else:  # Braket's density-matrix simulator mishandles control modifiers
        circuit.x(qubits[0], control=qubits[1], power=0.5).gpi(qubits[0], 0.4, control=qubits[1])
        circuit.pswap(*qubits[:2], 0.3, control=qubits[2])
    pauli = braket.Observable
    circuit.expectation(pauli.X() @ pauli.Y(), [6, 1]).expectation(pauli.Z(), 4)
    circuit.expectation(pauli.Y(), 6)
    inputs = {f"x{k}": value for k, value in enumerate(row.tolist())}
    simulator = LocalSimulator("braket_dm" if seed % 2 else "braket_sv")
    wanted = simulator.run(circuit, shots=0, inputs=inputs).result().values
    np.testing.assert_allclose(features(circuit, row), wanted, atol=1e-8)
    physical = OpenQASMSerializationProperties(QubitReferenceType.PHYSICAL)
    text = circuit.make_bound_circuit(inputs).to_ir("OPENQASM", physical).source
    np.testing.assert_allclose(features(text, [0.0]), wanted, atol=1e-8)
