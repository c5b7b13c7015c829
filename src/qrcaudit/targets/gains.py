"""The unit in which a gain is stated, from the mean difference g of per-row values."""

import math
from enum import IntEnum

_LARGEST_LOG = 30.0  # beyond any ratio of floored scores, and far from overflow


class GainScale(IntEnum):
    DIFFERENCE = 0  # g itself
    SHARE_REMOVED = -1  # 1 − exp(−g), of the baseline's error
    INCREASE = 1  # exp(g) − 1, over the baseline's score

    def public(self, inner: float) -> float:
        if self is GainScale.DIFFERENCE:
            return inner
        return self * math.expm1(min(self * inner, _LARGEST_LOG))

    def inner(self, public: float) -> float:
        if self is GainScale.DIFFERENCE:
            return public
        return self * (math.log1p(self * public) if self * public > -1 else -math.inf)
