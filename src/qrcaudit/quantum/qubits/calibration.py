"""A device's calibration table, as noise rates for one layer. Row i describes qubit i.

A qubit with d couplings takes part in d two-qubit gates and one one-qubit gate a layer. Gates on
separate qubits run together, so with D the largest d, and gate times t1 and t2, a layer lasts

    τ = t1 + D t2
    damping         γ = 1 - exp(-τ / T1)
    dephasing       λ = 1 - exp(-τ (1 / T2 - 1 / (2 T1)))
    depolarizing    η = 1 - (1 - 2 r1) (1 - s)^d,    s = 4/3 (1 - √(1 - 5 r2 / 4))

The gate errors r1 and r2 are average infidelities, as randomized benchmarking reports them;
depolarizing both qubits by s has the infidelity r2. They count on top of T1 and T2, which errs
on the noisy side. A missing column means no such error, and other columns are ignored.
"""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any
from unicodedata import normalize

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.problem import Noise

# Each column's other spellings, IBM's among them, as `_parse_header` leaves them.
_COLUMNS = {
    "T1": "t1time",
    "T2": "t2time",
    "one_qubit_time": "1qtime time1q 1qlength sxtime sxlength",
    "two_qubit_time": "2qtime time2q 2qlength time length cxtime cztime ecrtime",
    "one_qubit_error": "1qerror error1q sxerror xsxerror",
    "two_qubit_error": "2qerror error2q cxerror cnoterror czerror ecrerror",
    "readout_error": "readout readoutassignmenterror",
    "readout_up": "p10 probmeas1prep0",
    "readout_down": "p01 probmeas0prep1",
}
_TIME_UNITS = {"T1": "us", "T2": "us", "one_qubit_time": "ns", "two_qubit_time": "ns"}
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_UNIT = re.compile(r"(?:[\s_/(\[]+(ns|us|ms|s)|(%))[\s)\]]*$")
# A gate that is out of service is listed with an error of 1, past full depolarization.
_LARGEST = {"one_qubit_error": 0.5, "two_qubit_error": 0.75}


def calibrated_noise(table: Any, qubits: int, couplings: Array | None = None) -> Noise:
    """The noise on the table's first qubits. Without couplings, they form an open chain."""
    columns = _read(table, qubits)
    linked = (np.eye(qubits, k=1) if couplings is None else couplings) != 0
    gates = (linked | linked.T).sum(axis=1)
    zero = np.zeros(qubits)
    damping, dephasing = _relaxation(columns, qubits, int(gates.max()))
    shared = 4 / 3 * (1 - np.sqrt(1 - 5 / 4 * columns.get("two_qubit_error", zero)))
    kept = (1 - 2 * columns.get("one_qubit_error", zero)) * (1 - shared) ** gates
    either = columns.get("readout_error", zero)
    up, down = columns.get("readout_up", either), columns.get("readout_down", either)
    return Noise(1 - kept, dephasing, damping, up, down)


def _relaxation(columns: dict[str, Array], qubits: int, steps: int) -> tuple[Array, Array]:
    zero = np.zeros(qubits)
    if "T1" not in columns and "T2" not in columns:
        return zero, zero
    if "one_qubit_time" not in columns and "two_qubit_time" not in columns:
        raise InputError(
            "The calibration has T1 or T2 but no gate time. "
            "Add the columns one_qubit_time and two_qubit_time, in ns."
        )
    t1 = columns.get("T1", np.full(qubits, np.inf))
    t2 = columns.get("T2", 2 * t1)
    for qubit in np.flatnonzero(t2 > 2 * t1 * (1 + 1e-12)):
        raise InputError(
            f"The calibration of qubit {qubit} has T2 = {t2[qubit] * 1e6:g} µs and "
            f"T1 = {t1[qubit] * 1e6:g} µs, but T2 cannot exceed 2 T1. Lower T2 to 2 T1."
        )
    layer = columns.get("one_qubit_time", zero) + steps * columns.get("two_qubit_time", zero)
    return -np.expm1(-layer / t1), -np.expm1(-layer * np.maximum(1 / t2 - 0.5 / t1, 0))


