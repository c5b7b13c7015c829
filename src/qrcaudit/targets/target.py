"""What is predicted. The readouts, the search and the audit ask a target, and assume nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array

Decoder = Callable[[Array], dict[str, Array]]


class Target(ABC):
    """A model's raw output is its scores, of shape (rows, width)."""

    width: int
    metrics: tuple[str, ...]  # all that apply

    @abstractmethod
    def columns(self, labels: Array) -> Array:
        """The (rows, width) values that a linear readout is fitted to."""

    @abstractmethod
    def scores_of(self, model: Any, x: Array) -> Array:
        """The scores of a fitted estimator that predicts by itself."""

    @abstractmethod
    def merits(self, metric: str, labels: Array, scores: Array) -> list[float]:
        """The metric of each model in scores (rows, models, width). Larger is better."""

    @abstractmethod
    def decoder(self, labels: Array, scores: Array) -> Decoder:
        """From these validation rows, the map from scores to the outputs that metrics read."""


class BadOutput(Exception):
    """Its text says what a model gave, in place of usable numbers."""


def checked(output: Any, rows: int, what: str) -> Array:
    """A finite matrix of real numbers, with a line for each row."""
    output = np.asarray(output.toarray() if hasattr(output, "toarray") else output)
    if output.dtype.kind not in "biuf":
        raise BadOutput(f"{what} of type {output.dtype}, not real numbers")
    if output.ndim != 2 or len(output) != rows or output.shape[1] == 0:
        raise BadOutput(f"{what} of shape {output.shape} for {rows} rows")
    if not -1e150 < float(output.min()) <= float(output.max()) < 1e150:
        raise BadOutput(f"NaN or infinite {what}")
    return output.astype(float, copy=False)
