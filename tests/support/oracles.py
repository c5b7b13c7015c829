"""Slow, plain references for a `Problem`: dense matrices with Kraus operators, and Qiskit Aer."""

from functools import reduce

import numpy as np
from scipy.linalg import expm

PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


def on(matrix, qubit, qubits):
    return np.kron(np.kron(np.eye(1 << qubit), matrix), np.eye(1 << qubits - qubit - 1))


def hamiltonian_parts(problem):
    """The diagonal terms and the transverse terms."""
    n = problem.qubits
    z = [on(PAULIS[3], qubit, n) for qubit in range(n)]
    diagonal = sum(b * z_i for b, z_i in zip(problem.longitudinal, z, strict=True))
    for i, j in zip(*np.nonzero(problem.couplings), strict=True):
        diagonal = diagonal + problem.couplings[i, j] * z[i] * z[j]
    return diagonal, sum(h * on(PAULIS[1], i, n) for i, h in enumerate(problem.fields))


def channels(noise, qubit):
    """The Kraus operators of damping, dephasing and depolarizing, in that order."""
    gamma, lam, eta = noise.damping[qubit], noise.dephasing[qubit], noise.depolarizing[qubit]
    return [
        [np.diag([1, np.sqrt(1 - gamma)]), np.array([[0, np.sqrt(gamma)], [0, 0]])],
        [np.sqrt(1 - lam / 2) * PAULIS[0], np.sqrt(lam / 2) * PAULIS[3]],
        [np.sqrt(1 - 0.75 * eta) * PAULIS[0], *(np.sqrt(eta / 4) * PAULIS[1:])],
    ]


def _layer(problem):
    diagonal, transverse = hamiltonian_parts(problem)
    if problem.depth is None:
        return expm(-1j * problem.time * (diagonal + transverse))
    step = problem.time / problem.depth
    return expm(-1j * step * transverse) @ expm(-1j * step * diagonal)


def _upload(rounds):
    total = np.eye(1 << rounds.shape[1])
    for index, turns in enumerate(rounds):
        axis = PAULIS[3 if index % 2 else 2]
        total = reduce(np.kron, [expm(-0.5j * turn * axis) for turn in turns]) @ total
    return total


def dense_states(problem, angles):
    """Noiseless state vectors, (rows, 2**n)."""
    layer, states = _layer(problem), []
    for row in angles:
        state = np.eye(len(layer))[0]
        for index in range(problem.depth or 1):
            state = layer @ (_upload(row[index]) @ state if index < len(row) else state)
        states.append(state)
    return np.array(states)


def dense_densities(problem, angles):
    """Density matrices, (rows, 2**n, 2**n)."""
    n, layer, densities = problem.qubits, _layer(problem), []
    noisy = range(n if problem.noise.in_layers else 0)
    kraus = [[on(k, q, n) for k in ks] for q in noisy for ks in channels(problem.noise, q)]
    for row in angles:
        rho = np.diag(np.eye(1 << n)[0])
        for index in range(problem.depth or 1):
            unitary = layer @ _upload(row[index]) if index < len(row) else layer
            for operators in ([unitary], *kraus):
                rho = sum(k @ rho @ k.conj().T for k in operators)
        densities.append(rho)
    return np.array(densities)


def aer_densities(problem, angles):
    """The same from Aer's gates and noise channels. Qubit i is on wire n - 1 - i."""
    from qiskit import QuantumCircuit
    from qiskit.circuit.library import HamiltonianGate
    from qiskit.quantum_info import SparsePauliOp
    from qiskit_aer import AerSimulator, noise

    n, rates, circuits = problem.qubits, problem.noise, []
    wires = list(range(n))[::-1]
    bonds = [(i, j, problem.couplings[i, j]) for i, j in np.argwhere(problem.couplings)]
    for row in angles:
        circuit = QuantumCircuit(n)
        for layer in range(problem.depth or 1):
            for index, turns in enumerate(row[layer] if layer < len(row) else []):
                for wire, turn in zip(wires, turns, strict=True):
                    (circuit.rz if index % 2 else circuit.ry)(turn, wire)
            if problem.depth is None:
                terms = [("ZZ", [wires[i], wires[j]], value) for i, j, value in bonds]
                terms += [("X", [w], h) for w, h in zip(wires, problem.fields, strict=True)]
                terms += [("Z", [w], b) for w, b in zip(wires, problem.longitudinal, strict=True)]
                operator = SparsePauliOp.from_sparse_list(terms, n)
                circuit.unitary(HamiltonianGate(operator, problem.time).to_matrix(), range(n))
                continue
            twice = 2 * problem.time / problem.depth
            for i, j, value in bonds:
                circuit.rzz(twice * value, wires[i], wires[j])
            for i, wire in enumerate(wires):
                circuit.rz(twice * problem.longitudinal[i], wire)
                circuit.rx(twice * problem.fields[i], wire)
                if rates.in_layers:
                    error = noise.amplitude_damping_error(rates.damping[i])
                    error = error.compose(
                        noise.phase_damping_error(1 - (1 - rates.dephasing[i]) ** 2)
                    )
                    error = error.compose(noise.depolarizing_error(rates.depolarizing[i], 1))
                    circuit.append(error, [wire])
        circuit.save_density_matrix()
        circuits.append(circuit)
    simulator = AerSimulator(method="density_matrix", max_parallel_threads=1)
    result = simulator.run(circuits, shots=1).result()
    return np.array([np.asarray(result.data(k)["density_matrix"]) for k in range(len(angles))])


def expectations(densities, paulis):
    operators = np.array([reduce(np.kron, PAULIS[string]) for string in paulis])
    return np.einsum("rij,mji->rm", densities, operators).real


def probabilities(densities, bases, noise=None):
    """Outcome distributions (rows, settings, 2**n), after the readout errors of `noise`."""
    # Rows of each matrix are the conjugated eigenvectors, +1 first.
    frames = [np.linalg.eigh(-pauli)[1].conj().T for pauli in PAULIS]
    turns = np.array([reduce(np.kron, [frames[code] for code in basis]) for basis in bases])
    exact = np.einsum("ski,rij,skj->rsk", turns, densities, turns.conj(), optimize=True).real
    if noise is None:
        return exact
    flips = zip(noise.readout_up, noise.readout_down, strict=True)
    return exact @ reduce(np.kron, [np.array([[1 - u, u], [d, 1 - d]]) for u, d in flips])


def signs(paulis):
    """Each string's value on every outcome of a setting that measures it, (2**n, m)."""
    return np.array([reduce(np.kron, [[1, -1 if c else 1] for c in s]) for s in paulis]).T
