"""Read a Qiskit circuit.

How an angle depends on the inputs is read from its text, and checked against Qiskit's own numbers.
"""

import ast
from math import tau
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.circuits.draft import DELAYS, Draft
from qrcaudit.hardware.circuits.resets import Resets
from qrcaudit.hardware.circuits.tracing import expression_of, probes
from qrcaudit.quantum.circuit import blocks, gates
from qrcaudit.quantum.circuit.circuit import MAX_GATES, MAX_INPUTS, MAX_NESTING
from qrcaudit.quantum.circuit.expressions import Expression, combine, evaluate, scaled, terms
from qrcaudit.quantum.circuit.gates import BARRIER, Operation

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_FUNCTIONS = {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}
_MOST_DECOMPOSED = 4  # a matrix on more qubits is quicker to apply whole
_IN_TURNS = ("gpi", "gpi2", "ms", "zz")  # the gates of IonQ's own package


def read_circuit(source: Any, series: bool = False) -> Draft:
    if source.num_parameters > MAX_INPUTS:
        raise InputError(f"The circuit has more than {MAX_INPUTS:,} inputs, which is the limit.")
    reader = _Reader(source.parameters, Resets(series))
    qubits = list(range(source.num_qubits))
    operations = reader.body(source, qubits, list(range(source.num_clbits)), 0)
    names = [parameter.name for parameter in source.parameters]
    draft = Draft(qubits, names, operations, warnings=reader.warnings, resets=reader.resets)
    draft.measure([qubit for _, qubit in sorted(reader.stored.items())], source.num_clbits)
    if source.layout is not None:
        draft.encoded = source.layout.initial_index_layout(filter_ancillas=True)
        draft.read = draft.read or source.layout.final_index_layout(filter_ancillas=True)
    return draft


