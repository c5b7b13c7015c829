"""Kernels for a state that is held as the values of its Pauli strings.

An index has one base-4 digit a qubit, for I, X, Y and Z, with qubit 0 first. The last qubit's four
letters fill one vector. A gate exp(-i θ Z Z / 2) turns these pairs by θ, either qubit being first:

    (XI, YZ)    (XZ, YI)

A layer goes depth first: once a qubit's couplings and map are done, the four parts that its letter
tells apart are independent, and each is finished while it is in the cache.
"""

from functools import reduce
from operator import add
from typing import Any

from llvmlite import ir
from numba import types

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.driven.engines.injection import turned
from qrcaudit.quantum.simd.lanes import Buffer, Index, Vector, loop, returning

_emitted = returning(types.none, lanes=4)
_I, _X, _Y, _Z = range(4)
_CACHED_QUBITS = 5  # 8 kB, which stay in the first-level cache


def _with_gap(index: Index, stride: Index) -> Index:
    """The index with a digit of 0 put in where `stride`, a power of 4, has its own."""
    return index + (index & stride * -1) * 3


def _lanes(first: Vector, second: Vector, order: list[int]) -> Vector:
    """A choice from the eight lanes of two vectors."""
    places = ir.VectorType(ir.IntType(32), 4)(order)
    return Vector(first.builder, first.builder.shuffle_vector(first.value, second.value, places))


def _times_z(vector: Vector) -> Vector:
    return _lanes(vector, vector, [_Z, _Y, _X, _I])


@_emitted
def _couple(
    state: Buffer, start: Index, count: Index, high: Index, low: Index, turns: Buffer, link: Index
) -> None:
    """The qubits of these strides, in 16 `count` values."""
    c, s = turns.spread(link * 2), turns.spread(link * 2 + 1)
    pairs = [((_X, _I), (_Y, _Z)), ((_X, _Z), (_Y, _I))]
    pairs += [(first[::-1], second[::-1]) for first, second in pairs]
    places = [[state + start + high * a + low * b for a, b in pair] for pair in pairs]
    with loop(0, count, 4) as index:
        at = _with_gap(_with_gap(index, low), high)
        values = [(first[at], second[at]) for first, second in places]
        for (first, second), (u, v) in zip(places, values, strict=True):
            first[at], second[at] = c * u - s * v, s * u + c * v


@_emitted
def _couple_last(
    state: Buffer, start: Index, count: Index, high: Index, turns: Buffer, link: Index
) -> None:
    """The qubit of this stride with the last one, in 4 `count` values."""
    c, s = turns.spread(link * 2), turns.spread(link * 2 + 1)
    one, zero = c.filled(1.0), c.filled(0.0)
    inner, outer = _lanes(one, c, [0, 5, 6, 3]), _lanes(c, one, [0, 5, 6, 3])
    signed = _lanes(s.negated(), s, [0, 1, 6, 7])
    inner_sine, outer_sine = _lanes(zero, signed, [0, 5, 6, 3]), _lanes(s, zero, [0, 5, 6, 3])
    places = [state + start + high * letter for letter in range(4)]
    with loop(0, count, 4) as index:
        at = _with_gap(index, high)
        i, x, y, z = (place[at] for place in places)
        places[_I][at] = inner * i + inner_sine * _times_z(z)
        places[_Z][at] = inner * z + inner_sine * _times_z(i)
        places[_X][at] = outer * x - outer_sine * _times_z(y)
        places[_Y][at] = outer * y + outer_sine * _times_z(x)


def _mapping(columns: list[list[int]]) -> Any:
    """For maps whose first row is (1, 0, 0, 0), and whose others are 0 outside these columns."""

    def apply(
        state: Buffer, start: Index, count: Index, stride: Index, maps: Buffer, which: Index
    ) -> None:
        """The qubit of this stride, in 4 `count` values."""
        rows = [
            {j: maps.spread(which * 16 + (4 * i + j)) for j in used}
            for i, used in enumerate(columns, 1)
        ]
        places = [state + start + stride * letter for letter in range(4)]
        with loop(0, count, 4) as index:
            at = _with_gap(index, stride)
            values = [place[at] for place in places]
            for place, row in zip(places[1:], rows, strict=True):
                place[at] = reduce(add, [factor * values[j] for j, factor in row.items()])

    return _emitted(apply)


