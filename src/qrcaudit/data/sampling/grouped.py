"""Rows that come in groups, such as a subject's. A group stays whole, and counts as one unit."""

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.sampling.independent import Independent, fair_order

_ATTEMPTS = 20
_TEST_GROUPS = 8  # bounds count groups, so a few large ones must not fill the test set


class Grouped(Independent):
    def pool(self, test: Array) -> Array:
        rows = super().pool(test)
        if len(self.dataset.x_test) or self.spec.order == "first":
            return rows
        return rows[~np.isin(self.units(rows), self.units(test))]

    def units(self, rows: Array) -> Array:
        return np.asarray(self.dataset.groups)[rows]

    def _draw_test(self, rows: Array, rng: np.random.Generator) -> Array:
        wanted, fewest = self.spec.test, min(_TEST_GROUPS, len(np.unique(self.units(rows))) // 4)
        rows = _whole_groups(self.dataset, rows, wanted, rng, reserve=2, fewest=fewest)
        return self._stratified(rows, wanted if len(rows) > 2 * wanted else len(rows), rng)

    def _draw_validation(self, pool: Array, rng: np.random.Generator) -> Array:
        # Whole test groups may have left fewer rows than planned: both parts then shrink.
        share = min(1.0, len(pool) / (self.spec.train + self.spec.validation))
        rows = _whole_groups(self.dataset, pool, share * self.spec.validation, rng, reserve=1)
        return self._stratified(rows, len(rows), rng)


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
    holds = np.zeros((len(codes), dataset.kinds), dtype=bool)
    holds[group, dataset.strata[rows]] = True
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
