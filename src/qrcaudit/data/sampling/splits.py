"""Seeded, stratified choices of rows, with groups kept whole.

The k-th of a class's n shuffled rows gets the position (k + u) / n, with u uniform in [0, 1).
Sorted by position, every prefix holds the classes in their proportions, to about one row.
"""

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, FoldSpec
from qrcaudit.core.keys import stream
from qrcaudit.data.dataset import Dataset

_ATTEMPTS = 20
_TEST_GROUPS = 8  # bounds count groups, so a few large ones must not fill the test set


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


def draw_test(dataset: Dataset, spec: FoldSpec) -> Array:
    """The test rows, which depend only on the seed, their number and the order."""
    own = len(dataset.x_test)
    rows = np.arange(own) + len(dataset.x_train) if own else np.arange(len(dataset.x_train))
    if spec.order == "first":
        return rows[: spec.test]
    rng = stream(spec.seed, "test rows")
    # Drawn first and blind to labels, so that a row's place says nothing of its class.
    place = rng.permutation(dataset.rows)
    if not own and dataset.groups is not None:
        fewest = min(_TEST_GROUPS, len(np.unique(dataset.groups[rows])) // 4)
        rows = _whole_groups(dataset, rows, spec.test, rng, reserve=2, fewest=fewest)
        size = spec.test if len(rows) > 2 * spec.test else len(rows)
        rows = _stratified(dataset, rows, size, rng)
    else:
        rows = _stratified(dataset, rows, spec.test, rng, reserve=0 if own else 2)
    return rows[np.argsort(place[rows])]


def training_pool(dataset: Dataset, spec: FoldSpec, test: Array) -> Array:
    """The rows that training and validation may draw on."""
    rows = np.arange(len(dataset.x_train))
    if len(dataset.x_test):
        return rows
    if dataset.groups is None or spec.order == "first":
        return rows[~np.isin(rows, test)]
    return rows[~np.isin(dataset.groups[rows], dataset.groups[test])]


def draw_training(dataset: Dataset, spec: FoldSpec, pool: Array) -> tuple[Array, Array]:
    """One replicate's training and validation rows."""
    rng = stream(spec.seed, spec.replicate, "training rows")
    if spec.order == "first":
        train, validation = pool[: spec.train], pool[spec.train : spec.train + spec.validation]
    else:
        if dataset.groups is None:
            validation = _stratified(dataset, pool, spec.validation, rng, reserve=1)
        else:
            # Whole test groups may have left fewer rows than planned: both parts then shrink.
            share = min(1.0, len(pool) / (spec.train + spec.validation))
            validation = _whole_groups(dataset, pool, share * spec.validation, rng, reserve=1)
            validation = _stratified(dataset, validation, len(validation), rng)
        train = _stratified(dataset, pool[~np.isin(pool, validation)], spec.train, rng)
    if spec.train_fraction < 1:
        size = max(dataset.classes, round(spec.train_fraction * len(train)))
        train = _stratified(dataset, train, size, rng)
    return train, validation


def _stratified(
    dataset: Dataset, rows: Array, size: int, rng: np.random.Generator, reserve: int = 0
) -> Array:
    return rows[fair_order(dataset.labels[rows], rng, reserve)[:size]]


def _whole_groups(
    dataset: Dataset,
    rows: Array,
    size: float,
    rng: np.random.Generator,
    reserve: int,
    fewest: int = 1,
) -> Array:
    """About `size` rows of every class, leaving each class in `reserve` other groups."""
    codes, group = np.unique(np.asarray(dataset.groups)[rows], return_inverse=True)
    holds = np.zeros((len(codes), dataset.classes), dtype=bool)
    holds[group, dataset.labels[rows]] = True
    sizes = np.bincount(group)
    rarest_first = np.argsort(holds.sum(axis=0), kind="stable")
    stratum = holds[:, rarest_first].argmax(axis=1)
    for _ in range(_ATTEMPTS):
        order = fair_order(stratum, rng)
        taken = np.zeros(len(codes), dtype=bool)
        spare = holds.sum(axis=0) - reserve
        lacking = _cover_classes(holds, order, rarest_first, taken, spare)
        if lacking is None:
            break
    if lacking is not None:
        raise InputError(
            f"{dataset.name}: class {dataset.class_names[lacking]!r} is in too few groups to give "
            "training, validation and test some of their own. Add groups, or merge classes."
        )
    total, count = int(sizes[taken].sum()), int(taken.sum())
    for index in order[~taken[order]]:
        if count >= fewest and total >= size:
            break
        comes_closer = total + sizes[index] / 2 <= size
        if (comes_closer or count < fewest) and (spare >= holds[index]).all():
            taken[index] = True
            spare -= holds[index]
            total, count = total + sizes[index], count + 1
    return rows[taken[group]]


def _cover_classes(
    holds: Array, order: Array, classes: Array, taken: Array, spare: Array
) -> int | None:
    """Mark groups as taken until each class is in one. Returns a class that cannot be."""
    covered = np.zeros(len(classes), dtype=bool)
    for label in classes:
        if covered[label]:
            continue
        usable = (index for index in order[holds[order, label]] if (spare >= holds[index]).all())
        index = next(usable, None)
        if index is None:
            return int(label)
        taken[index] = True
        spare -= holds[index]
        covered |= holds[index]
    return None
