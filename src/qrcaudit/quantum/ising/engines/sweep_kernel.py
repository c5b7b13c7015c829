"""The state-vector kernel. A sweep multiplies the state by a diagonal, then turns every qubit:

    (a, b) → (a - t b, b + t a)        t = tan(angle / 2), for the amplitudes of |0> and |1>

That is RY without its cosine, which the caller puts in the diagonal. It costs one multiply-add a
number and never mixes real and imaginary parts. With t = -1 it is the Walsh-Hadamard transform,
up to signs, which turns probabilities into the means of all Z strings.

A state is stored as alternating vectors of real and imaginary parts. Tangents and passes count
qubits by their bit in the index. A sweep's opening pass turns the qubits of one block, inside and
between registers, and each later pass turns up to `PASS_BITS` more.

In a scaled state, b is held as -t b for every qubit beyond the lanes, and its turn becomes

    (a, b) → (a + b, b - t² a)

Half of the multiply-adds are then plain sums, for which many processors have units of their own,
and no register needs a copy. The scaling commutes with the diagonals, so it is undone only once.
"""

import itertools
from functools import reduce
from operator import mul

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import kernel
from qrcaudit.quantum.simd.complex_lanes import Complex, complex_at, set_complex, times
from qrcaudit.quantum.simd.lanes import (
    BLOCK,
    BLOCK_BITS,
    BLOCK_VECTORS,
    LANE_BITS,
    LANES,
    WIDE,
    Buffer,
    Index,
    Vector,
    copy,
    emitted,
    loop,
)

PASS_BITS = 4 if WIDE else 3
SCALES = not WIDE  # whether the kernel takes scaled states
STATES, PROBABILITIES, Z_MEANS = range(3)  # what a run returns
# What an opening pass multiplies by the diagonal: the state, a product vector, or both.
_STATE, _PRODUCT, _REAL_PRODUCT, _BOTH = range(4)
_FORMS = range(2 if SCALES else 1)  # plain, then scaled


def _rotated(vectors: list[Vector], tangents: list[Vector], scaled: int = 0) -> list[Vector]:
    """Turn the qubits that number the vectors."""
    vectors = list(vectors)
    for bit, tangent in enumerate(tangents):
        square = (tangent * tangent).negated()
        for zero in range(len(vectors)):
            if (one := zero | 1 << bit) != zero:
                a, b = vectors[zero], vectors[one]
                vectors[zero] = a + b if scaled else a - tangent * b
                vectors[one] = b + (square if scaled else tangent) * a
    return vectors


@emitted
def _expand_block(factors: Buffer, end: Index, low: Buffer) -> None:
    """The Kronecker product of the last qubits' pairs of complex factors, before `end`."""
    product: list[Complex] = []
    for bit in range(BLOCK_BITS):
        pair = factors + end + -4 * (bit + 1)
        zero, one = ((pair.spread(k), pair.spread(k + 1)) for k in (0, 2))
        if bit < LANE_BITS:
            both = zero[0].blended(one[0], bit), zero[1].blended(one[1], bit)
            product = [times(product[0], both) if product else both]
        else:
            product = [times(value, factor) for factor in (zero, one) for value in product]
    for number, value in enumerate(product):
        set_complex(low, number, value)


@emitted
def _expand_real_block(factors: Buffer, end: Index, low: Buffer) -> None:
    """The same for the real parts alone."""
    pairs = [factors + end + -4 * (bit + 1) for bit in range(BLOCK_BITS)]
    lanes = [
        pair.spread(0).blended(pair.spread(2), bit) for bit, pair in enumerate(pairs[:LANE_BITS])
    ]
    product = [reduce(mul, lanes)]
    for pair in pairs[LANE_BITS:]:
        product = [value * pair.spread(k) for k in (0, 2) for value in product]
    for number, value in enumerate(product):
        low[2 * number * LANES] = value


@emitted
def _open(
    state: Buffer,
    start: Index,
    stop: Index,
    tangents: Buffer,
    first: Index,
    diagonals: Buffer,
    table: Index,
    step: Index,
    source: Index,
    low: Buffer,
    high: Buffer,
    scaled: Index,
) -> None:
    """The opening pass over a range of blocks. The product vector is `high` ⊗ `low`."""
    rotations = [(tangents + first).spread(bit) for bit in range(BLOCK_BITS)]
    signed = [rotations[bit].negated().blended(rotations[bit], bit) for bit in range(LANE_BITS)]
    for kind, form in itertools.product((_STATE, _PRODUCT, _REAL_PRODUCT, _BOTH), _FORMS):
        if form and kind == _BOTH:  # later factors come with tangents of their own
            continue
        with source.equals(kind), scaled.equals(form), loop(start, stop) as number:
            block = state + number * (2 * BLOCK)
            phases = diagonals + (table + number * step)
            values = []
            for k in range(BLOCK_VECTORS):
                value = complex_at(phases, k)
                if kind == _REAL_PRODUCT:
                    size = high.spread(number * 2) * low[2 * k * LANES]
                    value = value[0] * size, value[1] * size
                elif kind != _STATE:
                    scalar = high.spread(number * 2), high.spread(number * 2 + 1)
                    value = times(value, times(scalar, complex_at(low, k)))
                values.append(
                    times(value, complex_at(block, k)) if kind in (_STATE, _BOTH) else value
                )
            for part in range(2):
                vectors = [value[part] for value in values]
                for bit, tangent in enumerate(signed):
                    vectors = [vector + tangent * vector.swapped(bit) for vector in vectors]
                for k, vector in enumerate(_rotated(vectors, rotations[LANE_BITS:], form)):
                    block[(2 * k + part) * LANES] = vector


