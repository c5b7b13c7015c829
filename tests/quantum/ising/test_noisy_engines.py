from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.noisy import dense_expectations, dense_probabilities, random_problem

from qrcaudit.quantum.ising.engines.density_matrix import DensityMatrix
from qrcaudit.quantum.ising.engines.heisenberg import Heisenberg
from qrcaudit.quantum.ising.engines.light_cone import LightCone
from qrcaudit.quantum.ising.engines.product import Product
from qrcaudit.quantum.ising.engines.trajectories import Trajectories
from qrcaudit.quantum.ising.engines.transfer import ChainTransfer
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.noise import make_noise
from qrcaudit.quantum.qubits.observables import paulis

TOPOLOGY = {
    Product: "none",
    Heisenberg: "all",
    DensityMatrix: "all",
    ChainTransfer: "chain",
    LightCone: "chain",
}


def close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-10)


def random_bases(qubits):
    return np.random.default_rng(qubits).integers(1, 4, (3, qubits), dtype=np.uint8)


@pytest.mark.parametrize("engine", TOPOLOGY)
@pytest.mark.parametrize(
    ("qubits", "depth", "rounds", "uploads", "plain", "time"),
    [
        (1, 1, 1, 1, True, 1.3),
        (1, 3, 2, 3, False, 1.3),
        (2, 2, 3, 1, False, -0.7),
        (3, 1, 2, 1, True, 1.3),
        (3, 3, 2, 3, False, 0.0),
        (4, 5, 1, 5, False, 4.0),
        (4, 2, 1, 1, True, np.pi),
        (5, 4, 1, 1, True, 1.3),
        (5, 3, 3, 3, False, 1.3),
        (6, 2, 1, 1, False, 1.3),
    ],
)
def test_engines_match_dense_matrices(engine, qubits, depth, rounds, uploads, plain, time):
    uploads = 1 if engine is Heisenberg else uploads
    settings = {"depth": depth, "rounds": rounds, "uploads": uploads, "time": time}
    problem, angles = random_problem(qubits, qubits, TOPOLOGY[engine], plain=plain, **settings)
    assert engine.refusal(problem) is None
    close(engine(problem).expectations(angles), dense_expectations(problem, angles))
    problem = replace(problem, paulis=None, bases=random_bases(qubits))
    close(engine(problem).probabilities(angles), dense_probabilities(problem, angles))


@pytest.mark.parametrize("engine", TOPOLOGY)
def test_a_row_does_not_depend_on_its_block(engine):
    problem, angles = random_problem(0, 4, TOPOLOGY[engine], rows=1100)
    built = engine(problem)
    whole = built.expectations(angles)
    parts = [built.expectations(part) for part in np.split(angles, [0, 1, 14, 1090])]
    assert_allclose(np.concatenate(parts), whole, rtol=0, atol=1e-14)
    close(whole[-2:], dense_expectations(problem, angles[-2:]))


@pytest.mark.parametrize("engine", TOPOLOGY)
def test_sign_of_y_and_the_depolarizing_convention(engine):
    quiet = {"plain": True, "depth": 1, "paulis": np.array([[1], [2], [3]], dtype=np.uint8)}
    problem, _ = random_problem(0, 1, fields=np.ones(1), time=np.pi / 4, **quiet)
    zero = np.zeros((1, 1, 1, 1))
    close(engine(replace(problem, noise=Noise.none(1))).expectations(zero), [[0, -1, 0]])
    problem = replace(problem, fields=np.zeros(1), noise=make_noise(0.3, 1))
    close(engine(problem).expectations(zero), [[0, 0, 0.7]])


@pytest.mark.parametrize("plain", [True, False])
def test_nine_qubits_agree_across_three_methods(plain):
    problem, angles = random_problem(1, 9, "chain", plain=plain, depth=2)
    expected = ChainTransfer(problem).expectations(angles)
    close(Heisenberg(problem).expectations(angles), expected)
    close(DensityMatrix(problem).expectations(angles), expected)


def test_product_evolves_exactly():
    problem, angles = random_problem(2, 3, "none", depth=None, noise=Noise.none(3), rounds=2)
    close(Product(problem).expectations(angles), dense_expectations(problem, angles))


def test_product_ignores_couplings_at_time_zero():
    problem, angles = random_problem(3, 3, time=0.0, uploads=3)
    assert Product.refusal(problem) is None
    close(Product(problem).expectations(angles), dense_expectations(problem, angles))
    assert "not coupled" in Product.refusal(replace(problem, time=1.0))


@pytest.mark.parametrize("topology", ["none", "chain", "ring", "sparse", "all"])
@pytest.mark.parametrize(("depth", "uploads"), [(1, 1), (2, 1), (2, 2)])
def test_light_cones_match_the_whole_system(topology, depth, uploads):
    strings = np.vstack([paulis("weight-2", 8), random_problem(0, 8)[0].paulis])
    problem, angles = random_problem(
        4, 8, topology, depth=depth, uploads=uploads, rounds=2, paulis=strings
    )
    close(LightCone(problem).expectations(angles), DensityMatrix(problem).expectations(angles))