_map = _mapping([[_I, _X, _Y, _Z]] * 3)
_map_about_x = _mapping([[_I, _X], [_Y, _Z], [_I, _Y, _Z]])  # a layer without the fields b


@_emitted
def _map_last(state: Buffer, start: Index, size: Index, maps: Buffer, which: Index) -> None:
    columns = []
    for j in range(4):
        a, b, c, d = (maps.spread(which * 16 + (4 * i + j)) for i in range(4))
        halves = _lanes(a, b, [0, 5, 0, 5]), _lanes(c, d, [0, 5, 0, 5])
        columns.append(_lanes(*halves, [0, 1, 6, 7]))
    with loop(start, start + size, 4) as at:
        i, x, y, z = (column * state.spread(at + j) for j, column in enumerate(columns))
        state[at] = i + x + y + z


@kernel
def _map_everywhere(state: Array, stride: int, matrix: Array) -> None:
    if stride == 1:
        _map_last(state, 0, len(state), matrix, 0)
    else:
        _map(state, 0, len(state) >> 2, stride, matrix, 0)


@kernel
def _layer(
    state: Array, starts: Array, partners: Array, turns: Array, maps: Array, tilted: Array
) -> None:
    qubits = len(maps)
    leaf = min(len(state), 1 << 2 * _CACHED_QUBITS)
    for start in range(0, len(state), leaf):
        for q in range(qubits):
            high = 1 << 2 * (qubits - 1 - q)
            size = max(4 * high, leaf)
            if start & (size - 1):
                continue
            for link in range(starts[q], starts[q + 1]):
                low = 1 << 2 * (qubits - 1 - partners[link])
                if low == 1:
                    _couple_last(state, start, size >> 2, high, turns, link)
                else:
                    _couple(state, start, size >> 4, high, low, turns, link)
            if high == 1:
                _map_last(state, start, size, maps, q)
            elif tilted[q]:
                _map(state, start, size >> 2, high, maps, q)
            else:
                _map_about_x(state, start, size >> 2, high, maps, q)


@inline
def _set_column(work: Array, places: Array, letter: int, vector: tuple[float, ...]) -> None:
    for i in range(3):
        work[places[i + 1], places[letter]] = vector[i]


@kernel
def advance(
    state: Array,
    angles: Array,
    fresh: Array,
    read: Array,
    places: Array,
    replaced: Array,
    driven: Array,
    back_action: Array,
    depth: int,
    starts: Array,
    partners: Array,
    turns: Array,
    maps: Array,
    tilted: Array,
    codes: Array,
    work: Array,
    kept: Array,
) -> None:
    """`places` gives the digit of each true letter. `work` is room for one map, filled with 0."""
    qubits, size, row = len(maps), len(state), 0
    work[0, 0] = 1.0
    for step in range(len(angles)):
        if fresh[step]:  # all qubits are replaced below, which reads the identity's value alone
            for k in range(size):
                state[k] = k == 0
        for q in range(qubits):
            anew = fresh[step] or replaced[q]
            if anew or driven[q]:
                for letter in range(4):
                    kept_part = 0.0 if anew else 1.0
                    x, y = kept_part * (letter == _X), kept_part * (letter == _Y)
                    z = 1.0 * (letter == (_I if anew else _Z))
                    _set_column(work, places, letter, turned(angles[step], q, x, y, z))
                _map_everywhere(state, 1 << 2 * (qubits - 1 - q), work)
        for node in range(kept.shape[1]):
            for _ in range(depth):
                _layer(state, starts, partners, turns, maps, tilted)
            for k in range(len(codes) if read[step] else 0):
                kept[row, node, k] = state[codes[k]]
        row += read[step]
        for q in range(qubits):
            x, y, z = back_action[q, 0], back_action[q, 1], back_action[q, 2]
            if min(x, y, z) < 1:
                _set_column(work, places, _I, (0.0, 0.0, 0.0))
                _set_column(work, places, _X, (x, 0.0, 0.0))
                _set_column(work, places, _Y, (0.0, y, 0.0))
                _set_column(work, places, _Z, (0.0, 0.0, z))
                _map_everywhere(state, 1 << 2 * (qubits - 1 - q), work)
