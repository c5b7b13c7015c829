"""Which input of a circuit a column's name stands for, and in which unit."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from qrcaudit.core.reading import warn

_RADIANS = {
    r"rads?|radians?": 1.0,
    r"degs?|degrees?|[°º]": math.pi / 180,
    r"mrad": 1e-3,
    r"turns?|2 ?(?:pi|π)": math.tau,
    r"(?:pi|π)(?: ?rad)?": math.pi,
}
_KNOWN = "|".join(_RADIANS)
# Anything in brackets but an index, or a known unit after a separator.
_UNIT = re.compile(
    rf"(?i)(?<=\S)(?:\s*[(\[{{](?:in )?(?!\s*\d+\s*[)\]}}])([^()\[\]{{}}]{{1,30}})[)\]}}]"
    rf"|(?:[\s_/,.-]{{1,3}}(?:in[ _])?|(?<=\d)(?!pi|π)|(?=[°º]))({_KNOWN}))\s*$"
)
OTHER_THAN_RADIANS = re.compile(r"(?i)(?<![^\W\d_])(degs?|degrees?|mrad|turns|pi|π)\b|[°º]")


def plain(name: str) -> str:
    """One spelling for x[3], x_003, X3 and Qiskit's exported _x_3_."""
    return " ".join(
        part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", name.casefold())
    )


def split_unit(column: str) -> tuple[str, str]:
    """The name and the unit in "a (rad)", "a/deg" or "a_deg". With no unit, the second is ""."""
    found = _UNIT.search(column)
    return (column[: found.start()], (found[1] or found[2]).strip()) if found else (column, "")


def radians_in(unit: str) -> float | None:
    """None if it is no unit of angle that is known."""
    return next((size for key, size in _RADIANS.items() if re.fullmatch(key, unit, re.I)), None)


def by_name(inputs: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """The input that each column names, for the columns that name one."""
    spellings = Counter(map(plain, inputs))
    loose = {plain(name): name for name in inputs if spellings[plain(name)] == 1}
    exact, found, taken = set(inputs), {}, set[str]()
    bare = [split_unit(column)[0] for column in columns]
    # The closest spelling takes an input first.
    for names in (columns, bare):
        for strict in (True, False):
            for column, written in zip(columns, names, strict=True):
                name = written if strict else loose.get(plain(written), "")
                if name in exact and name not in taken and column not in found:
                    found[column] = name
                    taken.add(name)
    return {column: found[column] for column in columns if column in found}


def warn_of_position(name: str, inputs: Sequence[str], columns: Sequence[str]) -> None:
    """For columns that are bound in their order, although some of them name inputs."""
    named, pairs = by_name(inputs, columns), zip(columns, inputs, strict=False)
    if named and (astray := [(c, given) for c, given in pairs if named.get(c) != given]):
        warn(
            f"{name}: the column {astray[0][0]!r} goes to the input {astray[0][1]!r}, by its "
            "position. Columns are bound by name only if they name all of the inputs."
        )


def warn_of_units(name: str, inputs: Sequence[str], columns: Sequence[str]) -> None:
    """For columns that are not converted. An input that bears the unit itself expects it."""
    own = set(map(plain, inputs))
    for column in columns:
        if radians_in(split_unit(column)[1]) not in (None, 1.0) and plain(column) not in own:
            warn(
                f"{name}: the column {column!r} is not converted to radians. Convert it yourself, "
                "unless input_scale rescales the inputs."
            )
            return
