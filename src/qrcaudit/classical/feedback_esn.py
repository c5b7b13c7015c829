"""An echo-state network with trained state feedback (Ehlers, Nurdin and Soh, arXiv:2312.15141).

The input u becomes u + Vᵀ x, so the recurrent matrix A becomes M = A + W Vᵀ. V descends the
training loss of a ridge readout that is refitted at every step, subject to ‖M‖₂ ≤ c < 1, under
which the update is a contraction.

The constraint has a simple form. Let Q be an orthonormal basis of W's columns, A = ρ O with O
orthogonal, P = Oᵀ Q and S = c P Pᵀ + √(c² − ρ²) (I − P Pᵀ). The reachable, stable matrices are

    M = A + Q (K S − ρ Pᵀ)   with ‖K‖₂ ≤ 1,

so descent runs on K, and clipping its singular values restores stability exactly.
"""

import math
from typing import Any, Self

import numpy as np
from scipy.linalg import orth

from qrcaudit.classical.esn import EchoStateNetwork
from qrcaudit.core.fitting import Array

STABILITY = 0.99
_RIDGE = 1e-4  # of the readout during descent, relative to each feature's variance


class FeedbackEchoStateNetwork(EchoStateNetwork):
    """After `fit`, `feedback_` is V, (width, inputs), and `recurrent_` includes it."""

    def __init__(
        self,
        width: int = 36,
        input_scale: float = 0.5,
        spectral_radius: float = 0.3,
        leak: float = 0.9,
        bias: float = 0.5,
        steps: int = 3,
        learning_rate: float = 0.5,
        iterations: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(width, input_scale, spectral_radius, leak, bias, steps, random_state)
        self.learning_rate = learning_rate
        self.iterations = iterations

    def fit(self, X: Any, y: Any = None) -> Self:
        x, targets = self._learn_guide(X, y)
        self._check_counts("width")
        self._check_counts("iterations", optional=True)
        self._check_numbers("input_scale", "learning_rate")
        u = self._learn_inputs(x)
        self._draw(u.shape[1])
        if self.spectral_radius >= STABILITY:
            self._refuse("spectral_radius", f"a number below the stability bound {STABILITY}")
        change = self._train(u, targets.astype(np.float32))
        self.feedback_ = change @ np.linalg.pinv(self.weights_)
        self.recurrent_ = self.recurrent_ + self.feedback_ @ self.weights_
        return self

    def _train(self, u: Array, targets: Array) -> Array:
        """(M − A)ᵀ after projected descent with momentum. All matrices here are transposed."""
        radius, basis = self.spectral_radius, orth(self.weights_.T)
        image = self.rotation_ @ basis
        slack = math.sqrt(STABILITY**2 - radius**2)

        def stretch(matrix: Array) -> Array:
            return slack * matrix + (STABILITY - slack) * image @ (image.T @ matrix)

        def change(gain: Array) -> Array:
            return (stretch(gain) - radius * image) @ basis.T

        drive = (u @ self.weights_ + self.biases_).astype(np.float32)
        rng, batch = self._stream("batches"), max(1024, 4 * self.width)
        # A step costs width² a row, while feedback matters less as the network widens.
        iterations = self.iterations or min(32, max(3, 4096 // self.width))
        gain = radius / STABILITY * image  # V = 0
        velocity = np.zeros_like(gain)
        for iteration in range(iterations):
            rows = rng.choice(len(u), batch, replace=False) if len(u) > batch else slice(None)
            recurrent = (self.recurrent_ + change(gain)).astype(np.float32)
            gradient = stretch(self._gradient(drive[rows], targets[rows], recurrent) @ basis)
            velocity = 0.7 * velocity + gradient / (np.linalg.norm(gradient) or 1.0)
            rate = self.learning_rate * (1 - iteration / iterations)
            gain = _clipped(gain - 0.3 * rate * math.sqrt(gain.shape[1]) * velocity)
        return change(gain)

    def _gradient(self, drive: Array, targets: Array, recurrent: Array) -> Array:
        """The gradient in Mᵀ of half the ridge objective, by backpropagation through the steps."""
        trace = list(self._run(drive, recurrent))
        average = np.full(len(drive), 1 / len(drive), drive.dtype)
        features = trace[-1][0] - average @ trace[-1][0]
        precise = features.astype(float)
        gram = precise.T @ precise
        gram.flat[:: self.width + 1] += _RIDGE * gram.diagonal() + 1e-10
        readout = np.linalg.solve(gram, features.T @ targets).astype(drive.dtype)
        # At the readout's optimum, its own change contributes nothing to the gradient.
        back = (features @ readout - (targets - average @ targets)) @ readout.T
        back += features * (_RIDGE * np.square(readout).sum(axis=1))
        leak = float(self.leak)
        gradient = np.zeros_like(recurrent)
        for step in range(self.steps - 1, 0, -1):
            inner = leak * back * (1 - np.square(trace[step][1]))
            gradient += trace[step - 1][0].T @ inner
            if step > 1:
                back = (1 - leak) * back + inner @ recurrent.T
        return gradient

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _clipped(matrix: Array) -> Array:
    """The nearest matrix of norm at most 1, for one with no more columns than rows."""
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    return matrix @ ((vectors / np.sqrt(np.maximum(squares, 1.0))) @ vectors.T)
