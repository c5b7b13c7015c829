"""The softmax readout: minimise −(1/n) Σ_i ln softmax(W z_i + b)[y_i] + λ ‖W‖².

This is scikit-learn's multinomial logistic regression with C = 1 / (2 n λ). The path runs from
strong to weak penalties, each starting at the last one's solution. L-BFGS works on whitened
features in single precision, preconditioned by the Hessian's block for each class.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from qrcaudit.core.fitting import Array
from qrcaudit.readout.design import Design

STRENGTHS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7)

_TOLERANCE = 1e-6  # on the decrease of the objective that a full step still promises
_ROUNDS = 8
_DAMPING = 1e-3  # of a block's mean eigenvalue, for the directions that the sample misses
_STEPS = 30  # between two computations of the preconditioner
_ROWS_PER_FEATURE = 8  # that estimate a class's block of the Hessian


def softmax_path(design: Design, strengths: Sequence[float]) -> tuple[Array, Array]:
    """Weights (strengths, classes, width) and intercepts (strengths, classes)."""
    values, vectors = design.spectrum
    variances = values + 1e-6  # the floor keeps the penalty on faint directions moderate
    whiten = vectors / np.sqrt(variances)
    solver = _Solver(design.unweighted() @ whiten, design)
    solutions = {}
    lead_in = [strength for strength in STRENGTHS if strength > min(strengths)]
    for strength in sorted({*lead_in, *strengths}, reverse=True):
        solutions[strength] = solver.solve(np.append(strength / variances, 0.0))
    path = np.stack([solutions[strength] for strength in strengths])
    return path[:, :, :-1] @ whiten.T, path[:, :, -1]


class _Solver:
    """Holds the weights (classes, features + 1) and their logits from one penalty to the next."""

    def __init__(self, features: Array, design: Design) -> None:
        (rows, width), labels, prior = features.shape, design.labels, design.prior
        self.row_weights = np.ones(rows) if design.weights is None else design.weights
        self.x = np.ones((rows, width + 1), np.float32)
        self.x[:, :-1] = features
        self.truth = (labels, np.arange(rows))
        self.weights = np.zeros((len(prior), width + 1))
        self.weights[:, -1] = np.log(np.maximum(prior, 1e-9))
        self.logits = np.repeat(self.weights[:, -1:], rows, axis=1)

    def solve(self, penalty: Array) -> Array:
        for _ in range(_ROUNDS):
            if self._descend(penalty):
                break
        return self.weights

    def _descend(self, penalty: Array) -> bool:
        """One run of L-BFGS with a fresh preconditioner; whether it converged."""
        loss, probabilities = self._objective(self.weights, self.logits, penalty)
        inverse = self._inverse_blocks(probabilities, penalty)
        gradient = self._gradient(probabilities, penalty)
        history: deque[tuple[Array, Array, float]] = deque(maxlen=12)
        for _ in range(_STEPS):
            direction = _direction(gradient, history, inverse)
            slope = float(np.vdot(gradient, direction))
            if -slope < _TOLERANCE:
                return True
            change = np.ascontiguousarray((self.x @ direction.T.astype(np.float32)).T, float)
            for length in 0.5 ** np.arange(30):
                weights, logits = self.weights + length * direction, self.logits + length * change
                new_loss, probabilities = self._objective(weights, logits, penalty)
                if new_loss <= loss + 1e-4 * length * slope:
                    break
            else:
                return True  # single precision resolves no further decrease
            self.weights, self.logits, loss = weights, logits, new_loss
            previous, gradient = gradient, self._gradient(probabilities, penalty)
            step, difference = length * direction, gradient - previous
            if (curvature := float(np.vdot(step, difference))) > 0:
                history.append((step, difference, curvature))
        return False

    def _objective(self, weights: Array, logits: Array, penalty: Array) -> tuple[float, Array]:
        shifted = logits - logits.max(axis=0)
        # The floor keeps slow subnormal numbers out of the single-precision products.
        probabilities = np.exp(np.maximum(shifted, -40.0))
        total = probabilities.sum(axis=0)
        probabilities /= total
        loss = np.mean(self.row_weights * (np.log(total) - shifted[self.truth]))
        loss += np.sum(penalty * weights**2)
        return float(loss), probabilities

    def _gradient(self, probabilities: Array, penalty: Array) -> Array:
        errors = probabilities.astype(np.float32)
        errors[self.truth] -= 1
        errors *= self.row_weights.astype(np.float32)
        return errors @ self.x / len(self.x) + 2 * penalty * self.weights

    def _inverse_blocks(self, probabilities: Array, penalty: Array) -> Array:
        rows, width = self.x.shape
        inverse = np.empty((len(probabilities), width, width), np.float32)
        curvatures = self.row_weights * probabilities * (1 - probabilities)
        for block, curvature in zip(inverse, curvatures, strict=True):
            # Systematic sampling in proportion to the curvature: most rows have next to none.
            share = max(curvature.sum() / (_ROWS_PER_FEATURE * width), 1e-30)
            counts = np.diff(np.floor(np.cumsum(curvature) / share + 0.5), prepend=0.0)
            chosen = np.flatnonzero(counts)
            weighted = self.x[chosen]
            weighted *= np.sqrt(share * counts[chosen, None] / rows).astype(np.float32)
            hessian = (weighted.T @ weighted).astype(float)
            hessian.flat[:: width + 1] += 2 * penalty + _DAMPING * hessian.trace() / width + 1e-9
            lower = lapack.dpotri(lapack.dpotrf(hessian.T, lower=True)[0], lower=True)[0]
            block[:] = lower + lower.T
            block.flat[:: width + 1] /= 2
        return inverse


def _direction(
    gradient: Array, history: Sequence[tuple[Array, Array, float]], inverse: Array
) -> Array:
    """The two-loop recursion of L-BFGS."""
    direction = -gradient
    shares = []
    for step, difference, curvature in reversed(history):
        shares.append(np.vdot(step, direction) / curvature)
        direction -= shares[-1] * difference
    direction = _precondition(direction, inverse)
    if history:
        _, difference, curvature = history[-1]
        direction *= curvature / np.vdot(difference, _precondition(difference, inverse))
    for (step, difference, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(difference, direction) / curvature) * step
    return direction


def _precondition(vector: Array, inverse: Array) -> Array:
    """Among weights that sum to zero over the classes, as the optimum's do."""
    centred = (vector - vector.mean(axis=0)).astype(np.float32)
    result = (inverse @ centred[:, :, None])[:, :, 0].astype(float)
    return result - result.mean(axis=0)