@emitted
def _rotate(
    state: Buffer,
    start: Index,
    stop: Index,
    stride: Index,
    count: Index,
    tangents: Buffer,
    first: Index,
    scaled: Index,
) -> None:
    """Turn `count` neighbouring qubits in a range of doubles. The lowest has this stride."""
    for bits, form in itertools.product(range(1, PASS_BITS + 1), _FORMS):
        with count.equals(bits), scaled.equals(form):
            rotations = [(tangents + first).spread(bit) for bit in range(bits)]
            with loop(start, stop, stride << bits) as base, loop(base, base + stride, LANES) as at:
                group = state + at
                vectors = [group[stride * k] for k in range(1 << bits)]
                for k, vector in enumerate(_rotated(vectors, rotations, form)):
                    group[stride * k] = vector


@emitted
def _square(state: Buffer, blocks: Index, tangents: Buffer, weights: Buffer, step: Index) -> None:
    """Leave the probabilities in the state's first half, turned between a block's vectors."""
    rotations = [tangents.spread(0)] * (BLOCK_BITS - LANE_BITS)
    with loop(0, blocks) as number:
        values = [complex_at(state + number * (2 * BLOCK), k) for k in range(BLOCK_VECTORS)]
        squares = [real * real + imaginary * imaginary for real, imaginary in values]
        if SCALES:
            own = weights + number * step * BLOCK_VECTORS
            squares = [own.spread(step * k) * square for k, square in enumerate(squares)]
        for k, vector in enumerate(_rotated(squares, rotations)):
            state[number * BLOCK + k * LANES] = vector


@emitted
def _signed_sum(
    state: Buffer, at: Index, signs: Buffer, number: Index, out: Buffer, to: Index
) -> None:
    out.put_sum(to, state[at] * signs[number * LANES])


@kernel
def run_sweeps(
    given: Array,
    factors: Array,
    real: bool,
    tangents: Array,
    repeats: Array,
    diagonals: Array,
    weights: Array,
    passes: Array,
    output: int,
    sum_tangents: Array,
    sum_passes: Array,
    places: Array,
    signs: Array,
    state: Array,
    low: Array,
    high: Array,
    out: Array,
) -> None:
    """Run each row's sweeps and write its output. `sweeps.py` describes the arguments."""
    rows, width = out.shape
    owners, sweeps, qubits = tangents.shape
    factored = factors.shape[1]
    size, scaled = 2 << qubits, len(weights) > 1
    for row in range(rows):
        owner = min(row, owners - 1)
        if len(given):
            copy(given, row * size, state, 0, size)
        for sweep in range(sweeps):
            source, table, step = _STATE, 0, 0
            if len(diagonals) > 2 * BLOCK:
                table, step = len(diagonals) - size if sweep else 2 * BLOCK, 2 * BLOCK
            if sweep < factored:
                source = _BOTH if sweep or len(given) else _REAL_PRODUCT if real else _PRODUCT
                end = 4 * qubits * (row * factored + sweep + 1)
                if source == _REAL_PRODUCT:
                    _expand_real_block(factors, end, low)
                else:
                    _expand_block(factors, end, low)
                high[0] = 1.0
                for bit in range(BLOCK_BITS, qubits):
                    known = 1 << (bit - BLOCK_BITS)
                    qubit = qubits - 1 - bit
                    zero, one = factors[row, sweep, qubit, 0], factors[row, sweep, qubit, 1]
                    for k in range(known):
                        high[known + k] = high[k] * one
                        high[k] *= zero
            first = (owner * sweeps + sweep) * qubits
            for _ in range(repeats[owner, sweep]):
                for k in range(len(passes)):
                    start, stop, bit, count = passes[k, 0], passes[k, 1], passes[k, 2], passes[k, 3]
                    if bit:
                        start, stop = 2 * start, 2 * stop
                        _rotate(state, start, stop, 2 << bit, count, tangents, first + bit, scaled)
                        continue
                    start, stop = start >> BLOCK_BITS, stop >> BLOCK_BITS
                    _open(
                        state,
                        start,
                        stop,
                        tangents,
                        first,
                        diagonals,
                        table,
                        step,
                        source,
                        low,
                        high,
                        scaled,
                    )
                source, table, step = _STATE, 0, 0
        if output != STATES:
            _square(state, 1 << (qubits - BLOCK_BITS), sum_tangents, weights, scaled)
        if output != Z_MEANS:
            copy(state, 0, out, row * width, width)
            continue
        for k in range(len(sum_passes)):
            start, stop, bit = sum_passes[k, 0], sum_passes[k, 1], sum_passes[k, 2]
            _rotate(state, start, stop, 1 << bit, sum_passes[k, 3], sum_tangents, 0, SCALES)
        for number in range(width):
            _signed_sum(state, places[number], signs, number, out, row * width + number)
