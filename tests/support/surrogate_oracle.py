"""Random problems for the approximate engines, and their values from Qiskit's dense matrices."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Kraus, Operator, Pauli, SparsePauliOp, Statevector
from scipy.linalg import expm

from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.problem import Noise


def random_problem(
    seed, qubits=4, topology="chain", depth=3, time=0.9, g=1.0, noisy=False, **settings
):
    """Signed couplings, and strings of every weight, the identity included."""
    rng = np.random.default_rng(seed)
    couplings = g * np.triu(rng.uniform(-1.5, 1.5, (qubits, qubits)), 1)
    distance = np.arange(qubits) - np.arange(qubits)[:, None]
    couplings *= {
        "chain": distance == 1,
        "ring": (distance == 1) | (distance == qubits - 1),
        "sparse": rng.random(distance.shape) < 0.4,
        "all-to-all": distance > 0,
    }[topology]
    noise = Noise(*rng.uniform(0, 0.15 * noisy, (3, qubits)), *np.zeros((2, qubits)))
    strings = rng.integers(4, size=(20, qubits)) * (rng.random((20, qubits)) < 0.6)
    strings = np.vstack([strings, 3 * np.eye(qubits), np.zeros(qubits)]).astype(np.uint8)
    settings.setdefault("paulis", strings)
    return Problem(
        couplings, *rng.uniform(-1.5, 1.5, (2, qubits)), time, depth, noise=noise, **settings
    )


def random_angles(problem, rows=3):
    shape = (rows, problem.uploads, problem.rounds, problem.qubits)
    return np.random.default_rng(1).uniform(-np.pi, np.pi, shape)


def dense_values(problem, angles):
    strings = [Pauli("".join("IXYZ"[code] for code in row[::-1])) for row in problem.paulis]
    states = [_final_state(problem, row) for row in angles]
    return np.array([[state.expectation_value(p).real for p in strings] for state in states])


def _layer(problem):
    n, step = problem.qubits, problem.time / (problem.depth or 1)
    pairs = zip(*np.nonzero(problem.couplings), strict=True)
    diagonal = [("ZZ", [i, j], problem.couplings[i, j]) for i, j in pairs]
    diagonal += [("Z", [i], b) for i, b in enumerate(problem.longitudinal)]
    transverse = [("X", [i], h) for i, h in enumerate(problem.fields)]
    z, x = (
        SparsePauliOp.from_sparse_list(terms, n).to_matrix() for terms in (diagonal, transverse)
    )
    if problem.depth is None:
        return Operator(expm(-1j * step * (z + x)))
    return Operator(expm(-1j * step * x) @ expm(-1j * step * z))


def _channel(noise, qubit):
    damping, dephasing, eta = (
        rates[qubit] for rates in (noise.damping, noise.dephasing, noise.depolarizing)
    )
    i, x, y, z = (Pauli(letter).to_matrix() for letter in "IXYZ")
    decay = Kraus([np.diag([1, np.sqrt(1 - damping)]), np.sqrt(damping) * (x + 1j * y) / 2])
    flip = Kraus([np.sqrt(1 - dephasing / 2) * i, np.sqrt(dephasing / 2) * z])
    mix = Kraus([np.sqrt(1 - 0.75 * eta) * i, *(np.sqrt(eta / 4) * p for p in (x, y, z))])
    return decay.compose(flip).compose(mix)


def _final_state(problem, uploads):
    noisy = problem.noise.in_layers
    state = (DensityMatrix if noisy else Statevector).from_label("0" * problem.qubits)
    layer = _layer(problem)
    for index in range(problem.depth or 1):
        circuit = QuantumCircuit(problem.qubits)
        for turn, angles in enumerate(uploads[index] if index < len(uploads) else []):
            for qubit, angle in enumerate(angles):
                (circuit.rz if turn % 2 else circuit.ry)(angle, qubit)
        state = state.evolve(circuit).evolve(layer)
        for qubit in range(problem.qubits * noisy):
            state = state.evolve(_channel(problem.noise, qubit), [qubit])
    return state
