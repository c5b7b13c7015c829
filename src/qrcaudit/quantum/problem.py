"""What an engine is asked to simulate, and the interface that every engine offers.

    H = Σ_{i<j} J_ij Z_i Z_j + Σ h_i X_i + Σ b_i Z_i

With depth L and dt = t / L, a layer is exp(-i dt (ZZ and Z terms)), then RX(2 h dt) on every
qubit, then the noise. Qubit 0 is the leftmost letter of a Pauli string and the most significant
bit of an outcome's index, and Z|0> = +|0>.

Inputs are angles of shape (rows, uploads, rounds, qubits). Upload u acts just before layer u,
so `uploads` is 1, or the depth when data is re-uploaded. Its rounds alternate RY and RZ, RY
first. The first upload acts on |0...0>, which makes the initial state a product state.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import key_of

PAULI_LETTERS = "IXYZ"  # a letter's position is its code in arrays of Pauli strings


@dataclass(frozen=True, eq=False)
class Noise:
    """Per-qubit error rates, each of shape (qubits,).

    After every layer, in this order, a qubit's Bloch vector (x, y, z) becomes:

        damping γ         (√(1-γ) x, √(1-γ) y, (1-γ) z + γ)
        dephasing λ       ((1-λ) x, (1-λ) y, z)
        depolarizing η    (1-η) (x, y, z)

    Readout errors flip the measured bits. The measurement applies them; engines never do.
    """

    depolarizing: Array
    dephasing: Array
    damping: Array
    readout_up: Array  # p(1|0)
    readout_down: Array  # p(0|1)

    @classmethod
    def none(cls, qubits: int) -> "Noise":
        return cls(*np.zeros((5, qubits)))

    @property
    def in_layers(self) -> bool:
        return bool(self.depolarizing.any() or self.dephasing.any() or self.damping.any())

    @property
    def in_readout(self) -> bool:
        return bool(self.readout_up.any() or self.readout_down.any())


@dataclass(frozen=True, eq=False)
class Problem:
    """One circuit at one probe time, and what is wanted from it.

    Exactly one of `paulis` and `bases` is set. `paulis` (m, qubits) asks for expectation values.
    `bases` (settings, qubits), with codes 1 to 3, asks for outcomes in each measurement setting:
    `shots` of them, or their exact distribution when `shots` is None.
    """

    couplings: Array  # (qubits, qubits), strictly upper triangular, with g multiplied in
    fields: Array
    longitudinal: Array
    time: float
    depth: int | None  # None is exact evolution
    noise: Noise
    uploads: int = 1
    rounds: int = 1
    paulis: Array | None = None
    bases: Array | None = None
    shots: int | None = None

    @property
    def qubits(self) -> int:
        return len(self.fields)

    @cached_property
    def key(self) -> str:
        """A name for its content."""
        return key_of(self)

    @property
    def is_open_chain(self) -> bool:
        return not np.triu(self.couplings, 2).any()


@dataclass(frozen=True)
class Estimate:
    """An engine's forecast for a problem, on one thread. It allocates nothing large."""

    operations: float  # counted floating-point operations per row, set-up excluded
    memory: float  # peak working bytes, whatever the number of rows
    row_seconds: float
    setup_seconds: float = 0.0


class Engine(ABC):
    """A simulation method. The constructor does the work that all rows share.

    The row methods may be called from several threads at once, on blocks of rows, and a row's
    result does not depend on the block that it is in.
    """

    name: ClassVar[str]
    exact: ClassVar[bool] = True
    # An engine that sets this implements `sample`; the others' shots come from `probabilities`.
    draws_shots: ClassVar[bool] = False
    # Whether problems that differ only in their time pay for the set-up once.
    shares_setup: ClassVar[bool] = False
    # Approximate engines keep the largest error measure over the rows seen so far.
    truncation_error: float | None = None
    # Set by an engine whose operations a row are known exactly only once it is built.
    operations: float | None = None

    def __init__(self, problem: Problem, **options: Any) -> None:
        self.problem = problem

    @classmethod
    @abstractmethod
    def refusal(cls, problem: Problem) -> str | None:
        """Why the method cannot solve this problem, or None if it can."""

    @classmethod
    @abstractmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate: ...

    def expectations(self, angles: Array) -> Array:
        """The values of `problem.paulis`, shape (rows, m)."""
        raise NotImplementedError(f"{self.name} computes no expectation values")

    def probabilities(self, angles: Array) -> Array:
        """The distribution in each of `problem.bases`, shape (rows, settings, 2**qubits)."""
        raise NotImplementedError(f"{self.name} computes no distributions")

    def sample(self, angles: Array, seeds: Array) -> Array:
        """Bits of shape (rows, settings, shots, qubits), uint8, from one uint64 seed a row."""
        raise NotImplementedError(f"{self.name} draws no shots")


def product_states(angles: Array) -> Array:
    """Each qubit's amplitudes after the first upload, shape (rows, qubits, 2)."""
    zero = np.ones((len(angles), angles.shape[3]), dtype=complex)
    one = np.zeros_like(zero)
    for index in range(angles.shape[2]):
        half = angles[:, 0, index] / 2
        if index % 2:
            zero, one = zero * np.exp(-1j * half), one * np.exp(1j * half)
        else:
            cos, sin = np.cos(half), np.sin(half)
            zero, one = cos * zero - sin * one, sin * zero + cos * one
    return np.stack([zero, one], axis=-1)


def bloch_vectors(angles: Array) -> Array:
    """Each qubit's (x, y, z) after the first upload, shape (rows, qubits, 3)."""
    first = angles[:, 0, 0]
    x, y, z = np.sin(first), np.zeros_like(first), np.cos(first)
    for index in range(1, angles.shape[2]):
        cos, sin = np.cos(angles[:, 0, index]), np.sin(angles[:, 0, index])
        if index % 2:
            x, y = cos * x - sin * y, sin * x + cos * y
        else:
            z, x = cos * z - sin * x, sin * z + cos * x
    return np.stack([x, y, z], axis=-1)
