"""The time series known by name, and what each asks of a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import stream
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.named import generated, recorded
from qrcaudit.data.timeline import Timeline


@dataclass(frozen=True)
class SeriesTask:
    inputs: tuple[str, ...]
    source: recorded.Recording | Callable[[np.random.Generator, int, int], generated.Series]
    metric: str = "mse"
    horizon: int = 0  # above 0, the task forecasts its own inputs
    delay: int | None = None  # its default, if the task has one
    sizes: tuple[int, int, int] = (2000, 500, 2000)  # of a generated series, by default
    rollout: int = 0
    step_time: float = 1.0

    @property
    def generated(self) -> bool:
        return not isinstance(self.source, recorded.Recording)


TASKS = {
    "narma2": SeriesTask(("u",), generated.narma2),
    "narma10": SeriesTask(("u",), generated.narma10),
    "memory": SeriesTask(("u",), generated.memory, "capacity", delay=59, sizes=(2000, 500, 1000)),
    "parity-check": SeriesTask(("bit",), generated.parity, "accuracy", delay=3),
    "mackey-glass": SeriesTask(("x",), generated.mackey_glass, horizon=20, sizes=(2000, 500, 4000)),
    "lorenz": SeriesTask(
        ("x", "y", "z"),
        generated.lorenz,
        "valid-time",
        horizon=1,
        sizes=(2000, 1000, 3000),
        rollout=400,
        step_time=generated.LORENZ_STEP * generated.LORENZ_EXPONENT,
    ),
    "santa-fe": SeriesTask(("intensity",), recorded.SANTA_FE, horizon=1),
    "sunspots": SeriesTask(("sunspots",), recorded.SUNSPOTS, horizon=1),
}


def load_task(
    name: str, steps: int, delay: int | None = None, rng: np.random.Generator | None = None
) -> Dataset:
    """A recorded series whole, or a generated one of so many steps."""
    task = TASKS[name]
    if isinstance(task.source, recorded.Recording):
        values = task.source.values()[:, None]
        return _dataset(name, values, values)
    delay = (task.delay or 0) if delay is None else delay
    dataset = _dataset(name, *task.source(rng or stream(name), steps, delay))
    assert dataset.timeline is not None
    line = replace(
        dataset.timeline,
        redraw=partial(load_task, name, steps, delay),
        rollout=task.rollout,
        step_time=task.step_time,
    )
    return replace(dataset, timeline=line, reach=delay)


def _dataset(name: str, x: Array, y: Array) -> Dataset:
    task = TASKS[name]
    names: tuple[str, ...] = ("y",)
    if task.metric == "capacity":
        names = tuple(f"delay {delay}" for delay in range(y.shape[1]))
    return Dataset(
        name,
        x,
        y,
        x[:0],
        y[:0],
        ("even", "odd") if y.ndim == 1 else (),
        input_names=task.inputs,
        target_names=() if y.ndim == 1 else task.inputs if task.horizon else names,
        timeline=Timeline.unbroken(len(x), tuple(range(x.shape[1])) if task.horizon else ()),
    )
