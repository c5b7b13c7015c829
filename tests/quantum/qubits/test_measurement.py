"""Shots and readout error."""

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import hadamard
from support import oracles

from qrcaudit import IsingReservoir
from qrcaudit.quantum.ising.engines.statevector import StateVector
from qrcaudit.quantum.qubits import observables, shots
from qrcaudit.quantum.qubits.measurement import Measurement, shared_distributions
from qrcaudit.quantum.qubits.noise import make_noise

X = np.random.default_rng(0).uniform(0, np.pi, (40, 4))
BIASED = {"readout": {"up": [0.02, 0.0, 0.1, 0.05], "down": [0.1, 0.0, 0.1, 0.3]}}


@pytest.mark.parametrize("size", [2, 8, 256, 4096])
@pytest.mark.parametrize("concentration", [0.05, 1, 1e30])
def test_draws_follow_the_distribution(size, concentration):
    chances = np.random.default_rng(size).dirichlet(np.full(size, concentration))
    seeds = shots.row_seeds(3, np.zeros((50, 1)))
    drawn = shots.counts(np.tile(chances, (50, 1)), 4001, seeds)
    assert (drawn.sum(axis=1) == 4001).all()
    lower, upper = stats.binom.interval(1 - 1e-8, 50 * 4001, chances)
    assert ((lower <= drawn.sum(axis=0)) & (drawn.sum(axis=0) <= upper)).all()


def test_impossible_outcomes_never_come_and_rounding_moves_no_draw():
    chances = np.array([[0, 0.25, 0, 0.25, 0.125, 0.125, 0.25, 0]])
    seeds = shots.row_seeds(0, np.zeros((1, 1)))
    drawn = shots.counts(chances, 10**6, seeds)
    assert ((drawn > 0) == (chances > 0)).all()
    jitter = 1e-16 * np.array([-1, 1, 1, -1, -1, 1, -1, 0])
    np.testing.assert_array_equal(shots.counts(chances + jitter, 10**6, seeds), drawn)


def test_z_means_are_the_hadamard_transform():
    for size in (2, 4, 32, 512):
        weights = np.random.default_rng(0).random((3, size))
        np.testing.assert_allclose(
            shots.z_means(weights, np.arange(size)), weights @ hadamard(size), atol=1e-11
        )


@pytest.mark.parametrize("count", [1, 63, 64, 200])
def test_means_of_bits(count):
    bits = np.random.default_rng(0).integers(0, 2, (3, count, 70), dtype=np.uint8)
    strings = observables.paulis(["Z0", "X3Z69", "Z1Z2Y64Z65"], 70)
    expected = [(1 - 2.0 * bits[..., string != 0]).prod(axis=-1).mean(axis=1) for string in strings]
    np.testing.assert_allclose(shots.bit_means(bits, strings), np.transpose(expected), atol=1e-15)


def test_seeds_follow_the_content_of_rows():
    rows = np.array([[0.0, 1], [1, 0], [0, 1], [-0.0, 1], [2, 2]])
    seeds = shots.row_seeds(5, rows)
    assert len(set(seeds)) == 5
    np.testing.assert_array_equal(shots.row_seeds(5, rows[[4, 3]]), seeds[[4, 0]])
    assert not set(seeds) & set(shots.row_seeds(6, rows))


