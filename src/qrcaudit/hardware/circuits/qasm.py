"""Read an OpenQASM 2 or 3 program as a `Circuit`.

Qubits are numbered through the registers in the order declared, and physical qubits (`$7`) in
rising order of those used. Inputs are bound in the order declared, and bits are numbered as
qubits are. Includes are never opened: the standard and
Qiskit gates are built in, with Qiskit's phases, and a definition in the file takes precedence.
"""

import math
import re
from collections import ChainMap
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.data.readers.text import read_text
from qrcaudit.hardware.circuits.angle_type import Angles
from qrcaudit.hardware.circuits.binding import ARGUMENT, bound
from qrcaudit.hardware.circuits.draft import Draft, shown
from qrcaudit.hardware.circuits.pragmas import Pragmas
from qrcaudit.hardware.circuits.qasm_syntax import (
    PRAGMA,
    Program,
    parse,
    parse_call,
    same_size_each_turn,
)
from qrcaudit.hardware.circuits.resets import Resets
from qrcaudit.quantum.circuit import blocks, gates
from qrcaudit.quantum.circuit.circuit import MAX_GATES, MAX_INPUTS, MAX_NESTING, MAX_QUBITS, Circuit
from qrcaudit.quantum.circuit.expressions import Expression, combine, scaled, terms
from qrcaudit.quantum.circuit.gates import BARRIER, Operation

SUFFIXES = (".qasm", ".qasm2", ".qasm3", ".oq2", ".oq3")
MAX_BYTES = 4_000_000
MAX_STEPS = 4 * MAX_GATES  # gate calls, turns of loops and terms of angles, while expanding

Scope = ChainMap[str, Any]  # a name's number, expression, list of those, _Qubits or _Bits

_CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau}
_CONSTANTS |= {"euler": math.e, "ℇ": math.e}
_FUNCTIONS = {"ln": "log", "asin": "arcsin", "acos": "arccos", "atan": "arctan", "mod": "%"}
_REAL = ("FloatType", "AngleType")
_IGNORED = ("DelayInstruction", "QuantumNop", "CalibrationGrammarDeclaration")


class _Qubits(tuple[int, ...]):
    """A register, a slice of one, or a single qubit."""


class _Bits(tuple[int, ...]):
    """The same of classical bits."""


class _LocatedError(InputError):
    """An error that already names its line."""


def read_qasm(path: str | Path, order: Any = None) -> Circuit:
    """`order` names the inputs that are data, as a list or as a pattern such as "x*"."""
    return bound(read_declared(Path(path), str(path)), str(path), order, key=ARGUMENT)


def parse_qasm(text: str, order: Any = None) -> Circuit:
    return bound(_draft(text).circuit("The circuit"), "The circuit", order, key=ARGUMENT)


def read_declared(path: Path, name: str, series: bool = False) -> Circuit:
    return as_declared(read_text(path, MAX_BYTES), name, series)


def as_declared(text: str, name: str, series: bool = False) -> Circuit:
    """With its inputs in the order declared. Messages call it by this name."""
    try:
        if len(text) > MAX_BYTES:
            raise InputError(f"it has more than {MAX_BYTES:,} characters, which is the limit")
        return _draft(text, series).circuit(name)
    except InputError as error:
        separator = "," if str(error).startswith("line ") else ":"
        message = str(error) if str(error).endswith((".", "?")) else f"{error}."
        raise InputError(f"{name}{separator} {message}") from None


