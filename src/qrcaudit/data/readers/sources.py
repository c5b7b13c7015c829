"""Reading one part of a user's data, by the kind of its files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import tell, warn
from qrcaudit.data.readers import binary
from qrcaudit.data.readers.arrays import as_inputs, read_arrays
from qrcaudit.data.readers.cells import listing
from qrcaudit.data.readers.joins import Joined, renamed
from qrcaudit.data.readers.labels import TRAIN, part_named
from qrcaudit.data.readers.layout import ID_NAME
from qrcaudit.data.readers.roles import Roles, read_roles
from qrcaudit.data.readers.samples import Samples, in_part
from qrcaudit.data.readers.table import Table, block_names, fold
from qrcaudit.data.readers.tables import read_table, table_of_arrays
from qrcaudit.data.readers.targets import Kind, label_texts
from qrcaudit.data.readers.text import EncodingError
from qrcaudit.data.readers.wishes import Wishes

_IDX_NAME = re.compile(r"idx\d?([._-]|$)|ubyte", re.IGNORECASE)
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".npy", ".npz", ".xlsx", ".parquet", ".json")
_ARRAY_PAIRS = ({"x", "y"}, {"images", "labels"})


class Reader:
    """Reads the training files first, then any test files in the same way."""

    def __init__(self, roles: Roles, wishes: Wishes, kind: Kind | None) -> None:
        self._roles = roles
        self._wishes = replace(wishes, columns=roles.sought())
        self._target = kind
        self._training: Samples | None = None
        self._stems: list[tuple[str, int] | None] = []  # of the training files without names

    def read(self, paths: list[Path], labels: Path | None = None) -> list[Samples]:
        kinds = {_kind(path) for path in paths}
        if len(kinds) > 1:
            raise InputError(
                f"{', '.join(map(str, paths))} are of different kinds. List tables alone, or "
                "images alone."
            )
        if kinds == {"table"}:
            return self._read_tables(paths, labels)
        for role, value in vars(self._roles).items():
            if value and not self._training:
                key = f"data.{role}"
                raise InputError(f"{paths[0]} holds images, not columns. Leave {key} out.", key)
        if labels and (kinds != {"idx"} or len(paths) > 1):
            raise InputError(f"{labels} is not needed: {paths[0]} has labels. Leave labels out.")
        return [self._remember(self._read_images(path, labels)) for path in paths]

    def _table(self, path: Path) -> Table:
        try:
            return read_table(path, self._wishes)
        except EncodingError as error:
            raise InputError(
                f"{error} Or name its encoding with data.encoding, such as cp932 for Shift-JIS.",
                "data.encoding",
            ) from error

    def _remember(self, samples: Samples) -> Samples:
        self._training = self._training or samples
        return samples

    def _read_images(self, path: Path, labels: Path | None) -> Samples:
        if _kind(path) == "folder":
            from qrcaudit.data.readers.images import read_image_folder

            shape = self._training.x.shape[1:] if self._training else ()
            return read_image_folder(path, shape if len(shape) > 1 else None)
        if _kind(path) == "cifar":
            return self._of_arrays(str(path), *binary.read_cifar(path))
        x, labels = binary.read_idx(path), labels or _idx_labels(path)
        if _kind(labels) == "idx":
            return self._of_arrays(f"{path} with {labels}", x, binary.read_idx(labels))
        table = self._table(labels)
        return self._of_arrays(
            f"{path} with {labels}", x, np.array(table.written(_label_column(table)))
        )

    def _read_tables(self, paths: list[Path], labels: Path | None) -> list[Samples]:
        if len(paths) == 1 and not labels and paths[0].suffix.lower() == ".npz":
            return self._read_npz(paths[0])
        paths = [*paths, labels] if labels else paths
        tables = [self._table(path) for path in paths]
        bare = [_is_bare(path, table) for path, table in zip(paths, tables, strict=True)]
        if not self._training:
            self._stems = [
                (path.stem, len(table.names)) if alone else None
                for path, table, alone in zip(paths, tables, bare, strict=True)
            ]
        for at, path in enumerate(paths):
            if bare[at] and (len(paths) > 1 or tables[at].header):
                tables[at] = renamed(tables[at], self._stem(at, path, tables[at]))
        if labels and not self._roles.label:
            self._roles = replace(self._roles, label=self._label_columns(tables[-1], bare[-1]))
        return [self._read_columns(tables, bare)]

    def _label_columns(self, table: Table, bare: bool) -> str | tuple[str, ...]:
        if bare and len(table.names) > 1:
            return table.names
        keys = (self._roles.id, self._roles.time, self._roles.group)
        return _label_column(table, [name for key in keys if key for name in table.find(key)])

    def _stem(self, at: int, path: Path, table: Table) -> str:
        """x_test.npy takes the column names of x_train.npy, or of the file in its place."""
        known = [stem for stem in self._stems if stem]
        alike = [stem for stem in known if stem[0] == path.stem] or [
            stem for stem in known if _part_of_key(stem[0])[0] == _part_of_key(path.stem)[0]
        ]
        match = alike[0] if alike else self._stems[at] if at < len(self._stems) else None
        if match and match[1] != len(table.names):
            raise InputError(
                f"{path} has {len(table.names):,} columns, but {match[0]} has {match[1]:,}. "
                "Give every part the same columns, in files listed in the same order."
            )
        return match[0] if match else path.stem

    def _read_columns(self, tables: list[Table], bare: list[bool]) -> Samples:
        roles = self._roles.like(self._training) if self._training else self._roles
        within = roles.group if roles.time and fold(roles.time) == fold(roles.id or "") else None
        joined = Joined(tables, roles.id, bare, within)
        return self._remember(read_roles(joined, roles, self._target))

    def _read_npz(self, path: Path) -> list[Samples]:
        """Keys such as x_train and y_test make a table for each part."""
        arrays = read_arrays(path)
        by_word: dict[str, dict[str, Array]] = {}
        for key, array in arrays.items():
            name, word = _part_of_key(key)
            if word and name:
                by_word.setdefault(word, {})[name] = array
        if all(len(named) < 2 for named in by_word.values()):
            by_word = {"train": arrays}
        elif unsplit := [key for key in arrays if not all(_part_of_key(key))]:
            warn(f"{path}: {listing(unsplit)} left out, for naming neither train nor test.")
        found = []
        for word in sorted(by_word, key=lambda word: (part_named(word), word)):
            source = f"{path} ({word})" if len(by_word) > 1 else str(path)
            samples = self._read_keys(source, by_word[word])
            if len(by_word) > 1:
                samples = replace(samples, parts=in_part(part_named(word) or TRAIN, len(samples.x)))
            found.append(samples)
        return found

    def _of_arrays(self, source: str, x: Array, y: Array) -> Samples:
        samples = _samples_of(source, x, y, self._target)
        tell(f"{source}: {len(x):,} samples of shape {samples.x.shape[1:]}.")
        return samples

    def _read_keys(self, source: str, arrays: dict[str, Array]) -> Samples:
        folded = {fold(key): array for key, array in arrays.items()}
        if set(folded) in _ARRAY_PAIRS and self._roles in (Roles(), Roles(label=max(folded))):
            # Images stay in their own shape and type, at an eighth of a table's memory.
            return self._remember(self._of_arrays(source, folded[min(folded)], folded[max(folded)]))
        return self._read_columns([table_of_arrays(source, arrays)], [False])


def _kind(path: Path) -> str:
    if path.is_dir():
        return "folder"
    if _IDX_NAME.search(path.name) and path.suffix.lower() not in _TABLE_SUFFIXES:
        return "idx"
    return "cifar" if path.suffix.lower() == ".bin" else "table"


def _is_bare(path: Path, table: Table) -> bool:
    return not table.header or (path.suffix.lower() == ".npy" and bool(table.blocks))


def _part_of_key(key: str) -> tuple[str, str]:
    """The name and the part in a key like x_train or train-x. The part may be empty."""
    words = re.split(r"[_ .-]", key)
    for at in (-1, 0):
        if part_named(words[at]) is not None:
            word = words.pop(at)
            return "_".join(words), word.casefold()
    return key, ""


def _label_column(table: Table, keys: Sequence[str] = ()) -> str:
    names = [n for n in table.names if n not in keys and not ID_NAME.fullmatch(fold(n))]
    if len(names) != 1:
        raise InputError(f"{table.source} has {len(names)} columns. Keep the labels alone in it.")
    return names[0]


def _idx_labels(path: Path) -> Path:
    name = path.name.replace("images", "labels").replace("idx3", "idx1")
    for spelling in (name, f"{name}.gz", name.removesuffix(".gz")):
        if "images" in path.name and path.with_name(spelling).is_file():
            return path.with_name(spelling)
    raise InputError(
        f"{path} has no labels beside it. Name their file with labels, or name the two files "
        "like train-images-idx3-ubyte and train-labels-idx1-ubyte."
    )


def _samples_of(source: str, x: Array, y: Array, kind: Kind | None) -> Samples:
    x = as_inputs(x, source)
    wide = kind != "values" and y.ndim == 2 and y.shape[1] > 1
    if wide and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        y = y.argmax(axis=1)
    if not y.ndim or not y.size or (y.ndim > 2 and y.size != len(y)):
        raise InputError(f"{source}: the labels have the shape {y.shape}. Give one for each row.")
    table = table_of_arrays(source, {"label": y.ravel() if y.size == len(y) else y})
    joined = Joined([table], None, [False])
    return Samples(
        source,
        x,
        None if kind == "values" else label_texts(joined, table.names, False),
        in_part(TRAIN, len(x)),
        input_names=() if x.ndim > 2 else tuple(block_names("x", x.shape[1:])),
        table=joined,
        label_names=table.names,
    )
