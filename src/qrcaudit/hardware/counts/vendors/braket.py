"""A Braket gate-model task's result, from the cloud or a local simulator."""

from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.counts.bits import add_bits, as_numbers
from qrcaudit.hardware.counts.found import PENNYLANE, Found, Reader
from qrcaudit.hardware.counts.vendors import atoms

_MARKS = {
    "measuredQubits",
    "measured_qubits",
    "taskMetadata",
    "task_metadata",
    "braketSchemaHeader",
}
_COUNTS = ("measurementCounts", "measurement_counts")
_SHARES = ("measurementProbabilities", "measurement_probabilities")


def reader_for(record: dict[Any, Any]) -> Reader | None:
    marked = not _MARKS.isdisjoint(record)
    if marked and any(key in record for key in ("measurements", *_COUNTS, *_SHARES)):
        return _add_task
    return None


def _first(record: dict[str, Any], *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key)), None)


def _add_task(result: dict[str, Any], found: Found) -> None:
    shots = result.get("measurements")
    if shots and isinstance(shots[0], dict):
        atoms.add_shots(shots, found)
        return
    found.fix("a Braket result", PENNYLANE)
    measured = _first(result, "measuredQubits", "measured_qubits")
    if shots:
        bits = as_numbers(shots)
        add_bits(bits[:, _columns(measured, bits.shape[1], found)], found)
        return
    counts = _first(result, *_COUNTS)
    if not counts:
        shares = _first(result, *_SHARES)
        total = (_first(result, "taskMetadata", "task_metadata") or result).get("shots")
        if not shares or not total:
            raise InputError(
                f"the task of row {len(found.rows) + 1} has no shots: it failed, or ran with "
                "shots=0. Run it again with shots."
            )
        counts = {key: round(share * total) for key, share in shares.items()}
        found.stated[len(found.rows)] = total
        found.tell("Probabilities are multiplied by the stated shots.")
    [width] = set(map(len, counts))
    columns = _columns(measured, width, found)
    found.rows.append({"".join(key[at] for at in columns): n for key, n in counts.items()})


def _columns(measured: list[int] | None, width: int, found: Found) -> list[int]:
    """The columns follow `measuredQubits`, and are put in the order of the qubits' numbers."""
    if not measured:
        return list(range(width))
    if len(measured) != width:
        raise InputError(
            f"row {len(found.rows) + 1} has {width} bits a shot, but measuredQubits lists "
            f"{len(measured)}. Save it again."
        )
    if measured != list(range(width)):
        found.warn(
            f"measuredQubits is {measured!s:.80} in row {len(found.rows) + 1}. In each row they "
            f"become qubits 0 to {width - 1} in rising order, whatever order they were measured in."
        )
    return np.argsort(measured).tolist()
