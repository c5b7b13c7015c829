"""Checks on a model's settings and search space, as a study states them."""

import json
from collections.abc import Collection
from typing import Any

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Settings, Space
from qrcaudit.core.words import spelled

_RANGES = ("log", "linear", "int", "log-int")


def known_names(values: Settings, known: Collection[str], where: str) -> Settings:
    """The values under the model's own spelling of their names."""
    renamed: Settings = {}
    for key, value in values.items():
        name = key if key in known else {spelled(each): each for each in known}.get(spelled(key))
        if name is None:
            raise InputError(f"unknown key {where}.{key}. {suggest(key, known)}")
        if name in renamed:
            raise InputError(f"{where}.{name} is given twice, in different spellings; keep one.")
        try:
            if type(value) not in (int, float, str):
                json.dumps(value)
        except TypeError:
            raise InputError(
                f"{where}.{key} must be a number, text, a list or a table, not {value!r:.60}."
            ) from None
        renamed[name] = value
    return renamed


def search_space(tune: Settings, known: Collection[str], where: str) -> Space:
    ranges = known_names(tune, known, where)
    return {name: _range(given, f"{where}.{name}") for name, given in ranges.items()}


def _range(given: Any, where: str) -> dict[str, list[Any]]:
    if not isinstance(given, dict) or len(given) != 1:
        raise InputError(
            f"{where} must be a range, such as {{ log = [0.1, 10.0] }}, {{ linear = [0, 1] }}, "
            f"{{ int = [1, 8] }} or {{ choice = [1, 2] }}, not {given!r:.60}."
        )
    ((kind, values),) = known_names(given, (*_RANGES, "choice"), where).items()
    if not isinstance(values, list) or not values:
        raise InputError(f"{where}.{kind} must be a list of values, not {values!r:.60}.")
    if kind == "choice":
        return {kind: values}
    allowed = (int,) if kind.endswith("int") else (int, float)
    numbers = len(values) == 2 and all(type(value) in allowed for value in values)
    if not numbers or values[0] >= values[1] or (kind.startswith("log") and values[0] <= 0):
        what = {"log": "positive numbers", "linear": "numbers", "int": "whole numbers"}.get(
            kind, "positive whole numbers"
        )
        raise InputError(
            f"{where}.{kind} must be two {what}, the smaller first, not {values!r:.60}."
        )
    return {kind: values if kind.endswith("int") else [float(value) for value in values]}


def refuse_overlap(parts: dict[str, Collection[str]]) -> None:
    """A setting is fixed, or an axis of the grid, or tuned: never two of these."""
    seen: dict[str, str] = {}
    for where, names in parts.items():
        for name in names:
            if seen.setdefault(name, where) != where:
                raise InputError(f"{name} is in both {seen[name]} and {where}. Keep it in one.")


def corners(space: Space) -> list[Settings]:
    """A few settings that between them touch both ends of each range, and every choice."""
    values = {name: next(iter(given.values())) for name, given in space.items()}
    count = max(map(len, values.values()), default=1)
    return [{name: v[min(i, len(v) - 1)] for name, v in values.items()} for i in range(count)]
