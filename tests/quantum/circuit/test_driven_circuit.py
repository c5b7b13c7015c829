"""A circuit with resets as one step of a reservoir with memory, against Qiskit."""

import pickle
from dataclasses import replace

import numpy as np
import pennylane as qml
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import DensityMatrix, Kraus, SparsePauliOp, partial_trace
from qiskit_aer.noise import amplitude_damping_error, depolarizing_error

from qrcaudit.core.errors import InputError
from qrcaudit.core.plan import ModelSpec
from qrcaudit.hardware.circuits.vendors import converted
from qrcaudit.quantum.circuit.driven.reservoir import DrivenCircuitReservoir
from qrcaudit.quantum.families import DRIVEN_CIRCUITS

X = np.random.default_rng(0).uniform(-2, 2, (7, 2))
STRINGS = ["Z0", "X1", "Y2", "Z0Z2", "X0Y1", "Y0Z1X2"]
HEAD = 'OPENQASM 3.0; include "stdgates.inc"; input float x; qubit[3] q;'
GATES = "ry(x) q[0]; cx q[0], q[1]; rx(0.4) q[1]; cry(0.9) q[1], q[2]; cx q[2], q[0];"
REWOUND = {"measurement": "rewind", "rewind": 3}


def random_step(seed, coupled=True):
    rng, circuit, x = np.random.default_rng(seed), QuantumCircuit(3), ParameterVector("x", 2)
    resets = rng.permutation(3)[: 1 + seed % 2].tolist()
    circuit.reset(resets)
    for layer in range(2):
        for qubit in range(3):
            circuit.u(*rng.normal(size=3), qubit)
        a, b, c = rng.permutation(3).tolist()
        circuit.ry(x[layer], a)
        if coupled:
            circuit.cx(a, b)
            circuit.cx(*((b, c) if layer else (a, c)) if seed % 3 else (c, a))
            circuit.rx(0.6, a)
            circuit.crx(x[0] * x[1] + 0.3, c, b)
        circuit.append(Kraus(amplitude_damping_error(0.2)), [c])
        circuit.barrier()
    return circuit


def expected(circuit, noise=0.0, rewind=None, after=lambda state: state):
    rows = []
    for end in range(1, len(X) + 1):
        state = DensityMatrix.from_label("000")
        for row in X[max(end - (rewind or end), 0) : end]:
            for item in circuit.assign_parameters(row).data:
                qubits = [circuit.find_bit(qubit).index for qubit in item.qubits]
                if item.name == "reset":
                    state = state.reset(qubits)
                elif item.name != "barrier":
                    state = after(state.evolve(item.operation, qubits))
                for qubit in qubits if item.name == "barrier" and noise else ():
                    state = state.evolve(Kraus(depolarizing_error(noise, 1)), [qubit])
        terms = [(name[::2], [*map(int, name[1::2])], 1) for name in STRINGS]
        rows.append([*map(state.expectation_value, SparsePauliOp.from_sparse_list(terms, 3))])
    return np.real(rows)


def step(source, inputs=None):
    return converted(source, "The circuit", inputs, series=True)


def fitted(source, x=X, **settings):
    settings = {"observables": STRINGS, "random_state": 0, **settings}
    return DrivenCircuitReservoir(step(source, x.shape[1]), **settings).fit(x)


@pytest.mark.parametrize(
    ("seed", "coupled", "noise", "rewind", "engine"),
    [
        *((seed, True, 0.05 * (seed % 2), None, "density-matrix") for seed in range(4)),
        (4, True, 0.1, 3, "density-matrix"),
        (5, True, 0.0, 20, "density-matrix"),
        (6, True, 0.1, 1, "density-matrix"),
        (7, False, 0.1, None, "product"),
        (8, False, 0.1, 3, "product"),
    ],
)
def test_it_agrees_with_qiskit(seed, coupled, noise, rewind, engine):
    circuit, scheme = random_step(seed, coupled), "rewind" if rewind else "restart"
    reservoir = fitted(circuit, noise=noise, measurement=scheme, rewind=rewind)
    wanted = expected(circuit, noise, rewind)
    np.testing.assert_allclose(reservoir.transform(X), wanted, rtol=0, atol=1e-10)
    assert reservoir.engine_ == engine and reservoir._unentangled is not coupled


