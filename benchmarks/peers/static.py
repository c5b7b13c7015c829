"""The workload that the static peers share. No peer imports qrcaudit.

Each qubit of an open chain starts in RY(angle)|0>. A layer is RZZ on every bond, then RX and
depolarizing noise on every qubit. The features are <Z_i>, then <Z_i Z_j> for i < j.
Qubit 0 is the highest bit of an outcome's number.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass(frozen=True)
class Chain:
    """H = Σ J_i Z_i Z_(i+1) + Σ h_i X_i, for a time of 1."""

    couplings: np.ndarray
    fields: np.ndarray
    depth: int = 4
    noise: float = 0.0  # the chance that a layer leaves a qubit fully mixed
    shots: int | None = None

    @property
    def qubits(self) -> int:
        return len(self.fields)

    @property
    def rzz_angles(self) -> np.ndarray:
        return 2 * self.couplings / self.depth

    @property
    def rx_angles(self) -> np.ndarray:
        return 2 * self.fields / self.depth

    @property
    def supports(self) -> list[tuple[int, ...]]:
        """The qubits of each feature."""
        return [group for size in (1, 2) for group in combinations(range(self.qubits), size)]

    def spins(self) -> np.ndarray:
        """Each qubit's Z in each outcome, shape (qubits, outcomes)."""
        return 1.0 - 2 * np.indices((2,) * self.qubits).reshape(self.qubits, -1)

    def read(self, distributions: Iterable[np.ndarray]) -> np.ndarray:
        """The features, from batches of exact distributions (rows, outcomes)."""
        spins, random = self.spins(), np.random.default_rng(0)
        signs = np.array([spins[list(support)].prod(axis=0) for support in self.supports]).T
        features = []
        for chances in distributions:
            if self.shots:
                chances = np.abs(chances, order="C")
                chances /= chances.sum(axis=1, keepdims=True)
                chances = random.multinomial(self.shots, chances) / self.shots
            features.append(chances @ signs)
        return np.concatenate(features)


def draw(qubits: int, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The couplings, the fields and the rows' angles."""
    uniform = np.random.default_rng(0).uniform
    couplings, fields = uniform(0.5, 1.5, qubits - 1), uniform(0.5, 1.5, qubits)
    return couplings, fields, uniform(0, np.pi, (rows, qubits))


def batches(angles: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    for start in range(0, len(angles), max(rows, 1)):
        yield angles[start : start + max(rows, 1)]


def products(factors: np.ndarray) -> np.ndarray:
    """Each row's Kronecker product: (qubits, size, rows) to (size**qubits, rows)."""
    if len(factors) == 1:
        return factors[0]
    middle = len(factors) // 2
    high, low = products(factors[:middle]), products(factors[middle:])
    return (high[:, None] * low).reshape(-1, factors.shape[2])


def input_states(angles: np.ndarray) -> np.ndarray:
    """The real amplitudes, shape (outcomes, rows)."""
    halves = np.ascontiguousarray(angles.T) / 2
    return products(np.stack([np.cos(halves), np.sin(halves)], axis=1))
