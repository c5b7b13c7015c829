"""Rows read straight from the pages of a damaged SQLite file.

SQLite gives up on a whole table, or the whole file, for one bad page above the rows. This reads
each leaf page by itself (https://www.sqlite.org/fileformat2.html, "B-tree Pages" and "Record
Format"). It trusts nothing: what it returns may be garbage, which the checksums then reject.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from qrcaudit.store.database import PAGE_BYTES

Row = tuple[str | bytes | None, ...]

_LEAF, _INTERIOR = 13, 5
_MOST_LOCAL = PAGE_BYTES - 35
_LEAST_LOCAL = (PAGE_BYTES - 12) * 32 // 255 - 23


class Pages:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = -(-file.seek(0, 2) // PAGE_BYTES)

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Every table's rows that can still be parsed, each with its row id."""
        for number in range(2, self._count + 1):
            page = self._page(number)
            for start in _cell_starts(page):
                with suppress(IndexError, ValueError):
                    yield self._cell(page, start)

    def last_row_id(self, root: int) -> int | None:
        """That of a table which was only appended to, or None where the way to it is damaged."""
        page = self._page(root)
        for _ in range(8):
            if page[0] == _INTERIOR:
                page = self._page(int.from_bytes(page[8:12]))
        starts = _cell_starts(page)
        if not starts or min(starts) != int.from_bytes(page[5:7]):
            return None
        try:
            return _varint(page, _varint(page, starts[-1])[1])[0]
        except IndexError:
            return None

    def _page(self, number: int) -> bytes:
        if not 1 <= number <= self._count:
            return bytes(PAGE_BYTES)
        self._file.seek((number - 1) * PAGE_BYTES)
        return self._file.read(PAGE_BYTES).ljust(PAGE_BYTES, b"\0")

    def _cell(self, page: bytes, start: int) -> tuple[int, Row]:
        size, start = _varint(page, start)
        row_id, start = _varint(page, start)
        if size <= _MOST_LOCAL:
            return row_id, _columns(page[start : start + size])
        local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % (PAGE_BYTES - 4)
        end = start + (local if local <= _MOST_LOCAL else _LEAST_LOCAL)
        payload, following, seen = bytearray(page[start:end]), page[end : end + 4], {bytes(4)}
        while len(payload) < size and following not in seen:
            seen.add(following)
            page = self._page(int.from_bytes(following))
            following = page[:4]
            payload += page[4:]
        return row_id, _columns(bytes(payload[:size]))


def _cell_starts(page: bytes) -> list[int]:
    count = int.from_bytes(page[3:5]) if page[0] == _LEAF else 0
    return [int.from_bytes(page[8 + 2 * i : 10 + 2 * i]) for i in range(min(count, 1000))]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for position in range(at, at + 8):
        value = value << 7 | data[position] & 127
        if data[position] < 128:
            return value, position + 1
    raise IndexError("no number in the store is this long")


def _columns(payload: bytes) -> Row:
    """The store's rows have at most three columns, each NULL, text or bytes."""
    end, at = _varint(payload, 0)
    columns: list[str | bytes | None] = []
    start = end
    while at < end:
        kind, at = _varint(payload, at)
        if 0 < kind < 12 or len(columns) == 3:
            raise ValueError("not a row of the store")
        value = payload[start : start + max(0, kind - 12) // 2]
        start += len(value)
        columns.append(None if kind == 0 else value.decode() if kind % 2 else value)
    return tuple(columns)
