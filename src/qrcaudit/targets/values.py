"""Real values as the target. Scores are the values in units of their spread on training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qrcaudit.core.errors import WorkError
from qrcaudit.core.fitting import Array, Budget, Fold
from qrcaudit.targets.metrics import METRICS
from qrcaudit.targets.target import Decoder, Target, checked

_MANY = 16  # targets, whose predictions are stored in single precision if that loses nothing


@dataclass(frozen=True, eq=False)
class Values(Target):
    width: int
    mean: Any = 0.0
    scale: Any = 1.0
    metrics = ("mse", "mae")
    noise = 3.0  # merits are logarithms of errors
    tie = 1e-4
    precise = True

    def learned(self, labels: Array) -> "Values":
        spread = labels.std(axis=0)
        return replace(self, mean=labels.mean(axis=0), scale=np.where(spread > 0, spread, 1.0))

    def columns(self, labels: Array) -> Array:
        return np.asarray((labels - self.mean) / self.scale)

    def scores_from(self, output: Array) -> Array:
        return self.columns(output)

    def scores_of(self, model: Any, x: Array) -> Array:
        values = checked(np.c_[model.predict(x)], len(x), "predictions")
        if values.shape[1] != self.width:
            raise WorkError(
                f"{type(model).__name__} predicted {values.shape[1]} value(s) a row for "
                f"{self.width} target(s). It must give one for each."
            )
        return self.columns(values)

    def merits(self, metric: str, labels: Array, scores: Array) -> list[float]:
        truth = self.columns(labels)
        return [METRICS[metric].score(truth, own) for own in np.moveaxis(scores, -2, 0)]

    def merit(self, budget: Budget, fold: Fold, scores: Array) -> float:
        return self.merits(budget.metric, fold.y_validation, scores[..., None, :])[0]

    def decoder(self, budget: Budget, fold: Fold, scores: Array) -> Decoder:
        compact = self.width > _MANY and bool(np.all(np.abs(self.mean) < 10 * self.scale))
        kind = np.float32 if compact else np.float64
        return lambda scores: {"values": (self.mean + self.scale * scores).astype(kind)}
