"""Labels, groups and split values as people write them, and columns that give the label away.

A column is the label in disguise when the class explains nearly all of its variance,
η² = 1 - (variance within classes) / (total variance) ≥ 0.95, or when it has no more values than
there are classes and agrees with the label on 98% of the rows. A feature that merely separates
the classes, even perfectly, stays well below both.

A column is a real-valued target in disguise when their ranks, or their values without the
extremes, have a correlation of 0.9999 or more in size.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.cells import is_number, listing, whole
from qrcaudit.data.readers.table import fold

TRAIN, TEST, SHIFT = range(3)
_SPELLINGS = {
    TRAIN: "train training tr trn fit learn val valid validate validation dev",
    TEST: "test testing te tst holdout heldout eval evaluation",
    SHIFT: "shift shifted ood",
}
_PARTS = {word: part for part, words in _SPELLINGS.items() for word in words.split()}
_EXPLAINED, _AGREEMENT = 0.95, 0.98
_RECODED = 0.995
_CORRELATION, _CORRELATED_ROWS = 0.9999, 2000
_FEWEST_ROWS = 20


def key(cell: str) -> str:
    """The form in which "Cat" and "cat ", or "1" and "1.0", are equal."""
    value = whole(cell)
    return value.replace(",", ".").replace("\u2212", "-") if is_number(value) else fold(value)


def encode(
    values: Sequence[str], spell: Callable[[str], str] = key
) -> tuple[Array, tuple[str, ...]]:
    """Integer codes in natural order, and each code's most frequent spelling."""
    keys = {value: spell(value) for value, _ in Counter(values).most_common()}
    spelling = {folded: whole(value) for value, folded in reversed(keys.items())}
    code = {folded: at for at, folded in enumerate(sorted(spelling, key=_natural_order))}
    codes = np.array([code[keys[value]] for value in values], dtype=np.int64)
    return codes, tuple(spelling[folded] for folded in code)


def _natural_order(text: str) -> tuple[float, str, str]:
    number = float(text) if re.fullmatch(r"[+-]?\d+(\.\d+)?", text) else np.inf
    return number, re.sub(r"\d+", lambda digits: digits[0].zfill(20), text), text


def encode_classes(
    values: Sequence[str], source: str, spell: Callable[[str], str] = key
) -> tuple[Array, tuple[str, ...]]:
    codes, names = encode(values, spell)
    if cannot_be_classes(names, np.bincount(codes)):
        numeric = all(map(is_number, names))
        raise InputError(
            f"{source}: the label looks {'continuous' if numeric else 'like an id'}, with "
            f"{len(names):,} different values in {len(codes):,} rows ({listing(names)}). Name a "
            f"column of up to {limits.CLASSES:,} classes, or one of plain numbers with "
            "budget.metric set to mse.",
            "budget.metric",
        )
    return codes, names


def are_graded(names: Sequence[str]) -> bool:
    """Whether the labels are numbers, and more of them than classes usually are."""
    return all(map(is_number, names)) and len(names) > (10 if _are_fractional(names) else 20)


def cannot_be_classes(names: Sequence[str], counts: Array) -> bool:
    scattered = len(names) > 10 and (np.median(counts) < 3 or len(names) > limits.CLASSES)
    graded = are_graded(names) and counts.min() < 3
    return bool(scattered or graded or (_are_fractional(names) and np.median(counts) < 2))


def _are_fractional(names: Sequence[str]) -> bool:
    return all(map(is_number, names)) and not all(name.lstrip("+-").isdecimal() for name in names)


def part_named(word: str) -> int | None:
    """TRAIN, TEST or SHIFT for a word such as "Testing"; validation rows join the training pool."""
    letters = re.sub(r"[\s_.-]", "", word.casefold())
    return _PARTS.get(letters.removesuffix("set").removesuffix("data"))


def split_part(value: str, column: str) -> int | None:
    """The part for a split column's value. Yes and no count where the name says what they mean."""
    answer = key(value)
    yes, no = answer in ("1", "true", "yes", "y"), answer in ("0", "false", "no", "n")
    asks_test, asks_train = "test" in column.casefold(), "train" in column.casefold()
    if (yes or no) and asks_test != asks_train:
        return TEST if yes == asks_test else TRAIN
    return part_named(value)


