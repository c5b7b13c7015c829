"""Other ways to simulate a reservoir with memory, for `benchmarks/driven.py`.

Each step replaces qubit 0 by RY(angle)|0>, evolves under Σ J ZZ + Σ h X, and reads every <Z> at
each node. A peer takes a `System` and the angles, and returns the features, its set-up included.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, expm

Array = np.ndarray
FLIP = np.array([[0.0, 1.0], [1.0, 0.0]])
_BATCH = 128


@dataclass(frozen=True)
class System:
    couplings: Array  # symmetric
    fields: Array
    time: float
    nodes: int
    depth: int | None = None
    noise: float = 0.0  # the depolarizing rate of each qubit after each layer

    @property
    def qubits(self) -> int:
        return len(self.fields)

    @property
    def layers(self) -> int:
        return self.depth or 1

    @property
    def tick(self) -> float:
        return self.time / (self.nodes * self.layers)

    def signs(self) -> Array:
        """Z of each qubit in each basis state, (qubits, 2**qubits)."""
        return 1.0 - 2 * np.indices((2,) * self.qubits).reshape(self.qubits, -1)

    def diagonal(self) -> Array:
        signs = self.signs()
        return (signs * (self.couplings @ signs)).sum(axis=0) / 2

    def hamiltonian(self) -> Array:
        matrix, states = np.diag(self.diagonal()), np.arange(2**self.qubits)
        for place, field in enumerate(self.fields[::-1]):
            matrix[states, states ^ 2**place] = field
        return matrix

    def kicks(self) -> list[Array]:
        """Each qubit's RX in a layer."""
        return [expm(-1j * self.tick * field * FLIP) for field in self.fields]


def _kron(factors: list[Array]) -> Array:
    return factors[0] if len(factors) == 1 else np.kron(factors[0], _kron(factors[1:]))


def _inputs(angles: Array) -> Array:
    return np.column_stack([np.cos(angles / 2), np.sin(angles / 2)])


