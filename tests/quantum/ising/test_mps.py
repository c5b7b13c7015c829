from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.surrogate_oracle import dense_values, random_angles, random_problem

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.ising.engines.free_fermion import FreeFermion
from qrcaudit.quantum.ising.engines.mps import MatrixProductState
from qrcaudit.quantum.ising.engines.table import IsingEngines
from qrcaudit.quantum.qubits.observables import paulis
from qrcaudit.quantum.simd.packed import contract, pack
from qrcaudit.quantum.simd.packed_eigen import leading_eigenvectors
from qrcaudit.quantum.simd.packed_element import LANES


def unpack(tensor):
    values = np.moveaxis(tensor[..., :LANES] + 1j * tensor[..., LANES:], -1, 1)
    return values.reshape(-1, *tensor.shape[1:-1])


def random_complex(seed, *shape):
    return np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]


@given(st.lists(st.integers(1, 5), min_size=4, max_size=4))
def test_contraction_matches_einsum(sizes):
    i, j, k, m = sizes
    a, b = random_complex(0, 11, i, k, j), random_complex(1, 11, m, k)
    found = unpack(contract("ikj*,mk->jmi", pack(a), pack(b)))[:11]
    np.testing.assert_allclose(found, np.einsum("rikj,rmk->rjmi", a.conj(), b), atol=1e-12)


@given(st.integers(2, 12), st.integers(1, 12))
def test_eigenvectors_match_lapack_at_any_rank(size, rank):
    roots = random_complex(size, LANES, size, rank)
    roots /= np.linalg.norm(roots, axis=(1, 2), keepdims=True)
    matrices = roots @ roots.conj().mT
    matrices[0] = np.eye(size) / size  # every eigenvalue ties
    count = size // 2
    vectors = unpack(leading_eigenvectors(pack(matrices), count))
    values = np.linalg.eigvalsh(matrices)[:, ::-1][:, None, :count]
    np.testing.assert_allclose(matrices @ vectors, vectors * values, atol=1e-13)
    np.testing.assert_allclose(vectors.conj().mT @ vectors - np.eye(count), 0, atol=1e-13)


@given(
    seed=st.integers(0, 999),
    qubits=st.integers(2, 6),
    topology=st.sampled_from(["chain", "ring", "sparse", "all-to-all"]),
    uploads=st.sampled_from([1, 3]),
    rounds=st.integers(1, 3),
)
def test_a_full_bond_is_exact(seed, qubits, topology, uploads, rounds):
    problem = random_problem(seed, qubits, topology, uploads=uploads, rounds=rounds)
    angles = random_angles(problem)
    engine = MatrixProductState(problem, bond=8)
    np.testing.assert_allclose(
        engine.expectations(angles), dense_values(problem, angles), atol=1e-7
    )
    assert engine.truncation_error < 1e-12


@pytest.mark.parametrize(("topology", "time"), [("chain", 3.0), ("all-to-all", -0.7)])
def test_exact_evolution(topology, time):
    problem = random_problem(4, 5, topology, depth=None, time=time)
    angles = random_angles(problem)
    values = MatrixProductState(problem).expectations(angles)
    np.testing.assert_allclose(values, dense_values(problem, angles), atol=1e-5)


def test_errors_fall_as_the_bond_grows_and_follow_the_discarded_weight():
    problem = random_problem(5, 8, "ring", depth=4, time=1.5)
    angles = random_angles(problem)
    expected = dense_values(problem, angles)
    errors = []
    for bond in (1, 2, 4, 8, 16):
        engine = MatrixProductState(problem, bond=bond)
        values = engine.expectations(angles)
        errors.append(np.abs(values - expected).max())
        assert errors[-1] < 4 * np.sqrt(engine.truncation_error) + 1e-7
        np.testing.assert_allclose(values[:, -1], 1)  # the identity
    assert np.all(np.diff(errors) < 0)
    assert errors[-1] < 1e-7


def test_the_discarded_weight_is_the_smaller_schmidt_weight():
    problem = random_problem(0, 2, depth=2, time=0.6)
    engine = MatrixProductState(problem, bond=1)
    engine.expectations(np.full((1, 1, 1, 2), np.pi / 2))
    engine.expectations(np.zeros((1, 1, 1, 2)))  # loses nothing, and must not reset the record
    assert engine.truncation_error == pytest.approx(np.sin(0.3 * problem.couplings[0, 1]) ** 2)


def test_a_long_chain_matches_free_fermions():
    problem = random_problem(6, 48, depth=4, paulis=paulis("z+zz", 48))
    problem = replace(problem, longitudinal=np.zeros(48))
    angles = random_angles(problem)
    values = MatrixProductState(problem, bond=7).expectations(angles)
    np.testing.assert_allclose(values, FreeFermion(problem).expectations(angles), atol=1e-4)


def test_noise_and_impossible_bonds_are_refused():
    assert "noise" in MatrixProductState.refusal(random_problem(0, noisy=True))
    with pytest.raises(InputError, match=r"on the mps engine.* What would fit"):
        IsingEngines().choose([random_problem(0, 60, depth=30)], "mps", {"bond": 10**6})
