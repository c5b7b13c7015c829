"""The gates of a circuit, and the standard gate sets written in terms of them.

A `Gate` is one of a few primitives under any number of controls:

    rx, ry, rz, rzz (a) = exp(-i a P / 2)        p(a) = diag(1, e^{ia})        x, y, z, h
    u(θ, φ, λ) = p(φ) ry(θ) p(λ)                 gphase(a) = e^{ia}

Matrices, noise channels and evolutions are gates too, with a `table`: see `blocks`.

Global phases are Qiskit's, and are kept, since a control turns them into relative ones.

An `Operation` is what the circuit's author thinks of as one gate: the primitives that are
kept or dropped together.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import pi
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit.expressions import Expression, combine, evaluate, scaled


@dataclass(frozen=True, slots=True)
class Gate:
    name: str
    qubits: tuple[int, ...]  # the controls come first
    parameters: tuple[Expression, ...] = ()
    controls: tuple[int, ...] = ()  # the value, 0 or 1, that each control waits for
    entangler: bool = False  # it is, or is part of, an operation on several qubits
    table: tuple[Any, ...] = ()  # what defines a block

    @property
    def is_channel(self) -> bool:
        return self.name == "kraus"

    @property
    def varies(self) -> bool:
        return any(isinstance(parameter, tuple) for parameter in self.parameters)


Operation = tuple[Gate, ...]
BARRIER: Operation = ()

# name: (parameters, qubits)
PRIMITIVES = {
    **dict.fromkeys(("x", "y", "z", "h"), (0, 1)),
    **dict.fromkeys(("rx", "ry", "rz", "p"), (1, 1)),
    "u": (3, 1),
    "rzz": (1, 2),
    "gphase": (1, 0),
}
_FIXED = {
    "x": np.array([[0, 1], [1, 0]], dtype=complex),
    "y": np.array([[0, -1j], [1j, 0]]),
    "z": np.array([[1, 0], [0, -1]], dtype=complex),
    "h": np.array([[1, 1], [1, -1]], dtype=complex) / np.sqrt(2),
}
_ALIASES = {
    **{"U": "u", "u3": "u", "u1": "p", "phase": "p", "CX": "cx", "cnot": "cx", "cphase": "cp"},
    **{"cu1": "cp", "rc3x": "rcccx", "c3sqrtx": "c3sx", "toffoli": "ccx", "ccnot": "ccx"},
    **{"i": "id", "si": "sdg", "ti": "tdg", "v": "sx", "vi": "sxdg", "phaseshift": "p"},
    **{"xx": "rxx", "yy": "ryy", "zz": "rzz", "cphaseshift": "cp"},
}
# name: (the gate that is controlled, the number of controls)
_CONTROLLED = {
    **{f"c{base}": (base, 1) for base in ("x", "y", "z", "h", "p", "rx", "ry", "rz", "u3")},
    **{f"c{base}": (base, 1) for base in ("s", "sdg", "sx", "swap")},
    **{"ccx": ("x", 2), "ccz": ("z", 2), "c3x": ("x", 3), "c4x": ("x", 4), "c3sx": ("sx", 3)},
}


def _steps(text: str) -> list[tuple[Any, ...]]:
    """Gates without parameters, written as "h 0; cx 0 1"."""
    return [(name, map(int, rest)) for name, *rest in map(str.split, text.split(";"))]


def _exchange(sign: int, angle: Expression, phase: Expression) -> list[tuple[Any, ...]]:
    """Qiskit's xx_plus_yy (sign 1) and xx_minus_yy (sign -1)."""
    qubit = [0 if sign > 0 else 1]
    return [
        ("rz", qubit, scaled(phase, sign)),
        ("rxx", [0, 1], scaled(angle, 0.5)),
        ("ryy", [0, 1], scaled(angle, sign / 2)),
        ("rz", qubit, scaled(phase, -sign)),
    ]


