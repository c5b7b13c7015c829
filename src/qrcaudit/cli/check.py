"""`qrcaudit check`: the study of a table's measured features, stated by flags."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from qrcaudit.api import run_source
from qrcaudit.audit.referee import Audit
from qrcaudit.cli.features import basis_files, observable_list
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Settings
from qrcaudit.study.file.load import load_study

# Where each flag goes in the study.
_KEYS = {
    "label": "data.label",
    "inputs": "data.inputs",
    "features": "data.features",
    "id": "data.id",
    "group": "data.group",
    "split": "data.split",
    "test": "data.test_path",
    "shift": "data.shift_path",
    "components": "data.components",
    "train": "data.train",
    "metric": "budget.metric",
    "trials": "budget.trials",
    "replicates": "replicates",
    "seed": "seed",
    "alpha": "audit.alpha",
    "margin": "audit.margin",
    "counts": "quantum.counts",
    "bit_order": "quantum.bit_order",
    "qubits": "quantum.params.qubits",
    "observables": "quantum.params.observables",
    "shots": "quantum.grid.shots",
}
_FOR_COUNTS = ("bit_order", "qubits", "observables", "shots", "basis")
_PHRASES = (
    (r"^(study: )?(\[\w+\]: )?", ""),
    (r"^(replicates|seed|shots)\b", r"--\1"),
    (r"^(components|train) = ", r"--\1 "),
    (r"\b([Ll]eave) (label|inputs|features|id|group|split|test|shift) out\b", r"\1 --\2 out"),
    (r", or leave the sizes out\.$", ", or leave --train out."),
    (r"name the label column\.", "name the label column with --label."),
    (r"the split, or name the input columns\.$", "--split, or name the columns with --inputs."),
)


def check(tables: list[Path], out: Path, jobs: int | None, **flags: Any) -> Audit:
    """Run the study. A flag that is None keeps the study's default."""
    given = {flag: value for flag, value in flags.items() if value not in (None, [])}
    study = _study(tables, given)
    try:
        source = replace(load_study(study), folder=Path())
        return run_source(source, out, jobs, None, progress=True)
    except InputError as error:
        raise InputError(_in_flags(str(error))) from None


def _study(tables: list[Path], given: Settings) -> Settings:
    if "counts" in given:
        given["counts"] = basis_files(given["counts"], given.pop("basis", []))
        if "observables" in given:
            given["observables"] = observable_list(given["observables"])
        if "shots" in given:
            words = ",".join(given["shots"]).replace(",", " ").split()
            if any(word.startswith("0") for word in words):
                raise InputError("Write --shots with no thousands separator, as in 64,1024.")
            given["shots"] = [int(word) if word.isdecimal() else word for word in words]
    elif "features" not in given:
        raise InputError(
            "Name the measured columns with --features, as in --features 'q*', or give a file "
            "of counts with --counts."
        )
    elif stray := [flag for flag in _FOR_COUNTS if flag in given]:
        raise InputError(f"{_flag(stray[0])} applies only with --counts. Leave it out.")
    study: Settings = {
        "name": f"Measured features of {tables[0].name or tables[0]}",
        "data": {"path": tables},
        "quantum": {"model": "counts" if "counts" in given else "features"},
    }
    for flag, value in given.items():
        *parents, last = _KEYS[flag].split(".")
        table = study
        for parent in parents:
            table = table.setdefault(parent, {})
        table[last] = value
    return study


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _in_flags(message: str) -> str:
    for pattern, replacement in _PHRASES:
        message = re.sub(pattern, replacement, message)
    for flag, key in _KEYS.items():
        if "." in key:
            # Not within a longer name, such as that of the file data.train.csv.
            message = re.sub(rf"(?<![\w./\\'-]){re.escape(key)}\b(?!\.\w)", _flag(flag), message)
    return message
