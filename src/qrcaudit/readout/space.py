"""The points of a search space that a budget tries.

The first trial is the centre. With the others it forms a Latin set: on every axis the trials
take evenly spaced, distinct levels, paired so that the closest two trials are far apart. No
trial depends on a score, so models with the same space and seed try the same points.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Array, Settings, Space
from qrcaudit.core.keys import canonical, stream

_KINDS = ("log", "linear", "int", "log-int", "choice")
LOGARITHMIC, WHOLE = ("log", "log-int"), ("int", "log-int")
_EDGE = 0.175  # holds the outermost level of a design of three or four trials
_PAIRINGS = 32


def draw(space: Space, trials: int, seed: int) -> list[Settings]:
    """`trials` distinct points, or every point of a space that holds no more than that."""
    if trials < 1:
        raise InputError(f"trials is {trials}; a search needs at least 1.")
    axes = {name: axis_of(name, space[name]) for name in sorted(space)}
    finite = [values for axis in axes.values() if (values := _values(*axis)) is not None]
    if len(finite) == len(axes) and math.prod(map(len, finite)) <= trials:
        return [dict(zip(axes, point, strict=True)) for point in product(*finite)]

    rng = stream(seed, "trials")
    points: dict[str, Settings] = {}
    design = latin(trials, len(axes), rng)
    while len(points) < trials:
        for row in design.tolist():
            point = {name: _at(*axes[name], u) for name, u in zip(axes, row, strict=True)}
            points.setdefault(canonical(point), point)
        design = rng.random(design.shape)  # replaces the repeats of a discrete space
    return list(points.values())[:trials]


def edges(space: Space, settings: Settings) -> tuple[str, ...]:
    """The settings that lie in the outermost part of their range."""
    return tuple(name for name in sorted(space) if side(space, name, settings))


def side(space: Space, name: str, settings: Settings) -> int:
    """-1 at the low edge of a range, +1 at the high edge, else 0. Choices have no edge."""
    kind, values = axis_of(name, space[name])
    if kind == "choice" or values[0] == values[1] or not _on_scale(kind, settings[name]):
        return 0
    position = position_of(kind, values, settings[name])
    return int(position > 1 - _EDGE) - int(position < _EDGE)


def _on_scale(kind: str, value: Any) -> bool:
    return value is not None and (kind not in LOGARITHMIC or value > 0)


def position_of(kind: str, values: list[Any], value: float) -> float:
    """0 at the low end of a range and 1 at the high end."""
    low, high, value = (math.log(v) if kind in LOGARITHMIC else v for v in (*values, value))
    return (value - low) / (high - low)


def axis_of(name: str, entry: dict[str, list[Any]]) -> tuple[str, list[Any]]:
    if len(entry) != 1:
        raise InputError(f"The range of {name!r} needs exactly one of: {', '.join(_KINDS)}.")
    ((kind, values),) = entry.items()
    if kind not in _KINDS:
        raise InputError(f"The range of {name!r} is of kind {kind!r}. {suggest(kind, _KINDS)}")
    if kind == "choice":
        if not values:
            raise InputError(f"The choices of {name!r} are empty; list at least one.")
        return kind, list({canonical(value): value for value in values}.values())
    floor = 0 if kind in LOGARITHMIC else -math.inf
    if len(values) != 2 or not floor < values[0] <= values[1] < math.inf:
        raise InputError(
            f"The range of {name!r} is {values}; write [low, high] with finite low <= high, "
            "and low > 0 on a log scale."
        )
    return kind, [int(v) if kind in WHOLE else float(v) for v in values]


def _values(kind: str, values: list[Any]) -> Sequence[Any] | None:
    """Every value of an axis, or None for a continuous one."""
    if kind == "choice":
        return values
    if kind in WHOLE:
        return range(values[0], values[1] + 1)
    return values[:1] if math.isclose(*values, rel_tol=1e-6) else None


def _at(kind: str, values: list[Any], position: float) -> Any:
    if kind == "log-int":
        return round(values[0] * (values[1] / values[0]) ** position)
    if (finite := _values(kind, values)) is not None:
        return finite[int(position * len(finite))]
    low, high = values
    value = low * (high / low) ** position if kind == "log" else low + (high - low) * position
    # Rounded, so that a machine's last bit of pow() cannot change a setting.
    return min(max(float(f"{value:.12g}"), low), high)


def latin(trials: int, dimensions: int, rng: np.random.Generator) -> Array:
    others = trials - 1
    below, above = others // 2, others - others // 2
    offsets = np.concatenate(
        [-np.arange(1, below + 1) / (2 * below + 1), np.arange(1, above + 1) / (2 * above + 1)]
    )
    pairings = _PAIRINGS if dimensions > 1 and 2 < trials <= 64 else 1
    designs = np.zeros((pairings, trials, dimensions))
    designs[:, 1:] = offsets[rng.random((pairings, others, dimensions)).argsort(axis=1)]
    best = 0
    if pairings > 1:
        first, second = np.triu_indices(trials, 1)
        distances = np.square(designs[:, first] - designs[:, second]).sum(axis=2)
        best = int(distances.min(axis=1).round(9).argmax())
    return 0.5 + designs[best] * rng.choice([-1, 1], dimensions)
