"""Kernels for Hermitian matrices, one matrix to a vector lane.

A Hermitian V is stored as the real matrix M = Re V + Im V, from which V = (M + Mᵀ)/2 +
i (M - Mᵀ)/2. An entry's index has one base-4 digit a qubit, 2 ket + bra, with qubit 0 first.
"""

from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.simd.complex_lanes import COMPLEX, complex_at, set_complex, times
from qrcaudit.quantum.simd.lanes import LANES, Buffer, Index, emitted, loop

BRA_BITS = 0x1555555555555555
TILE_QUBITS = 4  # a complex tile of this size fits in the first-level cache
# The ket and the bra of each entry in a tile.
_BRAS = np.sum([(np.arange(4**TILE_QUBITS) >> 2 * k & 1) << k for k in range(TILE_QUBITS)], axis=0)
_KETS = _BRAS[np.arange(4**TILE_QUBITS) >> 1]


def transposed(index: Any) -> Any:
    """The index, or indices, of the mirror entry."""
    return (index & BRA_BITS) << 1 | index >> 1 & BRA_BITS


def position(index: int) -> int:
    """Where an entry lies. Without gaps, a tile's entries would compete for one set of the cache.

    Indices that share no bit have positions that add up.
    """
    return index + (index >> 8) + (index >> 16) + (index >> 24)


_transposed, _position = inline(transposed), inline(position)


@inline
def _ket(index: int) -> int:
    """The index's odd bits, moved together."""
    bits = index >> 1 & BRA_BITS
    bits = (bits | bits >> 1) & 0x3333333333333333
    bits = (bits | bits >> 2) & 0x0F0F0F0F0F0F0F0F
    bits = (bits | bits >> 4) & 0x00FF00FF00FF00FF
    bits = (bits | bits >> 8) & 0x0000FFFF0000FFFF
    return (bits | bits >> 16) & 0xFFFFFFFF


@emitted
def _expand(
    matrix: Buffer, at: Index, high: Buffer, first: Index, low: Buffer, second: Index
) -> None:
    products = []
    for term in range(2):
        (a, b), (c, d) = complex_at(high, first * 2 + term), complex_at(low, second * 2 + term)
        products.append((a + b) * c + (a - b) * d)
    matrix[at * LANES] = products[0] + products[1]


