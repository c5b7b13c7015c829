"""Linear algebra on many small complex tensors at once, one row of data to a vector lane.

A packed tensor has shape (groups, ..., PACK). Its last axis holds one element of LANES rows: their
real parts, then their imaginary parts. A tensor with one group is shared by all groups. BLAS and
LAPACK spend longer on the call than on the arithmetic at these sizes.
"""

import math
from functools import lru_cache

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engines.jit import kernel
from qrcaudit.quantum.engines.packed_element import (
    LANES,
    PACK,
    add_product,
    jacobi_rotation,
    load,
    scale,
    store,
    zero,
)

_MAX_SWEEPS = 40


@kernel
def _multiply(a: Array, b: Array, out: Array, table: Array, sizes: Array, sign: float) -> None:
    """Matrix products in tiles of 2 by 2, with every offset taken from `_layout`'s table."""
    rows, columns, inner = sizes[0], sizes[1], sizes[2]
    step_a = sizes[3] * (len(a) > sizes[3])
    step_b = sizes[4] * (len(b) > sizes[4])
    for group in range(len(out) // sizes[5]):
        for i in range(0, rows, 2):
            a0, a1 = group * step_a + table[i, 0], group * step_a + table[i + 1, 0]
            out0, out1 = group * sizes[5] + table[i, 1], group * sizes[5] + table[i + 1, 1]
            for j in range(rows, columns, 2):
                b0, b1 = group * step_b + table[j, 0], group * step_b + table[j + 1, 0]
                c00 = c01 = c10 = c11 = zero()
                for k in range(columns, inner):
                    along_a, along_b = table[k, 0], table[k, 1]
                    x0 = scale(load(a, a0 + along_a), 1.0, sign)
                    x1 = scale(load(a, a1 + along_a), 1.0, sign)
                    y0, y1 = load(b, b0 + along_b), load(b, b1 + along_b)
                    c00, c01 = add_product(c00, x0, y0), add_product(c01, x0, y1)
                    c10, c11 = add_product(c10, x1, y0), add_product(c11, x1, y1)
                left, right = table[j, 1], table[j + 1, 1]
                store(out, out0 + left, c00)
                store(out, out0 + right, c01)
                store(out, out1 + left, c10)
                store(out, out1 + right, c11)


@kernel
def _diagonalize(a: Array, vectors: Array, size: int) -> None:
    """Cyclic Jacobi rotations, in place. A lane that has converged turns by exactly nothing."""
    line = size * PACK
    for start in range(0, len(a), size * line):
        for _ in range(_MAX_SWEEPS):
            turned = 0
            for p in range(size):
                for q in range(p + 1, size):
                    pp, qq = start + p * (line + PACK), start + q * (line + PACK)
                    pq = start + p * line + q * PACK
                    c, s, first, second, turns = jacobi_rotation(
                        load(a, pp), load(a, pq), load(a, qq)
                    )
                    store(a, pp, first)
                    store(a, qq, second)
                    store(a, pq, zero())
                    store(a, start + q * line + p * PACK, zero())
                    if not turns:
                        continue
                    turned += 1
                    back = scale(s, -1.0, 1.0)
                    for k in range(size):
                        kp, kq = start + k * line + p * PACK, start + k * line + q * PACK
                        u, v = load(vectors, kp), load(vectors, kq)
                        store(vectors, kp, add_product(add_product(zero(), c, u), back, v))
                        store(vectors, kq, add_product(add_product(zero(), c, v), s, u))
                        if k in (p, q):
                            continue
                        u, v = load(a, kp), load(a, kq)
                        first = add_product(add_product(zero(), c, u), back, v)
                        second = add_product(add_product(zero(), c, v), s, u)
                        store(a, kp, first)
                        store(a, kq, second)
                        store(a, start + p * line + k * PACK, scale(first, 1.0, -1.0))
                        store(a, start + q * line + k * PACK, scale(second, 1.0, -1.0))
            if turned == 0:
                break


@kernel
def _select(diagonal: Array, vectors: Array, out: Array) -> None:
    """Copy each lane's columns of `vectors` in order of falling eigenvalue, while they fit."""
    groups, size, kept = out.shape[:3]
    for group in range(groups):
        for lane in range(LANES):
            for column in range(size):
                value = diagonal[group, column, column, lane]
                rank = 0
                for other in range(size):
                    rival = diagonal[group, other, other, lane]
                    rank += (rival > value) | ((rival == value) & (other < column))
                if rank < kept:
                    for k in range(size):
                        out[group, k, rank, lane] = vectors[group, k, column, lane]
                        out[group, k, rank, LANES + lane] = vectors[group, k, column, LANES + lane]


def _empty(*shape: int) -> Array:
    """A packed tensor that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * PACK
    buffer = np.empty(size + LANES)
    skip = -buffer.ctypes.data // 8 % LANES
    return buffer[skip : skip + size].reshape(*shape, PACK)


def pack(values: Array) -> Array:
    """Complex (rows, ...) as a packed tensor. Copies of the last row fill the last group."""
    groups = -(-len(values) // LANES)
    rows = np.minimum(np.arange(groups * LANES), len(values) - 1)
    lanes = np.moveaxis(values[rows].reshape(groups, LANES, *values.shape[1:]), 1, -1)
    out = _empty(*lanes.shape[:-1])
    out[..., :LANES], out[..., LANES:] = lanes.real, lanes.imag
    return out


def constant(value: Array) -> Array:
    """One tensor for all rows."""
    out = _empty(1, *value.shape)
    out[..., :LANES], out[..., LANES:] = value.real[..., None], value.imag[..., None]
    return out


def real_parts(tensor: Array) -> Array:
    """The real parts, as (groups * LANES, ...)."""
    return np.moveaxis(tensor[..., :LANES], -1, 1).reshape(-1, *tensor.shape[1:-1])


@lru_cache(maxsize=4096)
def _layout(
    spec: str, shape_a: tuple[int, ...], shape_b: tuple[int, ...]
) -> tuple[Array, Array, tuple[int, ...]]:
    """A contraction as a matrix product: offsets of its rows, columns and summed terms."""
    a, b, out = spec.replace("*", "").replace("->", ",").split(",")
    extent = dict(zip(a + b, shape_a + shape_b, strict=True))

    def volume(indices: str) -> int:
        return PACK * math.prod(extent[index] for index in indices)

    def offsets(first: str, second: str) -> Array:
        table = np.zeros((1, 2), dtype=np.intp)
        for index in (index for index in first if index in second):
            strides = [volume(tensor.partition(index)[2]) for tensor in (first, second)]
            table = (table[:, None] + np.outer(np.arange(extent[index]), strides)).reshape(-1, 2)
        return table

    # An odd count repeats its last entry, so that the tiles need no edge case.
    rows, columns = (
        np.vstack([table, table[-1:]]) if len(table) % 2 else table
        for table in (offsets(a, out), offsets(b, out))
    )
    parts = [rows, columns, offsets(a, b)]
    sizes = [*np.cumsum([len(part) for part in parts]), volume(a), volume(b), volume(out)]
    return np.vstack(parts), np.array(sizes, dtype=np.intp), tuple(extent[index] for index in out)


def contract(spec: str, a: Array, b: Array) -> Array:
    """Like `einsum` for each row, with each index written twice. "ij*,ik->jk" conjugates `a`."""
    table, sizes, shape = _layout(spec, a.shape[1:-1], b.shape[1:-1])
    out = _empty(max(len(a), len(b)), *shape)
    _multiply(a.ravel(), b.ravel(), out.ravel(), table, sizes, -1.0 if "*" in spec else 1.0)
    return out


def leading_eigenvectors(matrices: Array, count: int) -> Array:
    """The first `count` eigenvectors, as columns, of density matrices. Overwrites its input."""
    groups, size = matrices.shape[:2]
    vectors, out = _empty(groups, size, size), _empty(groups, size, count)
    vectors.fill(0.0)
    vectors.reshape(groups, -1, PACK)[:, :: size + 1, :LANES] = 1.0
    _diagonalize(matrices.ravel(), vectors.ravel(), size)
    _select(matrices, vectors, out)
    return out
