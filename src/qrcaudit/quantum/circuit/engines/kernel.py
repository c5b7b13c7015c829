"""The kernel that runs a compiled circuit, with a different sample in each vector lane.

Amplitude k is two vectors, its real and imaginary parts. A density matrix of n qubits is a state
of 2n bits, the row's bits above the column's. A step is a line of integers:

    (kind, bit, slot, length, control mask, control values, conjugate)

`slot` names eight numbers: a line of `fixed`, or if negative, line ~slot of a row of `varying`.
"""

from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.simd.lanes import LANES, Buffer, Index, Vector, emitted, loop

ROTATE = 0  # a 2 x 2 matrix on `bit`, over the first `length` amplitudes, under the controls
PHASES = 1  # the phases of table `slot`
PERMUTE = 2  # the phases and the permutation of table `slot`
CHANNEL = 3  # ρ → U ρ U† on `bit`, then the channel in the line of `fixed` given as the mask
PAULI = 4  # a trajectory's X, Y or Z error; the mask is the column of its random draw
JUMP = 5  # a trajectory's amplitude damping, likewise
# A block's mask is the first of its offsets, and its control values are their number.
DENSE = 6  # the matrix that starts at entry `slot`
KRAUS = 7  # a trajectory's channel, described in line `slot`; the last integer is its draw's column

WIDTH = 2 * LANES  # doubles in one amplitude

Pair = tuple[Vector, Vector]


def _load(buffer: Buffer, index: Index | int) -> Pair:
    return buffer[index * WIDTH], buffer[index * WIDTH + LANES]


def _store(buffer: Buffer, index: Index | int, value: Pair) -> None:
    buffer[index * WIDTH], buffer[index * WIDTH + LANES] = value


def _times(u: list[Pair], a: Pair, b: Pair) -> list[Pair]:
    return [
        (
            p[0] * a[0] - p[1] * a[1] + q[0] * b[0] - q[1] * b[1],
            p[0] * a[1] + p[1] * a[0] + q[0] * b[1] + q[1] * b[0],
        )
        for p, q in (u[:2], u[2:])
    ]


@emitted
def _rotate(
    state: Buffer, matrix: Buffer, step: Index, size: Index, mask: Index, on: Index
) -> None:
    u = [_load(matrix, entry) for entry in range(4)]
    with loop(0, size, step * 2) as base, loop(base, base + step) as k:
        controls = Index(k.builder, k.builder.and_(k.value, mask.value))
        with (controls ^ on).equals(0):
            low, high = _times(u, _load(state, k), _load(state, k + step))
            _store(state, k, low)
            _store(state, k + step, high)


@emitted
def _channel(state: Buffer, matrix: Buffer, rates: Buffer, step: Index, side: Index) -> None:
    u = [_load(matrix, entry) for entry in range(4)]
    conjugate = [(real, imaginary.negated()) for real, imaginary in u]
    stay, fall, rise, remain, coherence = (rates.spread(entry) for entry in range(5))
    with (
        loop(0, side, step * 2) as rows,
        loop(rows, rows + step) as row,
        loop(0, side, step * 2) as columns,
        loop(columns, columns + step) as column,
    ):
        top, bottom = row * side + column, (row + step) * side + column
        a, c = _times(u, _load(state, top), _load(state, bottom))
        b, d = _times(u, _load(state, top + step), _load(state, bottom + step))
        (a, b), (c, d) = _times(conjugate, a, b), _times(conjugate, c, d)
        _store(state, top, (stay * a[0] + fall * d[0], stay * a[1] + fall * d[1]))
        _store(state, top + step, (coherence * b[0], coherence * b[1]))
        _store(state, bottom, (coherence * c[0], coherence * c[1]))
        _store(state, bottom + step, (rise * a[0] + remain * d[0], rise * a[1] + remain * d[1]))


@emitted
def _move(target: Buffer, k: Index, source: Buffer, j: Index, phase: Buffer) -> None:
    real, imaginary = _load(source, j)
    cos, sin = phase.spread(0), phase.spread(1)
    _store(target, k, (real * cos - imaginary * sin, real * sin + imaginary * cos))


