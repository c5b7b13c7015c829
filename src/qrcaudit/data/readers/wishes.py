"""What a study says of its tables, which settles what a file alone leaves open."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property

from qrcaudit.data.readers.cells import clean
from qrcaudit.data.readers.table import fold

_POSITION = re.compile(r"[\d\s:*-]*|last")


@dataclass(frozen=True)
class Wishes:
    columns: tuple[str, ...] = ()  # names and globs, which may be joined by commas
    sheet: str | None = None
    encoding: str | None = None

    @cached_property
    def _globs(self) -> list[re.Pattern[str]]:
        pieces = {fold(clean(piece)) for item in self.columns for piece in item.split(",")}
        names = (piece for piece in pieces if not _POSITION.fullmatch(piece))
        return [re.compile(f"{re.escape(name)}$|{translate(name)}") for name in names]

    def met_by(self, cells: Iterable[str]) -> int:
        """How many of the names and globs match one of the cells."""
        names = {fold(cell) for cell in cells}
        return sum(any(map(glob.match, names)) for glob in self._globs)


NO_WISHES = Wishes()
