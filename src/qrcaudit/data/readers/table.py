"""A table's columns, chosen by name and read as numbers or as text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from math import prod

import numpy as np

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers import cells

# A typed array, or the cells as written, joined by NUL: a tenth of the memory of a list.
Column = Array | str

_POSITIONS = re.compile(r"(\d{1,9})\s*[-:]\s*(\d{1,9})")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    source: str
    columns: dict[str, Column]
    rows: int
    header: bool = True  # without one, the columns are named "1", "2"...
    index: tuple[str, ...] = ()  # columns that number the rows: selected only by exact name
    lines: Array | None = None  # each row's line in the file
    decimal_marks: frozenset[str] = frozenset()
    blocks: dict[str, tuple[int, ...]] = field(default_factory=dict)  # arrays' shapes, by key
    warnings: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row of units
    breaks: tuple[int, ...] = ()  # the lines of repeated headers and of remarks among the rows
    line_notes: dict[int, str] = field(default_factory=dict)  # why a line has a blank cell

    def __len__(self) -> int:
        return self.rows

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in self.index)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.columns:
            found.setdefault(fold(name), []).append(name)
        return found

    def select(self, patterns: str | Sequence[str]) -> list[str]:
        """The columns for names, globs or (with no header) positions, separated by commas."""
        chosen: dict[str, None] = {}
        for item in [patterns] if isinstance(patterns, str) else patterns:
            pieces = [item] if self.find(item) else filter(str.strip, item.split(","))
            for pattern in pieces:
                chosen.update(dict.fromkeys(self._match(pattern.strip())))
        if not chosen:
            raise InputError(f"{self.source}: no column was named. {suggest('', self.names)}")
        return list(chosen)

    def find(self, name: str) -> list[str]:
        """The columns of this name: the exact one, or else those in another letter case."""
        return [name] if name in self.columns else self._by_folded_name.get(fold(name), [])

    def _match(self, pattern: str) -> list[str]:
        # Shells on Windows pass the quotes of 'x*' along.
        found = self.find(pattern) or self._expand(cells.clean(pattern))
        if found:
            return found
        if not self.header:
            raise InputError(
                f"{self.source} has no header, so there is no column {pattern!r}. Give positions "
                f"from 1 to {len(self.names)}, such as 3, 1-4 or last, or add a header line."
            )
        near = get_close_matches(fold(pattern), self._by_folded_name, n=1)
        hint = f"Did you mean {self.find(near[0])[0]!r}?" if near else suggest("", self.names)
        raise InputError(f"{self.source} has no column that matches {pattern!r}. {hint}")

    def _expand(self, pattern: str) -> list[str]:
        if found := self.find(pattern):
            return found
        for key, shape in self.blocks.items():
            if fold(key) == fold(pattern):
                return block_names(key, shape)
        if not self.header:
            if pattern.lower() in ("last", "-1"):
                return [self.names[-1]]
            if (span := _POSITIONS.fullmatch(pattern)) and 0 < int(span[1]) <= int(span[2]):
                inside = int(span[2]) <= len(self.names)
                return list(self.names[int(span[1]) - 1 : int(span[2])]) if inside else []
        # Where case alone tells columns apart, as with input x0 and observable X0, it counts.
        cased = len(self._by_folded_name) < len(self.columns)
        for spell in (str, fold) if cased else (fold,):
            for glob in (spell(pattern), spell(pattern).replace("[", "[[]")):
                if found := [name for name in self.names if fnmatchcase(spell(name), glob)]:
                    return found
        return []

    def numbers(self, names: str | Sequence[str], gaps: bool = False) -> Array:
        """The named columns as a finite (rows, columns) float array. `gaps` allows NaN."""
        names = [names] if isinstance(names, str) else names
        values = np.empty((len(names), self.rows))
        for position, name in enumerate(names):
            values[position] = self._numbers(self.one(name), gaps)
        return values.T

    def text(self, name: str) -> list[str]:
        """A column as written, so that "0011" keeps its zeros. A missing value is an error."""
        name = self.one(name)
        values = self.written(name)
        for row, value in enumerate(values):
            if cells.is_missing(value):
                raise cells.missing_value(self.place(row, name))
        return values

    def written(self, name: str) -> list[str]:
        """A column as written, with its blanks."""
        column = self.columns[name]
        if isinstance(column, str):
            return cells.cleaned_cells(column)
        if column.dtype.kind == "f":
            return [cell.removesuffix(".0") for cell in column.astype(str).tolist()]
        return column.astype(str).tolist()

    def records(self) -> list[dict[str, float | str]]:
        """A dictionary for each row: numbers as floats, the rest as text, blanks left out.

        A row of units comes first, as in the file. An index that reads 0, 1, 2... is left out.
        """
        records: list[dict[str, float | str]] = [{} for _ in range(self.rows)]
        for name in self.columns:
            values = self.written(name)
            if name in self.index and values == list(map(str, range(self.rows))):
                continue
            marks = cells.decimal_marks(values) or self.decimal_marks
            for row, value in enumerate(values):
                if cells.is_number(value) and not re.fullmatch(r"0\d+", value):
                    records[row][name] = cells.to_number(value, marks, self._namer(name), row)
                elif not cells.is_missing(value):
                    records[row][name] = value
        return [{**self.units}, *records] if self.units else records

    def place(self, row: int, name: str) -> str:
        line = ""
        if self.lines is not None:
            note = self.line_notes.get(int(self.lines[row]))
            line = f" (line {self.lines[row]}{f', where {note}' if note else ''})"
        return f"{self.source}, row {row + 1}{line}, column {name!r}"

    def _namer(self, name: str) -> Callable[[int], str]:
        return lambda row: self.place(row, name)

    def one(self, name: str) -> str:
        """The single column that a name or a pattern stands for."""
        found = self._match(name)
        if len(found) > 1:
            raise InputError(
                f"{self.source}: {name!r} matches {cells.listing(found)}. Name one column."
            )
        return found[0]

    def _numbers(self, name: str, gaps: bool) -> Array:
        column = self.columns[name]
        convert = cells.to_numbers_with_gaps if gaps else cells.to_numbers
        if isinstance(column, str):
            return convert(column, self.decimal_marks, self._namer(name))
        if (
            column.dtype.kind in "biuf"
            and (~np.isinf(column) if gaps else np.isfinite(column)).all()
        ):
            return column
        return convert("\0".join(self.written(name)), frozenset("."), self._namer(name))


def fold(text: str) -> str:
    """The form in which two spellings of a name or a label are equal."""
    return unicodedata.normalize("NFC", " ".join(text.split())).casefold()


def block_names(key: str, shape: tuple[int, ...]) -> list[str]:
    """The columns of an array whose rows have this shape: x0, x1... or the key alone."""
    return [f"{key}{position}" for position in range(prod(shape))] if shape else [key]


def named_columns(source: str, pairs: Iterable[tuple[str, Column]]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for name, column in pairs:
        if name in columns:
            raise InputError(f"{source} has two columns named {name!r}. Rename one of them.")
        columns[name] = column
    return columns
