"""The driven reservoir as a user meets it: its protocols, its shots, its state and its refusals."""

import pickle
import tracemalloc
from copy import deepcopy

import numpy as np
import pytest
from sklearn.base import clone

from qrcaudit import DrivenIsingReservoir, InputError, IsingReservoir
from qrcaudit.core.plan import ModelSpec
from qrcaudit.quantum.driven.family import DrivenIsingFamily
from qrcaudit.quantum.ising.topologies import TOPOLOGIES
from qrcaudit.readout.space import draw

X = np.random.default_rng(0).uniform(0, np.pi, (12, 1))
ONLINE = {"measurement": "online", "strength": 0.8}
WIPED = {"measurement": "rewind", "rewind": 1}


def small(x=X, **settings):
    return DrivenIsingReservoir(**{"qubits": 3, "nodes": 2, "random_state": 1, **settings}).fit(x)


@pytest.mark.parametrize(
    ("measurement", "expected"),
    [
        ({}, [0.029935, 0.721514, 0.676616, 0.195964, 0.445298, 0.407201]),
        (ONLINE | {"strength": 1}, [0.011013, 0.445420, 0.496333, 0.089659, 0.389544, 0.382850]),
    ],
)
def test_reference_values(measurement, expected):
    couplings = [[0, 0.3, -0.2], [0.3, 0, 0.45], [-0.2, 0.45, 0]]
    angles = 2 * np.arcsin(np.sqrt([[0.2], [0.9], [0.5]]))
    reservoir = DrivenIsingReservoir(couplings, 0.5, 2.0, 2, hamiltonian="xx+z", **measurement)
    assert reservoir.fit_transform(angles)[-1] == pytest.approx(expected, abs=6e-7)
    assert " ".join(reservoir.get_feature_names_out()) == "Z0@1 Z1@1 Z2@1 Z0@2 Z1@2 Z2@2"


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_wiped_at_every_step_it_has_the_static_system_and_angles(topology):
    lags = np.random.default_rng(1).normal(size=(9, 7))
    shared = {"qubits": 4, "time": 1.3, "depth": None, "observables": "z+zz", "random_state": 5}
    shared |= {"couplings": topology, "input_scale": 0.4, "longitudinal": "random"}
    wiped = DrivenIsingReservoir(**shared, **WIPED, nodes=1).fit(lags)
    static = IsingReservoir(**shared, engine="diagonalization").fit(lags)
    assert np.array_equal(wiped.couplings_, static.couplings_)
    assert np.array_equal(wiped.fields_, static.fields_)
    assert np.array_equal(wiped._inputs.angles(lags, None), static._angles(lags)[:, 0])
    assert list(wiped.get_feature_names_out()) == list(static.get_feature_names_out())
    assert (wiped.simulable_, wiped.cost_.gates) == (static.simulable_, static.cost_.gates)
    assert np.allclose(wiped.transform(lags[::-1])[::-1], wiped.transform(lags), atol=1e-12)


@pytest.mark.parametrize(
    "settings",
    [
        {"shots": 50, "feedback": 0.5, "copies": 2},
        {"depth": 1, "noise": 0.1},
        {"measurement": "rewind", "rewind": 3},
        {"engine": "mean-field", "shots": 9, "observables": "xyz", **ONLINE},
    ],
)
def test_run_leaves_its_state_alone(settings):
    reservoir, x = small(**settings), X.copy()
    head, state = reservoir.run(x[:5], None)
    saved, whole = deepcopy(state), reservoir.transform(X)
    assert np.allclose(head, whole[:5], atol=1e-12)
    x[:5] = head[:] = np.nan  # the state is no view of what the caller holds
    for each in reservoir, reservoir, pickle.loads(pickle.dumps(reservoir)):
        assert np.allclose(each.run(x[5:], state)[0], whole[5:], atol=1e-12)
    assert all(map(np.array_equal, state.parts, saved.parts))
    assert state.step == 5


