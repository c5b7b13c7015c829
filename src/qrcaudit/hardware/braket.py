"""A circuit in Amazon Braket's OpenQASM, which has its own gate names and no included files."""

from collections.abc import Iterator
from dataclasses import replace
from math import pi

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.counts.features import full_basis
from qrcaudit.hardware.export import statement
from qrcaudit.quantum.circuit.circuit import Circuit, input_names
from qrcaudit.quantum.circuit.expressions import scaled
from qrcaudit.quantum.circuit.gates import Gate

_ROTATIONS = {"X": ["h"], "Y": ["si", "h"], "Z": []}
_NAMES = {"p": "phaseshift", "rzz": "zz"}
_CONTROLLED = {
    ("x", 1): "cnot",
    ("x", 2): "ccnot",
    ("y", 1): "cy",
    ("z", 1): "cz",
    ("p", 1): "cphaseshift",
}
# The rotation that turns Z into each of these gates.
_FROM_Z = {"x": ("ry", pi / 2), "y": ("rx", -pi / 2), "h": ("ry", pi / 4)}
_MOST_CONTROLS = 8  # each one doubles the number of gates


def write_braket(circuit: Circuit, basis: str = "Z") -> str:
    """As `write_qasm`, but without barriers, which most of Braket's devices refuse."""
    letters = full_basis(basis, circuit.qubits)
    names = input_names(len(circuit.inputs))
    gates = [
        part for gate in circuit.gates for simple in _simplified(gate) for part in _named(simple)
    ]
    lines = ["OPENQASM 3.0;", *(f"input float {name};" for name in names)]
    lines += [f"qubit[{circuit.qubits}] q;", f"bit[{circuit.qubits}] c;"]
    # Braket leaves a qubit that no gate touches out of the result.
    idle = set(range(circuit.qubits)).difference(*(gate.qubits for gate in gates))
    lines += [f"i q[{qubit}];" for qubit in sorted(idle)]
    lines += [statement(_name(gate), gate, names) for gate in gates]
    for qubit, letter in enumerate(letters):
        lines += [f"{name} q[{qubit}];" for name in _ROTATIONS[letter]]
    return "\n".join([*lines, "c = measure q;", ""])


def _simplified(gate: Gate) -> Iterator[Gate]:
    """The same gate without U, a global phase or a control on 0, which devices lack."""
    flips = [Gate("x", (q,)) for q, on in zip(gate.qubits, gate.controls, strict=False) if not on]
    gate = replace(gate, controls=(1,) * len(gate.controls))
    yield from flips
    if gate.name == "u":
        theta, phi, lam = gate.parameters
        turn = "p" if gate.controls else "rz"
        for name, angle in ((turn, lam), ("ry", theta), (turn, phi)):
            yield replace(gate, name=name, parameters=(angle,))
    elif gate.name != "gphase":
        yield gate
    elif gate.controls:
        yield replace(gate, name="p", controls=gate.controls[1:])
    yield from flips


def _named(gate: Gate) -> list[Gate]:
    """The gate in those that Braket has names for, since its devices take no `ctrl @`."""
    count = len(gate.controls)
    if not count or (gate.name, count) in _CONTROLLED:
        return [gate]
    if count > _MOST_CONTROLS:
        raise InputError(
            f"a gate has {count} controls, and Braket's dialect takes {_MOST_CONTROLS}. "
            "Decompose it first."
        )
    return [part for step in _steps(gate) for part in _named(step)]


def _steps(gate: Gate) -> list[Gate]:
    target, fewer = gate.qubits[-1], gate.controls[1:]
    if gate.name in _FROM_Z:
        axis, angle = _FROM_Z[gate.name]
        before, after = (Gate(axis, (target,), (sign * angle,)) for sign in (-1, 1))
        return [before, replace(gate, name="z"), after]
    if gate.name == "z":
        return [replace(gate, name="p", parameters=(pi,))]
    forth, back = ((scaled(gate.parameters[0], half),) for half in (0.5, -0.5))
    if gate.name == "p":
        return [replace(gate, name="rz"), Gate("p", gate.qubits[:-1], forth, fewer)]
    # One control reverses the second half of the rotation, which otherwise undoes the first.
    control, rest = gate.qubits[0], gate.qubits[1:]
    reverse = Gate("z" if gate.name == "rx" else "x", (control, target), controls=(1,))
    first, second = (Gate(gate.name, rest, half, fewer) for half in (forth, back))
    return [first, reverse, second, reverse]


def _name(gate: Gate) -> str:
    return _CONTROLLED.get((gate.name, len(gate.controls))) or _NAMES.get(gate.name, gate.name)