def textbook(system: System, angles: Array) -> Array:
    """The script that most papers use: U ρ U† on the whole density matrix, for every slice."""
    n, size, signs = system.qubits, 2**system.qubits, system.signs()
    if system.depth is None:
        unitary = expm(-1j * system.tick * system.hamiltonian())
    else:
        unitary = _kron(system.kicks()) @ np.diag(np.exp(-1j * system.tick * system.diagonal()))
    inverse, rho, features = unitary.conj().T, np.zeros((size, size), complex), []
    rho[0, 0] = 1
    for ket in _inputs(angles):
        others = np.trace(rho.reshape(2, size // 2, 2, size // 2), axis1=0, axis2=2)
        rho = np.kron(np.outer(ket, ket), others)
        for layer in range(1, system.nodes * system.layers + 1):
            rho = unitary @ rho @ inverse
            for qubit in range(n) if system.noise else ():
                split = rho.reshape((2**qubit, 2, 2 ** (n - 1 - qubit)) * 2)
                diagonal = np.einsum("aibcid->iabcd", split)  # a view
                spread = (diagonal[0] + diagonal[1]) * (system.noise / 2)
                rho *= 1 - system.noise
                diagonal += spread
            if layer % system.layers == 0:
                features.append(signs @ np.diag(rho).real)
    return np.reshape(features, (len(angles), -1))


def expert(system: System, angles: Array) -> Array:
    """The fastest NumPy that we know."""
    return (_analog if system.depth is None else _digital)(system, angles)


def _analog(system: System, angles: Array) -> Array:
    """Two Kraus operators on the other qubits, and Heisenberg observables for the reading."""
    half, signs = 2 ** (system.qubits - 1), system.signs()
    levels, modes = eigh(system.hamiltonian(), driver="evd")
    table = np.empty((3, system.nodes, system.qubits, half, half))
    for node in range(system.nodes):
        unitary = modes * np.exp(-1j * (node + 1) * system.tick * levels) @ modes.T
        for qubit in range(system.qubits):
            up = unitary[signs[qubit] > 0]
            projector = up.conj().T @ up
            z = 2 * (projector.real + projector.imag) - np.eye(2 * half)
            (z00, z01), (z10, z11) = z.reshape(2, half, 2, half).swapaxes(1, 2)
            table[:, node, qubit] = z00, z01 + z10, z11
    table = table.reshape(-1, half * half)
    pieces = np.einsum("aibj->biaj", unitary.reshape(2, half, 2, half)).reshape(2, -1)
    pieces = np.ascontiguousarray(pieces).view(float)
    kraus, adjoint, image = np.empty((3, half, 2 * half), complex)
    flat, tall, tall_image = (
        kraus.view(float).ravel(),
        kraus.reshape(-1, half),
        image.reshape(-1, half),
    )
    history, features = np.zeros((min(_BATCH, len(angles)) + 1, half, half), complex), []
    history[0, 0, 0] = 1
    for kets in np.split(_inputs(angles), range(_BATCH, len(angles), _BATCH)):
        for ket, before, after in zip(kets, history, history[1:], strict=False):
            np.dot(ket, pieces, flat)
            np.dot(tall, before, tall_image)
            np.dot(image, np.conjugate(kraus, adjoint).T, after)
        seen = history[: len(kets)].reshape(len(kets), -1)
        terms = ((seen.real + seen.imag) @ table.T).reshape(len(kets), 3, -1)
        features.append((kets[:, None, [0, 0, 1]] * kets[:, None, [0, 1, 1]] @ terms)[:, 0])
        history[0] = history[len(kets)]
    return np.concatenate(features)


def _digital(system: System, angles: Array) -> Array:
    """ρ with one base-4 digit a qubit, so that two qubits' noisy rotations are one product."""
    n, signs, identity = system.qubits, system.signs(), np.array([1.0, 0, 0, 1])
    spaced = 4 ** np.arange(n)[::-1] @ (signs < 0)  # a basis state's bits as base-4 digits
    turns = np.exp(-1j * system.tick * system.diagonal())
    factors = np.empty(4**n, complex)
    factors[2 * spaced[:, None] + spaced] = turns[:, None] / turns
    mixing = np.eye(4) + system.noise * (np.outer(identity, identity) / 2 - np.eye(4))
    channels = [mixing @ np.kron(kick, kick.conj()) for kick in system.kicks()]
    blocks = [np.ascontiguousarray(_kron(channels[k : k + 2]).T) for k in range(0, n, 2)]
    rho, spare = np.zeros((2, 4**n), complex)
    rho[0], populations = 1, np.empty((len(angles), system.nodes, 2**n))
    for ket, seen in zip(_inputs(angles), populations, strict=True):
        parts = rho.reshape(4, -1)
        np.multiply((ket[:, None] * ket).reshape(4, 1) + 0j, parts[0] + parts[3], out=parts)
        for node in range(system.nodes):
            for _ in range(system.layers):
                rho *= factors
                for block in blocks:  # the leading digits come out last
                    np.matmul(rho.reshape(len(block), -1).T, block, spare.reshape(-1, len(block)))
                    rho, spare = spare, rho
            seen[node] = rho.real[3 * spaced]
    return (populations @ signs.T).reshape(len(angles), -1)


def aer(system: System, angles: Array) -> Array:
    """The series as one circuit on Qiskit Aer's density matrix."""
    from qiskit import QuantumCircuit
    from qiskit.circuit.library import UnitaryGate
    from qiskit_aer import AerSimulator, noise

    n, errors = system.qubits, noise.NoiseModel()
    layer = QuantumCircuit(n)
    if system.depth is None:
        unitary = expm(-1j * system.tick * system.hamiltonian())
        layer.append(UnitaryGate(unitary, check_input=False), range(n)[::-1])
    else:
        for first, second in zip(*np.nonzero(np.triu(system.couplings)), strict=True):
            layer.rzz(2 * system.tick * system.couplings[first, second], first, second)
        for qubit, field in enumerate(system.fields):
            layer.rx(2 * system.tick * field, qubit)
    if system.noise:
        errors.add_all_qubit_quantum_error(noise.depolarizing_error(system.noise, 1), ["rx"])
    series, labels = QuantumCircuit(n), []
    for angle in angles:
        series.reset(0)
        series.ry(angle, 0)
        for _ in range(system.nodes):
            for instruction in list(layer.data) * system.layers:
                series.append(instruction, copy=False)
            labels.append(f"p{len(labels)}")
            series.save_probabilities(list(range(n))[::-1], label=labels[-1])
    simulator = AerSimulator(method="density_matrix", noise_model=errors, max_parallel_threads=1)
    saved = simulator.run(series, shots=1).result().data()
    return (np.array([saved[label] for label in labels]) @ system.signs().T).reshape(
        len(angles), -1
    )
