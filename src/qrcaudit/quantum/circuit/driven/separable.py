"""Whether the steps of a small reservoir with memory ever entangle its qubits.

Gates on a mixed state can correlate qubits classically, which a product state cannot imitate and
which is no entanglement either.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.driven.rewound import rewound
from qrcaudit.quantum.circuit.mixtures import can_follow, stays_unentangled
from qrcaudit.quantum.problem import Noise

FOLLOWED_ROWS = 96
_FEWEST_STEPS, _MOST_STEPS = 3, 24


def stays_separable(step: Circuit, noise: Noise, angles: Array, rewind: int | None) -> bool:
    """Over a few runs through these steps' inputs. False if the circuit is too large to follow."""
    gates, most = (
        len(step.gates) + len(step.resets),
        min(rewind or _MOST_STEPS, _MOST_STEPS, len(angles)),
    )
    count = max((n for n in range(1, most + 1) if can_follow(step.qubits, n * gates)), default=0)
    if count < min(most, _FEWEST_STEPS):
        return False
    runs = np.reshape(angles[: len(angles) // count * count], (len(angles) // count, -1))
    circuit = rewound(step, count)
    return all(stays_unentangled(circuit, noise, each) for each in (runs[:1], runs))
