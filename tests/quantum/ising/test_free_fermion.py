from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.stats import chisquare

from qrcaudit.quantum.ising.engines.free_fermion import FreeFermion
from qrcaudit.quantum.ising.engines.majorana import bandwidth
from qrcaudit.quantum.ising.problem import Problem, product_states
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.observables import paulis

LETTERS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
SPECIAL = np.pi * np.array([0, 0.5, 1, -0.5, 0.25])


def chain(bonds, fields, time=1.0, depth=4, **wanted):
    n = len(fields)
    return Problem(
        np.diag(bonds, 1), fields, np.zeros(n), time, depth, noise=Noise.none(n), **wanted
    )


def random_chain(n, seed=0, **settings):
    rng = np.random.default_rng(seed)
    return chain(rng.uniform(0.5, 1.5, n - 1), rng.uniform(0.5, 1.5, n), **settings)


def dense_states(problem, angles):
    n = problem.qubits
    spins = 1 - 2 * (np.arange(2**n)[:, None] >> np.arange(n)[::-1] & 1)
    zz = np.diag(np.einsum("si,ij,sj->s", spins, problem.couplings, spins))
    x = sum(
        field * reduce(np.kron, LETTERS[np.eye(n, dtype=int)[k]])
        for k, field in enumerate(problem.fields)
    )
    if problem.depth is None:
        unitary = expm(-1j * problem.time * (zz + x))
    else:
        step = -1j * problem.time / problem.depth
        unitary = np.linalg.matrix_power(expm(step * x) @ expm(step * zz), problem.depth)
    return np.array([reduce(np.kron, row) for row in product_states(angles)]) @ unitary.T


def assert_matches_dense(problem, angles):
    states = dense_states(problem, angles)
    expected = [
        ((states.conj() @ reduce(np.kron, LETTERS[string])) * states).sum(axis=1).real
        for string in problem.paulis
    ]
    found = FreeFermion(problem).expectations(angles)
    np.testing.assert_allclose(found, np.transpose(expected), rtol=0, atol=1e-12)


@pytest.mark.parametrize("n", [1, 2, 4])
@pytest.mark.parametrize("depth", [1, 3, None])
def test_every_pauli_string(n, depth):
    strings = np.array(list(product(range(4), repeat=n)), dtype=np.uint8)
    angles = np.random.default_rng(1).uniform(-4, 4, (11, 1, 3, n))
    assert_matches_dense(random_chain(n, depth=depth, paulis=strings, rounds=3), angles)


@given(
    seed=st.integers(0, 2**32 - 1),
    n=st.integers(2, 7),
    depth=st.sampled_from([1, 2, 5, None]),
    time=st.sampled_from([0.0, 1e-9, 1e-3, -0.7, 1.0, 40.0]),
)
def test_random_chains(seed, n, depth, time):
    rng = np.random.default_rng(seed)
    strings = rng.integers(1, 4, (20, n)) * (rng.random((20, n)) < 0.4)
    problem = chain(
        rng.normal(size=n - 1) * (rng.random(n - 1) < 0.8),
        rng.normal(size=n) * (rng.random(n) < 0.8),
        time,
        depth,
        paulis=np.vstack([paulis("z+zz", n), strings]).astype(np.uint8),
    )
    assert_matches_dense(problem, rng.uniform(-4, 4, (3, 1, 2, n)))


@pytest.mark.parametrize("offset", [0, 1e-160, 1e-100, 1e-15, 1e-8, 1e-4])
@pytest.mark.parametrize("depth", [1, 2, None])
def test_vanishing_pivots(offset, depth):
    rng = np.random.default_rng(2)
    for _ in range(4):
        bonds, fields, angles = (
            rng.choice(SPECIAL, shape) + offset * rng.normal(size=shape)
            for shape in (4, 5, (64, 1, 2, 5))
        )
        assert_matches_dense(chain(bonds, fields, 1.0, depth, paulis=paulis("z+zz", 5)), angles)


