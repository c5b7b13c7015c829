"""The lasso readout of some published protocols: minimise NMSE + λ ‖W‖₁.

W maps the features as measured to the target in its own unit. Neither is standardized.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LassoLars

from qrcaudit.core.fitting import Array
from qrcaudit.readout.design import Design


def lasso_path(design: Design, strengths: Sequence[float]) -> tuple[Array, Array]:
    gain = np.where(design.gain > 0, design.gain, np.inf)
    units = np.broadcast_to(design.target.scale, design.prior.shape)

    def solved(strength: float, column: Array) -> Array:
        model = LassoLars(strength / 2, fit_intercept=False, max_iter=10**5)
        return np.asarray(model.fit(design.z / gain, column).coef_ / gain)

    columns = list(zip(units, design.targets.T, strict=True))
    weights = [
        [solved(strength * unit, column) for unit, column in columns] for strength in strengths
    ]
    return np.array(weights), np.tile(design.prior, (len(strengths), 1))
