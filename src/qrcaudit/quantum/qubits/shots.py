"""Shots: seeded draws of measurement outcomes, and the Z-string means that they give.

    <Z_S> ≈ Σ_k count_k (-1)^|k ∧ S| / shots

All strings of a setting come from the same outcomes, so their errors are correlated as on
hardware. Draws use Walker's alias method and SplitMix64. Each row has its own stream, so a
result depends on neither the threads nor the blocks.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_FULL = 1 << 32  # an alias cell's weight. Whole weights keep rounding errors from moving a draw


def _scramble(state: Array) -> Array:
    """SplitMix64's output function, for a uint64 or an array of them."""
    state = (state ^ (state >> np.uint64(30))) * _FIRST
    state = (state ^ (state >> np.uint64(27))) * _SECOND
    return state ^ (state >> np.uint64(31))


_scramble_one = inline(_scramble)


def row_seeds(seed: int, X: Array) -> Array:
    """One uint64 a row, from the seed, the row's content and its number among identical rows."""
    seeds = np.full(len(X), seed % (1 << 64), dtype=np.uint64)
    for column in np.reshape(X, (len(X), -1)).T:
        bits = np.add(column, 0.0, dtype=np.float64).view(np.uint64)  # adding 0 turns -0 into 0
        seeds = _scramble(_scramble(seeds + _STEP) ^ bits)
    ranked = np.sort(seeds)
    repeats = ranked[1:] == ranked[:-1]
    occurrence = np.zeros(len(X), dtype=np.uint64)
    if repeats.any():
        earlier = np.arange(len(X)) - np.searchsorted(ranked, ranked)
        occurrence[np.argsort(seeds, kind="stable")] = earlier
    return _scramble(seeds + occurrence * _STEP)


def branch(seeds: Array, number: int) -> Array:
    """Independent seeds for the same rows, such as those of another setting or probe time."""
    return _scramble(seeds ^ _scramble(np.array([number + 1], dtype=np.uint64) * _STEP))


def z_means(weights: Array, masks: Array) -> Array:
    """Σ_k weight_k (-1)^|k ∧ mask| for each row and mask: exact means, given probabilities."""
    weights = np.ascontiguousarray(weights, dtype=np.float64)
    means = np.empty((len(weights), len(masks)))
    work = np.empty(weights.shape[1]), np.empty(weights.shape[1])
    _walsh_hadamard(weights, np.array(masks, dtype=np.int64), *work, means)
    return means


def misread(bits: Array, up: Array, down: Array, seeds: Array) -> Array:
    """Bits (rows, ..., qubits) after readout errors: each qubit's p(1|0) and p(0|1)."""
    read = np.array(bits, dtype=np.uint8, order="C")
    flips = np.stack([up, down], axis=1) * float(_FULL)
    _flip(read.reshape(len(read), -1, read.shape[-1]), flips, np.array(seeds, dtype=np.uint64))
    return read


