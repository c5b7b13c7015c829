"""A circuit's resets, as a reader meets them.

On a table every row starts from |0...0>, so a reset before a qubit's first gate does nothing. On
a time series the circuit may be one step. A reset before a qubit's first gate, or after its last
gate and its measurement, then lies between two steps, and the two are the same.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from qrcaudit.core.errors import InputError


@dataclass
class Resets:
    series: bool = False
    qubits: set[int] = field(default_factory=set)
    closed: set[int] = field(default_factory=set)  # reset after use, so nothing may follow

    def add(self, qubits: Collection[int], in_use: set[int]) -> None:
        self.qubits.update(qubits)
        self.closed |= in_use.intersection(qubits)
        if self.closed and not self.series:
            raise InputError("A reset of a qubit in use cannot be simulated; remove it.")

    def check(self, name: str, qubits: Iterable[int]) -> None:
        if not self.closed.isdisjoint(qubits):
            raise InputError(
                f"{name} follows a reset of a qubit in use. Give one step of the reservoir, which "
                "resets a qubit before its first gate, or after its last gate and its measurement."
            )

    def between_steps(self, kept: Sequence[int], active: set[int]) -> list[int]:
        """Empty if the circuit is static, as when no qubit with a gate keeps its state."""
        remembers = self.series and not active <= self.qubits
        return [qubit for qubit in kept if remembers and qubit in self.qubits]
