"""The circuit by which a device reads one step: the latest few steps, from |0...0>."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.circuit import blocks
from qrcaudit.quantum.circuit.circuit import MAX_GATES, MAX_INPUTS, Circuit, input_names
from qrcaudit.quantum.circuit.expressions import substituted
from qrcaudit.quantum.circuit.gates import Gate


def rewind_of(reservoir: Any) -> int:
    """The steps of each circuit, for a reservoir whose reading can be written out."""
    if reservoir.measurement != "rewind":
        reason = {"online": "measures weakly", "restart": "needs a longer circuit for each step"}
        raise InputError(
            f"measurement = {reservoir.measurement!r} {reason[reservoir.measurement]}, which "
            'cannot be written out. Set measurement = "rewind" in quantum.params, with the '
            "number of steps that a circuit runs, such as rewind = 10."
        )
    if not reservoir._engines[0].kind.exact:
        raise InputError(
            f"engine = {reservoir.engine!r} only imitates what a device would run. Remove it."
        )
    return int(reservoir.rewind)


def rewound(step: Circuit, count: int, last: Circuit | None = None) -> Circuit:
    """The steps, oldest first, with resets between them. Each has inputs of its own.

    `last` takes the place of the step that is read, if that is read before its end.
    """
    resets, width = [blocks.reset(qubit) for qubit in step.resets], len(step.inputs)
    check_size(count * (len(step.gates) + len(resets)), count * width)
    layers: list[Sequence[Gate]] = []
    for number, each in enumerate([*[step] * (count - 1), last or step]):
        own = [("input", number * width + k) for k in range(width)]
        first, *later = (
            [replace(g, parameters=tuple(substituted(a, own) for a in g.parameters)) for g in layer]
            for layer in each.layers()
        )
        layers += [resets * bool(number) + first, *later]
    gates = tuple(gate for layer in layers for gate in layer)
    ends = tuple(accumulate(map(len, layers)))
    return Circuit(step.qubits, input_names(count * width), gates, ends)


def check_size(gates: int, angles: int) -> None:
    if gates > MAX_GATES or angles > MAX_INPUTS:
        raise InputError(
            f"a rewound circuit would have {gates:,} gates and {angles:,} angles, and the limits "
            f"are {MAX_GATES:,} and {MAX_INPUTS:,}. Shorten the rewind, or the step."
        )
