"""What makes a data set's rows a time series, or several."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qrcaudit.core.fitting import Array

if TYPE_CHECKING:
    from qrcaudit.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each array has an entry for every row of the data set.

    A row holds the inputs and the label of one step. A forecast made at a row, its origin, is
    scored against the label that lies a horizon later in the same series.
    """

    steps: Array  # whole numbers on one clock for all series; a gap skips some
    series: Array  # codes from 0
    filled: Array  # the label was missing and is the last known one, so it is never scored
    label_inputs: tuple[
        int, ...
    ] = ()  # the labels' columns among the inputs; three classes have three
    # Rows that lacked an input or a measured feature. The device may have been given a value that
    # was interpolated from later rows, so no forecast from them is scored.
    doubtful: Array | None = None
    # Of a generated task:
    redraw: "Callable[[np.random.Generator], Dataset] | None" = None  # another series like it
    rollout: int = 0  # steps that a model must run on its own forecasts
    step_time: float = 1.0  # in Lyapunov times, where there is a rollout

    @classmethod
    def unbroken(cls, length: int, label_inputs: tuple[int, ...]) -> "Timeline":
        zeros = np.zeros(length, np.int64)
        return cls(np.arange(length), zeros, zeros.astype(bool), label_inputs)
