"""Tasks grouped into jobs: large enough to be worth sending, small enough to lose."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from qrcaudit.core.fitting import FoldSpec
from qrcaudit.core.keys import key_of
from qrcaudit.core.plan import Task
from qrcaudit.study.settings import without
from qrcaudit.study.work import Work

JOB_SECONDS = 1.0


def batches(tasks: Iterable[Task], work: Work) -> Iterator[tuple[Task, ...]]:
    """Replicate by replicate, so that folds which share a decomposition come together."""
    by_fold: dict[FoldSpec, list[Task]] = {}
    for task in tasks:
        by_fold.setdefault(task.fold, []).append(task)
    for fold in sorted(by_fold, key=lambda f: (f.replicate, f.dataset, f.seed, f.train_fraction)):
        batch: list[Task] = []
        seconds = 0.0
        for group in _sharing(by_fold[fold]):
            cost = sum(work.forecasts[task.key].seconds for task in group)
            if batch and seconds + cost > JOB_SECONDS:
                yield tuple(batch)
                batch, seconds = [], 0.0
            batch += group
            seconds += cost
        yield tuple(batch)


def _sharing(tasks: list[Task]) -> Iterable[list[Task]]:
    """Tasks that differ only in their shots stay together, to share their distributions."""
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        model, name = task.model, task.key
        if model.params.get("shots"):
            name = key_of(replace(model, params=without(model.params, "shots")))
        groups.setdefault(name, []).append(task)
    return groups.values()