def _draft(text: str, series: bool = False) -> Draft:
    try:
        program = parse(text)
        reader = _Reader(program, Resets(series))
        operations = reader.block(program.statements, reader.globals, 0)
    except RecursionError:
        raise InputError("an expression is too long or nests too deeply") from None
    if reader.physical and reader.qubits:
        raise InputError("it mixes declared qubits with physical ones such as $0")
    reader.angles.check(operations, reader.inputs)
    qubits = range(reader.qubits) or sorted(reader.physical)
    draft = Draft(
        qubits, reader.inputs, operations, warnings=program.warnings, resets=reader.resets
    )
    stored = [qubit for _, qubit in sorted(reader.stored.items())]
    draft.measure(stored + sorted(reader.unstored.difference(stored)), reader.bits)
    # Braket's programs are the only ones in common use that include no file of gates.
    if program.version == 3 and not program.includes and draft.read != sorted(draft.read):
        draft.warnings.append(
            f"its bits read the qubits {shown(draft.read)}, and the features follow the bits. "
            "Braket's results are read in rising order of the qubits, so measure in that order "
            "if you compare the two."
        )
    reader.pragmas.add_results(draft, reader.used)
    return draft


def _primitives(name: str) -> int:
    if name not in gates.STANDARD:
        return 0
    angles, qubits = gates.signature(name)
    return len(gates.standard(name, range(qubits), *[1.0] * angles))


def _kind(node: Any) -> str:
    return type(node).__name__


def _words(node: Any) -> str:
    return re.sub(r"(?<=.)([A-Z])", r" \1", _kind(node)).lower()


