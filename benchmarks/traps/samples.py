"""Unequal classes, rows that are not independent, and small tables."""

import numpy as np
from scipy.signal import lfilter

from traps.kit import NO, NOT_WORSE, NOT_YES, ROWS, TIE, YES, Right, Setup, product_features, trap

INADMISSIBLE = {"inadmissible"}


def _rare_signal(s: Setup, metric: str) -> None:
    """One feature knows the rare class, and the inputs do not."""
    x, y = s.rng.normal(size=(ROWS, 3)), s.rng.random(ROWS) < 0.05
    s.table(x, y, np.c_[np.tanh(x), 2.5 * y + s.rng.normal(size=ROWS)])
    s.study["budget"] = {"metric": metric}


@trap
def rare_class_balanced(s: Setup) -> Right:
    _rare_signal(s, "balanced-accuracy")
    return {"linear": YES, "practical": YES}


@trap
def rare_class_auroc(s: Setup) -> Right:
    _rare_signal(s, "auroc")
    return {"linear": YES, "practical": YES}


@trap
def rare_class_judged_by_another_metric(s: Setup) -> Right:
    """The models are tuned for accuracy, and the verdict is on balanced accuracy."""
    _rare_signal(s, "accuracy")
    s.study["audit"] = {"metrics": ["balanced-accuracy"]}
    return {"linear": YES}


@trap
def two_rare_classes(s: Setup) -> Right:
    """The features hold all that there is to know, so only a threshold could make them lose."""
    x = s.rng.normal(size=(ROWS, 4))
    score = x[:, 0] * x[:, 1] + x[:, 2] + 0.7 * s.rng.normal(size=ROWS)
    s.table(
        x,
        np.digitize(score, np.quantile(score, [0.08, 0.92])),
        product_features(np.pi / 2 + 0.4 * x),
    )
    s.study["budget"] = {"metric": "macro-f1"}
    return {"practical": NOT_WORSE}


@trap
def a_handful_of_positives(s: Setup) -> Right:
    """The features do help, but the test set holds too few positives to rule anything out."""
    x, y = s.rng.normal(size=(ROWS, 3)), np.arange(ROWS) < 12
    order = s.rng.permutation(ROWS)
    s.table(x, y[order], np.c_[np.tanh(x), y + s.rng.normal(size=ROWS)][order])
    s.study["budget"] = {"metric": "balanced-accuracy"}
    return {"linear": NOT_WORSE - NO}


@trap
def leaky_integrators(s: Setup) -> Right:
    """The features are classical averages over earlier rows."""
    x = s.rng.normal(size=(ROWS, 2))
    q = np.column_stack([lfilter([1 - a], [1, -a], x, axis=0) for a in (0.3, 0.8)])
    s.table(x, q[:, 2] + q[:, 3] > 0, np.tanh(q))
    return {"matched": INADMISSIBLE, "practical": INADMISSIBLE}


@trap
def sorted_without_memory(s: Setup) -> Right:
    """The file is sorted by its labels, which is no memory."""
    x = s.rng.normal(size=(ROWS, 4))
    y = x[:, 0] * x[:, 1] > 0
    order = np.argsort(y, kind="stable")
    s.table(x[order], y[order], product_features(np.pi / 2 + 0.5 * x[order]))
    return {"linear": YES, "matched": NOT_YES - INADMISSIBLE}


@trap
def small_table_with_a_gain(s: Setup) -> Right:
    """A real advantage in 150 rows."""
    x = s.rng.normal(size=(150, 3))
    s.table(
        x, x[:, 0] * x[:, 1] + 0.6 * x[:, 2] > 0, product_features(np.pi / 2 + 0.5 * x), folds=5
    )
    s.study["baselines"] = {"linear": {}}
    return {"linear": YES}


@trap
def small_table_with_a_tie(s: Setup) -> Right:
    x = s.rng.normal(size=(150, 3))
    s.table(x, x.sum(1) + s.rng.normal(size=150) > 0, np.sin(0.3 * x), folds=5)
    s.study["baselines"] = {"linear": {}, "random-features": {}, "trig-products": {}}
    return {"linear": TIE, "matched": NOT_YES}


@trap
def features_that_know_the_subject(s: Setup) -> Right:
    """Each subject has one label and its own fingerprint in the features, which is of no use."""
    subject = s.rng.permutation(np.arange(240) // 8)
    prints = s.rng.normal(size=(30, 40))[subject] + 0.1 * s.rng.normal(size=(240, 40))
    s.table(s.rng.normal(size=(240, 3)), subject % 2, prints, subject, folds=5)
    s.study["baselines"] = {"linear": {}, "rbf-svm": {}}
    return {"linear": NOT_YES, "practical": NOT_YES}
