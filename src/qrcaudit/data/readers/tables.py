"""Reading a table from delimited text, a spreadsheet, Parquet or NumPy's files."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError, require
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.arrays import ARCHIVE_DAMAGE, read_arrays
from qrcaudit.data.readers.cells import is_number, listing
from qrcaudit.data.readers.delimited import split_rows
from qrcaudit.data.readers.layout import ID_NAME, build_table, counts_rows
from qrcaudit.data.readers.table import Column, Table, block_names, fold, named_columns
from qrcaudit.data.readers.text import PathLike, open_file, read_text

__all__ = ["Table", "read_matrix", "read_table", "table_of_arrays"]

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CELL_ADDRESS = re.compile(rb'<(?:\w{1,9}:)?c [^<>]{0,80}?r="([A-Z]{1,3})(\d{1,9})"')


def read_table(path: PathLike) -> Table:
    """Read a CSV, TSV, TXT, Excel, Parquet, .npy or .npz file."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return table_of_arrays(str(path), read_arrays(path))
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if path.is_file():
        # Programs give text the suffix .xls, and people give workbooks the suffix .csv.
        with open_file(path, limits.TEXT_BYTES) as file:
            mark = file.read(4)
        if mark in _WORKBOOK_MARKS:
            return _read_workbook(path)
    rows, separator = split_rows(read_text(path), str(path))
    return build_table(str(path), rows, semicolons=separator == ";")


def read_matrix(path: PathLike) -> Array:
    """A file of numbers alone as a (rows, columns) array, without its header or index column."""
    table = read_table(path)
    names = table.names
    return table.numbers(names[1:] if len(names) > 1 and _starts_with_index(table) else names)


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
    return "\0".join(map(_cell_text, values))


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        text = repr(value)
        # A trailing zero keeps 1.234 from being read as a thousand beside decimal commas.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text.removesuffix(".0")
    return "" if value is None else str(value).replace("\0", "")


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


def _read_workbook(path: Path) -> Table:
    calamine = require("python_calamine", "tables", "Reading a spreadsheet")
    with open_file(path, limits.WORKBOOK_BYTES) as file:
        try:
            if zipfile.is_zipfile(file):
                _check_workbook_size(path)
            file.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(file)
            sheets = [
                book.get_sheet_by_name(sheet.name)
                for sheet in book.sheets_metadata
                if sheet.visible == calamine.SheetVisibleEnum.Visible
            ]
        except (calamine.CalamineError, *ARCHIVE_DAMAGE) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{path} is damaged, locked, or not a spreadsheet. Save it again as .xlsx or CSV."
            ) from error
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"{path} is empty. Give a table with at least one row of values.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    limits.check_shape(path, sheet.height, sheet.width)
    rows = enumerate(sheet.to_python(), sheet.start[0] + 1)
    table = build_table(str(path), ((line, list(map(_cell_text, row))) for line, row in rows))
    if len(sheets) == 1:
        return table
    note = f"{path} has {len(sheets)} sheets; only the largest, {sheet.name!r}, was read."
    return replace(table, warnings=(note,))


def _check_workbook_size(path: Path) -> None:
    """A sheet is read as a full rectangle, so one far cell could exhaust the memory."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        limits.check_bytes(path, sum(item.file_size for item in members), limits.WORKBOOK_BYTES)
        for member in members:
            if "worksheets/" in member.filename:
                rows, letters = 0, set[bytes]()
                for addresses in _cell_addresses(archive, member):
                    letters.update(column for column, _ in addresses)
                    rows = max(rows, *(int(row) for _, row in addresses))
                last = max(letters, key=lambda column: (len(column), column), default=b"")
                columns = sum((letter - 64) * 26**at for at, letter in enumerate(last[::-1]))
                limits.check_shape(path, rows, columns)


def _cell_addresses(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo
) -> Iterator[list[tuple[bytes, bytes]]]:
    with archive.open(member) as file:
        tail = b""
        while block := file.read(1 << 20):
            if addresses := _CELL_ADDRESS.findall(tail + block):
                yield addresses
            tail = block[-128:]
