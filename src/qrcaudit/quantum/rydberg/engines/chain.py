"""A chain of Rydberg atoms, and the interface of the engines that evolve it.

    H = (Ω/2) Σ X_i − Σ Δ_i n_i + Σ_{i<j} V_ij n_i n_j,    n = (1 − Z)/2

The atoms start in |0…0>. Each row of data has its own detunings Δ, hence its own Hamiltonian, so
these engines share no set-up between rows. Rates are in rad/µs and times in µs.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import key_of
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.problem import Request
from qrcaudit.quantum.rydberg.engines import reading

GROUP = 8  # rows that fill the widest vector. Estimates use it, to be the same on any processor
STIFF = (
    "Use a wider spacing, smaller detunings (input_scale) or shorter times. "
    "Spacing is in µm, rates are in rad/µs and times in µs."
)


@dataclass(frozen=True, eq=False)
class Chain(Request):
    interactions: Array  # V, (atoms, atoms), strictly upper triangular
    rabi: float
    times: Array
    # For estimates alone: rows like those to come, and the features at each time.
    detunings: Array
    width: int

    @property
    def atoms(self) -> int:
        return len(self.interactions)

    @cached_property
    def key(self) -> str:
        return key_of("rydberg", self.rabi, self.interactions, self.times, self.bases)

    def _first_terms(self, count: int) -> dict[str, Any]:
        inside = self.interactions[:count, :count]
        return {"interactions": inside, "detunings": self.detunings[:, :count]}


class ChainEngine(Engine[Chain]):
    """Evolves rows of detunings. The state is a product over runs of `size` neighbouring atoms.

    One evolution passes all probe times, so results and seeds have a line for each row and time.
    """

    @property
    def size(self) -> int:
        return self.problem.atoms

    @classmethod
    def refusal(cls, problem: Chain) -> str | None:
        if problem.shots and not (cls.exact or cls.draws_shots):
            return "it draws no shots, so it needs shots=None"
        return None

    @classmethod
    def estimate(cls, problem: Chain, **options: Any) -> Estimate:
        return cls(problem, **options).work(problem.detunings)

    @abstractmethod
    def work(self, detunings: Array) -> Estimate:
        """The mean work of these rows, for all times together. It allocates nothing large."""

    @abstractmethod
    def states(self, detunings: Array) -> list[Array]:
        """For each run of atoms, its amplitudes (rows, times, 2**atoms in the run)."""

    def expectations(self, inputs: Array) -> Array:
        return self._strings.of(self._lines(inputs))

    def probabilities(self, inputs: Array) -> Array:
        return reading.joint_distributions(self._lines(inputs), np.asarray(self.problem.bases))

    def sample(self, inputs: Array, seeds: Array) -> Array:
        """For the engines that set `draws_shots`, whose runs are single atoms."""
        bases, shots = np.asarray(self.problem.bases), self.problem.shots or 0
        return reading.independent_bits(self._lines(inputs), bases, shots, seeds)

    def _lines(self, detunings: Array) -> list[Array]:
        return [run.reshape(-1, run.shape[2]) for run in self.states(detunings)]

    @cached_property
    def _strings(self) -> reading.StringValues:
        return reading.StringValues(np.asarray(self.problem.paulis), self.size)


def energies(interactions: Array, detunings: Array) -> Array:
    """The diagonal of H, shape (rows, 2**atoms), with atom 0 as the most significant bit."""
    pairs = _subset_sums(interactions.T)  # row j: what atom j feels from the excited atoms
    bits = _subset_sums(np.eye(len(interactions)))
    return np.asarray((pairs * bits).sum(axis=0) - _subset_sums(detunings))


def _subset_sums(values: Array) -> Array:
    sums = np.zeros((len(values), 2 ** values.shape[1]))
    for place, column in enumerate(values.T[::-1]):
        np.add(sums[:, : 2**place], column[:, None], out=sums[:, 2**place : 2 ** (place + 1)])
    return sums


def rounded_up(rates: Array) -> Array:
    """Rates raised by an eighth at most, to a grid on which many rows share one step size."""
    mantissa, exponent = np.frexp(rates)
    return np.asarray(np.ldexp(np.ceil(16 * mantissa) / 16, exponent))


def equal_rows(rates: Array) -> Iterator[tuple[float, Array]]:
    """Each distinct rate, with the numbers of the rows that have it."""
    for rate in np.unique(rates):
        yield float(rate), np.flatnonzero(rates == rate)
