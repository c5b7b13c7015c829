"""A Qiskit backend or target as the rows of a calibration table. Qiskit is never imported."""

from collections.abc import Mapping
from typing import Any

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Settings

# Where a qubit has several of these gates, the first stands for them all.
_ONE_QUBIT = ("sx", "u2", "r", "prx", "gpi2", "x", "rx", "ry", "u", "u3", "h")
_FRACTIONAL = ("rzz",)  # a pair's other gate comes first, as in IBM's tables
_FLIPS = {"readout_up": "prob_meas1_prep0", "readout_down": "prob_meas0_prep1"}


def is_backend(thing: Any) -> bool:
    target = getattr(thing, "target", thing)
    return hasattr(target, "operation_names") and hasattr(target, "qubit_properties")


def without_backend(noise: Any) -> Any:
    """The same noise, with a table in place of a backend."""
    if is_backend(noise):
        return {"calibration": backend_records(noise)}
    if isinstance(noise, Mapping) and is_backend(noise.get("calibration")):
        return {**noise, "calibration": backend_records(noise["calibration"])}
    return noise


def backend_records(backend: Any) -> list[Settings]:
    target = getattr(backend, "target", backend)
    gates = {name: _calibrated(target[name]) for name in sorted(target.operation_names)}
    rows: list[Settings] = [{} for _ in range(target.num_qubits or 0)]
    for row, qubit in zip(rows, target.qubit_properties or (), strict=False):
        row |= {"T1 (s)": getattr(qubit, "t1", None), "T2 (s)": getattr(qubit, "t2", None)}
    for number, row in enumerate(rows):
        offered = (gates[name][number,] for name in _ONE_QUBIT if (number,) in gates.get(name, ()))
        if gate := next(offered, None):
            row |= {"one_qubit_error": gate.error, "one_qubit_time (s)": gate.duration}
        if gate := gates.get("measure", {}).get((number,)):
            row["readout_error"] = gate.error
    _add_pairs(rows, gates)
    _add_flips(rows, backend)
    rows = [{key: _plain(value) for key, value in row.items() if value is not None} for row in rows]
    if not any(rows):
        raise InputError(
            f"noise is a {type(backend).__name__} whose target states no errors and no T1 or T2. "
            "Give a device's backend, or the rates themselves."
        )
    # IBM takes a faulty qubit's instructions out of the target.
    measured = target["measure"] if gates.get("measure") else None
    return [
        {"Qubit": number, **row, "Operational": measured is None or (number,) in measured}
        for number, row in enumerate(rows)
    ]


def _plain(value: Any) -> float | str:
    return value if isinstance(value, str) else float(value)


def _calibrated(instruction: Any) -> dict[tuple[int, ...], Any]:
    return {qubits: stated for qubits, stated in instruction.items() if qubits and stated}


def _add_pairs(rows: list[Settings], gates: dict[str, dict[tuple[int, ...], Any]]) -> None:
    taken: dict[frozenset[int], str] = {}
    for name in sorted(gates, key=lambda name: name in _FRACTIONAL):
        for qubits, gate in sorted(gates[name].items()):
            if len(qubits) != 2 or taken.setdefault(frozenset(qubits), name) != name:
                continue
            row = rows[qubits[0]]
            stated = {"two_qubit_error": gate.error, "two_qubit_time (s)": gate.duration}
            for column, value in stated.items():
                if value is not None:
                    row[column] = f"{row.get(column, '')};{qubits[1]}:{float(value)!r}".lstrip(";")


def _add_flips(rows: list[Settings], backend: Any) -> None:
    """A target has only the mean of the two readout errors. IBM's backends know each."""
    properties = backend.properties() if callable(getattr(backend, "properties", None)) else None
    for row, stated in zip(rows, getattr(properties, "qubits", ()), strict=False):
        values = {entry.name: entry.value for entry in stated}
        row |= {column: values.get(name) for column, name in _FLIPS.items()}
