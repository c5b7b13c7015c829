import numpy as np
import pytest

from qrcaudit.data.dataset import Dataset
from qrcaudit.study.screens.screening import screened

ROWS = 600
CLOCK = np.linspace(-1, 1, ROWS)
X, NOISE = np.random.default_rng(0).normal(size=(2, ROWS, 3))
HONEST = np.cos(X + 1) + 0.03 * NOISE


def screen(x, q, y, train=ROWS):
    y = np.asarray(y, int)
    classes = tuple(map(str, range(y.max() + 1)))
    dataset = Dataset("t", x[:train], y[:train], x[train:], y[train:], classes)
    return screened(dataset, q, [f"q{k}" for k in range(q.shape[1])])


@pytest.mark.parametrize("drift", [CLOCK, np.sin(7 * CLOCK), np.cumsum(NOISE[::-1, 0]) / 20])
@pytest.mark.parametrize(
    "y",
    [CLOCK > 0, CLOCK > 0.9, np.arange(ROWS) // 100 % 3, (CLOCK > 0) ^ (NOISE[:, 2] > 1.7)],
    ids=["sorted", "rare", "blocks", "mislabelled"],
)
def test_drift_under_classes_in_blocks_is_named(drift, y):
    found = screen(X, HONEST + np.outer(drift, [0, 0.2, 0]), y).hidden_memory
    assert "'q1' drifts" in found
    assert found.endswith(". Interleave the classes in the order of measurement")


def test_drift_under_shuffled_labels_is_harmless():
    dataset = screen(X, HONEST + CLOCK[:, None], X[:, 0] > 0)
    assert (dataset.hidden_memory, dataset.warnings) == (None, ())


@pytest.mark.parametrize("by", ["class", "input", "score", "repeats", "sweep", "walk"])
def test_a_sorted_file_without_drift_is_admissible(by):
    x = {
        "repeats": np.repeat(X[:30], 20, axis=0),
        "sweep": np.c_[CLOCK, X[:, 1:]],
        "walk": np.cumsum(X, axis=0) / 10,
    }.get(by, X)
    q = np.cos(np.c_[x[:, 0] * x[:, 1], 25 * x[:, 0], 3 * x[:, 2]]) + 0.02 * NOISE
    y = CLOCK > 0 if by in ("sweep", "walk") else q[:, 0] > np.median(q[:, 0])
    order = np.lexsort(({"input": x[:, 0], "score": q[:, 0]}.get(by, CLOCK), y))
    assert screen(x[order], q[order], y[order]).hidden_memory is None


def test_sorting_by_a_feature_is_told_from_a_drift_without_noise():
    q = np.sort(np.cos(20 * X.prod(axis=1)))[:, None]
    x = X[np.argsort(np.cos(20 * X.prod(axis=1)))]
    dataset = screen(x, q, CLOCK > 0)
    assert dataset.hidden_memory is None
    assert "'q0' may drift" in dataset.warnings[-1]
    assert "'q0' drifts" in screen(x, np.exp(CLOCK)[:, None], CLOCK > 0).hidden_memory


CLUSTERS = np.sign(X) + 0.1 * NOISE
XOR = CLUSTERS[:, 0] * CLUSTERS[:, 1] > 0
CLEAN = np.sin(np.pi / 2 * CLUSTERS[:, :2]).prod(axis=1)
JITTER = 0.01 * np.random.default_rng(1).normal(size=ROWS)


@pytest.mark.parametrize(
    ("feature", "y", "is_code"),
    [
        (CLEAN, XOR, False),
        (np.tanh(4 * CLUSTERS[:, 0] * CLUSTERS[:, 1]), XOR, False),
        (1.0 * XOR, XOR, True),
        (XOR + JITTER, XOR, True),
        (np.where(np.arange(ROWS) < 500, CLEAN, XOR + JITTER), XOR, True),
        ((JITTER > 0) + 0.01 * CLUSTERS[:, 0], JITTER > 0, True),
    ],
    ids=["product", "saturated", "label", "jitter", "in-test", "label-and-an-input"],
)
def test_a_function_of_the_inputs_is_no_code(feature, y, is_code):
    dataset = screen(CLUSTERS, feature[:, None], y, train=500)
    assert dataset.disguised == ("q0",) * is_code
    assert "'q0' looks like the label" in dataset.warnings[0]


def test_repeated_rows_do_not_explain_their_jitter():
    rows = np.arange(ROWS) % 100
    assert screen(CLUSTERS[rows], (XOR + JITTER)[rows, None], XOR[rows]).disguised == ("q0",)


def test_tiny_values_are_judged_as_any_others():
    assert screen(X, 1e-200 * HONEST, XOR).warnings == ()
    assert screen(X, 1e-200 * (XOR + JITTER)[:, None], XOR).disguised == ("q0",)