def test_the_short_rewind_is_the_rewound_reservoir():
    short = fitted(random_step(0), engine="rewind", engine_options={"steps": 3})
    np.testing.assert_array_equal(
        short.transform(X), fitted(random_step(0), **REWOUND).transform(X)
    )


@pytest.mark.parametrize("settings", [{}, REWOUND])
def test_the_product_state_drops_correlations_and_carries_over(settings):
    circuit, x = QuantumCircuit(3), ParameterVector("x", 2)
    circuit.reset(0)
    circuit.ry(x[0], 0)
    circuit.rx(0.7, [1, 2])
    circuit.cry(x[1], 0, 1)
    circuit.rxx(0.8, 1, 2)

    def product(state):
        first, second, third = (
            partial_trace(state, [q - 1 if q else 2, (q + 1) % 3]) for q in range(3)
        )
        return first.expand(second).expand(third) / state.trace() ** 3

    reservoir = fitted(circuit, engine="mean-field", **settings)
    wanted = expected(circuit, rewind=settings.get("rewind"), after=product)
    np.testing.assert_allclose(reservoir.transform(X), wanted, rtol=0, atol=1e-10)
    assert not reservoir._unentangled


@pytest.mark.parametrize("evolves", [False, True])
def test_damped_spins_are_the_same_carried_on_and_rewound_to_the_start(evolves):
    circuit = random_step(2)
    if evolves:
        circuit.append(PauliEvolutionGate(SparsePauliOp(["ZZI", "IXI", "IZZ"]), 0.1), range(3))
    spins = {"engine": "mean-field", "engine_options": {"damping": 0.3}}
    carried = fitted(circuit, **spins).transform(X)
    rewound = fitted(circuit, **spins, measurement="rewind", rewind=9).transform(X)
    np.testing.assert_allclose(carried, rewound, rtol=0, atol=1e-12)
    assert abs(carried - fitted(circuit, engine="mean-field").transform(X)).max() > 1e-3


@pytest.mark.parametrize("shots", [None, 4000])
@pytest.mark.parametrize(
    "settings", [{}, REWOUND, REWOUND | {"rewind": 1}, {"engine": "mean-field"}]
)
def test_chunks_change_nothing_and_a_state_can_be_used_twice(settings, shots):
    settings = {**settings, "noise": {"dephasing": 0.1, "readout": 0.05}}
    reservoir = fitted(random_step(1), shots=shots, **settings)
    whole, parts, state = reservoir.transform(X), [], None
    for chunk in np.split(X, [1, 2, 5]):
        reservoir.run(-chunk, state)
        features, state = pickle.loads(pickle.dumps(reservoir)).run(chunk, state)
        parts.append(features)
    np.testing.assert_allclose(np.concatenate(parts), whole, rtol=0, atol=1e-14)
    if shots:
        exact = fitted(random_step(1), **settings).transform(X)
        assert 0.6 < np.std((whole - exact) / np.sqrt((1 - exact**2) / shots)) < 1.4


def pennylane_step(x):
    qml.RY(x[0], 0)
    qml.CNOT([0, 1])
    qml.RX(0.4, 1)
    qml.CRY(0.9, [1, 2])
    qml.CNOT([2, 0])


@pytest.mark.filterwarnings("ignore:.*read as Z = 1 - 2 m")
def test_every_way_of_writing_the_reset_gives_the_same_step():
    qiskit = QuantumCircuit(3, 1)
    qiskit.ry(ParameterVector("x", 1)[0], 0)
    qiskit.cx(0, 1)
    qiskit.rx(0.4, 1)
    qiskit.cry(0.9, 1, 2)
    qiskit.cx(2, 0)
    qiskit.measure(0, 0)
    qiskit.reset(0)

    def first(x):
        qml.measure(0, reset=True)
        pennylane_step(x)
        return qml.expval(qml.Z(0))

    @qml.qnode(qml.device("default.qubit", wires=3))
    def last(x):
        pennylane_step(x)
        return qml.expval(qml.measure(0, reset=True))

    closing = f"{HEAD} {GATES} bit c = measure q[0]; reset q[0];"
    sources = [f"{HEAD} reset q[0]; {GATES}", closing, qiskit, first, last]
    one, *others = (fitted(s, X[:, :1], observables=["Z0"]).transform(X[:, :1]) for s in sources)
    np.testing.assert_allclose(others, [one] * 4, rtol=0, atol=1e-12)
    chances = fitted(closing, X[:, :1], observables="probabilities").run(X[:, :1])[0]
    np.testing.assert_allclose(chances @ [1, -1], one[:, 0], rtol=0, atol=1e-12)


