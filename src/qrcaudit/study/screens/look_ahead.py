"""Finds measured features that know later steps of a time series.

That features predict the future well proves nothing: on a deterministic series, that is what a
good reservoir does. Only two things are taken as certain.

- The features know a later input's surprise, in a series where no curve of the past predicts
  better than a line does, so that the surprise is noise.
- Later values fix one feature a thousand times more exactly than a flexible model of the past.

A label that is no input may be any function of the past inputs, so it counts only in the second
way, and only if the model of the past has found part of it but is far from all of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.study.screens.held_out import gain, narrowed
from qrcaudit.study.screens.past_model import PastModel, past_model
from qrcaudit.study.screens.windows import Windows

_MOST_COMBINED, _MOST_SINGLE, _FINALISTS, _COLUMNS = 200, 100, 2, 7
_CERTAIN, _SUSPECT = 6.0, 4.5  # standard errors
_NOISE = 0.85  # the share of a line's error that curves must leave for it to count as noise
_SMOOTH = 1e-5  # a line's error below this is no noise either
_WHITE = 0.9  # an input that nothing predicts leaves at least this share open
# Shares of the surprise. Honest features find a few percent in real, predictable series.
_OF_WHITE, _OF_NOISE, _OF_NOISE_SUSPECT = 0.03, 0.35, 0.15
_OF_CURVED, _FLOOR = 0.6, 3e-4  # where curves do help, and the error that they must leave
_EXACT, _CLOSE = 1e-3, 0.05  # what later values leave of the error of the past's model
_ROUNDING = 1e-9
_PARTLY_FOUND = 0.01, 0.7
_MANY_VALUES = 50


@dataclass(frozen=True)
class LookAhead:
    feature: int | None  # none if it takes several features
    what: str
    lead: int
    certain: bool

    def clause(self, name: str | None) -> str:
        subject = "the measured features" if name is None else f"the measured feature {name!r}"
        verb = "may know" if not self.certain else "know" if name is None else "knows"
        steps = (
            f"{self.lead} step{'s' * (self.lead > 1)} later" if self.lead else "of the same step"
        )
        return (
            f"{subject} {verb} the {self.what} {steps}, which the baselines do not get. Check "
            "that each row's features come from that step and earlier ones alone: no shift, "
            "centred smoothing or filling from later rows"
        )


def find_look_ahead(
    windows: Windows, features: Array, horizon: int, labels_are_inputs: bool
) -> LookAhead | None:
    """The first certain finding, or else the first suspicion."""
    suspicion = None
    for found in _findings(windows, features, horizon, labels_are_inputs):
        if found.certain:
            return found
        suspicion = suspicion or found
    return suspicion


def combined(features: Array) -> Array:
    """As many combinations of the features as the steps can fit."""
    return narrowed(features, min(_MOST_COMBINED, len(features) // 6))


def _findings(
    windows: Windows, features: Array, horizon: int, labels_are_inputs: bool
) -> Iterator[LookAhead]:
    later, together = windows.later_inputs(), combined(features)
    nothing = np.empty((len(windows), 0))
    yield from _fixed_by(windows, features, "inputs", later, windows.leads, nothing)
    yield from _surprises(windows, together, later)
    if not labels_are_inputs:
        leads = sorted({*windows.leads[:4], windows.leads[-1], min(horizon, 1)})
        labels = windows.labels(leads)
        known = _flat(windows.labels([0, -1, -2])) if horizon else nothing
        yield from _fixed_by(windows, features, "label", labels, leads, known)
        lead = horizon if horizon in leads else leads[0]
        yield from _label_noise(windows, together, labels[:, leads.index(lead)], lead, known)


def _flat(values: Array) -> Array:
    return values.reshape(len(values), values.shape[1] * values.shape[2])


def _fixed_by(
    windows: Windows, features: Array, what: str, later: Array, leads: list[int], known: Array
) -> Iterator[LookAhead]:
    """Features that later values explain far more exactly than the past does."""
    past, future = np.hstack([windows.past(), known]), _flat(later)
    chosen = np.arange(features.shape[1])
    if len(chosen) > _MOST_SINGLE:
        basis = np.linalg.qr(np.hstack([np.ones((len(past), 1)), past, future]))[0]
        parts = np.square(basis.T @ features) / len(past)
        ahead = parts[-future.shape[1] :].sum(axis=0)
        chosen = np.argsort(-ahead / np.maximum(1 - parts.sum(axis=0), _ROUNDING))[:_MOST_SINGLE]
    first = gain(past, future, features[:, chosen])
    ratios = np.where(first.open > _ROUNDING, first.left / first.open, 1.0)
    for k in np.argsort(ratios)[:_FINALISTS]:
        if ratios[k] > _CLOSE:
            return
        feature = features[:, chosen[k]]
        model = past_model(windows, feature)
        second = gain(np.hstack([model.columns, known]), future, feature[:, None])
        error = min(model.error, second.open[0], first.open[k])
        ratio = min(first.left[k], second.left[0]) / max(error, _ROUNDING)
        if error <= _ROUNDING or ratio > _CLOSE:
            continue
        weights = np.linalg.lstsq(np.hstack([future, past, np.ones((len(past), 1))]), feature)[0]
        lead, column = divmod(int(np.abs(weights[: future.shape[1]]).argmax()), later.shape[2])
        certain = windows.complete and first.left[k] < _EXACT * error
        if what == "label":
            certain &= _PARTLY_FOUND[0] < error < _PARTLY_FOUND[1] and _is_graded(
                later[..., column]
            )
            if error <= _PARTLY_FOUND[0] and ratio > _EXACT:
                continue
        yield LookAhead(int(chosen[k]), what, leads[lead], bool(certain))


def _is_graded(values: Array) -> bool:
    return len(np.unique(values)) > _MANY_VALUES


def _surprises(windows: Windows, features: Array, later: Array) -> Iterator[LookAhead]:
    """Later inputs of which the features know what no model of the past does."""
    first = gain(windows.past(), features, _flat(later))
    shares = np.where(first.strength > _SUSPECT, first.share, 0).reshape(later.shape[1:])
    next_step = [(0, int(column)) for column in np.argsort(-shares[0])[:_COLUMNS]]
    for lead, column in dict.fromkeys([*next_step, divmod(int(shares.argmax()), windows.width)]):
        if shares[lead, column] < _OF_WHITE:
            continue
        model = past_model(windows, later[:, 0, column])
        if model.error < max(_SMOOTH, _NOISE * model.linear_error):
            if not lead and _is_uncanny(model, features, later[:, 0, column]):
                yield LookAhead(None, "inputs", 1, False)
            continue
        target = later[:, lead, column]
        columns = past_model(windows, target).columns if lead else model.columns
        direct = gain(columns, features, target[:, None])
        # Given the steps between, what is left is one step's noise and no slow swing.
        between = np.hstack([columns, _flat(later[:, :lead])])
        step = gain(between, features, target[:, None]) if lead else direct
        share, strength = min(direct.share[0], step.share[0]), step.strength[0]
        white = step.open[0] > _WHITE
        if strength > _SUSPECT and share > (_OF_WHITE if white else _OF_NOISE_SUSPECT):
            certain = windows.complete and strength > _CERTAIN and (white or share > _OF_NOISE)
            # No curve follows the arbitrary codes of a few states, so they would pass for noise.
            certain &= _is_graded(target) or len(np.unique(target)) == 2
            yield LookAhead(None, "inputs", windows.leads[lead], bool(certain))


def _is_uncanny(model: PastModel, features: Array, target: Array) -> bool:
    """Whether the features far outdo a model of the past that has itself met a floor of error."""
    if model.error < _FLOOR:
        return False
    found = gain(model.columns, features, target[:, None])
    return bool(found.share[0] > _OF_CURVED and found.strength[0] > _CERTAIN)


def _label_noise(
    windows: Windows, features: Array, labels: Array, lead: int, known: Array
) -> Iterator[LookAhead]:
    """A label that follows the inputs up to what looks like noise, which the features know."""
    first = gain(np.hstack([windows.past(), known]), features, labels)
    column = int(first.share.argmax())
    if first.share[column] < 0.5 or first.open[column] < _PARTLY_FOUND[0]:
        return
    model = past_model(windows, labels[:, column])
    second = gain(np.hstack([model.columns, known]), features, labels[:, [column]])
    if model.error < _PARTLY_FOUND[0] or not _is_graded(labels[:, column]):
        return
    linear = model.error > _NOISE * model.linear_error and second.share[0] > 0.5
    if (linear or second.left[0] < _CLOSE * model.error) and second.strength[0] > _CERTAIN:
        yield LookAhead(None, "label", lead, False)
