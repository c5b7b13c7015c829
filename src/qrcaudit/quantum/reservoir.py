"""What every reservoir has as a scikit-learn transformer.

Nothing here assumes qubits, or that a row's features depend on that row alone.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted

from qrcaudit.core.fitting import Array, Cost
from qrcaudit.core.keys import seed_for
from qrcaudit.quantum import parameters, rows
from qrcaudit.quantum.engine import LazyEngine
from qrcaudit.quantum.select import Choice


class Reservoir(TransformerMixin, BaseEstimator, ABC):
    _revision: ClassVar[int]  # each family raises its own when its stored numbers change
    n_jobs: int | None
    random_state: Any
    # Set by `_prepare`:
    simulable_: str | None
    _gates: int

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the reservoir, scale its inputs and choose the engine. Nothing is simulated."""
        X = parameters.inputs(self, X, reset=True)
        rows.thread_count(self.n_jobs)
        seed = parameters.seed_from(self.random_state)
        chosen = self._prepare(X, seed)
        self._engines = [LazyEngine(chosen.engine, p, chosen.options) for p in chosen.problems]
        self._note_inputs(X)
        self._chooser = chosen.chooser
        self._shot_seed = seed_for(seed, "shots")
        self.engine_, self.estimate_ = chosen.engine.name, chosen.estimate
        return self

    def transform(self, X: Any) -> Array:
        """The features, in the order of `get_feature_names_out`."""
        check_is_fitted(self, "engine_")
        return self._features(parameters.inputs(self, X, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Names such as "Z0Z1", or "Z0Z1@0.5" with several probe times."""
        check_is_fitted(self, "engine_")
        _check_feature_names_in(self, input_features, generate_names=False)
        return np.array(self._names(), dtype=object)

    @property
    def cost_(self) -> Cost:
        counted = [engine.operations for engine in self._engines if engine.operations is not None]
        whole = len(counted) == len(self._engines)
        operations = sum(counted) if whole else self.estimate_.operations
        return Cost(operations, self.estimate_.memory, self._total_shots(), self._gates)

    @property
    def truncation_error_(self) -> float | None:
        errors = [engine.truncation_error for engine in self._engines]
        return max((error for error in errors if error is not None), default=None)

    def _note_inputs(self, X: Array) -> None:
        """Keep what later questions need to know of the training rows."""

    @abstractmethod
    def _prepare(self, X: Array, seed: int) -> Choice:
        """Check the settings, fix the system, and ask the family's chooser for an engine."""

    @abstractmethod
    def _features(self, X: Array) -> Array:
        """Of a whole checked table, its rows in the order given."""

    @abstractmethod
    def _names(self) -> list[str]: ...

    @abstractmethod
    def _total_shots(self) -> int:
        """What a device spends on one row."""
