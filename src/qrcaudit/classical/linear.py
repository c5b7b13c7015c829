"""The identity map, which leaves the readout a linear model of the inputs."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import validate_data

from qrcaudit.classical.base import Model
from qrcaudit.core.fitting import Array, Cost


class Linear(TransformerMixin, Model):
    """`random_state` is accepted like every baseline's, and has no effect."""

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        inputs = validate_data(self, X, dtype=np.float64).shape[1]
        self.cost_ = Cost(memory=8.0 * inputs)
        return self

    def transform(self, X: Any) -> Array:
        return self._validated(X).copy()
