"""What an Ising engine is asked to simulate.

    H = Σ_{i<j} J_ij Z_i Z_j + Σ h_i X_i + Σ b_i Z_i

With depth L and dt = t / L, a layer is exp(-i dt (ZZ and Z terms)), then RX(2 h dt) on every
qubit, then the noise.

Inputs are angles of shape (rows, uploads, rounds, qubits). Upload u acts just before layer u,
so `uploads` is 1, or the depth when data is re-uploaded. Its rounds alternate RY and RZ, RY
first. The first upload acts on |0...0>, which makes the initial state a product state.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.problem import Request


@dataclass(frozen=True, eq=False)
class Problem(Request):
    """One circuit at one probe time."""

    couplings: Array  # (qubits, qubits), strictly upper triangular, with g multiplied in
    fields: Array
    longitudinal: Array
    time: float
    depth: int | None  # None is exact evolution
    uploads: int = 1
    rounds: int = 1

    @property
    def is_open_chain(self) -> bool:
        return not np.triu(self.couplings, 2).any()

    def _first_terms(self, count: int) -> dict[str, Any]:
        local = {"fields": self.fields[:count], "longitudinal": self.longitudinal[:count]}
        return {"couplings": self.couplings[:count, :count], **local}


def product_states(angles: Array) -> Array:
    """Each qubit's amplitudes after the first upload, shape (rows, qubits, 2)."""
    zero = np.ones((len(angles), angles.shape[3]), dtype=complex)
    one = np.zeros_like(zero)
    for index in range(angles.shape[2]):
        half = angles[:, 0, index] / 2
        if index % 2:
            zero, one = zero * np.exp(-1j * half), one * np.exp(1j * half)
        else:
            cos, sin = np.cos(half), np.sin(half)
            zero, one = cos * zero - sin * one, sin * zero + cos * one
    return np.stack([zero, one], axis=-1)


def bloch_vectors(angles: Array) -> Array:
    """Each qubit's (x, y, z) after the first upload, shape (rows, qubits, 3)."""
    first = angles[:, 0, 0]
    x, y, z = np.sin(first), np.zeros_like(first), np.cos(first)
    for index in range(1, angles.shape[2]):
        cos, sin = np.cos(angles[:, 0, index]), np.sin(angles[:, 0, index])
        if index % 2:
            x, y = cos * x - sin * y, sin * x + cos * y
        else:
            z, x = cos * z - sin * x, sin * z + cos * x
    return np.stack([x, y, z], axis=-1)
