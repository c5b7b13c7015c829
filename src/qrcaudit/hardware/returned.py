"""The counts that come back for a manifest, as each run's features."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import seed_for
from qrcaudit.core.reading import warn
from qrcaudit.hardware.counts.counts import Counts, OrderNeeded, read_counts
from qrcaudit.hardware.counts.features import features
from qrcaudit.hardware.counts.matching import in_order
from qrcaudit.hardware.manifest import Experiment, Run


def counts_file(root: Path, experiment: Experiment) -> Path | None:
    """The file that the manifest names, or one that differs from it only in its suffix."""
    named = root / experiment.counts
    found = sorted(named.parent.glob(f"{named.stem}.*"))
    if named.is_file():
        if others := [path.name for path in found if path != named]:
            warn(f"{named}: it is read, and {others[0]} beside it is not.")
        return named
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1].name} could be the counts. Keep one.")
    return found[0] if found else None


def measured_features(root: Path, run: Run, bit_order: str | None) -> tuple[Array, int]:
    """A run's features in the order of its rows, and the mean shots that a row had in all."""
    values, columns, shots = [], [], 0.0
    for experiment in run.circuits:
        path = counts_file(root, experiment) or root / experiment.counts
        try:
            counts = read_counts(path, bit_order, run.qubits)
        except OrderNeeded as error:
            raise InputError(
                f"quantum.manifest needs quantum.bit_order for bare counts. {error}",
                "quantum.bit_order",
            ) from None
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
            f"and the study asks for {run.shots:,}. Run it again with that many"
            + (", and more to spare for shots with an empty site." if run.analog else ".")
        )
    return replace(counts, ids=ids)
