"""Finds measured features that are a real-valued target in disguise.

An honest feature map can match a noiseless target exactly, so a close match is only a suspicion.
It is certain if the match cannot be a function of the inputs, because

- it holds in one part of the split and fails in another, though their inputs are alike;
- rows with the same inputs have different targets, and the match follows the difference; or
- one feature repeats the target's noise: the inputs predict much of the target, and the rest does
  not shrink with four times the rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.cells import listing
from qrcaudit.study.screens.held_out import FOLDS, folds_of, gain, narrowed, standard
from qrcaudit.study.screens.row_model import held_out_errors, lots

_FEWEST_ROWS, _MOST_TARGETS, _MOST_COMBINED, _MOST_NAMED = 20, 8, 200, 3
_CLOSE, _COPY = 0.05, 0.005  # shares of the target's variance that a match leaves open
_BETTER = 0.1  # a suspect leaves at most this share of what the inputs leave
_LEARNED = 0.01  # a target that the inputs predict so well has no noise to speak of
_PLATEAU, _PREDICTED, _PLATEAU_ROWS = 0.75, 0.7, 300
_TWIN, _FEWEST_TWINS = 0.02, 8  # standard deviations apart, and pairs


@dataclass(frozen=True)
class Copy:
    features: tuple[int, ...]
    together: bool  # it takes a weighted sum, in which these features weigh most
    certain: bool

    def note(self, names: Sequence[str]) -> str:
        listed = listing(names[k] for k in self.features)
        subject = (
            f"A weighted sum of the measured features, above all {listed}, matches"
            if self.together
            else f"The measured feature(s) {listed} match"
        )
        doubt = (
            "in a way that the inputs cannot account for"
            if self.certain
            else "far better than the inputs predict it, which only a target without noise allows"
        )
        return (
            f"{subject} the target {doubt}. If the target leaked in, scores that use it mean "
            "nothing."
        )


def find_copies(inputs: Array, features: Array, targets: Array, parts: Array) -> list[Copy]:
    """At most one finding for each target, in a few thousand rows."""
    rows = np.argsort(lots(inputs), kind="stable")  # so that repeated rows are held out together
    x = standard(inputs[rows])
    z, found = standard(features[rows]), []
    for y in standard(targets[rows]).T[:: 1 + (targets.shape[1] - 1) // _MOST_TARGETS]:
        if y.any() and len(y) >= _FEWEST_ROWS:
            copies = list(_Target(x, y, parts[rows]).copies(z))
            found += sorted(copies, key=lambda copy: not copy.certain)[:1]
    return found


class _Target:
    def __init__(self, x: Array, y: Array, parts: Array) -> None:
        self.x, self.y = x, y
        each = [parts == part for part in np.unique(parts)]
        each = [rows for rows in each if rows.sum() >= _FEWEST_ROWS and np.ptp(y[rows]) > 0]
        self.scopes = [np.ones(len(y), bool), *(each if len(each) > 1 else [])]

    def copies(self, z: Array) -> Iterator[Copy]:
        for match in (self._singles, self._sum):
            for rows in self.scopes:
                if (found := match(z, rows)) is None:
                    continue
                columns, errors = found
                together, left = match == self._sum, self._share(errors, rows)
                certain = self._in_one_part(errors, rows) or self._splits_twins(errors, rows)
                if not certain and self._open <= max(_LEARNED, left / _BETTER):
                    continue
                certain = certain or (not together and left <= _COPY and self._has_noise)
                yield Copy(tuple(columns[:_MOST_NAMED].tolist()), together, certain)
                if certain:
                    return

    def _share(self, errors: Array, rows: Array) -> float:
        return float(np.square(errors[rows]).mean() / self.y[rows].var())

    def _singles(self, z: Array, rows: Array) -> tuple[Array, Array] | None:
        """The features that match alone, as a line or a monotonic curve, and the best's errors."""
        from scipy.stats import rankdata
        from sklearn.isotonic import IsotonicRegression

        y = self.y[rows]
        linear = np.square(standard(y[:, None])[:, 0] @ standard(z[rows]) / len(y))
        near = np.argsort(-linear)[:20]
        ranks = standard(rankdata(np.column_stack([y, z[rows][:, near]]), axis=0))
        likeness = np.maximum(linear[near], np.square(ranks[:, 0] @ ranks[:, 1:] / len(y)))
        if likeness.max() < 1 - _CLOSE:
            return None
        best = near[likeness.argmax()]
        guesses = [np.polyval(np.polyfit(z[rows, best], y, 1), z[:, best])]
        if linear[best] < 1 - _COPY:
            curve, guess = IsotonicRegression(increasing="auto", out_of_bounds="clip"), 0 * self.y
            folds = folds_of(len(self.y))
            for held in (folds == fold for fold in range(FOLDS)):
                curve.fit(z[rows & ~held, best], self.y[rows & ~held])
                guess[held] = curve.predict(z[held, best])
            guesses.append(guess)
        errors = min((self.y - guess for guess in guesses), key=lambda e: self._share(e, rows))
        alike = near[(likeness >= 1 - _COPY) & (near != best)]
        return np.append(best, alike), errors

    def _sum(self, z: Array, rows: Array) -> tuple[Array, Array] | None:
        """The same for a weighted sum. Its errors in `rows` are held out."""
        if z.shape[1] < 2 or rows.sum() < 3 * _FEWEST_ROWS:
            return None
        few, y = narrowed(z, min(_MOST_COMBINED, int(rows.sum()) // 4)), self.y
        held = gain(np.empty((rows.sum(), 0)), few[rows], y[rows, None]).after[:, 0]
        if np.square(held).mean() > _CLOSE * y[rows].var():
            return None
        design = np.column_stack([few, np.ones(len(y))])
        weights = np.linalg.lstsq(design[rows], y[rows], rcond=1e-6)[0]
        errors = y - design @ weights
        errors[rows] = held
        weight = np.abs(weights[:-1] if few is z else y @ z)
        return np.argsort(-weight), errors

    def _in_one_part(self, errors: Array, rows: Array) -> bool:
        """Whether the match fails on most other rows, even among the inputs where it holds."""
        from scipy.spatial.distance import cdist

        if rows.all():
            return False
        distances = cdist(self.x, self.x[rows])
        distances[distances == 0] = np.inf
        nearest = distances.min(axis=1)
        among = ~rows & (nearest <= np.quantile(nearest[rows], 0.75))
        if among.sum() < max(_FEWEST_ROWS, (~rows).sum() / 2):
            return False
        inside, outside = (np.median(np.square(errors[r])) for r in (rows, among))
        # Features that were measured with more noise in one part fail there too, but still follow
        # the inputs. So the match must beat the inputs where it holds, and nowhere else.
        knows_more = self._share(errors, rows) < _BETTER * self._open
        return bool(outside > max(20 * inside, 0.2 * self._open, 0.2 * _LEARNED) and knows_more)

    def _splits_twins(self, errors: Array, rows: Array) -> bool:
        from scipy.spatial.distance import cdist

        x, y, errors = self.x[rows], self.y[rows], errors[rows]
        distances = cdist(x, x, "chebyshev")
        distances[np.tril_indices(len(x))] = np.inf
        other, apart = distances.argmin(axis=1), distances.min(axis=1)
        gaps, missed = np.abs(y - y[other]), np.abs(errors - errors[other])
        # A smooth function would need a slope of a hundred to open such a gap.
        twins = (apart <= _TWIN) & (gaps > 100 * apart) & (gaps > 1e-3)
        if np.count_nonzero(twins & (apart == 0)) >= _FEWEST_TWINS:
            twins &= apart == 0
        else:  # a step in an honest function parts only a few of the closest pairs
            closest = apart <= _TWIN / 20
            if np.count_nonzero(twins & closest) < max(3 * _FEWEST_TWINS, closest.sum() / 2):
                return False
        followed = np.count_nonzero(twins & (missed < 0.3 * gaps))
        return bool(followed >= max(_FEWEST_TWINS, 0.7 * twins.sum()))

    @cached_property
    def _open(self) -> float:
        """The share of the target's variance that the inputs leave open."""
        return float(np.square(held_out_errors(self.x, self.y)).mean())

    @cached_property
    def _with_a_quarter(self) -> float:
        return float(np.square(held_out_errors(self.x, self.y, thinned=4)).mean())

    @property
    def _has_noise(self) -> bool:
        if len(self.y) < _PLATEAU_ROWS or not _LEARNED < self._open < _PREDICTED:
            return False
        return self._open > _PLATEAU * self._with_a_quarter
