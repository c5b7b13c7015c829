"""Which of a circuit's parameters are data, and in which order the columns fill them."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.reading import tell, warn
from qrcaudit.hardware.circuits.draft import shown
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.columns import by_name, plain, warn_of_position, warn_of_units

SETTING = "quantum.params.inputs"
ARGUMENT = "the argument `order`"


def natural(name: str) -> list[Any]:
    """A sort key that puts x2 before x10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d{1,18})", name))]


def _stem(name: str) -> str:
    return re.sub(r"[\d ]+$", "", plain(name))


def chosen(names: Sequence[str], patterns: Any, key: str = SETTING) -> list[str]:
    """The parameters that names, vectors' names or patterns stand for, in the order given."""
    items = re.split(r",(?![^[]*])", patterns) if isinstance(patterns, str) else patterns
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise InputError(
            f'{key} must be a pattern such as "x*", or a list of names, not {patterns!r:.60}.', key
        )
    found: list[str] = []
    for item in map(str.strip, items):
        glob = item.replace("[", "[[]")
        matches = list(by_name(names, [item]).values()) if not {"*", "?"} & set(item) else []
        matches = matches or [name for name in names if fnmatchcase(name, glob)]
        matches = matches or [name for name in names if fnmatchcase(name.lstrip("_"), glob)]
        matches = matches or [
            name for name in names if _stem(name) == plain(item.removesuffix("[*]"))
        ]
        if not matches:
            hint = suggest(item, names) if names else "It has none."
            raise InputError(
                f"{key} names {item!r}, which is no parameter of the circuit. {hint}", key
            )
        found += sorted(matches, key=natural)
    if twice := [name for name, count in Counter(found).items() if count > 1]:
        raise InputError(f"{key} names {twice[0]!r} twice. Name each parameter once.", key)
    return found


def bound(
    circuit: Circuit,
    name: str,
    patterns: Any = None,
    columns: Sequence[str] = (),
    key: str = SETTING,
) -> Circuit:
    """The circuit with its inputs in the order of the data's columns. It says what it did.

    Columns that name all of the inputs settle the order. Otherwise `patterns` does, or the source.
    """
    if patterns is not None:
        circuit = circuit.with_inputs(chosen(circuit.inputs + circuit.weights, patterns, key))
    named = by_name(circuit.inputs, columns)
    if not circuit.inputs:
        tell(f"{name} takes no inputs, so each column of the data first rotates a qubit.")
    elif len(named) == len(columns) == len(circuit.inputs):
        order = tuple(named.values())
        circuit = circuit if order == circuit.inputs else circuit.with_inputs(order)
        tell(f"{name} takes its inputs from the columns of the same names: {shown(order)}.")
    else:
        tell(f"{name} takes the columns, in their order, as {shown(circuit.inputs)}.")
        warn_of_position(name, circuit.inputs, columns)
        if patterns is None:
            _warn_of_doubts(circuit, name, key)
    warn_of_units(name, circuit.inputs, columns)
    if circuit.weights:
        tell(
            f"{name} has {len(circuit.weights):,} weights ({shown(circuit.weights, 5)}), which "
            "each seed draws anew from 0 to 2π."
        )
    return circuit


def _warn_of_doubts(circuit: Circuit, name: str, key: str) -> None:
    families: dict[str, list[str]] = {}
    for each in circuit.inputs:
        families.setdefault(_stem(each), []).append(each)
    single = len(families) == len(circuit.inputs)
    for members in [list(circuit.inputs)] if single else families.values():
        if members != (ordered := sorted(members, key=natural)):
            warn(
                f"{name}: its inputs are bound in the order {shown(members)}, and not as "
                f"{shown(ordered, 5)}. To choose the order, list them in {key}."
            )
            break
    learned = [stem for stem in families if re.match(r"w$|weight|theta|θ|param|phi|φ|bias", stem)]
    if (
        len(families) > 1
        and not circuit.weights
        and (not single or 0 < len(learned) < len(families))
    ):
        sizes = shown(f"{len(members)} like {members[0]}" for members in families.values())
        warn(
            f"{name}: its parameters look like data and weights ({sizes}), but all are fed with "
            f'data. Name the data in {key}, as in "x*", and the others are drawn as weights.'
        )
