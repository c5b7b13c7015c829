"""The linear-equivalence gate: do two feature maps span the same space?

If Z_q = Z_c T for an invertible T, a linear readout can reach the same predictors on both, and
any difference in score comes from the penalty, not from the features.
"""

from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array

ROWS_PER_FEATURE = 10
# Features are stored in single precision, so weaker directions are rounding error.
_NULL_DIRECTION = 1e-5


@dataclass(frozen=True)
class Equivalence:
    """Residual ratios ‖Z − Z' T‖ / ‖Z‖ on held-out rows, in both directions."""

    forward: float
    reverse: float
    ranks: tuple[int, int]

    def closed(self, threshold: float) -> bool:
        return self.ranks[0] == self.ranks[1] and max(self.forward, self.reverse) <= threshold


def held_out_gate(first: tuple[Array, Array], second: tuple[Array, Array]) -> Equivalence | None:
    """Compare two (training, validation) pairs of features. None if the rows are too few.

    Both are whitened first: otherwise a label that lives in a low-variance direction could
    differ between them without showing in the residual.
    """
    rows = min(len(first[0]), len(second[0]))
    a_train, a_held = _whiten(first[0][:rows], first[1])
    b_train, b_held = _whiten(second[0][:rows], second[1])
    # Unequal ranks leave the gate open whatever the residuals, so the lesser one sets the need.
    if rows < ROWS_PER_FEATURE * min(a_train.shape[1], b_train.shape[1]):
        return None
    # Whitened training columns are orthonormal, so least squares is a product.
    overlap = b_train.T @ a_train
    return Equivalence(
        residual_ratio(a_held, b_held @ overlap),
        residual_ratio(b_held, a_held @ overlap.T),
        (a_train.shape[1], b_train.shape[1]),
    )


def _whiten(train: Array, held: Array) -> tuple[Array, Array]:
    centre = train.mean(axis=0, dtype=float)
    left, values, right = np.linalg.svd(train - centre, full_matrices=False)
    kept = values > _NULL_DIRECTION * values[0]
    return left[:, kept], (held - centre) @ (right[kept].T / values[kept])


def residual_ratio(target: Array, fitted: Array) -> float:
    size = float(np.linalg.norm(target))
    return float(np.linalg.norm(target - fitted)) / size if size else 0.0
