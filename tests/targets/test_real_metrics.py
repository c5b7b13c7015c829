import math

import numpy as np
import pytest
from sklearn import metrics as reference

from qrcaudit.targets.metrics import METRICS, capped
from qrcaudit.targets.real import squared_correlations, valid_steps

pytestmark = pytest.mark.filterwarnings("error")
ORACLES = {"mse": (reference.mean_squared_error, 2), "mae": (reference.mean_absolute_error, 1)}


def sample(rows=40):
    rng = np.random.default_rng(0)
    labels = rng.normal(size=(rows, 3)) * [1e-6, 1, 1e6]
    return labels, labels + rng.normal(size=labels.shape) * [1e-7, 0.5, 1e6]


@pytest.mark.parametrize("name", ORACLES)
def test_an_error_is_the_geometric_mean_over_targets_plus_each_rows_influence(name):
    (labels, predictions), metric, (oracle, power) = sample(), METRICS[name], ORACLES[name]

    def log_error(weights=None):
        errors = oracle(labels, predictions, sample_weight=weights, multioutput="raw_values")
        return np.log(errors / labels.std(axis=0) ** power).mean()

    score, values = metric.score(labels, predictions), metric.row_values(labels, predictions)
    assert metric.reported(score) == pytest.approx(math.exp(log_error()), rel=1e-3)
    assert values.mean() == pytest.approx(score)
    for row in range(0, 40, 8):
        slope = 40 * (log_error() - log_error(1 + 1e-6 * np.eye(40)[row])) / 1e-6
        assert values[row] - score == pytest.approx(slope, abs=1e-3)


@pytest.mark.parametrize(("name", "cap", "floor"), [("mse", 100, 1e-10), ("mae", 10, 1e-5)])
def test_the_cap_and_the_floor(name, cap, floor):
    metric, labels = METRICS[name], np.array([[1e-9], [2e-9], [3e-9], [4e-9]])
    wild = np.array([[np.nan], [np.inf], [-1e308], [1.0]])
    assert metric.reported(metric.score(labels, wild)) == pytest.approx(cap + floor)
    assert [capped(metric, labels, each) for each in (wild, labels)] == [4, 0]
    assert metric.reported(metric.score(labels, labels)) == pytest.approx(floor, rel=1e-6, abs=0)
    assert metric.at_floor(metric.score(labels, labels))
    assert not metric.at_floor(metric.score(labels, labels * 1.001))


def test_one_target_may_be_a_vector_on_either_side():
    labels, predictions = (each[:, 1:2] for each in sample())
    score = METRICS["mse"].score
    assert score(labels[:, 0], predictions) == score(labels, predictions[:, 0])
    assert score(np.full(7, 0.1), np.full(7, 0.6)) == pytest.approx(-math.log(0.25))


def test_capacity_sums_squared_correlations():
    labels, predictions = sample()
    wanted = [np.corrcoef(a, b)[0, 1] ** 2 for a, b in zip(labels.T, predictions.T, strict=True)]
    assert squared_correlations(labels, predictions * 1e200) == pytest.approx(wanted)
    predictions[:, 0], predictions[3, 1] = 0.1, np.inf
    metric = METRICS["capacity"]
    (value,) = metric.row_values(labels, predictions)
    assert metric.reported(value) == pytest.approx(wanted[2])


def test_valid_time_ends_at_the_first_large_error():
    labels = np.random.default_rng(1).normal(size=(4, 10, 2)) * [1, 100]
    errors = np.zeros_like(labels)
    errors[0, 3], errors[1, 0, 1], errors[2, 5, 0], errors[2, 8, 0] = 0.51, np.nan, 0.7, 0.71
    predictions = labels + errors * labels.std(axis=(0, 1))
    assert valid_steps(labels, predictions).tolist() == [3, 0, 8, 10]
    metric = METRICS["valid-time"]
    assert metric.reported(metric.score(labels, predictions)) == pytest.approx(21 / 4)
