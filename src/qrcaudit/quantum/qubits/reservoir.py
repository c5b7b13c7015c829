"""Reservoirs of qubits that start afresh for each row, and are measured at some probe times."""

from abc import abstractmethod

from qrcaudit.core.fitting import Array
from qrcaudit.quantum import rows
from qrcaudit.quantum.qubits import shots
from qrcaudit.quantum.qubits.measurement import Measurement
from qrcaudit.quantum.reservoir import Reservoir


class StaticReservoir(Reservoir):
    # Set by `_prepare`:
    qubits_: int
    _measurement: Measurement
    _times: list[float]
    _block: int

    @abstractmethod
    def _fill(self, X: Array, seeds: Array | None, out: Array) -> None:
        """Write a block's features. With shots, each row has a seed."""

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
