"""Qiskit circuits and PennyLane functions as a `Circuit`.

How an angle depends on the inputs is read from Qiskit's expression, or traced through the
PennyLane function. Either way it is then checked against the vendor's own numbers.
"""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.hardware.circuits.tracing import Traced, expression_of
from qrcaudit.quantum.circuit import gates
from qrcaudit.quantum.circuit.circuit import MAX_GATES, MAX_NESTING, Circuit
from qrcaudit.quantum.circuit.expressions import Expression, combine, evaluate, scaled, terms
from qrcaudit.quantum.circuit.gates import BARRIER, Operation

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_FUNCTIONS = {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}
_PENNYLANE = {
    **{"PauliX": "x", "PauliY": "y", "PauliZ": "z", "Hadamard": "h", "S": "s", "T": "t"},
    **{"RX": "rx", "RY": "ry", "RZ": "rz", "PhaseShift": "p", "U3": "u", "SX": "sx"},
    **{"CNOT": "cx", "CY": "cy", "CZ": "cz", "SWAP": "swap", "Toffoli": "ccx"},
    **{"IsingXX": "rxx", "IsingYY": "ryy", "IsingZZ": "rzz"},
}


def to_circuit(source: Any, inputs: int | None = None) -> Circuit:
    """Convert a Qiskit `QuantumCircuit`, or a PennyLane function or QNode of one vector.

    `inputs` is the length of that vector. Qiskit's inputs are `source.parameters`, in order.
    """
    if isinstance(source, Circuit):
        return source
    if any(kind.__name__ == "QuantumCircuit" for kind in type(source).__mro__):
        names = [parameter.name for parameter in source.parameters]
        if names and inputs not in (None, len(names)):
            raise InputError(
                f"The circuit has {len(names)} free parameters, but the data has {inputs} "
                "inputs. Assign values to the parameters that are not inputs."
            )
        reader = _QiskitReader(source.parameters)
        operations = reader.body(source, list(range(source.num_qubits)), 0)
        return Circuit.assemble(source.num_qubits, names, operations)
    if not callable(source):
        raise InputError(
            f"Expected a Qiskit QuantumCircuit or a PennyLane function, not {source!r:.60}."
        )
    if inputs is None:
        raise InputError("A PennyLane function needs the number of inputs that it takes.")
    return _from_pennylane(source, inputs)


