import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp, entropy, partial_trace, random_unitary
from scipy.linalg import eigh, hadamard, sqrtm
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.qubits.diagnostics import (
    eigentask_capacity,
    fidelity_kernel,
    geometric_difference,
    half_chain_entropy,
    optimal_observables,
    pauli_weight_shares,
)


def random_states(rows, qubits, seed=0):
    states = np.random.default_rng(seed).normal(size=(rows, 2**qubits, 2)) @ [1, 1j]
    return states / np.linalg.norm(states, axis=1, keepdims=True)


def predictions(observables, states):
    return np.einsum("ri,cij,rj->rc", states.conj(), observables, states)


@pytest.mark.parametrize("qubits", [2, 5])
def test_entropy_matches_qiskit(qubits):
    states = random_states(3, qubits)
    traced = range(qubits - qubits // 2)  # Qiskit numbers the least significant bit 0
    expected = [entropy(partial_trace(state, traced)) for state in states]
    np.testing.assert_allclose(half_chain_entropy(states), expected, atol=1e-10)


def test_entropy_of_a_product_and_a_bell_state():
    states = np.array([[1, 0, 0, 0], [0.5**0.5, 0, 0, 0.5**0.5]])
    np.testing.assert_allclose(half_chain_entropy(states), [0, 1], atol=1e-12)


def test_capacity_solves_the_generalized_eigenproblem():
    probabilities = np.abs(random_states(200, 3)) ** 2
    signs = hadamard(8)[:, [0, 4, 2, 6, 1]]
    features = probabilities @ signs
    gram = features.T @ features / 200
    covariance = np.mean(
        [signs.T @ (np.diag(p) - np.outer(p, p)) @ signs for p in probabilities], 0
    )
    noise = eigh(covariance, gram, eigvals_only=True)
    expected = [(1 / (1 + noise / shots)).sum() for shots in (1, 30, np.inf)]
    found = eigentask_capacity(probabilities, [4, 2, 6, 1], [1, 30, None])
    np.testing.assert_allclose(found, expected)


def test_capacity_is_the_variance_that_sampled_features_recover():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.ones(4), size=40_000)
    targets = np.linalg.qr(probabilities)[0]
    sampled = rng.multinomial(5, probabilities) / 5
    recovered = 4 - np.linalg.lstsq(sampled, targets)[1].sum()
    assert eigentask_capacity(probabilities, None, [5])[0] == pytest.approx(recovered, abs=0.03)


def test_capacity_with_a_singular_gram_matrix():
    one_input = np.tile([0.5, 0.25, 0.25, 0.0], (10, 1))
    for masks in (None, [1, 2, 3, 3]):
        np.testing.assert_allclose(eigentask_capacity(one_input, masks, [1, 10**9, None]), 1)
    np.testing.assert_allclose(eigentask_capacity(np.eye(4)[:3], [1, 2, 3], [1, None]), 3)


@pytest.mark.parametrize("penalty", [0.0, 0.1])
def test_geometric_difference_matches_its_definition(penalty):
    states = random_states(12, 3)
    quantum, classical = fidelity_kernel(states, states), rbf_kernel(states.real, gamma=1.0)
    half = sqrtm(quantum) @ sqrtm(classical) @ np.linalg.inv(classical + penalty * np.eye(12))
    found = geometric_difference(3 * quantum, 0.2 * classical, penalty)
    assert found == pytest.approx(np.linalg.norm(half, 2))


def test_geometric_difference_of_singular_kernels():
    flat = np.ones((5, 5))
    assert geometric_difference(flat, flat, 0.0) == pytest.approx(1)
    assert geometric_difference(flat, np.eye(5), 0.0) == pytest.approx(5**0.5)
    assert geometric_difference(np.eye(5), flat, 0.0) == np.inf


def test_optimal_observables_are_kernel_ridge_and_ignore_a_fixed_unitary():
    train, test = random_states(30, 2), random_states(7, 2, seed=1)
    labels = np.eye(3)[np.arange(30) % 3]
    ridge = KernelRidge(alpha=0.3, kernel="precomputed").fit(fidelity_kernel(train, train), labels)
    expected = ridge.predict(fidelity_kernel(test, train))
    for unitary in (np.eye(4), random_unitary(4, seed=0).data):
        seen, unseen = train @ unitary, test @ unitary
        np.testing.assert_allclose(fidelity_kernel(unseen, seen), fidelity_kernel(test, train))
        found = predictions(optimal_observables(seen, labels, 0.3), unseen)
        np.testing.assert_allclose(found, expected, atol=1e-10)


def test_the_observable_behind_the_labels_is_recovered_with_its_weights():
    operator = SparsePauliOp(["III", "IYI", "ZII", "XZY"], [1, 2, 1, -2]).to_matrix()[None]
    states = random_states(100, 3)
    found = optimal_observables(states, predictions(operator, states).real, 0.0)
    np.testing.assert_allclose(found, operator, atol=1e-9)
    np.testing.assert_allclose(pauli_weight_shares(found), [[0.1, 0.5, 0, 0.4]], atol=1e-9)


@pytest.mark.parametrize(
    ("function", "arguments", "named"),
    [
        (half_chain_entropy, [np.ones((2, 3))], "states"),
        (half_chain_entropy, [np.full((2, 4), np.nan)], "finite"),
        (fidelity_kernel, [np.eye(2), np.eye(4)], "same number"),
        (eigentask_capacity, [np.eye(4), [4], [1]], "masks"),
        (eigentask_capacity, [np.eye(4), None, [0]], "shots"),
        (geometric_difference, [np.eye(2), np.eye(3), 0.0], "k_classical"),
        (geometric_difference, [np.eye(2), np.eye(2), -1.0], "regularization"),
        (optimal_observables, [np.eye(4), np.ones(4), 1.0], "one_hot_labels"),
        (optimal_observables, [np.ones((1, 2**11)), np.ones((1, 2)), 1.0], "at most 10"),
    ],
)
def test_bad_input_is_named(function, arguments, named):
    with pytest.raises(InputError, match=named):
        function(*arguments)
