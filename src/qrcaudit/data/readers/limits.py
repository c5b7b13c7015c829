"""The largest inputs that the readers accept. Anything past them is refused before it is built."""

from qrcaudit.core.errors import InputError
from qrcaudit.core.machine import show_bytes

TEXT_BYTES = 1_000_000_000  # a CSV, TSV or TXT file
JSON_BYTES = 200_000_000  # a JSON table, which takes many times its size in memory
WORKBOOK_BYTES = 500_000_000  # a spreadsheet, once unpacked
ARRAY_BYTES = 2_000_000_000  # the decoded content of an array, Parquet or image source
COLUMNS = 100_000
CELLS = 100_000_000  # rows times columns of a table
CLASSES = 1_000
STEPS_A_ROW = 20  # the steps of a time series, with its gaps, for each of its rows
IMAGE_PIXELS = 25_000_000  # one image


def check_bytes(source: object, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{source} is too large: it holds at least {show_bytes(size)}, and the limit is "
            f"{show_bytes(limit)}. Keep only the part that you need."
        )


def check_shape(source: object, rows: int, columns: int) -> None:
    if columns > COLUMNS or rows * columns > CELLS:
        raise InputError(
            f"{source} is too large: it has {rows:,} rows of {columns:,} columns, and the limits "
            f"are {COLUMNS:,} columns and {CELLS:,} cells. Keep only the part that you need."
        )
