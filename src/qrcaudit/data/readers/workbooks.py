"""Spreadsheets: choosing the sheet, and checking its size before it is read."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from qrcaudit.core.errors import InputError, require
from qrcaudit.core.reading import tell, warn
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.arrays import ARCHIVE_DAMAGE
from qrcaudit.data.readers.cells import cell_text, listing
from qrcaudit.data.readers.layout import build_table
from qrcaudit.data.readers.sheet_marks import line_notes
from qrcaudit.data.readers.table import Table, fold
from qrcaudit.data.readers.text import open_file
from qrcaudit.data.readers.wishes import Wishes

_TOP_ROWS = 50
# A cell that closes at once has a style and no value, so it takes no room.
_CELL_ADDRESS = re.compile(
    rb'<(?:\w{1,9}:)?c [^<>]{0,80}?r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?=<[^/]|\s)'
)


def read_workbook(path: Path, wishes: Wishes) -> Table:
    calamine = require("python_calamine", "tables", "Reading a spreadsheet")
    with open_file(path, limits.WORKBOOK_BYTES) as file:
        try:
            if zipfile.is_zipfile(file):
                _check_workbook_size(path)
            file.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(file)
            visible = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.visible == calamine.SheetVisibleEnum.Visible
            ]
            names = [_named(path, book.sheet_names, wishes.sheet)] if wishes.sheet else visible
            sheets = [book.get_sheet_by_name(name) for name in names]
        except (calamine.CalamineError, *ARCHIVE_DAMAGE) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{path} is damaged, locked, or not a spreadsheet. Save it again as .xlsx or CSV."
            ) from error
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"{path} is empty. Give a table with at least one row of values.")
    sheet = sheets[0] if len(sheets) == 1 else _choose(path, sheets, wishes)
    limits.check_shape(path, sheet.height, sheet.width)
    tell(f"{path}: the sheet {sheet.name!r} is read.")
    if not wishes.sheet and (hidden := [name for name in book.sheet_names if name not in visible]):
        warn(f"{path}: the hidden sheet(s) {listing(hidden)} are not read.")
    notes = line_notes(path, sheet.name)
    rows = enumerate(sheet.to_python(), sheet.start[0] + 1)
    cells = ((line, list(map(cell_text, row))) for line, row in rows)
    table = build_table(str(path), cells, wishes=wishes)
    table = replace(table, line_notes=notes)
    if len(sheets) == 1:
        return table
    reason = "the one with the named columns" if wishes.columns else "the largest"
    note = f"{path} has {len(sheets)} sheets; only {reason}, {sheet.name!r}, was read."
    if not wishes.columns:  # no data set will carry the note
        warn(note)
    return replace(table, warnings=(note,))


def _named(path: Path, names: list[str], wanted: str) -> str:
    for name in names:
        if fold(name) == fold(wanted):
            return name
    raise InputError(
        f"{path} has no sheet {wanted!r}. Set data.sheet to one of {listing(names)}.", "data.sheet"
    )


def _choose(path: Path, sheets: list[Any], wishes: Wishes) -> Any:
    if not wishes.columns:
        return max(sheets, key=lambda sheet: sheet.height * sheet.width)
    # A sheet of one or two rows, or of one column, holds notes.
    tables = [sheet for sheet in sheets if sheet.height > 2 and sheet.width > 1] or sheets
    met = [wishes.met_by(_top_words(sheet)) for sheet in tables]
    best = [sheet for sheet, count in zip(tables, met, strict=True) if count == max(met)]
    if len(best) > 1:
        raise InputError(
            f"{path} has data in the sheets {listing(sheet.name for sheet in best)}. Choose one "
            "with data.sheet.",
            "data.sheet",
        )
    return best[0]


def _top_words(sheet: Any) -> Iterator[str]:
    rows = sheet.to_python(nrows=_TOP_ROWS)
    return (cell for row in rows for cell in row if isinstance(cell, str))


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
            tail = block[-256:]
