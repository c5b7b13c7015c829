"""Forward selection of features by least squares, from a pool that is divided into families.

The best of a thousand useless features fits some noise. So a choice is charged for the number of
ways in which it could have been made, family by family (a beta-binomial prior). A family that has
proved useful becomes cheap, and one that is taken whole costs almost nothing.
"""

import math
from functools import cache

import numpy as np
from scipy.linalg import solve_triangular

from qrcaudit.core.fitting import Array

_RIDGE = 1e-3  # relative to a feature's variance; it keeps single precision safe
_TAKEN, _LEFT = 0.5, 1.0  # the prior's counts, in each family
_SPANNED = 1e-12  # the share of a variance that is round-off, in double precision
_PATIENCE = 32  # steps without a gain, since some features help only together


class Pool:
    """`features` is (features, rows) and is overwritten; `targets` is (rows, outputs), centred.

    `outputs` counts the independent targets. One-hot classes, the default, have one to spare.
    """

    def __init__(
        self, features: Array, families: Array, targets: Array, outputs: float | None = None
    ) -> None:
        features -= features.mean(axis=1, keepdims=True)
        norms = np.sqrt(np.einsum("fr,fr->f", features, features))
        self.alive = norms > 1e-6 * math.sqrt(len(targets))
        features *= (self.alive / np.where(self.alive, norms, 1))[:, None]
        self.families, self.sizes = families, np.bincount(families)
        self.reach = (features @ targets).T.copy()
        self.total = float(np.vdot(targets, targets)) or 1.0
        self.observations = len(targets) * max(
            1, targets.shape[1] - 1 if outputs is None else outputs
        )
        self.overlaps = cache(lambda feature: features @ features[feature])

    def select(self, steps: int, first: Array | None = None) -> tuple[float, Array]:
        """The log-evidence of the best choice of up to `steps` features, and all, best first.

        Features in the mask `first` are taken before any other. Those beyond the best choice are
        ordered by their family alone, since a feature picked for fitting noise does most harm.
        """
        steps = min(steps, int(self.alive.sum()))
        reach, left = self.reach.copy(), self.total
        fresh = np.full(len(self.alive), 1 + _RIDGE, np.float32)  # variance outside the chosen
        factor = np.empty((steps, len(fresh)), np.float32)  # of the Gram matrix, by Cholesky
        rank = np.where(self.alive, 0.0, -2e9) + (0.0 if first is None else 1e9 * first)
        closed, taken = np.zeros(len(rank)), np.zeros(len(self.sizes))
        chosen, evidence = np.empty(steps, int), np.zeros(steps + 1)
        for step in range(steps):
            gains = np.einsum("of,of->f", reach, reach) / fresh
            odds = self._log_odds(taken)
            best = int((gains * (self.observations / (2 * left)) + odds + rank + closed).argmax())
            length = math.sqrt(fresh[best])
            factor[step] = (self.overlaps(best) - factor[:step, best] @ factor[:step]) / length
            reach -= (reach[:, best, None] / length) * factor[step]
            np.maximum(fresh - factor[step] ** 2, _RIDGE, out=fresh)
            before, left = left, max(left - float(gains[best]), 1e-6 * self.total)
            fit = self.observations / 2 * math.log(before / left)
            evidence[step + 1] = evidence[step] + fit + odds[best]
            taken[self.families[best]] += 1
            chosen[step], closed[best] = best, -np.inf
        chosen = chosen[: evidence.argmax()]
        rank += self._log_odds(np.bincount(self.families[chosen], minlength=len(self.sizes)))
        rank[chosen] = -np.inf
        others = np.argsort(-rank, kind="stable")[: len(rank) - len(chosen)]
        return float(evidence.max()), np.concatenate([chosen, others])

    def _log_odds(self, taken: Array) -> Array:
        """How the log of the prior changes when each feature is added."""
        spare = np.maximum(self.sizes - taken - 1, 0)
        return np.log((taken + _TAKEN) / (spare + _LEFT))[self.families]


def independent_outputs(targets: Array) -> float:
    """How many unrelated columns these centred ones amount to: copies of one count once."""
    gram = (targets.T @ targets).astype(float)
    return max(1.0, float(gram.trace() ** 2 / (np.vdot(gram, gram) or 1.0)))


def precise_choice(
    features: Array, targets: Array, charges: Array, steps: int
) -> tuple[Array, Array]:
    """Forward selection in double precision, for targets that may have no noise at all.

    Each target counts by the share of its remaining error that a feature removes, and a feature
    costs its charge in log-evidence. `features` is (features, rows) and is overwritten. Returns
    the best choice of up to `steps`, and its residuals, each target's scaled to length 1.
    """
    features -= features.mean(axis=1, keepdims=True)
    norms = np.sqrt(np.einsum("fr,fr->f", features, features))
    features /= np.where(norms > 1e-12, norms, np.inf)[:, None]
    targets = targets / np.maximum(np.linalg.norm(targets, axis=0), 1e-300)
    gram, reach = features @ features.T, (features @ targets).T.copy()
    fresh, left = gram.diagonal().copy(), np.ones(len(reach))
    outputs = independent_outputs(targets)
    weight = len(targets) / 2 * outputs / len(left)
    charges = charges + outputs / 2  # what any feature gains on noise
    steps = min(steps, len(gram))
    factor, parts = np.empty((steps, len(gram))), np.empty((steps, len(left)))
    chosen, evidence = np.empty(steps, int), np.zeros(steps + 1)
    peak = 0
    for step in range(steps):
        shares = (1 / left) @ np.square(reach) / np.maximum(fresh, _SPANNED)
        best = int(np.where(fresh > _SPANNED, weight * shares - charges, -np.inf).argmax())
        if fresh[best] <= _SPANNED or step > peak + _PATIENCE:
            break
        length = math.sqrt(fresh[best])
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / length
        parts[step] = reach[:, best] / length
        reach -= parts[step][:, None] * factor[step]
        fresh -= np.square(factor[step])
        before, left = left, np.maximum(left - np.square(parts[step]), _SPANNED)
        evidence[step + 1] = evidence[step] + weight * np.log(before / left).sum() - charges[best]
        chosen[step], fresh[best] = best, 0.0
        if evidence[step + 1] > evidence[peak]:
            peak = step + 1
    chosen = chosen[:peak]
    if peak:
        targets -= features[chosen].T @ solve_triangular(factor[:peak, chosen], parts[:peak])
    return chosen, targets / np.maximum(np.linalg.norm(targets, axis=0), math.sqrt(_SPANNED))
