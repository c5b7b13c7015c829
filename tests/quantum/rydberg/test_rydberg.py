from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from qrcaudit import RydbergReservoir
from qrcaudit.core.errors import InputError
from qrcaudit.quantum.qubits.measurement import shared_distributions
from qrcaudit.quantum.qubits.observables import paulis
from qrcaudit.quantum.rydberg.engines.exact import ChainChebyshev

LETTERS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
OMEGA = 2 * np.pi


def detunings(rows, atoms, seed=0):
    return np.random.default_rng(seed).normal(0, 2, (rows, atoms))


def features(X, **settings):
    return RydbergReservoir(**settings).fit_transform(X)


def interactions(atoms, spacing=10.0):
    apart = np.abs(np.arange(atoms) - np.arange(atoms)[:, None]) + np.diag([np.inf] * atoms)
    return OMEGA * 862690 / (spacing * apart) ** 6


def hamiltonian(delta, pairs, rabi=OMEGA):
    atoms = len(delta)
    bits = np.arange(2**atoms)[:, None] >> np.arange(atoms)[::-1] & 1
    flips = np.abs(bits[:, None] - bits).sum(axis=2) == 1
    return rabi / 2 * flips + np.diag(((bits @ pairs) * bits).sum(axis=1) / 2 - bits @ delta)


def values(state, observables):
    strings = paulis(observables, len(state).bit_length() - 1)
    return [np.vdot(state, reduce(np.kron, LETTERS[string]) @ state).real for string in strings]


def dense(X, times=(0.5, 1.0), spacing=10.0, rabi=OMEGA, g=1.0, observables="z+zz"):
    matrices = [hamiltonian(row, g * interactions(len(row), spacing), rabi) for row in X]
    found = [[values(expm(-1j * t * H)[:, 0], observables) for t in times] for H in matrices]
    return np.reshape(found, (len(X), -1))


def assert_close(found, expected, tolerance=1e-10):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def test_published_features():
    delta = [0.319297, -0.805644, 0.0631745, -1.43195, -0.070382, -0.599008, -0.602891, 0.41175]
    published = [-0.617909, 0.179948, -0.0752515, 0.256691, -0.0419242]
    published += [0.0912826, 0.132094, -0.625445, -0.287888, 0.185452]
    reservoir = RydbergReservoir(times=0.5 * np.arange(1, 9))
    found = reservoir.fit_transform([delta])
    assert found.shape == (1, 288)
    assert_close(found[0, :10], published, 1e-5)
    assert list(reservoir.get_feature_names_out()[[0, 8, 36]]) == ["Z0@0.5", "Z0Z1@0.5", "Z0@1"]
    assert (reservoir.engine_, reservoir.simulable_) == ("statevector", None)


@given(
    atoms=st.integers(1, 5),
    engine=st.sampled_from(["auto", "statevector", "diagonalization"]),
    times=st.lists(st.floats(-4, 4), min_size=1, max_size=3),
    spacing=st.floats(5, 15),
    rabi=st.floats(-10, 10),
    g=st.sampled_from([0.0, 1.0, -0.5]),
)
def test_exact_engines_match_expm(atoms, engine, **physics):
    X = detunings(3, atoms)
    found = features(X, engine=engine, input_scale=1.5, observables="weight-2", **physics)
    assert_close(found, dense(1.5 * X, observables="weight-2", **physics))


@pytest.mark.parametrize("spacing", [2.5, 4.0, 6.0])
def test_close_atoms(spacing, monkeypatch):
    X = detunings(2, 4)
    expected = dense(X, spacing=spacing)
    assert_close(features(X, spacing=spacing), expected)
    monkeypatch.setattr(ChainChebyshev, "_suits", lambda *_: True)
    assert_close(features(X, spacing=spacing), expected)


def test_stiff_rows_are_diagonalized_among_mild_ones():
    assert RydbergReservoir(spacing=2.0).fit(detunings(2, 5)).engine_ == "diagonalization"
    X = detunings(11, 5)
    X[4, 2] = 3e4
    assert_close(RydbergReservoir().fit(X[:3]).transform(X), dense(X))


