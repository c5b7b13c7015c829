"""Reservoirs of qubits that start afresh for each row, and are measured at some probe times."""

from abc import abstractmethod
from copy import copy
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum import rows
from qrcaudit.quantum.qubits import shots
from qrcaudit.quantum.qubits.measurement import Measurement
from qrcaudit.quantum.qubits.product import is_product
from qrcaudit.quantum.reservoir import Reservoir

_MOST_EXAMINED_QUBITS = 12
_SPACED_ROWS, _EXTREME_COLUMNS = 8, 12


class StaticReservoir(Reservoir):
    # Set by `_prepare`:
    qubits_: int
    _measurement: Measurement
    _times: list[float]
    _block: int

    @abstractmethod
    def _fill(self, X: Array, seeds: Array | None, out: Array) -> None:
        """Write a block's features. With shots, each row has a seed."""

    @abstractmethod
    def _states(self, X: Any, time: float | None = None) -> Array:
        """The noiseless amplitudes (rows, 2**qubits) at a time, by default the last."""

    def _note_inputs(self, X: Array) -> None:
        # The extremes are there for inputs that are 0 in nearly all rows.
        spaced = np.linspace(0, len(X) - 1, _SPACED_ROWS).astype(int)
        columns = X[:, :: -(-X.shape[1] // _EXTREME_COLUMNS)]
        self._examples = X[np.unique([*spaced, *columns.argmin(axis=0), *columns.argmax(axis=0)])]

    @property
    def _unentangled(self) -> bool:
        """Whether the noiseless state is a product at every probe time, or the noisy state shows
        no entanglement at any step. False when unsure.
        """
        if not self._engines[0].kind.exact:
            return False
        if self._chooser.uncoupled([engine.problem for engine in self._engines]):
            return True
        if self.qubits_ > _MOST_EXAMINED_QUBITS:
            return False
        unnamed = copy(self)  # the examples have no column names to check
        unnamed.__dict__.pop("feature_names_in_", None)
        batches = self._examples[:1], self._examples  # one row mostly settles it
        return all(
            is_product(unnamed._states(examples, time))
            for examples in batches
            for time in self._times
        ) or all(map(unnamed._noise_prevents_entanglement, batches))

    def _noise_prevents_entanglement(self, X: Array) -> bool:
        """For a family with gates, whether the noisy state shows no entanglement after any."""
        return False

    def _features(self, X: Array) -> Array:
        seeds = shots.row_seeds(self._shot_seed, X) if self._measurement.shots else None

        def fill(block: slice, out: Array) -> None:
            self._fill(X[block], None if seeds is None else seeds[block], out)

        shape = len(X), self._measurement.width * len(self._times)
        return rows.map_rows(fill, shape, self._block, self.n_jobs, self.estimate_.memory)

    def _names(self) -> list[str]:
        names = self._measurement.names()
        if len(self._times) == 1:
            return names
        return [f"{name}@{time:.12g}" for time in self._times for name in names]

    def _total_shots(self) -> int:
        return self._measurement.total_shots * len(self._times)