@emitted
def _add_product(total: Buffer, source: Buffer, j: Index, factor: Buffer) -> None:
    (real, imaginary), (first, second) = _load(source, j), _load(total, 0)
    a, b = factor.spread(0), factor.spread(1)
    _store(total, 0, (first + real * a - imaginary * b, second + real * b + imaginary * a))


@inline
def _apply_table(target: Array, state: Array, phases: Array, sources: Array, phase: Array) -> None:
    side = len(phases)
    if len(state) == side * WIDTH:
        for k in range(side):
            phase[0] = phases[k]
            _move(target, k, state, sources[k], phase)
        return
    for row in range(side):
        for column in range(side):
            phase[0] = phases[row] * phases[column].conjugate()
            _move(target, row * side + column, state, sources[row] * side + sources[column], phase)


@inline
def _choose_errors(matrix: Array, limits: Array, draws: Array, column: int) -> bool:
    """Each lane's I, X, iY or Z, from cumulative chances. False if all are I."""
    struck = False
    for lane in range(LANES):
        draw = draws[lane, column]
        flip = 1.0 if draw < limits[1] else 0.0
        sign = -1.0 if limits[0] <= draw < limits[2] else 1.0
        struck |= draw < limits[2]
        for entry in range(8):
            matrix[entry, lane] = 0.0
        matrix[0, lane], matrix[2, lane] = 1 - flip, flip
        matrix[4, lane], matrix[6, lane] = sign * flip, sign * (1 - flip)
    return struck


