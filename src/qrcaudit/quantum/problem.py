"""What an engine for qubits is asked, whatever the dynamics: the noise, and what to measure.

Qubit 0 is the leftmost letter of a Pauli string and the most significant bit of an outcome's
index, and Z|0> = +|0>.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeVar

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


@dataclass(frozen=True, eq=False, kw_only=True)
class Request(ABC):
    """What is wanted from a register. Each family's problem adds its dynamics.

    Exactly one of `paulis` and `bases` is set. `paulis` (m, qubits) asks for expectation values.
    `bases` (settings, qubits), with codes 1 to 3, asks for outcomes in each measurement setting:
    `shots` of them, or their exact distribution when `shots` is None.
    """

    noise: Noise
    paulis: Array | None = None
    bases: Array | None = None
    shots: int | None = None

    @property
    def qubits(self) -> int:
        return len(self.noise.damping)

    @cached_property
    def key(self) -> str:
        """A name for its content."""
        return key_of(self)

    def first(self, count: int) -> Self:
        """The same on its first qubits alone, by which a refusal finds the size that would fit."""
        paulis = self.paulis
        if paulis is not None:
            inside = paulis[~paulis[:, count:].any(axis=1), :count]
            each_z = PAULI_LETTERS.index("Z") * np.eye(count, dtype=np.uint8)
            paulis = inside if len(inside) else each_z
        noise = Noise(*(getattr(self.noise, rate.name)[:count] for rate in fields(Noise)))
        bases = None if self.bases is None else self.bases[:, :count]
        return replace(self, noise=noise, paulis=paulis, bases=bases, **self._first_terms(count))

    @abstractmethod
    def _first_terms(self, count: int) -> dict[str, Any]:
        """The subclass's own fields, cut to the first qubits."""


R = TypeVar("R", bound=Request)