def bit_means(bits: Array, strings: Array) -> Array:
    """The mean sign of each string's qubits in bits (rows, shots, qubits), at any size."""
    rows, shots, qubits = bits.shape
    by_qubit = np.ascontiguousarray(bits.transpose(0, 2, 1))  # packing across a stride is slow
    packed = np.zeros((rows, qubits + 1, -(-shots // 64) * 8), dtype=np.uint8)
    packed[:, :qubits, : -(-shots // 8)] = np.packbits(by_qubit, axis=-1)
    words = packed.view(np.uint64)
    # Shorter strings are padded with the spare qubit, whose bits are all 0.
    sites = np.sort(np.where(strings != 0, np.arange(qubits), qubits), axis=1)
    parity = words[:, sites[:, 0]]
    for place in range(1, np.count_nonzero(strings, axis=1).max()):
        parity ^= words[:, sites[:, place]]
    return 1 - 2 * np.bitwise_count(parity).sum(axis=-1) / shots


def counts(probabilities: Array, shots: int, seeds: Array) -> Array:
    """How often each bitstring comes up in `shots` outcomes, (rows, 2**qubits)."""
    probabilities = np.ascontiguousarray(probabilities, dtype=np.float64)
    size = probabilities.shape[1]
    drawn = np.zeros(probabilities.shape)
    tables = np.empty((4, size + 1), dtype=np.int64)
    tally = np.zeros(2 * size, dtype=np.int64)
    scales = float(size) * _FULL / probabilities.sum(axis=1)
    seeds = np.array(seeds, dtype=np.uint64)
    _draw(
        probabilities,
        scales,
        int(shots),
        seeds,
        *tables,
        np.empty(512, dtype=np.uint64),
        tally,
        drawn,
    )
    return drawn


@inline
def _fill_alias(size: int, kept: Array, alias: Array, light: Array, heavy: Array) -> None:
    """Turn weights of mean _FULL into cells: cell k gives k with weight kept[k], else alias[k]."""
    lights = heavies = 0
    for k in range(size):
        alias[k] = light[lights] = heavy[heavies] = k
        lights += kept[k] < _FULL
        heavies += kept[k] >= _FULL
    filled = 0
    for place in range(heavies):
        donor = heavy[place]
        left = kept[donor]
        while left >= _FULL and filled < lights:
            alias[light[filled]] = donor
            left -= _FULL - kept[light[filled]]
            filled += 1
        kept[donor] = left
        if left < _FULL and place + 1 < heavies:
            alias[donor] = heavy[place + 1]
            kept[heavy[place + 1]] -= _FULL - left


@kernel
def _draw(
    probabilities: Array,
    scales: Array,
    shots: int,
    seeds: Array,
    kept: Array,
    alias: Array,
    light: Array,
    heavy: Array,
    words: Array,
    tally: Array,
    counts: Array,
) -> None:
    rows, size = probabilities.shape
    for row in range(rows):
        for k in range(size):
            kept[k] = int(max(probabilities[row, k], 0.0) * scales[row] + 0.5)
        _fill_alias(size, kept, alias, light, heavy)
        for first in range(0, shots, len(words)):
            batch, state = min(len(words), shots - first), seeds[row] + np.uint64(first) * _STEP
            for k in range(batch):  # a loop of its own, which vectorises
                state += _STEP
                words[k] = _scramble_one(state)
            for k in range(batch):
                cell = (words[k] >> np.uint64(32)) & np.uint64(size - 1)
                aliased = np.int64(words[k] & np.uint64(_FULL - 1)) >= kept[cell]
                tally[cell + cell + np.uint64(aliased)] += 1
        for k in range(size):
            counts[row, k] += tally[2 * k]
            counts[row, np.uint64(alias[k])] += tally[2 * k + 1]
            tally[2 * k] = tally[2 * k + 1] = 0


@kernel
def _walsh_hadamard(weights: Array, masks: Array, old: Array, new: Array, means: Array) -> None:
    rows, size = weights.shape
    half = size // 2
    for row in range(rows):
        for k in range(size):
            old[k] = weights[row, k]
        span = 1
        while span < size:  # every stage has the same strides, so each is one vectorised loop
            for k in range(half):
                new[k] = old[2 * k] + old[2 * k + 1]
                new[np.uint64(k + half)] = old[2 * k] - old[2 * k + 1]
            old, new = new, old
            span *= 2
        for place in range(len(masks)):
            means[row, place] = old[masks[place]]


@kernel
def _flip(bits: Array, flips: Array, seeds: Array) -> None:
    rows, shots, qubits = bits.shape
    for row in range(rows):
        state = seeds[row]
        for shot in range(shots):
            for qubit in range(qubits):
                state += _STEP
                bit = bits[row, shot, qubit]
                flipped = np.int64(_scramble_one(state) >> np.uint64(32)) < flips[qubit, bit]
                bits[row, shot, qubit] = bit ^ flipped
