"""Features from measured counts.

A Pauli string's value is the mean of (-1)^(its qubits' bits) over all the shots of every basis
that measures it, which is every basis that has the string's letter on each of its qubits.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import stream
from qrcaudit.core.reading import warn
from qrcaudit.hardware.counts.counts import Counts
from qrcaudit.quantum.problem import PAULI_LETTERS
from qrcaudit.quantum.qubits import observables as sets

MAX_VALUES = 500_000_000  # rows times features

_BLOCK = 1 << 18


def features(
    counts_by_basis: Mapping[str, Counts],
    observables: Any = "z+zz",
    shots: int | None = None,
    seed: int = 0,
) -> tuple[Array, list[str]]:
    """The features (rows, observables) and their names, in the row order of the first basis.

    A basis is one letter for all qubits, or a letter each with qubit 0 first. `shots` keeps
    that many shots of each row in each basis, drawn without replacement.
    """
    measured = _aligned(counts_by_basis)
    if shots is not None:
        measured = {basis: _subsample(c, shots, seed, basis) for basis, c in measured.items()}
    first = next(iter(measured.values()))
    if sets.is_distribution(observables):
        return _frequencies(measured, first.qubits)
    sites, letters = _factors(observables, first.qubits)
    if len(sites) * len(first) > MAX_VALUES:
        raise InputError(
            f"{len(first):,} rows of {len(sites):,} features pass the limit of {MAX_VALUES:,} "
            "values. Choose fewer observables, such as 'z'."
        )
    names = _names(sites, letters, first.qubits)
    sums, totals = np.zeros((2, len(sites), len(first)))
    for basis, counts in measured.items():
        codes = np.array([PAULI_LETTERS.index(letter) for letter in basis])
        served = np.flatnonzero(((letters == 0) | (letters == codes[sites])).all(axis=1))
        if not len(served):
            warn(f"The counts in the basis {basis:.40} are not used: no observable needs them.")
        bits = np.unpackbits(np.ascontiguousarray(counts.outcomes.T), axis=0)
        row_shots, step = counts.shots, 1 + _BLOCK // len(counts.counts)
        for start in range(0, len(served), step):
            block = served[start : start + step]
            parity = np.zeros((len(block), len(counts.counts)), np.uint8)
            for site, letter in zip(sites[block].T, letters[block].T, strict=True):
                parity ^= bits[site] & (letter != 0)[:, None]
            odd = np.add.reduceat(parity * counts.counts, counts.starts[:-1], axis=1)
            sums[block] += row_shots - 2 * odd
            totals[block] += row_shots
    for index in np.flatnonzero(totals[:, 0] == 0)[:1]:
        needs = {q: code for q, code in zip(sites[index], letters[index], strict=True) if code}
        wanted = "".join(PAULI_LETTERS[needs.get(q, sets.Z)] for q in range(first.qubits))
        raise InputError(
            f"No basis measures {names[index]}: the counts are in {', '.join(measured)}. "
            f"Add counts in a basis such as {wanted}, or choose other observables."
        )
    return np.ascontiguousarray((sums / totals).T), names


def _factors(observables: Any, qubits: int) -> tuple[Array, Array]:
    """Each string's qubits and their letters' codes, padded with identities to one weight."""
    if isinstance(observables, str) and observables.lower() == "z+zz":
        # Spelled out letter by letter, the pairs of 1,024 qubits would fill 500 MB.
        singles = np.arange(qubits).repeat(2).reshape(-1, 2)
        sites = np.concatenate([singles, np.column_stack(np.triu_indices(qubits, 1))])
        letters = np.full(sites.shape, sets.Z, np.uint8)
        letters[:qubits, 1] = 0
        return sites, letters
    strings = sets.paulis(observables, qubits)
    rows, places = np.nonzero(strings)
    slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
    sites, letters = np.zeros((2, len(strings), slots.max() + 1), np.intp)
    sites[rows, slots], letters[rows, slots] = places, strings[rows, places]
    return sites, letters


def _names(sites: Array, letters: Array, qubits: int) -> list[str]:
    words = np.array([[f"{p}{q}" for q in range(qubits)] for p in PAULI_LETTERS], dtype=object)
    words[0] = ""
    return words[letters, sites].sum(axis=1).tolist()


def full_basis(basis: str, qubits: int) -> str:
    """A basis with one letter for each qubit."""
    letters = basis.strip().upper()
    if not re.fullmatch("[XYZ]+", letters) or len(letters) not in (1, qubits):
        raise InputError(
            f"The basis {basis!r} must be X, Y or Z, or one such letter for each of the "
            f"{qubits} qubits, with qubit 0 first."
        )
    return letters * (qubits // len(letters))


def _aligned(counts_by_basis: Mapping[str, Counts]) -> dict[str, Counts]:
    if not counts_by_basis:
        raise InputError("No counts were given.")
    lead, first = next(iter(counts_by_basis.items()))
    aligned = {}
    for basis, counts in counts_by_basis.items():
        if first.ids and counts.ids and first.ids != counts.ids:
            for name in sorted(set(first.ids) ^ set(counts.ids))[:1]:
                raise InputError(f"Row {name!r} is in only one of the bases {lead} and {basis}.")
            places = {name: place for place, name in enumerate(counts.ids)}
            counts = counts.take(np.array([places[name] for name in first.ids]))
        elif bool(first.ids) != bool(counts.ids):
            warn(f"Only one of the bases {lead} and {basis} has ids, so rows pair by position.")
        if (len(counts), counts.qubits) != (len(first), first.qubits):
            raise InputError(
                f"Basis {basis} has {len(counts)} rows of {counts.qubits} qubits, but basis "
                f"{lead} has {len(first)} rows of {first.qubits}. Give every row in every basis."
            )
        letters = full_basis(basis, first.qubits)
        if letters in aligned:
            raise InputError(f"The basis {letters} is given twice. Add its counts together.")
        aligned[letters] = counts
    return aligned


def _subsample(counts: Counts, shots: int, seed: int, basis: str) -> Counts:
    available = counts.shots
    if not 1 <= shots <= available.min():
        row = int(available.argmin())
        raise InputError(
            f"Cannot keep {shots} shots: row {counts.ids[row] if counts.ids else row + 1} has "
            f"{available[row]} in basis {basis}. Ask for 1 to {available[row]}."
        )
    generator = stream(seed, "subsample", basis)
    # Sorted outcomes make the draw the same in whatever order a file lists them.
    order = np.lexsort((*counts.outcomes.T, counts.row_of_outcome))
    rows = np.split(counts.counts[order], counts.starts[1:-1])
    kept = np.concatenate([generator.multivariate_hypergeometric(row, shots) for row in rows])
    return replace(counts, outcomes=counts.outcomes[order], counts=kept)


def _frequencies(measured: dict[str, Counts], qubits: int) -> tuple[Array, list[str]]:
    size = sets.width(sets.PROBABILITIES, qubits)
    counts = measured.get("Z" * qubits)
    if counts is None:
        raise InputError("Probabilities need counts in the Z basis.")
    indices = sets.masks(np.unpackbits(counts.outcomes, axis=1, count=qubits))
    table = np.zeros((len(counts), size))
    np.add.at(table, (counts.row_of_outcome, indices), counts.counts)
    return table / counts.shots[:, None], [f"p{index:0{qubits}b}" for index in range(size)]