class _Reader:
    """Runs the program's classical parts, and collects its gates."""

    def __init__(self, program: Program, resets: Resets) -> None:
        self.program, self.pragmas, self.resets = program, Pragmas(), resets
        self.angles = Angles(program.warnings)
        self.globals: Scope = ChainMap({}, dict(_CONSTANTS))
        self.definitions: dict[str, Any] = {}
        self.sizes: dict[str, int] = {}  # the calls that each definition expands to
        self.leaves: dict[str, int] = {}  # the primitives that those come to, at least
        self.inputs: list[str] = []
        self.qubits = self.bits = 0
        self.physical: set[int] = set()
        self.used: set[int] = set()
        self.measured: set[int] = set()
        self.stored: dict[int, int] = {}  # the qubit that each bit holds
        self.unstored: set[int] = set()  # measured into no bit
        self.steps = self.gates = 0
        self.repeats = 1  # how often the enclosing loops are sure to come here, this time included

    def spend(self, steps: int = 0, gates: int = 0) -> None:
        self.steps += steps
        self.gates += gates
        self.foresee(0, 0)

    def foresee(self, steps: int, gates: int) -> None:
        """Refuse now what is sure to pass a limit later."""
        if self.gates + gates > MAX_GATES or self.steps + steps > MAX_STEPS:
            raise InputError(
                f"it expands past the limit of {MAX_GATES:,} gates, or of {MAX_STEPS:,} calls, "
                "turns of loops and terms of angles"
            )

    def block(self, statements: list[Any], scope: Scope, depth: int) -> list[Operation]:
        if depth > MAX_NESTING:
            raise InputError(f"gates and loops nest more than {MAX_NESTING} deep")
        operations = []
        for node in statements:
            try:
                self.spend(1)
                operations += self.statement(node, scope, depth)
            except _LocatedError:
                raise
            except (InputError, OverflowError) as error:
                raise _LocatedError(f"line {node.span.start_line}: {error}") from None
        return operations

    def statement(self, node: Any, scope: Scope, depth: int) -> list[Operation]:
        for note in getattr(node, "annotations", ()):
            self.program.warnings.append(f"the annotation @{note.keyword} is skipped.")
        match _kind(node):
            case "QuantumGate" if node.name.name.startswith(PRAGMA):
                return self.pragma(self.program.pragmas[int(node.name.name[len(PRAGMA) :])], scope)
            case "QuantumGate":
                return self.call(node.name.name, node.arguments, node, scope, depth)
            case "QuantumPhase":
                return self.call("gphase", [node.argument], node, scope, depth)
            case "QuantumBarrier":
                return [BARRIER]
            case "ForInLoop":
                return self.loop(node, scope, depth)
            case "Box":
                return self.block(node.body, scope.new_child(), depth + 1)
            case "CompoundStatement":
                return self.block(node.statements, scope.new_child(), depth + 1)
            case "QuantumMeasurementStatement":
                bits = self.value(node.target, scope, True) if node.target else None
                self.measure(self.operand(node.measure.qubit, scope), bits)
            case "QuantumReset":
                self.resets.add(self.operand(node.qubits, scope), self.used | self.measured)
            case "QuantumGateDefinition":
                if self.definitions.setdefault(node.name.name, node) is not node:
                    raise InputError(f"the gate {node.name.name!r} is defined twice")
                calls = [getattr(getattr(step, "name", None), "name", "") for step in node.body]
                self.leaves[node.name.name] = sum(
                    self.leaves[name] if name in self.leaves else _primitives(name)
                    for name in calls
                )
                self.sizes[node.name.name] = 1 + sum(self.sizes.get(name, 1) for name in calls)
            case "QubitDeclaration" | "IODeclaration" | "AliasStatement":
                self.declare(node, scope)
            case "ClassicalDeclaration" | "ConstantDeclaration":
                self.declare(node, scope)
            case kind if kind not in _IGNORED:
                raise InputError(
                    f"a {_words(node)} is not supported. A reservoir is a fixed sequence of "
                    "gates: use gate definitions and for loops, with no other control flow"
                )
        return []

    def measure(self, qubits: _Qubits, bits: Any) -> None:
        self.resets.check("a measurement", qubits)
        self.measured.update(qubits)
        if bits is None:
            self.unstored.update(qubits)
        elif not isinstance(bits, _Bits) or len(bits) != len(qubits):
            raise InputError(f"measuring {len(qubits)} qubit(s) needs as many classical bits")
        else:
            self.stored.update(zip(bits, qubits, strict=True))

    def pragma(self, text: str, scope: Scope) -> list[Operation]:
        def qubits(operands: str) -> list[int]:
            return [
                q for part in parse_call("", operands).qubits for q in self.operand(part, scope)
            ]

        def numbers(arguments: str) -> list[Expression]:
            return [self.angle(part, scope) for part in parse_call(arguments, "$0").arguments]

        operations = self.pragmas.read(text, qubits, numbers)
        for operation in operations:
            self.spend(gates=len(operation))
            self.use("a pragma", gates.support(operation))
        return operations

    def use(self, name: str, qubits: Collection[int]) -> None:
        self.resets.check(name, qubits)
        if self.measured.intersection(qubits):
            raise InputError(
                f"{name} follows a measurement of its qubit. Mid-circuit measurement is "
                "not supported; measure only at the end"
            )
        self.used.update(qubits)

    def new_bits(self, kind: Any, scope: Scope) -> _Bits:
        size = self.integer(kind.size, scope) if kind.size else 1
        if not 0 <= size <= MAX_INPUTS - self.bits:
            raise InputError(f"a circuit may have up to {MAX_INPUTS:,} classical bits")
        self.bits += size
        return _Bits(range(self.bits - size, self.bits))

    def declare(self, node: Any, scope: Scope) -> None:
        value: Any = None
        match _kind(node):
            case "QubitDeclaration":
                name, size = node.qubit.name, self.integer(node.size, scope) if node.size else 1
                if size < 0 or self.qubits + size > MAX_QUBITS:
                    raise InputError(f"a circuit may have 1 to {MAX_QUBITS} qubits")
                value = _Qubits(range(self.qubits, self.qubits + size))
                self.qubits += size
            case "AliasStatement":
                name, value = node.target.name, self.register(node.value, scope)
            case "IODeclaration":
                name = node.identifier.name
                if node.io_identifier.name == "input":
                    shape = [self.integer(d, scope) for d in getattr(node.type, "dimensions", [])]
                    if (
                        min(shape, default=1) < 1
                        or len(self.inputs) + math.prod(shape) > MAX_INPUTS
                    ):
                        raise InputError(f"a circuit may have up to {MAX_INPUTS:,} inputs")
                    value = self.new_inputs(name, shape)
                elif _kind(node.type) == "BitType":
                    value = self.new_bits(node.type, scope)
            case _:
                name, start = node.identifier.name, node.init_expression
                if _kind(node.type) == "BitType":
                    value = self.new_bits(node.type, scope)
                if _kind(start) == "QuantumMeasurement":
                    self.measure(self.operand(start.qubit, scope), value)
                elif start is not None and _kind(node.type) in ("IntType", "UintType"):
                    value = self.integer(start, scope)
                elif start is not None and _kind(node.type) == "ArrayType":
                    whole = _kind(node.type.base_type) in ("IntType", "UintType")
                    value = self.value(start, scope, whole)
                elif start is not None and _kind(node.type) in _REAL:
                    value = self.angle(start, scope)
        if name in scope.maps[0]:
            raise InputError(f"{name!r} is declared twice")
        scope[name] = self.typed(value, getattr(node, "type", None), scope)

    def typed(self, value: Any, kind: Any, scope: Scope) -> Any:
        """The value as a variable of this type holds it."""
        kind = getattr(kind, "base_type", kind)
        if _kind(kind) != "AngleType":
            return value
        return self.angles.stored(value, self.integer(kind.size, scope) if kind.size else None)

    def new_inputs(self, name: str, shape: list[int]) -> Any:
        if shape:
            return [self.new_inputs(f"{name}[{k}]", shape[1:]) for k in range(shape[0])]
        self.inputs.append(name)
        return ("input", len(self.inputs) - 1)

    def loop(self, node: Any, scope: Scope, depth: int) -> list[Operation]:
        values = self.value(node.set_declaration, scope, _kind(node.type) not in _REAL)
        if not isinstance(values, list | range):
            raise InputError("a for loop needs a range, a set or an array")
        self.spend(len(values))
        operations, outer, steady = [], self.repeats, same_size_each_turn(node)
        for turn, value in enumerate(values):
            steps, count = self.steps, self.gates
            self.repeats = outer * (len(values) - turn) if steady else outer
            inner = scope.new_child({node.identifier.name: self.typed(value, node.type, scope)})
            operations += self.block(node.block, inner, depth + 1)
            later = self.repeats - 1
            self.foresee((self.steps - steps) * later, (self.gates - count) * later)
        self.repeats = outer
        return operations

    def call(
        self, name: str, arguments: list[Any], node: Any, scope: Scope, depth: int
    ) -> list[Operation]:
        """A gate under its modifiers, once for each qubit of the registers that it is given."""
        if name not in self.definitions and name.lower() in gates.STANDARD:
            name = name.lower()
        angles = [self.angle(argument, scope) for argument in arguments]
        if name in gates.FULLY_ENTANGLING and name not in self.definitions:
            angles += [math.pi / 2] * (len(angles) == gates.signature(name)[0] - 1)
        if name in ("gpi", "gpi2", "ms") and name not in self.definitions and self.program.includes:
            self.program.warnings.append(
                "the angles of gpi, gpi2 and ms are taken in radians, as Braket writes them. "
                "IonQ's own tools count in turns: multiply those by 2π."
            )
        operands = [self.operand(qubit, scope) for qubit in node.qubits]
        sizes = {len(operand) for operand in operands} - {1}
        if len(sizes) > 1:
            raise InputError(f"{name} is given registers of different sizes")
        operations = []
        for index in range(max(sizes, default=1)):
            qubits = [operand[index % len(operand)] for operand in operands]
            if len(set(qubits)) < len(qubits):
                raise InputError(f"{name} is given the same qubit twice")
            self.use(name, qubits)
            operations += self.modified(node.modifiers, name, angles, qubits, scope, depth)
        return operations

    def modified(
        self,
        modifiers: list[Any],
        name: str,
        angles: list[Expression],
        qubits: list[int],
        scope: Scope,
        depth: int,
    ) -> list[Operation]:
        if not modifiers:
            return self.expand(name, angles, qubits, depth)
        word, argument = modifiers[0].modifier.name, modifiers[0].argument
        count = 0
        if word in ("ctrl", "negctrl"):
            count = self.integer(argument, scope) if argument else 1
            if not 1 <= count <= len(qubits):
                raise InputError(f"{word} asks for {count} controls among {len(qubits)} qubits")
        body = self.modified(modifiers[1:], name, angles, qubits[count:], scope, depth)
        size = sum(max(len(operation), 1) for operation in body)
        self.spend(size)
        if count:
            return [gates.controlled(body, qubits[:count], [int(word == "ctrl")] * count)]
        exponent = -1.0 if word == "inv" else self.angle(argument, scope)
        if isinstance(exponent, tuple):
            raise InputError("the exponent of pow cannot depend on an input")
        if exponent.is_integer():
            self.spend(gates=size * max(int(abs(exponent)) - 1, 0))
        return blocks.power(body, exponent)

    def expand(
        self, name: str, angles: list[Expression], qubits: list[int], depth: int
    ) -> list[Operation]:
        definition = self.definitions.get(name)
        if definition:
            wanted = len(definition.arguments), len(definition.qubits)
        elif name in gates.STANDARD:
            qubits = [] if name == "gphase" else qubits
            wanted = gates.signature(name)
        else:
            hint = suggest(name, [*self.definitions, *sorted(gates.STANDARD)])
            raise InputError(
                f"unknown gate {name!r}. Includes are not opened, so define it in this file. {hint}"
            )
        if wanted != (len(angles), len(qubits)):
            raise InputError(
                f"{name} takes {wanted[0]} parameter(s) and {wanted[1]} qubit(s), "
                f"not {len(angles)} and {len(qubits)}"
            )
        if not definition:
            operation = gates.standard(name, qubits, *angles)
            self.spend(gates=len(operation))
            return [operation]
        self.foresee((self.sizes[name] - 1) * self.repeats, self.leaves[name] * self.repeats)
        names = [part.name for part in (*definition.arguments, *definition.qubits)]
        values = [*angles, *(_Qubits([qubit]) for qubit in qubits)]
        inner = self.globals.new_child(dict(zip(names, values, strict=True)))
        return gates.defined(name, self.block(definition.body, inner, depth + 1))

    def operand(self, node: Any, scope: Scope) -> _Qubits:
        value = self.value(node, scope, True)
        if not isinstance(value, _Qubits):
            raise InputError("expected a qubit or a register of qubits")
        return value

    def register(self, node: Any, scope: Scope) -> _Qubits | _Bits:
        value = self.value(node, scope, True)
        if not isinstance(value, _Qubits | _Bits):
            raise InputError("expected a register of qubits or of bits")
        return value

    def integer(self, node: Any, scope: Scope) -> int:
        value = self.value(node, scope, True)
        if not isinstance(value, int | float) or value != int(value):
            raise InputError("expected a whole number that does not depend on an input")
        return int(value)

    def angle(self, node: Any, scope: Scope) -> Expression:
        value = self.number(node, scope, False)
        if isinstance(value, tuple):
            self.spend(terms(value) // 4)
            return value
        return combine("*", 1.0, value)  # a finite float

    def number(self, node: Any, scope: Scope, whole: bool) -> Expression:
        value = self.value(node, scope, whole)
        if isinstance(value, _Bits):
            raise InputError("a classical bit has no value that is known before the circuit runs")
        if isinstance(value, _Qubits | list | range):
            raise InputError("expected a number, not qubits or a whole array")
        return value

    def value(self, node: Any, scope: Scope, whole: bool) -> Any:
        """What an expression stands for. `whole` says that an integer is expected of it."""
        match _kind(node):
            case "IntegerLiteral" | "FloatLiteral":
                return node.value
            case "Identifier":
                return self.lookup(node.name, scope)
            case "IndexedIdentifier":
                value = self.lookup(node.name.name, scope)
                for index in node.indices:
                    value = self.select(value, index, scope)
                return value
            case "IndexExpression":
                return self.select(self.value(node.collection, scope, whole), node.index, scope)
            case "ArrayLiteral" | "DiscreteSet":
                self.spend(len(node.values))
                return [self.value(item, scope, whole) for item in node.values]
            case "RangeDefinition" if node.start and node.end:
                return self.span(node, scope, 0)
            case "Concatenation":
                first, second = self.register(node.lhs, scope), self.register(node.rhs, scope)
                if type(first) is not type(second):
                    raise InputError("qubits cannot be joined to bits")
                self.spend(len(first) + len(second))
                return type(first)(first + second)
            case "Cast" if _kind(node.type) in _REAL:
                return self.typed(self.angle(node.argument, scope), node.type, scope)
            case "UnaryExpression" if node.op.name == "-":
                value = self.number(node.expression, scope, whole)
                negative = scaled(value, -1.0) if isinstance(value, tuple) else -value
                return self.angles.computed(negative, value)
            case "FunctionCall":
                operands = [self.number(item, scope, False) for item in node.arguments]
                return combine(_FUNCTIONS.get(node.name.name, node.name.name), *operands)
            case "BinaryExpression":
                left, right = (self.number(side, scope, whole) for side in (node.lhs, node.rhs))
                result = self.arithmetic(node.op.name, left, right, whole)
                return self.angles.computed(result, left, right)
        raise InputError(f"this {_words(node)} is not supported")

    def arithmetic(self, operator: str, left: Any, right: Any, whole: bool) -> Any:
        result: Any = combine(operator, left, right)
        if self.program.version == 2 or not (isinstance(left, int) and isinstance(right, int)):
            return result
        if result.is_integer() or (whole and operator == "/"):
            return int(result)
        if operator == "/":
            raise InputError(
                f"{left}/{right} divides integers, which OpenQASM 3 rounds to {int(result)}. "
                f"Write {left}.0/{right} for the fraction"
            )
        return result

    def lookup(self, name: str, scope: Scope) -> Any:
        if name.startswith("$"):
            self.physical.add(int(name[1:]))
            return _Qubits([int(name[1:])])
        if name not in scope:
            raise InputError(f"{name!r} is not declared. {suggest(name, scope)}")
        if scope[name] is None:
            raise InputError(f"{name!r} has no value that is known before the circuit runs")
        return scope[name]

    def span(self, node: Any, scope: Scope, length: int) -> range:
        """A range, which includes its end. In an index, negative ends count from `length`."""
        step = self.integer(node.step, scope) if node.step else 1
        if step == 0:
            raise InputError("a range cannot have a step of 0")
        first, last = (0, -1) if step > 0 else (-1, 0)
        first = self.integer(node.start, scope) if node.start else first
        last = self.integer(node.end, scope) if node.end else last
        first, last = (end + length if end < 0 else end for end in (first, last))
        return range(first, last + (1 if step > 0 else -1), step)

    def select(self, value: Any, indices: Any, scope: Scope) -> Any:
        for index in indices if isinstance(indices, list) else [indices]:
            if not isinstance(value, _Qubits | _Bits | list):
                raise InputError("only registers and arrays can be indexed")
            places: Sequence[int]
            if _kind(index) == "RangeDefinition":
                places = self.span(index, scope, len(value))
            else:
                places = [self.integer(item, scope) for item in getattr(index, "values", [index])]
            for place in places:
                if not -len(value) <= place < len(value):
                    raise InputError(f"index {place} is outside a register of size {len(value)}")
            chosen = [value[place] for place in places]
            if isinstance(value, _Qubits | _Bits):
                value = type(value)(chosen)
            else:
                value = chosen if _kind(index) in ("RangeDefinition", "DiscreteSet") else chosen[0]
        return value
