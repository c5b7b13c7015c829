"""Random Fourier features √(2/m) cos(input_scale · w·u + φ).

Each w is standard normal, drawn in orthogonal sets, and φ is uniform. The features' inner product
tends to the Gaussian kernel exp(−input_scale² ‖u − u'‖² / 2).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qrcaudit.classical.base import FeatureMap, dense_cost, projections
from qrcaudit.core.fitting import Array


@dataclass(eq=False, repr=False)
class RandomFourierFeatures(FeatureMap):
    width: int = 36
    input_scale: float = 0.7
    random_state: Any = None

    def _draw(self, inputs: int) -> None:
        self._check_numbers("input_scale", zero=True)
        lengths = np.sqrt(self._stream("length").chisquare(inputs, self.width) / inputs)
        directions = projections(self._stream("frequency"), inputs, self.width)
        self.weights_ = self.input_scale * lengths * directions
        self.phases_ = self._stream("phase").uniform(0, 2 * np.pi, self.width)
        self.cost_ = dense_cost(self.weights_.size, self.width)

    def _features(self, u: Array) -> Array:
        return np.sqrt(2 / self.width) * np.cos(u @ self.weights_ + self.phases_)
