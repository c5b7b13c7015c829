"""A model's tasks in every replicate of a fold: named in bulk, and made only when asked for."""

from collections.abc import Iterator, KeysView, MutableMapping
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from qrcaudit.core.fitting import Budget, FoldSpec
from qrcaudit.core.keys import canonical, seed_for
from qrcaudit.core.plan import ModelSpec, Task

_GAP = ModelSpec("")


class Replicates:
    """A task's key is the hash of its JSON, in which only the model differs between models."""

    def __init__(self, fold: FoldSpec, budget: Budget, count: int, stream: str) -> None:
        self.budget = budget
        self.folds = [
            (replace(fold, replicate=r, part=part), seed_for(fold.seed, r, stream))
            for r in range(count)
            for part in range(fold.folds or 1)
        ]
        self._around: dict[int, list[list[bytes]]] = {}  # the JSON around a model, by revision

    def keys(self, text: str, revision: int) -> tuple[str, ...]:
        """`text` is the model's canonical JSON."""
        if revision not in self._around:
            gap = canonical(_GAP).encode()
            blanks = (Task(fold, _GAP, self.budget, seed, revision) for fold, seed in self.folds)
            self._around[revision] = [canonical([task]).encode().split(gap) for task in blanks]
        join = text.encode().join
        return tuple([sha256(join(parts)).hexdigest()[:24] for parts in self._around[revision]])


class Promised(NamedTuple):
    keys: tuple[str, ...]
    model: ModelSpec
    revision: int
    replicates: Replicates

    def task(self, number: int) -> Task:
        fold, seed = self.replicates.folds[number]
        task = Task(fold, self.model, self.replicates.budget, seed, self.revision)
        vars(task)["key"] = self.keys[number]  # spares the hash
        return task


class Tasks(MutableMapping[str, Task]):
    """By their keys. Counting and pricing them makes none."""

    def __init__(self) -> None:
        self._tasks: dict[str, Task | Promised] = {}

    def promise(self, tasks: Promised) -> None:
        self._tasks.update(dict.fromkeys(tasks.keys, tasks))

    def __getitem__(self, key: str) -> Task:
        found = self._tasks[key]
        if isinstance(found, Task):
            return found
        if key == found.keys[0]:  # planning asks for no other
            return found.task(0)
        self._tasks.update({each: found.task(n) for n, each in enumerate(found.keys)})
        return self[key]

    def __setitem__(self, key: str, task: Task) -> None:
        self._tasks[key] = task

    def __delitem__(self, key: str) -> None:
        del self._tasks[key]

    def __contains__(self, key: object) -> bool:
        return key in self._tasks

    def __iter__(self) -> Iterator[str]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def keys(self) -> KeysView[str]:
        return self._tasks.keys()
