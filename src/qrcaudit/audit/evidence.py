"""The audit's view of a run: outcomes and per-row values, read on demand in bounded memory."""

from functools import cache, lru_cache

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.plan import Arm, Cell, Outcome
from qrcaudit.stats.bounds import Contrast
from qrcaudit.stats.units import by_unit
from qrcaudit.store.database import DamagedStore
from qrcaudit.store.store import Store
from qrcaudit.targets.metrics import METRICS

_CACHE_BYTES = 400e6


class Evidence:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.plan = store.plan()
        self.done = store.done()
        self.missing = self.plan.task_keys() - self.done
        self.failures = store.failures()
        self.answer_key = cache(store.answer_key)
        self.fold = lru_cache(maxsize=256)(store.fold)
        # Baselines are shared by many cells, so recent ones are kept.
        self._outcomes = lru_cache(maxsize=max(32, 20_000 // self.plan.replicates))(self._read)
        rows = max(
            len(self.answer_key(name).rows) for name in {c.test_set for c in self.plan.cells}
        )
        matrices = int(_CACHE_BYTES // (8 * rows * self.plan.replicates))
        self._values = lru_cache(maxsize=max(2, matrices))(self._compute_values)

    def complete(self, *arms: Arm) -> bool:
        return all(self.done.issuperset(arm.keys) for arm in arms)

    def outcomes(self, arm: Arm) -> list[Outcome]:
        """The arm's finished replicates, in order. Check `complete` before pairing them."""
        return self._outcomes(arm.keys)

    def test_output(self, test_set: str, key: str, name: str) -> Array:
        """One replicate's "predictions" or "probabilities" on a test set."""
        answers, array = self.answer_key(test_set), self.store.array(key, name)
        if array is None:
            raise DamagedStore(self.store.folder, f"a finished task has no {name}")
        return array[answers.offset : answers.offset + len(answers.rows)]

    def values(self, cell: Cell, arm: Arm, metric: str) -> Array:
        """Per-row values (replicates, rows), whose row means are the metric. Larger is better."""
        return self._values(cell.test_set, arm.keys, metric)

    def contrast(self, cell: Cell, differences: Array, metric: str) -> Contrast:
        """Summarize any combination of `values`, counting groups where the data has them."""
        return Contrast.of(self.units(cell, differences), METRICS[metric].span)

    def units(self, cell: Cell, differences: Array) -> Array:
        """The differences over independent units: rows, or groups of rows."""
        return by_unit(differences, self.answer_key(cell.test_set).groups)

    def gain(self, cell: Cell, baseline: Arm, metric: str) -> Contrast:
        ours, theirs = (
            self.values(cell, cell.candidate, metric),
            self.values(cell, baseline, metric),
        )
        return self.contrast(cell, ours - theirs, metric)

    def sketch(self, key: str) -> tuple[Array, Array] | None:
        """Some training and validation rows of the chosen features, where they were kept."""
        train, held = (self.store.array(key, name) for name in ("gate_train", "gate_validation"))
        return None if train is None or held is None else (train, held)

    def shortfall(self, *arms: Arm) -> str | None:
        """Why these arms are not complete."""
        for arm in arms:
            missing = [key for key in arm.keys if key not in self.done]
            errors = [self.failures[key] for key in missing if key in self.failures]
            if errors:
                return (
                    f"{arm.name} failed in {len(errors)} of {len(arm.keys)} replicates "
                    f"({errors[0]})"
                )
            if missing:
                return f"{arm.name} has not run in {len(missing)} of {len(arm.keys)} replicates"
        return None

    def _read(self, keys: tuple[str, ...]) -> list[Outcome]:
        return [outcome for key in keys if (outcome := self.store.outcome(key))]

    def _compute_values(self, test_set: str, keys: tuple[str, ...], metric: str) -> Array:
        labels, kind = self.answer_key(test_set).labels, METRICS[metric]
        values = np.stack(
            [kind.row_values(labels, self.test_output(test_set, key, kind.output)) for key in keys]
        )
        values.setflags(write=False)
        return values
