"""The way back from hardware: a manifest's counts replace the simulated candidate."""

from dataclasses import replace

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Budget, FoldRecord, FoldSpec
from qrcaudit.core.keys import digest
from qrcaudit.core.plan import CANDIDATE, ModelSpec, Task
from qrcaudit.data import folds
from qrcaudit.data.dataset import Dataset
from qrcaudit.hardware.manifest import Rows, Run, counts_file, measured_features, read_manifest
from qrcaudit.study.file.schema import Study
from qrcaudit.study.models.candidates import Candidate
from qrcaudit.study.models.measured import RECORDED
from qrcaudit.study.work import Work


def fold_rows(dataset: Dataset, fold: FoldSpec) -> Rows:
    train, validation, test, _ = folds.check_fold(dataset, fold)
    tested = [*test.tolist(), *folds.shift_rows(dataset).tolist()]
    return Rows(train=train.tolist(), validation=validation.tolist(), test=tested)


class Device:
    def __init__(self, study: Study, work: Work) -> None:
        if study.quantum.bit_order is None:
            raise InputError(
                'quantum.manifest needs quantum.bit_order: "qiskit" if the rightmost bit of the '
                'counts is qubit 0, or "pennylane" if the leftmost is, as in Braket too.'
            )
        self.study, self.work, self.bit_order = study, work, study.quantum.bit_order
        self.path = work.code.folder / str(study.quantum.manifest)
        self.root = self.path if self.path.is_dir() else self.path.parent
        self.manifest = read_manifest(self.path)
        self.runs = {run.task: run for run in self.manifest.runs}
        self.used: set[str] = set()

    def caveats(self) -> tuple[str, ...]:
        texts = [
            "The reservoir's features come from the counts that were returned for the manifest. "
            "That a device ran those circuits, and that no run was picked for its result, could "
            "not be verified.",
            "Its settings were chosen in simulation, with the study's trials and no test row. "
            "Its controls and imitations are simulated with the study's noise, not the device's.",
            "The bounds hold for this one device run: the replicates redraw the training rows and "
            "the reservoir, not the device's calibration.",
        ]
        if any(self.runs[task].shots is None for task in self.used):
            texts.append("The study sets no shots, so its controls have none of the shot noise.")
        if unused := len(self.runs) - len(self.used):
            texts.append(
                f"The study leaves out {unused:,} of the manifest's {len(self.runs):,} runs. If "
                "they were dropped for their results, the bounds are too narrow."
            )
        return tuple(texts)

    def measured(self, candidate: Candidate, fold: FoldSpec, budget: Budget) -> Candidate:
        """The candidate as the device ran it, in exactly the folds that were simulated."""
        simulation = Work(self.work.code, self.work.datasets)
        arm = simulation.arm(CANDIDATE, None, candidate.model, fold, budget, self.study.replicates)
        runs = [self._run(simulation.tasks[key]) for key in arm.keys]
        self._require_counts(runs)
        read = [measured_features(self.root, run, self.bit_order) for run in runs]
        tables = [values for values, _ in read]

        def parts(task: Task, rows: FoldRecord) -> tuple[Array, Array, Array]:
            ends = np.cumsum([len(rows.train), len(rows.validation)])
            train, validation, test = np.split(tables[task.fold.replicate], ends)
            return train, validation, test

        source = digest(*tables)
        self.work.measured[source] = parts
        params = {
            "width": candidate.width,
            "shots": round(sum(shots for _, shots in read) / len(read)),
            "gates": max(run.gates for run in runs),
            "simulable": runs[0].simulable if all(run.simulable for run in runs) else "",
        }
        model = ModelSpec(RECORDED, params, {}, candidate.model.readout, source)
        return replace(candidate, model=model)

    def _run(self, task: Task) -> Run:
        run, number = self.runs.get(task.key), task.fold.replicate + 1
        if run is None:
            raise InputError(
                f"{self.path} was written for another study, or another version of "
                f"{self.manifest.study!r}: it lacks this reservoir's replicate {number}. Restore "
                "the seed, replicates, [data], [budget] and [quantum] that it was written for, "
                f"and use qrcaudit {self.manifest.release}, which wrote it; "
                "or run `qrcaudit circuits` again."
            )
        if run.rows != fold_rows(self.work.datasets[task.fold.dataset], task.fold):
            raise InputError(
                f"{self.path} lists the rows of another fold for replicate {number}. Restore the "
                "manifest as `qrcaudit circuits` wrote it."
            )
        self.used.add(task.key)
        return run

    def _require_counts(self, runs: list[Run]) -> None:
        circuits = [circuit for run in runs for circuit in run.circuits]
        if missing := [each for each in circuits if counts_file(self.root, each) is None]:
            raise InputError(
                f"the counts of {len(missing):,} of a cell's {len(circuits):,} circuit files are "
                f"missing. Run {self.root / missing[0].qasm} on each row of its angles, and save "
                f"the counts as {self.root / missing[0].counts}."
            )
