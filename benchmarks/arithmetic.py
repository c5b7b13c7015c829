"""How near a kernel comes to the most arithmetic that one core can do.

A sum or a product is one floating-point operation, and a fused multiply-add is two.
"""

import numpy as np
from common import best_time

from qrcaudit.core.jit import inline
from qrcaudit.quantum.ising.engines.sweep_kernel import SCALES
from qrcaudit.quantum.ising.engines.sweeps import Reading
from qrcaudit.quantum.ising.engines.transfer_kernel import ADVANCE, CLOSE, JOIN, STOP
from qrcaudit.quantum.ising.engines.transfer_plan import plan_strings
from qrcaudit.quantum.qubits import observables
from qrcaudit.quantum.simd.lanes import (
    BLOCK_BITS,
    LANE_BITS,
    LANES,
    Buffer,
    Index,
    Register,
    emitted,
    loop,
)

_SUMS = 12  # independent of each other, so that none waits for a result, and all in registers
_ROUNDS = 500_000


@emitted
def _multiply_add(values: Buffer, rounds: Index) -> None:
    sums, factor = [Register(values[k * LANES]) for k in range(_SUMS)], values[_SUMS * LANES]
    with loop(0, rounds):
        for total in sums:
            total.add(total.get() * factor)
    for k, total in enumerate(sums):
        values[k * LANES] = total.get()


@inline
def _spin(values: np.ndarray, rounds: int) -> np.ndarray:
    _multiply_add(values, rounds)
    return values


def peak_flops(budget: float) -> float:
    """Floating-point operations a second in a loop of nothing but fused multiply-adds."""
    values = np.full((_SUMS + 1) * LANES, 1e-12)
    _spin(values, 1)
    seconds = best_time(lambda rounds: _spin(values, rounds), _ROUNDS, budget)[0]
    return 2 * LANES * _SUMS * _ROUNDS / seconds


def statevector_flops(qubits: int, depth: int) -> int:
    """What `run_sweeps` does for one sample of `z+zz`."""
    turns = 4 * LANE_BITS + (3 if SCALES else 4) * (qubits - LANE_BITS)
    evolving = depth * (6 + turns) - 3  # the first diagonal meets a real state
    squaring = 3 + SCALES + 2 * (BLOCK_BITS - LANE_BITS)
    reading = Reading.z_means(qubits, observables.masks(observables.paulis("z+zz", qubits)))
    start, stop, _, bits = reading.passes.T
    summing = (1.5 if SCALES else 2) * ((stop - start) @ bits) + reading.width * (2 * LANES - 1)
    return (evolving + squaring) * 2**qubits + int(summing)


def transfer_flops(qubits: int, depth: int) -> int:
    """What `contract` does for one sample of `z+zz`."""
    quarter = 4 ** (depth - 1)
    pairs, diagonal = (quarter + 2 ** (depth - 1)) // 2, (quarter // 2 + 2 ** (depth - 1)) // 2
    across, weighing, measuring = 24, 48, 16  # for a pair of blocks
    advancing = weighing + (depth - 1) * across
    costs = {  # for the identity, and for another letter
        ADVANCE: (diagonal * advancing, pairs * advancing),
        CLOSE: (pairs * 12, pairs * (measuring + across)),
        STOP: (64 + pairs * weighing // 2, 64 + pairs * weighing),
        JOIN: (4 * quarter, 8 * quarter),
    }
    steps = plan_strings(tuple(map(bytes, observables.paulis("z+zz", qubits)))).steps
    paths = 6 * qubits * sum(4**layer for layer in range(1, depth))
    return paths + sum(costs[kind][letter > 0] for kind, letter in steps[:, [0, 4]].tolist())
