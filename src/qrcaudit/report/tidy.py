"""Tidy tables, one row an observation, as CSV or Parquet."""

import csv
import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from qrcaudit.core.errors import InputError, require, suggest
from qrcaudit.core.files import replacing
from qrcaudit.report.output import Names

Rows = Sequence[Mapping[str, Any]]

FORMATS = ("csv", "parquet")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def write(tables: Mapping[str, Rows], folder: str | Path, format: str = "csv") -> list[Path]:
    """Write each table to `folder/<name>.<format>`, and return the paths."""
    if format not in FORMATS:
        raise InputError(f"Unknown table format {format!r}. {suggest(format, FORMATS)}")
    names, paths = Names(), []
    for name, rows in tables.items():
        paths.append(Path(folder) / f"{names.claim(name)}.{format}")
        if format == "parquet":
            _write_parquet(rows, paths[-1])
            continue
        with (
            replacing(paths[-1]) as temporary,
            temporary.open("w", encoding="utf-8", errors="replace", newline="") as stream,
        ):
            write_csv(rows, stream)
    return paths


def write_csv(rows: Rows, stream: TextIO) -> None:
    """Write a header and the rows. Floats keep every digit; None and NaN are empty.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    columns = _columns(rows)
    if not columns:
        return
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(_csv_cell(column) for column in columns)
    writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _native(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _scalar(value: Any) -> Any:
    """None, a bool, a number or text; a list or a dict becomes JSON."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=_native, ensure_ascii=False)
    return value if value is None or isinstance(value, int | float) else str(value)


def _csv_cell(value: Any) -> Any:
    value = _scalar(value)
    if isinstance(value, str):
        runs = _FORMULA.match(value) and not _NUMBER.fullmatch(value)
        # Older csv modules leave a lone carriage return unquoted, which would start a new row.
        return re.sub(r"\r(?!\n)", "\n", f"'{value}" if runs else value)
    return None if isinstance(value, float) and math.isnan(value) else value


def _write_parquet(rows: Rows, path: Path) -> None:
    arrow = require("pyarrow", "tables", "Writing Parquet")
    parquet = require("pyarrow.parquet", "tables", "Writing Parquet")
    table = arrow.table(
        {
            str(column): arrow.array(*_typed([_scalar(row.get(column)) for row in rows]))
            for column in _columns(rows)
        }
    )
    with replacing(path) as temporary, temporary.open("wb") as stream:
        parquet.write_table(table, stream)


def _typed(values: list[Any]) -> tuple[list[Any], str]:
    """A column with the Arrow type that loses nothing; mixed kinds become text."""
    present = [value for value in values if value is not None]
    kinds = {type(value) for value in present}
    whole = [value for value in present if type(value) is int]
    low, high = min(whole, default=0), max(whole, default=0)
    if kinds == {bool}:
        return values, "bool"
    if kinds == {int} and low >= -(2**63) and high < 2**63:
        return values, "int64"
    if kinds == {int} and low >= 0 and high < 2**64:
        return values, "uint64"
    if kinds <= {int, float} and max(-low, high) <= 2**53:
        return values, "float64"
    return [None if value is None else str(value) for value in values], "string"
