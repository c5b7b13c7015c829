from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from screens import moved, outcome

from qrcaudit.data.dataset import Dataset
from qrcaudit.study.screens.screening import order_warning, screened

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.uniform(-1, 1, (500, 4)), RANDOM.normal(size=(500, 2))
SMOOTH = np.sin(2 * X[:, :1]) + X[:, 1:2]
Y = SMOOTH + 0.5 * NOISE[:, :1]
HONEST = np.cos(X @ RANDOM.normal(size=(4, 8)) + 1)


def table(x, y, train=None):
    train = train or len(x)
    return Dataset("t", x[:train], y[:train], x[train:], y[train:], (), target_names=("y",))


def screen(dataset, *columns):
    q = np.hstack(columns)
    return screened(dataset, q, [f"q{k}" for k in range(q.shape[1])])


@pytest.mark.parametrize("copy", [1e-9 * Y + 1e-8, np.tanh(Y), Y + 0.03 * NOISE[:, 1:]])
def test_a_copy_of_a_noisy_target_is_named(copy):
    assert screen(table(X, Y), HONEST, copy).disguised == ("q8",)


def test_an_exact_match_of_a_noiseless_target_is_no_leak():
    assert outcome(screen(table(X, SMOOTH), HONEST, SMOOTH)) == "-"
    hard = np.cos(4 * X).prod(axis=1, keepdims=True)
    assert outcome(screen(table(X, hard), HONEST, hard)) == "warned"
    noisier_in_test = hard + 0.03 * NOISE[:, :1] * (np.arange(500) >= 300)[:, None]
    assert outcome(screen(table(X, hard, 300), noisier_in_test)) == "warned"


def test_a_leak_in_the_training_rows_only():
    assert screen(table(X, Y, 300), HONEST, np.vstack([Y[:300], NOISE[300:, 1:]])).disguised


def test_a_leak_in_a_sum_is_certain_with_repeated_inputs():
    assert outcome(screen(table(X, Y), HONEST, HONEST[:, :1] + 0.1 * Y)) == "warned"
    rows = np.arange(500) % 250
    y, q = SMOOTH[rows] + NOISE[:, :1], HONEST[rows]
    assert {"q0", "q8"} <= set(screen(table(X[rows], y), q, q[:, :1] + 0.1 * y).disguised)


def test_memory_and_drift():
    assert "2 rows earlier" in screen(table(X, Y), HONEST + moved(X[:, :1], 2)).hidden_memory
    clock = np.linspace(0, 1, 500)[:, None]
    swept, q = table(X, np.floor(5.99 * clock)), HONEST + 0.02 * NOISE[:, 1:]
    assert "as the target does" in screen(swept, q + clock).hidden_memory
    assert outcome(screen(swept, q)) == outcome(screen(table(X, Y), q + clock)) == "-"


def test_rows_in_time_order_are_warned_of():
    y = SMOOTH + lfilter([0.3], [1, -0.95], NOISE[:, :1], axis=0)
    assert "data.series (--series)" in order_warning(table(X, y))
    assert order_warning(replace(table(X, y), places=RANDOM.permutation(500))) is None
    order = np.argsort(Y[:, 0])
    assert order_warning(table(X, Y)) is order_warning(table(X[order], Y[order])) is None


@pytest.mark.parametrize("seed", [4, 5])
def test_a_plan_of_experiments_raises_no_alarm(shared, seed):
    rows = np.loadtxt(shared / "data/tables/concrete.csv", delimiter=",", skiprows=1)
    dataset, x, random = (
        table(rows[:, :-1], rows[:, -1:]),
        rows[:, :-1],
        np.random.default_rng(seed),
    )
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    angles = z @ random.normal(size=(8, 40)) * 0.4 * (seed - 3) + random.normal(size=40)
    assert outcome(screen(dataset, np.cos(angles), np.tanh(angles))) == "-"
    assert screen(dataset, np.cos(angles), rows[:, -1:]).disguised == ("q40",)
    assert order_warning(dataset) is None
