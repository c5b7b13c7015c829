import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils.estimator_checks import check_estimator

from qrcaudit.classical.trees import BoostedTrees
from qrcaudit.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).normal(size=(2000, 6))
LABELS = {
    "thresholds": (X[:, :3] > [0.3, -0.5, 0.0]).sum(axis=1) > 1,
    "xor": X[:, 0] * X[:, 1] > 0,
    "slope": X[:, :4].sum(axis=1) > 0,
    "rare": X[:, 2] > 1.8,
    "boxes": (X[:, :3] > [0.3, -0.5, 0.0]) @ [1, 2, 4],
}


@pytest.mark.parametrize("name", LABELS)
def test_it_is_as_accurate_as_scikit_learn_s_booster(name):
    y = LABELS[name]
    oracle = HistGradientBoostingClassifier(learning_rate=0.3, max_iter=25, min_samples_leaf=5)
    ours, theirs = (
        model.fit(X[:400], y[:400]).score(X[400:], y[400:])
        for model in (BoostedTrees(random_state=0), oracle)
    )
    assert ours > max(0.87, theirs - 0.015)


def test_its_scores_are_log_odds():
    rng = np.random.default_rng(0)
    x, chances = rng.integers(3, size=(3000, 1)), np.array([0.1, 0.5, 0.8])
    y = rng.random(3000) < chances[x[:, 0]]
    scores = BoostedTrees(rounds=40, random_state=0).fit(x, y).decision_function([[0], [1], [2]])
    np.testing.assert_allclose(expit(scores), [y[x[:, 0] == k].mean() for k in range(3)], atol=0.02)


@pytest.mark.parametrize("rows", [300, 2000])
def test_only_the_order_within_a_column_matters(rows):
    x, y = X[:rows], LABELS["xor"][:rows]
    plain, stretched = (
        BoostedTrees(rounds=12, random_state=0).fit(table, y).decision_function(table)
        for table in (x, np.exp(30 * x) * 10.0 ** np.arange(6))
    )
    np.testing.assert_array_equal(plain, stretched)


@pytest.mark.parametrize(
    ("setting", "value"), [("depth", 0), ("rounds", 1.5), ("learning_rate", 0.0)]
)
def test_a_bad_setting_is_named(setting, value):
    with pytest.raises(InputError, match=setting):
        BoostedTrees(**{setting: value}).fit(X, LABELS["xor"])


def test_scikit_learn_accepts_it():
    check_estimator(BoostedTrees(rounds=8, random_state=0), on_skip=None)