@pytest.mark.parametrize("settings", [{}, {"g": 0}, {"spacing": 3.0}, {"engine": "mean-field"}])
def test_states_are_exact_with_their_phase(settings):
    X = detunings(3, 4)
    reservoir = RydbergReservoir(**settings).fit(X)
    pairs = reservoir.g * interactions(4, reservoir.spacing)
    expected = [expm(-0.7j * hamiltonian(row, pairs))[:, 0] for row in X]
    assert_close(reservoir._states(X, 0.7), expected)


@pytest.mark.parametrize("engine", ["product", "statevector", "mean-field"])
def test_signs_and_rest(engine):
    X, lone = np.zeros((1, 2)), {"g": 0, "engine": engine, "observables": ["X0", "Y0", "Z0"]}
    assert_close(features(X, times=[0.25, -0.25], **lone), [[0, -1, 0, 0, 1, 0]])
    assert_close(features(X, times=[1.0], rabi=0, **lone), [[0, 0, 1]])


def test_control_of_a_hundred_atoms():
    X = detunings(3, 100)
    reservoir = RydbergReservoir(g=0, times=[0.7])
    found = reservoir.fit_transform(X)
    rate = np.hypot(OMEGA, X)
    z = 1 - 2 * (OMEGA / rate * np.sin(0.35 * rate)) ** 2
    first, second = np.triu_indices(100, 1)
    assert_close(found, np.hstack([z, z[:, first] * z[:, second]]))
    assert reservoir.engine_ == "product"
    assert "product state" in reservoir.simulable_


def test_readout_error():
    noise = {"readout": {"up": 0.02, "down": 0.10}}
    found = features(np.zeros((1, 2)), g=0, times=[0, 0.5], noise=noise)
    assert_close(found, [[0.96, 0.96, 0.96**2, -0.8, -0.8, 0.64]])


def test_probabilities():
    X = detunings(2, 3)
    expected = [np.abs(expm(-1j * hamiltonian(row, interactions(3)))[:, 0]) ** 2 for row in X]
    assert_close(features(X, times=1.0, observables="probabilities"), expected)


@pytest.mark.parametrize(("atoms", "g"), [(4, 1), (4, 0), (14, 0)])
def test_shots_have_the_right_means_and_spread(atoms, g):
    X = np.repeat(detunings(1, atoms), 400, axis=0)
    settings = {"g": g, "observables": "xyz", "noise": {"readout": 0.05}, "times": [0.6, 0.6]}
    exact = features(X[:1], **settings)[0]
    reservoir = RydbergReservoir(shots=50, random_state=0, **settings)
    errors = (reservoir.fit_transform(X) - exact) / np.sqrt((1 - exact**2) / 50)
    assert np.abs(errors.mean(axis=0)).max() < 4.5 / 20
    assert errors.std() == pytest.approx(1, abs=0.05)
    assert abs(np.prod(np.hsplit(errors, 2), axis=0).mean()) < 0.06  # each time has its own shots
    assert reservoir.cost_.shots == 50 * 3 * 2


def test_shared_distributions_are_not_mixed_up():
    X = detunings(5, 3)
    variants = [{}, {"shots": 99}, {"rabi": 3.0}, {"g": 0.5}, {"times": [2.0, 1.0]}]
    variants = [{"shots": 10, "random_state": 0, **variant} for variant in variants]
    alone = [features(X, **variant) for variant in variants]
    with shared_distributions(1e6):
        assert np.array_equal([features(X, **variant) for variant in variants], alone)


@pytest.mark.parametrize("settings", [{}, {"g": 0}, {"shots": 20}, {"engine": "clusters"}])
def test_threads_and_blocks_change_nothing(settings):
    X = detunings(4500, 4)
    one = features(X, n_jobs=1, random_state=0, **settings)
    assert np.array_equal(features(X, n_jobs=3, random_state=0, **settings), one)
    assert np.array_equal(features(X[701:704], random_state=0, **settings), one[701:704])


