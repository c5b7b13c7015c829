"""Classes as the target. Labels are codes from 0, and a larger score means a likelier class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qrcaudit.core.errors import WorkError
from qrcaudit.core.fitting import Array, Budget, Fold
from qrcaudit.targets import calibration
from qrcaudit.targets.metrics import METRICS
from qrcaudit.targets.target import Decoder, Target, checked
from qrcaudit.targets.thresholds import best_offsets

_ALIKE = 1.3  # classes within this ratio of sizes are treated as equal
_DECIDED = [name for name, metric in METRICS.items() if metric.output == "predictions"]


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

    def unequal(self, labels: Array, metrics: list[str]) -> bool:
        counts = np.bincount(labels)
        alike = any(METRICS[metric].class_weight for metric in metrics)
        return alike and bool(counts.max() > _ALIKE * counts.min())

    def weights(self, budget: Budget, labels: Array) -> Array | None:
        if not (budget.unequal and METRICS[budget.metric].class_weight):
            return None
        counts = np.bincount(labels)
        return len(labels) / (np.count_nonzero(counts) * counts[labels])

    def merit(self, budget: Budget, fold: Fold, scores: Array) -> float:
        if budget.unequal and budget.metric in _DECIDED:
            scores = scores + best_offsets(METRICS[budget.metric], fold, scores)
        return self.merits(budget.metric, fold.y_validation, scores[:, None])[0]

    def decoder(self, budget: Budget, fold: Fold, scores: Array) -> Decoder:
        offsets: dict[str, Any] = {"predictions": 0.0}
        neutral: Any = 0.0
        if budget.unequal:
            own = {name: best_offsets(METRICS[name], fold, scores) for name in _DECIDED}
            offsets = {f"predictions for {name}": offset for name, offset in own.items()}
            offsets["predictions"] = own.get(budget.metric, own["accuracy"])
            # A weighted fit overrates the rare classes, which probabilities must not.
            neutral = 0.0 if self.weights(budget, fold.y_train) is None else own["accuracy"]
        beta = calibration.inverse_temperature(scores + neutral, fold.y_validation)
        code = np.min_scalar_type(self.width - 1)
        return lambda scores: {
            **{name: (scores + by).argmax(axis=1).astype(code) for name, by in offsets.items()},
            "probabilities": calibration.probabilities(scores + neutral, beta).astype(np.float16),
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