class _QiskitReader:
    def __init__(self, parameters: Any) -> None:
        self.places = {parameter: place for place, parameter in enumerate(parameters)}
        self.used: set[int] = set()
        self.measured: set[int] = set()
        self.count = 0

    def body(self, circuit: Any, qubits: list[int], depth: int) -> list[Operation]:
        if depth > MAX_NESTING:
            raise InputError(f"The circuit's gates nest more than {MAX_NESTING} deep.")
        operations = []
        for item in circuit.data:
            places = [qubits[circuit.find_bit(qubit).index] for qubit in item.qubits]
            operations += self.instruction(item.operation, places, depth)
        if depth and circuit.global_phase != 0:
            operations.append(gates.standard("gphase", [], self.angle(circuit.global_phase)))
        return operations

    def instruction(self, gate: Any, qubits: list[int], depth: int) -> list[Operation]:
        from qiskit.circuit import (
            AnnotatedOperation,
            ControlFlowOp,
            ControlledGate,
            ControlModifier,
        )

        name = gate.name
        self.count += 1
        if self.count > MAX_GATES:
            raise InputError(f"The circuit has more than {MAX_GATES:,} gates, which is the limit.")
        if name == "barrier":
            return [BARRIER]
        if name == "measure":
            self.measured.update(qubits)
            return []
        if name == "delay" or name.startswith("save_"):
            return []
        if self.measured.intersection(qubits):
            raise InputError(f"{name} follows a measurement of its qubit; measure only at the end.")
        if name == "reset":
            if self.used.intersection(qubits):
                raise InputError("A reset of a qubit in use cannot be simulated; remove it.")
            return []
        if isinstance(gate, ControlFlowOp):
            raise InputError(f"Control flow ({name}) is not supported; write its gates out.")
        if isinstance(gate, AnnotatedOperation):
            return self.modified(gate.base_op, gate.modifiers, qubits, depth)
        if name == "global_phase":
            return [gates.standard("gphase", [], self.angle(gate.params[0]))]
        # A user's own gate may bear any name, so only the library's are taken at their word.
        built_in = getattr(gate, "base_class", type(gate)).__module__.startswith(
            "qiskit.circuit.library.standard_gates"
        )
        if built_in and name in gates.STANDARD:
            self.used.update(qubits)
            return [gates.standard(name, qubits, *map(self.angle, gate.params))]
        if built_in and isinstance(gate, ControlledGate) and len(gate.params) < 4:
            control = ControlModifier(gate.num_ctrl_qubits, gate.ctrl_state)
            if gate.base_gate.num_qubits + gate.num_ctrl_qubits == len(qubits):
                return self.modified(gate.base_gate, [control], qubits, depth)
        if getattr(gate, "definition", None) is None:
            raise InputError(
                f"The instruction {name!r} has no definition in gates. "
                "Transpile the circuit to standard gates first."
            )
        body = self.body(gate.definition, qubits, depth + 1)
        return (
            [gates.joined(body)] if isinstance(gate, ControlledGate) else gates.defined(name, body)
        )

    def modified(
        self, base: Any, modifiers: list[Any], qubits: list[int], depth: int
    ) -> list[Operation]:
        """The last modifier is the outermost, and its controls come first."""
        if not modifiers:
            return self.instruction(base, qubits, depth + 1)
        *inner, last = modifiers
        if hasattr(last, "power"):
            raise InputError("An annotated power is not supported; use annotated=False.")
        count = getattr(last, "num_ctrl_qubits", 0)
        self.used.update(qubits)
        body = self.modified(base, inner, qubits[count:], depth)
        if not count:
            return gates.inverse(body)
        values = [last.ctrl_state >> k & 1 for k in range(count)]
        return [gates.controlled(body, qubits[:count], values)]

    def angle(self, value: Any) -> Expression:
        from qiskit.circuit import Parameter

        if not getattr(value, "parameters", None):
            return combine("*", 1.0, float(value))
        if isinstance(value, Parameter):
            return ("input", self.places[value])
        # Its text is Python, once the parameters have names that are identifiers.
        names = {old: Parameter(f"input_{self.places[old]}_") for old in value.parameters}
        try:
            expression = _from_python(ast.parse(str(value.subs(names)), mode="eval").body)
            terms(expression)
            for point in _probes(len(self.places))[:2]:
                theirs = value.bind({old: point[self.places[old]] for old in names})
                if not np.allclose(evaluate(expression, point[None]), complex(theirs), 1e-12):
                    raise InputError("its text and its value differ")
        except (SyntaxError, RecursionError, InputError) as error:
            raise InputError(f"The angle {value!s:.80} cannot be represented: {error}.") from None
        return expression


def _from_python(node: ast.expr) -> Expression:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return float(number)
        case ast.Name(id=name) if name.startswith("input_"):
            return ("input", int(name.split("_")[1]))
        case ast.UnaryOp(op=ast.USub()):
            return scaled(_from_python(node.operand), -1.0)
        case ast.BinOp() if type(node.op) in _ARITHMETIC:
            operator = _ARITHMETIC[type(node.op)]
            return combine(operator, _from_python(node.left), _from_python(node.right))
        case ast.Call(func=ast.Name(id=name)):
            return combine(_FUNCTIONS.get(name, name), *map(_from_python, node.args))
    raise InputError(f"{ast.unparse(node)!r} is not supported")


def _probes(inputs: int) -> Array:
    """Two points inside the domain of the usual functions, then two far from it."""
    generator = np.random.default_rng(0)
    near, far = generator.uniform(0.1, 0.9, (2, inputs)), generator.uniform(-9, 9, (2, inputs))
    return np.vstack([near, far])


