"""A reservoir whose readout sees the features of several steps side by side."""

from typing import Any, Self

import numpy as np

from qrcaudit.core.fitting import Array

_MOST_WIDTH = 512


class StackedFeatures:
    """Of each step it keeps the leading principal components, so that the width stays bounded.

    It answers for anything else as its reservoir does.
    """

    def __init__(self, reservoir: Any, lags: int) -> None:
        self.reservoir, self.lags = reservoir, lags

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("reservoir"), name)

    def fit(self, X: Array, y: Any = None) -> Self:
        self.reservoir.fit(X, y)
        self._sample = X[:1000]  # planning fits too, and must simulate nothing
        self._axes: Array | None = None
        return self

    def transform(self, X: Array) -> Array:
        return self.run(X, None)[0]

    def run(self, x: Array, state: Any) -> tuple[Array, Any]:
        inner, earlier = state or (None, None)
        features, inner = self.reservoir.run(x, inner)
        own = features @ self._components()
        steps = np.r_[np.repeat(own[:1], self.lags - 1, axis=0) if state is None else earlier, own]
        windows = np.lib.stride_tricks.sliding_window_view(steps, self.lags, axis=0)
        return windows.reshape(len(x), -1), (inner, steps[len(x) :])

    def _components(self) -> Array:
        if self._axes is None:
            sample = self.reservoir.run(self._sample, None)[0]
            _, spreads, axes = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)
            count = min(int((spreads > 1e-10 * spreads[0]).sum()), _MOST_WIDTH // self.lags)
            self._axes = axes[: max(count, 1)].T
        return self._axes