def test_a_long_series_crosses_blocks_in_flat_memory():
    reservoir = small(nodes=1, shots=10)
    x = np.resize(X, (40_000, 1))
    first, state = reservoir.run(x[:777], None)
    second = reservoir.run(x[777:2000], state)[0]
    tracemalloc.start()
    whole = reservoir.transform(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(whole[:2000], np.concatenate([first, second]))
    assert peak < 2 * whole.nbytes


def test_copies_have_their_own_draws_and_shots():
    one, three = small(feedback=0.3), small(feedback=0.3, copies=3)
    features = three.transform(X).reshape(len(X), 3, -1)
    assert np.array_equal(features[:, 0], one.transform(X))
    assert np.abs(np.diff(features, axis=1)).max(axis=(0, 2)).min() > 0.1
    assert three.get_feature_names_out()[-1] == "r2:Z2@4"
    assert three.cost_.operations == 3 * one.cost_.operations
    errors = small(time=0, copies=2, shots=100).transform(X).reshape(len(X), 2, -1)
    assert not np.array_equal(errors[:, 0], errors[:, 1])


def test_a_number_feeds_back_the_last_node():
    matrix = np.hstack([np.zeros((3, 6)), np.eye(3), np.eye(3)]) * 0.7
    by_number, by_matrix = (small(observables="z+zz", feedback=each) for each in (0.7, matrix))
    assert np.allclose(by_number.transform(X), by_matrix.transform(X), atol=1e-12)


@pytest.mark.parametrize(
    ("settings", "gains"),
    [
        ({}, [1, 1, 1]),
        (ONLINE, [1 + 0.8**-2] * 3),
        (ONLINE | {"reset": [2]}, [1 + 0.8**-2] * 2 + [1]),
        (ONLINE | {"engine": "mean-field"}, [1 + 0.8**-2] * 3),
    ],
)
@pytest.mark.parametrize("count", [3, 6])
def test_shots_have_the_right_means_and_covariances(settings, gains, count):
    """All qubits are replaced by the same inputs, so that the steps repeat one experiment."""
    x, shots = np.tile([0.5, 1.0, 0.7], (20_000, 1)), 30
    settings = {**settings, "input_qubits": [0, 1, 2], "nodes": 1, "time": 0.4}
    settings["noise"] = {"readout": {"up": 0.02, "down": 0.06}}
    names = ["Z0", "Z1", "Z2", "Z0Z1", "Z0Z2", "Z1Z2", "Z0Z1Z2"]
    masks = [1, 2, 4, 3, 5, 6, 7]
    exact = small(x, **settings, observables=names).transform(x[:1])[0]
    mean = {0: 1.0, **dict(zip(masks, exact, strict=True))}
    gain = [np.prod([gains[q] for q in range(3) if mask >> q & 1]) for mask in range(8)]
    read = masks[:count]
    expected = np.array(
        [[gain[a & b] * mean[a ^ b] - mean[a] * mean[b] for a in read] for b in read]
    )
    drawn = small(x, **settings, observables=names[:count], shots=shots).transform(x)
    spread = np.sqrt(expected.diagonal())
    errors = (drawn - exact[:count]) * np.sqrt(shots) / spread
    assert np.abs(errors.mean(axis=0)).max() < 0.03
    assert np.abs(np.cov(errors.T) - expected / np.outer(spread, spread)).max() < 0.045
    assert np.abs(errors[1:].T @ errors[:-1] / len(x)).max() < 0.035


def test_device_steps():
    reservoir = small(observables="xyz", shots=100, copies=2, measurement="rewind", rewind=4)
    runs = 100 * 3 * 2 * 2
    counts = {"restart": 55 * runs, "rewind": (1 + 2 + 3 + 7 * 4) * runs, "online": 10 * runs}
    assert reservoir.device_steps(10) == counts
    assert reservoir.cost_.shots == runs
    assert small().device_steps(10) == {"restart": 110, "online": 20}
    assert small().device_steps(3, shots=5, rewind=9) == {"restart": 60, "rewind": 60, "online": 30}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, None),
        ({"depth": 1, "nodes": 1}, None),
        ({"fields": 0}, None),
        ({"measurement": "rewind", "rewind": 2}, None),
        ({"g": 0}, "never interact"),
        (WIPED, "free fermions"),
        ({"input_qubits": [0, 1, 2]}, "free fermions"),
        ({"measurement": "rewind", "rewind": 2, "depth": 1}, "light cone"),
    ],
)
def test_only_statements_that_hold_with_memory_are_made(settings, words):
    said = small(couplings="chain", **settings).simulable_
    assert said is None if words is None else words in said


