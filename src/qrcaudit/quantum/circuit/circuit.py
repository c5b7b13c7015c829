"""A gate circuit with inputs, in a form that no vendor's library is needed to read.

Noise acts on every qubit after each layer. Layers end at the circuit's barriers. In a circuit
with no barrier between its gates, a layer ends just before a pair of qubits is coupled for the
second time, which gives a Trotter circuit one layer a step. The last layer ends with the circuit.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations, pairwise
from typing import Any

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.circuit.expressions import from_plain, to_plain
from qrcaudit.quantum.circuit.gates import BARRIER, PRIMITIVES, Gate, Operation, support

MAX_QUBITS = 1024
MAX_GATES = 100_000
MAX_INPUTS = 16_384
MAX_NESTING = 64


def input_names(count: int) -> tuple[str, ...]:
    """Names that sort as they are declared."""
    digits = max(3, len(str(count)))
    return tuple(f"x_{k:0{digits}}" for k in range(count))


@dataclass(frozen=True, repr=False)
class Circuit:
    qubits: int
    inputs: tuple[str, ...]  # in the order that the columns of the data are bound
    gates: tuple[Gate, ...]
    noise_points: tuple[int, ...]  # how many gates precede the end of each layer; () is no noise

    def __post_init__(self) -> None:
        if not 1 <= self.qubits <= MAX_QUBITS:
            raise InputError(f"The circuit has {self.qubits} qubits; it needs 1 to {MAX_QUBITS}.")
        if len(self.gates) > MAX_GATES or len(self.inputs) > MAX_INPUTS:
            raise InputError(f"A circuit may have {MAX_GATES:,} gates and {MAX_INPUTS:,} inputs.")
        for gate in self.gates:
            shape = len(gate.parameters), len(set(gate.qubits)) - len(gate.controls)
            inside = all(0 <= qubit < self.qubits for qubit in gate.qubits)
            if PRIMITIVES.get(gate.name) != shape or not inside:
                raise InputError(f"A circuit of {self.qubits} qubits cannot hold {gate}.")

    def __repr__(self) -> str:
        return f"Circuit({self.qubits} qubits, {len(self.inputs)} inputs, {len(self.gates)} gates)"

    @classmethod
    def assemble(
        cls, qubits: int, inputs: Iterable[str], operations: Iterable[Operation]
    ) -> "Circuit":
        """Build from operations and `BARRIER`s, marking the entanglers and the layers."""
        gates: list[Gate] = []
        barriers: set[int] = set()
        repeats: set[int] = set()
        coupled: set[tuple[int, int]] = set()
        for operation in operations:
            if operation == BARRIER:
                barriers.add(len(gates))
            pairs = set(combinations(sorted(support(operation)), 2))
            if pairs & coupled:
                repeats.add(len(gates))
                coupled.clear()
            coupled |= pairs
            gates += [replace(gate, entangler=bool(pairs)) for gate in operation if gate.qubits]
        ends = barriers - {0, len(gates)} or repeats
        return cls(qubits, tuple(inputs), tuple(gates), (*sorted(ends), len(gates)))

    def layers(self) -> list[Sequence[Gate]]:
        ends = self.noise_points or (len(self.gates),)
        return [self.gates[start:end] for start, end in pairwise((0, *ends))]

    def with_encoding(self, count: int) -> "Circuit":
        """Put `count` inputs first: input k rotates qubit k mod n, in rounds of RY and RZ."""
        rotations = tuple(
            Gate("rz" if k // self.qubits % 2 else "ry", (k % self.qubits,), (("input", k),))
            for k in range(count)
        )
        points = tuple(point + count for point in self.noise_points)
        names = tuple(f"x{k}" for k in range(count))
        return Circuit(self.qubits, names, rotations + self.gates, points)

    def without_entanglers(self) -> "Circuit":
        """The non-entangling control: no multi-qubit gate, and the same inputs and layers."""
        return self.keeping(lambda gate: not gate.entangler)

    def keeping(self, wanted: Callable[[Gate], bool]) -> "Circuit":
        before = [0, *accumulate(int(wanted(gate)) for gate in self.gates)]
        gates = tuple(filter(wanted, self.gates))
        return replace(self, gates=gates, noise_points=tuple(before[k] for k in self.noise_points))

    def encoding_only(self) -> "Circuit":
        """The single-qubit gates that take inputs, with no layers and no layer noise.

        In a circuit that takes inputs, the fixed gates before the first entangler stay too, since
        a phase encoding does nothing without its Hadamards.
        """
        first = next((k for k, gate in enumerate(self.gates) if gate.entangler), len(self.gates))
        gates = tuple(
            gate
            for k, gate in enumerate(self.gates)
            if not gate.entangler and (gate.varies or (self.inputs and k < first))
        )
        return replace(self, gates=gates, noise_points=())

    def to_json(self) -> dict[str, Any]:
        """Plain lists, numbers and text, for `json.dumps`."""
        gates = [
            [g.name, [*g.qubits], [*map(to_plain, g.parameters)], [*g.controls], g.entangler]
            for g in self.gates
        ]
        return {
            "qubits": self.qubits,
            "inputs": list(self.inputs),
            "gates": gates,
            "noise_points": list(self.noise_points),
        }

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Circuit":
        try:
            gates = tuple(
                Gate(name, tuple(qubits), tuple(map(from_plain, angles)), tuple(on), entangler)
                for name, qubits, angles, on, entangler in value["gates"]
            )
            parts = int(value["qubits"]), tuple(value["inputs"]), gates
            points = tuple(value["noise_points"])
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"Expected a Circuit or the result of its to_json(), not {value!r:.60}."
            ) from error
        return cls(*parts, points)
