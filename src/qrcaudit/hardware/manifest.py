"""The manifest: which circuits to run on which rows, and where their counts are to be saved.

A run is one cell's reservoir in one replicate. It has a folder with the angles of its rows, and
an OpenQASM file or an analog program for each probe time and measurement basis. Nothing here holds
a label. Format 2 differs from format 1 only in having analog programs.
"""

import json
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from qrcaudit import __version__
from qrcaudit.core.errors import InputError
from qrcaudit.core.files import write_file
from qrcaudit.core.fitting import Array, Settings
from qrcaudit.core.reading import warn
from qrcaudit.data.readers.cells import listing
from qrcaudit.data.readers.text import read_text
from qrcaudit.hardware.programs import STANDARD, programs_for
from qrcaudit.quantum.family import Family
from qrcaudit.quantum.problem import PAULI_LETTERS
from qrcaudit.quantum.qubits import observables

FILE_NAME = "manifest.json"
MAX_BYTES = 500_000_000


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow")  # so that `read_manifest` can name them


class Experiment(_Part):
    """One circuit, to be run once for each row of angles. Paths start at the manifest."""

    qasm: str | None = None
    program: str | None = None  # an analog program, in place of a circuit
    counts: str
    basis: str  # a letter for each qubit, qubit 0 first; the file already rotates to it
    time: float | None
    observables: list[str] | Literal["probabilities"]
    columns: list[int]  # the places of these observables among the run's features


class Rows(BaseModel):
    """Row numbers in the data set, in the order of the angles. Shifted rows follow the test's."""

    train: list[int]
    validation: list[int]
    test: list[int]

    def joined(self) -> list[int]:
        return [*self.train, *self.validation, *self.test]


class Run(_Part):
    task: str  # names the data, the fold, the reservoir and its search
    dataset: str
    cell: str
    replicate: int
    settings: Settings  # what the search chose
    qubits: int
    gates: int
    simulable: str | None
    shots: int | None  # for each row of each circuit; None leaves the number open
    angles: str
    circuits: list[Experiment] = Field(min_length=1)
    rows: Rows

    @model_validator(mode="after")
    def _has_each_feature_once(self) -> Self:
        columns = sorted(column for circuit in self.circuits for column in circuit.columns)
        if columns != list(range(len(columns))):
            raise ValueError("the columns of its circuits are repeated or missing")
        return self

    @property
    def analog(self) -> bool:
        return self.circuits[0].program is not None


class Manifest(_Part):
    format: Literal[1, 2] = 1
    study: str
    release: str = __version__  # of qrcaudit, whose numerics the tasks' names depend on
    runs: list[Run]
    ids: dict[str, list[str]]  # for each data set that has ids of its own, those of all its rows
    dialect: str = STANDARD

    def write(self, path: Path) -> None:
        """Whole or not at all, with a line for each run."""
        content = self.model_dump()
        for run in content["runs"]:
            for circuit in run["circuits"]:
                del circuit["qasm" if circuit["program"] else "program"]
        runs = ",\n".join(map(json.dumps, content.pop("runs")))
        write_file(path, f'{json.dumps(content)[:-1]}, "runs": [\n{runs}\n]}}\n')


def read_manifest(path: Path) -> Manifest:
    path = path / FILE_NAME if path.is_dir() else path
    if not path.exists():
        raise InputError(f"{path} does not exist. Write it with `qrcaudit circuits`.")
    try:
        manifest = Manifest.model_validate_json(read_text(path, MAX_BYTES))
    except ValidationError as failure:
        error = failure.errors()[0]
        if error["loc"] == ("format",):
            raise InputError(
                f"{path} has the format {error['input']!r:.20}, which this version cannot read. "
                "Use the qrcaudit that wrote it."
            ) from None
        where = ".".join(map(str, error["loc"])) or "the file"
        raise InputError(
            f"{path} is damaged, or is not a manifest ({where}: {error['msg']}). "
            "Write it again with `qrcaudit circuits`."
        ) from None
    parts = [manifest, *manifest.runs, *(each for run in manifest.runs for each in run.circuits)]
    if unknown := dict.fromkeys(key for part in parts for key in part.model_extra or ()):
        warn(f"{path}: the key(s) {listing(unknown)} are not known, and have no effect.")
    if len({run.task: run.angles for run in manifest.runs}) < len(
        {r.angles for r in manifest.runs}
    ):
        raise InputError(f"{path} lists two different runs for one task. Keep one.")
    return manifest


def write_run(
    root: Path,
    name: str,
    family: Family,
    reservoir: Any,
    x: Array,
    rows: Rows,
    dialect: str,
    **about: Any,
) -> Run:
    """Write a fitted reservoir's circuits, and the angles for the inputs `x`, to root/name."""
    (root / name).mkdir(exist_ok=True)
    circuits = []
    measurement = family.measurement(reservoir)
    readings, width = _readings(measurement), measurement.width
    programs = programs_for(family, reservoir, x, dialect)
    for probe, (time, text) in enumerate(programs.texts):
        for setting, (basis, wanted, columns) in enumerate(readings):
            stem = f"{name}/time-{probe + 1}-basis-{setting + 1}"
            (root / (stem + programs.suffix)).write_text(text(basis), "utf-8")
            circuits.append(
                Experiment(
                    **{programs.field: stem + programs.suffix},
                    counts=f"{stem}-counts.json",
                    basis=basis,
                    time=time,
                    observables=wanted,
                    columns=[probe * width + column for column in columns],
                )
            )
    lines = [",".join(["id", *programs.inputs])]
    for row, angles in zip(rows.joined(), programs.values.tolist(), strict=True):
        lines.append(",".join(map(repr, [row, *angles])))
    (root / name / programs.table).write_text("\n".join([*lines, ""]), "utf-8")
    return Run(
        qubits=reservoir.qubits_,
        gates=reservoir.cost_.gates,
        simulable=reservoir.simulable_,
        shots=reservoir.shots,
        angles=f"{name}/{programs.table}",
        circuits=circuits,
        rows=rows,
        **about,
    )


def _readings(measurement: Any) -> list[tuple[str, Any, list[int]]]:
    """Each basis with its observables and their places.

    An observable is read from one basis alone, as in a simulation, so that the device has no
    more shots for it than the controls have.
    """
    strings, width = measurement.strings, measurement.width
    if strings is None:
        return [("Z" * measurement.qubits, observables.PROBABILITIES, list(range(width)))]
    bases, chosen = observables.settings(strings)
    return [
        (
            "".join(PAULI_LETTERS[code] for code in basis),
            observables.names(strings[chosen == setting]),
            np.flatnonzero(chosen == setting).tolist(),
        )
        for setting, basis in enumerate(bases)
    ]
