"""Principal components of rows kept in their own number type, converted a block at a time.

With Z = (X - mean) * weight, the axes are the leading eigenvectors of ZᵀZ. They come from that
matrix, from the Gram matrix ZZᵀ where it is smaller, or from subspace iteration where both are
large. Each axis has its largest loading positive. An axis with no variance is zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import stream

DENSE_SIZE = 2048  # the largest matrix that is decomposed directly
_BLOCK_CELLS = 1 << 20
_ITERATIONS = 6
_OVERSAMPLING = 32
_NULL_VARIANCE = 1e-12  # of the leading component's
_CONSTANT_SPREAD = 1e-13  # of the column's mean: mere rounding

# Rough rates of one core, for estimates.
_PRODUCT_FLOPS = 6e10
_EIGEN_FLOPS = 1.5e10
_CELLS_A_SECOND = 7e8


@dataclass(frozen=True)
class Projection:
    mean: Array
    axes: Array  # (columns, rank), with the columns' weights folded in

    def scores(self, x: Array) -> Array:
        return np.concatenate([block @ self.axes for block in _centred(x, self.mean)])

    @property
    def nbytes(self) -> int:
        return self.axes.nbytes


def spread(x: Array, mean: Array) -> Array:
    """Each column's standard deviation: exactly zero for a constant one."""
    squares = sum(np.einsum("ij,ij->j", block, block) for block in _centred(x, mean))
    deviation = np.sqrt(squares / len(x))
    varies = (x.max(axis=0) > x.min(axis=0)) & (deviation > _CONSTANT_SPREAD * np.abs(mean))
    return np.where(varies, deviation, 0.0)


def reciprocal(scale: Array) -> Array:
    """1 / scale, and zero where the scale is zero."""
    return np.divide(1.0, scale, out=np.zeros_like(scale), where=scale > 0)


def fit_projection(x: Array, rank: int, standardize: bool) -> Projection:
    rows, columns = x.shape
    mean = x.mean(axis=0, dtype=np.float64)
    varies = x.max(axis=0) > x.min(axis=0)
    weight = reciprocal(spread(x, mean)) if standardize else varies.astype(np.float64)
    if min(rows, columns) > DENSE_SIZE:
        variances, axes = _by_iteration(x, mean, weight, rank)
    elif columns <= rows:
        variances, axes = _leading(_scatter(x, mean) * np.outer(weight, weight), rank)
    else:
        variances, axes = _by_gram(x, mean, weight, rank)
    # Rounded, so that equal loadings do not leave the sign to the last bit.
    largest = np.abs(axes).round(9).argmax(axis=0)
    signs = np.sign(axes[largest, np.arange(rank)]) * (variances > _NULL_VARIANCE * variances[0])
    return Projection(mean, axes * signs * weight[:, None])


def fit_seconds(rows: int, columns: int, rank: int) -> float:
    size = min(rows, columns)
    if size > DENSE_SIZE:
        return 2 * (_ITERATIONS + 1) * pass_seconds(rows, columns, rank + _OVERSAMPLING)
    eigen = (4 * size / 3 + 4 * rank) * size**2 / _EIGEN_FLOPS
    return pass_seconds(rows, columns, size // 3) + eigen


def pass_seconds(rows: int, columns: int, rank: int) -> float:
    """The time to convert these rows and multiply them by `rank` axes."""
    return rows * columns * (1 / _CELLS_A_SECOND + 2 * rank / _PRODUCT_FLOPS)


def _slices(length: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, length, step))


def _centred(x: Array, mean: Array) -> Iterator[Array]:
    for rows in _slices(len(x), max(64, _BLOCK_CELLS // x.shape[1])):
        block = x[rows].astype(np.float64)
        block -= mean
        yield block


def _scatter(x: Array, mean: Array) -> Array:
    scatter = np.zeros((x.shape[1], x.shape[1]))
    if x.dtype != np.uint8:
        for block in _centred(x, mean):
            scatter += block.T @ block
        return scatter
    # Single precision is twice as fast, and exact here: 1024 * 128² = 2²⁴.
    for rows in _slices(len(x), 1024):
        block = np.subtract(x[rows], 128, dtype=np.float32)
        scatter += block.T @ block
    return scatter - len(x) * np.outer(mean - 128, mean - 128)


def _leading(matrix: Array, rank: int) -> tuple[Array, Array]:
    from scipy.linalg import eigh

    size = len(matrix)
    if 4 * rank > size:
        values, vectors = np.linalg.eigh(matrix)
    else:
        values, vectors = eigh(matrix, subset_by_index=(size - rank, size - 1), check_finite=False)
    return values[::-1][:rank], vectors[:, ::-1][:, :rank]


def _by_gram(x: Array, mean: Array, weight: Array, rank: int) -> tuple[Array, Array]:
    def blocks() -> Iterator[Array]:
        for part in _slices(x.shape[1], max(64, _BLOCK_CELLS // len(x))):
            yield (x[:, part] - mean[part]) * weight[part]

    gram = np.zeros((len(x), len(x)))
    for block in blocks():
        gram += block @ block.T
    variances, vectors = _leading(gram, rank)
    axes = np.concatenate([block.T @ vectors for block in blocks()])
    return variances, axes * reciprocal(np.linalg.norm(axes, axis=0))


def _by_iteration(x: Array, mean: Array, weight: Array, rank: int) -> tuple[Array, Array]:
    def scatter_times(basis: Array) -> Array:
        weighted = basis * weight[:, None]
        return sum(block.T @ (block @ weighted) for block in _centred(x, mean)) * weight[:, None]

    width = min(rank + _OVERSAMPLING, x.shape[1])
    image = stream("principal axes").standard_normal((x.shape[1], width))
    for _ in range(_ITERATIONS + 1):
        basis = np.linalg.qr(image)[0]
        image = scatter_times(basis)
    variances, vectors = _leading(basis.T @ image, rank)
    return variances, basis @ vectors