def _corner(first: int, second: int) -> Callable[..., list[tuple[Any, ...]]]:
    """A phase on one basis state of two qubits."""
    flips = [("x", [qubit]) for qubit, bit in enumerate((first, second)) if not bit]
    return lambda a: [*flips, ("cp", [0, 1], a), *flips]


def _molmer_sorensen(a: Expression, b: Expression, angle: Expression) -> list[tuple[Any, ...]]:
    before = [("rz", [0], scaled(a, -1.0)), ("rz", [1], scaled(b, -1.0))]
    return [*before, ("rxx", [0, 1], angle), ("rz", [0], a), ("rz", [1], b)]


# name: (parameters, qubits, the steps as (name, qubits, *parameters))
_COMPOSITES: dict[str, tuple[int, int, Callable[..., list[tuple[Any, ...]]]]] = {
    "id": (0, 1, lambda: [("gphase", [], 0.0)]),
    "u0": (1, 1, lambda _: [("gphase", [], 0.0)]),
    "s": (0, 1, lambda: [("p", [0], pi / 2)]),
    "sdg": (0, 1, lambda: [("p", [0], -pi / 2)]),
    "t": (0, 1, lambda: [("p", [0], pi / 4)]),
    "tdg": (0, 1, lambda: [("p", [0], -pi / 4)]),
    "sx": (0, 1, lambda: [("rx", [0], pi / 2), ("gphase", [], pi / 4)]),
    "sxdg": (0, 1, lambda: [("rx", [0], -pi / 2), ("gphase", [], -pi / 4)]),
    "u2": (2, 1, lambda a, b: [("u", [0], pi / 2, a, b)]),
    "r": (2, 1, lambda a, b: [("u", [0], a, combine("-", b, pi / 2), combine("-", pi / 2, b))]),
    "cu": (4, 2, lambda a, b, c, d: [("p", [0], d), ("cu3", [0, 1], a, b, c)]),
    "swap": (0, 2, lambda: _steps("cx 0 1; cx 1 0; cx 0 1")),
    "dcx": (0, 2, lambda: _steps("cx 0 1; cx 1 0")),
    "iswap": (0, 2, lambda: _steps("s 0; s 1; cz 0 1; swap 0 1")),
    "ecr": (0, 2, lambda: [("rzx", [0, 1], pi / 2), ("x", [0])]),
    "rxx": (1, 2, lambda a: [("h", [0]), ("rzx", [0, 1], a), ("h", [0])]),
    "rzx": (1, 2, lambda a: [("h", [1]), ("rzz", [0, 1], a), ("h", [1])]),
    "ryy": (1, 2, lambda a: [*_steps("sdg 0; sdg 1"), ("rxx", [0, 1], a), *_steps("s 0; s 1")]),
    "xx_plus_yy": (2, 2, lambda a, b: _exchange(1, a, b)),
    "xx_minus_yy": (2, 2, lambda a, b: _exchange(-1, a, b)),
    "rccx": (0, 3, lambda: _steps("h 2; t 2; cx 1 2; tdg 2; cx 0 2; t 2; cx 1 2; tdg 2; h 2")),
    "rcccx": (
        0,
        4,
        lambda: _steps(
            "h 3; t 3; cx 2 3; tdg 3; h 3; cx 0 3; t 3; cx 1 3; tdg 3; "
            "cx 0 3; t 3; cx 1 3; tdg 3; h 3; t 3; cx 2 3; tdg 3; h 3"
        ),
    ),
}
_COMMON = frozenset({*PRIMITIVES, *_ALIASES, *_CONTROLLED, *_COMPOSITES})
# The native gates of Braket, IonQ and Quantinuum, all in radians.
_ALIASES |= {"prx": "r", "u1q": "r", "cv": "csx"}
_COMPOSITES |= {
    "gpi": (1, 1, lambda a: [("r", [0], pi, a), ("gphase", [], pi / 2)]),
    "gpi2": (1, 1, lambda a: [("r", [0], pi / 2, a)]),
    "ms": (3, 2, _molmer_sorensen),
    "xy": (1, 2, lambda a: [(name, [0, 1], scaled(a, -0.5)) for name in ("rxx", "ryy")]),
    "pswap": (
        1,
        2,
        lambda a: [("swap", [0, 1]), ("rzz", [0, 1], a), ("gphase", [], scaled(a, 0.5))],
    ),
    **{f"cphaseshift{a}{b}": (1, 2, _corner(a, b)) for a, b in ((0, 0), (0, 1), (1, 0))},
    "rxxyyzz": (3, 2, lambda a, b, c: [("rxx", [0, 1], a), ("ryy", [0, 1], b), ("rzz", [0, 1], c)]),
}
STANDARD = frozenset({*_COMMON, *_ALIASES, *_COMPOSITES})
FULLY_ENTANGLING = ("ms", "zz")  # their last angle is π/2 if it is left out
# Further names that Qiskit gives to single gates, and the suffixes of its exported copies.
_SINGLE = re.compile(r"unitary|mc(x|phase|u1|r[xyz])(_[a-z]+)?")
_SUFFIX = re.compile(r"(_dg|_o?\d+)+$")


