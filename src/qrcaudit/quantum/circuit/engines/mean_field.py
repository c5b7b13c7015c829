"""A circuit's product-state imitation: one Bloch vector a qubit, at any number of qubits.

Each block of gates (see `cuts`) acts exactly on the product of its qubits' states. Then every
qubit keeps its own reduced state, and the correlations are dropped.

The reduced state is kept as it is, not made pure. It has the right value for every observable of
that qubit, and it exists even for a Bell pair, where no pure state is nearest. A product of mixed
states holds no more entanglement than one of pure states, and costs no more.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit import gates
from qrcaudit.quantum.circuit.bloch import after_block
from qrcaudit.quantum.circuit.blocks import NO_INPUTS, operators
from qrcaudit.quantum.circuit.engines.cuts import WIDEST, Block, apply, cut, multiplied, touched
from qrcaudit.quantum.circuit.engines.exact import CircuitProblem
from qrcaudit.quantum.circuit.engines.program import Event
from qrcaudit.quantum.circuit.gates import Gate
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.qubits.noise import bloch_map
from qrcaudit.quantum.qubits.product import ProductEngine
from qrcaudit.quantum.qubits.strings import row_products

_ROWS = 1024  # evolved together
_TABULATED = 3  # the most qubits on which a block without inputs becomes one matrix
_OPERATIONS_A_GATE = 28  # for each entry of a density matrix

# From its qubits' (1, x, y, z), shape (qubits, 4, rows), and the inputs, to their new values.
Step = Callable[[Array, Array], Array]


class CircuitMeanField(ProductEngine[CircuitProblem]):
    name = "mean-field"
    exact = False

    def __init__(self, problem: CircuitProblem, **options: Any) -> None:
        super().__init__(problem)
        self._noise = np.transpose(bloch_map(problem.noise))
        self.parts = parts_of(problem)
        self._steps = [(list(part.qubits), self._step(part)) for part in self.parts]

    @classmethod
    def refusal(cls, problem: CircuitProblem) -> str | None:
        return None

    @classmethod
    def estimate(cls, problem: CircuitProblem, **options: Any) -> Estimate:
        parts = parts_of(problem)
        operations, reading = sum(map(_operations, parts)), super().estimate(problem)
        widest = max((min(len(part.qubits), WIDEST) for part in parts), default=1)
        return Estimate(
            reading.operations + operations,
            reading.memory + _ROWS * (48.0 * 4**widest + 64 * problem.qubits),
            reading.row_seconds + 5e-10 * operations,
            reading.setup_seconds + 1e-4 * len(parts),
        )

    def expectations(self, inputs: Array) -> Array:
        # Evolving many rows at once spreads the cost of each step's call.
        return self._values(self._evolve(inputs))

    def _evolve(self, inputs: Array) -> Array:
        vectors = np.zeros((self.problem.qubits, 4, len(inputs)))
        vectors[:, ::3] = 1
        return self.advance(vectors, inputs)

    def advance(self, vectors: Array, inputs: Array) -> Array:
        """Take (qubits, 4, rows) through the circuit, in place."""
        for start in range(0, len(inputs), _ROWS):
            rows = slice(start, start + _ROWS)
            for qubits, step in self._steps:
                vectors[qubits, 1:, rows] = step(vectors[qubits, :, rows], inputs[rows])[:, 1:]
        return vectors

    def table(self, block: Block, inputs: Array) -> Array:
        """The block as a linear map of its qubits' product, shape (qubits, 4, rows, 4**qubits)."""
        count = len(block.qubits)
        letters = np.eye(4)[np.indices([4] * count).reshape(count, -1)].swapaxes(1, 2)
        densities = _densities(np.tile(letters, len(inputs)))
        values = self._run(block, densities, np.repeat(inputs, 4**count, axis=0))
        return values.reshape(count, 4, len(inputs), -1)

    def _step(self, block: Block) -> Step:
        if block.closed:
            [gate] = block.gates
            return partial(_table_gate if gate.table else _wide_gate, gate)
        if not _tabulated(block):
            return lambda vectors, inputs: self._run(block, _densities(vectors), inputs)
        table = self.table(block, NO_INPUTS)[:, :, 0]
        # BLAS would round a row differently at the edge of a block.
        return lambda vectors, _: np.einsum("qls,sr->qlr", table, row_products(vectors))

    def _run(self, block: Block, densities: Array, inputs: Array) -> Array:
        """The qubits' (1, x, y, z) after the block, from their lone density matrices."""
        count, rows = len(densities), densities.shape[-1]
        # Qubit k has the axes 2k and 2k + 1.
        joint = row_products(densities.reshape(count, 4, rows)).reshape(*[2] * 2 * count, rows)
        for _, group in groupby(block.events, key=_placement):
            run = list(group)
            axes = [2 * block.qubits.index(qubit) for qubit in touched(run[0])]
            applied = [event for event in run if isinstance(event, Gate)]
            if applied and applied[0].table:
                for gate in applied:
                    joint = _under_operators(joint, axes, operators(gate))
            elif applied:
                matrix, controls = gates.product(applied, inputs), applied[0].controls
                apply(joint, axes, controls, matrix)
                apply(joint, [axis + 1 for axis in axes], controls, matrix.conj())
            else:
                own = np.moveaxis(joint, (axes[0], axes[0] + 1), (0, 1))
                for event in run:
                    _add_noise(own, self._noise[touched(event)[0]])
        return _vectors(np.stack([_reduced(joint, k) for k in range(count)]))


