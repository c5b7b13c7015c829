"""What measured features give away before any model is trained.

A feature is the label in disguise if it is a code for the class, up to a little jitter: the
class explains at least 99.5% of its variance, in all rows or in one part of the split. A strong
honest feature can come near that, so a weaker likeness is only a warning.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.readers.labels import disguise_notes, disguised, recoded

_ROUNDING = 1e-6  # the share of variance that a few printed digits leave unexplained
_MOST_ROWS, _MOST_INPUTS = 4000, 1000


def screened(dataset: Dataset, features: Array, names: Sequence[str]) -> Dataset:
    """The data set with these measured features, and with what is suspect about them."""
    sizes = [len(dataset.x_train), len(dataset.x_test)]
    parts = np.repeat(np.arange(3), [*sizes, dataset.rows - sum(sizes)])
    suspects = np.flatnonzero(disguised(features, dataset.labels, parts))
    codes = suspects[recoded(features[:, suspects], dataset.labels, parts)]
    notes = disguise_notes("measured feature", tuple(names[k] for k in suspects.tolist()))
    if _are_linear(features, dataset):
        notes.append(
            "Every measured feature is a linear function of the inputs, so they show no quantum "
            "effect. Any gain comes from how the inputs were chosen or weighted."
        )
    return replace(
        dataset,
        measured=features,
        measured_names=tuple(names),
        disguised=tuple(names[k] for k in codes.tolist()),
        warnings=tuple(dict.fromkeys([*dataset.warnings, *notes])),
    )


def _are_linear(features: Array, dataset: Dataset) -> bool:
    rows = np.arange(0, dataset.rows, 1 + dataset.rows // _MOST_ROWS)
    if dataset.columns > min(_MOST_INPUTS, len(rows) // 2):
        return False
    x, z = dataset.inputs(rows).astype(float), features[rows] - features[rows].mean(axis=0)
    x = (x - x.mean(axis=0)) / np.where(x.std(axis=0) > 0, x.std(axis=0), 1.0)
    residual = z - x @ np.linalg.lstsq(x, z)[0]
    return bool((residual.var(axis=0) <= _ROUNDING * z.var(axis=0)).all())
