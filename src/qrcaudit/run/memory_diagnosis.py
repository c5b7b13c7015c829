"""The task that looks at a chosen reservoir with memory. It drives it with random inputs.

They are independent and uniform, with the training inputs' mean and spread, and it sees no row of
the study's test part.
"""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array, Fold, Settings
from qrcaudit.core.keys import stream
from qrcaudit.readout.design import Design
from qrcaudit.readout.ridge import PRECISE_STRENGTHS, ridge_path
from qrcaudit.targets.real import squared_correlations
from qrcaudit.targets.values import Values

WASHOUT, TRAIN, VALIDATION, TEST = 200, 2000, 400, 1000
DELAYS, PAIRED_DELAYS = 100, 20
_STARTS = 4
_LUCK = 11 / TEST  # a squared correlation that noise passes once in a thousand times


def diagnose_memory(fold: Fold, reservoir: Any, seed: int) -> dict[str, list[Settings]]:
    rng, x = stream(seed, "memory diagnostics"), fold.x_train
    # Two draws of the shots differ for ever, which would hide that the state has forgotten.
    exact = reservoir.fit(x)
    if getattr(reservoir, "shots", None):
        exact = type(reservoir)(**{**reservoir.get_params(), "shots": None}).fit(x)

    def inputs(u: Array) -> Array:
        return np.asarray(x.mean(axis=0) + np.sqrt(3) * x.std(axis=0) * u)

    u = rng.uniform(-1, 1, (WASHOUT + TRAIN + VALIDATION + TEST, x.shape[1]))
    features = reservoir.run(inputs(u), None)[0]
    ideal = features if exact is reservoir else exact.run(inputs(u), None)[0]
    histories = rng.uniform(-1, 1, (_STARTS, 50, x.shape[1]))
    others = [
        exact.run(inputs(u[:WASHOUT]), exact.run(inputs(history), None)[1])[0]
        for history in histories
    ]
    return {
        "forgetting": _forgetting(ideal, np.array(others)),
        "signal": _signal(ideal),
        "recall": _recall(features[WASHOUT:], u[:, 0]),
    }


def _forgetting(features: Array, others: Array) -> list[Settings]:
    """How far apart runs from different starts are, under the same inputs."""
    distances = np.sqrt(np.square(others - features[:WASHOUT]).mean(axis=(0, 2)))
    return [{"step": step, "distance": value} for step, value in enumerate(distances.tolist(), 1)]


def _signal(features: Array) -> list[Settings]:
    """The features' typical spread, over stretches that double in length."""
    ends = [end for end in 10 * 2 ** np.arange(12) if end <= len(features)]
    spreads = (np.sqrt(features[end // 2 : end].var(axis=0).mean()) for end in ends)
    return [{"step": int(end), "spread": float(s)} for end, s in zip(ends, spreads, strict=True)]


def _recall(features: Array, u: Array) -> list[Settings]:
    """By delay, the capacity for the first input, and for products whose older factor has it."""
    past = np.column_stack([u[WASHOUT - delay : len(u) - delay] for delay in range(DELAYS)])
    newer, older = np.array(list(combinations_with_replacement(range(PAIRED_DELAYS), 2))).T
    targets = np.c_[past, past[:, newer] * past[:, older]]
    train, validation, test = np.split(np.arange(len(past)), [TRAIN, TRAIN + VALIDATION])
    design = Design(features[train], targets[train], Values(targets.shape[1]))
    weights = ridge_path(design, PRECISE_STRENGTHS)[0]

    def scores(rows: Array, each: Array) -> Array:
        return squared_correlations(targets[rows], design.standardize(features[rows]) @ each.T)

    best = np.argmax([scores(validation, each) for each in weights], axis=0)
    found = scores(test, weights[best, np.arange(len(best))])
    found *= found > _LUCK
    quadratic = np.bincount(older, found[DELAYS:], DELAYS).tolist()
    return [
        {"delay": delay, "linear": linear, "quadratic": quadratic[delay]}
        for delay, linear in enumerate(found[:DELAYS].tolist())
    ]
