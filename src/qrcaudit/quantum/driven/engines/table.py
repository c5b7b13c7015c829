"""The engines of the driven Ising reservoir."""

from typing import Any, ClassVar

from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.ising.engines.table import IsingEngines
from qrcaudit.quantum.qubits.multinomial import SHOTS_AN_OUTCOME
from qrcaudit.quantum.select import Kind


class DrivenEngines(IsingEngines):
    package = "qrcaudit.quantum.driven.engines"
    modest_bytes = 2e9  # lets ten qubits take the Heisenberg engines, which are five times as fast
    engines: ClassVar = {
        "product": "spins:Product",
        "heisenberg": "reduced:Heisenberg",
        "parity": "parity:Parity",
        "density-matrix": "reduced:DensityMatrix",
        "pauli-basis": "pauli_basis:PauliBasis",
        "statevector": "statevector:StateVector",
        "mean-field": "spins:MeanField",
        "rewind": "rewind:ShortRewind",
    }

    def reading(self, kind: Kind, problem: Any, options: dict[str, Any], shots: int) -> Estimate:
        # Beyond this many, the counts of a distribution are drawn outcome by outcome.
        drawn = shots if problem.shots else min(shots, 2 * SHOTS_AN_OUTCOME << problem.qubits)
        node = super().reading(kind, problem, options, drawn)
        return Estimate(0, problem.nodes * node.memory, problem.nodes * node.row_seconds)
