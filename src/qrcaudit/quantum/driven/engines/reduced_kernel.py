"""One step of the kept qubits' density matrix σ, held as M = Re σ + Im σ.

For each state of the discarded qubits, let A + iB be that block of U (ψ ⊗ 1). Then

    M ← Σ R + Iᵀ,    R + iI = (A M + i B M)(A - iB)ᵀ

R and I take three real products, so a step takes five where complex arithmetic takes eight.
The blocks are held transposed.
"""

from math import cos, sin

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.driven.engines.products import summed, times_each

_MIRROR_TILE = 8


@kernel
def _mix(state: Array, bit: int, zz: float, zx: float, xx: float, yy: float) -> None:
    """One qubit's (x, y, z) becomes (xx x + zx z, yy y, zz z - zx x)."""
    for i in range(len(state)):
        for j in range(0 if i & bit else len(state)):
            if not j & bit:
                a, b = state[i, j], state[i, j + bit]
                c, d = state[i + bit, j], state[i + bit, j + bit]
                one, y = a + d, yy * (b - c)
                x, z = xx * (b + c) + zx * (a - d), zz * (a - d) - zx * (b + c)
                state[i, j], state[i, j + bit] = 0.5 * (one + z), 0.5 * (x + y)
                state[i + bit, j], state[i + bit, j + bit] = 0.5 * (x - y), 0.5 * (one - z)


@inline
def _turn(state: Array, bit: int, angles: Array, qubit: int) -> None:
    for index in range(len(angles)):
        c, s = cos(angles[index, qubit]), sin(angles[index, qubit])
        if index % 2 == 0:
            _mix(state, bit, c, s, c, 1.0)
            continue
        for i in range(len(state)):
            for j in range(len(state) if i & bit else 0):
                if not j & bit:
                    u, v = state[i, j], state[j, i]
                    state[i, j], state[j, i] = c * u + s * v, c * v - s * u


@inline
def _prepare(vector: Array, angles: Array, inputs: Array) -> None:
    """ψ, the product state of the input qubits."""
    vector[0] = 1.0
    for place in range(len(inputs)):
        zero, one = 1.0 + 0j, 0j
        for index in range(len(angles)):
            half = 0.5 * angles[index, inputs[place]]
            c, s = cos(half), sin(half)
            if index % 2:
                zero, one = zero * complex(c, -s), one * complex(c, s)
            else:
                zero, one = c * zero - s * one, s * zero + c * one
        for k in range((1 << place) - 1, -1, -1):
            vector[2 * k + 1] = vector[k] * one
            vector[2 * k] = vector[k] * zero


@kernel
def _combine(out: Array, u: float, first: Array, v: float, second: Array) -> None:
    for k in range(len(out)):
        out[k] = u * first[k] + v * second[k]


@kernel
def _accumulate(out: Array, u: float, first: Array, v: float, second: Array) -> None:
    for k in range(len(out)):
        out[k] += u * first[k] + v * second[k]


@kernel
def _evolve(state: Array, vector: Array, images: Array, work: Array) -> None:
    size, count, area = len(state), images.shape[2], state.size
    a, b, sums = work[:count], work[count : 2 * count], work[2 * count : 3 * count]
    am, bm, rest = work[3 * count : 4 * count], work[4 * count : 5 * count], work[5 * count :]
    shared, real, imaginary = rest[:area], rest[area : 2 * area], rest[2 * area :]
    if len(vector) == 2 and vector[0].imag == 0 and vector[1].imag == 0:
        _combine(a, vector[0].real, images[0, 0], vector[1].real, images[1, 0])
        _combine(b, vector[0].real, images[0, 1], vector[1].real, images[1, 1])
    else:
        _combine(a, vector[0].real, images[0, 0], -vector[0].imag, images[0, 1])
        _combine(b, vector[0].real, images[0, 1], vector[0].imag, images[0, 0])
        for k in range(1, len(vector)):
            _accumulate(a, vector[k].real, images[k, 0], -vector[k].imag, images[k, 1])
            _accumulate(b, vector[k].real, images[k, 1], vector[k].imag, images[k, 0])
    flat = state.reshape(area)
    times_each(am, flat, a, size, real)
    times_each(bm, flat, b, size, real)
    _combine(sums, 1.0, am, 1.0, bm)
    summed(shared, sums, a, size)
    _combine(sums, 1.0, b, -1.0, a)
    summed(real, bm, sums, size)
    _combine(sums, 1.0, a, 1.0, b)
    summed(imaginary, am, sums, size)
    # Dividing by the trace keeps rounding errors from adding up over a long series.
    trace = 0.0
    for i in range(0, area, size + 1):
        trace += real[i] + imaginary[i]
    scale, tile = 1.0 / trace, min(size, _MIRROR_TILE)
    _combine(flat, scale, shared, scale, real)
    _combine(real, scale, imaginary, -scale, shared)
    for first in range(0, size, tile):
        for i in range(size):
            for j in range(first, first + tile):
                flat[np.uint64(i * size + j)] += real[np.uint64(j * size + i)]


@kernel
def advance(
    state: Array,
    angles: Array,
    fresh: Array,
    read: Array,
    inputs: Array,
    kept: Array,
    driven: Array,
    back_action: Array,
    images: Array,
    states: Array,
    vectors: Array,
) -> None:
    """Keep M and ψ at the start of each step that is read. `vectors` has a spare row."""
    size, row = len(state), 0
    flat, saved = state.reshape(state.size), states.reshape(len(states), state.size)
    work = np.empty(5 * images.shape[2] + 3 * state.size)
    for step in range(len(angles)):
        for k in range(len(flat) if fresh[step] else 0):
            flat[k] = k == 0
        for place in range(len(kept)):
            if driven[kept[place]]:
                _turn(state, size >> place + 1, angles[step], kept[place])
        vector = vectors[row]
        _prepare(vector, angles[step], inputs)
        if read[step]:
            _combine(saved[row], 1.0, flat, 0.0, flat)
            row += 1
        if step + 1 < len(angles) and fresh[step + 1]:
            continue
        _evolve(state, vector, images, work)
        for place in range(len(kept)):
            q = kept[place]
            x, y, z = back_action[q, 0], back_action[q, 1], back_action[q, 2]
            if min(x, y, z) < 1:
                _mix(state, size >> place + 1, z, 0.0, x, y)


@kernel
def weigh(parts: Array, vectors: Array, first: Array, second: Array, out: Array) -> None:
    """Add each pair's part times ψ_b conj(ψ_c): its real part, or for b > c its imaginary one."""
    width = out.shape[1]
    for row in range(len(out)):
        for pair in range(len(first)):
            b, c = first[pair], second[pair]
            product = vectors[row, b] * vectors[row, c].conjugate()
            weight = product.imag if b > c else product.real
            for k in range(width):
                out[row, k] += weight * parts[row, np.uint64(pair * width + k)]
