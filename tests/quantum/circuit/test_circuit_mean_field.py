from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import DensityMatrix, Pauli, Statevector, partial_trace
from scipy.stats import unitary_group

from qrcaudit import IsingReservoir
from qrcaudit.hardware.circuits.vendors import to_circuit
from qrcaudit.quantum.circuit import blocks
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.engines.cuts import cut
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir
from qrcaudit.quantum.circuit.states import final_states

N = 7
ROWS = np.random.default_rng(0).uniform(-3, 3, (3, N))
CHAIN = [(k, k + 1) for k in range(N - 1)]


def each(name, pairs, *angles):
    return [(name, *angles, *pair) for pair in pairs]


def phases(angle):
    return [step for a, b in CHAIN for step in [("cx", a, b), ("rz", angle, b), ("cx", a, b)]]


# The last two qubits start in |1> and |0>.
HARMLESS = {
    "swaps": [("cx", *pair) for a, b in CHAIN for pair in [(a, b), (b, a), (a, b)]],
    "twice": each("cz", [(0, 1), (0, 1)]),
    "whole turn": [("cx", 0, 1), ("rz", np.pi, 1), ("cx", 0, 1)],
    "across others": [*each("cz", CHAIN), ("rz", 0.4, range(N)), *each("cz", CHAIN)],
    "phases undone": [*phases(0.7), *phases(-0.7)],
    "ladder": [*each("cx", CHAIN), ("rz", 0.3, 0), *each("cx", CHAIN[::-1])],
    "moved between": [("cz", 0, 1), ("swap", 1, 2), ("cz", 0, 2)],
    "triangle": each("cx", [(0, 1), (1, 2), (0, 1), (1, 2), (0, 2)]),
    "basis controls": [("cry", 0.8, 5, 0), ("cx", 6, 1), ("cswap", 5, 2, 3), ("ccx", 5, 6, 4)],
    "relative toffoli": [("x", 6), ("rccx", 5, 6, 0)],
}


def uploaded(steps, count=N - 2):
    circuit, x = QuantumCircuit(N), ParameterVector("x", N)
    for qubit in range(N):
        circuit.rz(x[qubit], qubit)
        if qubit < count:
            circuit.ry(x[qubit], qubit)
            circuit.rz(0.3 + qubit, qubit)
    circuit.x(5)
    for name, *arguments in steps:
        getattr(circuit, name)(*(x[0] * x[1] if a == "input" else a for a in arguments))
    for qubit in range(N):
        circuit.rx(x[qubit - 1], qubit)
    return circuit


def imitated(circuit, **settings):
    reservoir = CircuitReservoir(to_circuit(circuit), engine="mean-field", **settings)
    return reservoir.fit_transform(ROWS)


def bloch(state):
    """In the order of "xyz"."""
    values = [[state.expectation_value(Pauli(p), [q]).real for p in "ZXY"] for q in range(N)]
    return np.r_[np.array(values)[:, 0], np.array(values)[:, 1:].ravel()]


@pytest.mark.parametrize("name", HARMLESS)
def test_gates_that_leave_a_product_state_lose_nothing(name):
    circuit = uploaded(
        HARMLESS[name], N - 2 if name in ("basis controls", "relative toffoli") else N
    )
    states = [Statevector(circuit.assign_parameters(row)) for row in ROWS]
    wanted = [state.reverse_qargs().probabilities() for state in states]
    np.testing.assert_allclose(imitated(circuit, observables="probabilities"), wanted, atol=1e-10)
    np.testing.assert_allclose(
        imitated(circuit, observables="xyz"), [*map(bloch, states)], atol=1e-10
    )
    assert CircuitReservoir(to_circuit(circuit)).fit(ROWS)._unentangled is True


