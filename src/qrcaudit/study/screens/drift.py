"""Finds measured features that drift while the classes are measured one after another.

Such a feature knows the label through the row's place in the file. The class and the row's own
inputs are taken out of each feature, and slow waves in the place are fitted to the rest. The fit
counts as drift if it is far beyond chance, and persists between rows with nearly the same inputs.
Nothing is certain if the inputs follow the same curve, or if the file is sorted by a feature.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.study.screens.remainders import leading, own_basis, slow_waves, tamed, unit

_FEWEST_ROWS, _MOST_INPUTS = 40, 128
_WAVES = (1, 4, 16)  # a trend, and two kinds of wander
_CHANCE = 1e-6  # of a false alarm, over all features
_LEAST_SHARE = 0.01  # of the variance that the class and the inputs leave
_LEAST_REMAINDER = 1e-8
_BLOCKS_A_CLASS, _STRETCHES = 10, 32
_ORDERED_BY_INPUTS = 0.15  # the share of the drift's curve that the inputs explain


@dataclass(frozen=True)
class Drift:
    feature: int
    certain: bool

    def clause(self, name: str, real_valued: bool = False) -> str:
        verb, follows = ("drifts", "can") if self.certain else ("may drift", "may")
        if real_valued:
            return (
                f"the measured feature {name!r} {verb} with the row's place in the file, as the "
                f"target does, so it {follows} tell the target by when a row was measured. "
                "Measure the rows in a random order"
            )
        return (
            f"the measured feature {name!r} {verb} with the row's place in the file, and the "
            f"classes come in blocks, so it {follows} tell the class by when a row was measured. "
            "Interleave the classes in the order of measurement"
        )


def come_in_blocks(labels: Array) -> bool:
    """Whether a row's place says much about its class."""
    codes = np.unique(labels, return_inverse=True)[1]
    rows, classes = len(codes), codes.max() + 1
    mixed = 1 - np.square(np.bincount(codes) / rows).sum()  # the chance that two rows differ
    if rows < _FEWEST_ROWS or classes < 2:
        return False
    if np.count_nonzero(np.diff(codes)) < min(_BLOCKS_A_CLASS * classes, mixed * rows / 4):
        return True
    stretches = np.array_split(codes, min(_STRETCHES, rows // 10))
    alike = np.mean([np.square(np.bincount(each) / len(each)).sum() for each in stretches])
    return bool(1 - alike < mixed / 2)


def find_drift(inputs: Array, features: Array, cells: Array) -> Drift | None:
    """The clearest drift within cells, such as classes, in a few thousand rows in their order."""
    from scipy.special import betainc

    rows = len(cells)
    cells = np.unique(cells, return_inverse=True)[1]
    members = (np.arange(cells.max() + 1)[:, None] == cells).astype(float)
    x = tamed(inputs.T)
    x = x[x.any(axis=1)]
    if len(x) > (most := min(_MOST_INPUTS, rows // 3)):
        x = leading(x, most)
    of_cells = leading(members, len(members)).T / np.sqrt(rows)
    basis = own_basis(x, members) if len(x) else of_cells
    freedom = rows - basis.shape[1]

    left = _without(tamed(features.T), basis)
    columns = np.flatnonzero(left.var(axis=1) > _LEAST_REMAINDER)
    if not len(columns):
        return None
    left = unit(left[columns])
    if len(left) > 3:  # what many noisy features share is clearer in their components
        shared = leading(left, 3)
        columns = np.concatenate([columns, columns[np.abs(shared @ left.T).argmax(axis=1)]])
        left = np.vstack([left, shared])
    # Outliers, and classes that scatter more widely than others, would spoil the F test.
    scatter = np.sqrt(np.square(left) @ members.T / members.sum(axis=1))[:, cells]
    left = unit(_without(np.clip(left / np.maximum(scatter, 1e-3), -3, 3), basis))

    suspicion = None
    for count in (count for count in _WAVES if 4 * count < freedom):
        waves = _without(slow_waves(count + 1, rows)[1:], of_cells)
        weights = np.linalg.lstsq(_without(waves, basis).T, left.T, rcond=1e-6)[0].T
        shares = np.square(weights @ _without(waves, basis)).mean(axis=1).clip(0, 1)
        chances = betainc((freedom - count) / 2, count / 2, 1 - shares) * len(left) * len(_WAVES)
        best = int(shares.argmax())
        if shares[best] < _LEAST_SHARE or chances[best] > _CHANCE:
            continue
        curve = weights[best] @ waves
        a, b = left[best], _without(curve, basis)
        if any((a - a[near]) @ (b - b[near]) < a @ b for near in _neighbours(x, cells)):
            continue  # less than half of the covariance is left
        explained = 1 - (b @ b / freedom) / (curve @ curve / (rows - len(members)))
        by_chance = 4 * np.sqrt(2 * (basis.shape[1] - len(members))) / freedom
        by_inputs = explained >= max(_ORDERED_BY_INPUTS, by_chance)
        by_feature = any(_is_sort_key(column, cells) for column in features.T)
        found = Drift(int(columns[best]), not (by_inputs or by_feature))
        if found.certain:
            return found
        suspicion = suspicion or found
    return suspicion


def _is_sort_key(column: Array, cells: Array) -> bool:
    """Whether it only rises or only falls in each cell, in uneven steps unlike a smooth drift's."""
    each = [np.diff(column[cells == cell].astype(float)) for cell in range(cells.max() + 1)]
    if any((steps > 0).any() and (steps < 0).any() for steps in each):
        return False
    steps = np.abs(np.concatenate(each))
    steps = steps[steps > 0]
    return len(steps) > 20 and bool(np.median(np.abs(np.diff(steps))) > 0.5 * np.median(steps))


def _without(lines: Array, basis: Array) -> Array:
    return np.asarray(lines - lines @ basis @ basis.T)


def _neighbours(x: Array, cells: Array) -> Iterator[Array]:
    """Each row's nearest in its cell, in each input and then in all. Ties fall at random."""
    shuffle = np.random.default_rng(0).permutation(len(cells))
    for line in x:
        ranked = np.lexsort((shuffle, line, cells))
        yield np.roll(ranked, 1)[np.argsort(ranked)]
    nearest = np.arange(len(cells))
    for cell in range(cells.max() + 1 if len(x) else 0):
        rows = shuffle[cells[shuffle] == cell]
        distances = np.square(x[:, rows]).sum(axis=0) - 2 * x[:, rows].T @ x[:, rows]
        np.fill_diagonal(distances, np.inf)
        nearest[rows] = rows[distances.argmin(axis=1)]
    if len(x):
        yield nearest
