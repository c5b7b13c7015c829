"""What is predicted. The readouts, the search and the audit ask a target, and assume nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array, Budget, Fold

Decoder = Callable[[Array], dict[str, Array]]


class Target(ABC):
    """A model's raw output is its scores, of shape (rows, width)."""

    width: int
    metrics: tuple[str, ...]  # those that every report lists
    scale: Any = 1.0  # of a score, in the unit of the labels
    noise = 0.3  # a merit's standard error, times the root of the rows; here an accuracy of 0.9's
    tie = 0.0  # merits this near count as equal, and the stronger penalty is taken
    precise = False  # errors near round-off count, so a readout must resolve faint features

    def learned(self, labels: Array) -> "Target":
        """The target with whatever it takes from a fold's training labels."""
        return self

    def unequal(self, labels: Array, metrics: list[str]) -> bool:
        """Whether deciding for the likeliest class would misserve one of these metrics."""
        return False

    def scores_from(self, output: Array) -> Array:
        """Scores, from what a built-in model's `predict_path` gives."""
        return output

    @abstractmethod
    def columns(self, labels: Array) -> Array:
        """The (rows, width) values that a linear readout is fitted to."""

    @abstractmethod
    def scores_of(self, model: Any, x: Array) -> Array:
        """The scores of a fitted estimator that predicts by itself."""

    @abstractmethod
    def merits(self, metric: str, labels: Array, scores: Array) -> list[float]:
        """The metric of each model in scores (rows, models, width). Larger is better."""

    def weights(self, budget: Budget, labels: Array) -> Array | None:
        """The weight of each training row, with a mean of 1. None counts them alike."""
        return None

    @abstractmethod
    def merit(self, budget: Budget, fold: Fold, scores: Array) -> float:
        """The metric that the decoder reaches with these scores of the validation rows."""

    @abstractmethod
    def decoder(self, budget: Budget, fold: Fold, scores: Array) -> Decoder:
        """From scores of the validation rows, the map from scores to what the metrics read."""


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
