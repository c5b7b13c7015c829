"""A column of a calibration table as numbers: times in seconds, and errors as probabilities."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import inf, nan
from statistics import median
from typing import Any

from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import warn
from qrcaudit.data.readers.cells import is_missing
from qrcaudit.quantum.qubits.device.headers import SCALES, Header, lowered, unit_named

# The qubit that a value belongs to, or the pair, with the lower number first.
Site = tuple[int, ...]
_Entry = tuple[Site, float, str | None]  # with the unit that the cell itself states

_BLANKS = ("none", "undefined", "-", "–", "—")
# IBM has written a pair as "cx0_1: 0.007", as "0_1:0.007" and, in the row of qubit 0, as "1:0.007".
_PAIR = r"[a-z]{0,4}(?:(\d{1,6})[_-])?(\d{1,6}) ?:"
_BETWEEN = re.compile(r"[;\n]|,(?= ?[a-z]{0,4}[\d_-]{1,13} ?:)")
_ENTRY = re.compile(rf"(?:{_PAIR})?\s*(.*)", re.DOTALL)
_AMOUNT = re.compile(r"([+-]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?|inf))\s*([a-z%]*)")


@dataclass(frozen=True)
class Column:
    header: Header
    unit: str | None
    values: dict[Site, list[float]]  # NaN stands for a cell that is not a number
    cells: Mapping[int, Any]  # as written, by qubit


@dataclass(frozen=True)
class _Scale:
    """How times with no unit are told apart, by their median."""

    usual: str
    seconds_below: float
    least: float  # in the usual unit; between the two, the unit cannot be told
    most: float


_COHERENCE, _GATE = _Scale("us", 0.01, 1.0, 1e4), _Scale("ns", 1e-3, 1.0, inf)


def is_blank(cell: Any) -> bool:
    if isinstance(cell, float):
        return cell != cell
    text = str(cell).strip()
    return is_missing(text) or text.lower() in _BLANKS


def read_column(header: Header, cells: Mapping[int, Any]) -> Column:
    entries = [
        entry for qubit, cell in cells.items() for entry in _entries(header, qubit, str(cell))
    ]
    bare = [value for _, value, unit in entries if not unit and 0 < value < inf]
    written = {unit for _, _, unit in entries if unit}
    if written and bare and not header.unit:
        raise InputError(
            f"In the calibration's column {header.text!r}, some cells have a unit and some have "
            "none. Give each its unit, or put one in the header."
        )
    unit = _unit(header, bare) if bare else header.unit
    values: dict[Site, list[float]] = {}
    for site, value, own in entries:
        value *= SCALES.get(own or unit or "", 1.0)
        values.setdefault(site, []).append(1 - value if header.fidelity else value)
    return Column(header, unit or " and ".join(sorted(written)) or None, values, cells)


@lru_cache(maxsize=16_384)  # every trial of a search reads the table again
def _entries(header: Header, qubit: int, cell: str) -> tuple[_Entry, ...]:
    return tuple(_parsed(header, qubit, cell))


def _parsed(header: Header, qubit: int, cell: str) -> Iterator[_Entry]:
    for part in _BETWEEN.split(lowered(cell)):
        entry = _ENTRY.fullmatch(part.strip())
        assert entry is not None
        first, second, text = entry.groups()
        if is_blank(text):
            continue
        site: Site = (qubit,)
        if second and str(header.name).startswith("two_qubit"):
            site = tuple(sorted((int(first or qubit), int(second))))
        elif second:
            text = ""
        amount = _AMOUNT.fullmatch(text)
        unit = unit_named(amount[2]) if amount else None
        if amount is None or (amount[2] and (unit is None or header.timed == (unit == "%"))):
            yield site, nan, None
        else:
            yield site, float(amount[1].replace(",", ".")), unit


def _unit(header: Header, values: Iterable[float]) -> str | None:
    """The unit of the cells that have none of their own."""
    typical, column = median(values), f"The calibration's column {header.text!r}"
    if not header.timed:
        return header.unit or _check_probabilities(header, max(values), typical)
    scale = _COHERENCE if header.name in ("T1", "T2") else _GATE
    if header.unit:
        if typical * SCALES[header.unit] < 0.1 * scale.least * SCALES[scale.usual]:
            warn(f"{column} has a median of only {typical:g} {header.unit}. Check its unit.")
        return header.unit
    fix = f"State the unit in the header, as in '{header.text} ({scale.usual})'."
    if typical < scale.seconds_below:
        warn(f"{column} has no unit. Its median is {typical:g}, so it is read in seconds. {fix}")
        return "s"
    if typical < scale.least:
        raise InputError(
            f"{column} has no unit, and its median of {typical:g} is too short for "
            f"{scale.usual}. {fix}"
        )
    if typical > scale.most:
        warn(f"{column} has no unit, and is read in {scale.usual}, as about {typical:g}. {fix}")
    return scale.usual


def _check_probabilities(header: Header, largest: float, typical: float) -> str | None:
    column = f"The calibration's column {header.text!r}"
    fix = f"If these are percentages, name it '{header.text} (%)'."
    if largest > 1:
        raise InputError(f"{column} holds {largest:g}, which is not a probability. {fix}")
    doubtful = 0.25 if str(header.name).startswith("readout") else 0.05
    if doubtful < typical < 1 and not header.fidelity:
        warn(f"{column} is read as probabilities, with a large median of {typical:g}. {fix}")
    return None
