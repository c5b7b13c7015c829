"""Candidates made from a device's counts, with one row of counts for each row of the data."""

from functools import cached_property

import numpy as np

from qrcaudit.core.errors import InputError, blamed
from qrcaudit.core.fitting import Array, FoldRecord, Settings
from qrcaudit.core.keys import digest, key_of, seed_for
from qrcaudit.core.plan import ModelSpec, Task
from qrcaudit.data.dataset import Dataset
from qrcaudit.hardware.counts.counts import Counts, OrderNeeded, read_counts
from qrcaudit.hardware.counts.features import features
from qrcaudit.hardware.counts.matching import in_order
from qrcaudit.study.models.candidates import Candidate, readout_for
from qrcaudit.study.models.measured import RECORDED, Measured

_USUAL_OBSERVABLES = "z+zz"


class Counted(Measured):
    """Makes a candidate for each number of shots, drawn afresh in every replicate."""

    known = ("ridge", "observables", "qubits", "shots")

    def _read(self, dataset: Dataset) -> tuple[Array, tuple[str, ...]]:
        quantum = self.study.quantum
        if dataset.measured is not None:
            raise InputError(
                "Give data.features or quantum.counts, not both.", "data.features", "quantum.counts"
            )
        files = quantum.counts if isinstance(quantum.counts, dict) else {"Z": str(quantum.counts)}
        fixed = self.settings({})
        qubits = fixed.get("qubits")
        if qubits is not None and type(qubits) is not int:
            raise InputError(f"quantum.params.qubits must be a whole number, not {qubits!r:.60}.")
        self.counts: dict[str, Counts] = {}
        self.by_position = False
        for basis, name in files.items():
            try:
                counts = read_counts(self.work.code.folder / name, quantum.bit_order, qubits)
            except OrderNeeded:
                raise InputError(
                    'quantum.counts needs quantum.bit_order: "qiskit" if the rightmost bit is '
                    'qubit 0, "pennylane" if the leftmost is, as in Braket too, or "aquila" if '
                    f"also 0 is the Rydberg state. {name} does not show which.",
                    "quantum.counts",
                    "quantum.bit_order",
                ) from None
            with blamed(name):
                self.counts[basis] = _matched(counts, dataset)
            self.by_position |= counts.ids is None
        values, names = features(self.counts, fixed.get("observables", _USUAL_OBSERVABLES))
        return values, tuple(names)

    def _notes(self) -> list[str]:
        if not self.by_position:
            return []
        return [
            "The counts were joined to the data by position, with no id to confirm that their "
            "rows are in the same order."
        ]

    @cached_property
    def _digest(self) -> str:
        """The same in whatever order a file lists a row's outcomes."""
        digests = {}
        for basis, counts in self.counts.items():
            order = np.lexsort((*counts.outcomes.T, counts.row_of_outcome))
            digests[basis] = digest(counts.outcomes[order], counts.counts[order], counts.starts)
        return key_of(digests)

    def settings(self, point: Settings) -> Settings:
        if "qubits" in point:
            raise InputError("quantum.grid.qubits cannot vary for counts. Put it in params.")
        return super().settings(point)

    def candidate(self, settings: Settings, inputs: int) -> Candidate:
        observables = settings.get("observables", _USUAL_OBSERVABLES)
        kept = settings.get("shots", "all")
        if kept != "all" and type(kept) is not int:
            raise InputError(f'shots must be a whole number or "all", not {kept!r:.60}.', "shots")
        shots = None if kept == "all" else kept
        whole, names = features(self.counts, observables, shots)

        def parts(task: Task, rows: FoldRecord) -> tuple[Array, Array, Array]:
            if shots is None:
                return self._parts(whole, rows)
            seed = seed_for(task.seed, "shots")
            return self._parts(features(self.counts, observables, shots, seed)[0], rows)

        source = key_of(self._digest, names, shots)
        self.work.measured[source] = parts
        in_basis = [shots or round(float(c.shots.mean())) for c in self.counts.values()]
        params = {"width": len(names), "shots": sum(in_basis)}
        readout = readout_for(self.study.budget.readout, settings)
        qubits = next(iter(self.counts.values())).qubits
        model = ModelSpec(RECORDED, params, {}, readout, source)
        return Candidate(model, len(names), qubits, sum(in_basis))


def _matched(counts: Counts, dataset: Dataset) -> Counts:
    """The counts in the data set's row order: by id if both have ids, or else by position."""
    if counts.ids and dataset.ids is not None:
        return in_order(counts, dataset.ids.tolist(), dataset.name)
    if counts.ids:
        first = 0 if "0" in counts.ids else 1
        numbers = [str(first + row) for row in range(len(counts))]
        if set(numbers) != set(counts.ids):
            raise InputError(
                f"its rows have ids, such as {counts.ids[0]!r}, but {dataset.name} has none. "
                "Name the data's id column with data.id.",
                "data.id",
            )
        counts = in_order(counts, numbers, dataset.name)
    if len(counts) != dataset.rows:
        raise InputError(
            f"it has {len(counts):,} rows of counts, but {dataset.name} has {dataset.rows:,} "
            "rows. Give one for each, with those of any test file after the training rows."
        )
    return counts.take(np.arange(len(counts)) if dataset.places is None else dataset.places)