def _read(table: Any, qubits: int) -> dict[str, Array]:
    """The known columns of the first rows, with times in seconds."""
    if (
        not isinstance(table, Sequence)
        or isinstance(table, str)
        or not all(isinstance(row, Mapping) for row in table)
    ):
        raise InputError(
            "noise.calibration must be a list with one dict for each qubit, "
            'such as {"T1": 100, "T2": 80, "two_qubit_time": 300}.'
        )
    if len(table) < qubits:
        raise InputError(
            f"The calibration has {len(table)} rows for {qubits} qubits. Give one for each qubit."
        )
    headers: dict[str, Any] = {}
    columns = {}
    for header in dict.fromkeys(key for row in table for key in row):
        name, unit = _identify(header)
        if name is None:
            continue
        if name in headers:
            raise InputError(
                f"The calibration's columns {headers[name]!r} and {header!r} both give {name}. "
                "Remove one."
            )
        headers[name] = header
        columns[name] = _column(table, header, name, unit, qubits)
    if not columns:
        raise InputError(f"The calibration has none of the columns {', '.join(_COLUMNS)}.")
    return columns


def _parse_header(header: Any) -> tuple[str, str | None]:
    """A header's letters and digits in one spelling, and its unit."""
    text = normalize("NFKC", str(header)).lower().replace("μ", "u")
    unit = _UNIT.search(text)
    word = re.sub(r"[^a-z0-9]|gate", "", text[: unit.start()] if unit else text)
    word = re.sub("(two|2)qubit", "2q", re.sub("(one|single|1)qubit", "1q", word))
    return word.replace("duration", "time"), (unit[1] or unit[2]) if unit else None


def _identify(header: Any) -> tuple[str | None, str | None]:
    word, unit = _parse_header(header)
    names = {_parse_header(name)[0]: name for name in _COLUMNS}
    for plain, name in names.items():
        if word == plain or word in _COLUMNS[name].split():
            return name, unit
    # Ignoring a mistyped column would silently drop its noise.
    written = re.sub(r"[\s-]+", "_", str(header).strip().lower())
    if near := get_close_matches(written, _COLUMNS, n=1, cutoff=0.85):
        raise InputError(f"The calibration has a column {header!r}. Did you mean {near[0]!r}?")
    return None, None


def _column(table: Any, header: Any, name: str, unit: str | None, qubits: int) -> Array:
    timed = name in _TIME_UNITS
    if unit is not None and timed == (unit == "%"):
        raise InputError(f"The calibration's column {header!r} cannot be in {unit}.")
    scale = _SECONDS[unit or _TIME_UNITS[name]] if timed else 0.01 if unit else 1.0
    values = scale * np.array([_number(row.get(header)) for row in table])
    blank = np.array([str(row.get(header)).strip() in ("", "None", "nan") for row in table])
    if name.startswith("two_qubit") and np.isfinite(values).any():
        # IBM lists a pair's gate under one of its qubits, which leaves some rows blank.
        values[blank] = np.median(values[np.isfinite(values)])
    values = values[:qubits]
    if name in ("T1", "T2"):
        valid, wanted = values > 0, "a positive time"
    elif timed:
        valid, wanted = np.isfinite(values) & (values >= 0), "a time of 0 or more"
    else:
        largest = _LARGEST.get(name, 1.0)
        valid, wanted = (values >= 0) & (values <= largest), f"a probability from 0 to {largest:g}"
    for qubit in np.flatnonzero(~valid):
        raise InputError(
            f"The calibration of qubit {qubit} has {table[qubit].get(header)!r} "
            f"in the column {header!r}, which needs {wanted}."
        )
    return values


def _number(cell: Any) -> float:
    """A cell's value, or NaN. IBM's "0_1:0.007; 0_14:0.009" lists pairs, and gives their mean."""
    parts = [part.rpartition(":")[2] for part in str(cell).strip("; ").split(";")]
    try:
        return float(np.mean([float(part.replace(",", ".")) for part in parts]))
    except ValueError:
        return np.nan
