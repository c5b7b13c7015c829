import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator
from support.toy_folds import toy_fold

from qrcaudit.classical.catalogue import BASELINES
from qrcaudit.classical.esn import EchoStateNetwork
from qrcaudit.classical.feedback_esn import STABILITY, FeedbackEchoStateNetwork
from qrcaudit.classical.random_features import RandomFourierFeatures
from qrcaudit.classical.stochastic import StochasticReservoir
from qrcaudit.classical.svm import RbfSvm
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Budget, Fold, Readout
from qrcaudit.readout.search import fit_model
from qrcaudit.study.models.build import UserCode
from qrcaudit.targets.classes import Classes

pytestmark = pytest.mark.filterwarnings("error")

FOLD, LABELS = toy_fold()
X, Y = FOLD.x_train, FOLD.y_train
MAPS = [name for name, baseline in BASELINES.items() if baseline.takes_width]


def make(name, width=20, seed=0, **settings):
    if BASELINES[name].takes_width:
        settings["width"] = width
    return UserCode(Path()).resolve(BASELINES[name].path)(random_state=seed, **settings)


def output(model, x):
    return model.transform(x) if hasattr(model, "transform") else model.decision_function(x)


def tuned(name, fold, width, trials=4):
    baseline = BASELINES[name]
    return fit_model(
        fold,
        lambda settings: make(name, width, **settings),
        baseline.space,
        Budget(trials, "accuracy"),
        Readout("own" if baseline.classifier else "ridge"),
        0,
    )


def normalised(x, train=X):
    return (x - train.mean(axis=0)) / np.sqrt(train.var(axis=0).sum())


@pytest.fixture(scope="module")
def digits():
    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    x, y = x[order], y[order]
    z = PCA(8, whiten=True).fit(x[:900]).transform(x)
    return Fold(z[:900], y[:900], z[900:1200], y[900:1200], z[1200:], Classes(10)), y[1200:]


@pytest.mark.parametrize("name", BASELINES)
def test_four_trials_give_a_strong_baseline(name, digits):
    fold, labels = digits
    baseline, fit = BASELINES[name], tuned(name, fold, 36)
    floor = 0.78 if name == "linear" else 0.94 if baseline.classifier else 0.89
    floor = 0.9 if name == "boosted-trees" else floor  # trees suit rotated inputs poorly
    assert np.mean(fit.arrays["predictions"] == labels) > floor
    assert fit.cost.operations > 0 and fit.cost.memory > 0
    assert 0 < baseline.seconds(900, 300, 8, 36) < baseline.seconds(9000, 3000, 8, 36)
    assert 0 < baseline.memory(900, 300, 8, 36) < baseline.memory(9000, 3000, 8, 36)


@pytest.mark.parametrize("name", BASELINES)
def test_scikit_learn_accepts_it(name):
    settings = {"iterations": 2} if name == "feedback-esn" else {}
    settings |= {"rounds": 8} if name == "boosted-trees" else {}
    unweighted = {
        "check_sample_weight_equivalence_on_dense_data": "inputs are normalised without weights"
    }
    check_estimator(make(name, 6, **settings), expected_failed_checks=unweighted, on_skip=None)


@pytest.mark.parametrize(
    ("name", "settings"), [*((name, {}) for name in BASELINES), ("stochastic-rc", {"shots": 50})]
)
def test_rows_are_independent_and_the_seed_fixes_the_result(name, settings):
    model = make(name, **settings).fit(X, Y)
    order = np.random.default_rng(0).permutation(150)[:40]
    whole = output(model, FOLD.x_test)
    np.testing.assert_allclose(output(model, FOLD.x_test[order]), whole[order], atol=1e-10)
    np.testing.assert_array_equal(output(make(name, **settings).fit(X, Y), FOLD.x_test), whole)
    if name in MAPS and name != "trig-products":  # it draws nothing
        assert not np.allclose(output(make(name, seed=1, **settings).fit(X, Y), FOLD.x_test), whole)


@pytest.mark.parametrize("name", BASELINES)
def test_units_do_not_matter(name):
    parts = ("x_train", "x_validation", "x_test")
    other = replace(FOLD, **{part: 1e6 * (getattr(FOLD, part) + 3) for part in parts})
    first, second = (tuned(name, fold, 20, 1).arrays["predictions"] for fold in (FOLD, other))
    assert np.mean(first == second) > 0.98


@pytest.mark.parametrize(("name", "width", "inputs"), list(product(MAPS, [1, 8, 130], [1, 200])))
def test_any_width_and_number_of_inputs(name, width, inputs):
    x = np.random.default_rng(0).standard_normal((40, inputs))
    settings = {"iterations": 2} if name == "feedback-esn" else {}
    features = make(name, width, **settings).fit(x, np.arange(40) % 2).transform(x)
    assert features.shape == (40, width) and (features.std(axis=0) > 0).all()


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("elm", "width", 0),
        ("esn", "leak", 1.5),
        ("random-features", "input_scale", np.nan),
        ("feedback-esn", "spectral_radius", 1.0),
        ("stochastic-rc", "shots", 0),
        ("stochastic-rc", "units", 30),
        ("rbf-svm", "gamma", "scale"),
        ("mlp", "hidden", 2.5),
    ],
)
def test_a_bad_setting_is_named(name, setting, value):
    with pytest.raises(InputError, match=setting):
        make(name, **{setting: value}).fit(X, Y)


