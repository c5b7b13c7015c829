"""Every exact engine in the table, against dense matrices and Qiskit Aer."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import oracles

from qrcaudit import IsingReservoir
from qrcaudit.quantum.ising import topologies
from qrcaudit.quantum.ising.engines.table import IsingEngines
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits import observables

engine_class = IsingEngines().kind
EXACT = [name for name in IsingEngines.engines if engine_class(name).exact]
SPECIAL = np.pi * np.array([0, 0.25, 0.5, 1, -0.5, 1.5, 2, 0.5 + 1e-9])

# Each family is the home ground of some engine, so that none is refused every time.
FAMILIES = {
    "general": {},
    "noisy": {"noisy": True},
    "exact": {"exact": True},
    "open chain": {"chain": True},
    "exact open chain": {"chain": True, "exact": True},
    "uncoupled": {"g": 0, "noisy": True},
}


@st.composite
def cases(draw, noisy=False, exact=False, chain=False, g=1):
    """A problem that asks for nothing yet, its rows' angles, some strings and some bases."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = int(rng.choice([1, 2, 3, 4, 5, 5] if noisy else [1, 2, 3, 5, 6, 7]))
    depth = None if exact else int(rng.integers(1, 5))
    time = draw(st.sampled_from([float(depth or 1), -0.7, 0.3, 4.1]))

    def values(*shape):
        """With time = depth, a third of the fields sit on zeros and poles of the tangent."""
        return np.where(rng.random(shape) < 0.3, rng.choice(SPECIAL, shape), rng.normal(size=shape))

    topology = "chain" if chain else str(rng.choice(topologies.TOPOLOGIES))
    uploads = depth if depth and not chain and rng.random() < 0.3 else 1
    rounds = int(rng.choice([1, 1, 2, 3]))
    rates = np.zeros((5, n))
    rates[:3] = noisy * rng.uniform(0, 0.3, (3, n)) * (rng.random((3, 1)) < 0.7)
    problem = Problem(
        couplings=g * topologies.weights(topology, n) * values(n, n),
        fields=values(n),
        longitudinal=values(n) * (not chain and rng.random() < 0.5),
        time=time,
        depth=depth,
        noise=Noise(*rates),
        uploads=uploads,
        rounds=rounds,
    )
    strings = rng.integers(0, 4, (8, n), dtype=np.uint8)
    strings = np.vstack([observables.paulis("z+zz", n), strings[strings.any(axis=1)]])
    bases = np.vstack([np.full(n, 3), rng.integers(1, 4, n)]).astype(np.uint8)
    return problem, 2 * values(3, uploads, rounds, n), strings, bases


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=12)
@given(data=st.data())
def test_engines_match_dense_matrices_and_aer(family, data):
    problem, angles, strings, bases = data.draw(cases(**FAMILIES[family]))
    dense, aer = oracles.dense_densities(problem, angles), oracles.aer_densities(problem, angles)
    z_only = observables.paulis("z+zz", problem.qubits)
    asks = [{"paulis": z_only}, {"paulis": strings}, {"bases": bases[:1]}, {"bases": bases}]
    for ask in asks:
        asked = replace(problem, **ask)
        able = [kind for kind in map(engine_class, EXACT) if kind.refusal(asked) is None]
        assert able
        if asked.paulis is None:
            wanted = [oracles.probabilities(rho, asked.bases) for rho in (dense, aer)]
        else:
            wanted = [oracles.expectations(rho, asked.paulis) for rho in (dense, aer)]
        for kind in able:
            estimate, engine = kind.estimate(asked), kind(asked)
            assert min(estimate.operations, estimate.memory, estimate.row_seconds) > 0
            got = (engine.probabilities if asked.paulis is None else engine.expectations)(angles)
            for reference in wanted:
                np.testing.assert_allclose(got, reference, rtol=0, atol=1e-10, err_msg=kind.name)


def accepted(engine, X, **params):
    """A fitted reservoir, or None if the engine refuses it."""
    general = IsingReservoir(random_state=1, **params).fit(X)
    request = general._measurement.request(general._problem())
    kind = engine_class(engine)
    forms = [replace(request, shots=None), *([request] if kind.draws_shots else [])]
    if all(map(kind.refusal, forms)):
        return None
    return general.set_params(engine=engine).fit(X)


@pytest.mark.parametrize("engine", EXACT)
def test_shots_have_the_right_means_and_covariances(engine):
    readout = {"readout": {"up": [0.02, 0.1, 0.0], "down": 0.15}}
    noise = {"depolarizing": 0.05, "damping": 0.1, "dephasing": 0.05, **readout}
    rows, count = 1500, 16
    X = np.tile([0.4, 1.9, 1.1], (rows, 1))
    options = [
        {"noise": noise, "couplings": "ring", "depth": 2},
        {"noise": noise, "depth": 2},
        {"noise": noise, "g": 0},
        {"noise": readout, "depth": None},
    ]
    reservoir = next(filter(None, (accepted(engine, X, shots=count, **o) for o in options)))
    problem = reservoir._problem()
    rho = oracles.dense_densities(problem, reservoir._angles(X[:1]))
    chances = oracles.probabilities(rho, [[3, 3, 3]], problem.noise)[0, 0]
    signs = oracles.signs(problem.paulis)
    mean = chances @ signs
    covariance = ((signs.T * chances) @ signs - np.outer(mean, mean)) / count

    features = reservoir.transform(X)
    spread = np.sqrt(np.diag(covariance))
    assert (np.abs(features.mean(axis=0) - mean) < 4.5 * spread / np.sqrt(rows)).all()
    error = np.abs(np.cov(features.T) - covariance) / np.outer(spread, spread)
    assert error.max() < 4.5 * np.sqrt(2 / rows)


@pytest.mark.parametrize("engine", EXACT)
@pytest.mark.parametrize(
    ("time", "bloch"),
    [(np.pi / 4, (0, -1, 0)), (np.pi / 8, (0, -(0.5**0.5), 0.5**0.5))],
)
def test_signs_of_y_and_of_time(engine, time, bloch):
    X = np.zeros((1, 1))
    for sign in (1, -1):
        fixed = {"fields": 1.0, "time": sign * time, "observables": ["X", "Y", "Z"]}
        options = [{}, {"depth": None}, {"shots": 40_000}]
        reservoir = next(filter(None, (accepted(engine, X, **fixed, **o) for o in options)))
        expected = np.multiply(bloch, (1, sign, 1))
        tolerance = 0.02 if reservoir.shots else 1e-12
        np.testing.assert_allclose(reservoir.transform(X)[0], expected, atol=tolerance)
