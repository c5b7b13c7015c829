"""Noiseless evolution as dense matrices, and the bases in which its results are read."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.driven.problem import Problem
from qrcaudit.quantum.ising.engines.channels import energies
from qrcaudit.quantum.qubits import observables, shots
from qrcaudit.quantum.qubits.strings import power

NEEDS_UNITARY = "it cannot follow noise in the layers"
FLOPS = 3e10  # of matrix products, for the estimates
_HADAMARD = np.array([[1.0, 1.0], [1.0, -1.0]]) / np.sqrt(2)
_TO_Z = {observables.X: _HADAMARD, observables.Y: _HADAMARD * [1, -1j]}


def evolutions(problem: Problem) -> Iterator[Array]:
    """The unitary from the start of a step to each node."""
    qubits = problem.qubits
    diagonal = energies(problem.couplings, problem.longitudinal)
    # Hadamard gates on all qubits turn one convention into the other.
    frame = np.full(qubits, observables.X if problem.hamiltonian == "xx+z" else observables.Z)
    if problem.depth is None:
        hamiltonian, states = np.diag(diagonal), np.arange(len(diagonal))
        for qubit, field in enumerate(problem.fields):
            hamiltonian[states, states ^ 1 << qubits - 1 - qubit] = field
        values, vectors = eigh(hamiltonian, driver="evd", overwrite_a=True, check_finite=False)
        del hamiltonian
        vectors = in_basis(vectors, frame)
        for node in range(1, problem.nodes + 1):
            phases = np.exp(-1j * node * problem.time * values)
            right = np.multiply(phases[:, None], vectors.T, order="C")
            yield (vectors @ right.view(float)).view(complex)
        return
    step = problem.time / problem.depth
    layer = np.diag(np.exp(-1j * step * diagonal))
    for qubit, angle in enumerate(step * problem.fields):
        c, s = np.cos(angle), -1j * np.sin(angle)
        layer = _on_qubit(layer, np.array([[c, s], [s, c]]), qubit)
    piece = np.linalg.matrix_power(in_basis(in_basis(layer, frame).T, frame).T, problem.depth)
    total = piece
    for node in range(problem.nodes):
        total = piece @ total if node else total
        yield total


def evolution_seconds(problem: Problem) -> float:
    """What `evolutions` takes."""
    if problem.depth is None:
        products = 10 + 4 * problem.nodes
    else:
        products = 8 * (problem.nodes - 1 + 1.5 * np.log2(problem.depth))
    return 1e-3 + products * power(8, problem.qubits) / FLOPS


def in_basis(matrix: Array, basis: Array) -> Array:
    """The columns' amplitudes on the outcomes of measuring each qubit along its letter."""
    for qubit, letter in enumerate(basis.tolist()):
        if letter in _TO_Z:
            matrix = _on_qubit(matrix, _TO_Z[letter], qubit)
    return matrix


def _on_qubit(matrix: Array, gate: Array, qubit: int) -> Array:
    return (gate @ matrix.reshape(1 << qubit, 2, -1)).reshape(matrix.shape)


class Outcomes:
    """The bases whose distributions give all that a problem asks for."""

    def __init__(self, problem: Problem) -> None:
        self.groups: list[tuple[Array, Array]] | None = None  # each basis's strings, and masks
        if problem.paulis is None:
            self.bases = np.asarray(problem.bases)
            return
        self.bases, chosen = observables.settings(problem.paulis)
        self._width = len(chosen)
        columns = [np.flatnonzero(chosen == k) for k in range(len(self.bases))]
        masks = observables.masks(problem.paulis[:, :62])  # a larger one is only ever estimated
        self.groups = [(each, masks[each]) for each in columns]

    def readings(self, probabilities: Array) -> Array:
        """From (rows, bases, 2**qubits)."""
        if self.groups is None:
            return probabilities
        values = np.empty((len(probabilities), self._width))
        for basis, (columns, masks) in enumerate(self.groups):
            values[:, columns] = shots.z_means(probabilities[:, basis], masks)
        return values
