"""Cross-fitting: each replicate divides all rows into parts, and tests on each part in turn.

The parts are stratified, and keep groups whole. A fold tunes and fits on the other parts alone.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import stream
from qrcaudit.data.sampling.grouped import Grouped
from qrcaudit.data.sampling.independent import Independent


class CrossFitted(Independent):
    def tested(self) -> Array:
        return np.arange(self.dataset.rows)

    def spare_rows(self) -> int:
        return self.dataset.rows

    def test_rows(self) -> Array:
        rng = stream(self.spec.seed, self.spec.replicate, "parts")
        rows = np.flatnonzero(self._parts(rng) == self.spec.part)
        return rng.permutation(rows)  # so that a row's place says nothing of its class

    def pool(self, test: Array) -> Array:
        return np.setdiff1d(self.tested(), test)

    def _parts(self, rng: np.random.Generator) -> Array:
        shuffled, folds = rng.permutation(self.dataset.rows), self.spec.folds or 1
        by_class = shuffled[np.argsort(self.dataset.strata[shuffled], kind="stable")]
        parts = np.empty(len(by_class), int)
        parts[by_class] = np.arange(len(by_class)) % folds
        return parts


class CrossFittedGroups(CrossFitted, Grouped):
    def _parts(self, rng: np.random.Generator) -> Array:
        """Each group goes to the part that holds least of its classes, the rarest groups first."""
        dataset, folds = self.dataset, self.spec.folds or 1
        group = np.unique(self.units(self.tested()), return_inverse=True)[1]
        holds = np.zeros((group.max() + 1, dataset.kinds))
        np.add.at(holds, (group, dataset.strata), 1)
        holds /= holds.sum(axis=0)
        filled, part_of = np.zeros((folds, dataset.kinds)), np.empty(len(holds), int)
        # The jitter gives each replicate its own partition, even where the groups' sizes differ.
        for index in np.argsort(-holds.max(axis=1) * rng.uniform(0.3, 1, len(holds))):
            part_of[index] = np.lexsort((filled.sum(axis=1), filled @ holds[index]))[0]
            filled[part_of[index]] += holds[index]
        return part_of[group]