class _Reader:
    def __init__(self, parameters: Any, resets: Resets) -> None:
        self.resets = resets
        self.places = {parameter: place for place, parameter in enumerate(parameters)}
        self.used: set[int] = set()
        self.measured: set[int] = set()
        self.stored: dict[int, int] = {}  # the qubit that each bit holds
        self.warnings: list[str] = []
        self.count = 0

    def foresee(self, count: int) -> None:
        if self.count + count > MAX_GATES:
            raise InputError(f"The circuit has more than {MAX_GATES:,} gates, which is the limit.")

    def body(self, circuit: Any, qubits: list[int], bits: list[int], depth: int) -> list[Operation]:
        if depth > MAX_NESTING:
            raise InputError(f"The circuit's gates nest more than {MAX_NESTING} deep.")
        self.foresee(len(circuit.data))
        operations = []
        for item in circuit.data:
            places = [qubits[circuit.find_bit(qubit).index] for qubit in item.qubits]
            targets = [bits[circuit.find_bit(bit).index] for bit in item.clbits]
            operations += self.instruction(item.operation, places, targets, depth)
        if depth and circuit.global_phase != 0:
            operations.append(gates.standard("gphase", [], self.angle(circuit.global_phase)))
        return operations

    def instruction(
        self, gate: Any, qubits: list[int], bits: list[int], depth: int
    ) -> list[Operation]:
        from qiskit.circuit import (
            AnnotatedOperation,
            ControlFlowOp,
            ControlledGate,
            ControlModifier,
        )

        name = gate.name
        self.count += 1
        self.foresee(0)
        if name == "barrier":
            return [BARRIER]
        if name == "measure":
            self.resets.check("A measurement", qubits)
            self.measured.update(qubits)
            self.stored.update(zip(bits, qubits, strict=True))
            return []
        if name == "delay" or name.startswith("save_"):
            self.warnings.append(DELAYS if name == "delay" else f"its {name} is skipped.")
            return []
        if name == "reset" and (self.resets.series or self.measured.isdisjoint(qubits)):
            self.resets.add(qubits, self.used | self.measured)
            return []
        self.resets.check(name, qubits)
        if self.measured.intersection(qubits):
            raise InputError(f"{name} follows a measurement of its qubit; measure only at the end.")
        if isinstance(gate, ControlFlowOp) and name == "box":
            self.warnings += ["its boxes' annotations are skipped."] * bool(
                getattr(gate, "annotations", ())
            )
            return self.body(gate.blocks[0], qubits, bits, depth + 1)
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
        if (operations := self.special(gate, qubits, depth)) is not None:
            self.used.update(qubits)
            return operations
        if getattr(gate, "definition", None) is None:
            self.used.update(qubits)
            return [blocks.unitary(_matrix_of(gate), qubits[::-1])]
        body = self.body(gate.definition, qubits, bits, depth + 1)
        return (
            [gates.joined(body)] if isinstance(gate, ControlledGate) else gates.defined(name, body)
        )

    def special(self, gate: Any, qubits: list[int], depth: int) -> list[Operation] | None:
        """An instruction whose definition is missing, approximate or needlessly long."""
        from qiskit.circuit import library
        from qiskit.quantum_info import Clifford, SparsePauliOp

        if isinstance(gate, Clifford):
            return [gates.joined(self.body(gate.to_circuit(), qubits, [], depth + 1))]
        if isinstance(gate, library.PermutationGate):
            return [_permutation(list(gate.pattern), qubits)]
        if isinstance(gate, library.PauliEvolutionGate):
            return self.evolution(gate, qubits)
        if isinstance(gate, library.HamiltonianGate):
            blocks.check_size("evolve", len(qubits))
            hamiltonian = SparsePauliOp.from_operator(gate.params[0], atol=1e-14, rtol=1e-14)
            return blocks.evolution(_terms(hamiltonian, qubits), self.angle(gate.params[1]))
        if isinstance(gate, library.UnitaryGate) and len(qubits) > _MOST_DECOMPOSED:
            return [blocks.unitary(gate.params[0], qubits[::-1])]
        if gate.name == "kraus":
            return [blocks.channel(gate.params, qubits[::-1])]
        if gate.name == "quantum_channel" and hasattr(gate, "_quantum_error"):  # Aer's
            from qiskit.quantum_info import Kraus

            return [blocks.channel(Kraus(gate._quantum_error).data, qubits[::-1])]
        if gate.name in _IN_TURNS and type(gate).__module__.startswith("qiskit_ionq"):
            return [
                gates.standard(
                    gate.name, qubits, *(scaled(self.angle(a), tau) for a in gate.params)
                )
            ]
        return None

    def evolution(self, gate: Any, qubits: list[int]) -> list[Operation] | None:
        """None if its definition is exact, or is a product formula that the user chose."""
        from qiskit.synthesis import LieTrotter, MatrixExponential, SuzukiTrotter

        parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
        hamiltonian = [term for part in parts for term in _terms(part, qubits)]
        method = gate.synthesis
        if isinstance(method, LieTrotter | SuzukiTrotter) and blocks.commute(hamiltonian):
            return None
        if isinstance(method, MatrixExponential) or (
            type(method) is LieTrotter and method.reps == 1
        ):
            return blocks.evolution(hamiltonian, self.angle(gate.time))
        self.warnings.append(
            f"an evolution gate is read as the {type(method).__name__} steps that it names, as a "
            "device would run it. For the exact evolution, leave out its synthesis."
        )
        return None

    def modified(
        self, base: Any, modifiers: list[Any], qubits: list[int], depth: int
    ) -> list[Operation]:
        """The last modifier is the outermost, and its controls come first."""
        if not modifiers:
            return self.instruction(base, qubits, [], depth + 1)
        *inner, last = modifiers
        count = getattr(last, "num_ctrl_qubits", 0)
        self.used.update(qubits)
        body = self.modified(base, inner, qubits[count:], depth)
        if hasattr(last, "power"):
            self.count += len(body) * int(abs(last.power))
            self.foresee(0)
            return blocks.power(body, last.power)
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
            for point in probes(len(self.places))[:2]:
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


def _terms(operator: Any, qubits: list[int]) -> list[blocks.Term]:
    from qiskit.quantum_info import SparsePauliOp

    if not isinstance(operator, SparsePauliOp):
        operator = SparsePauliOp.from_sparse_observable(operator)
    blocks.check_terms(len(operator))
    return [
        (
            {qubits[place]: letter for letter, place in zip(word, places, strict=True)},
            expression_of(weight),
        )
        for word, places, weight in operator.to_sparse_list()
    ]


def _permutation(pattern: list[int], qubits: list[int]) -> Operation:
    """Position k receives the state of qubit `pattern[k]`."""
    held, swaps = sorted(pattern), []
    for place, wanted in enumerate(pattern):
        if (source := held.index(wanted)) != place:
            held[place], held[source] = wanted, held[place]
            swaps.append(gates.standard("swap", [qubits[place], qubits[source]]))
    return gates.joined(swaps or [gates.standard("id", qubits[:1])])


def _matrix_of(gate: Any) -> Any:
    from qiskit.exceptions import QiskitError

    try:
        return gate.to_matrix()
    except (AttributeError, TypeError, QiskitError):
        raise InputError(
            f"The instruction {gate.name!r} has no definition in gates. "
            "Transpile the circuit to standard gates first."
        ) from None
