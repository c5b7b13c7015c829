"""A driven reservoir's features from the whole density matrix: by `expm`, and on Qiskit Aer.

Both read the settings as a user gives them, with explicit couplings, fields and input qubits.
"""

from functools import reduce
from itertools import combinations

import numpy as np
from scipy.linalg import expm

from qrcaudit.quantum.qubits.observables import paulis, settings

PAULI = np.array([np.eye(2), [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
LOWER, ZERO, ONE = np.array([[0, 1], [0, 0]]), np.diag([1, 0]), np.diag([0, 1])


def on(matrix, qubit, n):
    return np.kron(np.kron(np.eye(2**qubit), matrix), np.eye(2 ** (n - 1 - qubit)))


def terms(s):
    """The Hamiltonian's part along the couplings, and its part across them."""
    n = len(s["fields"])
    along, across = PAULI[[3, 1] if s["hamiltonian"] == "zz+x" else [1, 3]]
    first = sum(b * on(along, q, n) for q, b in enumerate(s["longitudinal"]))
    for i, j in combinations(range(n), 2):
        first = first + s["g"] * s["couplings"][i, j] * on(along, i, n) @ on(along, j, n)
    return first, sum(h * on(across, q, n) for q, h in enumerate(s["fields"]))


def noise_channels(s, qubit):
    """Kraus operators of damping, dephasing and depolarizing, in that order."""
    if not s["noise"].keys() - {"readout"}:
        return []
    gamma, lam, eta = (s["noise"][key][qubit] for key in ("damping", "dephasing", "depolarizing"))
    return [
        [ZERO + np.sqrt(1 - gamma) * ONE, np.sqrt(gamma) * LOWER],
        [np.sqrt(1 - lam / 2) * PAULI[0], np.sqrt(lam / 2) * PAULI[3]],
        [np.sqrt(1 - 0.75 * eta) * PAULI[0], *(np.sqrt(eta / 4) * PAULI[1:])],
    ]


def back_action(s, letter):
    lam = 1 - np.exp(-(s["strength"] ** 2) / 2)
    return [np.sqrt(1 - lam / 2) * PAULI[0], np.sqrt(lam / 2) * PAULI[letter]]


def rotations(s, row, fed):
    """A step's (axis, angle, qubit), in order."""
    targets = s["input_qubits"]
    k = len(targets)
    turns = [(2 + j // k % 2, row[j % len(row)], targets[j % k]) for j in range(max(k, len(row)))]
    return turns + [(2, angle, qubit) for qubit, angle in enumerate(fed)]


def replaced(s):
    return [*s["reset"], *s["input_qubits"] * (s["injection"] == "replace")]


def dense(s, steps, letters):
    """The states at the last step's nodes. `letters` are those that are measured weakly."""
    n, (first, second) = len(s["fields"]), terms(s)
    dt = s["time"] / s["nodes"] / (s["depth"] or 1)
    layer = expm(-1j * dt * (first + second))
    if s["depth"]:
        layer = expm(-1j * dt * second) @ expm(-1j * dt * first)

    def channel(kraus, qubit):
        return np.array([on(each, qubit, n) for each in kraus])

    def apply(rho, kraus):
        return (kraus @ rho @ kraus.conj().swapaxes(1, 2)).sum(axis=0)

    noise = [channel(kraus, q) for q in range(n) for kraus in noise_channels(s, q)]
    rho = reduce(np.kron, [ZERO] * n)
    for turns in steps:
        for qubit in replaced(s):
            rho = apply(rho, channel([ZERO, LOWER], qubit))
        for axis, angle, qubit in turns:
            rho = apply(rho, channel([expm(-0.5j * angle * PAULI[axis])], qubit))
        states = []
        for _ in range(s["nodes"]):
            rho = reduce(apply, [layer[None], *noise] * (s["depth"] or 1), rho)
            states.append(rho)
        for qubit in np.flatnonzero(letters):
            rho = apply(rho, channel(back_action(s, letters[qubit]), qubit))
    return states


def aer(s, steps, letters):
    """The same from Qiskit's gates and Aer's channels. Qubit q is on wire n - 1 - q."""
    from qiskit import QuantumCircuit
    from qiskit_aer import AerSimulator, noise

    n = len(s["fields"])
    circuit, wire = QuantumCircuit(n), range(n)[::-1]
    along, _, _, across = s["hamiltonian"]
    dt = s["time"] / s["nodes"] / (s["depth"] or 1)

    def add_layer():
        for i, j in combinations(range(n), 2):
            angle = 2 * dt * s["g"] * s["couplings"][i, j]
            getattr(circuit, f"r{along}{along}")(angle, wire[i], wire[j])
        for q in range(n):
            getattr(circuit, f"r{along}")(2 * dt * s["longitudinal"][q], wire[q])
            getattr(circuit, f"r{across}")(2 * dt * s["fields"][q], wire[q])
            if "damping" in s["noise"]:
                circuit.append(noise.amplitude_damping_error(s["noise"]["damping"][q]), [wire[q]])
                add_dephasing("Z", s["noise"]["dephasing"][q], q)
                error = noise.depolarizing_error(s["noise"]["depolarizing"][q], 1)
                circuit.append(error, [wire[q]])

    def add_dephasing(letter, lam, q):
        circuit.append(noise.pauli_error([(letter, lam / 2), ("I", 1 - lam / 2)]), [wire[q]])

    for number, turns in enumerate(steps):
        for qubit in replaced(s):
            circuit.reset(wire[qubit])
        for axis, angle, qubit in turns:
            (circuit.ry if axis == 2 else circuit.rz)(angle, wire[qubit])
        for node in range(s["nodes"]):
            if s["depth"] is None:
                circuit.unitary(expm(-1j * dt * sum(terms(s))), range(n))
            for _ in range(s["depth"] or 0):
                add_layer()
            if number == len(steps) - 1:
                circuit.save_density_matrix(label=f"node{node}")
        for q in np.flatnonzero(letters):
            add_dephasing("IXYZ"[letters[q]], 1 - np.exp(-(s["strength"] ** 2) / 2), q)
    backend = AerSimulator(method="density_matrix", max_parallel_threads=1)
    data = backend.run(circuit, shots=1).result().data()
    return [np.asarray(data[f"node{node}"]) for node in range(s["nodes"])]


def operators(s):
    """What a faulty readout reports, and for each simulation its columns and weak letters."""
    n, flips = len(s["fields"]), s["noise"].get("readout", {"up": 0, "down": 0})
    seen = (1 - flips["up"] - flips["down"]) * PAULI + (flips["down"] - flips["up"]) * PAULI[0]
    seen[0] = PAULI[0]
    if s["observables"] == "probabilities":
        sides = (PAULI[0] + seen[3]) / 2, (PAULI[0] - seen[3]) / 2
        factors = [[sides[bit] for bit in bits] for bits in np.ndindex((2,) * n)]
    else:
        strings = paulis(s["observables"], n)
        factors = seen[strings]
    matrices = np.array([reduce(np.kron, each) for each in factors])
    if s["measurement"] != "online":
        return matrices, [(slice(None), np.zeros(n, int))]
    chosen = settings(strings)[1]
    return matrices, [(chosen == k, strings[chosen == k].max(axis=0)) for k in set(chosen)]


def features(s, x, simulate=dense, measured=None):
    """Each step from its own run. `measured` features, if given, are the ones fed back."""
    matrices, runs = operators(s)
    out, steps = np.zeros((len(x), s["nodes"], len(matrices))), []
    for t, row in enumerate(x):
        previous = (out if measured is None else measured)[t - 1].ravel()
        steps.append(rotations(s, row, s["feedback"] @ previous if t and "feedback" in s else []))
        for columns, letters in runs:
            states = simulate(s, steps[-s.get("rewind", len(steps)) :], letters)
            out[t][:, columns] = np.einsum("fij,vji->vf", matrices[columns], states).real
    return out.reshape(len(x), -1)
