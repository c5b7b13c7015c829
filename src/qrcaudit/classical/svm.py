"""scikit-learn's support vector classifier with the kernel exp(−gamma ‖u − u'‖²).

It trains a machine f_cd for each pair of classes. Class c scores min_d f_cd, its worst margin:
that picks the class that wins all its pairs, as voting does, and unlike a count of votes it says
how sure the choice is, which log-loss needs.
"""

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from qrcaudit.classical.base import Classifier, in_blocks
from qrcaudit.core.fitting import Array, Cost

PRECOMPUTED_ROWS = 5000  # 200 MB


class RbfSvm(Classifier):
    """`random_state` is accepted like every baseline's, and has no effect."""

    def __init__(self, C: float = 10.0, gamma: float = 1.0, random_state: Any = None) -> None:
        self.C = C
        self.gamma = gamma
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, labels = self._learn_classes(X, y)
        self._check_numbers("C", "gamma")
        u = self._learn_inputs(x)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            # With few inputs, libsvm's own kernel rows are quicker than the whole matrix.
            if u.shape[1] > 24 and len(u) <= PRECOMPUTED_ROWS:
                kernel = in_blocks(lambda rows: self._kernel(rows, u), u, len(u))
                machine = SVC(C=self.C, kernel="precomputed").fit(kernel, labels, sample_weight)
            else:
                machine = SVC(C=self.C, gamma=self.gamma).fit(u, labels, sample_weight)
        # scikit-learn turns the signs round for two classes.
        sign = -1.0 if len(self.classes_) == 2 else 1.0
        self.support_vectors_ = u[machine.support_]
        self.dual_coef_, self.intercept_ = sign * machine.dual_coef_, sign * machine.intercept_
        self.n_support_ = machine.n_support_
        values = self.support_vectors_.size + self.dual_coef_.size
        self.cost_ = Cost(operations=2.0 * (values + len(machine.support_)), memory=8.0 * values)
        return self

    def _kernel(self, left: Array, right: Array) -> Array:
        exponent = (2 * self.gamma * left) @ right.T
        exponent -= self.gamma * np.square(left).sum(axis=1)[:, None]
        exponent -= self.gamma * np.square(right).sum(axis=1)
        return np.exp(exponent, out=exponent)

    def _scores(self, X: Any) -> Array:
        u = self._inputs(X)
        values = len(self.support_vectors_) + len(self.classes_) ** 2
        return in_blocks(self._worst_margins, u, values)

    def _worst_margins(self, u: Array) -> Array:
        kernel = self._kernel(self.support_vectors_, u)
        ends = np.cumsum(self.n_support_)
        # parts[c, k] is what class c's vectors add to its machine against its k-th opponent.
        spans = map(slice, ends - self.n_support_, ends)
        parts = np.stack([self.dual_coef_[:, span] @ kernel[span] for span in spans])
        first, second = np.triu_indices(len(ends), 1)
        margins = parts[first, second - 1] + parts[second, first] + self.intercept_[:, None]
        parts[first, second - 1], parts[second, first] = margins, -margins
        return parts.min(axis=1).T
