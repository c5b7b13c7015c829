"""A table of the values that a circuit's inputs take, one row a line."""

from pathlib import Path

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import tell, warn
from qrcaudit.data.readers.layout import ID_NAME
from qrcaudit.data.readers.table import fold
from qrcaudit.data.readers.tables import read_matrix, read_table
from qrcaudit.hardware.circuits.binding import by_name
from qrcaudit.hardware.circuits.draft import shown


def read_angles(path: Path, inputs: list[str]) -> tuple[Array, list[str]]:
    """The values, and their columns' names if there is a header.

    A header that names all of the inputs picks their columns. Otherwise every column counts.
    """
    table = read_table(path)
    for text in table.warnings:
        warn(text)
    names = list(table.names) if table.header else []
    named = list(by_name(inputs, names))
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
    if degrees := [name for name in names if "°" in name or "deg" in name.lower()]:
        warn(f"{path}: the column {degrees[0]!r} is taken as it stands, and angles are in radians.")
    tell(f"{path} has {len(values):,} row(s) of {values.shape[1]:,} angle(s).")
    return values, names
