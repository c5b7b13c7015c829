"""Reading a table from delimited text, a spreadsheet, Parquet or NumPy's files."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError, require
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import tell
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.arrays import read_arrays
from qrcaudit.data.readers.cells import cell_text, is_number, listing
from qrcaudit.data.readers.delimited import split_rows
from qrcaudit.data.readers.json_tables import JSON_START, json_rows
from qrcaudit.data.readers.layout import ID_NAME, build_table, counts_rows
from qrcaudit.data.readers.table import Column, Table, block_names, fold, named_columns
from qrcaudit.data.readers.text import PathLike, open_file, read_text
from qrcaudit.data.readers.wishes import NO_WISHES, Wishes
from qrcaudit.data.readers.workbooks import read_workbook

__all__ = ["Table", "read_matrix", "read_table", "table_of_arrays"]

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: PathLike, wishes: Wishes = NO_WISHES) -> Table:
    """Read a CSV, TSV, TXT or JSON file, compressed or not, or Excel, Parquet, .npy or .npz."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return table_of_arrays(str(path), read_arrays(path))
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if is_workbook(path):
        return read_workbook(path, wishes)
    text = read_text(path, limits.TEXT_BYTES, wishes.encoding)
    if JSON_START.match(text):
        return build_table(str(path), json_rows(text, str(path), wishes), wishes=wishes)
    rows, separator = split_rows(text, str(path))
    return build_table(str(path), rows, separator == ";", wishes)


def is_workbook(path: Path) -> bool:
    """By content: programs give text the suffix .xls, and people give workbooks the suffix .csv."""
    if not path.is_file() or path.suffix.lower() in (".zip", ".npz"):
        return False
    with open_file(path, limits.ARRAY_BYTES) as file:
        return file.read(4) in _WORKBOOK_MARKS


def read_matrix(path: PathLike) -> Array:
    """A file of numbers alone as a (rows, columns) array, without its header or index column."""
    table = read_table(path)
    names = table.names
    if len(names) > 1 and _starts_with_index(table):
        tell(f"{path}: column {names[0]!r} only names the rows.")
        names = names[1:]
    return table.numbers(names)


def _starts_with_index(table: Table) -> bool:
    name = table.names[0]
    values = table.written(name)
    if table.header:
        row_names = name == "column 1" and not any(map(is_number, values))
        return row_names or bool(ID_NAME.fullmatch(fold(name)))
    if len(values) < 3 or not counts_rows(values):
        return False
    return not all(cell.lstrip("-").isdecimal() for cell in table.written(table.names[1]))


def table_of_arrays(source: str, arrays: dict[str, Array]) -> Table:
    """Arrays side by side, their columns named after their keys. Scalars are passed over."""
    if scalars := [key for key, array in arrays.items() if not array.ndim]:
        tell(f"{source}: the single value(s) {listing(scalars)} are not used.")
    arrays = {key: array for key, array in arrays.items() if array.ndim}
    lengths = Counter[int]()
    for array in arrays.values():
        lengths[len(array)] += array.size
    if not lengths.total():
        raise InputError(f"{source} has no rows of values. Save arrays with one sample a row.")
    rows = lengths.most_common(1)[0][0]
    odd = [key for key, array in arrays.items() if len(array) != rows]
    arrays = {key: array for key, array in arrays.items() if len(array) == rows}
    limits.check_shape(source, rows, sum(array[0].size for array in arrays.values()))
    pairs: list[tuple[str, Column]] = []
    blocks = {}
    for key, array in arrays.items():
        if array.dtype.names:
            pairs += [(name, _column(array[name], source)) for name in array.dtype.names]
        elif array.size:
            blocks[key] = array.shape[1:]
            columns = (_column(column, source) for column in array.reshape(rows, -1).T)
            pairs += zip(block_names(key, blocks[key]), columns, strict=True)
    warnings = (f"{source}: {listing(odd)} left out, for not having {rows:,} rows.",) if odd else ()
    return Table(source, named_columns(source, pairs), rows, blocks=blocks, warnings=warnings)


def _column(values: Array, source: str) -> Column:
    if values.ndim != 1 or values.dtype.kind not in "biufUSM":
        raise InputError(f"{source} holds {values.dtype} values. Save real numbers or text.")
    if values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8", "replace")
    return _joined(values.tolist()) if values.dtype.kind == "U" else values


def _joined(values: list[Any]) -> str:
    return "\0".join(map(cell_text, values))


def _read_parquet(path: Path) -> Table:
    parquet = require("pyarrow.parquet", "tables", "Reading Parquet")
    arrow = require("pyarrow", "tables", "Reading Parquet")
    with open_file(path, limits.ARRAY_BYTES) as file:
        try:
            reader = parquet.ParquetFile(file)
            groups = [reader.metadata.row_group(at) for at in range(reader.num_row_groups)]
            limits.check_shape(path, reader.metadata.num_rows, reader.metadata.num_columns)
            unpacked = sum(group.total_byte_size for group in groups)
            limits.check_bytes(path, unpacked, limits.ARRAY_BYTES)
            content = reader.read(use_threads=False)
        except (arrow.ArrowException, OSError) as error:
            raise InputError(f"{path} is damaged, or is not Parquet. Save it again.") from error
    if not content.num_rows or not content.num_columns:
        raise InputError(f"{path} has no rows of values. Check that it was saved whole.")
    pairs = []
    for name, column in zip(content.column_names, content.columns, strict=True):
        numeric = arrow.types.is_integer(column.type) or arrow.types.is_floating(column.type)
        plain = numeric and not column.null_count
        pairs.append((name, column.to_numpy() if plain else _joined(column.to_pylist())))
    index = tuple(name for name, _ in pairs if name.startswith("__index_level_"))
    return Table(str(path), named_columns(str(path), pairs), content.num_rows, index=index)
