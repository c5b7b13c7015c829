"""Several tables that describe the same rows, joined on an id or by position."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.cells import listing, whole
from qrcaudit.data.readers.labels import key
from qrcaudit.data.readers.table import Column, Table, block_names


def renamed(table: Table, stem: str) -> Table:
    """A table whose columns have no names of their own, with them named after `stem`."""
    shape = next(iter(table.blocks.values()), (len(table.names),) if len(table.names) > 1 else ())
    columns = dict(zip(block_names(stem, shape), table.columns.values(), strict=True))
    return replace(table, columns=columns, header=True, blocks={stem: shape})


class Joined:
    """Columns of several tables, read in the row order of the first that has the id."""

    def __init__(
        self,
        tables: Sequence[Table],
        id: str | None,
        bare: Sequence[bool],
        within: str | None = None,
    ) -> None:
        """Ids may repeat between the values of the column `within`, as times do between series."""
        self._within = within
        self.warnings = [warning for table in tables for warning in table.warnings]
        self.ids: list[str] | None = None
        self.id_names: list[str] = []
        self._owners: dict[str, tuple[Table, Array]] = {}
        keyed = [id is not None and not alone for alone in bare] if len(tables) > 1 else [bool(id)]
        orders = self._align(tables, id or "", keyed)
        for table, order in zip(tables, orders, strict=True):
            for name in table.columns:
                self._add(table, order, name)
        columns: dict[str, Column] = {
            name: table.columns[name] for name, (table, _) in self._owners.items()
        }
        # For choosing columns only: its rows are not aligned.
        self.view = Table(
            " and ".join(table.source for table in tables),
            columns,
            len(orders[0]),
            header=tables[0].header,
            index=tuple(name for name, (table, _) in self._owners.items() if name in table.index),
            blocks={stem: shape for table in tables for stem, shape in table.blocks.items()},
        )

    def text(self, name: str) -> list[str]:
        table, order = self._owners[name]
        return _ordered(table.text(name), order)

    def written(self, name: str) -> list[str]:
        table, order = self._owners[name]
        return _ordered(table.written(name), order)

    def place(self, row: int, name: str) -> str:
        table, order = self._owners[name]
        return table.place(order[row], name)

    def lines(self, name: str) -> Array | None:
        """The lines of the rows in the file that has this column."""
        return self._owners[name][0].lines

    def numbers(self, names: Sequence[str], gaps: bool = False) -> Array:
        values = np.empty((len(names), self.view.rows))
        for position, name in enumerate(names):
            table, order = self._owners[name]
            values[position] = table.numbers([name], gaps)[order, 0]
        return values.T

    def _align(self, tables: Sequence[Table], id: str, keyed: list[bool]) -> list[Array]:
        if id and not any(keyed):
            keyed = [bool(table.find(id)) for table in tables]
            keyed[0] = keyed[0] or not any(keyed)
        ids = {at: self._ids(table, id) for at, table in enumerate(tables) if keyed[at]}
        lead = next(iter(ids), 0)
        self.ids = ids.get(lead)
        orders = []
        for at, table in enumerate(tables):
            if at in ids:
                orders.append(_match_ids(tables[lead], ids[lead], table, ids[at]))
                continue
            if table.rows != tables[lead].rows:
                raise InputError(
                    f"{tables[lead].source} has {tables[lead].rows:,} rows, but {table.source} "
                    f"has {table.rows:,}. Give each file the same rows, with an id column."
                )
            if at != lead:
                self.warnings.append(
                    f"{table.source} was joined to {tables[lead].source} by position, with no "
                    "id to confirm that their rows are in the same order."
                )
            orders.append(np.arange(table.rows))
        return orders

    def _ids(self, table: Table, id: str) -> list[str]:
        name = table.one(id)
        self.id_names.append(name)
        ids = [whole(value) for value in table.text(name)]
        if self._within:
            groups = table.text(self._within)
            ids = [f"{whole(group)} {value}" for group, value in zip(groups, ids, strict=True)]
        if repeated := [value for value, count in Counter(ids).items() if count > 1]:
            raise InputError(
                f"{table.source}: column {name!r} repeats the id(s) {listing(repeated)}. "
                "Give each row its own id."
            )
        return ids

    def _add(self, table: Table, order: Array, name: str) -> None:
        if name not in self._owners:
            self._owners[name] = table, order
            return
        if name in self.id_names or name in table.index:
            return
        first, first_order = self._owners[name]
        if name in first.index:
            self._owners[name] = table, order
            return
        here, there = table.written(name), first.written(name)
        for row, other in zip(order, first_order, strict=True):
            if here[row] != there[other] and key(here[row]) != key(there[other]):
                raise InputError(
                    f"{table.place(row, name)} is {here[row]!r}, but {first.place(other, name)} "
                    f"is {there[other]!r}. Join the files on an id column, or rename one column."
                )


def _ordered(values: list[str], order: Array) -> list[str]:
    return values if (np.diff(order) > 0).all() else [values[row] for row in order]


def _match_ids(lead: Table, wanted: list[str], table: Table, ids: list[str]) -> Array:
    """For each wanted id, its row in the table."""
    spell = whole
    if set(wanted) != set(ids):
        distinct = all(len(set(map(key, each))) == len(each) for each in (wanted, ids))
        spell = key if distinct else whole
    row_of = {spell(value): row for row, value in enumerate(ids)}
    known = set(map(spell, wanted))
    for absent, holder, other in (
        ([value for value in wanted if spell(value) not in row_of], lead, table),
        ([value for value in ids if spell(value) not in known], table, lead),
    ):
        if absent:
            raise InputError(
                f"The id(s) {listing(absent)} of {holder.source} are not in {other.source}. "
                "Give each file the same rows."
            )
    return np.array([row_of[spell(value)] for value in wanted])
