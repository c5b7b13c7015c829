"""The best linear map of a given width: the directions that a ridge readout uses.

    W = (Xᵀ X / n + penalty · I)⁻¹ Xᵀ Y / n,    features = X W V

with Y the centred one-hot labels or the standardized values, and V the leading right singular
vectors of X W. Further features are zero. A few copies or mixes of the inputs can beat a random
map that narrow, but not this one.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.utils.validation import validate_data

from qrcaudit.classical.base import Model, are_values, tamed
from qrcaudit.core.fitting import Array, Cost


@dataclass(eq=False, repr=False)
class LinearMap(TransformerMixin, Model):
    width: int = 8
    penalty: float = 0.01

    def fit(self, X: Any, y: Any) -> Self:
        values = are_values(y)
        x, y = validate_data(self, X, y, dtype=np.float64, multi_output=values)
        targets = tamed(y) if values else (y[:, None] == np.unique(y)).astype(float)
        weights = Ridge(self.penalty * len(x)).fit(x, targets).coef_.reshape(-1, x.shape[1]).T
        axes = np.linalg.svd((x - x.mean(axis=0)) @ weights, full_matrices=False)[2]
        rank = len(axes) if values else max(1, len(axes) - 1)  # one-hot columns add up to 1
        self.directions_ = weights @ axes[: min(self.width, rank)].T
        self.cost_ = Cost(2.0 * self.directions_.size, 8.0 * self.directions_.size)
        return self

    def transform(self, X: Any) -> Array:
        scores = self._validated(X) @ self.directions_
        return np.pad(scores, ((0, 0), (0, self.width - scores.shape[1])))
