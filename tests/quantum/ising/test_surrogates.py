"""What the three approximate engines have in common."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from support.surrogate_oracle import dense_values, random_angles, random_problem

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.ising.engines.mean_field import MeanField
from qrcaudit.quantum.ising.engines.mps import MatrixProductState
from qrcaudit.quantum.ising.engines.pauli_propagation import PauliPropagation
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.ising.reservoir import IsingReservoir
from qrcaudit.quantum.problem import Noise

DIALS = [(MatrixProductState, "bond"), (PauliPropagation, "weight"), (MeanField, "samples")]
every_engine = pytest.mark.parametrize(("engine", "dial"), DIALS)


@every_engine
@pytest.mark.parametrize("depth", [1, None])
@pytest.mark.parametrize("time", [math.pi / 4, math.pi / 8, -math.pi / 8, 0.0])
def test_signs_of_y_and_time(engine, dial, depth, time):
    xyz = np.array([[1], [2], [3]], dtype=np.uint8)
    problem = Problem(
        np.zeros((1, 1)), np.ones(1), np.zeros(1), time, depth, noise=Noise.none(1), paulis=xyz
    )
    values = engine(problem).expectations(np.zeros((1, 1, 1, 1)))
    np.testing.assert_allclose(values, [[0, -math.sin(2 * time), math.cos(2 * time)]], atol=1e-12)


@every_engine
def test_no_noise_acts_at_time_zero(engine, dial):
    problem = random_problem(0, time=0.0, noisy=True, rounds=2)
    angles = random_angles(problem)
    expected = dense_values(replace(problem, noise=Noise.none(4)), angles)
    assert engine.refusal(problem) is None
    np.testing.assert_allclose(engine(problem).expectations(angles), expected, atol=1e-12)


@every_engine
def test_a_row_depends_on_no_other_row_or_thread(engine, dial):
    problem = random_problem(2, qubits=6, topology="ring", rounds=2)
    angles = random_angles(problem, rows=1100)
    built = engine(problem, **{dial: 3})
    whole = built.expectations(angles)
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(built.expectations, np.split(angles, [0, 1, 14, 600])))
    np.testing.assert_array_equal(np.vstack(parts), whole)


@every_engine
def test_cost_rises_with_the_dial(engine, dial):
    problem = random_problem(3, qubits=8, depth=4, paulis=3 * np.eye(8, dtype=np.uint8))
    built = [engine(problem, **{dial: value}).operations for value in (1, 2, 4)]
    estimate = [engine.estimate(problem, **{dial: value}).operations for value in (1, 2, 4)]
    assert np.all(np.diff(built) > 0)
    assert np.all(np.abs(np.log(np.divide(estimate, built))) < np.log(4))


@every_engine
@pytest.mark.parametrize("value", [0, -1, 2.5, "4", True])
def test_a_bad_dial_is_named(engine, dial, value):
    for call in (engine, engine.estimate):
        with pytest.raises(InputError, match=dial):
            call(random_problem(0), **{dial: value})


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("mps", {"couplings": "grid", "encoding": "reupload"}),
        ("pauli-propagation", {"couplings": "ring", "noise": {"damping": 0.1, "dephasing": 0.05}}),
        ("mean-field", {"g": 0.0, "encoding": "reupload", "noise": 0.05}),
    ],
)
def test_a_reservoir_gives_the_exact_engines_features(name, settings):
    inputs = np.random.default_rng(0).uniform(0, np.pi, (5, 6))
    approximate, exact = (
        IsingReservoir(longitudinal="random", random_state=0, engine=engine, **settings)
        for engine in (name, "auto")
    )
    features = approximate.fit_transform(inputs)
    np.testing.assert_allclose(features, exact.fit_transform(inputs), atol=1e-7)
    assert approximate.truncation_error_ < 1e-12


@every_engine
def test_refusals(engine, dial):
    assert not engine.exact
    assert engine.refusal(random_problem(0)) is None
    outcomes = engine.refusal(random_problem(0, paulis=None, bases=np.full((1, 4), 3)))
    assert outcomes is None if engine is MeanField else "shots" in outcomes
    assert "noise" in engine.refusal(random_problem(0, depth=None, noisy=True))
    assert "upload" in engine.refusal(random_problem(0, depth=None, uploads=2))


def test_a_reservoir_reports_the_count_of_the_engine_that_ran():
    angles = np.random.default_rng(0).uniform(0, np.pi, (4, 8))
    settings = {"engine": "pauli-propagation", "engine_options": {"weight": 3}, "random_state": 0}
    reservoir = IsingReservoir(**settings).fit(angles)
    reservoir.transform(angles)
    counted = PauliPropagation(reservoir._problem(), weight=3).operations
    assert reservoir.cost_.operations == counted != reservoir.estimate_.operations