@kernel
def expand(matrix: Array, high: Array, low: Array) -> None:
    """M of a sum of two Kronecker products, whose complex factors are (entries, 2 terms)."""
    lows = len(low) // (2 * COMPLEX)
    for first in range(len(high) // (2 * COMPLEX)):
        for second in range(lows):
            _expand(matrix, _position(first * lows + second), high, first, low, second)


@emitted
def _fetch(tile: Buffer, entry: Index, matrix: Buffer, here: Index, there: Index) -> None:
    first, second = matrix[here * LANES], matrix[there * LANES]
    set_complex(tile, entry, (first + second, first - second))


@emitted
def _shift_phase(tile: Buffer, entry: Index, phases: Buffer, ket: Index, bra: Index) -> None:
    left = phases.spread(ket * 2), phases.spread(ket * 2 + 1)
    right = phases.spread(bra * 2), phases.spread(bra * 2 + 1).negated()
    set_complex(tile, entry, times(times(left, right), complex_at(tile, entry)))


@emitted
def _put_back(
    tile: Buffer, entry: Index, matrix: Buffer, here: Index, there: Index, scale: Buffer
) -> None:
    real, imaginary = (part * scale.spread(0) for part in complex_at(tile, entry))
    matrix[here * LANES], matrix[there * LANES] = real + imaginary, real - imaginary


@emitted
def _rotate(tile: Buffer, blocks: Index, step: Index, maps: Buffer, qubit: Index) -> None:
    """Twice one qubit's map, on a complex tile. Its first row is taken to be (1, 0, 0, c)."""
    rows = [[(maps + qubit * 16 * LANES)[(4 * i + j) * LANES] for j in range(4)] for i in range(4)]
    quarters = [tile + step * (digit * COMPLEX) for digit in range(4)]
    with loop(0, blocks) as count:
        first = count + (count & step * -1) * 3  # count, rounded down to a whole step
        a, b, c, d = (complex_at(quarter, first) for quarter in quarters)
        mapped = []
        for part, y in enumerate([c[1] - b[1], b[0] - c[0]]):
            one, x, z = a[part] + d[part], b[part] + c[part], a[part] - d[part]
            rotated = [row[0] * one + row[1] * x + row[2] * y + row[3] * z for row in rows[1:]]
            mapped.append([one + rows[0][3] * z, *rotated])
        (one_re, x_re, y_re, z_re), (one_im, x_im, y_im, z_im) = mapped
        set_complex(quarters[0], first, (one_re + z_re, one_im + z_im))
        set_complex(quarters[1], first, (x_re + y_im, x_im - y_re))
        set_complex(quarters[2], first, (x_re - y_im, x_im + y_re))
        set_complex(quarters[3], first, (one_re - z_re, one_im - z_im))


@kernel
def sweep(
    matrix: Array,
    tile: Array,
    phases: Array,
    maps: Array,
    scale: Array,
    qubits: int,
    below: int,
    width: int,
) -> None:
    """The phases, if there are any, then the maps, if any, of `width` neighbouring qubits.

    `below` qubits follow them, which must be 0 with phases. The result doubles once, and once
    more for each map, and is multiplied by `scale[0]`.
    """
    size, shift = 1 << 2 * width, 2 * below
    offsets = np.empty((size, 2), dtype=np.intp)
    for entry in range(size):
        offsets[entry, 0] = _position(entry << shift)
        offsets[entry, 1] = _position(_transposed(entry) << shift)
    for outer in range(1 << 2 * (qubits - width)):
        base = outer >> shift << shift + 2 * width | outer & (1 << shift) - 1
        mirror = _transposed(base)
        if mirror < base:
            continue
        start, opposite = _position(base), _position(mirror)
        for entry in range(size):
            here, there = start + offsets[entry, 0], opposite + offsets[entry, 1]
            _fetch(tile, entry, matrix, here, there)
        if len(phases):
            ket, bra = _ket(base), _ket(mirror)
            for entry in range(size):
                _shift_phase(tile, entry, phases, ket | _KETS[entry], bra | _BRAS[entry])
        for place in range(width if len(maps) else 0):
            _rotate(tile, size >> 2, 1 << 2 * place, maps, qubits - 1 - below - place)
        for entry in range(size):
            here, there = start + offsets[entry, 0], opposite + offsets[entry, 1]
            _put_back(tile, entry, matrix, here, there, scale)


@emitted
def _to_letters(matrix: Buffer, first: Index, step: Index, double: Index) -> None:
    places = [at * LANES for at in (first, first + step, first + double, first + double + step)]
    a, b, c, d = (matrix[place] for place in places)
    for place, value in zip(places, [a + d, b + c, b - c, a - d], strict=True):
        matrix[place] = value


@emitted
def _copy_signed(
    out: Buffer, place: Index, matrix: Buffer, code: Index, signs: Buffer, at: Index
) -> None:
    out[place * LANES] = signs.spread(at) * matrix[code * LANES]


@kernel
def write_traces(
    matrix: Array, qubits: int, codes: Array, signs: Array, places: Array, out: Array
) -> None:
    """Turn digits into Pauli letters, depth first, only in the blocks that hold a wanted code."""
    previous = -1
    for wanted in range(len(codes)):
        code = codes[wanted]
        for shift in range(2 * qubits, 0, -2):
            if code >> shift != previous >> shift:
                start, step = code >> shift << shift, 1 << shift - 2
                for entry in range(start, start + step):
                    _to_letters(matrix, _position(entry), _position(step), _position(2 * step))
        _copy_signed(out, places[wanted], matrix, _position(code), signs, wanted)
        previous = code
