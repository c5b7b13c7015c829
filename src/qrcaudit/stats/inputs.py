"""A user's labels and predictions, checked and put into the shapes that the metrics take."""

import numpy as np
from numpy.typing import ArrayLike

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.targets.metrics import METRICS

_FOR_VALUES = 'For real-valued targets, use metric="mse".'
_MANY_CLASSES = 20


def class_labels(labels: ArrayLike) -> tuple[Array, Array]:
    """The classes in order, and each row's place among them."""
    truth = array_of("labels", labels)
    if truth.ndim != 1:
        raise InputError(
            f"labels must have one entry a test row, not the shape {truth.shape}. {_FOR_VALUES}"
        )
    classes, codes = np.unique(truth, return_inverse=True)
    many = len(classes) > max(_MANY_CLASSES, len(truth) / 2)
    if many and truth.dtype.kind == "f" and (classes % 1).any():
        raise InputError(
            f"The labels hold {len(classes):,} different numbers with fractions, which are not "
            f"classes. {_FOR_VALUES}"
        )
    return classes, codes


def real_labels(labels: ArrayLike) -> Array:
    """Shape (rows, targets)."""
    truth = _numbers("labels", labels)
    if truth.ndim not in (1, 2):
        raise InputError(
            f"labels must have the shape (rows,) or (rows, targets), not {truth.shape}."
        )
    truth = truth.reshape(len(truth), -1)
    if not np.isfinite(truth).all():
        raise InputError("The labels hold NaN or infinity. Leave those rows out for every model.")
    if (constant := np.flatnonzero((truth == truth[0]).all(axis=0))).size:
        raise InputError(
            f"The labels are constant in column {constant[0]}, so an error has no scale there. "
            "Give targets that vary over the test rows, as (rows,) or (rows, targets)."
        )
    return truth


def real_predictions(name: str, given: ArrayLike, truth: Array) -> Array:
    """Shape (replicates, rows, targets). They need not be finite."""
    output, (rows, targets) = _numbers(name, given), truth.shape
    # There are at least two rows, so no shape fits in two ways.
    one_run = [truth.shape, (rows,)] if targets == 1 else [truth.shape]
    if output.shape not in one_run and output.shape[1:] not in one_run:
        wanted = ", ".join(map(str, one_run[-1]))
        raise InputError(
            f"The {name} has the shape {output.shape}, but these labels need predictions of "
            f"shape (replicates, {wanted}), or {one_run[-1]} for a single run."
        )
    output = output.reshape(-1, rows, targets)
    # A model may run away and stay lost, but one that comes back had made no forecast there.
    absent = np.isnan(output).all(axis=(0, 2))
    if (gaps := absent & (np.arange(rows) < np.flatnonzero(~absent).max(initial=0))).any():
        raise InputError(
            f"The {name} has no prediction for {gaps.sum():,} row(s), the first being row "
            f"{gaps.argmax()}, as when a window is not yet full. Leave those rows out for every "
            "model."
        )
    return output


def _numbers(name: str, given: ArrayLike) -> Array:
    array = array_of(name, given, finite=False)
    if array.dtype.kind not in "fiub":
        raise InputError(
            f"The {name} must hold real numbers, not {array.flat[0]!s:.40} and the like, given as "
            f"{'text' if array.dtype.kind in 'US' else array.dtype}. For classes, use "
            'metric="accuracy".'
        )
    return array.astype(float, copy=False)


def array_of(name: str, given: ArrayLike, finite: bool = True) -> Array:
    try:
        array = np.asarray(given)
        if array.dtype == object:  # such as a pandas column of text
            if any(item is None or (finite and item != item) for item in array.flat):
                raise InputError(f"The {name} holds a missing value. Give one for every row.")
            array = np.array(array.tolist())
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"The {name} is ragged. Every replicate must predict the same test rows."
        ) from error
    if not array.size:
        raise InputError(f"The {name} is empty.")
    if finite and array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"The {name} holds NaN or infinity. Mend that replicate; do not drop it.")
    return array


def class_values(name: str, given: ArrayLike, metric: str, classes: Array, codes: Array) -> Array:
    """Per-row values of one model, shape (replicates, rows)."""
    output, kind = array_of(name, given), METRICS[metric]
    chances = kind.output == "probabilities"
    shape = (len(codes), len(classes)) if chances else (len(codes),)
    if output.shape == shape:
        output = output[None]
    if output.shape[1:] != shape:
        wanted = ", ".join(map(str, shape))
        content = "probabilities" if chances else "predicted classes"
        raise InputError(
            f"The {name} has the shape {output.shape}, but {metric} on these labels needs "
            f"{content} of shape (replicates, {wanted})."
        )
    if chances:
        numeric = output.dtype.kind in "fiub"
        if not numeric or output.min() < 0 or np.abs(output.sum(axis=2) - 1).max() > 0.01:
            raise InputError(f"The {name} must hold probabilities that sum to 1 in each row.")
    else:
        output = _class_codes(name, output, classes, metric)
    return np.stack([kind.row_values(codes, replicate) for replicate in output])


def _class_codes(name: str, output: Array, classes: Array, metric: str) -> Array:
    if (output.dtype.kind in "US") != (classes.dtype.kind in "US"):
        raise InputError(f"The {name} and the labels must both be text, or both be numbers.")
    codes = np.searchsorted(classes, output).clip(max=len(classes) - 1)
    unknown = classes[codes] != output
    if not unknown.any():
        return codes
    fractional = output.dtype.kind == "f" and (output[unknown] % 1 != 0).any()
    # Accuracy can count a stray class as an error; the class-wise metrics have no term for it.
    if metric != "accuracy" or fractional or unknown.all():
        raise InputError(
            f"The {name} predicts {output[unknown][0].item()!r}, which is not among the labels. "
            "Give predicted classes, and test rows that cover every class."
            + (f" {_FOR_VALUES}" if fractional else "")
        )
    return np.where(unknown, -1, codes)
