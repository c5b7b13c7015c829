"""An extreme learning machine: features tanh(input_scale · W u + bias · b), W and b random."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qrcaudit.classical.base import FeatureMap, dense_cost, projections
from qrcaudit.core.fitting import Array


@dataclass(eq=False, repr=False)
class ExtremeLearningMachine(FeatureMap):
    width: int = 36
    input_scale: float = 0.5
    bias: float = 0.7
    random_state: Any = None

    def _draw(self, inputs: int) -> None:
        self._check_numbers("input_scale", "bias", zero=True)
        self.weights_ = self.input_scale * projections(self._stream("input"), inputs, self.width)
        self.biases_ = self.bias * self._stream("bias").standard_normal(self.width)
        self.cost_ = dense_cost(self.weights_.size, self.width)

    def _features(self, u: Array) -> Array:
        return np.tanh(u @ self.weights_ + self.biases_)
