"""A calibration table, and what it says of the chosen qubits and of their pairs."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from numbers import Integral
from statistics import fmean, median
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import warn
from qrcaudit.data.readers.cells import listing
from qrcaudit.quantum.qubits.device.columns import Column, Site, is_blank, read_column
from qrcaudit.quantum.qubits.device.headers import (
    OPERATIONAL,
    QUANTITIES,
    QUBIT,
    Header,
    identify,
    is_quantity,
    lowered,
    unit_named,
)

Row = Mapping[str, Any]

# Past these a gate would more than depolarize. One that is out of service has an error of 1.
_LARGEST = {"one_qubit_error": 0.5, "two_qubit_error": 0.75}
_NUMBERED = re.compile(r"[a-z]*[ _\[#]?(\d{1,6})(?:\.0*)?\]?")
_IN_SERVICE = {
    **dict.fromkeys(("yes", "true", "y", "1", "1.0"), True),
    **dict.fromkeys(("no", "false", "n", "0", "0.0"), False),
}
_CHOOSE = "Choose other qubits with noise.qubits, as in qubits = [12, 13, 14]."


class Calibration:
    def __init__(self, records: Any, count: int, chosen: Any = None) -> None:
        rows = _filled_cells(records)
        _refuse_transposed(rows)
        rows = _without_units_row(rows)
        headers = [identify(text) for text in dict.fromkeys(key for row in rows for key in row)]
        self._rows = _by_qubit(rows, _only(headers, QUBIT))
        self.qubits = _choose(sorted(self._rows), count, chosen)
        self._check_in_service(_only(headers, OPERATIONAL))
        found = {name: self._read(_best(headers, name)) for name in QUANTITIES}
        self.columns = {name: columns for name, columns in found.items() if columns}
        self.unknown = [header.text for header in headers if header.name is None]
        used = [column.header for columns in self.columns.values() for column in columns]
        self.unneeded = [
            header.text
            for header in headers
            if header not in used and header.name not in (None, QUBIT, OPERATIONAL)
        ]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def of_qubits(self, name: str, default: Array) -> Array:
        if name not in self:
            return default
        values = [self._value(name, (qubit,)) for qubit in self.qubits]
        blank = [qubit for qubit, value in zip(self.qubits, values, strict=True) if value is None]
        typical = self._stand_in(name, f"qubit(s) {shown(blank)}") if blank else None
        return np.array([typical if value is None else value for value in values])

    def of_pairs(self, name: str, linked: Array) -> Array:
        """Entry (i, j) is what qubit i sees of its gate with qubit j, or 0 if they have none."""
        values = np.zeros(linked.shape)
        if name not in self:
            return values
        blank: dict[Site, list[tuple[int, int]]] = {}
        for i, j in np.argwhere(linked).tolist():
            pair = tuple(sorted((self.qubits[i], self.qubits[j])))
            value = self._value(name, pair)
            value = self._value(name, (self.qubits[i],)) if value is None else value
            if value is None:
                self._check_uncalibrated(name, pair)
                blank.setdefault(pair, []).append((i, j))
            values[i, j] = value or 0.0
        if blank:
            typical = self._stand_in(name, f"the coupled pair(s) {shown(map(_pair, blank))}")
            values[tuple(np.concatenate(list(blank.values())).T)] = typical
            if self._pairs(name):
                warn(
                    "The reservoir couples qubits that the calibration does not list as a pair. "
                    "If they are not neighbours, or their gate is out of service, the device needs "
                    "swaps, whose noise is not counted. Choose others with noise.qubits."
                )
        return values

    def describe(self, name: str) -> str:
        return " and ".join(
            repr(column.header.text)
            + (f" in {column.unit}" if column.unit and not column.header.unit else "")
            for column in self.columns[name]
        )

    def _read(self, headers: list[Header]) -> list[Column]:
        columns = [
            read_column(h, {q: row[h.text] for q, row in self._rows.items() if h.text in row})
            for h in headers
        ]
        columns = [column for column in columns if column.values]
        # A device may have one kind of gate on some pairs, and another on the rest.
        sites = Counter(site for column in columns for site in column.values)
        if len(columns) > 1 and any(len(site) == 1 or n > 1 for site, n in sites.items()):
            raise _twice([column.header for column in columns])
        return columns

    def _value(self, name: str, site: Site) -> float | None:
        column = next((each for each in self.columns[name] if site in each.values), None)
        if column is None:
            return None
        # A pair may be listed in both directions, and work in only one.
        values = [v for v in column.values[site] if v != 1 or name not in _LARGEST]
        what = f"qubit {site[0]}" if len(site) == 1 else f"the pair {_pair(site)}"
        if not values:
            raise InputError(
                f"The calibration has an error of 1 for {what} in the column "
                f"{column.header.text!r}, so it is out of service. {_CHOOSE}"
            )
        if not all(_valid(name, value) for value in values):
            cell = next((column.cells[qubit] for qubit in site if qubit in column.cells), "")
            raise InputError(
                f"The calibration of {what} has {cell!r:.80} in the column "
                f"{column.header.text!r}, which needs {_wanted(name)}."
            )
        return fmean(values)

    def _pairs(self, name: str) -> set[Site]:
        return {site for each in self.columns.get(name, ()) for site in each.values if site[1:]}

    def _check_uncalibrated(self, name: str, pair: Site) -> None:
        """IBM's newer tables give a dead pair a gate time, but no error."""
        if (
            name == "two_qubit_error"
            and self._pairs(name)
            and pair in self._pairs("two_qubit_time")
        ):
            raise InputError(
                f"The calibration has a gate time for the pair {_pair(pair)}, but no value in the "
                f"column {self.describe(name)}, so it is out of service. {_CHOOSE}"
            )

    def _stand_in(self, name: str, missing: str) -> float:
        listed = (
            v for column in self.columns[name] for each in column.values.values() for v in each
        )
        text = f"The calibration has no value for {missing} in the column {self.describe(name)}."
        if not (working := [value for value in listed if _valid(name, value)]):
            raise InputError(f"{text} Fill it in with {_wanted(name)}.")
        warn(f"{text} The column's median is used.")
        return median(working)

    def _check_in_service(self, header: Header | None) -> None:
        for qubit in self.qubits if header else ():
            assert header is not None
            cell = self._rows[qubit].get(header.text, "yes")
            if not (works := _IN_SERVICE.get(lowered(cell))):
                raise InputError(
                    f"The calibration of qubit {qubit} has {cell!r:.40} in the column "
                    f"{header.text!r}, "
                    + (
                        "which needs yes or no."
                        if works is None
                        else f"so it is out of service. {_CHOOSE}"
                    )
                )