def test_it_knows_when_nothing_entangles():
    assert small(g=0)._unentangled and small(fields=0)._unentangled
    assert not small(fields=0, hamiltonian="xx+z")._unentangled
    assert not small(fields=0, input_qubits=[0, 1])._unentangled
    assert not small()._unentangled and not small(engine="mean-field")._unentangled


@pytest.mark.parametrize("settings", [{"g": 0}, {"engine": "mean-field", "depth": 1}])
def test_product_states_reach_hundreds_of_qubits(settings):
    reservoir = small(qubits=300, couplings="ring", shots=20, **settings)
    assert np.abs(reservoir.transform(X)).max() == pytest.approx(1, abs=0.3)
    assert reservoir.cost_.operations < 300 * 1000


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"qubits": 30}, "What would fit: up to 1. qubits, or the approximate engine='mean-field'"),
        ({"qubits": 400, "depth": 2, "noise": 0.1, "shots": 5}, "What would fit"),
        ({"qubits": 40, "engine": "rewind"}, "What would fit"),
        ({"qubits": 18, "observables": "probabilities"}, "fewer nodes|What would fit"),
        ({"engine": "mean-field", "time": 1e9, "fields": 1e3}, "What would fit"),
        ({"engine": "rewind", "engine_options": {"steps": 0}}, "steps must be"),
        ({"engine": "rewind", "engine_options": {"steps": 10**9}}, "steps"),
        ({"nodes": 0}, "nodes must be"),
        ({"time": [1, 2]}, "time must be a number"),
        ({"hamiltonian": "xy"}, "hamiltonian='xy'"),
        ({"injection": "swap"}, "injection='swap'"),
        ({"noise": 0.1}, "Give a depth"),
        ({"input_qubits": [0, 0]}, "different qubits"),
        ({"input_qubits": []}, "input_qubits is empty"),
        ({"reset": [3]}, "from 0 to 2"),
        ({"rewind": 3}, "belongs to measurement='rewind'"),
        ({"measurement": "online"}, "needs a strength"),
        (ONLINE | {"strength": 0}, "at least"),
        (ONLINE | {"observables": "probabilities"}, "no bitstrings"),
        ({"feedback": np.ones((2, 2))}, r"shape \(3, 6\)"),
        ({"copies": 2, "couplings": [1, 1], "fields": 1}, "would be the same"),
    ],
)
def test_refusals(settings, words):
    with pytest.raises(InputError, match=words):
        small(**settings)


def test_run_refuses_bad_steps_and_foreign_states():
    reservoir = small()
    for x in [1.0], [[1, 2]], [[np.nan]], [["a"]], [[1], [1, 2]]:
        with pytest.raises(InputError, match=r"^x "):
            reservoir.run(x, None)
    others = small(qubits=4), small(engine="mean-field"), small(input_qubits=[1])
    for state in np.eye(4), *(other.run(X, None)[1] for other in others):
        with pytest.raises(InputError, match="state"):
            reservoir.run(X, state)


def test_features_that_cannot_fit_are_refused():
    with pytest.raises(InputError, match="`run` in chunks"):
        small(nodes=1000, copies=100).transform(np.zeros((10**7, 1)))


def test_the_family_builds_the_whole_ladder():
    family, params = DrivenIsingFamily(), {"qubits": 3, "rewind": 5, "shots": 10, **ONLINE}
    model = ModelSpec(family.path, params, family.space(params))
    specs = {kind: family.control(kind, model) for kind in ("non-entangling", "product-state")}
    built = {}
    for kind, spec in {**specs, "wiped": family.wiped(model, fed_back=False), "own": model}.items():
        settings = family.arguments({**spec.params, **draw(spec.tune, 1, 0)[0]})
        built[kind] = clone(family.reservoir(**settings, random_state=0)).fit(X)
    assert built["non-entangling"].engine_ == "product"
    assert built["product-state"].engine_ == "mean-field"
    assert (built["wiped"].rewind, built["own"].rewind) == (1, None)
    for name, surrogate in family.surrogates.items():
        kept = {key: params[key] for key in params if key not in surrogate.drops}
        assert family.reservoir(**family.arguments(kept), engine=name).fit(X).engine_ == name
