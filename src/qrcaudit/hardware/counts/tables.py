"""Counts kept as a table: a bitstring and its count on each line, after a row id if any."""

import re
from pathlib import Path
from unicodedata import normalize

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.data.readers.layout import ID_NAME
from qrcaudit.data.readers.tables import Table, read_table

_COUNT = re.compile(r"(?i).*\b(counts?|shots|freq(uency)?|occurrences|n)\b.*")
_OUTCOME = re.compile(r"(?i).*(bit.?strings?|bits|outcomes?|states?|keys?|results?)\W*")
_PADDED = re.compile(r"0[01x ][\da-f ]*")
_INDEX = re.compile(r"(?i)column \d+|index|idx|no\.?|nr\.?|#|__index.*")


def rows_of_table(path: Path) -> tuple[list[dict[str, float]], list[str] | None]:
    """Each row's counts by outcome, and the rows' ids in the order of their first line."""
    table = read_table(path)
    id_name, outcome_name, count_name = _roles(table)
    outcomes = table.text(outcome_name)
    counts = table.numbers([count_name])[:, 0]
    for line in np.flatnonzero(counts != counts.round())[:1]:
        raise InputError(
            f"{table.place(line, count_name)}: {counts[line]} is not a whole number of shots. "
            "Give counts, not probabilities."
        )
    for line, text in enumerate(table.written(count_name)):
        if re.fullmatch(r"[1-9]\d{0,2}[.,]000", text) and counts[line] < 1000:
            raise InputError(f"{table.place(line, count_name)}: write {text!r} with digits alone.")
    ids = table.text(id_name) if id_name else [""] * len(table)
    ids = [normalize("NFKC", name) for name in ids]
    if id_name and len(set(ids)) == len(set(outcomes)) == len(table) > 2:
        raise InputError(
            f"{path}: the column {id_name!r} may number the lines of one circuit, or name a "
            "circuit on each line. If it numbers the lines, remove it."
        )
    rows: dict[str, dict[str, float]] = {}
    for line, (name, outcome, count) in enumerate(zip(ids, outcomes, counts.tolist(), strict=True)):
        row = rows.setdefault(name, {})
        if outcome in row:
            raise InputError(
                f"{table.place(line, outcome_name)}: the outcome {outcome!r} occurs twice. "
                "Give it once, or tell the circuits apart by a column of row ids."
            )
        row[outcome] = count
    return list(rows.values()), list(rows) if id_name else None


def _roles(table: Table) -> tuple[str | None, str, str]:
    """The columns of row ids, outcomes and counts: by name, or else by position."""
    names = list(table.columns)
    for name in table.index:
        lines_differ = len(set(table.written(name))) == len(table)
        if len(names) > 2 and lines_differ and (len(names) > 3 or _INDEX.fullmatch(name)):
            names.remove(name)
    if len(names) > 3:
        patterns = (ID_NAME, _OUTCOME, _COUNT)
        found = [[name for name in names if p.fullmatch(name.lower())] for p in patterns]
        if all(len(matches) == 1 for matches in found):
            names = [matches[0] for matches in found]
    if len(names) not in (2, 3):
        raise InputError(
            f"{table.source} has {len(names)} column(s). A table of counts has two, bitstring "
            "and count, or three with a row id first."
        )
    named = [name for name in names if _COUNT.fullmatch(name.replace("_", " "))]
    count = named[-1] if named else names[-1]
    names.remove(count)
    outcome = next(filter(_OUTCOME.fullmatch, reversed(names)), names[-1])
    names.remove(outcome)
    if any(map(_PADDED.fullmatch, table.written(count))):
        raise InputError(
            f"{table.source}: the column {count!r} should hold counts, but looks like bitstrings. "
            "Name the columns 'bitstring' and 'count' in a header line."
        )
    return names[0] if names else None, outcome, count
