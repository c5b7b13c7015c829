"""Seeded, stratified choices of independent rows.

The k-th of a class's n shuffled rows gets the position (k + u) / n, with u uniform in [0, 1).
Sorted by position, every prefix holds the classes in their proportions, to about one row.
"""

import numpy as np

from qrcaudit.core.fitting import Array, FoldSpec
from qrcaudit.core.keys import stream
from qrcaudit.core.plan import Dependence
from qrcaudit.data.dataset import Dataset


def fair_order(labels: Array, rng: np.random.Generator, reserve: int = 0) -> Array:
    """A stratified shuffle: a row of each class comes first, and `reserve` of each come last."""
    shuffled = rng.permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    counts = np.bincount(labels)
    size = np.repeat(counts, counts)
    rank = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    jitter = rng.random(len(labels))
    position = np.where(rank == 0, jitter - 1, (rank + jitter) / size)
    position[rank >= size - reserve] += 2
    return by_class[np.argsort(position, kind="stable")]


class Independent:
    """A sampling: which rows test, train and validate, and which of them are independent units."""

    def __init__(self, dataset: Dataset, spec: FoldSpec) -> None:
        self.dataset, self.spec = dataset, spec

    def tested(self) -> Array:
        """The rows on which each replicate is scored."""
        return self.test_rows()

    def test_rows(self) -> Array:
        """In the fold's order. They depend only on the seed, their number and the order."""
        dataset, spec, own = self.dataset, self.spec, len(self.dataset.x_test)
        rows = np.arange(own) + len(dataset.x_train) if own else np.arange(len(dataset.x_train))
        if spec.order == "first":
            return rows[: spec.test]
        rng = stream(spec.seed, "test rows")
        # Drawn first and blind to labels, so that a row's place says nothing of its class.
        place = rng.permutation(dataset.rows)
        rows = self._stratified(rows, spec.test, rng) if own else self._draw_test(rows, rng)
        return rows[np.argsort(place[rows])]

    def pool(self, test: Array) -> Array:
        """The rows that training and validation may draw on."""
        rows = np.arange(len(self.dataset.x_train))
        return rows[~np.isin(rows, test)]

    def training_rows(self, pool: Array) -> tuple[Array, Array]:
        """One replicate's training and validation rows."""
        spec = self.spec
        rng = stream(spec.seed, spec.replicate, "training rows", *[spec.part] * bool(spec.folds))
        if spec.order == "first":
            train, validation = pool[: spec.train], pool[spec.train : spec.train + spec.validation]
        else:
            validation = self._draw_validation(pool, rng)
            train = self._stratified(pool[~np.isin(pool, validation)], spec.train, rng)
        if spec.train_fraction < 1:
            size = max(self.dataset.kinds, round(spec.train_fraction * len(train)))
            train = self._stratified(train, size, rng)
        return train, validation

    def units(self, rows: Array) -> Array | None:
        """For each row, the independent unit that it is part of. None: each is its own."""
        return None

    def labels(self, rows: Array) -> Array:
        """What a model should predict from these rows."""
        return self.dataset.labels[rows]

    def truth(self, rows: Array) -> Array:
        """What its forecasts from these validation or test rows are scored against."""
        return self.labels(rows)

    def dependence(self) -> Dependence | None:
        """How the errors on the test rows depend on one another. None: they do not."""
        return None

    def spare_rows(self) -> int:
        """How many test rows the data set could supply."""
        dataset, spec = self.dataset, self.spec
        return len(dataset.x_test) or len(dataset.x_train) - spec.train - spec.validation

    def _draw_test(self, rows: Array, rng: np.random.Generator) -> Array:
        return self._stratified(rows, self.spec.test, rng, reserve=2)

    def _draw_validation(self, pool: Array, rng: np.random.Generator) -> Array:
        return self._stratified(pool, self.spec.validation, rng, reserve=1)

    def _stratified(
        self, rows: Array, size: int, rng: np.random.Generator, reserve: int = 0
    ) -> Array:
        return rows[fair_order(self.dataset.strata[rows], rng, reserve)[:size]]
