"""A leaky echo-state network, driven by the same input for several steps from x = 0:

    x ← (1 − leak) x + leak · tanh(A x + W u + b).

The final state is the feature vector. A is `spectral_radius` times a random orthogonal matrix,
so that number is also its norm. Every row starts afresh.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qrcaudit.classical.base import FeatureMap, orthonormal, projections
from qrcaudit.core.fitting import Array, Cost


@dataclass(eq=False, repr=False)
class EchoStateNetwork(FeatureMap):
    width: int = 36
    input_scale: float = 0.5
    spectral_radius: float = 0.5
    leak: float = 0.9
    bias: float = 0.5
    steps: int = 3
    random_state: Any = None

    def _draw(self, inputs: int) -> None:
        self._check_numbers("input_scale", "spectral_radius", "bias", zero=True)
        self._check_numbers("leak")
        self._check_counts("steps")
        if self.leak > 1:
            self._refuse("leak", "a number above 0 and at most 1")
        width = self.width
        # States are rows, so these hold the transposes of W and A.
        self.weights_ = self.input_scale * projections(self._stream("drive"), inputs, width)
        self.rotation_ = orthonormal(self._stream("recurrent"), width, width)
        self.recurrent_ = self.spectral_radius * self.rotation_
        self.biases_ = self.bias * self._stream("offset").standard_normal(width)
        self.cost_ = Cost(
            operations=2.0 * width * (inputs + (self.steps - 1) * width + 2 * self.steps),
            memory=8.0 * width * (inputs + width + 3),
        )

    def _features(self, u: Array) -> Array:
        steps = self._run(u @ self.weights_ + self.biases_, self.recurrent_)
        return deque(steps, maxlen=1)[0][0]

    def _run(self, drive: Array, recurrent: Array) -> Iterator[tuple[Array, Array]]:
        """The state and the tanh term after each step."""
        leak = float(self.leak)
        activation = np.tanh(drive)
        state = leak * activation
        yield state, activation
        for _ in range(self.steps - 1):
            activation = state @ recurrent
            activation += drive
            np.tanh(activation, out=activation)
            state = (1 - leak) * state
            state += leak * activation
            yield state, activation
