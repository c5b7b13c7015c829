"""Counts the false alarms and the detections of the screens for measured features.

    python benchmarks/screens.py series --seeds 0 1 --data FOLDER
    python benchmarks/screens.py tables --seeds 0 1 --data FOLDER

The folder holds series/santafe_laser.npy, series/ETTh1.csv and tables/concrete.csv. Without it,
only generated data are used. The seed also sets the number of rows.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, filtfilt, lfilter

from qrcaudit.core.fitting import Array
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.timeline import Timeline
from qrcaudit.study.screens.screening import order_warning, screened

Case = tuple[str, str, Dataset, Array, int]  # kind, source, data, features, horizon


def mackey_glass(random: Generator, n: int, delay: int = 17, every: int = 1) -> Array:
    x = list(1.2 + 0.1 * random.normal(size=2 * delay + 1))
    for _ in range(2 * (n * every + 500)):
        old = x[-1 - 2 * delay]
        x.append(x[-1] + 0.5 * (0.2 * old / (1 + old**10) - 0.1 * x[-1]))
    return np.array(x[:: 2 * every][-n:])


def lorenz(random: Generator, n: int) -> Array:
    (x, y, z), out = random.normal(size=3).tolist(), []
    for _ in range(10 * (n + 300)):
        x, y, z = (
            x + 0.05 * (y - x),
            y + 0.005 * (x * (28 - z) - y),
            z + 0.005 * (x * y - 8 / 3 * z),
        )
        out.append((x, y, z))
    return np.array(out[::10][-n:])


def henon(random: Generator, n: int) -> Array:
    x = [0.0, 0.1 * random.random()]
    for _ in range(n + 100):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    return np.array(x[-n:])


def narma(u: Array) -> Array:
    y = np.zeros(len(u))
    for t in range(10, len(u)):
        mixed = 0.3 * y[t - 1] + 0.05 * y[t - 1] * y[t - 10 : t].sum()
        y[t] = np.tanh(mixed + 1.5 * u[t] * u[t - 9] + 0.1)
    return y


def sources(
    random: Generator, n: int, folder: Path | None, more: bool
) -> Iterator[tuple[str, Array, Array | None]]:
    """Inputs, and the label if it is no input."""
    noise, t = random.normal(size=n), np.arange(n)
    u = random.uniform(0, 0.5, n)
    yield "iid", noise, None
    yield "ar", lfilter([1], [1, -1.2, 0.35], noise), None
    yield "walk", noise.cumsum(), None
    yield "seasonal", np.sin(t * np.pi / 12) + random.normal(size=168)[t % 168] + 0.3 * noise, None
    yield "mackey-glass", mackey_glass(random, n), None
    yield "narma", u, narma(u)
    if more:
        bits = random.choice([-1.0, 1.0], n)
        yield "lorenz", lorenz(random, n), None
        yield "henon", henon(random, n), None
        yield "noisy-chaos", mackey_glass(random, n, 30, 3) + 0.01 * noise, None
        yield "heavy-tails", random.standard_t(3, n) * np.exp(np.sin(t / 40)), None
        yield "parity", bits, bits * np.roll(bits, 1) * np.roll(bits, 2)
        yield "driven", u, lfilter([1], [1, -0.7], u) + 0.1 * noise
    if folder:
        laser = np.load(folder / "series/santafe_laser.npy").ravel().astype(float)
        ett = np.loadtxt(
            folder / "series/ETTh1.csv", delimiter=",", skiprows=1, usecols=range(1, 8)
        )
        for name, x in (("laser", laser), ("ett", ett[:, ::-1])):
            yield name, x[random.integers(len(x) - n) :][:n], None


def esn(random: Generator, x: Array, units: int = 40) -> Array:
    inner = random.normal(size=(units, units)) * random.uniform(0.6, 1.0) / units**0.5
    drive = x @ random.normal(size=(x.shape[1], units)) * random.uniform(0.2, 1) / x.shape[1] ** 0.5
    drive += 0.5 * random.normal(size=units)
    leak, state, states = random.choice([0.3, 1.0]), np.zeros(units), np.empty(drive.shape)
    for t, pushed in enumerate(drive):
        states[t] = state = (1 - leak) * state + leak * np.tanh(inner @ state + pushed)
    return states


def moved(x: Array, lag: int) -> Array:
    """The values `lag` steps ago, or ahead if it is negative."""
    return x[np.clip(np.arange(len(x)) - lag, 0, len(x) - 1)]


def series_features(
    random: Generator, x: Array, y: Array, horizon: int, more: bool
) -> Iterator[tuple[str, Array]]:
    q, first = esn(random, x), x[:, :1]
    lags = np.hstack([moved(first, lag) for lag in range(6)])
    i, j = np.triu_indices(6)
    noisy = q + 0.05 * random.normal(size=q.shape)
    yield "honest esn", q
    yield "honest nvar", np.hstack([lags, lags[:, i] * lags[:, j], lags[:, :1] ** 3])
    yield (
        "honest window",
        np.hstack([moved(first, lag) for lag in range(0, 170, 3)] + [moved(first, 167)]),
    )
    yield "honest noisy esn", noisy
    if more:
        yield "honest wide esn", esn(random, x, 150)
        yield "honest sines", np.cos(lags @ random.normal(size=(6, 60)) * 0.6 + random.random(60))
        yield (
            "honest filters",
            np.hstack([lfilter([1 - a], [1, -a], x, axis=0) for a in (0.5, 0.9, 0.99)]),
        )
        yield (
            "ahead interpolated",
            np.array([np.interp(range(len(q)), range(0, len(q), 3), c[::3]) for c in q.T]).T,
        )
        yield "ahead window", np.hstack([moved(first, lag) for lag in range(-2, 4)])
    yield "ahead shifted", moved(q, -1)
    yield "ahead centred", uniform_filter1d(noisy, 5, axis=0)
    yield "ahead filtfilt", np.hstack([q, filtfilt(*butter(2, 0.3), first, axis=0)])
    yield "ahead back-filled", q[np.minimum((np.arange(len(q)) + 1) // 2 * 2, len(q) - 1)]
    yield "ahead label", np.hstack([q, moved(y, -horizon)])
    yield "ahead label spread", noisy + 0.03 * moved(y, -horizon) * random.normal(size=q.shape[1])
    yield "late", moved(q, 1)
    yield "memoryless", np.tanh(x @ random.normal(size=(x.shape[1], 10)) / x.shape[1] + 0.3)


def series_cases(seed: int, folder: Path | None, more: bool) -> Iterator[Case]:
    random, n = np.random.default_rng(seed), (2000, 600, 4000)[seed % 3]
    for source, x, y in sources(random, n, folder, more):
        x = x.reshape(n, -1)
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        horizon, own = int(y is None), y is None
        y = x[:, :1] if own else ((y - y.mean()) / y.std())[:, None]
        line = Timeline(np.arange(n), np.zeros(n, int), np.zeros(n, bool), (0,) * own)
        data = Dataset(source, x, y, x[:0], y[:0], (), target_names=("y",), timeline=line)
        for kind, q in series_features(random, x, y, horizon, more):
            yield kind, source, data, q, horizon


def table_sources(
    random: Generator, n: int, folder: Path | None, more: bool
) -> Iterator[tuple[str, Array, Array, bool]]:
    """Inputs, the target, and the target as a function of the inputs if it has no noise."""
    x, noise = random.uniform(-1, 1, (n, 6)), random.normal(size=n)
    smooth = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    yield "noisy", x, smooth + 0.4 * noise, False
    yield "one input", x[:, :1], np.sin(3 * x[:, 0]) + 0.3 * noise, False
    yield "noiseless", x, smooth, True
    yield "product", x, np.cos(2.5 * x + random.random(6)).prod(axis=1), True
    order = np.argsort(smooth + 0.4 * noise)
    yield "sorted", x[order], (smooth + 0.4 * noise)[order], False
    if more:
        waves = np.cos(x @ random.integers(-2, 3, (6, 30)) * np.geomspace(0.2, 2, 30))
        yield "spectrum", x, waves @ np.geomspace(1, 0.2, 30), True
        yield "steps", x[:, :2], np.floor(4 * x[:, 0]) + np.sign(x[:, 1]), True
    if folder:
        for name in ("concrete", "winequality-red")[: 1 + more]:
            text = (folder / f"tables/{name}.csv").read_text().replace(";", ",").splitlines()
            table = np.loadtxt(text[1:], delimiter=",")
            yield name, table[:, :-1], table[:, -1], False


def table_cases(seed: int, folder: Path | None, more: bool) -> Iterator[Case]:
    random = np.random.default_rng(seed)
    for source, x, y, exact in table_sources(random, (1000, 400, 2000)[seed % 3], folder, more):
        n, y = len(y), y[:, None]
        z, scaled = (x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean()) / y.std()
        weights = random.normal(size=(x.shape[1], 30)) * random.uniform(0.5, 2) / x.shape[1] ** 0.5
        q, jitter = np.cos(z @ weights + 6 * random.random(30)), random.normal(size=(n, 30))
        data = Dataset(source, x, y, x[:0], y[:0], (), target_names=("y",))
        kinds = {"honest": q, "honest noisy": q + 0.05 * jitter}
        if exact:
            kinds["honest exact"] = np.hstack([q, y])
        else:
            kinds["copy"] = np.hstack([q, 3 * y + 1])
            kinds["copy noisy"] = np.hstack([q, scaled + 0.05 * jitter[:, :1]])
            kinds["copy curved"] = np.hstack([q, np.tanh(scaled)])
            kinds["copy in a sum"] = np.hstack([q, q[:, :1] + 0.1 * scaled])
        kinds["memory"] = q + 0.5 * moved(z[:, :1], 2)
        for kind, features in kinds.items():
            yield kind, source, data, features, 0
        train, test = np.split(random.permutation(n), [2 * n // 3])
        split = Dataset(source, x[train], y[train], x[test], y[test], (), target_names=("y",))
        leak = np.vstack([scaled[train], jitter[test, :1]])
        yield "copy in training", source, split, np.hstack([q[np.r_[train, test]], leak]), 0
        if source in ("noisy", "noiseless"):
            levels = np.searchsorted(np.quantile(y, np.arange(1, 6) / 6), y).astype(float)
            order = np.argsort(levels[:, 0], kind="stable")
            swept = Dataset(source, x[order], levels[order], x[:0], y[:0], (), target_names=("y",))
            drift = np.linspace(0, 1, n)[:, None] * random.normal(size=30)
            yield "honest sweep", source, swept, (q + 0.05 * jitter)[order], 0
            yield "drift", source, swept, (q + 0.05 * jitter)[order] + drift, 0


def outcome(found: Dataset) -> str:
    if found.hidden_memory or found.disguised:
        return "inadmissible"
    text = " ".join(found.warnings)
    named = {"one step late": "late", "no memory": "memoryless"}
    return next((name for words, name in named.items() if words in text), "warned" if text else "-")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["series", "tables"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--more", action="store_true", help="add further sources and features")
    parser.add_argument("--only", default="", help="the kinds that start with this word")
    args = parser.parse_args()
    cases = series_cases if args.what == "series" else table_cases
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for seed in args.seeds:
        for kind, source, data, q, horizon in cases(seed, args.data, args.more):
            if kind.startswith(args.only):
                found = screened(data, q, [f"q{k}" for k in range(q.shape[1])], horizon)
                counts[kind][outcome(found)][source] += 1
            if kind == "honest" and order_warning(data):
                counts["row order"]["warned"][source] += 1
    for kind, outcomes in counts.items():
        print(kind)
        for name, where in sorted(outcomes.items()):
            print(
                f"  {name:13}{where.total():4}  ", ", ".join(f"{s} {n}" for s, n in where.items())
            )


if __name__ == "__main__":
    main()
