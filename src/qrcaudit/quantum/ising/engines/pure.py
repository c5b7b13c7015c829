"""What the engines that hold a whole pure state share: inputs and measurement."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Engine
from qrcaudit.quantum.ising.engines.rotations import Rotations, uploaded
from qrcaudit.quantum.ising.engines.sweeps import Reading, Sweeps, unpack
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.qubits import observables
from qrcaudit.quantum.qubits.strings import joined

CHUNK_BYTES = 1 << 19  # states held at once, between the evolution and the measurement
_ROWS_IN_ONE_RUN = 2048
# By Pauli code, the first column of the gate that turns that axis to Z.
_TO_Z = np.array([[1, 0], [1, -1], [1, -1j], [1, 0]]) / np.sqrt([[1], [2], [2], [1]])


def kronecker(factors: Array) -> Array:
    """Each row's product vector: (rows, qubits, 2) to (rows, 2**qubits)."""
    return joined(list(factors.swapaxes(0, 1)))


def ground(qubits: int) -> Array:
    """|0> on every qubit, as the start of one upload."""
    return np.array([[[1 + 0j, 0]] * qubits])


def initial_states(angles: Array) -> Array:
    """The states after the first upload, which are real if it has one round."""
    factors = uploaded(angles[:, :1], ground(angles.shape[3]))[:, 0]
    return kronecker(factors.real if angles.shape[2] == 1 else factors)


def measuring_operations(problem: Problem) -> float:
    """Operations per amplitude, with the number of settings guessed from the strings' weight."""
    if problem.paulis is None:
        bases = np.asarray(problem.bases)
        settings, rotated = len(bases), int((bases != observables.Z).any(axis=1).sum())
    else:
        off_axis = (problem.paulis == observables.X) | (problem.paulis == observables.Y)
        strings = problem.paulis[off_axis.any(axis=1)]
        weight = int(np.count_nonzero(strings, axis=1).max(initial=0))
        rotated = min(len(strings), weight * 3**weight)
        settings = rotated + 1
    return float(rotated * (4 * problem.qubits + 18) + settings * (3 + problem.qubits))


def _only_z(bases: Array) -> bool:
    return len(bases) == 1 and bool((bases == observables.Z).all())


class PureEngine(Engine[Problem]):
    """A subclass evolves the states, and this class measures them in any basis."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._chunk = max(1, CHUNK_BYTES >> problem.qubits + 4)

    @abstractmethod
    def _evolution(self, angles: Array) -> tuple[Sweeps, Array]:
        """The rows' sweeps, and the factors (rows or 1, qubits, 2) still owed after them."""

    def states(self, angles: Array) -> Array:
        """The final states, shape (rows, 2**qubits)."""
        qubits = self.problem.qubits
        sweeps, owed = self._evolution(angles)
        return unpack(sweeps.run(Reading.states(qubits)), qubits) * kronecker(owed)

    def expectations(self, angles: Array) -> Array:
        bases, columns, readings = self._settings
        if self._in_one_run(bases) and len(angles) <= _ROWS_IN_ONE_RUN:
            return self._evolution(angles)[0].run(readings[0])
        values = np.empty((len(angles), sum(map(len, columns))))
        for rows, setting, means in self._measured(angles, bases, readings):
            values[rows, columns[setting]] = means
        return values

    def probabilities(self, angles: Array) -> Array:
        bases, size = np.asarray(self.problem.bases), 1 << self.problem.qubits
        readings = [Reading.probabilities(self.problem.qubits)] * len(bases)
        values = np.empty((len(angles), len(bases), size))
        for rows, setting, distribution in self._measured(angles, bases, readings):
            values[rows, setting] = distribution[:, :size]
        return values

    @cached_property
    def _settings(self) -> tuple[Array, list[Array], list[Reading]]:
        strings = np.asarray(self.problem.paulis)
        bases, chosen = observables.settings(strings)
        columns = [np.flatnonzero(chosen == setting) for setting in range(len(bases))]
        masks = observables.masks(strings)
        return bases, columns, [Reading.z_means(self.problem.qubits, masks[c]) for c in columns]

    def _in_one_run(self, bases: Array) -> bool:
        """Whether the kernel goes from angles to results, so that no states are held."""
        return self.problem.depth is not None and _only_z(bases)

    def _measured(
        self, angles: Array, bases: Array, readings: list[Reading]
    ) -> Iterator[tuple[slice, int, Array]]:
        """Each chunk of rows in each setting. A lone Z setting is read in the evolution's run."""
        chunk = _ROWS_IN_ONE_RUN if self._in_one_run(bases) else self._chunk
        rotations = None if _only_z(bases) else Rotations.of(_TO_Z[bases])
        for start in range(0, len(angles), chunk):
            rows = slice(start, start + chunk)
            sweeps, owed = self._evolution(angles[rows])
            if rotations is None:
                yield rows, 0, sweeps.run(readings[0])
                continue
            states = sweeps.run(Reading.states(self.problem.qubits))
            owed = np.broadcast_to(owed, (len(states), *owed.shape[1:]))[:, None]
            for setting, reading in enumerate(readings):
                factors = owed * rotations.before[setting]
                tangents = rotations.tangents[None, [setting]]
                rotated = Sweeps(factors, tangents, np.ones((1, 1)), given=states)
                yield rows, setting, rotated.run(reading)
