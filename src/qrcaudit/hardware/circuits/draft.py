"""What a reader found, on the source's own qubits, and the `Circuit` that it comes to.

Features follow the classical bits, as a device's counts do. A qubit with gates and no measurement
is simulated but not read, and a qubit with neither is left out.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import tell, warn
from qrcaudit.hardware.circuits.resets import Resets
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.gates import Operation, support
from qrcaudit.quantum.qubits.observables import PROBABILITIES

MOST_KEPT = 16  # a wider register is taken for a whole device, whose idle qubits are not read
DELAYS = "its delays are skipped, so they add no noise."


def shown(items: Iterable[object], most: int = 12) -> str:
    texts = list(map(str, items))
    return ", ".join(texts if len(texts) <= most else [*texts[: most - 2], "...", texts[-1]])


@dataclass
class Draft:
    qubits: Sequence[int] = ()  # all that it declares, in rising order
    inputs: Sequence[str] = ()
    operations: list[Operation] = field(default_factory=list)
    read: list[int] = field(default_factory=list)  # each bit's qubit; [] if none is measured
    strings: list[dict[int, str]] = field(default_factory=list)  # its own Pauli observables
    probabilities: bool = False  # it asks for those of the bits
    encoded: Sequence[int] = ()  # where a transpiler put the original qubits at the start
    warnings: list[str] = field(default_factory=list)  # each continues "<the circuit's name>: "
    resets: Resets = field(default_factory=Resets)

    def measure(self, qubits: Sequence[int], bits: int) -> None:
        """Read these qubits, which fill some of the circuit's classical bits."""
        self.read = list(dict.fromkeys(qubits))
        if len(self.read) < len(qubits):
            self.warnings.append(
                "some qubits are measured into several bits. Each is read once, at its first bit, "
                "so a device's counts have more bits than these features."
            )
        if 0 < len(qubits) < bits:
            self.warnings.append(
                f"{bits - len(qubits):,} of its {bits:,} classical bits hold no measurement. They "
                "are skipped, though a device's counts may hold them as zeros."
            )

    def ask(self, strings: list[dict[int, str]], distributions: list[list[int]]) -> None:
        """Take the source's own results: Pauli strings, and the probabilities of some qubits."""
        if len(distributions) == 1 and not strings:
            self.read, self.probabilities = list(dict.fromkeys(distributions[0])), True
            return
        self.strings = list(strings)
        for qubits in distributions:
            if len(qubits) > MOST_KEPT:
                raise InputError(
                    f"it mixes probabilities of over {MOST_KEPT} qubits with other results."
                )
            sizes = range(1, len(qubits) + 1)
            self.strings += [dict.fromkeys(c, "Z") for n in sizes for c in combinations(qubits, n)]
            self.warnings.append(
                "probabilities among other results are read as their qubits' products of Z, "
                "which carry the same information."
            )
        if self.read:
            self.read += sorted(set().union(*self.strings).difference(self.read))

    def circuit(self, name: str) -> Circuit:
        supports = list(map(support, self.operations))
        encoded = () if self.inputs else self.encoded
        active = set(encoded).union(*supports, *self.strings)
        read = self.read or list(self.qubits)
        idle = [qubit for qubit in read if qubit not in active]
        whole = self.inputs or any(len(qubits) > 1 for qubits in supports)
        if whole and 0 < len(idle) < len(read) and len(active) + len(idle) > MOST_KEPT:
            read = [qubit for qubit in read if qubit in active]
            self.warnings.append(
                f"{len(idle):,} qubits have no gate, and give no features. If it was transpiled, "
                "measure before transpiling, so that the features follow the original qubits."
            )
        kept = sorted(active.union(read))
        place = {qubit: index for index, qubit in enumerate(kept)}
        operations, plain = self.operations, list(range(len(kept)))
        if kept != plain:
            operations = [
                tuple(replace(gate, qubits=tuple(place[q] for q in gate.qubits)) for gate in each)
                for each in operations
            ]
        measured, encoded = [place[q] for q in read], [place[q] for q in encoded]
        circuit = replace(
            Circuit.assemble(len(kept), self.inputs, operations),
            measured=() if measured == plain else tuple(measured),
            observables=self._observables(read),
            encoded=() if encoded == plain else tuple(encoded),
            physical=tuple(kept) if kept != plain or len(kept) < len(self.qubits) else (),
        )
        if resets := tuple(place[q] for q in self.resets.between_steps(kept, active)):
            circuit = replace(circuit, resets=resets, encoded=resets)
        tell(f"{name} {self._summary(circuit, kept, read)}")
        for text in dict.fromkeys(self.warnings):
            warn(f"{name}: {text}")
        return circuit

    def _observables(self, read: list[int]) -> tuple[str, ...]:
        if self.probabilities:
            return (PROBABILITIES,)
        bit = {qubit: index for index, qubit in enumerate(read)}
        names = (
            "".join(f"{s[q]}{bit[q]}" for q in sorted(s, key=bit.__getitem__)) for s in self.strings
        )
        return tuple(dict.fromkeys(filter(None, names)))

    def _summary(self, circuit: Circuit, kept: list[int], read: list[int]) -> str:
        text = f"has {len(kept)} qubit(s)"
        if circuit.physical:
            text += f", numbered {shown(kept)}"
        if idle := len(self.qubits) - len(kept):
            text += f"; {idle:,} idle ones are left out"
        if circuit.measured:
            text += f". The features' qubits 0, 1, ... are its qubits {shown(read)}"
        if unread := sorted(set(kept).difference(read)):
            text += f". It simulates {shown(unread)} without reading them"
        if circuit.observables:
            text += f". Its own observables are {shown(circuit.observables)}"
        if channels := len(circuit.channels):
            text += f". Its {channels:,} noise channel(s) are applied"
        return f"{text}."
