from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter
from screens import esn, henon, mackey_glass, moved, narma, outcome

from qrcaudit.data.dataset import Dataset
from qrcaudit.data.timeline import Timeline
from qrcaudit.study.screens.screening import screened
from qrcaudit.study.screens.series import reach

N = 700
NOISE = np.random.default_rng(0).normal(size=(N, 1))
AR = lfilter([0.5], [1, -0.9], NOISE, axis=0)


def series(x, y=None, steps=None, names=None, classes=()):
    n = len(x)
    steps = np.arange(n) if steps is None else steps
    names = np.zeros(n, int) if names is None else names
    line = Timeline(steps, names, np.zeros(n, bool), (0,) if y is None else ())
    y, targets = x if y is None else y, () if classes else ("y",)
    return Dataset("s", x, y, x[:0], y[:0], classes, target_names=targets, timeline=line)


def screen(dataset, q, horizon=1):
    return screened(dataset, q, [f"q{k}" for k in range(q.shape[1])], horizon)


def states(x):
    return esn(np.random.default_rng(1), (x - x.mean()) / x.std(), 20)


@pytest.mark.parametrize("make", [mackey_glass, henon, lambda random, n: random.normal(size=n)])
def test_honest_memory_is_no_fault(make):
    x = make(np.random.default_rng(2), N)[:, None]
    q = np.hstack([states(x), x**2, moved(x, 1), moved(x, 17) / (1 + moved(x, 17) ** 10)])
    assert outcome(screen(series(x), q)) == "-"


def test_an_exact_forecast_of_a_chaotic_map_is_not_ruled_out():
    x = [0.3]
    for _ in range(N):
        x.append(0.99 * np.sin(np.pi * x[-1]))
    x = np.array(x)[:, None]
    assert screen(series(x), np.sin(np.pi * x)).hidden_memory is None


@pytest.mark.parametrize(
    "fault", [lambda q: moved(q, -1), lambda q: uniform_filter1d(q, 3, axis=0)]
)
def test_knowing_the_next_input_is_inadmissible(fault):
    assert "the inputs 1 step later" in screen(series(AR), fault(states(AR))).hidden_memory


def test_a_trace_of_the_label_at_the_horizon_is_found():
    random = np.random.default_rng(3)
    q = states(NOISE) + 0.1 * random.normal(size=(N, 20)) + 0.05 * moved(NOISE, -40)
    assert "40 steps later" in screen(series(NOISE), q, 40).hidden_memory


def test_the_present_label_is_a_leak_at_horizon_zero_only():
    y = AR + np.random.default_rng(4).normal(size=(N, 1))
    dataset, q = series(NOISE, y), np.hstack([states(NOISE), y])
    assert "'q20' knows the label of the same step" in screen(dataset, q, 0).hidden_memory
    assert outcome(screen(dataset, q, 1)) == "-"


def test_features_may_compute_the_label_from_the_past():
    bits, u = np.sign(NOISE), np.random.default_rng(5).uniform(0, 0.5, (N, 1))
    parity = np.prod([moved(bits, lag) for lag in range(5)], axis=0)
    classes = series(bits, (parity[:, 0] > 0).astype(int), classes=("even", "odd"))
    assert outcome(screen(classes, parity, 0)) != "inadmissible"
    for y in (moved(u, 90), u * moved(u, 3) * moved(u, 7), narma(u[:, 0])[:, None]):
        assert screen(series(u, y), y, 0).hidden_memory is None


def test_series_are_kept_apart_and_put_in_order():
    steps, names = np.tile(np.arange(70), 10), np.repeat(np.arange(10), 70)
    q = np.vstack([states(piece) for piece in np.split(NOISE, 10)])
    order = np.lexsort((steps, names, steps > 50))  # as the parts of a split sort them
    dataset = series(NOISE[order], steps=steps[order], names=names[order])
    assert screen(dataset, q[order]).hidden_memory is None
    assert screen(dataset, moved(q, -1)[order]).hidden_memory


def test_a_replayed_sequence_is_not_foreseen():
    x = np.tile(NOISE[:140], (5, 1))
    assert screen(series(x), esn(np.random.default_rng(0), x, 100)).hidden_memory is None


def test_late_memoryless_and_unscreened_features_are_warned_of():
    assert outcome(screen(series(AR), moved(states(AR), 1))) == "late"
    assert outcome(screen(series(AR), np.hstack([np.sin(AR), AR**2]))) == "memoryless"
    for dataset in (series(AR[:1]), series(AR, steps=2 * np.arange(N)), series(0 * AR)):
        assert "could not be screened" in screen(dataset, AR[: dataset.rows]).warnings[0]


@pytest.mark.parametrize("x", [NOISE, AR, NOISE.cumsum(axis=0)])
def test_reach_of_a_delay_and_of_no_memory(x):
    dataset = series(x)
    assert 150 <= reach(replace(dataset, measured=moved(x, 150))) <= 260
    assert reach(replace(dataset, measured=np.tanh(x / x.std()))) == 0


def test_reach_of_a_leaky_integrator_is_stored():
    assert 40 <= screen(series(NOISE), lfilter([1], [1, -0.975], NOISE, axis=0)).reach <= 200
