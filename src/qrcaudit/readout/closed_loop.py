"""A model that forecasts one step, run on its own forecasts from several starting points."""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.readout.driver import Apply, InTime

_FARTHEST = 1e3  # standard deviations; a loop that runs away is held there
_LOST = 1.0  # an error at which a loop is well past its valid time


def rollouts(
    driver: InTime, apply: Apply, read: Apply, starts: Array, choices: Array, truth: Array | None
) -> Array:
    """Scores (starts, steps, choices, targets). Each choice of readout runs its own loops.

    `read` maps the model's outputs to scores (rows, every readout, targets). Given the true
    scores, as on validation rows, a loop that has lost them is not run further.
    """
    steps, fold = driver.steps, driver.fold
    # The next inputs are the targets, in other units.
    known = np.c_[fold.target.columns(fold.y_train), np.ones(len(steps.train))]
    feed = np.linalg.lstsq(known, steps.x[steps.train + 1])[0]
    start, choice = np.divmod(np.arange(len(starts) * len(choices)), len(choices))
    x, memories = steps.x[starts][start], driver.remembered(starts)[start]
    scores = np.full((len(starts), steps.rollout, len(choices), fold.target.width), _FARTHEST)
    for step in range(steps.rollout):
        outputs, memories = driver.advance(apply, x, memories)
        own = read(outputs)[np.arange(len(x)), choices[choice]]
        own = np.nan_to_num(own, nan=_FARTHEST).clip(-_FARTHEST, _FARTHEST)
        scores[start, step, choice] = own
        if truth is not None:
            alive = np.square(own - truth[start, step]).mean(axis=1) < _LOST**2
            own, memories, start, choice = own[alive], memories[alive], start[alive], choice[alive]
            if not alive.any():
                break
        x = own @ feed[:-1] + feed[-1]
    return scores
