"""The lasso readout of some published protocols: minimise NMSE + λ ‖W‖₁.

The weights are those of the features as measured, not of the standardized ones.
"""

from collections.abc import Sequence

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.readout.design import Design


def lasso_path(design: Design, strengths: Sequence[float]) -> tuple[Array, Array]:
    from sklearn.linear_model import LassoLars

    gain = np.where(design.gain > 0, design.gain, np.inf)
    models = (
        LassoLars(strength / 2, fit_intercept=False, max_iter=10**5).fit(
            design.z / gain, design.targets
        )
        for strength in strengths
    )
    weights = np.array([np.atleast_2d(model.coef_) / gain for model in models])
    return weights, np.tile(design.prior, (len(strengths), 1))
