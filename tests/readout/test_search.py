import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer
from sklearn.svm import SVC
from support.toy_folds import toy_fold

from qrcaudit.classical.linear import Linear
from qrcaudit.classical.random_features import RandomFourierFeatures
from qrcaudit.core.errors import InputError, WorkError
from qrcaudit.core.fitting import Budget, Readout
from qrcaudit.readout.search import fit_model, readout_seconds

SPACE = {"input_scale": {"log": [0.1, 30.0]}}
FOLD, LABELS = toy_fold()


def waves(settings):
    return RandomFourierFeatures(width=24, random_state=0, **settings)


def search(fold=FOLD, build=waves, space=SPACE, trials=4, metric="accuracy", **readout):
    return fit_model(fold, build, space, Budget(trials, metric), Readout(**readout), 5)


class Spy(BaseEstimator):
    """The identity, which logs its calls and reports an error that grows with them."""

    def __init__(self, log, knob):
        self.log, self.knob = log, knob

    def fit(self, x, y):
        self.log.append((self.knob, "fit", x))
        self.engine_, self.simulable_, self.truncation_error_ = "spy", None, np.float32(0)
        return self

    def transform(self, x):
        self.log.append((self.knob, "transform", x))
        self.truncation_error_ += len(x)
        return x


class Voter(KNeighborsClassifier):
    @property
    def predict_proba(self):
        raise AttributeError

    def predict(self, x):
        return self._y[self.kneighbors(x)[1][:, 0]]


def test_test_rows_reach_only_the_first_of_the_best_trials():
    fold, log = toy_fold(test=9)[0], []
    fit = search(fold, lambda settings: Spy(log, **settings), {"knob": {"linear": [0, 1]}})
    assert fit.best == 0 and len({trial.score for trial in fit.trials}) == 1
    *tuning, (knob, _, rows) = log
    assert knob == fit.trials[0].settings["knob"] and np.array_equal(rows, fold.x_test)
    assert not any(np.isin(rows, fold.x_test).any() for *_, rows in tuning)
    assert all(np.array_equal(rows, fold.x_train) for _, call, rows in tuning if call == "fit")
    assert fit.cost is None and fit.notes.truncation_error == 240 + 120 + 9
    assert (fit.notes.engine, fit.notes.simulable) == ("spy", None)


