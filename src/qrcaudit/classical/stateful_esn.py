"""An echo-state network that carries its state from each step of a series to the next:

    x ← (1 − a) x + a tanh(ρ A x + s W u + b),    a = min(1, leak).

A is orthogonal, W is uniform on (−1, 1), and b on (−0.5, 0.5). Beyond `DENSE_WIDTH` units, A
shuffles the units and then rotates them in small groups. It is still orthogonal and mixes them all
within a few steps, at a cost in proportion to the width and not to its square.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import validate_data

from qrcaudit.classical.base import Model, orthonormal
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Cost

DENSE_WIDTH = 128
_GROUP = 32


@dataclass(eq=False, repr=False)
class StatefulEchoStateNetwork(TransformerMixin, Model):
    """Rows are consecutive steps. Row j of `rotations_` is what unit `order_[j]` gives a group."""

    width: int = 100
    spectral_radius: float = 0.9
    input_scale: float = 0.2
    leak: float = 1.0
    random_state: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_counts("width")
        self._check_numbers("spectral_radius", "input_scale", zero=True)
        self._check_numbers("leak")
        inputs = self._learn_inputs(validate_data(self, X, dtype=np.float64)).shape[1]
        width, rng = self.width, self._stream("recurrent")
        group = width if width <= DENSE_WIDTH else _GROUP
        self.order_, self.rotations_ = rng.permutation(width), np.zeros((width, group))
        for start in range(0, width, group):
            size = min(group, width - start)
            self.rotations_[start : start + size, :size] = orthonormal(rng, size, size)
        self.rotations_ *= self.spectral_radius
        self.weights_ = self.input_scale * self._stream("drive").uniform(-1, 1, (inputs, width))
        self.biases_ = self._stream("offset").uniform(-0.5, 0.5, width)
        self.cost_ = Cost(
            operations=2.0 * width * (inputs + group + 2), memory=8.0 * width * (inputs + group + 3)
        )
        return self

    def transform(self, X: Any) -> Array:
        return self.run(self._validated(X), None)[0]

    def run(self, x: Array, state: Array | None) -> tuple[Array, Array]:
        """The features of these steps, and the state after them. None starts a series."""
        from qrcaudit.classical.recurrence import advance

        inputs, width = self.weights_.shape
        state = np.zeros(width) if state is None else np.array(state, float)
        if x.shape[1:] != (inputs,) or state.shape != (width,):  # the kernel checks no bounds
            raise InputError(
                f"The echo-state network got steps of shape {x.shape} and a state of shape "
                f"{state.shape}; give (steps, {inputs}) and ({width},)."
            )
        u = np.ascontiguousarray((x - self.mean_) / self.norm_)
        features, leak = np.empty((len(u), width)), min(1.0, float(self.leak))
        advance(u, self.weights_, self.biases_, self.order_, self.rotations_, leak, state, features)
        return features, state

    def recurrent_matrix(self) -> Array:
        """ρ A, written out."""
        width, group = self.rotations_.shape
        matrix = np.zeros((width, width))
        for start in range(0, width, group):
            part = slice(start, start + group)
            matrix[part, self.order_[part]] = self.rotations_[part, : width - start].T
        return matrix
