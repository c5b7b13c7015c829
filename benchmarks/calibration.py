"""How often the rule for errors and series makes a false claim, and how often it finds a true one.

    python benchmarks/calibration.py [--trials 400]

Each trial draws the errors of two models that are equally good. A false claim is a lower bound
above 0, and an upper miss an upper bound below 0. Scaling one model's errors moves both bounds by
a known amount, so the same trial gives the power for a halved error at the default margin.
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import digamma

from qrcaudit.core.fitting import Array
from qrcaudit.core.plan import Dependence
from qrcaudit.stats.bounds import Contrast, t_quantile
from qrcaudit.stats.units import contrast
from qrcaudit.targets.metrics import METRICS

ALPHA = 0.05
Rng = np.random.Generator
Law = Callable[[Rng, int], Array]  # this many errors, whose expected square is 1


def normal(rng: Rng, n: int) -> Array:
    return rng.normal(size=n)


def student(rng: Rng, n: int) -> Array:
    return rng.standard_t(3, n) * 3**-0.5


def persistent(rho: float) -> Law:
    """Neighbouring squared errors have the correlation rho."""
    pole = math.sqrt(rho)
    return lambda rng, n: lfilter(
        [math.sqrt(1 - rho)], [1, -pole], rng.normal(size=n), zi=[pole * rng.normal()]
    )[0]


def twelve_ahead(rng: Rng, n: int) -> Array:
    return np.convolve(rng.normal(size=n + 11), np.full(12, 12**-0.5), "valid")


def garch(rng: Rng, n: int) -> Array:
    variance, errors = 1.0, []
    for shock in rng.normal(size=n + 200).tolist():
        errors.append(shock * variance**0.5)
        variance = 0.05 + 0.1 * errors[-1] ** 2 + 0.85 * variance
    return np.array(errors[-n:])


def drifting(rng: Rng, n: int) -> Array:
    """The log variance wanders slowly, by a standard deviation of 0.3."""
    return normal(rng, n) * np.sqrt(np.exp(0.3 * persistent(0.99)(rng, n) - 0.3**2 / 2))


def trending(rng: Rng, n: int) -> Array:
    """The variance grows fourfold over the series. The claim is about its mean."""
    return normal(rng, n) * np.sqrt(np.linspace(0.4, 1.6, n))


def two_regimes(rng: Rng, n: int) -> Array:
    """The variance is 0.5 or 1.5, and switches twice in 1,000 steps on average."""
    regime = (rng.integers(2) + np.cumsum(rng.random(n) < 0.002)) % 2
    return normal(rng, n) * np.sqrt(0.5 + regime)


@dataclass(frozen=True)
class Scenario:
    replicates: int
    rows: int
    law: Law
    dependence: Dependence | None = None
    baseline: Law | None = None  # if its errors follow another law than the candidate's
    spread: float = 0.1  # the standard deviation of ln MSE over replicates
    redrawn: bool = False  # otherwise four fifths of a squared error stay with the row
    metric: str = "mse"

    def draw(self, rng: Rng, factor: float = 1.0) -> Contrast:
        """The baseline's squared error is `factor` times the candidate's."""
        metric, labels = METRICS[self.metric], np.resize([-1.0, 1.0], self.rows)
        ours, theirs = (
            np.stack([metric.row_values(labels, labels + each) for each in errors])
            for errors in (
                self._errors(rng, self.law),
                self._errors(rng, self.baseline or self.law) * math.sqrt(factor),
            )
        )
        return contrast(ours - theirs, metric, labels, None, self.dependence)

    def _errors(self, rng: Rng, law: Law) -> Array:
        if self.redrawn:
            errors = np.stack([law(rng, self.rows) for _ in range(self.replicates)])
        else:
            errors = rng.normal(0, 0.2**0.5, (self.replicates, self.rows))
            errors += 0.8**0.5 * law(rng, self.rows)
        return 0.01 * errors * np.sqrt(rng.lognormal(0, self.spread, (self.replicates, 1)))


@dataclass(frozen=True)
class Scalars:
    """One score a replicate, from two gamma laws with the same mean logarithm."""

    replicates: int
    shapes: tuple[float, float]  # the candidate's and the baseline's; a small one is skewed
    metric: str = "valid-time"

    def draw(self, rng: Rng) -> Contrast:
        ours, theirs = (
            np.log(rng.gamma(shape, size=(self.replicates, 1))) - digamma(shape)
            for shape in self.shapes
        )
        return contrast(ours - theirs, METRICS[self.metric], np.empty(0), None)


SERIES, FRESH = Dependence(), Dependence(fresh=True)
SCENARIOS: dict[str, Scenario | Scalars] = {
    "Replicates spread over a decade": Scenario(16, 1000, normal, spread=math.log(10) / 3.92),
    "t(3) errors": Scenario(8, 1000, student),
    "AR 0.8": Scenario(16, 1000, persistent(0.8), SERIES),
    "AR 0.95": Scenario(5, 5000, persistent(0.95), SERIES),
    "12-step overlap": Scenario(8, 1000, twelve_ahead, Dependence(12)),
    "GARCH": Scenario(8, 1000, garch, SERIES),
    "MAE, t(3) errors": Scenario(8, 1000, student, metric="mae"),
    "MAE, AR 0.8": Scenario(8, 1000, persistent(0.8), SERIES, metric="mae"),
    "A fresh series each, AR 0.8": Scenario(16, 500, persistent(0.8), FRESH, redrawn=True),
    "A trend in the candidate's error": Scenario(8, 1000, trending, SERIES, normal),
    "Regime changes": Scenario(8, 1000, two_regimes, SERIES),
    "A slow drift hidden in noise": Scenario(8, 1000, drifting, SERIES),
    "AR 0.95, candidate only, short": Scenario(8, 200, persistent(0.95), SERIES, normal),
    "AR 0.95, candidate only": Scenario(8, 1000, persistent(0.95), SERIES, normal),
    "t(3), candidate only, redrawn": Scenario(16, 200, student, None, normal, redrawn=True),
    "One steady score a replicate": Scalars(16, (100, 100), "capacity"),
    "One skewed score a replicate": Scalars(16, (2, 20)),
}


def rates(scenario: Scenario | Scalars, trials: int, seed: int = 0) -> dict[str, float]:
    rng, metric = np.random.default_rng(seed), METRICS[scenario.metric]
    shift = math.log(2) - metric.gain_scale.inner(metric.margin)
    seen = []
    for _ in range(trials):
        gain = scenario.draw(rng)
        lower, upper = gain.bounds(ALPHA)
        error = gain.by_replicate.std(ddof=1) / math.sqrt(gain.replicates)
        by_seeds = gain.inner_mean > t_quantile(ALPHA, gain.replicates - 1) * error
        found = metric.gain_scale.inner(lower) + shift > 0
        seen.append((lower > 0, upper < 0, found, gain.rows_needed is not None, by_seeds))
    names = ("false claims", "upper misses", "power", "too short", "false claims, t over seeds")
    return dict(zip(names, np.mean(seen, axis=0).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=400)
    trials = parser.parse_args().trials
    for index, (name, scenario) in enumerate(SCENARIOS.items()):
        measured = rates(scenario, trials, index)
        if not index:
            print("| Scenario | R × N |", " | ".join(measured), "|\n|---|---|" + "--:|" * 5)
        size = f"{scenario.replicates} × {getattr(scenario, 'rows', 1):,}"
        cells = (f"{100 * rate:.1f}" for rate in measured.values())
        print("|", " | ".join([name, size, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
