"""The noiseless chain as free fermions, in plain SciPy: one Pfaffian for each feature of a row.

An idle qubit in |0> before the chain makes Z_j a correlation like Z_i Z_j. The Majorana modes are
numbered so that X_k = i γ_(2k+1) γ_(2k+2) and Z_(k-1) Z_k = i γ_(2k) γ_(2k+1).
"""

import numpy as np
from peers.static import Chain
from scipy.linalg import expm, hessenberg


def features(chain: Chain, angles: np.ndarray) -> np.ndarray:
    bonds, fields = np.zeros((2, 2 * chain.qubits))
    bonds[2::2], fields[1::2] = chain.rzz_angles, chain.rx_angles
    rzz, rx = (expm(np.diag(part, 1) - np.diag(part, -1)) for part in (bonds, fields))
    evolution = np.linalg.matrix_power(rx @ rzz, chain.depth)
    ends = [(-1, *support)[-2:] for support in chain.supports]
    spans = [slice(2 * first + 2, 2 * last + 2) for first, last in ends]
    covariances = (evolution @ _covariance(row) @ evolution.T for row in angles)
    return np.array([[_pfaffian(matrix[span, span]) for span in spans] for matrix in covariances])


def _covariance(angles: np.ndarray) -> np.ndarray:
    """Without Y, an input's only correlations are X_k and the strings Z X ... X Z."""
    x, z = np.sin(angles), np.cos(angles)
    matrix = np.zeros((2 * len(angles) + 1,) * 2)
    np.fill_diagonal(matrix[1::2, 2::2], x)
    for k, opening in enumerate([1.0, *z[:-1]]):
        matrix[2 * k, 2 * k + 1 :: 2] = np.cumprod([opening, *x[k:-1]]) * z[k:]
    return matrix - matrix.T


def _pfaffian(matrix: np.ndarray) -> float:
    """An antisymmetric matrix's Hessenberg form is tridiagonal."""
    form, rotation = hessenberg(matrix, calc_q=True, check_finite=False)
    return np.linalg.det(rotation) * np.diagonal(form, 1)[::2].prod()