@inline
def _choose_jumps(
    matrix: Array, state: Array, step: int, damping: float, draws: Array, column: int
) -> None:
    """Each lane's Kraus operator. It decays if its draw is below damping × P(1)."""
    for lane in range(LANES):
        draw = draws[lane, column]
        excited, total = 0.0, 1.0
        if draw < damping:
            total = 1e-300
            for k in range(len(state) // WIDTH):
                real, imaginary = state[k * WIDTH + lane], state[k * WIDTH + LANES + lane]
                weight = real * real + imaginary * imaginary
                total += weight
                excited += weight if k & step else 0.0
        for entry in range(8):
            matrix[entry, lane] = 0.0
        if draw * total < damping * excited:
            matrix[2, lane] = 1 / np.sqrt(excited)
        else:
            matrix[0, lane] = 1 / np.sqrt(total)
            matrix[6, lane] = np.sqrt((1 - damping) / total)


@kernel
def _apply_dense(state: Array, entries: Array, offsets: Array) -> None:
    side = len(offsets)
    old, new = np.empty(side * WIDTH), np.empty(WIDTH)
    for base in range(len(state) // WIDTH):
        if base & offsets[-1]:
            continue
        for j in range(side):
            for k in range(WIDTH):
                old[j * WIDTH + k] = state[(base + offsets[j]) * WIDTH + k]
        for i in range(side):
            for k in range(WIDTH):
                new[k] = 0.0
            for j in range(side):
                if entries[i * side + j] != 0:
                    _add_product(new, old, j, entries[i * side + j :])
            for k in range(WIDTH):
                state[(base + offsets[i]) * WIDTH + k] = new[k]


@kernel
def _apply_to_lane(out: Array, state: Array, lane: int, entries: Array, offsets: Array) -> float:
    """Write the matrix times one lane's state to `out`, and return its squared norm."""
    side, norm = len(offsets), 0.0
    for base in range(len(out)):
        if base & offsets[-1]:
            continue
        for i in range(side):
            value = 0j
            for j in range(side):
                at = (base + offsets[j]) * WIDTH + lane
                value += entries[i * side + j] * complex(state[at], state[at + LANES])
            out[base + offsets[i]] = value
            norm += value.real**2 + value.imag**2
    return norm


@kernel
def _draw_kraus(state: Array, entries: Array, offsets: Array, about: Array, draws: Array) -> None:
    """Give each lane one Kraus operator. The lowest draws go to the errors, in their order."""
    start, errors, chance, harmless = int(about[0]), int(about[1]), about[2], about[3]
    out = np.empty(len(state) // WIDTH, dtype=np.complex128)
    for lane in range(LANES):
        left, norm = 1.0, 0.0
        if draws[lane] < chance:
            left = 0.0
            for k in range(len(out)):
                left += state[k * WIDTH + lane] ** 2 + state[k * WIDTH + LANES + lane] ** 2
            left *= draws[lane]
            for error in range(1, errors + 1):
                matrix = entries[start + error * len(offsets) ** 2 :]
                norm = _apply_to_lane(out, state, lane, matrix, offsets)
                left -= norm
                if left < 0:
                    break
        if left >= 0:
            if harmless:
                continue
            norm = _apply_to_lane(out, state, lane, entries[start:], offsets)
        scale = 1 / np.sqrt(norm + 1e-300)
        for k in range(len(out)):
            state[k * WIDTH + lane] = out[k].real * scale
            state[k * WIDTH + LANES + lane] = out[k].imag * scale


@kernel
def evolve(
    program: tuple[Any, ...], varying: Array, rows: Array, draws: Array, work: tuple[Any, ...]
) -> Array:
    """Run the steps on `work`'s first state, lane l as row `rows[l]`. Returns the final state."""
    steps, fixed, phases, sources, entries, offsets = program
    state, spare, matrix, phase = work
    for index in range(len(steps)):
        kind, step, slot = steps[index, 0], 1 << steps[index, 1], steps[index, 2]
        length, mask, on = steps[index, 3], steps[index, 4], steps[index, 5]
        if kind == PHASES or kind == PERMUTE:  # noqa: SIM109
            target = state if kind == PHASES else spare
            _apply_table(target, state, phases[slot], sources[slot], phase)
            if kind == PERMUTE:
                state, spare = spare, state
            continue
        if kind == DENSE:
            _apply_dense(state, entries[slot:], offsets[mask : mask + on])
            continue
        if kind == KRAUS:
            column = draws[:, steps[index, 6]]
            _draw_kraus(state, entries, offsets[mask : mask + on], fixed[slot], column)
            continue
        if kind == PAULI:
            if not _choose_errors(matrix, fixed[slot], draws, mask):
                continue
            mask = 0
        elif kind == JUMP:
            _choose_jumps(matrix, state, step, fixed[slot, 0], draws, mask)
            mask = 0
        else:
            for entry in range(8):
                sign = -1.0 if entry & steps[index, 6] else 1.0
                for lane in range(LANES):
                    value = fixed[slot, entry] if slot >= 0 else varying[rows[lane], ~slot, entry]
                    matrix[entry, lane] = sign * value
        if kind == CHANNEL:
            _channel(state, matrix, fixed[mask], step, phases.shape[1])
        else:
            _rotate(state, matrix, step, length, mask, on)
    return state


@kernel
def distributions(
    program: tuple[Any, ...],
    varying: Array,
    rows: Array,
    draws: Array,
    work: tuple[Any, ...],
    out: Array,
) -> None:
    """Start each of `rows`, a multiple of LANES, from |0...0>, and write its outcomes' weights."""
    start, side = work[0], out.shape[1]
    for first in range(0, len(rows), LANES):
        for k in range(len(start)):
            start[k] = 0.0
        for lane in range(LANES):
            start[lane] = 1.0
        state = evolve(program, varying, rows[first:], draws[first:], work)
        for lane in range(LANES):
            if len(state) == side * WIDTH:
                for k in range(side):
                    real, imaginary = state[k * WIDTH + lane], state[k * WIDTH + LANES + lane]
                    out[first + lane, k] = real * real + imaginary * imaginary
            else:
                for k in range(side):
                    out[first + lane, k] = max(state[k * (side + 1) * WIDTH + lane], 0.0)


@kernel
def pick(weights: Array, draws: Array) -> Array:
    """One outcome from each line of weights, which need not sum to 1."""
    outcomes = np.empty(len(draws), dtype=np.int64)
    for line in range(len(draws)):
        left = 0.0
        for k in range(weights.shape[1]):
            left += weights[line, k]
        left *= draws[line]
        k = 0
        while k < weights.shape[1] - 1 and left >= weights[line, k]:
            left -= weights[line, k]
            k += 1
        outcomes[line] = k
    return outcomes
