import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin

from qrcaudit.core.fitting import TREATMENT, Budget, Fold, Trial
from qrcaudit.core.plan import ModelSpec
from qrcaudit.data.columns import BY_RANK, STANDARDIZED, TREATMENTS, Treated, starts
from qrcaudit.readout.appeal import Appeal
from qrcaudit.readout.search import Search
from qrcaudit.targets.classes import Classes

X = np.random.default_rng(0).normal(size=(900, 2))
SPACE = {"a": {"log": [0.1, 1.0]}, "b": {"linear": [0.0, 1.0]}}


def fold_of(x, y):
    return Fold(x[:400], y[:400], x[400:800], y[400:800], x[800:], Classes(2))


class Blurred(TransformerMixin, BaseEstimator):
    """Shows the first column, mixed with the second unless its settings are at the peak."""

    def __init__(self, a, b, peak):
        self.a, self.b, self.peak = a, b, peak

    def fit(self, X, y=None):
        if self.b > 1:
            raise ValueError("b must be at most 1")
        return self

    def transform(self, X):
        miss = np.hypot(np.log(self.a / self.peak[0]), 2 * (self.b - self.peak[1]))
        return X[:, :1] + miss * X[:, 1:]


def searched(peak, seed, x=X, borrowed=(), **spec):
    def search():
        model = ModelSpec("", {}, SPACE, **spec)
        fold = Treated(fold_of(x, (X[:, 0] > 0).astype(int)))
        return Search(fold, lambda given: Blurred(**given, peak=peak), model, Budget(8, "accuracy"))

    first = search().tune(seed)
    alone = Appeal(search(), first, seed).explore()
    return first, Appeal(search(), alone, seed).conclude(list(borrowed))


@pytest.mark.parametrize("peak", [(3.0, 0.4), (0.04, 0.9), (0.6, 0.15)])
def test_an_appeal_finds_a_peak_inside_or_past_the_range(peak):
    results = [searched(peak, seed) for seed in range(4)]
    assert np.mean([second.chosen.score for _, second in results]) > 0.95
    for first, second in results:
        assert second.trials[:8] == first.trials and 16 < len(second.trials) <= 32
        assert second.chosen.score >= first.chosen.score


def test_an_appeal_tries_what_another_replicate_found():
    peak = {"a": 500.0, "b": 0.5}
    assert searched((500.0, 0.5), 0)[1].chosen.score < 0.8
    assert searched((500.0, 0.5), 0, borrowed=[(Trial(peak, None, 1.0),)])[1].chosen.score > 0.97


def test_an_appeal_never_looks_at_test_rows():
    other = np.r_[X[:800], -X[800:]]
    assert searched((3.0, 0.4), 0)[1].trials == searched((3.0, 0.4), 0, other)[1].trials


@pytest.mark.parametrize(("x", "chosen"), [(X, STANDARDIZED), (np.exp(3 * X), BY_RANK)])
def test_the_first_trial_settles_the_columns_at_no_cost(x, chosen):
    first, _ = searched((0.3, 0.5), 0, x, starts=starts(*TREATMENTS))
    assert [trial.settings[TREATMENT] for trial in first.trials] == [chosen] * 8