def _from_pennylane(function: Callable[..., Any], inputs: int) -> Circuit:
    import autoray  # PennyLane's dispatcher, which must send traced numbers to NumPy

    autoray.register_backend(Traced, "numpy")
    traced = np.array([Traced(("input", k)) for k in range(inputs)])
    try:
        circuit = _record(function, traced)
    except InputError:
        raise
    except Exception as error:  # the user's function may raise anything
        raise InputError(
            f"The PennyLane function could not be followed on a vector of {inputs} inputs "
            f"({type(error).__name__}: {error}). Inputs may enter gate angles through "
            "arithmetic and NumPy's elementary functions."
        ) from error
    for point in _probes(inputs):
        try:
            ours = [[evaluate(a, point[None]) for a in gate.parameters] for gate in circuit.gates]
        except InputError:
            continue  # outside the function's domain
        if not _same_gates(circuit, ours, _record(function, point)):
            raise InputError(
                "The PennyLane function gives other gates than its trace predicts. Draw random "
                "weights outside it, and do not let its gates depend on the inputs' values."
            )
    if not any(gate.varies for gate in circuit.gates):
        raise InputError("No gate of the PennyLane function depends on its inputs.")
    return circuit


def _same_gates(circuit: Circuit, angles: list[list[Any]], bound: Circuit) -> bool:
    return len(circuit.gates) == len(bound.gates) and all(
        (ours.name, ours.qubits, ours.controls) == (theirs.name, theirs.qubits, theirs.controls)
        and np.allclose(np.hstack([0, *values]), np.hstack([0, *theirs.parameters]), 1e-12, 1e-12)
        for ours, values, theirs in zip(circuit.gates, angles, bound.gates, strict=True)
    )


def _record(function: Any, vector: Array) -> Circuit:
    """Wires are in the device's order, or else in rising order, or else as first used."""
    import pennylane as qml

    wires = None
    if isinstance(function, qml.QNode):
        tape = qml.workflow.construct_tape(function, level="user")(vector)
        wires = function.device.wires
    else:
        tape = qml.tape.make_qscript(function)(vector)
    if wires is None:
        numbered = all(isinstance(wire, int | np.integer) for wire in tape.wires)
        wires = sorted(tape.wires) if numbered else tape.wires
    places = {wire: place for place, wire in enumerate(wires)}
    with qml.QueuingManager.stop_recording():
        operations = [part for item in tape.operations for part in _operator(item, places, 0)]
    return Circuit.assemble(len(places), (f"x[{k}]" for k in range(len(vector))), operations)


def _operator(item: Any, places: dict[Any, int], depth: int) -> list[Operation]:
    import pennylane as qml

    name, qubits = item.name, [places[wire] for wire in item.wires]
    if name in ("Barrier", "Identity", "Snapshot", "WireCut"):
        return [BARRIER] if name == "Barrier" else []
    if name == "GlobalPhase":
        return [gates.standard("gphase", [], scaled(expression_of(item.data[0]), -1.0))]
    if name in _PENNYLANE:
        return [gates.standard(_PENNYLANE[name], qubits, *map(expression_of, item.data))]
    if isinstance(item, qml.ops.Controlled):
        body = _operator(item.base, places, depth + 1)
        controls = [places[wire] for wire in item.control_wires]
        return [gates.controlled(body, controls, [int(on) for on in item.control_values])]
    if isinstance(item, qml.ops.Adjoint):
        return gates.inverse(_operator(item.base, places, depth + 1))
    if isinstance(item, qml.ops.Conditional) or not item.has_decomposition or depth > MAX_NESTING:
        raise InputError(
            f"The PennyLane operation {name} is not a fixed sequence of gates. Remove mid-circuit "
            "measurements and conditions, and give noise through the `noise` setting."
        )
    body = [part for step in item.decomposition() for part in _operator(step, places, depth + 1)]
    module = type(item).__module__
    is_one_gate = module.startswith("pennylane.ops.qubit") and "state_prep" not in module
    return [gates.joined(body)] if is_one_gate else body
