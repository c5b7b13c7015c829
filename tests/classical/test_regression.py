import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from qrcaudit.classical.base import tamed
from qrcaudit.classical.best_draw import BestDraw
from qrcaudit.classical.esn import EchoStateNetwork
from qrcaudit.classical.feedback_esn import FeedbackEchoStateNetwork
from qrcaudit.classical.linear_map import LinearMap
from qrcaudit.classical.mlp import MlpRegressor, Network
from qrcaudit.classical.random_features import RandomFourierFeatures
from qrcaudit.classical.svm import RbfSvr
from qrcaudit.classical.trees import BoostedTreesRegressor
from qrcaudit.classical.trig_products import TrigProducts
from qrcaudit.quantum.qubits.kernel import QuantumKernelRegressor

pytestmark = pytest.mark.filterwarnings("error")

X, Y = make_friedman1(800, 6, random_state=0)
REGRESSORS = [MlpRegressor, BoostedTreesRegressor, RbfSvr, QuantumKernelRegressor]
MAPS = [
    lambda: TrigProducts(12, random_state=0),
    lambda: FeedbackEchoStateNetwork(12, random_state=0),
    lambda: BestDraw(12, random_state=0),
    lambda: LinearMap(12),
]


def explained(feature_map, y, guide=None):
    z = feature_map.fit(X[:500], (y if guide is None else guide)[:500]).transform(X)
    return LinearRegression().fit(z[:500], y[:500]).score(z[500:], y[500:])


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_regressor_predicts_each_target_in_its_units(kind):
    y = np.c_[1e9 + 1e3 * Y, 1e-9 * X[:, 0] * X[:, 5], np.full(800, 0.1)]
    model = kind(random_state=0).fit(X[:500], y[:500])
    found = model.predict(X[500:])
    assert r2_score(y[500:, :2], found[:, :2], multioutput="raw_values").min() > 0.88
    np.testing.assert_allclose(found[:, 2], 0.1, atol=0.05)
    assert model.cost_.operations > 0 and model.cost_.memory > 0
    assert kind().fit(X[:20], y[:20, :1]).predict(X[:3]).shape == (3, 1)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_scikit_learn_accepts_the_regressor(kind, monkeypatch):
    monkeypatch.setattr(MlpRegressor, "_fewest_steps", 50)
    check_estimator(kind(rounds=8) if kind is BoostedTreesRegressor else kind(), on_skip=None)


def test_the_svr_is_that_of_scikit_learn():
    u = (X - X[:300].mean(axis=0)) / np.sqrt(X[:300].var(axis=0).sum())
    mean, scale = Y[:300].mean(), Y[:300].std()
    oracle = SVR(C=3, gamma=0.7, epsilon=0.05).fit(u[:300], (Y[:300] - mean) / scale)
    found = RbfSvr(3, 0.7, 0.05).fit(X[:300], Y[:300]).predict(X)
    np.testing.assert_allclose((found - mean) / scale, oracle.predict(u), atol=5e-3)


def test_the_quantum_kernel_regressor_is_kernel_ridge():
    model, mean = QuantumKernelRegressor(strength=1e-4).fit(X[:300], Y[:300]), Y[:300].mean()
    kernel = model.kernel(X)[:, :300]
    oracle = KernelRidge(1e-4, kernel="precomputed").fit(kernel[:300], Y[:300] - mean)
    np.testing.assert_allclose(model.predict(X), oracle.predict(kernel) + mean, atol=1e-7)


def test_the_trees_match_scikit_learn_and_find_each_target_its_columns():
    with threadpool_limits(1):  # its threads spin on a busy machine
        oracle = HistGradientBoostingRegressor(max_iter=60).fit(X[:500], Y[:500])
        score = oracle.score(X[500:], Y[500:])
    trees = BoostedTreesRegressor(3, 0.1, random_state=0).fit(X[:500], Y[:500])
    assert trees.score(X[500:], Y[500:]) > score - 0.01
    x = np.random.default_rng(0).uniform(-1, 1, (700, 100))
    y = np.c_[x[:, 60:70], np.square(x[:, 80:89]), x[:, 40] * x[:, 99]]
    found = BoostedTreesRegressor(4, 0.1, random_state=0).fit(x[:600], y[:600]).predict(x[600:])
    scores = r2_score(y[600:], found, multioutput="raw_values")
    assert scores[:-1].min() > 0.95 and scores[-1] > 0.5


@pytest.mark.parametrize("outputs", [1, 2])
def test_the_gradient_of_the_squared_error_matches_finite_differences(outputs):
    network = Network(6, 5, outputs, 0.0, np.random.default_rng(0), softmax=False)
    u, targets = np.c_[X[:30], np.ones(30)].T, X[30:60, :outputs].T

    def loss(weights):
        first, second = network.layers(weights)
        errors = second[:, :5] @ np.maximum(first @ u, 0) + second[:, 5:] - targets
        return np.square(errors).sum() / 60

    here = network.weights.astype(float)
    expected = [(loss(here + step) - loss(here - step)) / 2e-6 for step in 1e-6 * np.eye(len(here))]
    np.testing.assert_allclose(network.gradient(u, targets), expected, atol=1e-6)


@pytest.mark.parametrize("make", MAPS)
def test_a_map_ignores_units_a_wild_row_and_constant_targets(make):
    y = np.c_[Y, X[:, 5]]
    score, wild = explained(make(), y), y.copy()
    wild[4, 0] = 1e9
    assert score > 0.8
    assert explained(make(), y * [1e-8, 1e8] + [0, 1e12]) == pytest.approx(score, abs=1e-3)
    assert explained(make(), y, wild) > score - 0.04
    assert np.isfinite(make().fit(X, np.ones((800, 1))).transform(X)).all()
    assert make().fit(X, np.sin(np.outer(Y, np.arange(60)) / 60)).transform(X).shape == (800, 12)


def test_maps_that_see_the_values_beat_those_that_do_not():
    y = Y[:, None]
    plain = EchoStateNetwork(12, spectral_radius=0.3, random_state=0)
    assert explained(MAPS[1](), y) > explained(plain, y) + 0.03
    draws = [explained(RandomFourierFeatures(12, 1.0, seed), y) for seed in range(9)]
    assert explained(MAPS[2](), y) > np.median(draws)
    assert (
        explained(TrigProducts(1, None, 1, 0), np.cos(2 * X[:, :1]) * np.sin(2 * X[:, 3:4])) > 0.999
    )
    assert explained(LinearMap(2, 1e-9), X[:, :2] - X[:, 2:4]) > 1 - 1e-9


def test_taming_only_standardizes_values_that_are_not_far_out():
    np.testing.assert_allclose(tamed(X), (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-12)
