"""The state-vector kernel's arguments: circuits as sweeps, their passes, and what is read.

The kernel needs a whole block, so a smaller system gets idle leading qubits.
"""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.engines.sweep_kernel import (
    PASS_BITS,
    PROBABILITIES,
    SCALES,
    STATES,
    Z_MEANS,
    run_sweeps,
)
from qrcaudit.quantum.simd.lanes import BLOCK, BLOCK_BITS, LANE_BITS, LANES, aligned

_TILE_BITS = 10  # a tile of the state and of the diagonal stay in the first-level cache together
_MOST_DECADES = 100  # a scaled amplitude is squared, and doubles span ±308


def padded(qubits: int) -> int:
    return max(qubits, BLOCK_BITS)


def pack(real: Array, imaginary: Array) -> Array:
    """States (rows, 2**n) in the kernel's layout."""
    rows, size = real.shape
    packed = np.zeros((rows, max(size, BLOCK) // LANES, 2, LANES))
    lanes = min(size, LANES)
    for part, values in enumerate((real, imaginary)):
        packed[:, : size // lanes, part, :lanes] = values.reshape(rows, -1, lanes)
    return packed.reshape(rows, -1)


def unpack(packed: Array, qubits: int) -> Array:
    parts = packed.reshape(len(packed), -1, 2, LANES)
    return (parts[:, :, 0] + 1j * parts[:, :, 1]).reshape(len(packed), -1)[:, : 1 << qubits]


def scaling(tangents: Array) -> Array:
    """The factors (qubits, 2) of a scaled state that every sweep turns by these tangents.

    They are all 1 where scaling has no use, or could leave the range of a double.
    """
    factors, beyond = np.ones((len(tangents), 2)), tangents[:-LANE_BITS]
    usable = SCALES and len(tangents) >= BLOCK_BITS and beyond.all()
    if usable and np.abs(np.log10(np.abs(beyond))).sum() < _MOST_DECADES:
        factors[: len(beyond), 1] = -beyond
    return factors


def diagonal_tables(*diagonals: Array) -> Array:
    """A block of ones, which stands for no diagonal, then the first sweep's, then the others'."""
    size = 2 * max(len(diagonals[0]), BLOCK)
    tables = aligned(2 * BLOCK + size * len(diagonals))
    tables[: 2 * BLOCK] = _NO_DIAGONAL
    for table, values in zip(tables[2 * BLOCK :].reshape(-1, size), diagonals, strict=True):
        table[:] = pack(values.real[None], values.imag[None])[0]
    return tables


_NO_DIAGONAL = pack(np.ones((1, BLOCK)), np.zeros((1, BLOCK)))[0]


@dataclass(frozen=True)
class Reading:
    """What a run returns for each row: packed states, probabilities, or means of Z strings."""

    output: int
    width: int
    passes: Array = field(default_factory=lambda: np.empty((0, 4), dtype=np.int64))
    places: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    signs: Array = field(default_factory=lambda: np.empty((0, LANES)))

    @classmethod
    def states(cls, qubits: int) -> "Reading":
        return cls(STATES, 2 << padded(qubits))

    @classmethod
    def probabilities(cls, qubits: int) -> "Reading":
        return cls(PROBABILITIES, 1 << padded(qubits))

    @classmethod
    def z_means(cls, qubits: int, masks: Array) -> "Reading":
        """The transform runs from the top qubit down, and skips parts that hold no mask."""
        passes = [
            (prefix << bit + count, prefix + 1 << bit + count, bit, count)
            for bit, count in reversed(_groups(BLOCK_BITS, qubits))
            for prefix in np.unique(masks >> bit + count).tolist()
        ]
        places = masks >> LANE_BITS << LANE_BITS
        flips = np.bitwise_count(masks[:, None] & (places[:, None] + np.arange(LANES)))
        table = np.array(passes, dtype=np.int64).reshape(-1, 4)
        return cls(Z_MEANS, len(masks), table, places, 1.0 - 2.0 * (flips & 1))


@dataclass(frozen=True)
class Sweeps:
    """A block of rows' circuits. Sweep s multiplies by the Kronecker product of its factors, if
    it has any, and by the diagonal, then turns. Without `given` states, the first product is the
    state.
    """

    factors: Array  # (rows, up to sweeps, qubits, 2)
    tangents: Array  # (rows or 1, sweeps, qubits)
    repeats: Array  # (rows or 1, sweeps)
    diagonals: Array = field(default_factory=lambda: _NO_DIAGONAL)
    given: Array = field(default_factory=lambda: np.empty((0, 0)))
    real: bool = False  # whether the first product is real, which saves work
    # For a scaled state, what turns each vector's squares into probabilities.
    weights: Array = field(default_factory=lambda: np.ones(1))

    @classmethod
    def idle(cls, given: Array, qubits: int) -> "Sweeps":
        """No sweeps, to read packed states as they are."""
        factors = np.empty((len(given), 0, qubits, 2))
        return cls(factors, np.empty((1, 0, qubits)), np.empty((1, 0)), given=given)

    def run(self, reading: Reading) -> Array:
        factors, tangents = self.factors, self.tangents
        bits = padded(tangents.shape[2])
        if idle := bits - tangents.shape[2]:
            resting = np.broadcast_to([1, 0], (*factors.shape[:2], idle, 2))
            factors = np.concatenate([resting, factors], axis=2)
            tangents = np.concatenate([np.zeros((*tangents.shape[:2], idle)), tangents], axis=2)
        out = np.empty((len(factors), reading.width))
        run_sweeps(
            self.given,
            np.ascontiguousarray(factors, dtype=complex),
            self.real,
            np.array(tangents[:, :, ::-1], order="C"),
            np.array(self.repeats, dtype=np.int64, order="C"),
            self.diagonals,
            self.weights,
            _passes(bits),
            reading.output,
            np.full(PASS_BITS, -1.0 if reading.output == Z_MEANS else 0.0),
            reading.passes,
            reading.places,
            reading.signs,
            aligned(2 << bits),
            aligned(2 * BLOCK),
            np.empty(1 << bits - BLOCK_BITS, dtype=complex),
            out,
        )
        return out


def _groups(first: int, qubits: int) -> list[tuple[int, int]]:
    """The lowest bit and the number of bits of each pass, for the bits from `first` up."""
    groups = []
    while first < qubits:
        # Sixteen streams a page or more apart would evict each other from the cache.
        most = PASS_BITS if first < _TILE_BITS - 2 else 3
        left = qubits - first
        count = left if left <= most else min(most, left - 2)
        groups.append((first, count))
        first += count
    return groups


@lru_cache(maxsize=8)
def _passes(qubits: int) -> Array:
    """A sweep's passes as (start, stop, lowest bit, bits), depth first to suit every cache."""
    groups = _groups(BLOCK_BITS, qubits)
    tile = 1 << min(qubits, _TILE_BITS)
    passes = []
    for stop in range(tile, (1 << qubits) + 1, tile):
        passes.append((stop - tile, stop, 0, BLOCK_BITS))
        for bit, count in groups:
            span = max(tile, 1 << bit + count)
            if stop % span == 0:
                passes.append((stop - span, stop, bit, count))
    return np.array(passes, dtype=np.int64)
