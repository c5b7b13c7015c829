import pickle
import tracemalloc

import numpy as np
import pytest
from support import oracles

from qrcaudit import IsingReservoir
from qrcaudit.core import machine
from qrcaudit.core.errors import InputError

X = np.random.default_rng(0).uniform(0, np.pi, (30, 4))


def fitted(inputs=4, **params):
    rows = np.resize(X, (len(X), inputs))
    return IsingReservoir(**{"random_state": 0, **params}).fit(rows)


def test_features_follow_the_documented_hamiltonian_time_by_time():
    J, h, b = np.array([0.7, -1.1, 0.4]), np.array([1.0, 0.6, 1.4, 0.8]), 0.3
    reservoir = IsingReservoir(J, h, b, g=0.5, time=[0.5, 1.5], depth=None)
    features = reservoir.fit_transform(X)
    for number, time in enumerate([0.5, 1.5]):
        problem = reservoir._problem(time)
        np.testing.assert_array_equal(problem.couplings, np.diag(0.5 * J, 1))
        np.testing.assert_array_equal([problem.fields, problem.longitudinal], [h, [b] * 4])
        rho = oracles.dense_densities(problem, X[:, None, None])
        expected = oracles.expectations(rho, problem.paulis)
        np.testing.assert_allclose(features[:, 10 * number :][:, :10], expected, atol=1e-12)
    assert list(reservoir.get_feature_names_out()[[0, 9, 14]]) == ["Z0@0.5", "Z2Z3@0.5", "Z0Z1@1.5"]


def test_depolarizing_convention():
    reservoir = IsingReservoir(fields=0.0, depth=1, noise=0.3)
    np.testing.assert_allclose(reservoir.fit_transform([[0.0]]), [[0.7]])


