"""Linear algebra on many small complex tensors at once, one row of data to a vector lane.

A packed tensor has shape (groups, ..., PACK). Its last axis holds one element of LANES rows: their
real parts, then their imaginary parts. A tensor with one group is shared by all groups. BLAS and
LAPACK spend longer on the call than on the arithmetic at these sizes.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engines.jit import kernel

LANES = 8
PACK = 2 * LANES
_NEGLIGIBLE = 1e-30  # the squared size of an off-diagonal element that needs no rotation
_MAX_SWEEPS = 40

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_PAIR = ir.LiteralStructType([_VECTOR, _VECTOR])
_FUSE = ("contract",)


class _ElementType(types.Type):
    """One complex element of LANES rows, in registers."""


@register_model(_ElementType)
class _ElementModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _PAIR)


_ELEMENT = _ElementType("packed_complex")


def _halves(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Pointers to the real and imaginary vectors at an offset, in doubles, into an array."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    real = builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())
    return [real, builder.gep(real, [ir.IntType(32)(1)], source_etype=_VECTOR)]


@intrinsic
def _load(typing: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _halves(context, builder, signature, args)
        parts = [builder.load(pointer, align=8, typ=_VECTOR) for pointer in pointers]
        return cgutils.make_anonymous_struct(builder, parts)

    return _ELEMENT(array, types.intp), build


@intrinsic
def _store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for part, pointer in enumerate(_halves(context, builder, signature, args)):
            builder.store(builder.extract_value(args[2], part), pointer, align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), build


@intrinsic
def _zero(typing: Any) -> Any:
    return _ELEMENT(), lambda *_: ir.Constant(_PAIR, None)


@intrinsic
def _scale(typing: Any, value: Any, real: Any, imaginary: Any) -> Any:
    """The real and imaginary parts, each times its own number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [
            builder.fmul(builder.extract_value(args[0], part), _splat(builder, args[1 + part]))
            for part in range(2)
        ]
        return cgutils.make_anonymous_struct(builder, parts)

    return _ELEMENT(value, types.float64, types.float64), build


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    )


@intrinsic
def _add_product(typing: Any, total: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (real, imaginary), (a, b), (c, d) = (cgutils.unpack_tuple(builder, x, 2) for x in args)
        real = builder.fadd(real, builder.fmul(a, c, flags=_FUSE), flags=_FUSE)
        real = builder.fsub(real, builder.fmul(b, d, flags=_FUSE), flags=_FUSE)
        imaginary = builder.fadd(imaginary, builder.fmul(a, d, flags=_FUSE), flags=_FUSE)
        imaginary = builder.fadd(imaginary, builder.fmul(b, c, flags=_FUSE), flags=_FUSE)
        return cgutils.make_anonymous_struct(builder, [real, imaginary])

    return _ELEMENT(total, left, right), build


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
                c00 = c01 = c10 = c11 = _zero()
                for k in range(columns, inner):
                    along_a, along_b = table[k, 0], table[k, 1]
                    x0 = _scale(_load(a, a0 + along_a), 1.0, sign)
                    x1 = _scale(_load(a, a1 + along_a), 1.0, sign)
                    y0, y1 = _load(b, b0 + along_b), _load(b, b1 + along_b)
                    c00, c01 = _add_product(c00, x0, y0), _add_product(c01, x0, y1)
                    c10, c11 = _add_product(c10, x1, y0), _add_product(c11, x1, y1)
                left, right = table[j, 1], table[j + 1, 1]
                _store(out, out0 + left, c00)
                _store(out, out0 + right, c01)
                _store(out, out1 + left, c10)
                _store(out, out1 + right, c11)


@kernel
def _diagonalize(a: Array, vectors: Array, size: int, turn: Array) -> None:
    """Cyclic Jacobi rotations, in place. A lane that has converged turns by exactly nothing."""
    line = size * PACK
    for start in range(0, len(a), size * line):
        for _ in range(_MAX_SWEEPS):
            turned = 0
            for p in range(size):
                for q in range(p + 1, size):
                    pp, qq = start + p * (line + PACK), start + q * (line + PACK)
                    pq = start + p * line + q * PACK
                    _store(turn, 0, _load(a, pp))
                    _store(turn, PACK, _load(a, pq))
                    _store(turn, 2 * PACK, _load(a, qq))
                    active = 0
                    for lane in range(LANES):
                        x, y = turn[PACK + lane], turn[PACK + LANES + lane]
                        gap = 0.5 * (turn[2 * PACK + lane] - turn[lane])
                        square = x * x + y * y
                        ratio = 1.0 / (gap + math.copysign(math.sqrt(gap * gap + square), gap))
                        ratio = ratio if square > _NEGLIGIBLE else 0.0
                        active += square > _NEGLIGIBLE
                        cos = 1.0 / math.sqrt(1.0 + ratio * ratio * square)
                        turn[lane] -= ratio * square
                        turn[2 * PACK + lane] += ratio * square
                        turn[PACK + lane] = cos * ratio * x
                        turn[PACK + LANES + lane] = cos * ratio * y
                        turn[3 * PACK + lane] = cos
                    _store(a, pp, _load(turn, 0))
                    _store(a, qq, _load(turn, 2 * PACK))
                    _store(a, pq, _zero())
                    _store(a, start + q * line + p * PACK, _zero())
                    if active == 0:
                        continue
                    turned += 1
                    c, s = _load(turn, 3 * PACK), _load(turn, PACK)
                    back = _scale(s, -1.0, 1.0)
                    for k in range(size):
                        kp, kq = start + k * line + p * PACK, start + k * line + q * PACK
                        u, v = _load(vectors, kp), _load(vectors, kq)
                        _store(vectors, kp, _add_product(_add_product(_zero(), c, u), back, v))
                        _store(vectors, kq, _add_product(_add_product(_zero(), c, v), s, u))
                        if k in (p, q):
                            continue
                        u, v = _load(a, kp), _load(a, kq)
                        first = _add_product(_add_product(_zero(), c, u), back, v)
                        second = _add_product(_add_product(_zero(), c, v), s, u)
                        _store(a, kp, first)
                        _store(a, kq, second)
                        _store(a, start + p * line + k * PACK, _scale(first, 1.0, -1.0))
                        _store(a, start + q * line + k * PACK, _scale(second, 1.0, -1.0))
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
    _diagonalize(matrices.ravel(), vectors.ravel(), size, constant(np.zeros(4)).ravel())
    _select(matrices, vectors, out)
    return out