@pytest.mark.parametrize("count", [None, 400_000])
def test_readout_error_on_a_bell_state(count):
    measurement = Measurement(["ZZ"], 2, count, make_noise({"readout": 0.05}, 2))
    if count is None:
        results = [measurement.from_expectations(np.ones((1, 1)))]
    else:
        seeds = shots.row_seeds(0, np.zeros((1, 1)))
        bits = np.tile(np.array([[0, 0], [1, 1]], dtype=np.uint8), (1, 1, count // 2, 1))
        results = [
            measurement.from_distributions(np.array([[[0.5, 0, 0, 0.5]]]), seeds),
            measurement.from_bits(bits, seeds),
        ]
    np.testing.assert_allclose(results, 0.81, atol=4e-3 if count else 1e-14)


@pytest.mark.parametrize("count", [None, 100_000])
@pytest.mark.parametrize("qubits", [2, 80])
def test_asymmetric_readout_at_any_size(count, qubits):
    noise = {"readout": {"up": 0.02, "down": 0.10}}
    reservoir = IsingReservoir(time=0, noise=noise, observables=["Z0", "Z1", "Z0Z1"], shots=count)
    features = reservoir.fit_transform(np.tile([0, np.pi], (1, qubits // 2)))
    np.testing.assert_allclose(features, [[0.96, -0.8, -0.768]], atol=0.01 if count else 1e-14)


@pytest.mark.parametrize("count", [None, 200_000])
@pytest.mark.parametrize("spec", ["weight-4", ["X0Y1Z3"], "probabilities"])
def test_readout_error_in_every_basis(count, spec):
    reservoir = IsingReservoir("ring", noise=BIASED, observables=spec, shots=count, random_state=0)
    features, problem = reservoir.fit_transform(X[:2]), reservoir._problem()
    rho = oracles.dense_densities(problem, reservoir._angles(X[:2]))
    if spec == "probabilities":
        expected = oracles.probabilities(rho, [[3] * 4], problem.noise)[:, 0]
    else:
        bases = np.where(problem.paulis, problem.paulis, 3)
        seen = oracles.probabilities(rho, bases, problem.noise)
        expected = np.einsum("rmk,km->rm", seen, oracles.signs(problem.paulis))
    np.testing.assert_allclose(features, expected, atol=0.011 if count else 1e-12)


def test_a_string_with_too_many_substrings_goes_through_the_distribution():
    angles = np.full((1, 19), 0.2)
    noise = {"readout": {"up": 0.01, "down": 0.03}}
    features = IsingReservoir(time=0, noise=noise, observables=["Z" * 19]).fit_transform(angles)
    np.testing.assert_allclose(features, (0.96 * np.cos(0.2) + 0.02) ** 19, atol=1e-12)


def test_probabilities_from_an_engine_that_draws_bits():
    fixed = {"observables": "probabilities", "noise": BIASED, "random_state": 0}
    exact = IsingReservoir(**fixed).fit_transform(X[:2])
    drawn = IsingReservoir(engine="free-fermion", shots=50_000, **fixed).fit_transform(X[:2])
    np.testing.assert_allclose(drawn, exact, atol=0.01)


def test_settings_and_times_have_their_own_shots_and_all_are_counted():
    reservoir = IsingReservoir(time=[0, 0], observables=["Z", "Y"], shots=50, random_state=0)
    features = reservoir.fit_transform(np.full((2000, 1), np.pi / 2))
    assert np.abs(np.corrcoef(features.T) - np.eye(4)).max() < 0.1
    assert reservoir.cost_.shots == 200


def test_a_seed_fixes_the_shots_and_other_rows_get_fresh_ones():
    def features(rows, seed=0, count=64):
        reservoir = IsingReservoir([1.0] * 3, 1.0, shots=count, random_state=seed)
        return reservoir.fit_transform(rows)

    np.testing.assert_array_equal(features(X)[::-3], features(X[::-3]))
    assert (features(X) != features(X, seed=1)).mean() > 0.7
    assert (features(X) != features(X + 1e-12)).mean() > 0.7
    np.testing.assert_array_equal(features(X, 0, None), features(X, 1, None))


def test_reservoirs_that_differ_only_in_shots_share_distributions(monkeypatch):
    calls, original = [], StateVector.probabilities
    monkeypatch.setattr(
        StateVector, "probabilities", lambda *given: calls.append(1) or original(*given)
    )

    def features(rows=X, **params):
        fixed = {"engine": "statevector", "noise": BIASED, "random_state": 0, "shots": 16}
        return IsingReservoir(**{**fixed, **params}).fit_transform(rows)

    alone = features(shots=512)
    with shared_distributions(10**6):
        features()
        np.testing.assert_array_equal(features(shots=512), alone)
        assert len(calls) == 2
        features(time=2), features(random_state=1), features(X + 1)
        assert len(calls) == 5
    with shared_distributions(100):
        features(), features()
    assert len(calls) == 7
