"""The rewound circuits that a device runs for the Ising reservoir with memory."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit import gates
from qrcaudit.quantum.circuit.circuit import Circuit, input_names
from qrcaudit.quantum.circuit.driven.rewound import check_size, rewind_of, rewound

if TYPE_CHECKING:
    from qrcaudit.quantum.driven.problem import Problem

# The gates of J, b and h.
_GATES = {"zz+x": ("rzz", "rz", "rx"), "xx+z": ("rxx", "rx", "rz")}


def circuits(reservoir: Any) -> list[tuple[float | None, Circuit]]:
    """One for each copy and node, in the order of the features."""
    count = rewind_of(reservoir)
    if reservoir._inputs.feedback is not None:
        raise InputError(
            "with feedback, a step's angles depend on what the device measured before, so they "
            "cannot be written beforehand. Remove feedback."
        )
    if reservoir.depth is None:
        raise InputError(
            "depth=None is exact evolution, which has no gate circuit. Give the reservoir a "
            "depth, so that what is simulated is what the device runs."
        )
    turned, found = _turned(reservoir), []
    for problem in (engine.problem for engine in reservoir._engines):
        layer = _layer(problem)
        check_size(
            count * problem.nodes * problem.depth * sum(map(len, layer)), count * len(turned)
        )
        whole = _step(problem, turned, layer * problem.depth * problem.nodes)
        for node in range(1, problem.nodes + 1):
            last = _step(problem, turned, layer * problem.depth * node)
            found.append((node * problem.time, rewound(whole, count, last)))
    return found


def angles(reservoir: Any, x: Array) -> Array:
    """From the inputs of each row's latest steps, (rows, steps, inputs)."""
    rounds, qubits = _turned(reservoir).T
    every = reservoir._inputs.angles(x.reshape(-1, x.shape[2]), None)
    return np.asarray(every[:, rounds, qubits].reshape(len(x), -1))


def _turned(reservoir: Any) -> Array:
    """The round and the qubit of each rotation by an input."""
    inputs = reservoir._inputs
    rounds, places = np.nonzero(inputs.encoding.sources[0] >= 0)
    return np.column_stack([rounds, inputs.targets[places]])


def _layer(problem: "Problem") -> list[gates.Operation]:
    angle = 2 * problem.time / (problem.depth or 1)
    terms = problem.couplings, problem.longitudinal, problem.fields
    operations = [
        gates.standard(name, qubits, float(angle * weights[tuple(qubits)]))
        for name, weights in zip(_GATES[problem.hamiltonian], terms, strict=True)
        for qubits in np.argwhere(angle * weights).tolist()
    ]
    return [*operations, gates.BARRIER]


def _step(problem: "Problem", turned: Array, layers: list[gates.Operation]) -> Circuit:
    rotations = [
        gates.standard("rz" if round_ % 2 else "ry", [qubit], ("input", k))
        for k, (round_, qubit) in enumerate(turned.tolist())
    ]
    circuit = Circuit.assemble(problem.qubits, input_names(len(rotations)), rotations + layers)
    return replace(circuit, resets=tuple(np.flatnonzero(problem.replaced).tolist()))


def never_entangles(reservoir: Any, x: Array) -> bool:
    """Whether its layers keep every copy separable on these steps. False when unsure."""
    from qrcaudit.quantum.circuit.driven.separable import stays_separable
    from qrcaudit.quantum.circuit.mixtures import can_follow

    if reservoir.depth is None or reservoir._inputs.feedback is not None:
        return False
    turned, each_step = _turned(reservoir), angles(reservoir, x[:, None])
    for problem in (engine.problem for engine in reservoir._engines):
        layer, layers = _layer(problem), problem.depth * problem.nodes
        if not can_follow(problem.qubits, layers * sum(map(len, layer))):
            return False
        step = _step(problem, turned, layer * layers)
        if not stays_separable(step, problem.noise, each_step, problem.rewind):
            return False
    return True
