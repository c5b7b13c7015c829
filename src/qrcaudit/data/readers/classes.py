"""Which labels are one class, and which are no class at all."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from unicodedata import normalize

from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import warn
from qrcaudit.data.readers.cells import is_missing, listing, missing_value, whole
from qrcaudit.data.readers.labels import key

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,17})(\.\d{0,30})?(e[+-]?\d\d?)?", re.IGNORECASE)
_GENOTYPE = re.compile(r"(([a-z])[/|]?\2 ?)+")
_PLACEHOLDERS = {"none", "null", "nan", "nil", "missing", "unknown", "undefined", "-", "--", "."}
_KEY = "data.classes"


def marks_missing(labels: list[str], named: Sequence[str]) -> list[str]:
    """The spellings that stand for no label. NA or None is a class if the study lists it."""
    distinct = dict.fromkeys(labels)
    # Beside Mild and Severe, None is one more word; beside other labels it is Python's.
    worded = all(label.istitle() for label in distinct if label)
    return [
        label
        for label in distinct
        if label not in named and (is_missing(label) or (label == "None" and not worded))
    ]


def check_present(labels: list[str], named: Sequence[str], place: Callable[[int], str]) -> None:
    for label in marks_missing(labels, named):
        where = place(labels.index(label))
        if not label:
            raise missing_value(where)
        raise InputError(
            f"{where}: {label!r} marks a missing label, in {labels.count(label):,} row(s). "
            "Fill them in, or remove them. If it is a class, list every class with "
            f"{_KEY}, as in {','.join(list(dict.fromkeys(labels))[:5])}.",
            _KEY,
        )


def class_keys(labels: Sequence[str], named: Sequence[str], source: str) -> dict[str, str]:
    """For each spelling, a key that the spellings of one class share. Merges are announced."""
    counts = Counter(labels)
    keys = _without_slips({label: value_key(label) for label in counts})
    if named:
        keys = {label: _listed(label, named, source) for label in counts}
    elif _case_matters(keys):
        keys = {label: f"{folded} {_tidy(label)}" for label, folded in keys.items()}
        warn(
            f"{source}: the labels {listing(counts)} are separate classes, though some differ only "
            "in letter case. To merge them, list the classes (--classes, or data.classes)."
        )
    for spellings in _spellings(keys):
        if len(spellings) > 1:
            merged = ", ".join(f"{label!r} ({counts[label]:,})" for label in spellings[:8])
            warn(
                f"{source}: the labels {merged} are read as one class. To keep them apart, list "
                "every class (--classes, or data.classes)."
            )
    if not named:
        _warn_of_doubts(keys, counts, source)
    return keys


def value_key(label: str) -> str:
    """The key under which +1, 1.0 and 1e0 are equal. Leading zeros count, as in bitstrings."""
    folded = key(label)
    if not _NUMBER.fullmatch(folded) or re.fullmatch(r"\d+e\d+", folded):  # 1e2 may be a code
        return folded
    return f"{Decimal(folded).normalize() + 0:f}"


def _tidy(label: str) -> str:
    return " ".join(normalize("NFKC", label).split()).removesuffix(".")


def _without_slips(keys: dict[str, str]) -> dict[str, str]:
    """A label in full-width letters, or with a full stop after it, joins its plain form."""
    known = set(keys.values())
    plain = {folded: _tidy(folded) for folded in known}
    return {label: plain[old] if plain[old] in known else old for label, old in keys.items()}


def _spellings(keys: dict[str, str]) -> list[list[str]]:
    found = defaultdict(list)
    for label, folded in keys.items():
        found[folded].append(label)
    return list(found.values())


def _case_matters(keys: dict[str, str]) -> bool:
    """Genotypes, as AA, Aa and aa, or labels that have nothing but their case to differ by."""
    groups = _spellings(keys)
    cased = [
        group
        for group in groups
        if len({_tidy(label) for label in group if label[:1].isalpha()}) > 1
    ]
    return any(len(groups) == 1 or _GENOTYPE.fullmatch(keys[group[0]]) for group in cased)


def _listed(label: str, named: Sequence[str], source: str) -> str:
    found = [label] if label in named else [n for n in named if value_key(n) == value_key(label)]
    if len(found) != 1:
        raise InputError(
            f"{source}: the label {label!r} is not one of {_KEY} ({listing(named)}). Add it "
            "there, or correct it.",
            _KEY,
        )
    alone = sum(value_key(name) == value_key(label) for name in named) == 1
    return value_key(label) if alone else f"{value_key(label)} {found[0]}"


def _warn_of_doubts(keys: dict[str, str], counts: Counter[str], source: str) -> None:
    loose = {folded: re.sub(r"(?<=\w)[\W_]+|^0+(?=\d$)", "", folded) for folded in keys.values()}
    names = {folded: whole(label) for label, folded in keys.items()}
    for alike in _spellings(loose):
        if len(alike) > 1 and not any(" " + names[folded] in folded for folded in alike):
            shown = listing(names[folded] for folded in alike)
            warn(f"{source}: {shown} are separate classes. If they are one, spell them alike.")
    if blanks := [label for label in counts if label.casefold() in _PLACEHOLDERS]:
        warn(f"{source}: {listing(blanks)} is read as a class. Remove rows that have no label.")
