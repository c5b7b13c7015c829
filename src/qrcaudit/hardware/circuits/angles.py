"""A table of the values that a circuit's inputs take, one row a line."""

from contextlib import suppress
from pathlib import Path

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import listening, tell, warn
from qrcaudit.data.readers.layout import ID_NAME
from qrcaudit.data.readers.table import Table, fold
from qrcaudit.data.readers.tables import read_matrix, read_table
from qrcaudit.data.readers.text import read_text
from qrcaudit.hardware.circuits.draft import shown
from qrcaudit.quantum.circuit import columns

_MOST_SEARCHED_BYTES = 50_000_000


def read_angles(path: Path, inputs: list[str]) -> tuple[Array, list[str]]:
    """The values in radians, and their columns' names if there is a header.

    A header that names all of the inputs picks their columns. Otherwise every column counts.
    """
    with listening() as heard:
        table = read_table(path)
        for text in table.warnings:
            warn(text)
    _refuse_units_elsewhere(path, table, [remark.text for remark in heard if remark.warning])
    names = list(table.names) if table.header else []
    named = list(columns.by_name(inputs, names))
    if inputs and len(named) == len(inputs):
        if others := [n for n in names if n not in named and not ID_NAME.fullmatch(fold(n))]:
            warn(f"{path}: the columns {shown(others)} name no input, and are skipped.")
        values, names = table.numbers(named), named
    else:
        values = read_matrix(path)
        names = names[len(names) - values.shape[1] :] if names else []
    if inputs and values.shape[1] != len(inputs):
        raise InputError(
            f"The circuit declares {len(inputs)} inputs ({shown(inputs)}), but {path} has "
            f"{values.shape[1]} columns. Give a column for each, or name the data with --inputs."
        )
    tell(f"{path} has {len(values):,} row(s) of {values.shape[1]:,} angle(s).")
    return _in_radians(path, values, names, inputs)


def _in_radians(
    path: Path, values: Array, names: list[str], inputs: list[str]
) -> tuple[Array, list[str]]:
    """A column that bears an input's whole name, unit and all, is what the circuit expects."""
    own, bare, converted, unknown = set(map(columns.plain, inputs)), list(names), [], []
    for place, name in enumerate(names):
        stem, unit = columns.split_unit(name)
        if columns.plain(name) in own and columns.plain(name) != columns.plain(stem):
            continue
        size = columns.radians_in(unit)
        if size is None and columns.OTHER_THAN_RADIANS.search(name) and name not in inputs:
            raise InputError(
                f"{path}: the column {name!r} does not seem to be in radians. End its name with "
                'its unit, as in "a0 (deg)" or "a0 (rad)".'
            )
        if size is None:
            unknown += [name] * bool(unit)
        elif size != 1:
            values[:, place] *= size
            bare[place] = stem
            converted.append(name)
    if converted:
        tell(f"{path}: the column(s) {shown(converted)} are converted to radians.")
    if unknown:
        warn(f"{path}: the unit of {shown(unknown)} is not known, so the values are not converted.")
    return values, bare if len(set(bare)) == len(bare) else names


def _refuse_units_elsewhere(path: Path, table: Table, warnings: list[str]) -> None:
    """A row of units or a comment is skipped, and does not say which column it speaks of."""
    above = " ".join(text.replace(str(path), "") for text in warnings)
    if warnings and table.lines is not None:  # a warning quotes only the start of a row
        with suppress(InputError):
            above += " ".join(
                read_text(path, _MOST_SEARCHED_BYTES).splitlines()[: table.lines[0] - 1]
            )
    if table.rows == 2:  # above a single row of values, the units are taken for a row
        cells = (table.written(name)[0] for name in table.names)
        above += "".join(f" {cell}" for cell in cells if columns.radians_in(cell))
    for name in table.names:
        if columns.OTHER_THAN_RADIANS.search(name):
            above = above.replace(name, "")
    if unit := columns.OTHER_THAN_RADIANS.search(above):
        raise InputError(
            f"{path} has the unit {unit[0]!r} in a row of units or a comment, and angles are in "
            'radians. Remove that line, and put each unit in its column\'s name, as in "a0 (deg)".'
        )
