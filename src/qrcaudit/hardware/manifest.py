"""The manifest: which circuits to run on which rows, and where their counts are to be saved.

A run is one cell's reservoir in one replicate. It has a folder with the angles of its rows, and
an OpenQASM file for each probe time and measurement basis. Nothing here holds a label.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from qrcaudit import __version__
from qrcaudit.core.errors import InputError
from qrcaudit.core.files import write_file
from qrcaudit.core.fitting import Array, Settings
from qrcaudit.core.keys import seed_for
from qrcaudit.data.readers.text import read_text
from qrcaudit.hardware.counts.counts import Counts, read_counts
from qrcaudit.hardware.counts.features import features
from qrcaudit.hardware.counts.matching import in_order
from qrcaudit.hardware.export import write_qasm
from qrcaudit.quantum.family import Family
from qrcaudit.quantum.problem import PAULI_LETTERS
from qrcaudit.quantum.qubits import observables

FILE_NAME = "manifest.json"
MAX_BYTES = 500_000_000


class Experiment(BaseModel):
    """One circuit, to be run once for each row of angles. Paths start at the manifest."""

    qasm: str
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


class Run(BaseModel):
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


class Manifest(BaseModel):
    format: Literal[1] = 1
    study: str
    release: str = __version__  # of qrcaudit, whose numerics the tasks' names depend on
    runs: list[Run]
    ids: dict[str, list[str]]  # for each data set that has ids of its own, those of all its rows

    def write(self, path: Path) -> None:
        """Whole or not at all, with a line for each run."""
        content = self.model_dump()
        runs = ",\n".join(map(json.dumps, content.pop("runs")))
        write_file(path, f'{json.dumps(content)[:-1]}, "runs": [\n{runs}\n]}}\n')


def read_manifest(path: Path) -> Manifest:
    path = path / FILE_NAME if path.is_dir() else path
    if not path.exists():
        raise InputError(f"{path} does not exist. Write it with `qrcaudit circuits`.")
    try:
        return Manifest.model_validate_json(read_text(path, MAX_BYTES))
    except ValidationError as failure:
        error = failure.errors()[0]
        where = ".".join(map(str, error["loc"])) or "the file"
        raise InputError(
            f"{path} is damaged, or is not a manifest ({where}: {error['msg']}). "
            "Write it again with `qrcaudit circuits`."
        ) from None


def write_run(
    root: Path, name: str, family: Family, reservoir: Any, x: Array, rows: Rows, **about: Any
) -> Run:
    """Write a fitted reservoir's circuits, and the angles for the inputs `x`, to root/name."""
    (root / name).mkdir(exist_ok=True)
    circuits = []
    measurement = family.measurement(reservoir)
    readings, width = _readings(measurement), measurement.width
    for probe, (time, circuit) in enumerate(family.circuits(reservoir)):
        for setting, (basis, wanted, columns) in enumerate(readings):
            stem = f"{name}/time-{probe + 1}-basis-{setting + 1}"
            (root / f"{stem}.qasm").write_text(write_qasm(circuit, basis), "utf-8")
            circuits.append(
                Experiment(
                    qasm=f"{stem}.qasm",
                    counts=f"{stem}-counts.json",
                    basis=basis,
                    time=time,
                    observables=wanted,
                    columns=[probe * width + column for column in columns],
                )
            )
    lines = [",".join(["id", *circuit.inputs])]
    for row, angles in zip(rows.joined(), family.angles(reservoir, x).tolist(), strict=True):
        lines.append(",".join(map(repr, [row, *angles])))
    (root / name / "angles.csv").write_text("\n".join([*lines, ""]), "utf-8")
    return Run(
        qubits=reservoir.qubits_,
        gates=reservoir.cost_.gates,
        simulable=reservoir.simulable_,
        shots=reservoir.shots,
        angles=f"{name}/angles.csv",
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


def counts_file(root: Path, experiment: Experiment) -> Path | None:
    """The file that the manifest names, or one that differs from it only in its suffix."""
    named = root / experiment.counts
    found = [named] if named.is_file() else sorted(named.parent.glob(f"{named.stem}.*"))
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1].name} could be the counts. Keep one.")
    return found[0] if found else None


def measured_features(root: Path, run: Run, bit_order: str) -> tuple[Array, int]:
    """A run's features in the order of its rows, and the mean shots that a row had in all."""
    values, columns, shots = [], [], 0.0
    for experiment in run.circuits:
        path = counts_file(root, experiment) or root / experiment.counts
        counts = read_counts(path, bit_order, run.qubits)
        try:
            counts = _for_rows(counts, run)
            seed = seed_for(run.task, experiment.time)
            values.append(
                features({experiment.basis: counts}, experiment.observables, run.shots, seed)[0]
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        columns += experiment.columns
        shots += run.shots or counts.shots.mean()
    return np.hstack(values)[:, np.argsort(columns)], round(shots)


def _for_rows(counts: Counts, run: Run) -> Counts:
    ids = tuple(map(str, run.rows.joined()))
    if counts.ids and counts.ids != ids and counts.ids == tuple(map(str, range(len(ids)))):
        raise InputError(
            f"its ids count up from 0, so they could be either lines or ids of {run.angles}. "
            "Save the counts as a plain list, in the order of that file's lines."
        )
    if counts.ids:
        counts = in_order(counts, ids, run.angles)
    elif len(counts) != len(ids):
        raise InputError(
            f"it has {len(counts):,} rows of counts, but {run.angles} has {len(ids):,} rows. "
            "Run the circuit once for each, in that order."
        )
    if counts.shots.min() < (run.shots or 1):
        raise InputError(
            f"the row with the id {ids[counts.shots.argmin()]} has {counts.shots.min():,} shots, "
            f"and the study asks for {run.shots:,}. Run it again with that many."
        )
    return replace(counts, ids=ids)