def disguised(columns: Array, labels: Array, parts: Array) -> Array:
    """Which columns give the label away, in all rows or within one part of the split.

    `labels` are class codes, or real values with a column for each target.
    """
    if labels.ndim == 2:
        return _follow_targets(columns, labels, parts)
    return _in_any_part(_gives_away, columns, labels, parts)


def recoded(columns: Array, labels: Array, parts: Array) -> Array:
    """Which columns are beyond doubt a code for the label, with η² ≥ 0.995 for classes."""
    if labels.ndim == 2:
        return _follow_targets(columns, labels, parts)
    return _in_any_part(partial(_is_explained, share=_RECODED), columns, labels, parts)


def disguise_notes(kind: str, names: tuple[str, ...], values: bool = False) -> list[str]:
    if not names:
        return []
    subject = f"{kind} {names[0]!r} looks" if len(names) == 1 else f"{kind}s {listing(names)} look"
    cause = "target" if values else "class"
    return [
        f"The {subject} like the label in disguise: the {cause} fixes the value almost exactly. "
        "If the label leaked in, scores that use it mean nothing."
    ]


def _follow_targets(columns: Array, targets: Array, parts: Array) -> Array:
    from scipy.stats import rankdata

    found = np.zeros(columns.shape[1], dtype=bool)
    present = np.unique(parts)
    for chosen in [parts >= 0, *(parts == part for part in present if len(present) > 1)]:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(chosen))[:_CORRELATED_ROWS]
        if len(rows) < _FEWEST_ROWS:
            continue
        x, y = columns[rows].astype(float), targets[rows]
        found |= _correlated(rankdata(x, axis=0), rankdata(y, axis=0))
        # Jitter or rounding reorders tied ranks. One far row would make any two columns agree.
        for target in y.T:
            low, high = np.quantile(target, (0.05, 0.95))
            central = (target >= low) & (target <= high)
            found |= _correlated(x[central], target[central, None])
    return found


def _correlated(x: Array, y: Array) -> Array:
    """Which columns of x follow some column of y."""
    units = []
    for each in (x, y):
        spans = np.ptp(each, axis=0)
        scaled = (each - each.mean(axis=0)) / np.where(spans > 0, spans, np.inf)
        units.append(scaled / np.where(spans > 0, np.linalg.norm(scaled, axis=0), 1))
    return np.asarray((np.abs(units[0].T @ units[1]) >= _CORRELATION).any(axis=1))


def _in_any_part(test: Callable[..., bool], columns: Array, labels: Array, parts: Array) -> Array:
    found = np.zeros(columns.shape[1], dtype=bool)
    present = np.unique(parts)
    for rows in [slice(None), *(parts == part for part in present if len(present) > 1)]:
        classes, codes = np.unique(labels[rows], return_inverse=True)
        if len(classes) > 1 and len(codes) >= max(_FEWEST_ROWS, 3 * len(classes)):
            counts = np.bincount(codes)
            found |= np.array([test(column[rows], codes, counts) for column in columns.T], bool)
    return found


def _is_explained(column: Array, codes: Array, counts: Array, share: float) -> bool:
    if column.min() == column.max():
        return False
    centred = column - column.mean(dtype=np.float64)
    centred /= np.abs(centred).max()  # the squares of tiny values underflow
    within = centred - (np.bincount(codes, centred) / counts)[codes]
    unexplained = (within @ within) / (len(codes) - len(counts))
    return bool(unexplained <= (1 - share) * centred.var(ddof=1))


def _gives_away(column: Array, codes: Array, counts: Array) -> bool:
    if _is_explained(column, codes, counts, _EXPLAINED):
        return True
    if len(np.unique(column[:200])) > len(counts):
        return False
    values, value = np.unique(column, return_inverse=True)
    if len(values) > len(counts):
        return False
    joint = np.bincount(value * len(counts) + codes, minlength=len(values) * len(counts))
    errors = len(codes) - joint.reshape(len(values), -1).max(axis=1).sum()
    # With one dominant class, any column agrees with the label on most rows.
    return bool(errors <= min((1 - _AGREEMENT) * len(codes), 0.1 * (len(codes) - counts.max())))
