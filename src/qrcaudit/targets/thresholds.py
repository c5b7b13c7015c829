"""Decisions that serve a metric when the classes are unequal: argmax of s_c − t ln π_c.

π is the training rows' share of each class, so t > 0 favours the rare ones; for two classes t is
the decision threshold. A rare class has few validation rows, so the best t for those very rows is
mostly luck. The metric is therefore averaged over neighbouring values of t before it is maximised.
"""

import numpy as np

from qrcaudit.core.fitting import Array, Fold
from qrcaudit.targets.metrics import Metric

_STEPS = 49
_SMOOTHING = 1.5  # steps


def best_offsets(metric: Metric, fold: Fold, scores: Array) -> Array:
    """What to add to each class's score, chosen on the validation rows."""
    rarity = -np.log(np.bincount(fold.y_train, minlength=scores.shape[1]).clip(1))
    rarest, commonest = rarity.argmax(), rarity.argmin()
    if rarest == commonest:
        return np.zeros(len(rarity))
    rarity = (rarity - rarity.min()) / np.ptp(rarity)
    # The steps are where rows change sides, with as many for the rarest class as for the others.
    gaps, rare = scores[:, commonest] - scores[:, rarest], fold.y_validation == rarest
    levels = np.linspace(0, 1, _STEPS // 2)
    sides = [np.quantile(side, levels) for side in (gaps[rare], gaps[~rare]) if len(side)]
    steps = np.sort(np.concatenate([*sides, [0.0]]))
    merits = [metric.score(fold.y_validation, (scores + t * rarity).argmax(axis=1)) for t in steps]
    places = np.arange(len(steps))
    kernel = np.exp(-0.5 * ((places[:, None] - places) / _SMOOTHING) ** 2)
    smoothed = kernel @ merits / kernel.sum(axis=1)
    # Where the classes separate cleanly, smoothing would pull the threshold into one of them.
    best = np.argmax(merits) if max(merits) == 1 else smoothed.argmax()
    return steps[best] * rarity
