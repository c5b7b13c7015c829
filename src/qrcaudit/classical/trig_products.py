"""Products of the sines and cosines of single inputs, which is what unentangled qubits give.

RY(a)|0⟩ has ⟨Z⟩ = cos a and ⟨X⟩ = sin a, and on a product state a Pauli string's expectation is
the product of its qubits'. There are more such products than `width`, so the training labels
choose among those of up to three inputs. For inputs as given they also choose a multiple of the
angles, since inputs that span many periods are of no use at a frequency that is nearly right.

A term is three waves. A wave is (harmonic, column, 1 for a sine); harmonic 0 is the constant 1.
"""

import math
from itertools import combinations, product
from operator import itemgetter
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from qrcaudit.classical.base import FeatureMap, are_values, in_blocks
from qrcaudit.classical.selection import Pool, independent_outputs
from qrcaudit.core.fitting import Array, Cost

# The usual encodings, and degrees.
MULTIPLES = (1.0, 2.0, 0.5, math.pi, math.pi / 2, 2 * math.pi, math.pi / 180, math.pi / 90)
_PERIODOGRAM = np.arange(0.5, 30, 0.2)  # in radians for each standard deviation of the inputs
_FITTED = 10.0  # log-evidence that a fitted frequency needs, to displace a usual multiple
_ROWS = 2048  # that the choice looks at
_TRIAL_STEPS = 10  # greedy steps that judge a multiple
_STEPS = 160  # further terms come from the families that these steps favoured
_WHOLE_SET = 15.0  # log-evidence that a free choice needs, to displace a set that fills the width
_COLUMNS, _PAIRED, _TRIPLED = 512, (24, 64), 10  # the most columns in terms of each size


