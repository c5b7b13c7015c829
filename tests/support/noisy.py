"""Random noisy problems, and their dense density matrices from Kraus operators."""

from functools import reduce

import numpy as np
from scipy.linalg import expm

from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.problem import Noise

I, X, Y, Z = PAULI = np.array(  # noqa: E741
    [[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]]
)


def random_problem(seed, qubits, topology="all", *, plain=False, rows=3, **settings):
    """A problem and its angles. A plain one has no damping and no longitudinal field."""
    random = np.random.default_rng(seed)
    chain = np.eye(qubits, k=1)
    shape = {
        "none": 0 * chain,
        "chain": chain,
        "ring": chain + np.eye(qubits, k=max(2, qubits - 1)),
        "sparse": random.random((qubits, qubits)) < 0.3,
        "all": 1,
    }[topology]
    rates = random.uniform(0, 0.15, (3, qubits))
    rates[2] *= not plain
    defaults = {
        "couplings": np.triu(random.uniform(-1.5, 1.5, (qubits, qubits)) * shape, 1),
        "fields": random.uniform(-1.5, 1.5, qubits),
        "longitudinal": random.uniform(-1, 1, qubits) * (not plain),
        "time": 1.3,
        "depth": 3,
        "noise": Noise(*rates, *np.zeros((2, qubits))),
    }
    if "bases" not in settings:
        letters = random.integers(0, 4, (20, qubits)) * (random.random((20, qubits)) < 0.6)
        defaults["paulis"] = letters.astype(np.uint8)
    problem = Problem(**defaults | settings)
    return problem, random.uniform(-4, 4, (rows, problem.uploads, problem.rounds, qubits))


def dense_expectations(problem, angles):
    strings = [reduce(np.kron, PAULI[string]) for string in problem.paulis]
    states = [_final_state(problem, row) for row in angles]
    return np.array([[np.vdot(string, rho).real for string in strings] for rho in states])


def dense_probabilities(problem, angles):
    # `eigh` puts the eigenvalue -1 first, and the outcome 0 is the eigenvalue +1.
    vectors = np.linalg.eigh(PAULI)[1][:, :, ::-1]
    turns = [reduce(np.kron, vectors[basis]) for basis in problem.bases]
    states = [_final_state(problem, row) for row in angles]
    return np.array([[np.diag(u.conj().T @ rho @ u).real for u in turns] for rho in states])


def _final_state(problem, uploads):
    n = problem.qubits

    def on(qubit, gate):
        return np.kron(np.kron(np.eye(2**qubit), gate), np.eye(2 ** (n - 1 - qubit)))

    def apply(rho, *kraus):
        return sum(k @ rho @ k.conj().T for k in kraus)

    zs = [on(i, Z) for i in range(n)]
    diagonal = sum(b * z for b, z in zip(problem.longitudinal, zs, strict=True))
    diagonal = diagonal + sum(J * zs[i] * zs[j] for (i, j), J in np.ndenumerate(problem.couplings))
    across = sum(h * on(i, X) for i, h in enumerate(problem.fields))
    step = -1j * problem.time / (problem.depth or 1)
    if problem.depth:
        layer = expm(step * across) @ expm(step * diagonal)
    else:
        layer = expm(step * (across + diagonal))
    rho = np.diag(np.eye(2**n)[0])
    for index in range(problem.depth or 1):
        for turn, angles in enumerate(uploads[index] if index < len(uploads) else []):
            axis = Z if turn % 2 else Y
            rho = apply(rho, reduce(np.kron, [expm(-0.5j * angle * axis) for angle in angles]))
        rho = apply(rho, layer)
        for i in range(n if problem.time else 0):
            noise = problem.noise
            gamma, flip, eta = noise.damping[i], noise.dephasing[i] / 2, noise.depolarizing[i]
            decay = [np.diag([1, np.sqrt(1 - gamma)]), np.sqrt(gamma) * np.eye(2, k=1)]
            rho = apply(rho, *(on(i, k) for k in decay))
            rho = (1 - flip) * rho + flip * apply(rho, zs[i])
            rho = (1 - eta) * rho + eta * apply(rho, *(on(i, p / 2) for p in PAULI))
    return rho
