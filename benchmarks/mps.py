"""The matrix-product engine against Qiskit Aer's `matrix_product_state` method, on one thread.

    python benchmarks/mps.py [--qubits 32] [--bonds 4 8 16]

The circuit is a chain with longitudinal fields at depth 4, and the features are `z+zz`. For each
cap on Aer's bond, ours is the smallest that is at least as accurate. Errors are the largest over
one sample's features, against exact state vectors of their light cones. Our time includes set-up
and excludes compilation.

Aer's time leaves out building its circuits, and is the best of four set-ups: either of its two
SVD routines, with its own expectation values or with its saved state measured by NumPy.
"""

import argparse
import itertools
import time

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator
from threadpoolctl import threadpool_limits

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.engines.mps import MatrixProductState
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.observables import paulis

DEPTH = 4
STEP = 1.0 / DEPTH


def chain(qubits: int, rng: np.random.Generator) -> Problem:
    couplings, fields, longitudinal = rng.uniform(0.5, 1.5, (3, qubits))
    return Problem(
        np.diag(couplings[1:], 1),
        fields,
        longitudinal,
        STEP * DEPTH,
        DEPTH,
        noise=Noise.none(qubits),
        paulis=paulis("z+zz", qubits),
    )


def supports(problem: Problem) -> list[list[int]]:
    return [np.flatnonzero(string).tolist() for string in np.asarray(problem.paulis)]


def circuit_on(problem: Problem, angles: Array, qubits: range) -> QuantumCircuit:
    circuit = QuantumCircuit(len(qubits))
    for place, qubit in enumerate(qubits):
        circuit.ry(angles[qubit], place)
    for _ in range(DEPTH):
        for place, qubit in enumerate(qubits[:-1]):
            circuit.rzz(2 * STEP * problem.couplings[qubit, qubit + 1], place, place + 1)
        for place, qubit in enumerate(qubits):
            circuit.rz(2 * STEP * problem.longitudinal[qubit], place)
            circuit.rx(2 * STEP * problem.fields[qubit], place)
    return circuit


def exact(problem: Problem, angles: Array) -> Array:
    """Z_i depends on qubits within DEPTH of i, and features whose cones do not meet factorize."""
    count, values = problem.qubits, {}
    for first in range(count):
        partners = range(first, min(count, first + 2 * DEPTH + 1))
        window = range(max(0, first - DEPTH), min(count, partners[-1] + DEPTH + 1))
        circuit = circuit_on(problem, angles, window)
        for second in partners:
            places = sorted({first - window.start, second - window.start})
            circuit.save_expectation_value(Pauli("Z" * len(places)), places, label=f"z{second}")
        data = AerSimulator(method="statevector").run(circuit, shots=1).result().data()
        values.update({(first, second): data[f"z{second}"] for second in partners})
    pairs = [(support[0], support[-1]) for support in supports(problem)]
    return np.array([values.get((i, j), values[i, i] * values[j, j]) for i, j in pairs])


def measure_saved(state: tuple[list[Array], list[Array]]) -> Array:
    """`z+zz` from Aer's canonical form, with all open correlations in one matrix product."""
    gammas, lambdas = state
    table = np.zeros((len(gammas), len(gammas)))
    stack = np.ones((1, 1, 1), dtype=complex)  # the identity's environment, then each Z_i's
    for qubit, (gamma, weights) in enumerate(zip(gammas, [*lambdas, np.ones(1)], strict=True)):
        up, down = (matrix * weights for matrix in gamma)
        closing = up.conj() @ up.T - down.conj() @ down.T
        closed = (stack.reshape(len(stack), -1) @ closing.ravel()).real
        table[qubit, qubit], table[:qubit, qubit] = closed[0], closed[1:]
        flat, shape = stack.reshape(-1, len(up)), (len(stack), *up.shape)
        plus, minus = (side.conj().T @ (flat @ side).reshape(shape) for side in (up, down))
        stack = np.concatenate([plus + minus, plus[:1] - minus[:1]])
    return np.concatenate([np.diag(table), table[np.triu_indices(len(table), 1)]])


def run_aer(
    problem: Problem, rows: Array, bond: int, lapack: bool, saved: bool
) -> tuple[float, Array]:
    """Seconds a sample, and the first row's features."""
    circuits = [circuit_on(problem, angles, range(problem.qubits)) for angles in rows]
    for circuit in circuits:
        if saved:
            circuit.save_matrix_product_state(label="state")
            continue
        for index, support in enumerate(supports(problem)):
            circuit.save_expectation_value(Pauli("Z" * len(support)), support, label=f"z{index}")
    simulator = AerSimulator(
        method="matrix_product_state",
        matrix_product_state_max_bond_dimension=bond,
        mps_lapack=lapack,
        max_parallel_threads=1,
    )
    start = time.perf_counter()
    result = simulator.run(circuits, shots=1).result()
    features = [
        measure_saved(data["state"]) if saved else [data[f"z{k}"] for k in range(len(data))]
        for data in map(result.data, range(len(rows)))
    ]
    return (time.perf_counter() - start) / len(rows), np.array(features[0])


def run_ours(problem: Problem, rows: Array, bond: int) -> tuple[float, Array]:
    start = time.perf_counter()
    features = MatrixProductState(problem, bond=bond).expectations(rows[:, None, None])
    return (time.perf_counter() - start) / len(rows), features[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--qubits", type=int, default=32)
    parser.add_argument("--bonds", type=int, nargs="+", default=[4, 8, 16])
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    problem = chain(options.qubits, rng)
    rows = rng.uniform(0, np.pi, (512, options.qubits))
    reference = exact(problem, rows[0])
    errors = {
        bond: np.abs(run_ours(problem, rows[:1], bond)[1] - reference).max() for bond in range(1, 9)
    }
    print("Aer: bond      µs    error | ours: bond      µs    error | ratio  Aer's best set-up")
    for cap in options.bonds:
        set_ups = itertools.product([False, True], repeat=2)
        trials = {way: run_aer(problem, rows[: 8 if way[1] else 2], cap, *way) for way in set_ups}
        lapack, saved = min(trials, key=lambda way: trials[way][0])
        aer, rival = trials[lapack, saved]
        own_values = min(trials[routine, False][0] for routine in (False, True))
        target = np.abs(rival - reference).max()
        bond = min((bond for bond in errors if errors[bond] <= target), default=max(errors))
        ours, _ = run_ours(problem, rows, bond)
        print(
            f"{cap:9} {aer * 1e6:7.0f} {target:8.1e} | "
            f"{bond:10} {ours * 1e6:7.0f} {errors[bond]:8.1e} | {aer / ours:5.1f}  "
            f"{'LAPACK' if lapack else 'built-in'} SVD, {'NumPy' if saved else 'its own'} values "
            f"(ratio {own_values / ours:.0f} with its own)"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