@pytest.mark.parametrize("topology", ["chain", "ring"])
def test_a_long_noisy_line_matches_a_window_of_it(topology):
    problem, angles = random_problem(5, 40, topology, depth=2, paulis=paulis("z+zz", 40))
    values = LightCone(problem).expectations(angles)
    window = slice(20, 30)
    inside = ~np.delete(problem.paulis, np.arange(22, 28), axis=1).any(axis=1)
    small = replace(
        problem,
        couplings=problem.couplings[window, window],
        fields=problem.fields[window],
        longitudinal=problem.longitudinal[window],
        noise=Noise(*(rates[window] for rates in vars(problem.noise).values())),
        paulis=problem.paulis[inside, window],
    )
    close(values[:, inside], DensityMatrix(small).expectations(angles[..., window]))


def test_refusals():
    problem, _ = random_problem(0, 3)
    for engine in Heisenberg, DensityMatrix, LightCone:
        assert "depth" in engine.refusal(replace(problem, depth=None))
    assert "re-upload" in Heisenberg.refusal(replace(problem, uploads=3))
    assert "chain" in LightCone.refusal(replace(problem, paulis=None, bases=random_bases(3)))
    assert "shots" in Trajectories.refusal(problem)


@pytest.mark.parametrize("engine", [Heisenberg, DensityMatrix, LightCone, Trajectories])
def test_hopeless_sizes_get_a_finite_estimate(engine):
    shots = 10 if engine is Trajectories else None
    problem, _ = random_problem(0, 600, "chain", bases=random_bases(600), shots=shots)
    assert 1e20 < engine.estimate(problem).memory < np.inf


def frequencies(bits):
    qubits = bits.shape[-1]
    outcomes = bits @ 2 ** np.arange(qubits)[::-1]
    return (outcomes[..., None] == np.arange(2**qubits)).mean(axis=2)


SAMPLED = [
    (Product, 3, "none", {"uploads": 3, "rounds": 2}),
    (LightCone, 1, "chain", {"depth": 1}),
    (LightCone, 4, "chain", {"uploads": 3, "rounds": 2}),
    (Trajectories, 1, "all", {"depth": 1}),
    (Trajectories, 3, "all", {"uploads": 3, "rounds": 3}),
    (Trajectories, 3, "all", {"noise": make_noise({"damping": [0.6, 1.0, 0.3]}, 3)}),
    (Trajectories, 3, "all", {"time": 0.0}),
    (Trajectories, 5, "ring", {"plain": True, "depth": 2}),
]


@pytest.mark.parametrize(("engine", "qubits", "topology", "settings"), SAMPLED)
def test_shots_follow_the_exact_distribution(engine, qubits, topology, settings):
    shots = 20_000
    problem, angles = random_problem(
        6, qubits, topology, rows=1, bases=random_bases(qubits), shots=shots, **settings
    )
    seen = frequencies(engine(problem).sample(angles, np.array([7], dtype=np.uint64)))
    exact = dense_probabilities(problem, angles).clip(0)
    assert np.all(abs(seen - exact) <= 4.5 * np.sqrt(exact * (1 - exact) / shots) + 1e-9)


@pytest.mark.parametrize(
    ("engine", "topology"), [(Product, "none"), (Trajectories, "all"), (LightCone, "chain")]
)
def test_shots_are_independent_and_seeded_by_row(engine, topology):
    rows, shots = 1500, 6
    bases = np.array([[3, 3], [3, 3]], dtype=np.uint8)
    problem, angles = random_problem(8, 2, topology, rows=1, bases=bases, shots=shots)
    built, seeds = engine(problem), np.arange(rows, dtype=np.uint64)
    bits = built.sample(np.repeat(angles, rows, axis=0), seeds)
    assert bits.dtype == np.uint8
    assert_array_equal(built.sample(angles, seeds[5:6]), bits[5:6])
    exact = dense_probabilities(problem, angles)[0, 0]
    seen = frequencies(bits).reshape(rows, -1)
    assert_allclose(seen.mean(axis=0), np.tile(exact, 2), atol=0.02)
    multinomial = np.diag(exact) - np.outer(exact, exact)
    assert_allclose(shots * np.cov(seen.T), np.kron(np.eye(2), multinomial), atol=0.03)


def test_shots_of_a_long_chain_have_the_exact_means():
    qubits, shots = 60, 4000
    problem, angles = random_problem(9, qubits, "chain", rows=1, paulis=paulis("z+zz", qubits))
    exact = LightCone(problem).expectations(angles)[0]
    problem = replace(problem, paulis=None, bases=np.full((1, qubits), 3), shots=shots)
    signs = 1.0 - 2 * LightCone(problem).sample(angles, np.ones(1, dtype=np.uint64))[0, 0]
    pairs = (signs.T @ signs)[np.triu_indices(qubits, 1)] / shots
    assert_allclose(np.concatenate([signs.mean(axis=0), pairs]), exact, atol=4.5 / shots**0.5)
