"""What a sheet's values do not show: merged cells, hidden rows and formulas with no value."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from qrcaudit.core.reading import warn
from qrcaudit.data.readers.arrays import ARCHIVE_DAMAGE
from qrcaudit.data.readers.cells import listing

_HIDDEN = re.compile(rb'<row r="(\d{1,9})"[^<>]{0,200} hidden="(?:1|true)"')
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]{1,3}(\d{1,9}):[A-Z]{1,3}(\d{1,9}))"')
# A formula of the type "str" has been calculated, and gave empty text.
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]{1,3}(\d{1,9}))"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)'
    rb"(?:<v ?/>|<v></v>)?</c>"
)
_MOST_NOTES = 100_000


def line_notes(path: Path, sheet: str) -> dict[int, str]:
    """Why lines of an .xlsx sheet have blank cells. Hidden rows and formulas get a warning."""
    notes: dict[int, str] = {}
    hidden: set[int] = set()
    formulas: dict[str, int] = {}
    for block in _blocks(path, sheet):
        hidden.update(map(int, _HIDDEN.findall(block)))
        if b"<f" in block:
            formulas |= {cell.decode(): int(line) for cell, line in _UNCALCULATED.findall(block)}
        for span, first, last in _MERGED.findall(block):
            lines = range(int(first) + 1, int(last) + 1)[: _MOST_NOTES - len(notes)]
            note = f"the cells {span.decode()} are merged, so only the first has a value"
            notes |= dict.fromkeys(lines, note)
    if hidden:
        lines_shown = listing(map(str, sorted(hidden)))
        warn(f"{path}: the hidden line(s) {lines_shown} are read. Delete those that are not meant.")
    if formulas:
        warn(
            f"{path}: the formula(s) in {listing(formulas)} have no saved value, and are read as "
            "blank. Open the file in a spreadsheet program, and save it again."
        )
    return notes | {
        line: f"the formula in {cell} has no value until a spreadsheet program saves the file"
        for cell, line in formulas.items()
    }


def _blocks(path: Path, sheet: str) -> Iterator[bytes]:
    """The sheet's XML in overlapping pieces, or none for another kind of workbook."""
    unreadable = (KeyError, ElementTree.ParseError, *ARCHIVE_DAMAGE)
    with suppress(*unreadable), zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        fields = {item.get("name"): item.attrib for item in book.iterfind(".//{*}sheet")}[sheet]
        link = {key.rpartition("}")[2]: value for key, value in fields.items()}["id"]
        target = {item.get("Id"): item.get("Target", "") for item in links}[link]
        with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as file:
            tail = b""
            while block := file.read(1 << 20):
                yield tail + block
                tail = block[-8192:]
