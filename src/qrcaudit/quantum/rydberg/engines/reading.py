"""What a measurement needs from states that are products over runs of neighbouring atoms.

A Pauli string's value is the product of its parts' values, and the runs' outcomes are
independent. States come as a list with one array (samples, 2**atoms in the run) for each run.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.qubits import observables
from qrcaudit.quantum.qubits.shots import z_means
from qrcaudit.quantum.qubits.strings import factor_table, joined, multiply_factors


class StringValues:
    """The expectations of Pauli strings, for runs of `size` atoms."""

    def __init__(self, paulis: Array, size: int) -> None:
        bases, chosen = observables.settings(paulis)
        self._parts: list[tuple[int, Array, Array]] = []  # a run, its basis and its masks
        factors: list[list[int]] = [[] for _ in paulis]
        count = 1
        for run, first in enumerate(range(0, paulis.shape[1], size)):
            masks = observables.masks(paulis[:, first : first + size])
            local, which = np.unique(bases[:, first : first + size], axis=0, return_inverse=True)
            for number, basis in enumerate(local):
                strings = np.flatnonzero((which.ravel()[chosen] == number) & (masks > 0))
                distinct, places = np.unique(masks[strings], return_inverse=True)
                for string, place in zip(strings.tolist(), places.tolist(), strict=True):
                    factors[string].append(count + place)
                self._parts.append((run, basis, distinct))
                count += len(distinct)
        self._factors = factor_table(factors)

    def of(self, states: list[Array]) -> Array:
        """Shape (samples, strings)."""
        means = [
            z_means(_chances(states[run], basis), masks).T for run, basis, masks in self._parts
        ]
        return multiply_factors(np.vstack([np.ones(len(states[0])), *means]), self._factors)


def joint_distributions(states: list[Array], bases: Array) -> Array:
    """Shape (samples, settings, 2**atoms)."""
    edges = np.cumsum([state.shape[1].bit_length() - 1 for state in states])[:-1]
    joint = [joined(list(map(_chances, states, np.split(basis, edges)))) for basis in bases]
    return np.stack(joint, axis=1)


def independent_bits(states: list[Array], bases: Array, shots: int, seeds: Array) -> Array:
    """Bits (samples, settings, shots, atoms) of runs that are single atoms."""
    ones = np.array(
        [[_chances(state, basis[[k]])[:, 1] for k, state in enumerate(states)] for basis in bases]
    )
    bits = np.empty((len(seeds), *bases.shape, shots), dtype=bool)
    for sample, seed in enumerate(seeds.tolist()):
        bits[sample] = np.random.default_rng(seed).random(bits.shape[1:]) < ones[..., sample, None]
    return bits.view(np.uint8).swapaxes(2, 3)


def _chances(state: Array, basis: Array) -> Array:
    """One run's outcome probabilities, each atom measured along its letter."""
    rotated = np.flatnonzero(basis != observables.Z).tolist()
    for atom in rotated:
        pairs = state.reshape(len(state), 2**atom, 2, -1)
        low, high = pairs[:, :, 0], pairs[:, :, 1] * (1 if basis[atom] == observables.X else -1j)
        state = np.stack([low + high, low - high], axis=2).reshape(state.shape)
    chances = np.square(state.real)
    chances += np.square(state.imag)
    return np.ldexp(chances, -len(rotated)) if rotated else chances