@pytest.mark.parametrize(
    "steps",
    [
        [("cx", 0, 1), ("rz", "input", 1), ("cx", 0, 1), ("rxx", 0.6, 3, 2)],
        [("ccx", 4, 0, 2)],
        [("mcp", "input", [6, 0, 1, 2, 4], 3)],
        [("mcx", [6, 0, 1, 2, 4], 3)],
    ],
)
def test_after_one_interaction_each_qubit_has_its_reduced_state(steps):
    circuit = uploaded(steps, N)
    wanted = [bloch(Statevector(circuit.assign_parameters(row))) for row in ROWS]
    np.testing.assert_allclose(imitated(circuit, observables="xyz"), wanted, atol=1e-10)
    assert CircuitReservoir(to_circuit(circuit)).fit(ROWS)._unentangled is False


def test_correlations_are_dropped_after_each_lasting_interaction():
    circuit = uploaded([*each("cx", CHAIN[:3]), ("ry", 0.5, range(N)), *each("cz", CHAIN[:3])], N)
    state = DensityMatrix.from_label("0" * N)
    for item in circuit.assign_parameters(ROWS[0]).data:
        state = state.evolve(item.operation, [circuit.find_bit(q).index for q in item.qubits])
        if len(item.qubits) > 1:
            state, *rest = (partial_trace(state, [*{*range(N)} - {q}]) for q in range(N))
            for part in rest:
                state = state.expand(part)
    np.testing.assert_allclose(imitated(circuit, observables="xyz")[0], bloch(state), atol=1e-10)


@pytest.mark.parametrize("angle", [0.9, "input"])
def test_noise_inside_a_block_is_exact(angle):
    circuit = uploaded([("cx", 0, 1), ("rz", angle, 1), ("cx", 0, 1)], N)
    noise = {"damping": 0.1, "dephasing": 0.05, "depolarizing": 0.02, "readout": {"up": 0.1}}
    settings = {"noise": noise, "observables": "xyz"}
    wanted = CircuitReservoir(to_circuit(circuit), **settings).fit_transform(ROWS)
    np.testing.assert_allclose(imitated(circuit, **settings), wanted, atol=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_the_blocks_in_their_order_are_the_same_circuit(seed):
    rng = np.random.default_rng(seed)
    kinds = [("cz",), ("cz",), ("cx",), ("swap",), ("rzz", "input"), ("crz", 0.4), ("ch",)]
    steps = [
        (*kinds[rng.integers(len(kinds))], *rng.choice(3 + seed % 5, 2, replace=False).tolist())
        for _ in range(30)
    ]
    circuit = to_circuit(uploaded(steps, N - seed % 4))
    blocks = cut(circuit, tuple(range(seed % 2 * N)))
    reordered = replace(circuit, gates=tuple(gate for block in blocks for gate in block.gates))
    np.testing.assert_allclose(
        final_states(reordered, ROWS), final_states(circuit, ROWS), atol=1e-10
    )


@pytest.mark.parametrize("width", [2, 4, 6])
def test_matrices_and_channels_give_each_qubit_its_reduced_state(width):
    matrix = unitary_group.rvs(2**width, random_state=0)
    damping = [np.diag([1, 0.8]), np.array([[0, 0.6], [0, 0]])]
    shared = [0.8 * np.eye(4), 0.6 * unitary_group.rvs(4, random_state=1)]
    operations = [
        blocks.channel(damping, [1]),
        blocks.unitary(matrix, range(width)[::-1]),
        blocks.channel(damping, [0]),
        *[blocks.channel(shared, [6, 5])] * (width < 6),
    ]
    found, wanted = (
        CircuitReservoir(
            Circuit.assemble(N, (), operations), observables="xyz", engine=engine
        ).fit_transform(ROWS)
        for engine in ("mean-field", "density-matrix")
    )
    np.testing.assert_allclose(found, wanted, atol=1e-10)


def test_an_evolution_follows_the_mean_field():
    terms = [({0: "Z", 1: "Z"}, 0.7), ({0: "X"}, 0.4), ({1: "X"}, 0.9)]
    circuit = Circuit.assemble(2, (), blocks.evolution(terms, 0.8))
    settings = {"engine": "mean-field", "observables": "xyz"}
    spins = IsingReservoir([0.7], fields=[0.4, 0.9], time=0.8, depth=None, **settings)
    found = CircuitReservoir(circuit, **settings).fit_transform(ROWS)
    np.testing.assert_allclose(found, spins.fit_transform(ROWS), atol=1e-4)
