from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.surrogate_oracle import dense_values, random_angles, random_problem

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.ising.engines import pauli_propagation
from qrcaudit.quantum.ising.engines.mps import MatrixProductState
from qrcaudit.quantum.ising.engines.pauli_propagation import PauliPropagation
from qrcaudit.quantum.qubits.observables import paulis


@given(
    seed=st.integers(0, 999),
    qubits=st.integers(2, 4),
    topology=st.sampled_from(["chain", "ring", "sparse", "all-to-all"]),
    noisy=st.booleans(),
    rounds=st.integers(1, 3),
)
def test_without_limits_it_is_exact(seed, qubits, topology, noisy, rounds):
    problem = random_problem(seed, qubits, topology, noisy=noisy, rounds=rounds)
    angles = random_angles(problem, rows=2)
    engine = PauliPropagation(problem)
    np.testing.assert_allclose(
        engine.expectations(angles), dense_values(problem, angles), atol=1e-12
    )
    assert engine.truncation_error == 0


def test_exact_evolution():
    problem = random_problem(4, 4, "ring", depth=None, time=2.0, rounds=2)
    angles = random_angles(problem)
    values = PauliPropagation(problem).expectations(angles)
    np.testing.assert_allclose(values, dense_values(problem, angles), atol=1e-5)


@pytest.mark.parametrize("depth", [4, None])
@pytest.mark.parametrize(
    ("dial", "settings"), [("weight", [1, 2, 4, 6]), ("threshold", [1e-1, 1e-2, 1e-4, 1e-9])]
)
def test_errors_fall_as_the_dial_opens(depth, dial, settings):
    problem = random_problem(5, 6, "ring", depth, paulis=paulis("z", 6))
    angles = random_angles(problem, rows=8)
    expected = dense_values(problem, angles)
    errors = []
    for setting in settings:
        engine = PauliPropagation(problem, **{dial: setting})
        errors.append(np.sqrt(np.mean((engine.expectations(angles) - expected) ** 2)))
        assert errors[-1] < engine.truncation_error + 1e-5
    assert np.all(np.diff(errors) < 0)
    assert errors[-1] < 1e-5


def test_the_discarded_norm_of_one_coupling():
    # X0 becomes cos · X0 - sin · Y0 Z1, and weight 1 drops the second term.
    problem = random_problem(0, 2, depth=1, paulis=np.array([[1, 0]], dtype=np.uint8))
    problem = replace(problem, longitudinal=np.zeros(2))
    angle = 2 * problem.time * problem.couplings[0, 1]
    engine = PauliPropagation(problem, weight=1)
    assert engine.truncation_error == pytest.approx(abs(np.sin(angle)))
    assert engine.expectations(np.full((1, 1, 1, 2), np.pi / 2)) == pytest.approx(np.cos(angle))


def test_heavy_observables_and_total_noise_survive_the_weight_limit():
    problem = random_problem(1, g=0.0, noisy=True, rounds=2)
    problem.noise.damping[0] = problem.noise.depolarizing[1] = 1.0
    angles = random_angles(problem)
    values = PauliPropagation(problem, weight=1).expectations(angles)
    np.testing.assert_allclose(values, dense_values(problem, angles), atol=1e-12)


def test_an_observable_may_lose_every_term():
    problem = random_problem(1, paulis=paulis("z", 4))
    values = PauliPropagation(problem, threshold=0.9999).expectations(random_angles(problem))
    np.testing.assert_array_equal(values, np.zeros((3, 4)))


def test_a_hundred_qubits():
    problem = random_problem(6, 100, depth=2, paulis=paulis("z+zz", 100)[::17])
    angles = random_angles(problem)
    expected = MatrixProductState(problem, bond=4).expectations(angles)
    np.testing.assert_allclose(PauliPropagation(problem).expectations(angles), expected, atol=1e-10)


def test_runaway_terms_are_refused(monkeypatch):
    with pytest.raises(InputError, match=r"in one observable.*weight.*threshold"):
        PauliPropagation(random_problem(0, 30, "all-to-all"))
    monkeypatch.setattr(pauli_propagation, "MAX_TOTAL_TERMS", 200)
    with pytest.raises(InputError, match="in all"):
        PauliPropagation(random_problem(0))


@pytest.mark.parametrize("threshold", [-0.1, 1.0, float("nan"), "small", None])
def test_a_bad_threshold_is_named(threshold):
    with pytest.raises(InputError, match="threshold"):
        PauliPropagation(random_problem(0), threshold=threshold)


def test_reuploading_is_refused():
    assert "upload" in PauliPropagation.refusal(random_problem(0, uploads=3))
