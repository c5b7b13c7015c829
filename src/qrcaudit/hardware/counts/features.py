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
from qrcaudit.hardware.counts.counts import Counts
from qrcaudit.quantum.problem import PAULI_LETTERS
from qrcaudit.quantum.qubits import observables as sets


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
    strings = sets.paulis(observables, first.qubits)
    names = sets.names(strings)
    sums, totals = np.zeros((2, len(strings), len(first)))
    for basis, counts in measured.items():
        codes = [PAULI_LETTERS.index(letter) for letter in basis]
        columns, row_shots = np.ascontiguousarray(counts.outcomes.T), counts.shots
        for index in np.flatnonzero(((strings == 0) | (strings == codes)).all(axis=1)):
            mask = np.packbits(strings[index] != 0)
            bits = np.bitwise_xor.reduce(columns[mask > 0] & mask[mask > 0, None])
            odd = np.add.reduceat(counts.counts * (np.bitwise_count(bits) & 1), counts.starts[:-1])
            sums[index] += row_shots - 2 * odd
            totals[index] += row_shots
    for index in np.flatnonzero(totals[:, 0] == 0)[:1]:
        wanted = "".join(PAULI_LETTERS[code or sets.Z] for code in strings[index])
        raise InputError(
            f"No basis measures {names[index]}: the counts are in {', '.join(measured)}. "
            f"Add counts in a basis such as {wanted}, or choose other observables."
        )
    return np.ascontiguousarray((sums / totals).T), names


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
