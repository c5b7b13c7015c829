import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from qrcaudit import compare
from qrcaudit.classical.linear import Linear
from qrcaudit.core.fitting import Budget, Fold, Readout
from qrcaudit.readout.design import Design
from qrcaudit.readout.ridge import ridge_path
from qrcaudit.readout.search import fit_model
from qrcaudit.readout.softmax import softmax_path
from qrcaudit.targets.classes import Classes
from qrcaudit.targets.metrics import METRICS

BALANCED = Budget(1, "balanced-accuracy", unequal=True)


@pytest.mark.parametrize("classes", [2, 3])
def test_auroc_is_scikit_learn_s_plus_its_influence(classes):
    rng = np.random.default_rng(classes)
    labels = np.minimum(rng.geometric(0.6, 60) - 1, classes - 1)
    chances = softmax(np.eye(classes)[labels] + rng.normal(size=(60, classes)), axis=1)

    def oracle(weights=None):
        each = (
            roc_auc_score(labels == c, chances[:, c], sample_weight=weights) for c in range(classes)
        )
        return np.mean(list(each))

    values = METRICS["auroc"].row_values(labels, chances)
    assert values.mean() == pytest.approx(oracle())
    for row in range(0, 60, 7):
        slope = 60 * (oracle(1 + 1e-6 * np.eye(60)[row]) - oracle()) / 1e-6
        assert values[row] - oracle() == pytest.approx(slope, abs=1e-4)


def test_weighted_readouts_are_scikit_learn_s():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 300, p=[0.8, 0.15, 0.05])
    x, target = rng.normal(size=(300, 4)) + np.eye(4)[labels], Classes(3)
    weights = target.weights(BALANCED, labels)
    design = Design(x, labels, target, weights=weights)
    z = design.standardize(x)
    (slopes,), (offsets,) = ridge_path(design, [0.1])
    expected = Ridge(30.0).fit(z, np.eye(3)[labels], weights).predict(z)
    np.testing.assert_allclose(z @ slopes.T + offsets, expected, atol=1e-10)
    (slopes,), (offsets,) = softmax_path(design, [0.01])
    expected = LogisticRegression(C=1 / 6, tol=1e-9).fit(z, labels, weights).predict_proba(z)
    np.testing.assert_allclose(softmax(z @ slopes.T + offsets, axis=1), expected, atol=5e-3)


class Unweighted(GaussianNB):
    def fit(self, X, y):
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("model", "kind"), [(Linear, "ridge"), (Linear, "softmax"), (Unweighted, "own")]
)
def test_decisions_come_near_the_best_balanced_accuracy(model, kind):
    scores = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        y = (rng.random(6000) < 0.05).astype(int)
        x = rng.normal(size=(6000, 2)) + 1.5 * np.outer(y, [1, 0])
        fold = Fold(x[:800], y[:800], x[800:1200], y[800:1200], x[1200:], Classes(2))
        fit = fit_model(fold, lambda _: model(), {}, BALANCED, Readout(kind), 0)
        scores.append(METRICS["balanced-accuracy"].score(y[1200:], fit.arrays["predictions"]))
        assert np.mean(fit.arrays["predictions for accuracy"] == y[1200:]) > 0.93
    assert np.mean(scores) > norm.cdf(0.75) - 0.03


@pytest.mark.parametrize("positives", [5, 15])
def test_bounds_allow_for_the_few_rows_of_a_rare_class(positives):
    """The candidate alone gets a tenth of the rare class right, so the true gain is 0.05."""
    rng, labels = np.random.default_rng(0), np.arange(600) < positives
    misses = 0
    for _ in range(300):
        ours = np.tile(labels & (rng.random(600) < 0.1), (4, 1))
        result = compare(labels, ours, {"b": np.zeros(600, bool)}, "balanced-accuracy", margin=2)
        misses += not result.lower <= 0.05 <= result.upper
    assert misses <= 15


def test_no_bound_leaves_the_range_of_its_metric():
    labels = np.arange(6) % 2
    result = compare(labels, [labels, 1 - labels], {"b": labels})
    assert (result.lower, result.upper) == (-1.0, 1.0)
