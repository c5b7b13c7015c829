"""The ways in which a model may take the columns of its inputs, each learned on training rows.

standardized   the fold's own scaling
as given       centred, under one scale for all, so that the columns keep their relative sizes
by rank        each value's normal score, which units, heavy tails and placeholders leave alone
untouched      neither centred nor scaled, for inputs that are angles already
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from qrcaudit.core.fitting import TREATMENT, Array, Fold, Settings

STANDARDIZED, AS_GIVEN, BY_RANK, UNTOUCHED = "standardized", "as given", "by rank", "untouched"
TREATMENTS = (STANDARDIZED, AS_GIVEN, BY_RANK)
_ALIKE = 0.97  # a treatment whose values are this near the standardized ones is not worth a fit
_MOST_RANKED = 256  # columns; wider inputs are pixels, whose ranks say nothing


def starts(*treatments: str) -> tuple[Settings, ...]:
    return tuple({TREATMENT: name} for name in treatments)


class Treated:
    """A fold under each treatment, made when first asked for."""

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._given = fold.given or (fold.x_train, fold.x_validation, fold.x_test)

    def fold(self, settings: Settings) -> Fold:
        name = settings.get(TREATMENT, STANDARDIZED)
        return self._fold if name == STANDARDIZED else getattr(self, f"_{name.replace(' ', '_')}")

    def matters(self, settings: Settings) -> bool:
        """Whether this treatment would show a model anything new. It looks at no label."""
        name, usual = settings.get(TREATMENT), self._fold.x_train
        if name not in (AS_GIVEN, BY_RANK):
            return name != UNTOUCHED or not self._fold.projected
        if name == BY_RANK and usual.shape[1] > _MOST_RANKED:
            return False
        other, spread = self.fold(settings).x_train, usual.std(axis=0)
        usual, other, spread = usual[:, spread > 0], other[:, spread > 0], spread[spread > 0]
        if not spread.size:
            return False
        if name == AS_GIVEN:
            ratios = other.std(axis=0) / spread
            return bool(ratios.min() < 0.8 * ratios.max())
        agreement = np.mean((usual - usual.mean(axis=0)) * other, axis=0) / spread
        return bool(agreement.min() < _ALIKE)

    @cached_property
    def _untouched(self) -> Fold:
        return self._with([part.astype(float) for part in self._given])

    @cached_property
    def _as_given(self) -> Fold:
        mean = self._given[0].mean(axis=0, dtype=float)
        scale = float(np.sqrt(np.mean((self._given[0] - mean) ** 2))) or 1.0
        return self._with([(part - mean) / scale for part in self._given])

    @cached_property
    def _by_rank(self) -> Fold:
        parts = [np.empty(part.shape) for part in self._given]
        for column, seen in enumerate(self._given[0].T):
            values, counts = np.unique(seen, return_counts=True)
            scores = ndtri((np.cumsum(counts) - counts / 2) / len(seen))
            scores -= counts @ scores / len(seen)
            scores /= np.sqrt(counts @ scores**2 / len(seen)) or 1.0
            for part, given in zip(parts, self._given, strict=True):
                part[:, column] = np.interp(given[:, column], values, scores)
        return self._with(parts)

    def _with(self, parts: list[Array]) -> Fold:
        for part in parts:
            part.setflags(write=False)
        return replace(
            self._fold, x_train=parts[0], x_validation=parts[1], x_test=parts[2], given=None
        )
