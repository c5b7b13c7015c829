"""Simulated tables whose features have memory, or none, by construction."""

from itertools import product

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from qrcaudit.study.screens.hidden_memory import find_memory

WARM_UP = 60


def logistic(rng, n, d):
    x = [rng.uniform(0.1, 0.9, d)]
    for _ in range(n - 1):
        x.append(3.99 * x[-1] * (1 - x[-1]))
    return np.array(x)


def periodic(rng, n, d):
    return np.sin(np.outer(np.arange(n), rng.uniform(0.1, 1.2, d)) + rng.uniform(0, 6, d))


SERIES = {
    "independent": lambda rng, n, d: rng.normal(size=(n, d)),
    "autocorrelated": lambda rng, n, d: lfilter([1], [1, -0.9], rng.normal(size=(n, d)), axis=0),
    "smooth": lambda rng, n, d: gaussian_filter1d(rng.normal(size=(n, d)), 4, axis=0),
    "periodic": periodic,
    "noisy-periodic": lambda rng, n, d: periodic(rng, n, d) + 0.1 * rng.normal(size=(n, d)),
    "chaotic": logistic,
}


def waves(rng, x, width=20, rate=1.0):
    rates = rate * rng.normal(size=(x.shape[1], width)) / np.sqrt(x.shape[1])
    return np.cos(x @ rates + rng.uniform(0, 6, width))


def echo_state(rng, x):
    loop, states = 0.8 * np.linalg.qr(rng.normal(size=(30, 30)))[0], [np.zeros(30)]
    for drive in x @ rng.normal(size=(x.shape[1], 30)) * 0.5 / np.sqrt(x.shape[1]):
        states.append(np.tanh(loop @ states[-1] + drive))
    return np.array(states[1:])


def quantum(rng, x):
    """Three qubits, the first of which is reset to the input; each Z from 1,000 shots."""
    h = rng.normal(size=(8, 8))
    step, state, means = expm(-0.5j * (h + h.T)), np.eye(8) / 8, []
    for p in (1 + np.tanh(x[:, : min(3, x.shape[1])].mean(axis=1))) / 2:
        ket = np.sqrt([1 - p, p])
        state = step @ np.kron(np.outer(ket, ket), state[:4, :4] + state[4:, 4:]) @ step.conj().T
        means.append(state.diagonal().real @ np.array(list(product([0, 1], repeat=3))))
    return rng.binomial(1000, np.clip(means, 0, 1)) / 1000


def earlier(x, lag):
    return np.roll(x, lag, axis=0)


REMEMBERING = {
    "delay": lambda rng, x: np.tanh(np.c_[x, earlier(x[:, :1], rng.integers(1, 40))]),
    "leaky": lambda rng, x: lfilter([1], [1, -rng.uniform(0.3, 0.95)], waves(rng, x), axis=0),
    "echo-state": echo_state,
    "quantum": quantum,
    "square": lambda rng, x: earlier(x[:, :2], 1) ** 2,
    "product": lambda rng, x: x[:, :1] * earlier(x[:, -1:], 1),
    "one-in-100": lambda rng, x: np.c_[waves(rng, x, 99), np.tanh(earlier(x[:, 0], 2))],
    "reversed": lambda rng, x: echo_state(rng, x[::-1])[::-1],
}


def drifting(rng, x):
    drift = np.cumsum(rng.normal(size=(len(x), 20)), axis=0) / np.sqrt(len(x))
    return x, waves(rng, x) * (1 + 0.2 * drift) + drift + 0.03 * rng.normal(size=drift.shape)


def by_subject(rng, x):
    hidden = rng.normal(size=x.shape)[np.arange(len(x)) // rng.integers(3, 60)]
    return x + hidden, np.c_[waves(rng, x + hidden, rate=3), waves(rng, hidden)]


def by_label(rng, x):
    key = np.sort(rng.random(len(x)) > 0.6)[:, None]
    x = rng.permutation(x) + key
    return x, np.c_[waves(rng, x), key + 0.3 * rng.normal(size=key.shape)]


def windows(rng, x):
    """The inputs already hold the lags, and some rows are missing."""
    x = np.column_stack([earlier(x[:, 0], lag) for lag in range(x.shape[1] + 1)])
    x = x[rng.random(len(x)) < rng.choice([0.8, 1])]
    return x, np.c_[waves(rng, x), x**2, x[:, 1:] * x[:, :-1]]


def of_rows(arrange, rate=3.0):
    def make(rng, x):
        x = arrange(rng, x)
        return x, waves(rng, x, rate=rate)

    return make


FORGETFUL = {
    "gentle": of_rows(lambda rng, x: x, 1),
    "rough": of_rows(lambda rng, x: x, 10),
    "shuffled": of_rows(lambda rng, x: rng.permutation(x)),
    "by-input": of_rows(lambda rng, x: x[np.argsort(x[:, 0])]),
    "repeated": of_rows(lambda rng, x: x[np.arange(len(x)) // 4]),
    "by-label": by_label,
    "by-subject": by_subject,
    "drifting": drifting,
    "windows": windows,
    "revealing": lambda rng, x: (x, np.c_[rng.uniform(-1, 1, len(x)), np.tanh(x)]),
}


def screen(kind, series, rows, inputs, seed=0):
    rng = np.random.default_rng(seed)
    x = SERIES[series](rng, rows + 2 * WARM_UP, inputs)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    x, features = (x, REMEMBERING[kind](rng, x)) if kind in REMEMBERING else FORGETFUL[kind](rng, x)
    x, features = x[WARM_UP:-WARM_UP], features[WARM_UP:-WARM_UP]
    return find_memory(x, features, (x[:, 0] > 0).astype(int))


@pytest.mark.parametrize("kind", REMEMBERING)
@pytest.mark.parametrize(("series", "inputs"), [("independent", 6), ("autocorrelated", 1)])
def test_memory_is_found(kind, series, inputs):
    assert screen(kind, series, 400, inputs).certain


@pytest.mark.parametrize("series", SERIES)
def test_a_delay_line_is_found_in_200_rows(series):
    memory = screen("one-in-100", series, 200, 1)
    assert (memory.certain, memory.feature) == (True, 99)


@pytest.mark.parametrize("kind", FORGETFUL)
@pytest.mark.parametrize(("series", "inputs"), [("smooth", 6), ("periodic", 2), ("chaotic", 1)])
def test_features_of_one_row_pass(kind, series, inputs):
    memory = screen(kind, series, 400, inputs)
    assert memory is None or not memory.certain


def test_a_truth_table_passes():
    x = np.array(list(product([-1.0, 1.0], repeat=9)))
    assert find_memory(x, x[:, 2:] * x[:, 1:-1] * x[:, :-2], np.arange(512) % 2) is None
