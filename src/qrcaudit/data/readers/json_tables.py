"""JSON as rows of cells: each orient that pandas writes, lists of columns, and JSON lines."""

import json
import re
from typing import Any

from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import warn
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.cells import cell_text, listing
from qrcaudit.data.readers.delimited import Row
from qrcaudit.data.readers.table import block_names
from qrcaudit.data.readers.wishes import Wishes

JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{\]])')


def json_rows(text: str, source: str, wishes: Wishes) -> list[Row]:
    limits.check_bytes(source, len(text), limits.JSON_BYTES)
    try:
        try:
            content = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            content = [json.loads(line) for line in text.split("\n") if line.strip()]
        rows = _grid(content, source, wishes)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON ({error}). Save it again.") from error
    return [(line, list(map(cell_text, row))) for line, row in enumerate(rows, 1)]


def _all(values: Any, kind: type) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _grid(content: Any, source: str, wishes: Wishes) -> list[list[Any]]:
    if isinstance(content, list) and _all(content, list):
        return content
    if isinstance(content, list) and _all(content, dict):
        return _of_records(content, source)
    if isinstance(content, dict):
        data, names = content.get("data"), content.get("columns")
        if isinstance(names, list) and isinstance(data, list) and _all(data, list):
            index = content.get("index")
            if isinstance(index, list) and len(index) == len(data):
                return [["", *names], *([key, *row] for key, row in zip(index, data, strict=True))]
            return [names, *data]
        if _all(content.values(), dict):
            return _of_records(_nested_records(content, wishes), source)
        lists = {key: value for key, value in content.items() if isinstance(value, list)}
        rows = max(map(len, lists.values()), default=0)
        columns = {key: value for key, value in lists.items() if len(value) == rows}
        if others := [key for key in content if key not in columns and key != "schema"]:
            warn(f"{source}: {listing(others)} left out, for not having {rows:,} rows.")
        if len(columns) == 1 and _all(only := next(iter(columns.values())), dict):
            return _of_records(only, source)
        if rows:
            samples = zip(*columns.values(), strict=True)
            return _of_records([dict(zip(columns, row, strict=True)) for row in samples], source)
    raise InputError(
        f"{source} holds no table. Write a list with an object for each row, as pandas does with "
        'to_json(orient="records").'
    )


def _nested_records(content: dict[str, dict[str, Any]], wishes: Wishes) -> list[dict[str, Any]]:
    """The rows of an object of objects, whose outer keys name either the columns or the rows."""
    inner = next(iter(content.values()))
    as_rows, as_columns = (
        (wishes.met_by(names), not all(map(str.isdecimal, names))) for names in (inner, content)
    )
    if as_rows > as_columns:
        return [{"": key, **record} for key, record in content.items()]
    keys = dict.fromkeys(key for column in content.values() for key in column)
    limits.check_shape("The JSON table", len(keys), len(content))
    return [{"": key} | {name: column.get(key) for name, column in content.items()} for key in keys]


def _of_records(records: list[dict[str, Any]], source: str) -> list[list[Any]]:
    records = [_flat(record) for record in records]
    names = list(dict.fromkeys(name for record in records for name in record))
    limits.check_shape(source, len(records), len(names))
    return [list(names), *([record.get(name) for name in names] for record in records)]


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """A list under "x" becomes x0, x1..., and an object under it x.a, x.b..."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, list):
            cells = _flat(dict(zip(block_names(key, (len(value),)), value, strict=True)))
        elif isinstance(value, dict):
            cells = _flat({f"{key}.{name}": item for name, item in value.items()})
        else:
            cells = {key: value}
        if twice := flat.keys() & cells.keys():
            raise ValueError(f"two values would be named {min(twice)!r}")
        flat |= cells
    return flat
