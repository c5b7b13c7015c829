"""One-qubit gates for the state-vector kernel. A gate is held as its first column (α, β).

With determinant 1, it is a real rotation between two diagonals:

    diag(a, b) · RY · diag(1, a* b*)        a = α / |α|,  b = β / |β|,  tan = |β| / |α|

The diagonals merge with their neighbours, so any layer of gates costs one sweep.
"""

from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.simd.trigonometry import cos_sin

_NEAR_POLE = 1e-6  # the cosines of 40 qubits, each above this, multiply without underflow


def uploaded(angles: Array, start: Array) -> Array:
    """Columns (rows, uploads, qubits, 2): `start` (uploads, qubits, 2) after each upload."""
    rows, uploads, _, qubits = angles.shape
    columns = np.empty((rows, uploads, qubits, 2), dtype=complex)
    _upload(*cos_sin(angles, 0.5), start, columns)
    return columns


@kernel
def _upload(cosines: Array, sines: Array, start: Array, columns: Array) -> None:
    rows, uploads, rounds, qubits = cosines.shape
    for row in range(rows):
        for upload in range(uploads):
            for qubit in range(qubits):
                alpha, beta = start[upload, qubit, 0], start[upload, qubit, 1]
                a, b, c, d = alpha.real, alpha.imag, beta.real, beta.imag
                for index in range(rounds):
                    cos, sin = cosines[row, upload, index, qubit], sines[row, upload, index, qubit]
                    if index & 1:
                        a, b = cos * a + sin * b, cos * b - sin * a
                        c, d = cos * c - sin * d, cos * d + sin * c
                    else:
                        a, c = cos * a - sin * c, cos * c + sin * a
                        b, d = cos * b - sin * d, cos * d + sin * b
                columns[row, upload, qubit, 0] = complex(a, b)
                columns[row, upload, qubit, 1] = complex(c, d)


@dataclass(frozen=True)
class Rotations:
    """Gates (..., qubits), as `before`, `repeats` rotations by `tangents`, then `after`."""

    before: Array  # (..., qubits, 2), with the rotations' cosines multiplied in
    tangents: Array
    repeats: Array  # (...)
    after: Array

    @classmethod
    def of(cls, columns: Array) -> "Rotations":
        flat = np.array(columns, dtype=complex, order="C").reshape(-1, *columns.shape[-2:])
        before = np.empty(columns.shape, dtype=complex)
        tangents, repeats = np.empty(columns.shape[:-1]), np.empty(columns.shape[:-2], np.int64)
        _split(flat, before.reshape(flat.shape), tangents.reshape(len(flat), -1), repeats.ravel())
        return cls(before, tangents, repeats, flat.reshape(columns.shape))


@inline
def _polar(value: complex) -> tuple[float, complex]:
    size = np.sqrt(value.real * value.real + value.imag * value.imag)
    return size, value * (1 / size) if size > 1e-100 else 1 + 0j


@kernel
def _split(columns: Array, before: Array, tangents: Array, repeats: Array) -> None:
    """The columns are replaced by the diagonals that follow the rotations."""
    layers, qubits, _ = columns.shape
    for layer in range(layers):
        halved = 0  # near a pole of the tangent, the layer is two half rotations
        for qubit in range(qubits):
            alpha = columns[layer, qubit, 0]
            halved |= abs(alpha.real) + abs(alpha.imag) < _NEAR_POLE
        repeats[layer] = 1 + halved
        for qubit in range(qubits):
            cos, a = _polar(columns[layer, qubit, 0])
            sin, b = _polar(columns[layer, qubit, 1])
            scale = (1 + cos) / 2 if halved else cos
            tangents[layer, qubit] = sin / (cos + halved)
            before[layer, qubit, 0], before[layer, qubit, 1] = scale, scale * (a * b).conjugate()
            columns[layer, qubit, 0], columns[layer, qubit, 1] = a, b