@pytest.mark.parametrize("size", [1, 2, 3, 5, 9])
def test_clusters_solve_their_equations(size):
    (delta,), pairs, times = detunings(1, 5), interactions(5), [0.5, 1.5]
    runs = [slice(first, first + size) for first in range(0, 5, size)]
    edges = np.cumsum([2 ** len(delta[run]) for run in runs])

    def change(_, flat):
        states = np.split(flat, edges[:-1])
        excited = (1 - np.concatenate([values(state, "z") for state in states])) / 2
        own = [pairs[run, run] for run in runs]
        felt = [delta[r] - pairs[r] @ excited + pairs[r, r] @ excited[r] for r in runs]
        return -1j * np.concatenate(list(map(np.dot, map(hamiltonian, felt, own), states)))

    start = np.isin(np.arange(edges[-1]), [0, *edges]).astype(complex)
    path = solve_ivp(change, (0, 1.5), start, "DOP853", times, rtol=1e-8, atol=1e-8).y.T
    expected = [values(reduce(np.kron, np.split(flat, edges[:-1])), "weight-2") for flat in path]
    dial = {"engine": "clusters", "engine_options": {"size": size}}
    engine = {"engine": "mean-field"} if size == 1 else dial
    found = features([delta], times=times, observables="weight-2", **engine)
    assert_close(found[0], np.ravel(expected), 2e-4)


def test_larger_clusters_cost_more_and_converge():
    X = detunings(20, 8)
    exact = features(X)
    models = [RydbergReservoir(engine="clusters", engine_options={"size": k}) for k in (1, 2, 4, 8)]
    errors = [np.abs(model.fit_transform(X) - exact).mean() for model in models]
    costs = [model.cost_.operations for model in models]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 2e-5
    assert costs == sorted(costs)


def test_classical_spins_run_at_any_size():
    found = features(detunings(2, 60), engine="mean-field", observables="xyz", times=1.0)
    assert_close(np.square(found).sum(axis=1), 60, 1e-9)


@pytest.mark.parametrize(
    ("settings", "atoms", "message"),
    [
        ({"noise": 0.01}, 3, "only the readout error"),
        ({"noise": {"damping": 0.1}}, 3, "only the readout error"),
        ({"spacing": 1e-5}, 3, "spacing is in µm"),
        ({"spacing": -1}, 3, "spacing is in µm"),
        ({"rabi": np.nan}, 3, "rabi must be finite"),
        ({"times": []}, 3, "probe times"),
        ({"shots": 0}, 3, "shots must be"),
        ({"input_scale": None}, 3, "input_scale must be"),
        ({"engine": "mps"}, 3, "not known"),
        ({"engine": "product"}, 3, "g=0"),
        ({"engine_options": {"size": 2}}, 3, "no option 'size'"),
        ({"engine": "clusters", "engine_options": {"size": 0}}, 3, "size"),
        ({"engine": "clusters", "shots": 10}, 3, "no shots"),
        ({"engine": "clusters", "spacing": 1.0}, 3, "wider spacing"),
        ({"spacing": 1.0}, 14, "wider spacing"),
        ({}, 50, "What would fit"),
        ({"engine": "diagonalization"}, 400, "What would fit"),
        ({"engine": "clusters", "engine_options": {"size": 70}}, 100, "What would fit"),
        ({"g": 0}, 401, "PCA"),
    ],
)
def test_refusals(settings, atoms, message):
    with pytest.raises(InputError, match=message):
        RydbergReservoir(**settings).fit(detunings(2, atoms))


def test_classical_spins_take_fields_too_strong_for_their_stages(monkeypatch):
    rows = np.array([[0.5, -1.0, 2.0], [1e7, 1.0, -2.0]])
    free = {"g": 0, "observables": "xyz"}
    found = features(rows, engine="mean-field", **free)
    np.testing.assert_allclose(found, features(rows, **free), atol=2e-4)
    blockaded = features(rows, engine="mean-field", spacing=1.0, times=0.1)
    assert np.abs(blockaded).max() <= 1 + 1e-9
    settings = {"engine": "mean-field", "spacing": 6.0, "times": [0.1, 0.2]}
    followed = features(rows[:1], **settings)
    monkeypatch.setattr("qrcaudit.quantum.rydberg.engines.clusters._MAX_STAGES", 0)
    np.testing.assert_allclose(features(rows[:1], **settings), followed, atol=0.02)
