"""A study's tasks, each listed once however many cells share it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Budget, FoldRecord, FoldSpec
from qrcaudit.core.keys import key_of, seed_for
from qrcaudit.core.machine import memory_bytes, show_bytes
from qrcaudit.core.plan import (
    APPEAL,
    APPEAL_FACTOR,
    SHARED_APPEAL,
    SOFTMAX,
    AnswerKey,
    Arm,
    ModelSpec,
    Plan,
    Stage,
    Task,
)
from qrcaudit.data import folds
from qrcaudit.data.dataset import Dataset
from qrcaudit.study.estimate import TaskEstimate, estimate
from qrcaudit.study.models.build import UserCode

# Raise this when a change to the folds, the search or a readout alters a stored number, so that old
# results are not reused for it. A change to one model or family raises its class's `_revision`.
REVISION = 1
# Beside the search at the equal budget.
STAGE_COST = {APPEAL: APPEAL_FACTOR - 2.0, SHARED_APPEAL: 1.0, SOFTMAX: 1.0}
MOST_TASKS = 1_000_000
_START_SECONDS = 8.0  # imports, data, processes and the report's figures

# A measured model's features for a fold's training, validation and test (then shifted) rows.
MeasuredFeatures = Callable[[Task, FoldRecord], tuple[Array, Array, Array]]


@dataclass
class Work:
    """What the coordinator needs, beside the plan, to do a study."""

    code: UserCode
    datasets: dict[str, Dataset]  # by digest
    tasks: dict[str, Task] = field(default_factory=dict)
    estimates: dict[str, TaskEstimate] = field(default_factory=dict)
    answer_keys: dict[str, AnswerKey] = field(default_factory=dict)
    measured: dict[str, MeasuredFeatures] = field(default_factory=dict)  # by ModelSpec.source
    _arms: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def inputs(self, fold: FoldSpec) -> int:
        return fold.components or self.datasets[fold.dataset].columns

    def seconds(self, plan: Plan, workers: int) -> float:
        """An estimate of the whole run's wall time, if it is the reservoir that appeals."""
        fitting = sum(expected.seconds for expected in self.estimates.values())
        for cell in {cell.candidate.keys: cell for cell in plan.cells}.values():
            appeals = plan.audit.appeal and bool(cell.candidate.model.tune)
            stages = (APPEAL_FACTOR - 1) * appeals + STAGE_COST[SOFTMAX] * cell.softmax * (
                1 + appeals
            )
            fitting += stages * sum(self.estimates[key].seconds for key in cell.candidate.keys)
        # Folds that differ only in their components or labels share one decomposition.
        distinct = {
            replace(t.fold, components=None, shuffle=0.0): t.fold for t in self.tasks.values()
        }
        folding = sum(folds.fold_seconds(self.datasets[f.dataset], f) for f in distinct.values())
        auditing = sum(5e-4 + 2e-7 * task.fold.test for task in self.tasks.values())
        return _START_SECONDS + max(folding, (fitting + folding) / workers) + auditing

    def arm(
        self,
        name: str,
        claim: str | None,
        model: ModelSpec,
        fold: FoldSpec,
        budget: Budget,
        replicates: int,
        stream: str = "models",
        *,
        raw: bool = False,
    ) -> Arm:
        """Add a model's task in each replicate. Its seeds never depend on its place in the grid."""
        raw = raw and fold.components is not None
        fold = replace(fold, components=None, signs=None) if raw else fold
        content = key_of(model, fold, budget, replicates, stream)
        if content not in self._arms:
            if len(self.tasks) + replicates * (fold.folds or 1) > MOST_TASKS:
                raise InputError(
                    f"the study has more than {MOST_TASKS:,} tasks. Use fewer cells or replicates."
                )
            expected = self._fitting_estimate(name, model, fold, budget)
            revision = REVISION + self.code.revision(model) - 1
            tasks = [
                Task(
                    replace(fold, replicate=r, part=part),
                    model,
                    budget,
                    seed_for(fold.seed, r, stream),
                    revision,
                )
                for r in range(replicates)
                for part in range(fold.folds or 1)
            ]
            self._arms[content] = tuple(self.add(task, expected) for task in tasks)
        return Arm(name, claim, model, self._arms[content], raw)

    def follow(self, after: str, stage: Stage) -> None:
        """Add a stage that goes on from a task."""
        first = after
        while earlier := self.tasks[first].after:
            first = earlier
        expected = self.estimates[first]
        expected = replace(expected, seconds=expected.seconds * STAGE_COST[stage.kind])
        self.add(replace(self.tasks[after], after=after, stage=stage), expected)

    def add(self, task: Task, expected: TaskEstimate) -> str:
        self.tasks[task.key], self.estimates[task.key] = task, expected
        return task.key

    def test_set(self, fold: FoldSpec, *, shifted: bool = False) -> str:
        """Put the fold's test labels aside for the audit, and return their name."""
        name = key_of(
            "test set",
            fold.dataset,
            fold.seed,
            fold.test,
            fold.order,
            shifted,
            *filter(None, [fold.folds]),
        )
        if name not in self.answer_keys:
            dataset = self.datasets[fold.dataset]
            sampling = folds.sampling_of(dataset, fold)
            rows, offset = sampling.tested(), 0
            available = len(dataset.x_test) or len(dataset.x_train) - fold.train - fold.validation
            available = len(rows) if fold.folds else available
            if shifted:
                rows, offset = folds.shift_rows(dataset), len(rows)
                available = len(rows)
            labels, groups = dataset.labels[rows], sampling.units(rows)
            self.answer_keys[name] = AnswerKey(
                rows, labels, dataset.classes, available, offset, groups, fold.folds or 1
            )
        return name

    def _fitting_estimate(
        self, name: str, model: ModelSpec, fold: FoldSpec, budget: Budget
    ) -> TaskEstimate:
        classes = self.datasets[fold.dataset].classes
        expected = estimate(model, fold, budget, self.inputs(fold), classes, self.code)
        if expected.memory > memory_bytes():
            raise InputError(
                f"{name} needs about {show_bytes(expected.memory)} of memory, and this machine has "
                f"{show_bytes(memory_bytes())}. Use fewer rows, components or observables."
            )
        return expected
