"""Any number of training rows, reduced to a few that give a ridge readout the same answer.

If R is the triangular factor of the centred matrix [features, labels] of n rows, then the 2k rows
mean ± R √(k/n) have the same means and covariances. R is updated block by block.
"""

from collections.abc import Iterable

import numpy as np

from qrcaudit.core.fitting import Array


def condensed(blocks: Iterable[Array], labels: Array) -> tuple[Array, Array]:
    factor, centre, rows = np.empty(0), np.empty(0), 0
    for block in blocks:
        joined = np.c_[block, labels[rows : rows + len(block)]]
        if not rows:
            factor, centre = np.empty((0, joined.shape[1] + 1)), joined.mean(axis=0)
        stacked = np.r_[factor, np.c_[np.ones(len(block)), joined - centre]]
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
        rows += len(block)
    spread = factor[1:, 1:] * np.sqrt((len(factor) - 1) / rows)
    few = centre + factor[0, 1:] / factor[0, 0] + np.r_[spread, -spread]
    return few[:, : -labels.shape[1]], few[:, -labels.shape[1] :]