class TrigProducts(FeatureMap):
    """The angles are `frequency` times the inputs.

    With `input_scale=None` the inputs are taken as given, times one of `MULTIPLES` or the frequency
    at which single columns follow the labels most. With a number they are clipped to the training
    range, centred, and brought to that RMS, as a reservoir's are.
    After `fit`, `gain_` is the whole factor, and `terms_` is (width, 3 waves, 3).
    """

    def __init__(
        self,
        width: int = 36,
        input_scale: float | None = 0.6,
        frequency: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.width = width
        self.input_scale = input_scale
        self.frequency = frequency
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        x, targets = self._learn_guide(X, y)
        self._check_counts("width")
        self._check_numbers("frequency")
        self._learn_inputs(x)
        self.low_, self.high_ = x.min(axis=0), x.max(axis=0)
        gains = [self.frequency * multiple for multiple in MULTIPLES]
        if self.input_scale is not None:
            self._check_numbers("input_scale")
            gains = [self.frequency * self.input_scale * math.sqrt(x.shape[1]) / self.norm_]
        outputs = independent_outputs(targets) if are_values(y) else None
        targets = targets.astype(np.float32)
        rows = np.sort(self._stream("rows").permutation(len(x))[:_ROWS])
        self._choose(self._centred(x[rows]), targets[rows] - targets.mean(axis=0), gains, outputs)
        waves = self.terms_[self.terms_[..., 0] > 0]
        self.cost_ = Cost(
            operations=3.0 * len(np.unique(waves, axis=0)) + len(waves) - self.width,
            memory=8.0 * (len(waves) + self.width),
        )
        return self

    def transform(self, X: Any) -> Array:
        angles = self.gain_ * self._centred(self._validated(X))
        waves, index = _distinct(self.terms_)
        return in_blocks(lambda rows: _products(rows, waves, index).T, angles, self.width // 8 + 1)

    def _centred(self, x: Array) -> Array:
        return x if self.input_scale is None else np.clip(x, self.low_, self.high_) - self.mean_

    def _choose(self, x: Array, targets: Array, gains: list[float], outputs: float | None) -> None:
        ranked = _terms(min(x.shape[1], _COLUMNS), self.width)

        def attempt(gain: float) -> tuple[float, float, Array, Pool]:
            angles = np.remainder(gain * x, 2 * np.pi).astype(np.float32)
            terms = _placed(ranked, _telling_columns(angles, targets))
            families = np.unique(_codes(np.column_stack(_traits(terms))), return_inverse=True)[1]
            pool = Pool(_products(angles, *_distinct(terms)), families, targets, outputs)
            return pool.select(min(self.width, _TRIAL_STEPS))[0], gain, terms, pool

        best = max(map(attempt, gains), key=itemgetter(0))
        if self.input_scale is None:
            peak, blur = _strongest_frequency(x[:1024, :12], targets[:1024])
            if attempt(peak)[0] > best[0] + _FITTED:  # the products then locate it more sharply
                best = max(map(attempt, peak + blur * np.linspace(-1, 1, 13)), key=itemgetter(0))
        _, self.gain_, terms, pool = best
        steps = min(self.width, _STEPS, len(x) // 2)
        choices = [pool.select(steps)]
        for usual in _usual_sets(terms, self.width):
            evidence, order = pool.select(steps, usual)
            share = usual.sum() / self.width
            choices.append((evidence + _WHOLE_SET * share * (share <= 1), order))
        self.terms_ = terms[max(choices, key=itemgetter(0))[1][: self.width]]


def _strongest_frequency(x: Array, targets: Array) -> tuple[float, float]:
    """The peak of a periodogram, which finds angles in any unit, and how far it may be off."""
    spread = float(np.median(x.std(axis=0))) or 1.0
    scaled = np.clip((x - np.median(x, axis=0)) / spread, -1e3, 1e3).astype(np.float32)

    def power(frequency: float) -> float:
        waves = (wave(np.float32(frequency) * scaled) for wave in (np.sin, np.cos))
        return float(sum(np.square(each.T @ targets).sum() for each in waves))

    coarse = max(_PERIODOGRAM, key=power)
    return float(max(coarse + np.linspace(-0.2, 0.2, 17), key=power)) / spread, 0.12 / spread


def _terms(columns: int, width: int) -> Array:
    """At least `width` terms, simplest first. Only the leading columns enter products."""
    if columns == 1:
        return _block(1, [(harmonic,) for harmonic in range(1, max(width // 2, 32) + 2)])
    paired = min(columns, int(np.clip(math.sqrt(2 * width) + 1, *_PAIRED)))
    blocks = [_block(columns, [(1,)]), _block(paired, [(1, 1)])]
    blocks += [_block(min(columns, _TRIPLED), [(1, 1, 1)]), _block(paired, [(2,), (3,)])]
    top = 1
    while sum(map(len, blocks)) < max(width, 128):  # few columns leave room for more harmonics
        top += 1
        pairs = [pair for pair in product(range(1, top + 1), repeat=2) if top in pair]
        blocks += [_block(paired, pairs), _block(paired, [(top + 2,)])]
    return np.concatenate(blocks)


def _block(columns: int, harmonics: list[tuple[int, ...]]) -> Array:
    """Every term with these harmonics, on distinct columns among the first `columns`."""
    size = len(harmonics[0])
    groups = np.array(list(combinations(range(columns), size)), int).reshape(-1, size)
    terms = np.zeros((len(harmonics), 2**size, len(groups), 3, 3), int)
    terms[..., :size, 0] = np.reshape(harmonics, (-1, 1, 1, size))
    terms[..., :size, 1] = groups
    terms[..., :size, 2] = np.array(list(product((0, 1), repeat=size)))[:, None]
    return terms.reshape(-1, 3, 3)


def _placed(ranked: Array, columns: Array) -> Array:
    """The terms on these columns, with every pair of neighbouring columns, as on a chain."""
    terms = ranked.copy()
    terms[..., 1] = columns[ranked[..., 1]] * (ranked[..., 0] > 0)
    chain = np.tile(_block(2, [(1, 1)]), (len(columns) - 1, 1, 1))
    chain[:, :2, 1] += np.arange(len(chain))[:, None] // 4
    _, _, reach, _ = _traits(terms)
    repeated = (reach == 1) & (terms[:, :2, 1].max(axis=1) < len(columns))
    return np.insert(terms[~repeated], 2 * len(columns), chain, axis=0)


def _traits(terms: Array) -> tuple[Array, Array, Array, Array]:
    """Each term's highest harmonic, number of waves, reach, and number of sines.

    The reach is 0 for one column, 1 for neighbours, 2 for any other pair, and 3 for a triple.
    """
    first, second, third = terms.transpose(1, 2, 0)
    harmonic, size = np.maximum(first[0], second[0]), 1 + np.sign(second[0]) + np.sign(third[0])
    neighbours = (size == 2) & (harmonic == 1) & (abs(first[1] - second[1]) == 1)
    return (
        harmonic,
        size,
        np.where(size == 1, 0, size - neighbours),
        first[2] + second[2] + third[2],
    )


def _usual_sets(terms: Array, width: int) -> list[Array]:
    """Masks of the sets of about `width` terms that are usually measured, such as Z and ZZ.

    Greedy steps alone can miss a signal that is spread thinly over one of them.
    """
    harmonic, size, reach, sines = _traits(terms)
    bases = (sines == 0, sines == size, True)
    sets = [(harmonic == 1) & (reach <= most) & basis for most in range(4) for basis in bases]
    return [mask for mask in sets if 0.6 * width <= mask.sum() <= 1.5 * width]


def _telling_columns(angles: Array, targets: Array) -> Array:
    """The columns, led by those whose sine and cosine covary most with the targets."""
    reach = sum(np.square(wave(angles).T @ targets).sum(axis=1) for wave in (np.sin, np.cos))
    return np.argsort(-reach, kind="stable")[:_COLUMNS]


def _codes(rows: Array) -> Array:
    """One number for each row of whole numbers."""
    return np.asarray(np.ravel_multi_index(tuple(rows.T), [part.max() + 1 for part in rows.T]))


def _distinct(terms: Array) -> tuple[Array, Array]:
    """The distinct waves, and each term as three positions among them."""
    waves = terms.reshape(-1, 3)
    _, first, index = np.unique(_codes(waves), return_index=True, return_inverse=True)
    return waves[first], index.reshape(-1, 3)


def _products(angles: Array, waves: Array, index: Array) -> Array:
    """(terms, rows), in the precision of the angles."""
    harmonic, column, sine = waves.T
    table = angles.T[column] * harmonic[:, None].astype(angles.dtype)
    table -= (np.pi / 2 * sine[:, None]).astype(angles.dtype)
    np.cos(table, out=table)
    values = table[index[:, 0]]
    for start in range(0, len(values), 64):  # in parts that stay in the cache
        part = slice(start, start + 64)
        values[part] *= table[index[part, 1]]
        values[part] *= table[index[part, 2]]
    return values
