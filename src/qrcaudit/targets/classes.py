"""Classes as the target. Labels are codes from 0, and a larger score means a likelier class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qrcaudit.core.errors import WorkError
from qrcaudit.core.fitting import Array
from qrcaudit.targets import calibration
from qrcaudit.targets.metrics import METRICS
from qrcaudit.targets.target import Decoder, Target, checked


@dataclass(frozen=True)
class Classes(Target):
    width: int
    metrics = ("accuracy", "macro-f1", "balanced-accuracy", "log-loss")

    def columns(self, labels: Array) -> Array:
        return np.eye(self.width)[labels]

    def scores_of(self, model: Any, x: Array) -> Array:
        seen = np.asarray(getattr(model, "classes_", range(self.width)), int)
        own = _most_informative(model, x, seen)
        if own.shape[1] != len(seen):
            raise WorkError(
                f"{type(model).__name__} gave {own.shape[1]} scores a row for {len(seen)} "
                "classes. It must give one for each class."
            )
        # A class with no training rows ranks below all others.
        scores = np.repeat(own.min(axis=1, keepdims=True) - 1.0, self.width, axis=1)
        scores[:, seen] = own
        return scores

    def merits(self, metric: str, labels: Array, scores: Array) -> list[float]:
        outputs = scores.argmax(axis=2).T
        if METRICS[metric].output == "probabilities":
            outputs = [
                calibration.probabilities(own, calibration.inverse_temperature(own, labels))
                for own in scores.swapaxes(0, 1)
            ]
        return [METRICS[metric].score(labels, output) for output in outputs]

    def decoder(self, labels: Array, scores: Array) -> Decoder:
        beta = calibration.inverse_temperature(scores, labels)
        return lambda scores: {
            "predictions": scores.argmax(axis=1).astype(np.min_scalar_type(self.width - 1)),
            "probabilities": calibration.probabilities(scores, beta).astype(np.float16),
        }


def _most_informative(model: Any, x: Array, seen: Array) -> Array:
    pairwise = getattr(model, "decision_function_shape", None) == "ovo"
    if hasattr(model, "decision_function") and not pairwise:
        scores = checked(np.c_[model.decision_function(x)], len(x), "scores")
        return np.hstack([-scores, scores]) if scores.shape[1] < len(seen) else scores
    if hasattr(model, "predict_proba"):
        # Trees and neighbours give exact zeros, which no temperature could soften.
        return np.log(np.maximum(checked(model.predict_proba(x), len(x), "probabilities"), 1e-4))
    votes = checked(np.c_[model.predict(x)], len(x), "predictions") == seen
    if not votes.any(axis=1).all():
        raise WorkError(
            f"{type(model).__name__} predicted a value that is not a training class. "
            "Use a classifier, not a regressor."
        )
    return votes.astype(float)
