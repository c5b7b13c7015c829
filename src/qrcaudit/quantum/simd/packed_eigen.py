"""Eigenvectors of many small density matrices at once, as packed tensors.

Jacobi's method has no pivots, so every lane takes the same path: each rotation zeroes one
off-diagonal element, and sweeps over all of them repeat until none is left.
"""

from typing import Any

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.simd.packed import empty
from qrcaudit.quantum.simd.packed_element import (
    LANES,
    PACK,
    add_product,
    jacobi_rotation,
    load,
    scale,
    store,
    times_real,
    zero,
)

_MAX_SWEEPS = 40


@inline
def _rotate(
    array: Array, first: int, second: int, sign_u: float, sign_v: float, cos: Any, sin: Any
) -> None:
    """(u, v) → (c u - s* v, s u + c v). A sign of -1 marks an element stored as its conjugate."""
    u, v = scale(load(array, first), 1.0, sign_u), scale(load(array, second), 1.0, sign_v)
    rotated = add_product(times_real(u, cos), scale(sin, -1.0, 1.0), v)
    store(array, first, scale(rotated, 1.0, sign_u))
    store(array, second, scale(add_product(times_real(v, cos), sin, u), 1.0, sign_v))


@kernel
def _eigenvectors(matrices: Array, out: Array, work: Array) -> None:
    """Cyclic Jacobi rotations on the upper triangle. A converged lane turns by exactly nothing.

    `work` holds one group's matrix, then its eigenvectors as rows, with padded rows.
    """
    groups, size, kept = out.shape[:3]
    line = (size + 1) * PACK
    vectors = size * line
    for group in range(groups):
        for p in range(size):
            for q in range(size):
                source = ((group * size + p) * size + q) * PACK
                store(work, p * line + q * PACK, load(matrices, source))
                store(work, vectors + p * line + q * PACK, zero())
            for lane in range(LANES):
                work[vectors + p * (line + PACK) + lane] = 1.0
        for _ in range(_MAX_SWEEPS):
            rotated = 0
            for p in range(size):
                for q in range(p + 1, size):
                    row_p, row_q, column_p, column_q = p * line, q * line, p * PACK, q * PACK
                    cos, sin, first, second, rotates = jacobi_rotation(
                        load(work, row_p + column_p),
                        load(work, row_p + column_q),
                        load(work, row_q + column_q),
                    )
                    store(work, row_p + column_q, zero())
                    if not rotates:
                        continue
                    rotated += 1
                    store(work, row_p + column_p, first)
                    store(work, row_q + column_q, second)
                    for k in range(p):
                        _rotate(work, k * line + column_p, k * line + column_q, 1.0, 1.0, cos, sin)
                    for k in range(p + 1, q):
                        _rotate(work, row_p + k * PACK, k * line + column_q, -1.0, 1.0, cos, sin)
                    for k in range(q + 1, size):
                        _rotate(work, row_p + k * PACK, row_q + k * PACK, -1.0, -1.0, cos, sin)
                    for k in range(size):
                        place = vectors + k * PACK
                        _rotate(work, place + row_p, place + row_q, 1.0, 1.0, cos, sin)
            if rotated == 0:
                break
        for lane in range(LANES):
            for p in range(size):
                value, rank = work[p * (line + PACK) + lane], 0
                for q in range(size):
                    rival = work[q * (line + PACK) + lane]
                    rank += (rival > value) | ((rival == value) & (q < p))
                for k in range(size * (rank < kept)):
                    place = vectors + p * line + k * PACK + lane
                    out[group, k, rank, lane] = work[place]
                    out[group, k, rank, LANES + lane] = work[place + LANES]


def leading_eigenvectors(matrices: Array, count: int) -> Array:
    """The first `count` eigenvectors, as columns, of density matrices."""
    groups, size = matrices.shape[:2]
    out = empty(groups, size, count)
    _eigenvectors(matrices.ravel(), out, empty(2, size, size + 1).ravel())
    return out
