"""What a worker does: tune models on one fold. It is given no test labels and no store."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from qrcaudit.core.fitting import Array, Fit, Fold, Settings, Trial
from qrcaudit.core.keys import fingerprint, key_of, seed_for
from qrcaudit.core.plan import APPEAL, SOFTMAX, Outcome, Task
from qrcaudit.data.columns import Treated
from qrcaudit.quantum.families import FAMILIES
from qrcaudit.quantum.qubits.measurement import shared_distributions
from qrcaudit.readout.appeal import Appeal
from qrcaudit.readout.driver import driver_for
from qrcaudit.readout.search import Search
from qrcaudit.study.models.build import UserCode, build_estimator

_SHARED_DISTRIBUTION_BYTES = 400_000_000


@dataclass(frozen=True)
class Job:
    """Tasks on one fold, with all that they need: a worker shares no folder with the others."""

    fold: Fold
    tasks: tuple[Task, ...]
    code: UserCode
    measured: dict[str, tuple[Array, Array, Array]] = field(default_factory=dict)
    earlier: dict[str, Fit] = field(default_factory=dict)  # for tasks that follow another
    borrowed: dict[str, list[tuple[Trial, ...]]] = field(default_factory=dict)  # peers' trials


@dataclass(frozen=True)
class Result:
    outcomes: list[Outcome]
    failures: dict[str, str]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def run_job(job: Job) -> Result:
    """Do each task. One that fails is reported, and the others go on."""
    fold, result = job.fold, Result([], {})
    arrays = (fold.x_train, fold.y_train, fold.x_validation, fold.y_validation, fold.x_test)
    inputs, treated = fingerprint(*arrays), Treated(fold)
    for array in (*arrays, *fold.inputs):
        array.setflags(write=False)  # no model may change what the next one sees
    with (
        _thread_pools().limit(limits=1),
        shared_distributions(_SHARED_DISTRIBUTION_BYTES),
        warnings.catch_warnings(action="ignore"),
    ):
        for task in job.tasks:
            start = time.perf_counter()
            try:
                fit = (_diagnose if task.after and not task.stage else _tune)(task, job, treated)
            except (Exception, SystemExit) as error:
                result.failures[task.key] = f"{type(error).__name__}: {error}".rstrip(": ")[:500]
                continue
            seconds = time.perf_counter() - start
            record = (task.key, key_of(task.fold), inputs, task.budget, task.model.readout)
            result.outcomes.append(Outcome(*record, fit, seconds))
    return result


def _builder(task: Task, job: Job) -> Callable[[Settings], Any]:
    seed = seed_for(task.seed, "model")
    return lambda settings: build_estimator(task.model, settings, seed, job.code)


def _tune(task: Task, job: Job, fold: Treated) -> Fit:
    if task.key in job.measured:
        fold = Treated(job.fold.with_inputs(*job.measured[task.key]))
    search = Search(fold, _builder(task, job), task.model, task.budget)
    seed = seed_for(task.seed, "search")
    if task.stage is None:
        return search.tune(seed)
    earlier = job.earlier[task.key]
    if task.stage.kind == SOFTMAX:
        return search.add_softmax(earlier)
    appeal = Appeal(search, earlier, seed)
    return (
        appeal.explore() if task.stage.kind == APPEAL else appeal.conclude(job.borrowed[task.key])
    )


def _diagnose(task: Task, job: Job, fold: Treated) -> Fit:
    from qrcaudit.run.diagnosis import diagnose
    from qrcaudit.run.memory_diagnosis import diagnose_memory

    chosen = job.earlier[task.key].chosen.settings
    inputs, build = fold.fold(chosen), _builder(task, job)
    if FAMILIES[task.model.path].remembers:
        tables = diagnose_memory(inputs, build(chosen), task.seed)
    else:
        shown = driver_for(inputs, None, task.model.params | chosen, task.model.window).flat()
        tables = diagnose(shown, build, chosen, task)
    return Fit((), 0, True, (), None, None, tables=tables)
