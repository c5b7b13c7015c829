"""Checks of a reservoir's settings and inputs. Each error names the setting and what it takes."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Array

LARGEST = 1e9  # beyond it, a time, a field or a coupling leaves no digits of a phase
MAX_TIMES = 1_000


def whole_or_none(value: Any, name: str, most: int, none_means: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(
            f"{name} must be a whole number from 1 to {most:,}, or None for {none_means}, "
            f"not {value!r}."
        )
    return int(value)


def numbers(value: Any, name: str, wanted: str, dimensions: Collection[int]) -> Array:
    """Finite real numbers, in an array with one of these numbers of dimensions."""
    try:
        array = np.asarray(value)
    except ValueError:  # a ragged list
        array = np.asarray(None)
    if array.dtype.kind not in "iuf" or array.ndim not in dimensions:
        raise InputError(f"{name} must be {wanted}, not {value!r:.80}.")
    array = array.astype(float)
    if (outside := array[~(np.abs(array) <= LARGEST)]).size:
        raise InputError(f"{name} must be finite and within ±{LARGEST:.0e}, not {outside[0]}.")
    return array


def probe_times(value: Any, name: str) -> Array:
    times = numbers(value, name, "a number or a list of probe times", (0, 1)).reshape(-1)
    if not 1 <= times.size <= MAX_TIMES:
        raise InputError(f"{name} lists {times.size} probe times. Give 1 to {MAX_TIMES:,}.")
    return times


def choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is not known. {suggest(value, choices)}")
    return value


def seed_from(random_state: Any) -> int:
    """An integer as it is, or a draw from a NumPy generator, or from the system for None."""
    if random_state is None:
        return int(np.random.default_rng().integers(1 << 63))
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(7), "little")
    if not isinstance(random_state, Integral):
        raise InputError(f"random_state must be a whole number or None, not {random_state!r}.")
    return int(random_state)


def inputs(estimator: Any, X: Any, *, reset: bool) -> Array:
    """scikit-learn's checks of a table, which also record or compare its columns."""
    clean = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
    # The general check costs as much as simulating hundreds of small rows.
    clean = clean and bool(np.isfinite(X.min()) and np.isfinite(X.max()))
    try:
        return validate_data(estimator, X, dtype=np.float64, reset=reset, skip_check_array=clean)
    except ValueError as error:
        raise InputError(str(error)) from error
