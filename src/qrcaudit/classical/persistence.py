"""The forecast that nothing changes: each target keeps its latest value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from qrcaudit.classical.base import Model, are_values
from qrcaudit.core.fitting import Array, Cost


@dataclass(eq=False, repr=False)
class Persistence(Model):
    """`columns` holds the position of each target among the inputs, that of the codes of
    two classes, or those of the indicators of more.

    `random_state` is accepted like every baseline's, and has no effect.
    """

    columns: Sequence[int] = (0,)
    random_state: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        inputs = validate_data(self, X, dtype=np.float64).shape[1]
        self.values_ = are_values(y)
        if not self.values_:
            self.classes_ = np.unique(y)
        targets = np.shape(y)[1] if self.values_ else max(1, np.size(self.columns))
        columns = self.columns_ = np.asarray(self.columns)
        whole = columns.dtype.kind in "iu" and columns.shape == (targets,)
        if not whole or columns.min() < 0 or columns.max() >= inputs:
            self._refuse("columns", f"a list of {targets} position(s) from 0 to {inputs - 1}")
        self.cost_ = Cost(memory=8.0 * targets)
        return self

    def predict(self, X: Any) -> Array:
        latest = self._validated(X)[:, self.columns_]
        if self.values_:
            return latest
        return latest.argmax(axis=1) if latest.shape[1] > 1 else np.rint(latest[:, 0]).astype(int)