def parts_of(problem: CircuitProblem) -> list[Block]:
    noise = problem.noise
    noisy = np.flatnonzero(noise.depolarizing + noise.dephasing + noise.damping)
    blocks = cut(problem.circuit, tuple(noisy.tolist()))
    return [part for block in blocks for part in _peeled(block)]


def _peeled(block: Block) -> list[Block]:
    """What each qubit undergoes before it meets another, which is cheaper alone, then the rest."""
    alone: dict[int, list[Event]] = {}
    met: dict[int, None] = {}
    rest = []
    for event in block.events:
        qubits = touched(event)
        if len(qubits) == 1 and qubits[0] not in met:
            alone.setdefault(qubits[0], []).append(event)
        else:
            met.update(dict.fromkeys(qubits))
            rest.append(event)
    parts = [Block((qubit,), tuple(events)) for qubit, events in alone.items()]
    return [*parts, Block(tuple(met), tuple(rest))] if rest else parts


def _placement(event: Event) -> Any:
    return (event.qubits, event.controls, bool(event.table)) if isinstance(event, Gate) else event


def _tabulated(block: Block) -> bool:
    return len(block.qubits) <= _TABULATED and not any(gate.varies for gate in block.gates)


def _operations(block: Block) -> float:
    count = len(block.qubits)
    if count > WIDEST:
        return 4.0 * _OPERATIONS_A_GATE * count
    each = 1 + 8 * count if _tabulated(block) else _OPERATIONS_A_GATE * len(block.events)
    return float(each * 4**count)


def _densities(vectors: Array) -> Array:
    """(qubits, 4, rows) to (qubits, 2, 2, rows)."""
    one, x, y, z = vectors.swapaxes(0, 1) / 2
    below = x + 1j * y
    return np.stack([one + z, below.conj(), below, one - z], axis=1).reshape(len(z), 2, 2, -1)


def _vectors(densities: Array) -> Array:
    up, down, below = densities[:, 0, 0].real, densities[:, 1, 1].real, 2 * densities[:, 1, 0]
    return np.stack([up + down, below.real, below.imag, up - down], axis=1)


def _reduced(joint: Array, qubit: int) -> Array:
    for _ in range(qubit):
        joint = joint[0, 0] + joint[1, 1]
    while joint.ndim > 3:
        joint = joint[:, :, 0, 0] + joint[:, :, 1, 1]
    return joint


def _add_noise(density: Array, rates: Sequence[float]) -> None:
    """In place, on the qubit whose two axes come first."""
    across, along, shift = rates
    fallen = (1 - along + shift) / 2 * density[1, 1] - (1 - along - shift) / 2 * density[0, 0]
    density[0, 0] += fallen
    density[1, 1] -= fallen
    density[0, 1] *= across
    density[1, 0] *= across


def _under_operators(joint: Array, axes: list[int], matrices: Array) -> Array:
    """Σ K ρ K†."""
    total, columns = np.zeros_like(joint), [axis + 1 for axis in axes]
    for matrix in matrices:
        total += multiplied(multiplied(joint, axes, matrix), columns, matrix.conj())
    return total


def _table_gate(gate: Gate, vectors: Array, inputs: Array) -> Array:
    return np.concatenate([vectors[:, :1], after_block(gate, vectors[:, 1:], inputs)], axis=1)


def _wide_gate(gate: Gate, vectors: Array, inputs: Array) -> Array:
    """The reduced states after one gate U with any number of controls, in closed form.

    The target turns with the chance that all controls are met. A control's coherence is
    multiplied by Tr(U ρ) of the target, with the chance that the other controls are met.
    """
    densities, matrix = _densities(vectors), gates.product([gate], inputs)
    met = np.array([densities[k, on, on].real for k, on in enumerate(gate.controls)])
    turned = densities[-1].copy()
    apply(turned, [0], (), matrix)
    overlap = turned[0, 0] + turned[1, 1]
    apply(turned, [1], (), matrix.conj())
    densities[-1] += met.prod(axis=0) * (turned - densities[-1])
    for k, on in enumerate(gate.controls):
        factor = 1 + np.delete(met, k, axis=0).prod(axis=0) * (overlap - 1)
        densities[k, 1, 0] *= factor if on else factor.conj()
    return _vectors(densities)
