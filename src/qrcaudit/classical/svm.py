"""scikit-learn's support vector machines with the kernel exp(−gamma ‖u − u'‖²).

The classifier trains a machine f_cd for each pair of classes. Class c scores min_d f_cd, its worst
margin: that picks the class that wins all its pairs, as voting does, and unlike a count of votes it
says how sure the choice is, which log-loss needs.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR

from qrcaudit.classical.base import Classifier, Regressor, gaussian_kernel, in_blocks
from qrcaudit.core.fitting import Array, Cost

PRECOMPUTED_ROWS = 5000  # 200 MB
_SVR_ROWS = (1000, 4000)  # that a machine sees, with many targets and with one
_SVR_STEPS = 12  # of the solver, for each row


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
                kernel = in_blocks(lambda rows: gaussian_kernel(rows, u, self.gamma), u, len(u))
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

    def _scores(self, X: Any) -> Array:
        u = self._inputs(X)
        values = len(self.support_vectors_) + len(self.classes_) ** 2
        return in_blocks(self._worst_margins, u, values)

    def _worst_margins(self, u: Array) -> Array:
        kernel = gaussian_kernel(self.support_vectors_, u, self.gamma)
        ends = np.cumsum(self.n_support_)
        # parts[c, k] is what class c's vectors add to its machine against its k-th opponent.
        spans = map(slice, ends - self.n_support_, ends)
        parts = np.stack([self.dual_coef_[:, span] @ kernel[span] for span in spans])
        first, second = np.triu_indices(len(ends), 1)
        margins = parts[first, second - 1] + parts[second, first] + self.intercept_[:, None]
        parts[first, second - 1], parts[second, first] = margins, -margins
        return parts.min(axis=1).T


@dataclass(eq=False, repr=False)
class RbfSvr(Regressor):
    """A machine for each target, which ignores errors within `epsilon` standard deviations.

    The solver's time grows with the square of the rows and with C, so rows and steps are bounded.
    """

    C: float = 10.0
    gamma: float = 0.5
    epsilon: float = 0.03
    random_state: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        x, targets = self._learn_values(X, y)
        self._check_numbers("C", "gamma")
        self._check_numbers("epsilon", zero=True)
        u, outputs = self._learn_inputs(x), targets.shape[1]
        most = max(_SVR_ROWS[0], int(_SVR_ROWS[1] / math.sqrt(outputs)))
        rows = np.sort(self._stream("rows").permutation(len(u))[:most])
        u, targets = u[rows], targets[rows]
        kernel = in_blocks(lambda block: gaussian_kernel(block, u, self.gamma), u, len(u))
        steps = _SVR_STEPS * max(len(u), _SVR_ROWS[0])
        machine = SVR(kernel="precomputed", C=self.C, epsilon=self.epsilon, max_iter=steps)
        weights, self.intercept_ = np.zeros((len(u), outputs)), np.empty(outputs)
        with config_context(assume_finite=True), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            for at, target in enumerate(targets.T):
                machine.fit(kernel, target)
                weights[machine.support_, at] = machine.dual_coef_[0]
                self.intercept_[at] = machine.intercept_[0]
        used = weights.any(axis=1)
        self.support_vectors_, self.dual_coef_ = u[used], weights[used]
        values = self.support_vectors_.size + self.dual_coef_.size
        self.cost_ = Cost(operations=2.0 * (values + int(used.sum())), memory=8.0 * values)
        return self

    def _scores(self, X: Any) -> Array:
        def scores(u: Array) -> Array:
            return gaussian_kernel(u, self.support_vectors_, self.gamma) @ self.dual_coef_

        return in_blocks(scores, self._inputs(X), len(self.dual_coef_) + 1) + self.intercept_