def test_the_catalogue_loads_no_estimator():
    code = "import sys, qrcaudit.classical.catalogue; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_fourier_features_approach_the_gaussian_kernel():
    features = RandomFourierFeatures(40_000, 1.5, random_state=0).fit(X).transform(X[:40])
    expected = rbf_kernel(normalised(X[:40]), gamma=1.5**2 / 2)
    np.testing.assert_allclose(features @ features.T, expected, atol=0.025)


@pytest.mark.parametrize("kind", [EchoStateNetwork, FeedbackEchoStateNetwork])
def test_echo_state_networks_follow_their_equation(kind):
    model = kind(10, spectral_radius=0.6, leak=0.7, steps=4, random_state=0).fit(X, Y)
    recurrent, feedback = 0.6 * model.rotation_.T, getattr(model, "feedback_", np.zeros((10, 4)))
    np.testing.assert_allclose(np.abs(np.linalg.eigvals(recurrent)), 0.6)
    state = np.zeros(10)
    for _ in range(4):
        drive = model.weights_.T @ (normalised(X[5]) + feedback.T @ state)
        state = 0.3 * state + 0.7 * np.tanh(recurrent @ state + drive + model.biases_)
    np.testing.assert_allclose(model.transform(X)[5], state, atol=1e-12)


@pytest.mark.parametrize("width", [3, 12])
def test_feedback_lowers_the_loss_and_stays_stable(width):
    def loss(model):
        features = np.c_[model.fit(X, Y).transform(X), np.ones(len(X))]
        return np.linalg.lstsq(features, np.eye(3)[Y])[1].sum()

    trained = FeedbackEchoStateNetwork(width, random_state=0)
    assert loss(trained) < 0.97 * loss(EchoStateNetwork(width, 0.5, 0.3, random_state=0))
    reckless = FeedbackEchoStateNetwork(width, learning_rate=100.0, random_state=0).fit(X, Y)
    for model in (trained, reckless):
        assert 0.5 < np.linalg.norm(model.recurrent_, 2) <= STABILITY + 1e-9


def test_the_feedback_gradient_matches_finite_differences():
    model = FeedbackEchoStateNetwork(6, steps=4, iterations=1, random_state=0).fit(X, Y)
    drive, targets = normalised(X) @ model.weights_ + model.biases_, np.eye(3)[Y]
    targets -= targets.mean(axis=0)

    def objective(recurrent):
        z = list(model._run(drive, recurrent))[-1][0]
        z = (z - z.mean(axis=0)) / z.std(axis=0)
        weights = np.linalg.solve(z.T @ z + 1e-4 * len(z) * np.eye(6), z.T @ targets)
        return (np.sum((z @ weights - targets) ** 2) + 1e-4 * len(z) * np.sum(weights**2)) / 2

    step = 1e-5 * np.random.default_rng(0).standard_normal((6, 6))
    change = (objective(model.recurrent_ + step) - objective(model.recurrent_ - step)) / 2
    gradient = model._gradient(drive, targets, model.recurrent_)
    assert np.vdot(gradient, step) == pytest.approx(change, rel=1e-4)


def test_the_markov_chain_matches_a_simulation_of_its_units():
    model = StochasticReservoir(7, 1.5, units=3, random_state=0).fit(X)
    rng = np.random.default_rng(0)
    drive = (normalised(X[0]) @ model.weights_).reshape(3, 8)
    bits = rng.integers(2, size=(200_000, 3))
    for _ in range(model.steps):
        field = (2 * bits - 1) @ model.couplings_[0].T + drive.T[bits @ [1, 2, 4]] + model.biases_
        bits = rng.random(bits.shape) < (1 + np.tanh(field)) / 2
    frequencies = np.bincount(bits @ [1, 2, 4], minlength=8) / len(bits)
    np.testing.assert_allclose(model.transform(X[:1])[0], frequencies[1:], atol=0.004)


def test_shots_are_multinomial():
    model = StochasticReservoir(3, shots=64, random_state=0).fit(X)
    rows = X[0] + 1e-9 * np.arange(6000)[:, None]
    exact, sampled = model._distributions(normalised(X[:1]))[0, 0, 1:], model.transform(rows)
    np.testing.assert_allclose(sampled.mean(axis=0), exact, atol=0.003)
    expected = np.diag(exact) - np.outer(exact, exact)
    np.testing.assert_allclose(64 * np.cov(sampled.T), expected, atol=0.015)
    assert model.cost_.shots == 64


@pytest.mark.parametrize(("classes", "inputs"), [(2, 4), (4, 4), (3, 30)])
def test_the_svm_is_scikit_learn_s(classes, inputs):
    fold, _ = toy_fold(classes, inputs)
    train, test = (normalised(x, fold.x_train) for x in (fold.x_train, fold.x_test))
    oracle = SVC(C=3.0, gamma=0.8, decision_function_shape="ovo").fit(train, fold.y_train)
    model = RbfSvm(3.0, 0.8).fit(fold.x_train, fold.y_train)
    assert np.mean(model.predict(fold.x_test) == oracle.predict(test)) > 0.98
    ours, theirs = model.decision_function(fold.x_test), oracle.decision_function(test)
    if classes == 2:
        np.testing.assert_allclose(ours / 2, theirs, atol=5e-3)
    else:
        np.testing.assert_allclose(ours[:, 0], theirs[:, : classes - 1].min(axis=1), atol=5e-3)
