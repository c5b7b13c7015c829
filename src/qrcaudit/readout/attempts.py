"""One trial of a search: a fitted model, its readout, and its scores on validation rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Budget, Cost, Fold, Notes, Readout, Settings
from qrcaudit.readout import ridge, softmax
from qrcaudit.readout.design import Design
from qrcaudit.readout.driver import RowByRow
from qrcaudit.targets.target import checked

PATHS = {
    "ridge": (ridge.ridge_path, ridge.STRENGTHS),
    "softmax": (softmax.softmax_path, softmax.STRENGTHS),
}
_GATE_WIDTH = 128
_GATE_ROWS = 200


class Attempt:
    """What the search needs of a trial."""

    validation_scores: Array
    score: float
    strength: float | None = None
    width: int | None = None
    block_rows = 8192
    gain_at_grid_end = 0.0  # how much the score still rose towards the end of the grid

    def __init__(
        self, estimator: Any, settings: Settings, fold: Fold, method: str, **options: Any
    ) -> None:
        self.estimator, self.settings, self.fold = estimator, settings, fold
        estimator.fit(fold.x_train, fold.y_train, **options)
        if not hasattr(estimator, method):
            raise InputError(
                f"{type(estimator).__name__} has no {method} method. Use a scikit-learn "
                "transformer with a readout, or a classifier alone."
            )

    def scores(self, x: Array) -> Array:
        raise NotImplementedError

    def cost(self) -> Cost | None:
        cost = getattr(self.estimator, "cost_", None)
        return cost if isinstance(cost, Cost) else None

    def notes(self) -> Notes:
        engine, simulable, error = (
            getattr(self.estimator, name, None)
            for name in ("engine_", "simulable_", "truncation_error_")
        )
        known = isinstance(error, float | int | np.floating) and np.isfinite(error)
        return Notes(
            engine=None if engine is None else str(engine),
            simulable=str(simulable) if simulable else None,
            unentangled=getattr(self.estimator, "_unentangled", None) is True,
            truncation_error=float(error or 0) if known else None,
        )

    def arrays(self) -> dict[str, Array]:
        return {}


class FeatureAttempt(Attempt):
    """A transformer under the shared readout, whose strength is chosen on validation rows."""

    def __init__(
        self,
        estimator: Any,
        settings: Settings,
        fold: Fold,
        budget: Budget,
        readout: Readout,
        driver: RowByRow,
    ) -> None:
        super().__init__(estimator, settings, fold, "transform")
        self.kind = readout.kind
        train, validation = driver.seen(self._features, fold)
        self.block_rows = max(256, 2**22 // train.shape[1])
        row_weights = fold.target.weights(budget, fold.y_train)
        self.design = Design(train, fold.y_train, fold.target, readout.keep, row_weights)
        self.z_validation = self.design.standardize(validation)
        self.width = self.design.width
        del train, validation

        path, grid = PATHS[readout.kind]
        strengths = grid if readout.strength is None else (float(readout.strength),)
        weights, intercepts = path(self.design, strengths)
        scores = self.z_validation @ weights.reshape(-1, self.width).T
        scores += intercepts.ravel()
        scores = scores.reshape(-1, *intercepts.shape)
        merits = fold.target.merits(budget.metric, fold.y_validation, scores)
        best = int(np.argmax(merits))
        self.strength, self.score = strengths[best], merits[best]
        self.weights, self.intercept = weights[best], intercepts[best]
        self.validation_scores = scores[:, best]
        if len(strengths) > 1 and best in (0, len(strengths) - 1):
            self.gain_at_grid_end = self.score - merits[1 if best == 0 else -2]
        if budget.unequal:
            self.score = fold.target.merit(budget, fold, self.validation_scores)

    def scores(self, x: Array) -> Array:
        return self.design.standardize(self._features(x)) @ self.weights.T + self.intercept

    def cost(self) -> Cost | None:
        if (cost := super().cost()) is None:
            return None
        return replace(
            cost,
            operations=cost.operations + 2.0 * self.weights.size,
            memory=cost.memory + 8.0 * (self.weights.size + self.intercept.size),
        )

    def notes(self) -> Notes:
        design, is_ridge = self.design, self.kind == "ridge"
        return replace(
            super().notes(),
            readout=self.kind,
            alignment=design.alignment(),
            kept=None if design.kept is None else design.kept.tolist(),
            ridge=ridge.ridge_diagnostics(design, self.strength or 0.0) if is_ridge else None,
        )

    def arrays(self) -> dict[str, Array]:
        if self.design.width > _GATE_WIDTH:
            return {}
        rows = max(10 * self.design.width, _GATE_ROWS)
        return {
            "gate_train": self.design.unweighted()[:rows].astype(np.float32),
            "gate_validation": self.z_validation[:_GATE_ROWS].astype(np.float32),
        }

    def _features(self, x: Array) -> Array:
        return checked(self.estimator.transform(x), len(x), "features")


class PredictorAttempt(Attempt):
    """A model that predicts by itself."""

    def __init__(self, estimator: Any, settings: Settings, fold: Fold, budget: Budget) -> None:
        weights = fold.target.weights(budget, fold.y_train)
        weighted = weights is not None and has_fit_parameter(estimator, "sample_weight")
        options = {"sample_weight": weights} if weighted else {}
        super().__init__(estimator, settings, fold, "predict", **options)
        self.validation_scores = self.scores(fold.x_validation)
        self.score = fold.target.merit(budget, fold, self.validation_scores)

    def scores(self, x: Array) -> Array:
        return self.fold.target.scores_of(self.estimator, x)
