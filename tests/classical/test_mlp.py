import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier
from support.toy_folds import toy_fold

from qrcaudit.classical.mlp import Mlp, Network


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    network = Network(3, 5, 4, 0.1, rng)
    x, labels = rng.normal(size=(30, 3)), rng.integers(4, size=30)

    def loss(weights):
        first, second = weights[:20].reshape(5, 4), weights[20:].reshape(4, 6)
        logits = np.maximum(x @ first[:, :3].T + first[:, 3], 0) @ second[:, :5].T + second[:, 5]
        penalty = np.sum(first[:, :3] ** 2) + np.sum(second[:, :5] ** 2)
        return 0.1 * penalty / 2 - log_softmax(logits, axis=1)[np.arange(30), labels].mean()

    here = network.weights.astype(float)
    expected = [(loss(here + step) - loss(here - step)) / 2e-6 for step in 1e-6 * np.eye(44)]
    found = network.gradient(np.c_[x, np.ones(30)].T, np.eye(4)[:, labels])
    np.testing.assert_allclose(found, expected, atol=1e-6)


def digits():
    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return PCA(8, whiten=True).fit_transform(x)[order], y[order]


def xor():
    x = np.random.default_rng(0).normal(size=(2000, 4))
    return x, x[:, 0] * x[:, 1] > 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("problem", [digits, xor])
def test_it_is_as_accurate_as_scikit_learn_s(problem):
    x, y = problem()
    oracle = MLPClassifier((96,), alpha=0.05, learning_rate_init=0.02, random_state=0)
    ours, theirs = (
        model.fit(x[:500], y[:500]).score(x[500:], y[500:])
        for model in (Mlp(alpha=0.2, random_state=0), oracle)
    )
    assert ours > max(0.92, theirs - 0.01)


def test_it_handles_two_named_classes():
    fold, labels = toy_fold(2)
    names = np.array(["cat", "dog"])
    model = Mlp(random_state=0).fit(fold.x_train, names[fold.y_train])
    assert model.score(fold.x_test, names[labels]) > 0.95
