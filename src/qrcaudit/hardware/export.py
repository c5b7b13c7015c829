"""A fitted reservoir as a circuit to run on hardware, and that circuit as OpenQASM 3.

The exported inputs are the gates' final angles. Scaling, projection and any arithmetic stay on
this side, in `input_values`, so a device only has to bind numbers.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.hardware.counts.features import full_basis
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.expressions import OPERATORS, Expression, evaluate
from qrcaudit.quantum.circuit.gates import BARRIER, Gate, Operation
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir
from qrcaudit.quantum.ising.reservoir import IsingReservoir

_RZZ = "gate rzz(angle_) a, b { cx a, b; rz(angle_) b; cx a, b; }"
_ROTATIONS = {"X": ["h"], "Y": ["sdg", "h"], "Z": []}
_WITH_ONE_CONTROL = ("x", "y", "z", "h", "p", "rx", "ry", "rz")


def reservoir_circuit(reservoir: Any, time: float | None = None) -> Circuit:
    """The circuit of a fitted reservoir, at an Ising reservoir's last probe time by default."""
    _check(reservoir)
    if isinstance(reservoir, IsingReservoir):
        return _ising_circuit(reservoir, time)
    circuit = reservoir.circuit_
    inputs: dict[Expression, Expression]
    inputs = {angle: ("input", k) for k, angle in enumerate(_varying_angles(circuit))}
    gates = tuple(
        replace(gate, parameters=tuple(inputs.get(angle, angle) for angle in gate.parameters))
        for gate in circuit.gates
    )
    return replace(circuit, inputs=_input_names(len(inputs)), gates=gates)


def input_values(reservoir: Any, X: Any) -> Array:
    """The values to bind to the inputs of `reservoir_circuit`, shape (rows, inputs)."""
    _check(reservoir)
    if isinstance(reservoir, IsingReservoir):
        angles = reservoir._angles(X)
        return angles[:, reservoir._encoding.sources >= 0]
    bound = reservoir._inputs(X)
    columns = [evaluate(angle, bound) for angle in _varying_angles(reservoir.circuit_)]
    return np.reshape(columns, (-1, len(bound))).T


def write_qasm(circuit: Circuit, basis: str = "Z") -> str:
    """OpenQASM 3 that measures qubit i into bit i, in a basis such as "X" or "XZZY".

    Inputs are renamed x_000, x_001, ..., which sort as they are declared. Barriers end layers.
    """
    letters = full_basis(basis, circuit.qubits)
    names = _input_names(len(circuit.inputs))
    lines = ["OPENQASM 3.0;", 'include "stdgates.inc";']
    lines += [_RZZ] if any(gate.name == "rzz" for gate in circuit.gates) else []
    lines += [f"input float[64] {name};" for name in names]
    lines += [f"qubit[{circuit.qubits}] q;", f"bit[{circuit.qubits}] c;"]
    for layer in circuit.layers():
        lines += [*(_statement(gate, names) for gate in layer), "barrier q;"]
    for qubit, letter in enumerate(letters):
        lines += [f"{name} q[{qubit}];" for name in _ROTATIONS[letter]]
    return "\n".join([*lines, "c = measure q;", ""])


def _check(reservoir: Any) -> None:
    if not isinstance(reservoir, IsingReservoir | CircuitReservoir):
        raise InputError(f"A {type(reservoir).__name__} cannot be written as a gate circuit.")
    if not hasattr(reservoir, "cost_"):
        raise InputError("Fit the reservoir before exporting its circuit.")


def _input_names(count: int) -> tuple[str, ...]:
    digits = max(3, len(str(count)))
    return tuple(f"x_{k:0{digits}}" for k in range(count))


def _varying_angles(circuit: Circuit) -> list[tuple[Any, ...]]:
    """The distinct angles that depend on inputs: the inputs themselves, then the others."""
    angles = dict.fromkeys(a for gate in circuit.gates for a in gate.parameters)
    varying = [angle for angle in angles if isinstance(angle, tuple)]
    return sorted(varying, key=lambda angle: angle[1] if angle[0] == "input" else np.inf)


def _ising_circuit(reservoir: IsingReservoir, time: float | None) -> Circuit:
    problem = reservoir._problem(time)
    if problem.depth is None:
        raise InputError(
            "depth=None is exact evolution, which has no gate circuit. Give the reservoir a "
            "depth, so that what is simulated is what the device runs."
        )
    step = 2 * problem.time / problem.depth
    terms = [("rzz", problem.couplings), ("rz", problem.longitudinal), ("rx", problem.fields)]
    layer = [
        (Gate(name, tuple(qubits), (float(step * weights[tuple(qubits)]),)),)
        for name, weights in terms
        for qubits in np.argwhere(step * weights).tolist()
    ]
    turns = np.argwhere(reservoir._encoding.sources >= 0).tolist()
    operations: list[Operation] = []
    for number in range(problem.depth):
        operations += [
            (Gate("rz" if round_ % 2 else "ry", (qubit,), (("input", k),)),)
            for k, (upload, round_, qubit) in enumerate(turns)
            if upload == number
        ]
        operations += [*layer, BARRIER]
    return Circuit.assemble(problem.qubits, _input_names(len(turns)), operations)


def _statement(gate: Gate, names: tuple[str, ...]) -> str:
    name = "U" if gate.name == "u" else gate.name
    if gate.controls == (1,) and name in _WITH_ONE_CONTROL:
        name = f"c{name}"
    else:
        name = "".join("ctrl @ " if on else "negctrl @ " for on in gate.controls) + name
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
