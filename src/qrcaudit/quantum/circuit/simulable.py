"""Whether an exact polynomial-time method reproduces a gate circuit, in one plain sentence.

None means that no method here is known to apply, not that the circuit is hard.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.gates import Gate

_SMALL_CONE = 12
_LOW_WEIGHT = 4
_DIAGONAL = ("z", "p", "rz", "rzz", "gphase")


def exact_method(circuit: Circuit, noisy: bool, strings: Array | None) -> str | None:
    dynamics = _after_preparation(circuit.gates)
    if not dynamics:
        return (
            "The circuit has no multi-qubit gate, so its state stays a product state, which is "
            "simulated exactly in time linear in the number of qubits."
        )
    if not noisy and all(map(_is_free_fermion, dynamics)):
        return (
            "The circuit's RZZ gates on an open chain and its RX gates map to free fermions, so "
            "each feature is computed exactly in polynomial time, however entangled the state gets."
        )
    if strings is None or np.count_nonzero(strings, axis=1).max() > _LOW_WEIGHT:
        return None
    core = _after_preparation(dynamics[::-1])
    if all(gate.name in _DIAGONAL and len(gate.qubits) <= 2 for gate in core):
        return (
            "Apart from single-qubit gates at its start and end, the circuit has only diagonal "
            "gates on one or two qubits, so each observable has a closed form, computed exactly "
            "in polynomial time."
        )
    limit = min(_SMALL_CONE, circuit.qubits // 2)
    if all(_cone_fits(dynamics, qubit, limit) for qubit in range(circuit.qubits)):
        return (
            f"Each measured qubit depends on a light cone of at most {limit} qubits, so each "
            "observable is computed exactly from the cones of its own qubits."
        )
    return None


def _after_preparation(gates: tuple[Gate, ...]) -> tuple[Gate, ...]:
    """Without the gates that each qubit undergoes before it first meets another."""
    met: set[int] = set()
    kept = []
    for gate in gates:
        if len(gate.qubits) > 1 or gate.qubits[0] in met:
            met.update(gate.qubits)
            kept.append(gate)
    return tuple(kept)


def _is_free_fermion(gate: Gate) -> bool:
    neighbours = max(gate.qubits) - min(gate.qubits) <= 1
    return gate.name in ("rx", "x", "rzz") and not gate.controls and neighbours


def _cone_fits(gates: tuple[Gate, ...], qubit: int, limit: int) -> bool:
    # Where the observable is still diagonal, a diagonal gate commutes with it.
    cone, rotated = {qubit}, {qubit}
    for gate in reversed(gates):
        diagonal = gate.name in _DIAGONAL
        if (rotated if diagonal else cone).intersection(gate.qubits):
            cone.update(gate.qubits)
            rotated.update(() if diagonal else gate.qubits)
            if len(cone) > limit:
                return False
    return True
