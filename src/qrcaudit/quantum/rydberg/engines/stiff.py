"""Classical spins whose fields are too strong to follow turn by turn.

In each step every atom turns exactly about its own field, with the others' excitations held at
their values halfway through the step. That is stable at any strength, and exact for atoms that do
not interact. The blockade keeps excitations near (Ω/V)^(2/3), so they change at about (VΩ²)^(1/3),
which sets the step.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.rydberg.engines.chain import Chain

_STEPS_A_RADIAN = 8
_MOST_STEPS = 4096  # from one probe time to the next


def steps(chain: Chain) -> Array:
    """How many lead to each probe time from the one before."""
    felt = np.abs(chain.interactions + chain.interactions.T).sum(axis=0).max()
    rate = abs(chain.rabi) + np.cbrt(felt * chain.rabi**2)
    wanted = _STEPS_A_RADIAN * rate * np.abs(np.diff(chain.times, prepend=0))
    return np.clip(np.ceil(wanted), 1, _MOST_STEPS).astype(int)


def spins(chain: Chain, detunings: Array) -> Array:
    """The atoms' amplitudes, shape (atoms, rows, times, 2), each up to a phase."""
    between, drive = chain.interactions + chain.interactions.T, chain.rabi / 2

    def turned(state: Array, excited: Array, span: float) -> Array:
        half = (detunings - np.einsum("ri,ij->rj", np.abs(excited) ** 2, between)) / 2
        rate = np.maximum(np.hypot(drive, half), np.finfo(float).tiny)
        cos, sin = np.cos(rate * span), -1j * (np.sin(rate * span) / rate)
        low, high = state
        return cos * state + sin * np.stack([half * low + drive * high, drive * low - half * high])

    state = np.stack([np.ones_like(detunings), np.zeros_like(detunings)]).astype(complex)
    seen = []
    for count, span in zip(steps(chain), np.diff(chain.times, prepend=0), strict=True):
        for _ in range(count):
            halfway = turned(state, state[1], span / count / 2)
            state = turned(state, halfway[1], span / count)
        seen.append(state)
    return np.transpose(seen, (3, 2, 0, 1))
