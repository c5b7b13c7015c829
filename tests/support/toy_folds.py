"""Small folds with a curved class boundary, for the readouts and the baselines."""

import numpy as np

from qrcaudit.core.fitting import Fold
from qrcaudit.targets.classes import Classes


def toy_fold(classes=3, inputs=4, train=240, validation=120, test=150, shares=None, seed=0):
    """A fold and its test labels. Each class is two opposite clusters, so no line separates it."""
    rng = np.random.default_rng(seed)
    rows = train + validation + test
    y = rng.choice(classes, rows, p=shares)
    centres = 2.5 * np.linalg.qr(rng.standard_normal((inputs, classes)))[0].T
    x = rng.choice([-1, 1], (rows, 1)) * centres[y] + 0.5 * rng.standard_normal((rows, inputs))
    end = train + validation
    return Fold(x[:train], y[:train], x[train:end], y[train:end], x[end:], Classes(classes)), y[
        end:
    ]
