"""A circuit in Amazon Braket's OpenQASM, which has its own gate names and no included files."""

from collections.abc import Iterator
from dataclasses import replace

from qrcaudit.hardware.counts.features import full_basis
from qrcaudit.hardware.export import modifiers, statement
from qrcaudit.quantum.circuit.circuit import Circuit, input_names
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


def write_braket(circuit: Circuit, basis: str = "Z") -> str:
    """As `write_qasm`, but without barriers, which most of Braket's devices refuse."""
    letters = full_basis(basis, circuit.qubits)
    names = input_names(len(circuit.inputs))
    gates = [part for gate in circuit.gates for part in _simplified(gate)]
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


def _name(gate: Gate) -> str:
    named = _CONTROLLED.get((gate.name, len(gate.controls)))
    return named or modifiers(gate) + _NAMES.get(gate.name, gate.name)