@pytest.mark.parametrize(
    ("topology", "bonds"),
    [
        ("chain", [0, 1, 2, 5, 8]),
        ("ring", [0, 1, 3, 6, 9]),
        ("grid", [0, 1, 2, 7, 12]),
        ("power-law", [0, 1, 3, 15, 36]),
        ("all-to-all", [0, 1, 3, 15, 36]),
    ],
)
def test_topologies(topology, bonds):
    for qubits, count in zip([1, 2, 3, 6, 9], bonds, strict=True):
        reservoir = fitted(qubits, couplings=topology)
        first, second = np.nonzero(np.triu(reservoir.couplings_))
        decay = (second - first) ** 1.5 if topology == "power-law" else 1
        assert len(first) == count
        assert (np.abs(reservoir.couplings_[first, second] * decay - 1) <= 0.5).all()
        assert reservoir.transform(np.ones((1, qubits))).shape == (1, qubits * (qubits + 1) // 2)


def test_the_control_gets_the_same_draw():
    full = fitted(longitudinal="random", encoding="projection")
    control = fitted(couplings="ring", g=0, encoding="projection", shots=8)
    np.testing.assert_array_equal(full.fields_, control.fields_)
    np.testing.assert_array_equal(full.couplings_, fitted(g=0).couplings_)
    np.testing.assert_array_equal(full._angles(X), control._angles(X))
    assert not np.isin(full.longitudinal_, full.fields_).any()


def test_a_matrix_may_be_symmetric_or_one_triangle():
    upper = np.triu(np.arange(16.0).reshape(4, 4), 1)
    for matrix in (upper, upper.T, upper + upper.T):
        np.testing.assert_array_equal(fitted(couplings=matrix)._problem().couplings, upper)


def test_layouts_of_the_encodings():
    def layout(inputs, **params):
        return fitted(inputs, **params)._angles([np.arange(1.0, inputs + 1)])[0].tolist()

    assert layout(5, qubits=2) == [[[1, 2], [3, 4], [5, 0]]]
    assert layout(2, qubits=3) == [[[1, 2, 0]]]
    assert layout(3, qubits=2, encoding="reupload", depth=3) == [[[1, 2]], [[3, 1]], [[2, 3]]]
    assert layout(5, qubits=2, encoding="reupload", depth=2) == [[[1, 2], [3, 4]], [[5, 1], [2, 3]]]


@pytest.mark.parametrize("encoding", ["angle", "reupload", "projection"])
def test_no_input_is_dropped(encoding):
    rows = np.random.default_rng(1).normal(size=(50, 23))
    reservoir = IsingReservoir(qubits=3, encoding=encoding, input_scale=0.7, random_state=0)
    features = reservoir.fit(rows).transform(0.2 + np.vstack([np.zeros(23), 0.3 * np.eye(23)]))
    assert np.abs(features[1:] - features[0]).max(axis=1).min() > 1e-4


def test_scaling_sees_the_training_rows_alone_and_clips():
    train = np.array([[0.0, 10, 5], [4, 12, 5]])
    reservoir = IsingReservoir(qubits=1, input_scale=0.5).fit(train)
    step = 0.5 / np.sqrt(5 / 3)
    angles = reservoir._angles([[100, 10.5, -3]])[0, 0, :, 0]
    np.testing.assert_allclose(angles, [np.pi / 2 + 2 * step, -0.5 * step, 0])
    constant = IsingReservoir(input_scale=1.0).fit(np.full((7, 2), 0.1))
    np.testing.assert_array_equal(constant._angles([[0.1, 3]]), np.pi / 2)


def test_time_zero_is_the_encoding_alone():
    fixed = {"time": 0, "noise": 0.2, "observables": "z", "depth": 3}
    np.testing.assert_allclose(fitted(**fixed).transform(X), np.cos(X), atol=1e-14)
    again = fitted(encoding="reupload", **fixed)
    np.testing.assert_allclose(again.transform(X), np.cos(3 * X), atol=1e-14)
    assert again.cost_.gates == 12
    mixed = fitted(**{**fixed, "time": [0, 1.0]}).transform(X)
    np.testing.assert_allclose(mixed[:, :4], np.cos(X), atol=1e-12)
    np.testing.assert_allclose(
        mixed[:, 4:], fitted(**{**fixed, "time": 1}).transform(X), atol=1e-12
    )


@pytest.mark.parametrize(
    "params",
    [
        {"engine": "statevector"},
        {"shots": 50, "observables": "xyz"},
        {"noise": 0.02, "shots": 20},
        {"engine": "diagonalization", "depth": None, "encoding": "projection"},
    ],
)
def test_threads_and_pickling_change_no_bit(params):
    rows = np.random.default_rng(2).uniform(0, 3, (4500, 5))
    reservoir = IsingReservoir(random_state=0, n_jobs=1, **params)
    expected = reservoir.fit_transform(rows)
    for n_jobs in (2, 3, -1):
        copy = pickle.loads(pickle.dumps(reservoir)).set_params(n_jobs=n_jobs)
        np.testing.assert_array_equal(copy.transform(rows), expected)


def test_working_memory_does_not_grow_with_the_rows():
    reservoir = fitted(8, couplings="ring", shots=8, input_scale=1.0, n_jobs=1)
    reservoir.transform(np.ones((1, 8)))

    def working(count):
        rows = np.random.default_rng(0).normal(size=(count, 8))
        tracemalloc.start()
        features = reservoir.transform(rows)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return (
            peak - features.nbytes - 8 * count
        )  # a row's seed is as much a result as its features

    assert working(50_000) < 1.1 * working(5_000)


@pytest.mark.parametrize(
    ("inputs", "params", "engine"),
    [
        (8, {"couplings": "ring"}, "statevector"),
        (20, {"couplings": "all-to-all"}, "statevector"),
        (14, {}, "free-fermion"),
        (100, {"depth": None}, "free-fermion"),
        (64, {"shots": 100, "depth": None}, "free-fermion"),
        (60, {"g": 0, "noise": 0.1}, "product"),
        (60, {"time": 0, "couplings": "grid"}, "product"),
        (40, {"noise": 0.01, "depth": 2}, "light-cone"),
        (8, {"couplings": "ring", "depth": None, "time": 50.0}, "diagonalization"),
        (14, {"couplings": "ring", "depth": None}, "statevector"),
    ],
)
def test_auto_chooses_from_the_problem_alone(inputs, params, engine, monkeypatch):
    for memory in (2e9, 1e13):
        monkeypatch.setattr(machine, "memory_bytes", lambda memory=memory: memory)
        reservoir = fitted(inputs, **params)
        assert (reservoir.engine_, reservoir.truncation_error_) == (engine, None)


def test_what_cannot_fit_is_refused_with_what_would(monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 4 * 10**9)
    with pytest.raises(InputError, match=r"40 qubits need about .* TB .* 4 GB.* up to 25 qubits"):
        fitted(40, couplings="all-to-all")
    assert fitted(25, couplings="all-to-all").engine_ == "statevector"
    with pytest.raises(InputError, match="or engine='auto'"):
        fitted(40, engine="statevector")
    with pytest.raises(InputError, match="What would fit"):
        fitted(400, couplings="all-to-all", observables="z", noise=0.01, shots=10)
    monkeypatch.setattr(machine, "memory_bytes", lambda: 10**8)
    with pytest.raises(InputError, match="rows at once"):
        fitted(100).transform(np.zeros((5000, 100)))


def test_an_approximate_engine_reports_its_error_even_after_pickling():
    reservoir = fitted(6, engine="mps", engine_options={"bond": 2}, time=2.0)
    reservoir.transform(np.resize(X, (3, 6)))
    assert reservoir.truncation_error_ > 1e-4
    assert pickle.loads(pickle.dumps(reservoir)).truncation_error_ == reservoir.truncation_error_


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({}, "free fermions"),
        ({"depth": None, "shots": 10, "noise": {"readout": 0.1}}, "free fermions"),
        ({"couplings": "ring", "g": 0}, "product state"),
        ({"couplings": "all-to-all", "time": 0}, "product state"),
        ({"couplings": "all-to-all", "depth": 1}, "closed form"),
        ({"noise": 0.01}, "gains at most two qubits a layer"),
        ({"noise": 0.01, "depth": 3}, "light cone of at most 7"),
        ({"couplings": "ring", "encoding": "reupload", "depth": 2}, "light cone of at most 5"),
        ({"longitudinal": 0.5, "depth": None}, None),
        ({"longitudinal": 0.5, "depth": 30}, None),
        ({"couplings": "all-to-all"}, None),
        ({"couplings": "grid"}, None),
    ],
)
def test_simulability(params, words):
    sentence = fitted(8, **params).simulable_
    assert sentence is None if words is None else words in sentence


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"shots": 0}, "shots must be a whole number"),
        ({"shots": -5}, "shots must be a whole number"),
        ({"shots": 10.5}, "shots must be a whole number"),
        ({"depth": 0}, "depth must be"),
        ({"depth": True}, "depth must be"),
        ({"qubits": 401}, "qubits must be"),
        ({"couplings": "chian"}, "Did you mean 'chain'"),
        ({"couplings": None}, "couplings must be"),
        ({"couplings": [1, 2], "qubits": 4}, "chain's 3 values"),
        ({"couplings": [[0, 1], [2, 0]]}, r"symmetric, but \[0, 1\]"),
        ({"couplings": [[1, 1], [1, 0]]}, "to itself"),
        ({"couplings": [[0, 1], [1]]}, "couplings must be"),
        ({"couplings": [1, 1], "fields": [1, 1]}, "2 values for 3 qubits"),
        ({"fields": []}, "0 values"),
        ({"fields": "randm"}, "or 'random'"),
        ({"longitudinal": np.nan}, "finite"),
        ({"g": "1"}, "g must be a number"),
        ({"time": []}, "0 probe times"),
        ({"time": np.inf}, "finite"),
        ({"encoding": "amplitude"}, "Choose from"),
        ({"encoding": "reupload", "depth": None}, "has no layers"),
        ({"noise": 0.1, "depth": None}, "has no layers"),
        ({"input_scale": [1]}, "input_scale must be"),
        ({"engine": "statevec"}, "Did you mean 'statevector'"),
        ({"engine": "statevector", "noise": 0.1}, "cannot run this reservoir: .* no noise"),
        ({"engine_options": {"bond": 4}}, "no option 'bond'"),
        ({"engine": "mps", "engine_options": {"bnd": 4}}, "Did you mean 'bond'"),
        ({"engine_options": 4}, "must be a dict"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"random_state": "a"}, "random_state must be"),
    ],
)
def test_bad_settings_are_refused_in_fit(params, message):
    with pytest.raises(InputError, match=message):
        fitted(**params)


def test_bad_inputs():
    with pytest.raises(InputError, match="NaN"):
        fitted().transform([[0, 1, np.nan, 2]])
    with pytest.raises(InputError, match="3 features"):
        fitted().transform(X[:, :3])
    with pytest.raises(InputError, match="784 qubits"):
        fitted(784)