def shown(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    return ", ".join(texts[:12]) + (f" and {len(texts) - 12:,} more" if len(texts) > 12 else "")


def _pair(site: Site) -> str:
    return "–".join(map(str, site))


def _valid(name: str, value: float) -> bool:
    if name in ("T1", "T2"):
        return value > 0
    return 0 <= value < inf and (name.endswith("time") or value <= _LARGEST.get(name, 1.0))


def _wanted(name: str) -> str:
    if name in ("T1", "T2"):
        return "a positive time"
    if name.endswith("time"):
        return "a time of 0 or more"
    return f"a probability from 0 to {_LARGEST.get(name, 1.0):g}"


def _filled_cells(records: Any) -> list[Row]:
    if (
        not isinstance(records, Sequence)
        or isinstance(records, str)
        or not all(isinstance(row, Mapping) for row in records)
    ):
        raise InputError(
            "noise.calibration must be a Qiskit backend, or a list with one dict for each qubit, "
            'such as {"T1": 100, "T2": 80, "two_qubit_time": 300}.'
        )
    return [{str(k): cell for k, cell in row.items() if not is_blank(cell)} for row in records]


def _refuse_transposed(rows: list[Row]) -> None:
    if any(map(is_quantity, {text for row in rows[:2] for text in row})):
        return
    firsts = (next(iter(row.values()), "") for row in rows)
    if names := list(filter(is_quantity, firsts)):
        raise InputError(
            f"The calibration has {listing(names)} down its first column. Transpose it, so that "
            "each qubit has a row and each quantity a column."
        )


def _without_units_row(rows: list[Row]) -> list[Row]:
    """A first row with no number is no qubit. Its units join the headers."""
    cells = list(map(lowered, rows[0].values())) if len(rows) > 1 else ["0"]
    # Beside a familiar unit, a digit may belong to another, such as x10^-3.
    number = r"^[-+]?\.?\d+([.,]\d*)?$" if any(map(unit_named, cells)) else r"\d|^inf$"
    if any(re.search(number, cell) for cell in cells):
        return rows
    names = {}
    for text, cell in rows[0].items():
        header, unit = identify(text), lowered(cell).strip("()[] ")
        if header.name not in QUANTITIES or " " in unit or is_blank(unit):
            continue
        if header.unit is None:
            names[text] = f"{text} ({unit})"
        elif unit_named(unit) not in (None, header.unit):
            raise InputError(
                f"The calibration's column {text!r} has {cell!r} below it. Remove one."
            )
    warn("The calibration's first row has no number, so it is read as units, and not as a qubit.")
    return [{names.get(text, text): cell for text, cell in row.items()} for row in rows[1:]]


def _best(headers: list[Header], name: str) -> list[Header]:
    offered = [header for header in headers if header.name == name]
    return [header for header in offered if header.rank == min(each.rank for each in offered)]


def _only(headers: list[Header], name: str) -> Header | None:
    if len(found := _best(headers, name)) > 1:
        raise _twice(found)
    return found[0] if found else None


def _twice(headers: list[Header]) -> InputError:
    first, second, *_ = headers
    return InputError(
        f"The calibration's columns {first.text!r} and {second.text!r} both give {first.name}. "
        "Remove one."
    )


def _by_qubit(rows: list[Row], header: Header | None) -> dict[int, Row]:
    if header is None:
        return dict(enumerate(rows))
    cells = [row.get(header.text, "") for row in rows]
    numbers = [int(m[1]) if (m := _NUMBERED.fullmatch(lowered(cell))) else None for cell in cells]
    if numbers.count(None) == len(numbers):
        warn(
            f"The calibration's column {header.text!r} holds no qubit numbers, so its rows are "
            "taken as qubits 0, 1, 2 and so on."
        )
        return dict(enumerate(rows))
    if header.rank and numbers != list(range(len(rows))):
        warn(
            f"The calibration's index ({header.text!r}) is taken for the qubits' numbers: "
            f"{shown(n for n in numbers if n is not None)}. Name the column 'Qubit' if it holds "
            "them, and remove it if it does not."
        )
    if cells[0] == "" and numbers[1] == 1 and 0 not in numbers:
        numbers[0] = 0  # some of IBM's tables leave it blank
    if skipped := [row for row, number in enumerate(numbers) if number is None]:
        warn(
            f"The calibration's row(s) {shown(row + 1 for row in skipped)} are left out, since "
            f"the column {header.text!r} has no number there: {listing(cells[r] for r in skipped)}."
        )
    if repeated := [n for n, times in Counter(numbers).items() if n is not None and times > 1]:
        raise InputError(
            f"The calibration's column {header.text!r} lists qubit {repeated[0]} more than once. "
            "Keep one row for each qubit."
        )
    return {number: row for number, row in zip(numbers, rows, strict=True) if number is not None}


def _choose(listed: list[int], count: int, chosen: Any) -> list[int]:
    if chosen is None:
        if len(listed) < count:
            raise InputError(
                f"The calibration has {len(listed)} rows for {count} qubits. "
                "Give one for each qubit."
            )
        return listed[:count]
    numbers = list(chosen) if isinstance(chosen, list | tuple | range | np.ndarray) else []
    whole = all(isinstance(n, Integral) and not isinstance(n, bool) for n in numbers)
    if not whole or len(set(numbers)) != len(numbers) or len(numbers) < count:
        raise InputError(
            f"noise.qubits must list a different qubit of the device for each of the reservoir's "
            f"{count}, such as {list(range(count))!s:.60}, not {chosen!r:.80}."
        )
    if absent := [number for number in numbers if number not in listed]:
        raise InputError(
            f"noise.qubits names qubit {absent[0]}, which the calibration lacks. "
            f"It has the qubits {shown(listed)}."
        )
    if len(numbers) > count:
        warn(f"The reservoir has {count} qubits, so it takes the first {count} of noise.qubits.")
    return [int(number) for number in numbers[:count]]
