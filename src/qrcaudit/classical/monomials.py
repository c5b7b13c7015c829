"""Products of the inputs: on a window of a series, a nonlinear vector autoregression (NVAR).

There are usually more monomials than `width`, so the training targets choose, by forward selection.
A pool too large to try whole is explored in rounds: each round tries the simplest monomials, those
chosen so far, and the products of these with one more input that best follow what is unexplained.
Once no monomial explains more than chance would, the simplest ones fill the width.

In a product, each input is held to a little beyond its training range, so that no power explodes.
An input by itself is not held, and follows a trend.

A term is the sorted tuple of its columns: (0, 0, 3) is x₀² x₃.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations_with_replacement, count, islice
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from qrcaudit.classical.base import FeatureMap, in_blocks
from qrcaudit.classical.selection import precise_choice
from qrcaudit.core.fitting import Array, Cost

Term = tuple[int, ...]

_MARGIN = 0.1  # of the training range, on each side
_ROWS = 2500  # that the choice looks at
_STEPS = 500  # the most terms that are chosen
_WHOLE_POOL = 800
_SIMPLE, _NEW = 120, 250  # terms of each kind in a round
_PARENTS = 200
_SKETCH = 3  # mixtures of many targets' residuals that stand for them all


@dataclass(eq=False, repr=False)
class Monomials(FeatureMap):
    """Exactly `width` monomials, `terms_`. The degree is raised if it offers fewer than that."""

    width: int = 100
    degree: int = 2
    random_state: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        x, targets = self._learn_guide(X, y)
        self._check_counts("width", "degree")
        u = self._learn_inputs(x)
        inputs, margin = u.shape[1], _MARGIN * np.ptp(u, axis=0)
        self.low_, self.high_ = u.min(axis=0) - margin, u.max(axis=0) + margin
        self.reach_ = np.where(margin > 0, np.maximum(-self.low_, self.high_), 1.0)
        degree = next(p for p in count(self.degree) if _pool_size(inputs, p) >= self.width)
        chosen = []
        if _pool_size(inputs, degree) > self.width:
            rows = np.sort(self._stream("rows").permutation(len(u))[:_ROWS])
            chosen = self._choose(u[rows], targets[rows] - targets[rows].mean(axis=0), degree)
        filled = _distinct(chosen, islice(_simplest(inputs), self.width))[: self.width]
        self.terms_ = sorted(filled, key=lambda term: (len(term), term))
        self.factors_, self.index_ = _factors(self.terms_)
        size = sum(map(len, self.terms_))
        self.cost_ = Cost(operations=float(size + 2 * inputs), memory=8.0 * (size + 4 * inputs))
        return self

    def transform(self, X: Any) -> Array:
        def features(u: Array) -> Array:
            return self._values(u, self.factors_, self.index_).T

        return in_blocks(features, self._inputs(X), self.width)

    def _values(self, u: Array, factors: Array, index: Array) -> Array:
        """(terms, rows). A factor is a column and its power, and the last is the constant 1."""
        columns, powers = factors.T
        base = (np.clip(u, self.low_, self.high_) / self.reach_).T[columns]
        table = np.ones_like(base)
        for bit in range(int(powers.max()).bit_length()):  # far quicker than a general power
            np.multiply(table, base, out=table, where=(powers >> bit & 1 == 1)[:, None])
            base *= base
        values = table[index[:, 0]]
        for start in range(0, len(values), 32):  # in parts that stay in the cache
            for others in index[start : start + 32, 1:].T:
                values[start : start + 32] *= table[others]
        alone = powers[index].sum(axis=1) == 1
        values[alone] = (u / self.reach_).T[columns[index[alone, 0]]]
        return values

    def _choose(self, u: Array, targets: Array, degree: int) -> list[Term]:
        inputs, steps = u.shape[1], min(self.width, _STEPS, len(u) // 2)
        size = _pool_size(inputs, degree)

        def best(pool: list[Term], steps: int) -> tuple[list[Term], Array]:
            # The logarithm of the number of terms of its degree, which chance alone can gain.
            charges = np.array([math.log(math.comb(inputs + len(t) - 1, len(t))) for t in pool])
            values = self._values(u, *_factors(pool))
            positions, residuals = precise_choice(values, targets, charges, steps)
            return [pool[at] for at in positions], residuals

        if size <= _WHOLE_POOL:
            return best(list(islice(_simplest(inputs), size)), steps)[0]
        singles = list(_of_degree(inputs, 1))
        # A parity gives no hint in its factors, so every degree starts with the first columns.
        seeds = (islice(_of_degree(inputs, p), _SIMPLE) for p in range(2, min(degree, 6) + 1))
        chosen, residuals = best(_distinct(singles, *seeds), min(steps, 64))
        rng = self._stream("candidates")
        for most in (96, 192, 320, _STEPS):
            factors = (term[:at] + term[at + 1 :] for term in chosen for at in range(len(term)))
            parents = [t for t in _distinct(chosen, factors) if 1 < len(t) < degree]
            parents = singles + [parents[at] for at in rng.permutation(len(parents))[:_PARENTS]]
            new = self._promising(u, parents, residuals, rng) if degree > 1 else []
            pool = _distinct(chosen, singles[:_SIMPLE], new)
            before, (chosen, residuals) = chosen, best(pool, min(steps, most))
            if set(chosen) == set(before) and (len(chosen) == steps or len(chosen) < most):
                break
        return chosen

    def _promising(
        self, u: Array, parents: list[Term], residuals: Array, rng: np.random.Generator
    ) -> list[Term]:
        """Products of a parent and an input: those that follow the residuals most, and a draw.

        A term nearly spanned by those chosen hardly follows the residuals, yet may remove them.
        """
        if residuals.shape[1] > _SKETCH:
            residuals = residuals @ rng.standard_normal((residuals.shape[1], _SKETCH))
        left = self._values(u, *_factors(parents)).astype(np.float32)
        right = (u / self.reach_).astype(np.float32)
        mixtures = residuals.T.astype(np.float32)
        merit = sum(np.square(left @ (right * each[:, None])) for each in mixtures)
        merit /= np.square(left) @ np.square(right) + 1e-30

        def terms(positions: Array) -> list[Term]:
            pairs = (divmod(at, u.shape[1]) for at in positions.tolist())
            return _distinct(tuple(sorted((*parents[at], column))) for at, column in pairs)

        leading = terms(np.argsort(-merit, axis=None)[: 2 * _NEW])[:_NEW]
        return leading + terms(rng.integers(merit.size, size=_NEW // 2))


def _pool_size(inputs: int, degree: int) -> int:
    return math.comb(inputs + degree, degree) - 1


def _of_degree(inputs: int, degree: int) -> Iterator[Term]:
    """Terms in the first columns, which hold the newest steps of a window, come first."""
    for last in range(inputs):
        for others in combinations_with_replacement(range(last + 1), degree - 1):
            yield (*others, last)


def _simplest(inputs: int) -> Iterator[Term]:
    return chain.from_iterable(_of_degree(inputs, degree) for degree in count(1))


def _distinct(*groups: Iterable[Term]) -> list[Term]:
    return list(dict.fromkeys(chain(*groups)))


def _factors(terms: list[Term]) -> tuple[Array, Array]:
    """The distinct pairs of a column and its power, and each term as positions among them."""
    known: dict[tuple[int, int], int] = {}
    rows = [[known.setdefault(pair, len(known)) for pair in Counter(t).items()] for t in terms]
    longest = max(map(len, rows))
    index = [row + [len(known)] * (longest - len(row)) for row in rows]
    return np.array([*known, (0, 0)]), np.array(index)