def test_resets_follow_the_qubits_when_the_bits_reorder_them():
    text = f"{HEAD} reset q[0]; {GATES}"
    moved = fitted(text + "bit a = measure q[2]; bit b = measure q[0];", X[:, :1], observables="z")
    plain = fitted(text, X[:, :1], observables=["Z2", "Z0"])
    np.testing.assert_allclose(moved.transform(X[:, :1]), plain.transform(X[:, :1]), atol=1e-12)


def test_only_a_partial_reset_on_a_series_gives_memory():
    static = converted(HEAD + GATES, "")
    assert converted(f"{HEAD} reset q[0]; {GATES}", "") == static
    for text in (GATES, f"reset q; {GATES}", f"{GATES} measure q; reset q;"):
        assert step(HEAD + text) == static


@pytest.mark.parametrize(
    "source",
    [
        f"{HEAD} {GATES} reset q[0]; {GATES}",
        f"{HEAD} {GATES} reset q[0]; measure q;",
        lambda x: (pennylane_step(x), qml.measure(0, reset=True), qml.X(0)),
        lambda x: (pennylane_step(x), qml.measure(0, reset=True), qml.expval(qml.Z(0)))[-1],
    ],
)
def test_nothing_may_follow_a_closing_reset(source):
    with pytest.raises(InputError, match="follows a reset"):
        step(source, 1)


def test_static_statements_of_simulability_need_one_pass():
    text = f"{HEAD} reset q[0]; ry(x) q[0]; rzz(0.5) q[0], q[1]; rzz(0.3) q[1], q[2]; rx(1) q;"
    assert fitted(text, X[:, :1]).simulable_ is None
    assert "free fermions" in fitted(text, X[:, :1], measurement="rewind", rewind=1).simulable_
    assert "product state" in fitted(random_step(0, coupled=False)).simulable_


def test_costs_and_refusals():
    reservoir = fitted(random_step(0), observables=["Z0", "X0"], shots=10, **REWOUND)
    assert reservoir.device_steps(5) == {"restart": 300, "rewind": 240, "online": 100}
    assert reservoir.cost_.shots == 20
    with pytest.raises(InputError, match="other settings"):
        reservoir.run(X, fitted(random_step(0)).run(X)[1])
    for settings in ({"measurement": "online"}, {"measurement": "rewind"}, {"rewind": 2}):
        with pytest.raises(InputError, match="measurement"):
            fitted(random_step(0), **settings)
    wide = replace(step(random_step(0)), qubits=40)
    with pytest.raises(InputError, match=r"40 qubits.*up to 10\. Use fewer"):
        fitted(wide)
    assert fitted(wide, engine="mean-field", shots=8).transform(X).shape == (7, 6)


def test_the_wiped_circuit_takes_a_window_on_the_qubits_that_remembered():
    text = HEAD.replace("input float x;", "input float w; input float x;")
    circuit = step(f"{text} reset q[0]; {GATES} rx(w) q[2];").with_inputs(["x"])
    model = ModelSpec(DRIVEN_CIRCUITS.path, {"circuit": circuit.to_json()}, {})
    params = DRIVEN_CIRCUITS.control("wiped", model).params
    x = np.random.default_rng(1).normal(size=(4, DRIVEN_CIRCUITS.window_columns(3, 1)))
    wiped = DrivenCircuitReservoir(**params, random_state=0).fit_transform(x)
    by_hand = f"{text} input float a; input float b; reset q[0]; ry(a) q[1]; ry(b) q[2]; {GATES}"
    same = step(by_hand + "rx(w) q[2];").with_inputs(["x", "a", "b"])
    alone = DrivenCircuitReservoir(same, random_state=0).fit(x)
    np.testing.assert_allclose(wiped, [alone.transform([row])[0] for row in x], atol=1e-12)
