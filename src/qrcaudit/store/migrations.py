"""Stored values of earlier formats, in today's shape. A field that they lack takes its default.

A resumed run holds values of several formats, so each step leaves today's values as they are.
"""

from typing import Any

from qrcaudit.core.plan import Outcome, Plan

_TEXTS = ("engine", "simulable")


def migrated(kind: type, values: Any) -> Any:
    if kind is Plan:  # format 1 kept these among a cell's settings
        for cell in values["cells"]:
            cell.setdefault("qubits", cell["settings"].get("qubits"))
            cell.setdefault("measured", cell["settings"].pop("measured", False))
    elif kind is Outcome and "tables" not in (fit := values["fit"]):
        notes = fit["notes"]
        if not fit["trials"]:  # a diagnosing task kept its tables as its notes
            fit["tables"] = fit.pop("notes")
        # A user's model could leave a value of any type here.
        notes.update(
            {name: str(notes[name] or "") for name in _TEXTS if notes.get(name) is not None}
        )
        if isinstance(notes.get("truncation_error"), str):
            del notes["truncation_error"]
    return values
