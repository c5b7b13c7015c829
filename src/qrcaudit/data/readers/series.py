"""The rows of a time series: put in order, with missing values filled from the past alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import tell, warn
from qrcaudit.data.readers.cells import is_missing, is_number, listing, missing_value
from qrcaudit.data.readers.clock import Clock, Grid, repeated_time
from qrcaudit.data.readers.dates import written_moments
from qrcaudit.data.readers.joins import Joined
from qrcaudit.data.readers.labels import SHIFT
from qrcaudit.data.readers.samples import Samples

_SAMPLE = 1000


@dataclass(frozen=True)
class Arrangement:
    """The rows that are kept, by part, series and step."""

    rows: Array  # their places in the files
    steps: Array
    series: Array
    notes: list[str]


def check_times(joined: Joined, time: str, group: list[str]) -> None:
    """Before the inputs are read, since a column that names the series would fail as one."""
    cells = joined.written(time)
    for row in (row for row, cell in enumerate(cells) if is_missing(cell)):
        raise missing_value(joined.place(row, time))
    if group or len(set(cells)) == len(cells):
        return
    cell, most = Counter(cells).most_common(1)[0]
    for name in joined.view.names:
        values = joined.written(name)
        if len(set(values)) <= 4 * most and len(set(zip(cells, values, strict=True))) == len(cells):
            first = cells.index(cell)
            places = (joined.place(row, time) for row in (first, cells.index(cell, first + 1)))
            raise repeated_time(cell, next(places), next(places), name)


def arrange(
    pieces: list[Samples],
    parts: Array,
    groups: Array | None,
    columns: Sequence[tuple[Array, Sequence[str]]],
) -> Arrangement:
    """`columns` are blocks of values with their names. Each NaN in them is filled in place."""
    source = pieces[0].source
    series = np.zeros(len(parts), np.int64) if groups is None else groups
    # Shifted rows are another recording, whose times may overlap the first's.
    series = np.where(parts == SHIFT, series + series.max() + 1, series)
    grid = _grid(pieces, series) if pieces[0].time_name else None
    steps = grid.steps if grid else _counted(series)
    order = np.lexsort((steps, series))
    continues = np.diff(series[order]) == 0
    if (wrong := np.flatnonzero(continues & (np.diff(parts[order]) < 0))).size:
        raise InputError(
            f"{_place(pieces, order[wrong[0] + 1])}: this training row comes after a test row of "
            "its series, so models would learn from the future. Put the test rows last, or leave "
            "the split out."
        )
    if grid:
        notes = _clock_notes(source, grid, order, continues, pieces)
    else:
        notes = [note for piece in pieces for note in _blank_line_notes(piece)]
    complete = np.ones(len(parts), bool)
    for values, names in columns:
        _check_mostly_present(source, values, names)
        complete &= ~np.isnan(values).any(axis=1)
    kept = _from_first_complete(order, series, complete)
    if not len(kept):
        raise InputError(f"{source} has no row without a missing value. Leave sparse columns out.")
    if dropped := len(order) - len(kept):
        notes.append(f"{dropped:,} row(s) before the first complete row of a series are dropped.")
    if filled := {k: v for block in columns for k, v in _fill(*block, kept).items()}:
        notes.append(
            f"{sum(filled.values()):,} missing value(s) in {listing(filled)} take the last known "
            "value of their series. A filled label is never scored."
        )
    rows = kept[np.argsort(parts[kept], kind="stable")]
    distinct, codes = np.unique(series[rows], return_inverse=True)
    spacing = f"steps of {grid.spacing}" if grid else "consecutive steps, in the order of the file"
    tell(f"{source}: {len(distinct):,} series with {len(rows):,} {spacing}.")
    return Arrangement(rows, steps[rows] - steps[rows].min(), codes, notes)


def _counted(series: Array) -> Array:
    order = np.argsort(series, kind="stable")
    steps = np.empty_like(series)
    steps[order] = np.arange(len(series)) - np.searchsorted(series[order], series[order])
    return steps


def _place(pieces: list[Samples], row: int) -> str:
    for piece in pieces:
        if row < len(piece.x):
            break
        row -= len(piece.x)
    return piece.place(row, piece.time_name or piece.label_names[0])


def _grid(pieces: list[Samples], series: Array) -> Grid:
    tables = [(piece.table, piece.time_name) for piece in pieces if piece.table]

    def written() -> list[str]:
        return [cell for table, name in tables for cell in table.written(name)]

    def place(row: int) -> str:
        return _place(pieces, row)

    cells = written()
    clock = Clock(series, cells.__getitem__, place)
    sample = cells[:: 1 + len(cells) // _SAMPLE]
    if 2 * sum(map(is_number, sample)) > len(sample):
        return clock.of_numbers(np.concatenate([table.numbers([n])[:, 0] for table, n in tables]))
    return clock.of_dates(written_moments(cells, place))


def _clock_notes(
    source: str, grid: Grid, order: Array, continues: Array, pieces: list[Samples]
) -> list[str]:
    notes = []
    if grid.order:
        warn(f"{source}: the dates are read with the {grid.order}, which spaces them most evenly.")
    if back := np.count_nonzero(continues & (np.diff(order) < 0)):
        warn(f"{source}: the rows are out of order in {back:,} place(s), and are sorted by time.")
    if grid.missing:
        lengths = np.where(continues, np.diff(grid.steps[order]) - 1, 0)
        notes.append(
            f"The times have {np.count_nonzero(lengths):,} gap(s), with {grid.missing:,} missing "
            f"step(s) in all. The longest, of {lengths.max():,}, ends at "
            f"{_place(pieces, order[lengths.argmax() + 1])}."
        )
    return notes


def _blank_line_notes(piece: Samples) -> list[str]:
    """With no times, a step whose values are all blank looks like an empty line."""
    lines = piece.table.lines(piece.label_names[0]) if piece.table else None
    if lines is None or len(lines) < 3 or not np.ptp(jumps := np.diff(lines)):
        return []
    return [
        f"{piece.source} has lines without values between its rows, first after line "
        f"{lines[np.argmax(jumps > jumps.min())]}. They do not count as steps. If they are "
        "missing values, write NaN in them."
    ]


def _check_mostly_present(source: str, values: Array, names: Sequence[str]) -> None:
    for name, count in zip(names, np.isnan(values).sum(axis=0).tolist(), strict=True):
        if 2 * count > len(values):
            raise InputError(
                f"{source}: column {name!r} is missing in {count:,} of {len(values):,} rows. Fill "
                "it in, leave it out, or keep only the rows that have it."
            )


def _from_first_complete(order: Array, series: Array, complete: Array) -> Array:
    latest = np.maximum.accumulate(np.where(complete[order], series[order], -1))
    return np.asarray(order[latest == series[order]])


def _fill(values: Array, names: Sequence[str], rows: Array) -> dict[str, int]:
    """Each series starts with a complete row, so no value passes from one to the next."""
    counts = {}
    for at in np.flatnonzero(np.isnan(values).any(axis=0)).tolist():
        column = values[rows, at]
        if (missing := np.isnan(column)).any():
            known = np.maximum.accumulate(np.where(missing, 0, np.arange(len(rows))))
            values[rows, at] = column[known]
            counts[names[at]] = int(missing.sum())
    return counts
