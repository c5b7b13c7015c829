"""What the engines of a reservoir with memory share: a pure `run`, and rewinding."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.driven.problem import Problem
from qrcaudit.quantum.engine import Engine, Estimate

BLOCK_BYTES = 1 << 22


class DrivenEngine(Engine[Problem]):
    """Its readings have one row for each node of each step, in the form that the problem asks."""

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        return None

    @classmethod
    def block(cls, problem: Problem, **options: Any) -> int:
        """The most steps that `run` may be given, for its memory to stay within the estimate."""
        return 1024

    @abstractmethod
    def run(self, angles: Array, state: Array | None, seeds: Array | None) -> tuple[Array, Array]:
        """The readings of the steps (steps, rounds, qubits), and a new state.

        An engine that draws shots takes one seed for each reading.
        """

    def _with_history(self, angles: Array, state: Array | None) -> tuple[Array, Array]:
        """A rewind's state is its latest angles. Gives those with the new ones, and the next."""
        window = self.problem.rewind or 1
        if state is not None:
            check_state(state.shape, (min(len(state), window - 1), *angles.shape[1:]))
            angles = np.concatenate([state, angles])
        return angles, angles[max(len(angles) - window + 1, 0) :].copy()


class Stepper(DrivenEngine):
    """An engine that takes one state through the steps, one after another."""

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        evolving, reading = cls._costs(problem)
        repeats = problem.rewind or 1
        schedule = max(BLOCK_BYTES, 8.0 * repeats * problem.rounds * problem.qubits)
        return replace(
            reading,
            operations=repeats * evolving.operations + reading.operations,
            memory=evolving.memory + reading.memory + 2 * schedule,
            row_seconds=repeats * evolving.row_seconds + reading.row_seconds,
            setup_seconds=evolving.setup_seconds + reading.setup_seconds,
        )

    def run(self, angles: Array, state: Array | None, seeds: Array | None) -> tuple[Array, Array]:
        steps, window = len(angles), self.problem.rewind
        if window is None:
            fresh = np.zeros(steps, dtype=bool)
            fresh[0], read = state is None, ~fresh
            after = self._blank()
            if state is not None:
                check_state(state.shape, after.shape)
                after[...] = state
            return self._readings(self._advance(after, angles, fresh, read), seeds), after
        known, after = self._with_history(angles, state)
        back = np.arange(1 - window, 1)
        sources = np.arange(len(known) - steps, len(known))[:, None] + back
        inside = sources >= 0
        fresh, read = (sources == 0) | (back == back[0]), np.tile(back == 0, (steps, 1))
        result = self._advance(self._blank(), known[sources[inside]], fresh[inside], read[inside])
        return self._readings(result, seeds), after

    @classmethod
    @abstractmethod
    def _costs(cls, problem: Problem) -> tuple[Estimate, Estimate]:
        """Of taking the state through one step, and of reading that step."""

    @abstractmethod
    def _blank(self) -> Array:
        """Room for a state."""

    @abstractmethod
    def _advance(self, state: Array, angles: Array, fresh: Array, read: Array) -> Any:
        """Change the state in place. A `fresh` step starts from |0...0>; a `read` one is kept."""

    @abstractmethod
    def _readings(self, kept: Any, seeds: Array | None) -> Array:
        """From the result of `_advance`."""


def check_state(found: tuple[Any, ...], expected: tuple[Any, ...]) -> None:
    if found != expected:
        raise InputError(
            "The state comes from a reservoir with other settings. "
            "Give one that this reservoir's `run` returned, or None to start afresh."
        )


def read_spins(reader: Any, problem: Any, vectors: Array, seeds: Array | None) -> Array:
    """What the problem asks for, from a static engine that reads known Bloch vectors."""
    if problem.paulis is not None:
        return reader.expectations(vectors)
    if problem.shots and seeds is not None:
        return reader.sample(vectors, seeds)
    return reader.probabilities(vectors)