def signature(name: str) -> tuple[int, int]:
    """How many parameters and qubits a standard gate takes."""
    if name not in STANDARD:
        raise InputError(f"unknown gate {name!r}. {suggest(name, sorted(STANDARD))}")
    name = _ALIASES.get(name, name)
    if name in _CONTROLLED:
        base, controls = _CONTROLLED[name]
        parameters, qubits = signature(base)
        return parameters, qubits + controls
    return PRIMITIVES.get(name) or _COMPOSITES[name][:2]


def standard(name: str, qubits: Sequence[int], *parameters: Expression) -> Operation:
    """A gate of OpenQASM's or Qiskit's standard set, as primitives."""
    name = _ALIASES.get(name, name)
    if name in PRIMITIVES:
        return (Gate(name, tuple(qubits), parameters),)
    if name in _CONTROLLED:
        base, count = _CONTROLLED[name]
        body = standard(base, qubits[count:], *parameters)
        return controlled([body], qubits[:count], [1] * count)
    return tuple(
        gate
        for part, places, *angles in _COMPOSITES[name][2](*parameters)
        for gate in standard(part, [qubits[place] for place in places], *angles)
    )


def support(operation: Operation) -> frozenset[int]:
    return frozenset(qubit for gate in operation for qubit in gate.qubits)


def joined(body: Sequence[Operation]) -> Operation:
    return tuple(gate for operation in body for gate in operation) or standard("id", [0])


def defined(name: str, body: list[Operation]) -> list[Operation]:
    """The operations of a gate that was defined by `body`.

    It is one operation if it bears a standard gate's name, or if it has the form V R V† of a
    rotation about a Pauli string. Any other definition is a layer of separate operations.
    """
    stem = _SUFFIX.sub("", name)
    if not (stem in _COMMON or _SINGLE.fullmatch(stem) or _is_conjugated_rotation(body)):
        return body
    gates = joined(body)
    if any(gate.is_channel for gate in gates):
        return body
    if len(gates) == 3 and gates[1].name == "rz" and len(gates[0].qubits) == 2:
        rzz = Gate("rzz", gates[0].qubits, gates[1].parameters)
        if gates == lowered(rzz):
            return [(rzz,)]
    return [gates]


