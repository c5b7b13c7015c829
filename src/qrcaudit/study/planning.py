"""From a study to its plan: the cells, and the tasks that fill them. No model is trained here."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Budget, FoldSpec, Settings
from qrcaudit.core.keys import canonical, key_of
from qrcaudit.core.plan import CANDIDATE, SHIFTED, Arm, Cell, Plan
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.folds import check_fold, split_sizes
from qrcaudit.study import measured
from qrcaudit.study.baselines import Rival, rivals
from qrcaudit.study.build import UserCode
from qrcaudit.study.candidates import SPACES, Candidate, Simulated, grid_points
from qrcaudit.study.datasets import default_components, load_datasets
from qrcaudit.study.forecast import Forecast
from qrcaudit.study.load import Source
from qrcaudit.study.schema import Study, spelled
from qrcaudit.study.settings import blamed
from qrcaudit.study.work import MOST_TASKS, Work

MOST_DIAGNOSED_QUBITS = 12


def make_plan(source: Source) -> tuple[Plan, Work]:
    with blamed(source.origin):
        datasets = load_datasets(source.study.data, source.folder)
        work = Work(UserCode(source.folder), {dataset.digest: dataset for dataset in datasets})
        return _Planner(source.study, work).plan(datasets), work


class _Planner:
    def __init__(self, study: Study, work: Work) -> None:
        self.study, self.work = study, work
        self.budget = Budget(study.budget.trials, study.budget.metric)
        self.points = grid_points(study.quantum)
        self.simulated = Simulated(study.quantum, study.budget.readout, work.code)
        self._models: dict[str, tuple[Candidate, list[Rival]]] = {}

    def plan(self, datasets: list[Dataset]) -> Plan:
        study = self.study
        if len(self.points) * len(datasets) * study.replicates > MOST_TASKS:
            raise InputError(f"the study has more than {MOST_TASKS:,} tasks. Make it smaller.")
        names = [dataset.name for dataset in datasets]
        if unknown := [name for name in study.audit.tiers if name not in names]:
            raise InputError(f"audit.tiers names {unknown[0]!r}. {suggest(unknown[0], names)}")
        # Equal points of the grid are one cell.
        cells = {cell.identity: cell for dataset in datasets for cell in self._cells(dataset)}
        for number, weight in enumerate(study.audit.weights, 1):
            if not any(weight.covers(cell.settings) for cell in cells.values()):
                raise InputError(
                    f"entry {number} of audit.weights covers no noise and shots of the grid."
                )
        if study.audit.weights and not any(weight.weight for weight in study.audit.weights):
            raise InputError("audit.weights are all zero. Give some stratum a positive weight.")
        metrics = list(dict.fromkeys(study.audit.metrics or [study.budget.metric]))
        return Plan(
            name=study.name,
            seed=study.seed,
            replicates=study.replicates,
            budget=self.budget,
            audit={**study.audit.model_dump(), "metrics": metrics},
            cells=tuple(cells.values()),
            datasets={dataset.name: self._describe(dataset) for dataset in datasets},
            study=json.loads(json.dumps(study.model_dump(exclude_unset=True), default=_type_name)),
            probes=self._probes(datasets[0]),
            reproductions=self._reproductions(datasets[0]),
            caveats=measured.CAVEATS if self.work.measured else (),
        )

    def _is_measured(self, dataset: Dataset) -> bool:
        model = self.study.quantum.model
        return dataset.measured is not None if model is None else spelled(model) == "features"

    def _folds(self, dataset: Dataset) -> Iterator[tuple[FoldSpec, Settings]]:
        """Each way of preparing the data set, with the axes that tell it from the others."""
        data = self.study.data
        with blamed("[data]"):
            sizes = split_sizes(dataset, data.train, data.validation, data.test)
        counts = data.components or [default_components(dataset, self._is_measured(dataset))]
        for components, fraction in product(counts, data.train_fraction):
            fold = FoldSpec(
                dataset.digest,
                self.study.seed,
                0,
                *sizes,
                components,
                float(fraction),
                data.scaling,
                data.pca_rows,
                signs=None if data.signs is None else tuple(data.signs),
            )
            with blamed("[data]"):
                check_fold(dataset, fold)
            axes: Settings = {"components": components or "all"} if len(counts) > 1 else {}
            if len(data.train_fraction) > 1:
                axes["train_fraction"] = fraction
            yield fold, axes

    def _cells(self, dataset: Dataset) -> Iterator[Cell]:
        study, work = self.study, self.work
        maker: Simulated | measured.MeasuredColumns = self.simulated
        if self._is_measured(dataset):
            maker = measured.MeasuredColumns(study.quantum, study.budget.readout, dataset, work)
        for (fold, data_axes), point in product(list(self._folds(dataset)), self.points):
            settings, inputs = maker.settings(point), work.inputs(fold)
            # Checking a model costs a fit, and data sets with as many inputs share their models.
            name = key_of(settings, inputs, None if maker is self.simulated else dataset.name)
            if name not in self._models:
                with blamed("[quantum]"):
                    candidate = maker.candidate(settings, inputs)
                self._models[name] = (
                    candidate,
                    rivals(study.baselines, candidate, inputs, work.code),
                )
            candidate, others = self._models[name]
            arms = tuple(
                work.arm(name, claim, model, fold, self.budget, study.replicates)
                for name, claim, model in [(CANDIDATE, None, candidate.model), *others]
            )
            axes = {**data_axes, **point}
            known = {
                **settings,
                "components": inputs,
                "train_fraction": fold.train_fraction,
                "qubits": candidate.qubits,
                "width": candidate.model.readout.keep or candidate.width,
                "measured": maker is not self.simulated,
            }
            diagnostics = self._diagnostics(candidate, arms[0])
            cell = Cell(
                dataset.name, cell_label(axes), axes, known, arms, work.test_set(fold), diagnostics
            )
            yield cell
            if dataset.x_shift is not None:
                shifted = work.test_set(fold, shifted=True)
                yield replace(
                    cell, dataset=dataset.name + SHIFTED, test_set=shifted, diagnostics=()
                )

    def _diagnostics(self, candidate: Candidate, arm: Arm) -> tuple[str, ...]:
        """A closer look at the reservoir that the first replicate chose."""
        qubits = candidate.qubits or 0
        wanted = self.study.quantum.diagnostics and candidate.model.path in SPACES
        if not wanted or qubits > MOST_DIAGNOSED_QUBITS:
            return ()
        first = arm.keys[0]
        fitting = self.work.forecasts[first]
        expected = Forecast(0.3 + 2e-4 * 2**qubits + fitting.seconds, fitting.memory + 2e8)
        return (self.work.add(replace(self.work.tasks[first], after=first), expected),)

    def _probes(self, dataset: Dataset) -> tuple[Cell, ...]:
        if self.study.probes is None:
            return ()
        from qrcaudit.study.probes import probe_cells

        fold, _ = next(self._folds(dataset))
        with blamed("[probes]"):
            return probe_cells(self.study.probes, dataset, fold, self.budget, self.work)

    def _reproductions(self, dataset: Dataset) -> tuple[Cell, ...]:
        """The published protocol once, on the data set's leading rows, with nothing searched."""
        published, work = self.study.published, self.work
        if published is None:
            return ()
        fold, _ = next(self._folds(dataset))
        fold = replace(fold, train=published.train, test=published.test, order="first")
        with blamed("[published]"):
            check_fold(dataset, fold)
            quantum = self.study.quantum
            fixed = {"params": {**quantum.params, **published.params}, "tune": {}}
            maker = Simulated(
                quantum.model_copy(update=fixed), self.study.budget.readout, work.code
            )
            candidate = maker.candidate(maker.settings(self.points[0]), work.inputs(fold))
            models: list[tuple[str, str | None, Any]] = [(CANDIDATE, None, candidate.model)]
            models += rivals(self.study.baselines, candidate, work.inputs(fold), work.code)
            names = [name for name, _, _ in models]
            if unknown := [name for name in published.scores if name not in names]:
                raise InputError(f"scores names {unknown[0]!r}. {suggest(unknown[0], names)}")
        arms = tuple(
            work.arm(name, claim, model, fold, self.budget, 1)
            for name, claim, model in models
            if name == CANDIDATE or name in published.scores
        )
        known = {"source": published.source, "scores": published.scores, "train": published.train}
        return (Cell(dataset.name, "as published", {}, known, arms, work.test_set(fold)),)

    def _describe(self, dataset: Dataset) -> Settings:
        fold, _ = next(self._folds(dataset))
        return {
            "digest": dataset.digest,
            "train": fold.train,
            "validation": fold.validation,
            "test": fold.test,
            "pool": len(dataset.x_train) - (0 if len(dataset.x_test) else fold.test),
            "pca_rows": fold.pca_rows,
            "classes": list(dataset.class_names),
            "warnings": list(dataset.warnings),
            "disguised": list(dataset.disguised),
        }


def cell_label(axes: Settings) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, str):
            return value
        text = canonical(value).replace('"', "")
        return text if len(text) <= 40 else f"{text[:30]}…{key_of(value)[:4]}"

    return ", ".join(f"{name}={shown(value)}" for name, value in axes.items()) or "default"


def _type_name(thing: object) -> str:
    return f"<{type(thing).__name__}>"
