"""The losing side's longer search. Like every search, it sees validation rows alone.

It goes on from the trials of the equal budget until it has four times as many. The first new ones
spread over ranges widened at both ends. Each of the rest goes where a Gaussian process, fitted to
the scores so far, expects the most improvement: near the good points, and past the edge of a range
for as long as the score rises there. The last ones try the other treatments of the columns.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import ndtr

from qrcaudit.core.fitting import TREATMENT, Array, Fit, Settings, Space
from qrcaudit.core.keys import canonical, stream
from qrcaudit.core.plan import APPEAL_FACTOR
from qrcaudit.data.columns import TREATMENTS
from qrcaudit.readout.search import Search
from qrcaudit.readout.space import axis_of, latin, position_of

# Positions run from 0 to 1 over a range.
_WIDENED = 0.3  # how far past its ends the first trials go
_FARTHEST = 0.8  # and how far any may walk
_PROPOSALS = 400
_LENGTHS = (0.08, 0.16, 0.32, 0.64)  # over which the score may change
_NOISES = (0.003, 0.05, 0.4)  # as shares of the scores' variance


def appeal(search: Search, earlier: Fit, seed: int) -> Fit:
    search.resume(earlier)
    axes, rng = _Axes(search.model.appeal_space or search.model.tune), stream(seed, "appeal")
    treatments = [start for start in search.starts() if start.get(TREATMENT) in TREATMENTS]
    inner = [trial for trial in earlier.trials if axes.holds(trial.settings)] or earlier.trials
    fixed = max(inner, key=lambda trial: trial.score).settings
    fixed = next((start for start in treatments if start.items() <= fixed.items()), {})
    tried = {canonical(trial.settings) for trial in earlier.trials}
    failed: list[Array] = []

    def try_out(settings: Settings) -> bool:
        """Past its range the model may refuse a setting, which only costs the trial."""
        if canonical(settings) not in tried:
            tried.add(canonical(settings))
            with suppress(Exception):
                search.try_out(settings)
                return True
        return False

    total = (APPEAL_FACTOR - 1) * search.budget.trials
    closing = min(max(len(treatments) - 1, 0), total // 3)
    opening = latin(max(2, total // 3 + 1), len(axes.names), rng)[1:]
    for step in range(total - closing):
        seen = [trial for trial in search.trials if axes.holds(trial.settings)]
        if step < len(opening) or not seen:
            point = opening[step % len(opening)] * (1 + 2 * _WIDENED) - _WIDENED
        else:
            scores = [trial.score for trial in seen]
            points = np.array([*(axes.point(trial.settings) for trial in seen), *failed])
            point = _most_promising(points, np.array(scores + [min(scores)] * len(failed)), rng)
        if not try_out({**axes.settings(point), **fixed}):
            failed.append(point)
    if seen := [trial for trial in search.trials if axes.holds(trial.settings)]:
        best = max(seen, key=lambda trial: trial.score).settings
        for start in [start for start in treatments if start != fixed][:closing]:
            try_out({**best, **start})
    return search.result()


class _Axes:
    """Settings as points, whose coordinates may lie beyond 0 and 1."""

    def __init__(self, space: Space) -> None:
        self.names = sorted(space)
        self._axes = [axis_of(name, space[name]) for name in self.names]

    def holds(self, settings: Settings) -> bool:
        """A trial may lack a setting that was fixed, or have one that lies on no axis."""
        return all(
            settings.get(name) in values
            if kind == "choice"
            else isinstance(value := settings.get(name), int | float)
            and (kind != "log" or value > 0)
            for name, (kind, values) in zip(self.names, self._axes, strict=True)
        )

    def point(self, settings: Settings) -> Array:
        return np.array(
            [
                (values.index(settings[name]) + 0.5) / len(values)
                if kind == "choice"
                else position_of(kind, values, settings[name])
                for name, (kind, values) in zip(self.names, self._axes, strict=True)
            ]
        )

    def settings(self, point: Array) -> Settings:
        values = (_value(*axis, at) for axis, at in zip(self._axes, point.tolist(), strict=True))
        return dict(zip(self.names, values, strict=True))


def _value(kind: str, values: list[Any], position: float) -> Any:
    if kind == "choice":
        return values[min(max(math.floor(position * len(values)), 0), len(values) - 1)]
    low, high = values
    value = low * (high / low) ** position if kind == "log" else low + (high - low) * position
    if low >= 0:  # a range of positive values stays so
        value = max(value, min(low, 1) if kind == "int" else 0.0)
    return round(value) if kind == "int" else float(f"{value:.6g}")


def _most_promising(points: Array, scores: Array, rng: np.random.Generator) -> Array:
    # Scores far below the best say little about where the peak is, and would set the scale.
    heights = np.maximum(scores, np.quantile(scores, 0.25))
    heights = (heights - heights.mean()) / (heights.std() or 1.0)
    leaders = points[
        np.argsort(-scores, kind="stable")[rng.integers(min(3, len(points)), size=_PROPOSALS)]
    ]
    steps = rng.normal(size=leaders.shape) * rng.choice([0.03, 0.1, 0.25], (_PROPOSALS, 1))
    proposals = np.clip(leaders + steps, -_FARTHEST, 1 + _FARTHEST)

    def kernel(left: Array, length: float) -> Array:
        distance = math.sqrt(3) * np.linalg.norm(left[:, None] - points, axis=2) / length
        return (1 + distance) * np.exp(-distance)

    def fitted(length: float, noise: float) -> tuple[float, float, Array]:
        covariance = kernel(points, length) + noise * np.eye(len(points))
        inverse = np.linalg.inv(covariance)
        return heights @ inverse @ heights + np.linalg.slogdet(covariance)[1], length, inverse

    _, length, inverse = min(
        (fitted(length, noise) for length in _LENGTHS for noise in _NOISES), key=lambda fit: fit[0]
    )
    reach = kernel(proposals, length)
    gain = reach @ inverse @ heights - (kernel(points, length) @ inverse @ heights).max()
    spread = np.sqrt(np.maximum(1 - np.sum(reach @ inverse * reach, axis=1), 1e-9))
    z = gain / spread
    return proposals[
        np.argmax(gain * ndtr(z) + spread * np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
    ]
