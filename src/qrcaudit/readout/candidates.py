"""One trial of a search: a fitted model, its readout, and its scores on validation rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError, WorkError
from qrcaudit.core.fitting import Array, Cost, Fold, Readout, Settings
from qrcaudit.readout import calibration, ridge, softmax
from qrcaudit.readout.design import Design
from qrcaudit.targets.metrics import score

PATHS = {
    "ridge": (ridge.ridge_path, ridge.STRENGTHS),
    "softmax": (softmax.softmax_path, softmax.STRENGTHS),
}
_GATE_WIDTH = 128
_GATE_ROWS = 200


class Candidate:
    """What the search needs of a trial. `scores` are (rows, classes), larger being likelier."""

    validation_scores: Array
    score: float
    strength: float | None = None
    width: int | None = None
    block_rows = 8192
    gain_at_grid_end = 0.0  # how much the score still rose towards the end of the grid

    def __init__(self, estimator: Any, settings: Settings, fold: Fold) -> None:
        self.estimator, self.settings, self.classes = estimator, settings, fold.classes
        estimator.fit(fold.x_train, fold.y_train)

    def scores(self, x: Array) -> Array:
        raise NotImplementedError

    def cost(self) -> Cost | None:
        cost = getattr(self.estimator, "cost_", None)
        return cost if isinstance(cost, Cost) else None

    def notes(self) -> Settings:
        notes = {}
        for name in ("engine", "truncation_error", "simulable"):
            if hasattr(self.estimator, name + "_"):
                value = getattr(self.estimator, name + "_")
                if isinstance(value, float | np.floating):
                    value = float(value) if np.isfinite(value) else None
                notes[name] = value if isinstance(value, float | int | None) else str(value)
        return notes

    def arrays(self) -> dict[str, Array]:
        return {}

    def _checked(self, output: Any, rows: int, what: str) -> Array:
        output = np.asarray(output.toarray() if hasattr(output, "toarray") else output)
        if output.dtype.kind not in "biuf":
            problem = f"{what} of type {output.dtype}, not real numbers"
        elif output.ndim != 2 or len(output) != rows or output.shape[1] == 0:
            problem = f"{what} of shape {output.shape} for {rows} rows"
        elif not -1e150 < float(output.min()) <= float(output.max()) < 1e150:
            problem = f"NaN or infinite {what}"
        else:
            return output.astype(float, copy=False)
        raise WorkError(
            f"{type(self.estimator).__name__} with the settings {self.settings} gave {problem}. "
            "Correct the model, or narrow its search space."
        )

    def _require(self, method: str, role: str) -> None:
        if not hasattr(self.estimator, method):
            raise InputError(
                f"{type(self.estimator).__name__} has no {method} method, so it cannot serve as "
                f"{role}. Use a scikit-learn transformer with a readout, or a classifier alone."
            )


class FeatureCandidate(Candidate):
    """A transformer under the shared readout, whose strength is chosen on validation rows."""

    def __init__(
        self, estimator: Any, settings: Settings, fold: Fold, metric: str, readout: Readout
    ) -> None:
        super().__init__(estimator, settings, fold)
        self._require("transform", "a feature map")
        self.kind = readout.kind
        rows = len(fold.x_train)
        features = self._features(np.concatenate([fold.x_train, fold.x_validation]))
        self.block_rows = max(256, 2**22 // features.shape[1])
        self.design = Design(features[:rows], fold.y_train, fold.classes, readout.keep)
        self.z_validation = self.design.standardize(features[rows:])
        self.width = self.design.width
        del features

        path, grid = PATHS[readout.kind]
        strengths = grid if readout.strength is None else (float(readout.strength),)
        weights, intercepts = path(self.design, strengths)
        scores = self.z_validation @ weights.reshape(-1, self.width).T
        scores += intercepts.ravel()
        scores = scores.reshape(-1, *intercepts.shape)
        merits = _merits(metric, fold, scores)
        best = int(np.argmax(merits))
        self.strength, self.score = strengths[best], merits[best]
        self.weights, self.intercept = weights[best], intercepts[best]
        self.validation_scores = scores[:, best]
        if len(strengths) > 1 and best in (0, len(strengths) - 1):
            self.gain_at_grid_end = self.score - merits[1 if best == 0 else -2]

    def scores(self, x: Array) -> Array:
        return self.design.standardize(self._features(x)) @ self.weights.T + self.intercept

    def cost(self) -> Cost | None:
        if (cost := super().cost()) is None:
            return None
        return replace(
            cost,
            operations=cost.operations + 2.0 * self.weights.size,
            memory=cost.memory + 8.0 * (self.weights.size + self.classes),
        )

    def notes(self) -> Settings:
        notes = super().notes() | {"alignment": self.design.alignment()}
        if self.design.kept is not None:
            notes["kept"] = self.design.kept.tolist()
        if self.kind == "ridge":
            notes["ridge"] = ridge.ridge_diagnostics(self.design, self.strength or 0.0)
        return notes

    def arrays(self) -> dict[str, Array]:
        if self.design.width > _GATE_WIDTH:
            return {}
        rows = max(10 * self.design.width, _GATE_ROWS)
        return {
            "gate_train": self.design.z[:rows].astype(np.float32),
            "gate_validation": self.z_validation[:_GATE_ROWS].astype(np.float32),
        }

    def _features(self, x: Array) -> Array:
        return self._checked(self.estimator.transform(x), len(x), "features")


class ClassifierCandidate(Candidate):
    """A model that classifies by itself, through the most informative method that it has."""

    def __init__(self, estimator: Any, settings: Settings, fold: Fold, metric: str) -> None:
        super().__init__(estimator, settings, fold)
        self._require("predict", "a classifier")
        self.seen = np.asarray(getattr(estimator, "classes_", np.unique(fold.y_train)), int)
        self.validation_scores = self.scores(fold.x_validation)
        (self.score,) = _merits(metric, fold, self.validation_scores[:, None])

    def scores(self, x: Array) -> Array:
        seen = self._scores_of_seen_classes(x)
        if seen.shape[1] != len(self.seen):
            raise WorkError(
                f"{type(self.estimator).__name__} gave {seen.shape[1]} scores a row for "
                f"{len(self.seen)} classes. It must give one for each class."
            )
        # A class with no training rows ranks below all others.
        scores = np.repeat(seen.min(axis=1, keepdims=True) - 1.0, self.classes, axis=1)
        scores[:, self.seen] = seen
        return scores

    def _scores_of_seen_classes(self, x: Array) -> Array:
        model = self.estimator
        pairwise = getattr(model, "decision_function_shape", None) == "ovo"
        if hasattr(model, "decision_function") and not pairwise:
            scores = self._checked(np.c_[model.decision_function(x)], len(x), "scores")
            return np.hstack([-scores, scores]) if scores.shape[1] < len(self.seen) else scores
        if hasattr(model, "predict_proba"):
            chances = self._checked(model.predict_proba(x), len(x), "probabilities")
            # Trees and neighbours give exact zeros, which no temperature could soften.
            return np.log(np.maximum(chances, 1e-4))
        votes = self._checked(np.c_[model.predict(x)], len(x), "predictions") == self.seen
        if not votes.any(axis=1).all():
            raise WorkError(
                f"{type(model).__name__} predicted a value that is not a training class. "
                "Use a classifier, not a regressor."
            )
        return votes.astype(float)


def _merits(metric: str, fold: Fold, scores: Array) -> list[float]:
    """The validation metric of each model in scores (rows, models, classes)."""
    labels = fold.y_validation
    predictions = scores.argmax(axis=2).T
    if metric == "accuracy":  # the usual case, for all strengths at once
        return (predictions == labels).mean(axis=1).tolist()
    merits = []
    for predicted, own in zip(predictions, scores.swapaxes(0, 1), strict=True):
        chances = None
        if metric == "log-loss":
            chances = calibration.probabilities(own, calibration.sharpness(own, labels))
        merits.append(float(score(metric, labels, predicted, fold.classes, chances)))
    return merits
