"""The way back from hardware: a manifest's counts replace the simulated candidate."""

import re
from contextvars import Context
from dataclasses import replace

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Budget, FoldRecord, FoldSpec
from qrcaudit.core.keys import digest
from qrcaudit.core.plan import CANDIDATE, ModelSpec, Task
from qrcaudit.core.reading import Remark, listening, tell, warn
from qrcaudit.data import folds
from qrcaudit.data.dataset import Dataset
from qrcaudit.hardware.manifest import Rows, Run, read_manifest
from qrcaudit.hardware.programs import BRAKET
from qrcaudit.hardware.returned import counts_file, measured_features
from qrcaudit.study.file.schema import Study
from qrcaudit.study.models.candidates import Candidate
from qrcaudit.study.models.measured import RECORDED
from qrcaudit.study.models.released import released_key
from qrcaudit.study.work import Work


def fold_rows(dataset: Dataset, fold: FoldSpec) -> Rows:
    train, validation, test, _ = folds.check_fold(dataset, fold)
    tested = [*test.tolist(), *folds.shift_rows(dataset).tolist()]
    return Rows(train=train.tolist(), validation=validation.tolist(), test=tested)


class Device:
    def __init__(self, study: Study, work: Work) -> None:
        self.study, self.work, self.bit_order = study, work, study.quantum.bit_order
        self.path = work.code.folder / str(study.quantum.manifest)
        self.root = self.path if self.path.is_dir() else self.path.parent
        self.manifest = read_manifest(self.path)
        self.runs = {run.task: run for run in self.manifest.runs}
        self.used: set[str] = set()
        self.searched_otherwise = False
        self._check_bit_order()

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
        if self.study.audit.appeal:
            texts.append(
                "A baseline that loses is tuned further, and the measured reservoir is not."
            )
        if self.searched_otherwise:
            texts.append(
                f"qrcaudit {self.manifest.release} chose the reservoir's settings with an earlier "
                "default search, which tried fewer ways of scaling the inputs than the baselines "
                "now get."
            )
        if any(self.runs[task].analog for task in self.used):
            texts.append("The analog programs ramp their fields, and the simulations do not.")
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
        runs = [self._run(simulation.tasks[key], candidate) for key in arm.keys]
        # An empty context keeps each file's remarks from the listeners, who get a summary.
        read, remarks = Context().run(self._read, runs)
        self._summarize(runs, remarks)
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

    def _check_bit_order(self) -> None:
        stated = f"quantum.bit_order is {self.bit_order!r}, and {self.path} was written for"
        if any(run.analog for run in self.manifest.runs):
            if self.bit_order not in (None, "aquila"):
                warn(
                    f"{stated} atoms. In bare counts a 1 is then read as the Rydberg state. If "
                    "they are Aquila's bits, where that is a 0, state 'aquila'."
                )
        elif self.bit_order == "aquila":
            warn(f"{stated} gate circuits. Every bit is inverted, as for Aquila's atoms.")
        elif self.bit_order == "qiskit" and self.manifest.dialect == BRAKET:
            warn(f"{stated} Braket, whose own counts have the order 'pennylane'.")

    def _read(self, runs: list[Run]) -> tuple[list[tuple[Array, int]], list[Remark]]:
        with listening() as remarks:
            self._require_counts(runs)
            return [measured_features(self.root, run, self.bit_order) for run in runs], remarks

    def _summarize(self, runs: list[Run], remarks: list[Remark]) -> None:
        files = sum(len(run.circuits) for run in runs)
        kept = f"Each row keeps {runs[0].shots:,} shots, drawn at random" if runs[0].shots else None
        tell(
            f"{self.path}: the features of {runs[0].dataset} ({runs[0].cell}) come from {files:,} "
            f"file(s) of counts. {kept or 'Every shot is used'}."
        )
        alike: dict[str, list[Remark]] = {}
        for remark in remarks:
            kind = re.sub(r"replicate-\d+-\w+|\d[\d,]*( to [\d,]+)?", "", remark.text)
            alike.setdefault(kind, []).append(remark)
        for first, *others in alike.values():
            more = f" Apart from the numbers, this holds for {len(others):,} more file(s)."
            (warn if first.warning else tell)(first.text + more * bool(others))

    def _run(self, task: Task, candidate: Candidate) -> Run:
        number = task.fold.replicate + 1
        run = self.runs.get(task.key) or self.runs.get(
            released_key(task, candidate.own_space) or ""
        )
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
        if run.shots != (shots := task.model.params.get("shots")):
            raise InputError(
                f"{self.path} has {run.shots} shots for replicate {number}, and the study has "
                f"{shots}. Restore the manifest as `qrcaudit circuits` wrote it."
            )
        self.used.add(run.task)
        self.searched_otherwise |= run.task != task.key
        return run

    def _require_counts(self, runs: list[Run]) -> None:
        circuits = [circuit for run in runs for circuit in run.circuits]
        if missing := [each for each in circuits if counts_file(self.root, each) is None]:
            first = missing[0]
            raise InputError(
                f"the counts of {len(missing):,} of a cell's {len(circuits):,} circuit files are "
                f"missing. Run {self.root / str(first.qasm or first.program)} on each row of its "
                f"inputs, and save the counts as {self.root / first.counts}."
            )
