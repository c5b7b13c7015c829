"""Numbers such as -9999, which instruments write where they have no value."""

from collections.abc import Sequence

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import warn

_NINES = (999, 999.9, 999.25, 999.99, 9999, 9999.9, 99999, 999999)


def warn_of_placeholders(source: str, x: Array, names: Sequence[str]) -> None:
    """Only a value far from all the others of its column is named."""
    for extremes in (np.fmin.reduce(x), np.fmax.reduce(x)):
        for column in np.flatnonzero(np.isin(np.abs(extremes), _NINES)).tolist():
            value = extremes[column]
            marked = x[:, column] == value
            others = x[~marked & ~np.isnan(x[:, column]), column]
            if len(np.unique(others)) > 2 and 5 * np.abs(others).max() < abs(value):
                warn(
                    f"{source}: column {names[column]!r} holds {value:g} in "
                    f"{marked.sum():,} row(s), far from its other values. It is read as a "
                    "number. If it marks a missing value, fill it in or remove those rows."
                )
