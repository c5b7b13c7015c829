"""The ridge readout: minimise (1/n) ‖Z W − Y‖² + λ ‖W‖².

With Zᵀ Z / n = V diag(e) Vᵀ, every λ comes from one decomposition:

    W(λ) = V diag(1 / (e + λ)) Vᵀ Zᵀ Y / n.

At λ = 0 this is the least-squares solution of least norm. The Hessian is 2 (Zᵀ Z / n + λ I).
"""

from collections.abc import Sequence

import numpy as np

from qrcaudit.core.fitting import Array, Settings
from qrcaudit.readout.design import Design

# Strongest first, so that a tie on validation rows goes to the simpler model.
STRENGTHS = (1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10)
PRECISE_STRENGTHS = (*STRENGTHS, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 1e-16)


def ridge_path(design: Design, strengths: Sequence[float]) -> tuple[Array, Array]:
    """Weights (strengths, classes, width) and intercepts (strengths, classes)."""
    values, vectors = design.spectrum
    shrunk = (design.correlation.T @ vectors) / np.add.outer(strengths, values)[:, None, :]
    return shrunk @ vectors.T, np.tile(design.prior, (len(strengths), 1))


def ridge_diagnostics(design: Design, chosen: float) -> Settings:
    """Whether the optimum is unique and was reached, at λ = 0, the chosen λ and along the grid."""
    values = design.spectrum[0]
    rank = len(values)
    largest = float(values[-1]) if rank else 0.0
    least_kept = float(values[0]) if rank else 0.0
    least = least_kept if rank == design.width else 0.0
    eps = float(np.finfo(float).eps)
    scale = float(np.linalg.norm(design.correlation)) or 1.0
    strengths = sorted({0.0, chosen, *STRENGTHS[::3]})

    path = []
    for strength, weights in zip(strengths, ridge_path(design, strengths)[0], strict=True):
        # From the features themselves, so that it also checks the decomposition.
        errors = design.z @ weights.T - design.targets
        residual = float(np.linalg.norm(errors.T @ design.z / design.rows + strength * weights))
        condition = (largest + strength) / (least + strength) if least + strength > 0 else None
        solved = condition or (largest / least_kept if rank else 1.0)
        # A direction dropped as null may still carry the root of round-off in the gradient.
        dropped = np.sqrt(8 * eps * largest) / scale if rank < design.width else 0.0
        tolerance = float(16 * eps * (design.width * solved + 1 / scale) + dropped)
        path.append(
            {
                "strength": strength,
                "least_eigenvalue": 2 * (least + strength),
                "condition": condition,
                "residual": residual / scale,
                "tolerance": tolerance,
                "stationary": residual / scale <= tolerance,
            }
        )
    return {"rank": rank, "singular_at_zero": rank < design.width, "path": path}
