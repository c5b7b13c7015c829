"""A circuit as OpenQASM 3, to run on hardware."""

from qrcaudit.hardware.counts.features import full_basis
from qrcaudit.quantum.circuit import blocks
from qrcaudit.quantum.circuit.circuit import Circuit, input_names
from qrcaudit.quantum.circuit.expressions import OPERATORS, Expression
from qrcaudit.quantum.circuit.gates import Gate

_RZZ = "gate rzz(angle_) a, b { cx a, b; rz(angle_) b; cx a, b; }"
_ROTATIONS = {"X": ["h"], "Y": ["sdg", "h"], "Z": []}
_WITH_ONE_CONTROL = ("x", "y", "z", "h", "p", "rx", "ry", "rz")


def write_qasm(circuit: Circuit, basis: str = "Z") -> str:
    """OpenQASM 3 that measures qubit i into bit i, in a basis such as "X" or "XZZY".

    Inputs are renamed x_000, x_001, ..., which sort as they are declared. Barriers end layers.
    """
    letters = full_basis(basis, circuit.qubits)
    names = input_names(len(circuit.inputs))
    lines = ["OPENQASM 3.0;", 'include "stdgates.inc";']
    lines += [_RZZ] if any(gate.name == "rzz" for gate in circuit.gates) else []
    lines += [f"input float[64] {name};" for name in names]
    lines += [f"qubit[{circuit.qubits}] q;", f"bit[{circuit.qubits}] c;"]
    for layer in circuit.layers():
        lines += [*(statement(_name(gate), gate, names) for gate in layer), "barrier q;"]
    for qubit, letter in enumerate(letters):
        lines += [f"{name} q[{qubit}];" for name in _ROTATIONS[letter]]
    return "\n".join([*lines, "c = measure q;", ""])


def _name(gate: Gate) -> str:
    if gate.is_channel and gate == blocks.reset(gate.qubits[0]):
        return "reset"
    name = "U" if gate.name == "u" else gate.name
    if gate.controls == (1,) and name in _WITH_ONE_CONTROL:
        return f"c{name}"
    return "".join("ctrl @ " if on else "negctrl @ " for on in gate.controls) + name


def statement(name: str, gate: Gate, names: tuple[str, ...]) -> str:
    angles = ", ".join(_text(angle, names) for angle in gate.parameters)
    qubits = ", ".join(f"q[{qubit}]" for qubit in gate.qubits)
    return f"{name}({angles}) {qubits};" if angles else f"{name} {qubits};"


def _text(expression: Expression, names: tuple[str, ...]) -> str:
    if not isinstance(expression, tuple):
        return repr(float(expression))
    operator, *operands = expression
    if operator == "input":
        return names[operands[0]]
    if OPERATORS[operator].nin == 1:
        return f"{operator}({_text(operands[0], names)})"
    return f" {operator} ".join(f"({_text(operand, names)})" for operand in operands)
