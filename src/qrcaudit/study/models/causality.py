"""Checks, before any work, that a user's model treats a time series as the driver assumes."""

from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.plan import ModelSpec
from qrcaudit.core.reading import warn
from qrcaudit.study.file.settings import corners
from qrcaudit.study.models.build import UserCode
from qrcaudit.study.models.dry_run import dry_run

_STEPS, _CUT = 96, 57
_FARTHEST, _FAINT = 500, 0.03  # steps, and a share of the largest trace
_RUN = "a method run(x, state) that returns (features, state), and starts when state is None"


def check_causality(model: ModelSpec, inputs: int, code: UserCode, where: str) -> None:
    """Changing later steps must change no earlier feature, and memory must be in `run`'s state."""
    inputs = model.window or inputs
    x, other = np.random.default_rng(1).normal(size=(2, _STEPS, inputs))

    def features(*chunks: Array) -> Array:
        fitted, parts = dry_run(model, corners(model.tune)[0], inputs, code, rows=512), []
        state: Any = None
        try:
            for chunk in chunks:
                if model.window is None:
                    part, state = fitted.run(chunk, state)
                else:
                    part = (getattr(fitted, "transform", None) or fitted.predict)(chunk)
                parts.append(part.toarray() if hasattr(part, "toarray") else part)
            return np.concatenate(parts).astype(float).reshape(_STEPS, -1)
        except Exception as error:
            hint = f" A model with memory needs {_RUN}." * (model.window is None)
            raise InputError(f"{where}: it fails on a series ({error}).{hint}") from error

    whole = features(x)
    # Shot noise may be drawn anew in each call, so a change counts only if it exceeds that.
    noise = np.abs(features(x) - whole).max() + 1e-7 * np.abs(whole).max()

    def differs(found: Array, rows: slice) -> bool:
        return bool(np.abs(found - whole)[rows].max() > 3 * noise)

    if differs(features(np.r_[x[:_CUT], other[_CUT:]]), slice(_CUT)):
        raise InputError(
            f"{where}: its output at one step changes with the inputs of later steps, so it looks "
            "ahead. Learn any scaling in fit, and use only earlier steps."
        )
    remembers = differs(features(np.r_[other[:_CUT], x[_CUT:]]), slice(_CUT, None))
    if model.window is not None:
        if remembers:
            raise InputError(
                f"{where}: its output at one row depends on earlier rows, and that memory would be "
                f"lost between batches. Give it {_RUN}."
            )
    elif differs(features(x[:1], x[1:_CUT], x[_CUT:]), slice(None)):
        raise InputError(
            f"{where}: it gives other features when a series comes in several chunks. All that it "
            "remembers, and any random generator, must be in the state that run returns."
        )
    elif not remembers:
        warn(f"{where} has a method run, but changing the history does not change its features.")


def memory_reach(model: ModelSpec, inputs: int, code: UserCode) -> int:
    """The last step at which a change of one input still shows clearly in the features."""
    x = np.random.default_rng(2).normal(size=(_FARTHEST + 2, inputs))
    changed, reach = np.r_[x[:1], x[1:2] + 1, x[2:]], 0
    for corner in corners(model.tune):
        plain, again, moved = (
            np.asarray(dry_run(model, corner, inputs, code, rows=512).run(each, None)[0], float)
            for each in (x, x, changed)
        )
        trace = np.abs(moved - plain).max(axis=1)[1:]
        shown = trace > max(_FAINT * trace.max(), 3 * np.abs(again - plain).max())
        reach = max(reach, int(np.flatnonzero(shown).max(initial=0)))
    return reach
