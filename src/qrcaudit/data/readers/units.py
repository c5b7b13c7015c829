"""The units that a table states in the rows round its header."""

import re

from qrcaudit.data.readers.cells import is_missing

_UNIT = (
    r"[fpnuµμmkMG]?(?:s|secs?|Hz|m|V|eV|K|rad)|(?i:(?:pico|nano|micro|milli)?sec(?:ond)?s?|[mnu]s|"
    r"min|deg(?:rees?)?|rad(?:ians?)?|turns?|pi|percent|pct|ppm)|[%‰°π]"
)
_STATED = re.compile(rf"(?:.*(?:[(\[]|\bin ))?\s*({_UNIT})[\s)\]]*")
_NO_UNIT = ("-", "–", "—", "1")


def stated_units(rows: list[list[str]]) -> dict[int, str]:
    """Each column's unit, by position. In a row of units, an unfamiliar word is one too."""
    familiar: dict[int, str] = {}
    unfamiliar: dict[int, str] = {}
    for row in rows:
        cells = [row[0].lstrip("#/ "), *row[1:]]
        known = {at: m[1] for at, cell in enumerate(cells) if (m := _STATED.fullmatch(cell[-80:]))}
        words = {at: cell.strip("()[] ") for at, cell in enumerate(cells)}
        familiar |= known
        if any(words[at] == unit for at, unit in known.items()):
            unfamiliar |= {at: word for at, word in words.items() if not is_missing(word)}
    return {at: unit for at, unit in (unfamiliar | familiar).items() if unit not in _NO_UNIT}


def are_units(cells: list[str]) -> bool:
    filled = [cell.strip("()[] ") for cell in cells if cell and cell not in _NO_UNIT]
    return 2 * sum(bool(re.fullmatch(_UNIT, cell)) for cell in filled) >= len(filled)
