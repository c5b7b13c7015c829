"""scikit-learn's multilayer perceptron: one layer of rectified units under a softmax."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from qrcaudit.classical.base import Classifier, dense_cost
from qrcaudit.core.fitting import Array


class Mlp(Classifier):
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

    def fit(self, X: Any, y: Any) -> Self:
        x, labels = self._learn_classes(X, y)
        self._check_counts("hidden")
        self._check_numbers("input_scale", "learning_rate")
        self._check_numbers("alpha", zero=True)
        u = (self.input_scale * self._learn_inputs(x)).astype(np.float32)
        batches = math.ceil(len(u) / 320)
        batch = math.ceil(len(u) / batches)
        epochs = max(36, 150 // batches)
        network = MLPClassifier(
            hidden_layer_sizes=(self.hidden,),
            alpha=self.alpha * batch / len(u),  # scikit-learn divides it by the batch's size
            batch_size=batch,
            beta_2=0.99,
            warm_start=True,
            n_iter_no_change=10**6,
            random_state=np.random.RandomState(self._stream("network").integers(2**31)),
        )
        # Adam has no schedule there, so a second, slower fit lets the weights settle.
        with warnings.catch_warnings(), config_context(assume_finite=True):
            warnings.simplefilter("ignore", ConvergenceWarning)
            # It swallows Ctrl-C with a warning, and would hand back a half-trained network.
            warnings.filterwarnings("error", "Training interrupted")
            for length, slowing in ((epochs, 1.0), (epochs // 4, 0.15)):
                network.max_iter = length
                network.learning_rate_init = slowing * self.learning_rate
                try:
                    network.fit(u, labels)
                except UserWarning as warning:
                    if isinstance(warning.__context__, KeyboardInterrupt):
                        raise warning.__context__ from None
                    raise
        self.coefs_, self.intercepts_ = network.coefs_, network.intercepts_
        self.cost_ = dense_cost(
            sum(layer.size for layer in self.coefs_), sum(map(len, self.intercepts_))
        )
        return self

    def _scores(self, X: Any) -> Array:
        u = self.input_scale * self._inputs(X)
        hidden = np.maximum(u @ self.coefs_[0] + self.intercepts_[0], 0.0)
        logits = hidden @ self.coefs_[1] + self.intercepts_[1]
        return np.hstack([np.zeros_like(logits), logits]) if len(self.classes_) == 2 else logits
