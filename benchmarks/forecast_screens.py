"""How often the screens of `compare` accuse honest forecasts, and how often they find a fault.

    python benchmarks/forecast_screens.py [--trials 20] [--steps 600] [--horizon 1]

Each cell gives two shares of the trials, in %: a warning of a shift or of look-ahead, and a plain
one, which can withhold a verdict. Trailing persistence is no accusation, and is left out.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression

from qrcaudit.core.fitting import Array
from qrcaudit.stats.alignment import Fault, screen

LAGS, TRAINING = 14, 500
PLAIN = (Fault.LATE, Fault.EARLY, Fault.LOOKS_AHEAD)
HONEST = ("persistence", "autoregression", "kernel ridge", "running mean")
Rng = np.random.Generator


def henon(rng: Rng, n: int) -> Array:
    x = [0.0, rng.uniform(0, 0.2)]
    for _ in range(n + 100):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    return np.array(x[-n:])


def delayed_feedback(rng: Rng, n: int) -> Array:
    """Mackey and Glass's equation, in Euler steps of 1."""
    x = rng.uniform(0.5, 1.3, 18).tolist()
    for _ in range(n + 300):
        x.append(0.9 * x[-1] + 0.2 * x[-18] / (1 + x[-18] ** 10))
    return np.array(x[-n:])


SERIES: dict[str, Callable[[Rng, int], Array]] = {
    "white noise": lambda rng, n: rng.normal(size=n),
    "AR 0.8": lambda rng, n: lfilter([1], [1, -0.8], rng.normal(size=n)),
    "random walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "seasonal": lambda rng, n: np.resize(3 * rng.normal(size=12), n) + SERIES["AR 0.8"](rng, n),
    "Hénon": henon,
    "Mackey-Glass": delayed_feedback,
}


def forecasts(rng: Rng, series: Array, horizon: int) -> tuple[Array, dict[str, Array]]:
    """The test targets, with honest and faulty forecasts of them."""
    series = (series - series[:TRAINING].mean()) / series[:TRAINING].std()
    x, y = sliding_window_view(series[:-horizon], LAGS), series[LAGS + horizon - 1 :]
    test = np.arange(TRAINING + horizon, len(y) - 2)
    linear = LinearRegression().fit(x[:TRAINING], y[:TRAINING]).predict(x)
    kernel = KernelRidge(alpha=1e-3, kernel="rbf", gamma=0.3)
    kernel.fit(x[:TRAINING, -3:], (y - linear)[:TRAINING])
    noise = 0.3 * np.std(y - linear) * rng.normal(size=len(y))
    return y[test], {
        "persistence": x[test, -1],
        "autoregression": linear[test],
        "kernel ridge": linear[test] + kernel.predict(x[test, -3:]),
        "running mean": x[test, -3:].mean(axis=1),
        "late": linear[test - 1],
        "early": linear[test + 1],
        "centred mean": np.convolve(y, np.ones(5) / 5, "same")[test],
        "noisy copy": (y + noise)[test],
    }


def faults(kind: str, trials: int, steps: int, horizon: int) -> dict[str, list[Fault | None]]:
    rng, seen = np.random.default_rng(0), defaultdict(list)
    for _ in range(trials):
        series = SERIES[kind](rng, TRAINING + steps + LAGS + 2 * horizon + 1)
        truth, models = forecasts(rng, series, horizon)
        found = screen(truth[:, None], {n: f[None, :, None] for n, f in models.items()}, horizon)
        for name in models:
            seen[name].append(None if found.get(name) is Fault.TRAILS else found.get(name))
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("trials", 20), ("steps", 600), ("horizon", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    for index, kind in enumerate(SERIES):
        seen = faults(kind, **options)
        if not index:
            print("| Series |", " | ".join(seen), "|\n|---|" + "--:|" * len(seen))
        shares = (np.mean([(f is not None, f in PLAIN) for f in v], axis=0) for v in seen.values())
        print(f"| {kind} |", " | ".join(f"{100 * a:.0f} / {100 * b:.0f}" for a, b in shares), "|")


if __name__ == "__main__":
    main()
