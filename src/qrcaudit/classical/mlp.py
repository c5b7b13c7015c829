"""A multilayer perceptron: one layer of rectified units, trained by Adam.

It minimises the summed loss plus alpha ‖W‖² / 2: the cross-entropy of a softmax for classes, and
half the squared error for values. The loop is written out because, at this size, scikit-learn's
spends most of its time outside the arithmetic. Arrays hold one row of data in each column, and a
last line of ones carries the biases.
"""

import math
from typing import Any, Self

import numpy as np

from qrcaudit.classical.base import Classifier, Model, Regressor, dense_cost
from qrcaudit.core.fitting import Array

_BATCH = 320
_MOMENTUM, _SQUARES = 0.9, 0.99  # Adam's two rates of decay
_SETTLING = 0.4  # the share of the steps over which the learning rate falls to zero


class Perceptron(Model):
    _softmax: bool
    _fewest_steps: int

    def __init__(
        self,
        hidden: int = 96,
        alpha: float = 0.5,
        input_scale: float = 2.0,
        learning_rate: float = 0.04,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.alpha = alpha
        self.input_scale = input_scale
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _fit(self, x: Array, targets: Array) -> Self:
        """`targets` is (outputs, rows), in single precision."""
        self._check_counts("hidden")
        self._check_numbers("input_scale", "learning_rate")
        self._check_numbers("alpha", zero=True)
        u = self.input_scale * self._learn_inputs(x)
        rows = np.column_stack([u, np.ones(len(u))]).astype(np.float32)
        layers = self._train(rows, targets)
        self.coefs_ = [layer[:, :-1].T.astype(float) for layer in layers]
        self.intercepts_ = [layer[:, -1].astype(float) for layer in layers]
        self.cost_ = dense_cost(
            sum(layer.size for layer in self.coefs_), sum(map(len, self.intercepts_))
        )
        return self

    def _train(self, rows: Array, targets: Array) -> tuple[Array, Array]:
        rng = self._stream("network")
        inputs, penalty = rows.shape[1] - 1, self.alpha / len(rows)
        network = Network(inputs, self.hidden, len(targets), penalty, rng, self._softmax)
        batches = math.ceil(len(rows) / _BATCH)
        epochs = max(45, self._fewest_steps // batches)
        mean, square = np.zeros_like(network.weights), np.zeros_like(network.weights)
        step, steps = 0, epochs * batches
        for _ in range(epochs):
            order = rng.permutation(len(rows))
            for first in range(batches):
                batch = order[first::batches]
                gradient = network.gradient(rows.take(batch, 0).T, targets.take(batch, 1))
                rate = self.learning_rate * min(1.0, (1 - step / steps) / _SETTLING)
                step += 1
                rate *= math.sqrt(1 - _SQUARES**step) / (1 - _MOMENTUM**step)
                mean += (1 - _MOMENTUM) * (gradient - mean)
                square += (1 - _SQUARES) * (gradient * gradient - square)
                network.weights -= rate * mean / (np.sqrt(square) + 1e-8)
            if not self._softmax:  # in a long run, idle units decay into slow subnormal numbers
                for vector in (network.weights, mean, square):
                    vector[np.abs(vector) < 1e-25] = 0
        return network.layers(network.weights)

    def _scores(self, X: Any) -> Array:
        u = self.input_scale * self._inputs(X)
        hidden = u @ self.coefs_[0]
        hidden += self.intercepts_[0]
        return np.maximum(hidden, 0.0, out=hidden) @ self.coefs_[1] + self.intercepts_[1]


class Mlp(Perceptron, Classifier):
    _revision = 2
    _softmax, _fewest_steps = True, 220

    def fit(self, X: Any, y: Any) -> Self:
        x, labels = self._learn_classes(X, y)
        return self._fit(x, np.eye(len(self.classes_), dtype=np.float32)[:, labels])


class MlpRegressor(Perceptron, Regressor):
    _softmax, _fewest_steps = False, 2000  # values go on gaining long after classes have settled

    def fit(self, X: Any, y: Any) -> Self:
        x, targets = self._learn_values(X, y)
        return self._fit(x, np.ascontiguousarray(targets.T, np.float32))


class Network:
    """Both layers' weights as one vector, so that a step of Adam is a few operations."""

    def __init__(
        self,
        inputs: int,
        hidden: int,
        outputs: int,
        penalty: float,
        rng: np.random.Generator,
        softmax: bool = True,
    ) -> None:
        self.hidden, self.split = hidden, hidden * (inputs + 1)
        self.softmax = softmax
        size = self.split + outputs * (hidden + 1)
        self.weights = rng.uniform(-1, 1, size).astype(np.float32)
        for layer in self.layers(self.weights):
            layer *= math.sqrt(6 / sum(layer.shape))  # Glorot's range
        self.penalty = np.full_like(self.weights, penalty)
        for layer in self.layers(self.penalty):
            layer[:, -1] = 0

    def layers(self, vector: Array) -> tuple[Array, Array]:
        """Views of the two layers, each (units, incoming weights and then the bias)."""
        first, second = vector[: self.split], vector[self.split :]
        return first.reshape(self.hidden, -1), second.reshape(-1, self.hidden + 1)

    def gradient(self, u: Array, targets: Array) -> Array:
        """Of the mean loss over a batch, plus the penalty."""
        first, second = self.layers(self.weights)
        units = np.empty((self.hidden + 1, u.shape[1]), np.float32)
        np.matmul(first, u, out=units[:-1])
        units[-1] = 1
        active = (units > 0).astype(np.float32)
        units *= active
        error = second @ units
        if self.softmax:
            error -= error.max(axis=0)
            np.exp(np.maximum(error, -30, out=error), out=error)  # subnormal numbers are slow
            error /= error.sum(axis=0)
        error -= targets
        # A matrix product over a single output is several times slower than broadcasting.
        active *= second.T @ error if len(error) > 1 else second.T * error
        gradient = np.concatenate([active[:-1] @ u.T, error @ units.T], axis=None)
        return gradient / u.shape[1] + self.penalty * self.weights
