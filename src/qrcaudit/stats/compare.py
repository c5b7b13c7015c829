"""The referee alone, for anyone with predictions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.words import one_of
from qrcaudit.stats.bounds import least_gain, verdict
from qrcaudit.stats.planner import settle
from qrcaudit.stats.units import contrast
from qrcaudit.targets.metrics import METRICS


@dataclass(frozen=True)
class Comparison:
    """The gain over the strongest baseline, with one-sided bounds at level alpha each."""

    estimate: float
    lower: float
    upper: float
    verdict: str  # "advantage", "disadvantage", "no-advantage" or "unresolved"
    strongest: str
    gains: dict[str, float]
    needed: (
        tuple[int, int] | None
    )  # replicates and test rows likely to settle it, if the gains hold


def compare(
    labels: ArrayLike,
    candidate: ArrayLike,
    baselines: Mapping[str, ArrayLike],
    metric: str = "accuracy",
    alpha: float = 0.05,
    margin: float = 0.01,
    *,
    cells: int = 1,
    groups: ArrayLike | None = None,
) -> Comparison:
    """Does the candidate beat every baseline by more than `margin`?

    Args:
        labels: The true class of each test row, the same rows in every replicate.
        candidate: Predicted classes, shape (replicates, rows). For "log-loss" and "auroc",
            probabilities of shape (replicates, rows, classes), with the classes in sorted order.
        baselines: The same for each baseline, by name. A deterministic baseline may give one
            replicate, which is repeated.
        metric: "accuracy", "macro-f1", "balanced-accuracy", "log-loss" or "auroc". A gain in
            log-loss is a fall in the loss.
        alpha: The error rate in each direction.
        margin: The least gain that counts as an advantage. Fix it before looking.
        cells: How many such comparisons you examined in all; `alpha` is shared among them.
        groups: A group for each row. The bounds then count groups, not rows.
    """
    metric = one_of(metric, METRICS, "metric")
    if not isinstance(alpha, Real) or not 0 < alpha < 0.5:
        raise InputError(f"alpha must lie strictly between 0 and 0.5, not {alpha!r}.")
    if not isinstance(margin, Real) or not 0 <= margin < math.inf:
        raise InputError(f"margin must be a finite number of 0 or more, not {margin!r}.")
    if not isinstance(cells, Integral) or cells < 1:
        raise InputError(f"cells must be a whole number of 1 or more, not {cells!r}.")
    if not isinstance(baselines, Mapping) or not baselines:
        raise InputError('baselines must name at least one model, as in {"svm": predictions}.')
    truth = _array("labels", labels)
    if truth.ndim != 1:
        raise InputError(f"labels must have one entry a test row, not the shape {truth.shape}.")
    classes, codes = np.unique(truth, return_inverse=True)
    units = None if groups is None else _array("groups", groups)
    if units is not None and units.shape != truth.shape:
        raise InputError(f"groups has the shape {units.shape}; give one for each of the labels.")

    ours = _values("candidate", candidate, metric, classes, codes)
    contrasts = {}
    for name, output in baselines.items():
        theirs = _values(f"baseline {name!r}", output, metric, classes, codes)
        if len(theirs) not in (1, len(ours)):
            raise InputError(
                f"Baseline {name!r} has {len(theirs)} replicates and the candidate {len(ours)}. "
                "Give both the same replicates, in the same order."
            )
        contrasts[name] = contrast(ours - theirs, METRICS[metric], codes, units)

    estimate, lower, upper = least_gain(contrasts.values(), alpha, cells)
    label = verdict(lower, upper, margin)
    design = None
    if label == "unresolved":
        design = settle(list(contrasts.values()), alpha, margin, cells, None, len(truth))
    gains = {name: contrast.mean for name, contrast in contrasts.items()}
    needed = (design.replicates, design.rows) if design else None
    return Comparison(
        estimate, lower, upper, label, min(gains, key=gains.__getitem__), gains, needed
    )


def _array(name: str, given: ArrayLike) -> Array:
    try:
        array = np.asarray(given)
        if array.dtype == object:  # such as a pandas column of text
            if any(item is None or item != item for item in array.flat):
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
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"The {name} holds NaN or infinity. Mend that replicate; do not drop it.")
    return array


def _values(name: str, given: ArrayLike, metric: str, classes: Array, codes: Array) -> Array:
    """Per-row values of one model, shape (replicates, rows)."""
    output, kind = _array(name, given), METRICS[metric]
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
        )
    return np.where(unknown, -1, codes)
