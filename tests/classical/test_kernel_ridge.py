import numpy as np
import pytest
from sklearn import kernel_ridge as oracle
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer

from qrcaudit.classical import kernel_ridge
from qrcaudit.classical.kernel_ridge import KernelRidge

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(5, 3, (300, 4)), RNG.normal(5, 3, (150, 4))
Y = np.c_[1e4 + 50 * np.sin(X[:, 0] / 2), 1e-3 * X[:, 1] * X[:, 2]]


def expected(targets, gamma, linear, penalty):
    u, new = ((x - X.mean(axis=0)) / np.sqrt(X.var(axis=0).mean()) for x in (X, NEW))
    train, test = (rbf_kernel(a, u, gamma=gamma / 4) + linear * a @ u.T / 4 for a in (u, new))
    centre, mean = KernelCenterer().fit(train).transform, targets.mean(axis=0)
    model = oracle.KernelRidge(penalty, kernel="precomputed").fit(centre(train), targets - mean)
    return model.predict(centre(test)) + mean


@pytest.mark.parametrize(("gamma", "linear"), [(0.02, 1.0), (0.5, 0.0), (3.0, 50.0)])
def test_its_path_is_that_of_scikit_learn(gamma, linear):
    model = KernelRidge(gamma, 0, linear).fit(X, Y)
    path = model.predict_path(NEW)
    assert path.shape == (150, len(model.penalties), 2)
    assert list(model.penalties) == sorted(model.penalties, reverse=True)
    for penalty in (100.0, 0.1, 1e-5):
        found = path[:, model.penalties.index(penalty)]
        assert np.abs((found - expected(Y, gamma, linear, penalty)) / Y.std(axis=0)).max() < 1e-5
        np.testing.assert_allclose(model.set_params(penalty=penalty).predict(NEW), found, 1e-6)


def test_classes_get_a_score_each():
    codes = np.digitize(X[:, 0], [3, 7])
    model = KernelRidge(0.5, 0).fit(X, 2 * codes)
    scores = expected(np.eye(3)[codes], 0.5, 50.0, 0.01)
    found = model.predict_path(NEW)[:, model.penalties.index(0.01)]
    np.testing.assert_allclose(found, scores, atol=1e-7)
    np.testing.assert_array_equal(model.predict(NEW), 2 * scores.argmax(axis=1))


def test_few_landmarks_fit_a_smooth_target_very_precisely(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_RANKS", (120, 120))
    x = np.random.default_rng(1).uniform(-1, 1, (1500, 2))
    y = np.sin(2 * x[:, :1]) * np.exp(x[:, 1:])
    model = KernelRidge(0.5, 0).fit(x[:1200], y[:1200])
    errors = np.square(model.predict_path(x[1200:]) - y[1200:, None]).mean(axis=(0, 2))
    assert len(model.landmarks_) <= 120 and errors.min() < 1e-10


def test_it_follows_a_level_far_from_the_training_rows():
    y = X.sum(axis=1, keepdims=True)
    found = KernelRidge(1.0, 0).fit(X, y).predict(NEW + 50)
    np.testing.assert_allclose(found[:, 0], (NEW + 50).sum(axis=1), rtol=0.01)


@pytest.mark.parametrize("x", [np.ones((40, 3)), np.arange(40.0)[:, None] % 2, X[:1]])
def test_repeated_rows_and_constant_targets_are_harmless(x):
    y = np.c_[np.full(len(x), 0.1), x[:, 0]]
    path = KernelRidge(1.0, 0).fit(x, y).predict_path(x)
    np.testing.assert_allclose(path[:, -1], y, atol=1e-6)