@pytest.mark.parametrize("kind", ["ridge", "softmax"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("metric", ["accuracy", "macro-f1", "balanced-accuracy", "log-loss"])
def test_the_recorded_score_is_the_metric_of_the_chosen_model(kind, classes, metric):
    shares = np.arange(1, classes + 1) ** 2
    fold, _ = toy_fold(classes, shares=shares / shares.sum())
    fit = search(replace(fold, x_test=fold.x_validation), metric=metric, kind=kind, trials=2)
    labels, predictions = fold.y_validation, fit.arrays["predictions"]
    chances = fit.arrays["probabilities"].astype(float)
    expected = {
        "accuracy": np.mean(labels == predictions),
        "macro-f1": f1_score(labels, predictions, average="macro"),
        "balanced-accuracy": balanced_accuracy_score(labels, predictions),
        "log-loss": -log_loss(labels, chances / chances.sum(axis=1, keepdims=True)),
    }[metric]
    assert fit.trials[fit.best].score == max(trial.score for trial in fit.trials)
    assert fit.trials[fit.best].score == pytest.approx(expected, abs=1e-3)
    assert np.mean(labels == predictions) > 0.9


def test_a_fit_holds_what_the_audit_reads():
    fit = search(keep=21, strength=0.003)
    assert {name: (array.dtype.name, array.shape) for name, array in fit.arrays.items()} == {
        "predictions": ("uint8", (150,)),
        "probabilities": ("float16", (150, 3)),
        "gate_train": ("float32", (210, 21)),
        "gate_validation": ("float32", (120, 21)),
    }
    assert json.loads(json.dumps(vars(fit.notes), allow_nan=False))["ridge"] == fit.notes.ridge
    assert fit.width == len(set(fit.notes.kept)) == 21 and 0 < fit.notes.alignment < 1
    assert {trial.strength for trial in fit.trials} == {0.003} and not fit.exhausted
    assert fit.cost.operations == waves({}).fit(FOLD.x_train).cost_.operations + 2 * 21 * 3


def test_blocks_of_test_rows_change_nothing():
    def build(_):
        return RandomFourierFeatures(width=2080, input_scale=2.0, random_state=0)

    once = search(build=build, space={})
    repeated = search(replace(FOLD, x_test=np.tile(FOLD.x_test, (15, 1))), build, {})
    assert np.array_equal(repeated.arrays["predictions"], np.tile(once.arrays["predictions"], 15))
    assert once.exhausted and len(once.trials) == 1 and "gate_train" not in once.arrays


def test_an_edge_is_flagged_only_where_the_score_still_rises():
    assert search(space={"input_scale": {"log": [3.0, 100.0]}}).edges == ("input_scale",)
    for seed in range(5):
        assert search(toy_fold(seed=seed)[0], space={"input_scale": {"log": [0.3, 1]}}).edges == ()
    assert search(space={"input_scale": {"choice": [5e-6]}}).edges == ("strength",)


@pytest.mark.parametrize(
    "model", [SVC(), SVC(decision_function_shape="ovo"), KNeighborsClassifier(), Voter(1)], ids=repr
)
@pytest.mark.parametrize("classes", [2, 3])
def test_any_classifier_gets_calibrated_probabilities(model, classes):
    fold, labels = toy_fold(classes, validation=600, test=600)
    fit = search(fold, lambda _: model, {}, kind="own", metric="log-loss")
    predictions, chances = fit.arrays["predictions"], fit.arrays["probabilities"].astype(float)
    assert np.mean(predictions == model.predict(fold.x_test)) > 0.99
    assert chances.max(axis=1).mean() == pytest.approx(np.mean(predictions == labels), abs=0.02)
    assert (fit.width, fit.cost, fit.trials[0].strength) == (None, None, None)


@pytest.mark.parametrize("kind", ["ridge", "softmax", "own"])
def test_a_class_missing_from_training_shifts_no_label(kind):
    rows = FOLD.y_train != 1
    fold = replace(FOLD, x_train=FOLD.x_train[rows], y_train=FOLD.y_train[rows])
    fit = search(fold, (lambda _: SVC()) if kind == "own" else waves, kind=kind)
    assert np.mean((fit.arrays["predictions"] == LABELS)[LABELS != 1]) > 0.9


@pytest.mark.parametrize("kind", ["ridge", "softmax"])
def test_constant_features_predict_the_largest_class(kind):
    fit = search(build=lambda _: FunctionTransformer(np.zeros_like), space={}, kind=kind)
    assert set(fit.arrays["predictions"]) == {np.bincount(FOLD.y_train).argmax()}


def test_sparse_features_are_read():
    fit = search(build=lambda _: KBinsDiscretizer(4, strategy="uniform"), space={})
    assert fit.width == 16 and np.mean(fit.arrays["predictions"] == LABELS) > 0.7


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("part", ["x_train", "x_validation", "x_test"])
def test_a_value_that_is_not_finite_stops_the_fit(part, bad):
    marked = getattr(FOLD, part)[7, 0]
    model = FunctionTransformer(lambda x: np.where(x == marked, bad, x))
    with pytest.raises(WorkError, match=r"FunctionTransformer.*NaN or infinite"):
        search(build=lambda _: model)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"kind": "rigde"}, InputError, "Did you mean 'ridge'"),
        ({"strength": -1.0}, InputError, "strength"),
        ({"keep": 0}, InputError, "keep"),
        ({"trials": 0}, InputError, "trials"),
        ({"build": lambda _: SVC()}, InputError, "no transform"),
        ({"build": lambda _: Linear(), "kind": "own"}, InputError, "no predict"),
        ({"build": lambda _: LinearRegression(), "kind": "own"}, WorkError, "regressor"),
    ],
)
def test_misuse_is_explained(arguments, error, message):
    with pytest.raises(error, match=message):
        search(**arguments)


def test_forecasts_rank_the_readouts():
    own, ridge, softmax = (
        readout_seconds(Readout(kind), 4000, 1000, 64, 10) for kind in ("own", "ridge", "softmax")
    )
    assert 0 < own < ridge < softmax