def _is_conjugated_rotation(body: list[Operation]) -> bool:
    wires: dict[int, list[frozenset[int]]] = {}
    for qubits in map(support, body):
        for qubit in qubits:
            wires.setdefault(qubit, []).append(qubits)
    centres = [wire[len(wire) // 2] for wire in wires.values() if len(wire) % 2]
    mirrored = all(wire == wire[::-1] for wire in wires.values())
    coupled = all(any(len(qubits) > 1 for qubits in wire) for wire in wires.values())
    return mirrored and coupled and len(centres) == 1


def controlled(body: Sequence[Operation], qubits: Sequence[int], on: Sequence[int]) -> Operation:
    if any(gate.is_channel for gate in joined(body)):
        raise InputError("a noise channel cannot have a control.")
    return tuple(
        replace(gate, qubits=(*qubits, *gate.qubits), controls=(*on, *gate.controls))
        for gate in joined(body)
    )


def inverse(body: Sequence[Operation]) -> list[Operation]:
    """The adjoint, which for a channel is its action on observables."""

    def undo(gate: Gate) -> Gate:
        if gate.table and not gate.parameters:
            return replace(gate, table=packed(unpacked(gate).conj().swapaxes(1, 2)))
        angles = [scaled(angle, -1.0) for angle in gate.parameters]
        return replace(gate, parameters=(*angles[:1], *angles[:0:-1]))  # u swaps its φ and λ

    return [tuple(map(undo, reversed(operation))) for operation in reversed(body)]


def packed(matrices: Array) -> tuple[float, ...]:
    return tuple(np.ascontiguousarray(matrices, dtype=complex).view(float).ravel().tolist())


def unpacked(gate: Gate) -> Array:
    side = 1 << len(gate.qubits) - len(gate.controls)
    return np.array(gate.table, dtype=float).view(complex).reshape(-1, side, side)


def from_matrix(unitary: Array, qubit: int) -> Operation:
    phase = np.angle(np.linalg.det(unitary)) / 2
    cos, sin = unitary[:, 0] * np.exp(-1j * phase)
    first, second = np.angle(cos), np.angle(sin)
    angles = 2 * np.arctan2(abs(sin), abs(cos)), second - first, -second - first
    return (
        Gate("u", (qubit,), tuple(map(float, angles))),
        Gate("gphase", (), (float(phase + first),)),
    )


def lowered(gate: Gate) -> Operation:
    """The same gate with one target qubit in each part."""
    if gate.name == "rzz":
        flip = Gate("x", gate.qubits[-2:], controls=(1,))
        return flip, replace(gate, name="rz", qubits=gate.qubits[:-2] + gate.qubits[-1:]), flip
    if gate.name == "gphase":
        phase = replace(gate, name="p", controls=gate.controls[:-1])
        flip = Gate("x", gate.qubits[-1:])
        return (phase,) if gate.controls[-1] else (flip, phase, flip)
    return (gate,)


def product(gates: Sequence[Gate], inputs: Array) -> Array:
    """The matrices that a run of gates applies to their target: (rows or 1, 2, 2)."""
    total = None
    for gate in gates:
        matrix = _matrix(gate.name, *(evaluate(angle, inputs) for angle in gate.parameters))
        if total is not None:
            matrix = matrix[:, :, :1] * total[:, :1] + matrix[:, :, 1:] * total[:, 1:]
        total = matrix
    return np.eye(2, dtype=complex)[None] if total is None else total


def _matrix(name: str, *angles: Any) -> Array:
    if name in _FIXED:
        return _FIXED[name][None]
    entries: tuple[Any, ...]
    if name in ("p", "gphase"):
        phase = np.exp(1j * angles[0])
        entries = 1 if name == "p" else phase, 0, 0, phase
    else:
        cos, sin = np.cos(angles[0] / 2), np.sin(angles[0] / 2)
        if name == "rx":
            entries = cos, -1j * sin, -1j * sin, cos
        elif name == "ry":
            entries = cos, -sin, sin, cos
        elif name == "rz":
            entries = cos - 1j * sin, 0, 0, cos + 1j * sin
        else:
            after, before = np.exp(1j * angles[1]), np.exp(1j * angles[2])
            entries = cos, -before * sin, after * sin, after * before * cos
    matrix = np.empty((max(map(np.size, angles)), 4), dtype=complex)
    for index, entry in enumerate(entries):
        matrix[:, index] = entry
    return matrix.reshape(-1, 2, 2)
