"""The brief statement of how a data set was read."""

import re
from collections.abc import Sequence
from itertools import groupby

from qrcaudit.data.readers.cells import shorten

_NUMBERED = re.compile(r"(.*?)(\d{1,9})(\D*)")
_MOST_SHOWN = 12


def compact(names: Sequence[str]) -> str:
    """Names with their runs shortened, as in "x0 to x7, age"."""

    def run(item: tuple[int, str]) -> object:
        match = _NUMBERED.fullmatch(item[1])
        return (match[1], int(match[2]) - item[0], match[3]) if match else item

    parts = []
    for _, items in groupby(enumerate(names), run):
        found = [shorten(name) for _, name in items]
        parts += [f"{found[0]} to {found[-1]}"] if len(found) > 2 else found
    return abridged(parts)


def abridged(parts: Sequence[str]) -> str:
    if len(parts) <= _MOST_SHOWN:
        return ", ".join(parts)
    return f"{', '.join(parts[:8])}, {len(parts) - 11:,} more, {', '.join(parts[-3:])}"


def strangers(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Columns that a glob took in beside numbered ones, as q* takes "quality" beside q0."""
    globs = [piece.strip(" '\"") for item in patterns for piece in item.split(",")]
    found = []
    for stem in {glob[:-1].casefold() for glob in globs if glob.endswith("*")}:
        rests = {name: name[len(stem) :] for name in names if name.casefold().startswith(stem)}
        shapes = {name: re.sub(r"\d+", "0", rest) for name, rest in rests.items()}
        plain = {name for name, shape in shapes.items() if re.fullmatch(r"[\W_0]*0[\W_]*", shape)}
        if plain:
            # Pauli strings, as in z0z1 or zz01, belong with z0.
            odd = (name for name in rests if name not in plain and name not in globs)
            found += [name for name in odd if not re.fullmatch(r"(?i)[xyz\W_\d]+", rests[name])]
    return found
