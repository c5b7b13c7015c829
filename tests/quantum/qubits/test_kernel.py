import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from sklearn.kernel_ridge import KernelRidge
from support.toy_folds import toy_fold

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.ising.reservoir import IsingReservoir
from qrcaudit.quantum.qubits import kernel
from qrcaudit.quantum.qubits.kernel import QuantumKernel

FOLD, LABELS = toy_fold(inputs=6)
X, Y = FOLD.x_train, FOLD.y_train


def encoded_state(angles):
    circuit = QuantumCircuit(angles.shape[-1])
    for (_, turn, qubit), angle in np.ndenumerate(angles):
        (circuit.rz if turn % 2 else circuit.ry)(angle, qubit)
    return Statevector(circuit).data


@pytest.mark.parametrize(
    ("qubits", "encoding"),
    [(None, "angle"), (5, "angle"), (2, "angle"), (1, "reupload"), (5, "projection")],
)
def test_the_kernel_is_the_fidelity_of_qiskit_s_states(qubits, encoding):
    model = QuantumKernel(qubits, encoding, random_state=0).fit(X, Y)
    scale = model.encoder_.scaling.gain * np.sqrt(X.var(axis=0).mean())
    reservoir = IsingReservoir(qubits=qubits, encoding=encoding, input_scale=scale, random_state=0)
    states = np.array([encoded_state(row) for row in reservoir.fit(X)._angles(X[:12])])
    np.testing.assert_allclose(model.kernel(X[:12]), abs(states @ states.conj().T) ** 2, atol=1e-12)


def test_it_is_kernel_ridge():
    model = QuantumKernel(strength=0.1).fit(X, Y)
    gram, targets = model.kernel(np.r_[X, FOLD.x_test]), np.eye(3)[Y]
    prior = targets.mean(axis=0)
    oracle = KernelRidge(alpha=0.1, kernel="precomputed").fit(gram[:240, :240], targets - prior)
    expected = oracle.predict(gram[240:, :240]) + prior
    np.testing.assert_allclose(model.decision_function(FOLD.x_test), expected, atol=1e-9)


@pytest.mark.parametrize(("landmarks", "tolerance"), [(240, 1e-3), (150, 0.05)])
def test_landmarks_approach_the_exact_solution(monkeypatch, landmarks, tolerance):
    exact = QuantumKernel().fit(X, Y).decision_function(FOLD.x_test)
    monkeypatch.setattr(kernel, "EXACT_ROWS", 100)
    monkeypatch.setattr(kernel, "LANDMARKS", landmarks)
    model = QuantumKernel(random_state=0).fit(X, Y)
    assert len(model.dual_coef_) == landmarks
    assert np.abs(model.decision_function(FOLD.x_test) - exact).mean() < tolerance


def test_under_shots_it_is_real_symmetric_and_positive_semidefinite():
    model = QuantumKernel(shots=100, random_state=0).fit(X, Y)
    gram, exact = model.kernel(X[:50]), QuantumKernel().fit(X, Y).kernel(X[:50])
    assert gram.dtype == float and np.array_equal(gram, gram.T)
    assert np.linalg.eigvalsh(gram)[0] > -1e-12
    assert 0.01 < np.std(gram - exact) < 0.05
    assert model.score(FOLD.x_test, LABELS) > 0.9 and model.cost_.shots == 100 * 240
    scores = model.decision_function(FOLD.x_test)
    np.testing.assert_allclose(model.decision_function(FOLD.x_test[::-3]), scores[::-3], atol=1e-9)


def test_many_inputs_do_not_concentrate_the_kernel():
    x = np.random.default_rng(0).standard_normal((60, 784))
    assert 0.05 < np.median(QuantumKernel().fit(x, np.arange(60) % 2).kernel(x)) < 0.3


@pytest.mark.parametrize("setting", ["qubits", "shots", "strength", "input_scale"])
def test_zero_is_refused(setting):
    with pytest.raises(InputError, match=setting):
        QuantumKernel(**{setting: 0}).fit(X, Y)
