"""The model of features that a device has already measured."""

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin

from qrcaudit.core.fitting import Array, Cost


class Recorded(TransformerMixin, BaseEstimator):
    """Passes its features to the readout, and states what is known of their origin."""

    def __init__(self, width: int, shots: int = 0, gates: int = 0, simulable: str = "") -> None:
        self.width = width
        self.shots = shots
        self.gates = gates
        self.simulable = simulable

    def fit(self, X: Any, y: Any = None) -> Self:
        self.cost_ = Cost(shots=self.shots, gates=self.gates)
        self.engine_, self.simulable_ = "device", self.simulable or None
        return self

    def transform(self, X: Array) -> Array:
        return X
