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
from qrcaudit.quantum.circuit import blocks
from qrcaudit.quantum.circuit.expressions import (
    Expression,
    from_plain,
    inputs_of,
    substituted,
    to_plain,
)
from qrcaudit.quantum.circuit.gates import BARRIER, PRIMITIVES, Gate, Operation, support

MAX_QUBITS = 1024
MAX_GATES = 100_000
MAX_INPUTS = 16_384
MAX_NESTING = 64
# In the JSON form only when set, since that form names stored tasks.
_OPTIONAL = ("weights", "measured", "observables", "encoded", "physical", "resets")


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
    weights: tuple[str, ...] = ()  # parameters that are not data, numbered on after the inputs
    measured: tuple[int, ...] = ()  # the qubit that each bit reads; () is all, in order
    observables: tuple[str, ...] = ()  # its own, numbered by the bits; or ("probabilities",)
    encoded: tuple[int, ...] = ()  # the qubits that `with_encoding` rotates; () is all, in order
    physical: tuple[int, ...] = ()  # each qubit's number on the device, if those differ
    resets: tuple[int, ...] = ()  # as one step in time: the qubits that return to |0> in between

    def __post_init__(self) -> None:
        if not 1 <= self.qubits <= MAX_QUBITS:
            raise InputError(f"The circuit has {self.qubits} qubits; it needs 1 to {MAX_QUBITS}.")
        if len(self.gates) > MAX_GATES or len(self.inputs) > MAX_INPUTS:
            raise InputError(f"A circuit may have {MAX_GATES:,} gates and {MAX_INPUTS:,} inputs.")
        for gate in self.gates:
            shape = len(gate.parameters), len(set(gate.qubits)) - len(gate.controls)
            inside = all(0 <= qubit < self.qubits for qubit in gate.qubits)
            if gate.table and gate.name in blocks.MOST_QUBITS and inside:
                blocks.check_size(gate.name, len(gate.qubits))
            elif PRIMITIVES.get(gate.name) != shape or not inside:
                raise InputError(f"A circuit of {self.qubits} qubits cannot hold {gate!s:.200}.")
        for chosen in (self.measured, self.encoded, self.resets):
            if len(set(chosen).intersection(range(self.qubits))) < len(chosen):
                raise InputError(f"{list(chosen)} are not different qubits among {self.qubits}.")

    @property
    def bits(self) -> tuple[int, ...]:
        """The qubits that are read, in the order of the features."""
        return self.measured or tuple(range(self.qubits))

    @property
    def carried(self) -> tuple[int, ...]:
        """The qubits that take their state on to the next step. A static circuit has none."""
        return tuple(q for q in range(self.qubits) if self.resets and q not in self.resets)

    @property
    def channels(self) -> tuple[Gate, ...]:
        """The noise that the circuit itself holds."""
        return tuple(gate for gate in self.gates if gate.is_channel)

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
            if pairs and not operation[0].is_channel:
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
        names = tuple(f"x{k}" for k in range(count))
        return self.with_rotations(names, self.encoded or range(self.qubits))

    def with_rotations(self, names: Sequence[str], targets: Sequence[int]) -> "Circuit":
        """Further inputs, after its own, which rotate the targets before any of its gates."""
        own, count = len(self.inputs), len(names)
        rotations = tuple(
            Gate(
                "rz" if k // len(targets) % 2 else "ry",
                (targets[k % len(targets)],),
                (("input", own + k),),
            )
            for k in range(count)
        )
        points = tuple(point + count for point in self.noise_points)
        places = [*range(own), *range(own + count, own + count + len(self.weights))]
        gates = rotations + self._with_parameters([("input", place) for place in places])
        return replace(self, inputs=(*self.inputs, *names), gates=gates, noise_points=points)

    def with_inputs(self, names: Sequence[str]) -> "Circuit":
        """These parameters are the data, in this order, and the others are weights."""
        old, chosen = self.inputs + self.weights, set(names)
        weights = tuple(name for name in old if name not in chosen)
        places = {name: place for place, name in enumerate((*names, *weights))}
        gates = self._with_parameters([("input", places[name]) for name in old])
        return replace(self, inputs=tuple(names), weights=weights, gates=gates)

    def with_weights(self, values: Iterable[float]) -> "Circuit":
        kept = [("input", k) for k in range(len(self.inputs))]
        return replace(self, weights=(), gates=self._with_parameters([*kept, *values]))

    def _with_parameters(self, values: Sequence[Expression]) -> tuple[Gate, ...]:
        return tuple(
            replace(gate, parameters=tuple(substituted(a, values) for a in gate.parameters))
            if gate.varies
            else gate
            for gate in self.gates
        )

    def reordered(self, order: Sequence[int]) -> "Circuit":
        """The gates and resets alone, with qubit `order[k]` as qubit k."""
        place = {qubit: index for index, qubit in enumerate(order)}
        gates = self.gates
        if list(order) != list(range(self.qubits)):
            gates = tuple(replace(g, qubits=tuple(place[q] for q in g.qubits)) for g in gates)
        parts = self.qubits, self.inputs, gates, self.noise_points, self.weights
        return Circuit(*parts, resets=tuple(sorted(place[q] for q in self.resets)))

    def without_entanglers(self) -> "Circuit":
        """The non-entangling control: no multi-qubit gate, and the same inputs and layers."""
        return self._rewritten(lambda gate: blocks.local_parts(gate) if gate.entangler else (gate,))

    def keeping(self, wanted: Callable[[Gate], bool]) -> "Circuit":
        return self._rewritten(lambda gate: (gate,) if wanted(gate) else ())

    def _rewritten(self, parts_of: Callable[[Gate], Operation]) -> "Circuit":
        parts = list(map(parts_of, self.gates))
        before = [0, *accumulate(map(len, parts))]
        gates = tuple(gate for part in parts for gate in part)
        return replace(self, gates=gates, noise_points=tuple(before[k] for k in self.noise_points))

    def encoding_only(self) -> "Circuit":
        """The single-qubit gates that take inputs, with no layers and no noise.

        In a circuit that takes inputs, the fixed gates before the first entangler stay too, since
        a phase encoding does nothing without its Hadamards. Weights count as fixed.
        """
        clean = [gate for gate in self.gates if not gate.is_channel]
        first = next((k for k, gate in enumerate(clean) if gate.entangler), len(clean))

        def takes_data(gate: Gate) -> bool:
            return any(k < len(self.inputs) for a in gate.parameters for k in inputs_of(a))

        gates = tuple(
            gate
            for k, gate in enumerate(clean)
            if not gate.entangler and (takes_data(gate) or (self.inputs and k < first))
        )
        return replace(self, gates=gates, noise_points=())

    def to_json(self) -> dict[str, Any]:
        """Plain lists, numbers and text, for `json.dumps`."""
        return {
            "qubits": self.qubits,
            "inputs": list(self.inputs),
            "gates": list(map(_plain_gate, self.gates)),
            "noise_points": list(self.noise_points),
            **{name: list(getattr(self, name)) for name in _OPTIONAL if getattr(self, name)},
        }

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Circuit":
        try:
            gates = tuple(
                Gate(
                    name,
                    tuple(qubits),
                    tuple(map(from_plain, angles)),
                    tuple(on),
                    entangler,
                    _table(*rest),
                )
                for name, qubits, angles, on, entangler, *rest in value["gates"]
            )
            parts = int(value["qubits"]), tuple(value["inputs"]), gates
            points = tuple(value["noise_points"])
            optional: Any = {name: tuple(value.get(name, ())) for name in _OPTIONAL}
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"Expected a Circuit or the result of its to_json(), not {value!r:.60}."
            ) from error
        return cls(*parts, points, **optional)


def _plain_gate(gate: Gate) -> list[Any]:
    angles = [*map(to_plain, gate.parameters)]
    table = [list(item) if isinstance(item, tuple) else item for item in gate.table]
    plain = [gate.name, [*gate.qubits], angles, [*gate.controls], gate.entangler]
    return [*plain, table] if table else plain


def _table(items: Iterable[Any] = ()) -> tuple[Any, ...]:
    return tuple(tuple(item) if isinstance(item, list) else item for item in items)
