"""The real matrix products of a step, all of the form leftᵀ right.

BLAS copies its operands into narrow panels at every call, which takes a third of its time on small
matrices. Those are therefore kept in panels throughout, and multiplied here.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import kernel
from qrcaudit.quantum.simd.lanes import LANES, Buffer, Index, Register, copy, emitted, loop

_TILE_ROWS, _TILE_VECTORS = 4, 2
_PANEL = _TILE_VECTORS * LANES
_LARGEST_IN_PANELS = 128


def laid_out(blocks: Array) -> Array:
    """Square blocks, indexed (row, block, column), as the flat array that the products take."""
    size, count, _ = blocks.shape
    if _PANEL <= size <= _LARGEST_IN_PANELS:
        blocks = blocks.reshape(size, count, -1, _PANEL).transpose(2, 1, 0, 3)
    return blocks.ravel()


@emitted
def _tiles(
    out: Buffer,
    left: Buffer,
    right: Buffer,
    inner: Index,
    rows: Index,
    columns: Index,
    row_stride: Index,
    column_stride: Index,
) -> None:
    """Operands are (panel, inner, column in the panel). The strides place the result's panels."""
    with loop(0, columns, _PANEL) as column, loop(0, rows, _TILE_ROWS) as row:
        lefts = left + (row & -_PANEL) * inner + (row & _PANEL - 1)
        rights, zero = right + column * inner, left.spread(0).filled(0.0)
        sums = [[Register(zero) for _ in range(_TILE_VECTORS)] for _ in range(_TILE_ROWS)]
        with loop(0, inner * _PANEL, 2 * _PANEL) as pair:
            for k in (pair, pair + _PANEL):
                vectors = [(rights + k)[j * LANES] for j in range(_TILE_VECTORS)]
                for i, line in enumerate(sums):
                    factor = (lefts + k).spread(i)
                    for total, vector in zip(line, vectors, strict=True):
                        total.add(factor * vector)
        for i, line in enumerate(sums):
            for j, total in enumerate(line):
                (out + (row + i) * row_stride + column * column_stride)[j * LANES] = total.get()


@kernel
def times_each(out: Array, square: Array, blocks: Array, size: int, spare: Array) -> None:
    """squareᵀ times each block, laid out as the blocks are. The square is flat, by rows."""
    columns = len(blocks) // size
    if _PANEL <= size <= _LARGEST_IN_PANELS:
        for column in range(0, size, _PANEL):
            for row in range(size):
                copy(square, row * size + column, spare, column * size + row * _PANEL, _PANEL)
        _tiles(out, spare, blocks, size, size, columns, _PANEL, size)
    else:
        np.dot(square.reshape(size, -1).T, blocks.reshape(size, -1), out.reshape(size, -1))


@kernel
def summed(out: Array, left: Array, right: Array, size: int) -> None:
    """Σ leftᵀ right over the blocks, flat and by rows."""
    if _PANEL <= size <= _LARGEST_IN_PANELS:
        _tiles(out, left, right, len(left) // size, size, size, size, 1)
    else:
        np.dot(left.reshape(-1, size).T, right.reshape(-1, size), out.reshape(-1, size))
