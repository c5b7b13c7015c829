"""Sets of Pauli strings, their names, and their grouping into measurement settings.

A set is an (m, qubits) array of codes, 0 to 3 for I, X, Y and Z. Qubit 0 is the leftmost letter.
"""

import re
from itertools import combinations, product
from math import comb
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.problem import PAULI_LETTERS

X, Y, Z = 1, 2, 3
PROBABILITIES = "probabilities"
MAX_WIDTH = 1 << 20
MAX_GROUPED = 1 << 16
_NAMED = {"z": (1, "Z"), "z+zz": (2, "Z"), "xyz": (1, "XYZ")}


def paulis(spec: Any, qubits: int) -> Array:
    """The strings of a named set, Z-only strings first, or of a list such as ["ZIZ", "X0Y2"]."""
    if not isinstance(spec, str):
        return _listed(spec, qubits)
    weight, letters = _family(spec)
    strings = np.zeros((width(spec, qubits), qubits), dtype=np.uint8)
    supports = [
        np.array(list(combinations(range(qubits), size)))
        for size in range(1, min(weight, qubits) + 1)
    ]
    parts = [(sites, [(Z,) * sites.shape[1]]) for sites in supports]
    if letters != "Z":
        parts += [(s, list(product((X, Y, Z), repeat=s.shape[1]))[:-1]) for s in supports]
    start = 0
    for sites, words in parts:
        rows = np.arange(start, start + len(sites) * len(words))
        strings[rows[:, None], np.repeat(sites, len(words), 0)] = np.tile(words, (len(sites), 1))
        start += len(rows)
    return strings


def width(spec: Any, qubits: int) -> int:
    """How many features the set gives at one probe time."""
    if not isinstance(spec, str):
        return len(_listed(spec, qubits))
    if is_distribution(spec):
        count = 1 << qubits
    else:
        weight, letters = _family(spec)
        sizes = range(1, min(weight, qubits) + 1)
        count = sum(comb(qubits, size) * len(letters) ** size for size in sizes)
    if count > MAX_WIDTH:
        raise InputError(
            f"observables={spec!r} on {qubits} qubits gives more than {MAX_WIDTH:,} features. "
            "Use fewer qubits or a smaller set, such as 'z+zz'."
        )
    return count


def is_distribution(spec: Any) -> bool:
    """Whether the features are the probabilities of all bitstrings."""
    return isinstance(spec, str) and spec.lower() == PROBABILITIES


def names(strings: Array) -> list[str]:
    """Names such as "Z0" and "X0Y2"."""
    return [
        "".join(f"{PAULI_LETTERS[string[qubit]]}{qubit}" for qubit in np.flatnonzero(string))
        for string in strings
    ]


def settings(strings: Array) -> tuple[Array, Array]:
    """The measurement bases (settings, qubits), and the setting that each string is read from.

    Z-only strings share the first setting. Each further one is chosen qubit by qubit, to serve
    the most remaining strings on average if its later letters were random (derandomization:
    Huang, Kueng and Preskill, arXiv:2103.07510). A free qubit is measured in Z.
    """
    z_only = ((strings == 0) | (strings == Z)).all(axis=1)
    chosen = np.zeros(len(strings), dtype=np.intp)
    bases = [np.full(strings.shape[1], Z, dtype=np.uint8)] if z_only.any() else []
    waiting = np.flatnonzero(~z_only)
    if len(waiting) > MAX_GROUPED:
        raise InputError(
            f"observables holds {len(waiting):,} strings with X or Y, and at most {MAX_GROUPED:,} "
            "can be grouped into measurement settings. Use a lower weight or fewer qubits."
        )
    columns = np.ascontiguousarray(strings.T)
    chances = 3.0 ** -np.count_nonzero(strings, axis=1)
    while len(waiting):
        basis, served, odds = np.empty(len(columns), dtype=np.uint8), waiting, chances[waiting]
        for qubit, column in enumerate(columns):
            letters = column[served]
            votes = np.bincount(letters, odds, minlength=4)
            basis[qubit] = Z - votes[:0:-1].argmax()
            fits = (letters == 0) | (letters == basis[qubit])
            served, odds = served[fits], np.where(letters, 3 * odds, odds)[fits]
        chosen[served] = len(bases)
        bases.append(basis)
        waiting = np.delete(waiting, np.searchsorted(waiting, served))
    return np.array(bases), chosen


def masks(strings: Array) -> Array:
    """Each string's non-zero places as the bits of an outcome's index, for up to 62 qubits."""
    return (strings != 0) @ (1 << np.arange(strings.shape[1] - 1, -1, -1, dtype=np.int64))


def _family(spec: str) -> tuple[int, str]:
    """A named set's largest weight and its letters."""
    name = spec.lower()
    if name in _NAMED:
        return _NAMED[name]
    if match := re.fullmatch(r"weight-([1-9]\d{0,5})", name):
        return int(match[1]), "XYZ"
    if name == PROBABILITIES:
        raise InputError("observables='probabilities' is no set of Pauli strings. Use 'z+zz'.")
    hint = suggest(spec, [*_NAMED, "weight-2", PROBABILITIES])
    raise InputError(f"observables={spec!r} is no known set. {hint} Or list strings: ['Z0Z1'].")


def _listed(spec: Any, qubits: int) -> Array:
    if not isinstance(spec, list | tuple | np.ndarray) or len(spec) == 0:
        raise InputError(
            f"observables={spec!r} must be a set's name or a list such as ['Z0', 'X0X1']."
        )
    return np.array([_parsed(text, qubits) for text in spec], dtype=np.uint8)


def _parsed(text: Any, qubits: int) -> list[int]:
    word = text.upper().replace(" ", "") if isinstance(text, str) else ""
    if re.fullmatch(r"[IXYZ]+", word):
        if len(word) != qubits:
            raise InputError(
                f"The observable {text!r} has {len(word)} letters for {qubits} qubits. "
                "Give one letter a qubit, or number the letters as in 'Z0Z2'."
            )
        letters = dict(enumerate(word))
    elif re.fullmatch(r"([IXYZ]\d{1,9})+", word):
        factors = re.findall(r"([IXYZ])(\d+)", word)
        letters = {int(qubit): letter for letter, qubit in factors}
        if len(letters) < len(factors) or max(letters) >= qubits:
            raise InputError(
                f"The observable {text!r} must name different qubits, from 0 to {qubits - 1}."
            )
    else:
        raise InputError(f"The observable {text!r} is no Pauli string. Write 'ZIX' or 'Z0X2'.")
    codes = [PAULI_LETTERS.index(letters.get(qubit, "I")) for qubit in range(qubits)]
    if not any(codes):
        raise InputError(f"The observable {text!r} is the identity, which is always 1. Remove it.")
    return codes