@pytest.mark.parametrize(
    ("time", "y"), [(np.pi / 4, -1), (np.pi / 8, -(0.5**0.5)), (-np.pi / 4, 1)]
)
@pytest.mark.parametrize("depth", [1, None])
def test_signs_of_y_and_time(time, y, depth):
    problem = chain([], np.ones(1), time, depth, paulis=np.array([[2]], dtype=np.uint8))
    assert FreeFermion(problem).expectations(np.zeros((1, 1, 1, 1))) == pytest.approx(y)


def test_hundred_qubits_match_their_light_cones():
    problem = random_chain(100, depth=2, paulis=paulis("z+zz", 100))
    angles = np.random.default_rng(3).uniform(0, np.pi, (2, 1, 2, 100))
    found = FreeFermion(problem).expectations(angles)
    cone = slice(90, 98)
    inside = ~np.delete(problem.paulis, np.s_[92:96], axis=1).any(axis=1)
    part = chain(np.diag(problem.couplings[cone, cone], 1), problem.fields[cone], depth=2)
    weights = np.abs(dense_states(part, angles[..., cone])) ** 2
    bits = np.arange(256)[:, None] >> np.arange(8)[::-1] & 1
    signs = (-1.0) ** (bits @ (problem.paulis[inside, cone] > 0).T)
    np.testing.assert_allclose(found[:, inside], weights @ signs, rtol=0, atol=1e-12)


@pytest.mark.parametrize("depth", [3, 200, None])
def test_dropping_what_lies_outside_the_light_cones_changes_nothing(depth, monkeypatch):
    problem = random_chain(40, time=0.4, depth=depth, paulis=paulis("z+zz", 40))
    angles = np.random.default_rng(4).uniform(0, np.pi, (2, 1, 2, 40))
    assert bandwidth(problem) < 30
    banded = FreeFermion(problem).expectations(angles)
    monkeypatch.setattr("qrcaudit.quantum.ising.engines.free_fermion.bandwidth", lambda _: 80)
    np.testing.assert_allclose(FreeFermion(problem).expectations(angles), banded, atol=1e-13)


def test_a_row_does_not_depend_on_its_block():
    engine = FreeFermion(random_chain(12, paulis=paulis("z+zz", 12)))
    angles = np.random.default_rng(5).uniform(0, np.pi, (21, 1, 1, 12))
    assert np.array_equal(engine.expectations(angles)[5:8], engine.expectations(angles[5:8]))


@pytest.mark.parametrize("depth", [2, None])
def test_shots_follow_the_whole_distribution(depth):
    shots = 20_003
    problem = random_chain(5, depth=depth, bases=np.full((1, 5), 3), shots=shots)
    angles = np.random.default_rng(6).uniform(0, np.pi, (9, 1, 2, 5))
    angles[0] = 0
    engine, seeds = FreeFermion(problem), np.arange(9, dtype=np.uint64)
    bits = engine.sample(angles, seeds)
    for row, state in zip(bits, dense_states(problem, angles), strict=True):
        counts = np.bincount(row[0] @ 2 ** np.arange(5)[::-1], minlength=32)
        assert chisquare(counts, shots * np.abs(state) ** 2).pvalue > 1e-4
    assert np.array_equal(engine.sample(angles[7:], seeds[7:]), bits[7:])


def test_certain_outcomes_stay_certain():
    problem = random_chain(30, time=0.0, bases=np.full((1, 30), 3), shots=50)
    flipped = np.random.default_rng(7).integers(0, 2, (3, 1, 1, 30))
    bits = FreeFermion(problem).sample(np.pi * flipped, np.arange(3, dtype=np.uint64))
    assert (bits == flipped).all()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"couplings": np.triu(np.ones((4, 4)), 1)}, "open chain"),
        ({"longitudinal": np.ones(4)}, "longitudinal"),
        ({"noise": replace(Noise.none(4), damping=np.full(4, 0.1))}, "noise"),
        ({"uploads": 4}, "re-uploaded"),
        ({"paulis": None, "bases": np.full((1, 4), 3)}, "distribution"),
        ({"paulis": None, "bases": np.full((1, 4), 1), "shots": 10}, "Z basis"),
    ],
)
def test_refusals(change, reason):
    problem = random_chain(4, paulis=paulis("z", 4))
    assert FreeFermion.refusal(problem) is None
    assert reason in FreeFermion.refusal(replace(problem, **change))
