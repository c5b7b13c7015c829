"""What a layer does to one qubit, as a real 4 x 4 matrix on (1, x, y, z).

The fields b commute with the couplings, so a layer is the couplings followed by one map a qubit:

    T = noise · RX(2 h dt) · RZ(2 b dt)

At time 0 no layer acts, and so no noise.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.qubits.noise import bloch_map

PAULI_MATRICES = np.array(
    [[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]]
)
NEEDS_LAYERS = "it needs a depth, not exact evolution"
_X, _Y, _Z = 1, 2, 3
_PLANES = {_X: (_Y, _Z), _Y: (_Z, _X), _Z: (_X, _Y)}


def layer_count(problem: Problem) -> int:
    return problem.depth or 1


def layer_maps(problem: Problem) -> Array:
    """Each qubit's T, shape (qubits, 4, 4)."""
    maps = np.tile(np.eye(4)[:, :, None], problem.qubits)
    if problem.time:
        rotation = 2 * problem.time / layer_count(problem)
        _rotate(maps, _Z, rotation * problem.longitudinal)
        _rotate(maps, _X, rotation * problem.fields)
        across, along, shift = bloch_map(problem.noise)
        maps[_X:_Z] *= across
        maps[_Z] = along * maps[_Z] + shift * maps[0]
    return maps.transpose(2, 0, 1)


def energies(couplings: Array, longitudinal: Array) -> Array:
    """The diagonal Σ J_ij Z_i Z_j + Σ b_i Z_i, built up one qubit at a time."""
    total = np.zeros(1)
    for qubit in reversed(range(len(longitudinal))):
        felt = longitudinal[qubit : qubit + 1]
        for coupling in couplings[qubit, :qubit:-1]:
            felt = np.concatenate([felt + coupling, felt - coupling])
        total = np.concatenate([total + felt, total - felt])
    return total


def upload(vectors: Array, angles: Array) -> None:
    """Turn `vectors` (4, ...) in place by one upload's rounds of `angles` (rounds, ...)."""
    for index, angle in enumerate(angles):
        _rotate(vectors, _Z if index % 2 else _Y, angle)


def first_upload(angles: Array) -> Array:
    """The vectors (4, ...) that rounds of `angles` (rounds, ...) make from |0>."""
    vectors = np.empty((4, *angles.shape[1:]))
    vectors[0], vectors[_Y] = 1, 0
    vectors[_Z], vectors[_X] = _cos_sin(angles[0])
    for index in range(1, len(angles)):
        _rotate(vectors, _Z if index % 2 else _Y, angles[index])
    return vectors


def maps_with_uploads(maps: Array, angles: Array, layers: int) -> Array:
    """Each layer's T followed by the next upload, if there is one.

    `angles` is (uploads, rounds, qubits, rows) and the result (layers, 4, 4, qubits, rows).
    """
    joined = np.empty((layers, 4, 4, *angles.shape[2:]))
    joined[:] = maps.transpose(1, 2, 0)[..., None]
    for layer, rounds in enumerate(angles[1:]):
        upload(joined[layer], rounds)
    return joined


def _cos_sin(angle: Array) -> tuple[Array, Array]:
    # NumPy vectorises tan but not cos and sin, so the half-angle form is several times as fast.
    tan = np.tan(0.5 * angle)
    scale = 2 / (1 + tan * tan)
    return scale - 1, scale * tan


def _rotate(vectors: Array, axis: int, angle: Array) -> None:
    cos, sin = _cos_sin(angle)
    first, second = (vectors[index] for index in _PLANES[axis])
    rotated = cos * first - sin * second
    second *= cos
    second += sin * first
    first[...] = rotated
