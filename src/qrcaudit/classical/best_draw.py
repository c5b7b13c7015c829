"""The best of several draws of random Fourier features, by least squares on training rows.

Measured features are one fixed draw, while a random baseline is averaged over its draws. At a
small width the draws differ by many points, and a lucky one would pass for an advantage.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from qrcaudit.classical.base import are_values, tamed
from qrcaudit.classical.random_features import RandomFourierFeatures
from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import seed_for

DRAWS = 32
_ROWS = 1000


@dataclass(eq=False, repr=False)
class BestDraw(TransformerMixin, BaseEstimator):
    width: int = 8
    input_scale: float = 1.0
    random_state: int | None = None

    def fit(self, X: Array, y: Array) -> Self:
        if are_values(y):
            rows = slice(None, None, -(-len(X) // _ROWS))  # from the whole length of a series
            x, targets = X[rows], tamed(y[rows])
        else:
            x, targets = X[:_ROWS], y[:_ROWS, None] == np.unique(y)

        def explained(drawn: Any) -> float:
            z = drawn.fit_transform(x)
            z -= z.mean(axis=0)
            reach = z.T @ targets
            return float(np.vdot(reach, np.linalg.lstsq(z.T @ z, reach)[0]))

        maps = (
            RandomFourierFeatures(
                width=self.width,
                input_scale=self.input_scale,
                random_state=seed_for(self.random_state, number),
            )
            for number in range(DRAWS)
        )
        self.map_ = max(maps, key=explained)
        self.cost_ = self.map_.cost_
        return self

    def transform(self, X: Array) -> Array:
        return self.map_.transform(X)
