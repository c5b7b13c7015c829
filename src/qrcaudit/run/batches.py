"""Tasks grouped into jobs: large enough to be worth sending, small enough to lose."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from qrcaudit.core.fitting import FoldSpec, without
from qrcaudit.core.keys import key_of
from qrcaudit.core.plan import Task
from qrcaudit.study.work import Work

JOB_SECONDS = 1.0
_OPENING_FOLDS = 8  # few enough that their decompositions stay cached

Batch = tuple[Task, ...]


def batches(tasks: Iterable[Task], work: Work) -> Iterator[Batch]:
    """Replicate by replicate, so that folds which share a decomposition come together."""
    by_fold: dict[FoldSpec, list[Task]] = {}
    for task in tasks:
        by_fold.setdefault(task.fold, []).append(task)
    folds = sorted(by_fold, key=lambda f: (f.replicate, f.dataset, f.seed, f.train_fraction))
    yield from _opening([_sharing(by_fold[fold]) for fold in folds[:_OPENING_FOLDS]], work)
    for fold in folds[_OPENING_FOLDS:]:
        yield from _packed(_sharing(by_fold[fold]), work)


def _opening(folds: list[list[Batch]], work: Work) -> Iterator[Batch]:
    """One job for each engine, then the classical tasks, and only then the simulated ones.

    So one worker compiles an engine's kernels while the others work, and they find them cached.
    """

    def engine(group: Batch) -> str | None:
        return work.estimates[group[0].key].engine

    first: dict[str | None, Batch] = {}
    for groups in folds:
        for group in filter(engine, groups):
            first.setdefault(engine(group), group)
    yield from first.values()
    for groups in folds:
        yield from _packed([group for group in groups if not engine(group)], work)
    for groups in folds:
        yield from _packed([g for g in groups if engine(g) and g is not first[engine(g)]], work)


def _packed(groups: list[Batch], work: Work) -> Iterator[Batch]:
    batch: list[Task] = []
    seconds = 0.0
    for group in groups:
        cost = sum(work.estimates[task.key].seconds for task in group)
        if batch and seconds + cost > JOB_SECONDS:
            yield tuple(batch)
            batch, seconds = [], 0.0
        batch += group
        seconds += cost
    if batch:
        yield tuple(batch)


def _sharing(tasks: list[Task]) -> list[Batch]:
    """Tasks that differ only in their shots stay together, to share their distributions."""
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        model, name = task.model, task.key
        if model.params.get("shots"):
            name = key_of(replace(model, params=without(model.params, "shots")))
        groups.setdefault(name, []).append(task)
    return [tuple(group) for group in groups.values()]
