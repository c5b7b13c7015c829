"""Gate circuits on our engines against Qiskit Aer: `python benchmarks/circuits.py`.

Both get the same parameterized circuit, of four layers on a chain, on one thread. Aer gets all
rows in one job of parameter binds, and is credited with the fastest of its methods and options.
Times include each side's set-up and exclude our compilation.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from threadpoolctl import threadpool_limits

from qrcaudit.core.fitting import Array
from qrcaudit.hardware.circuits.vendors import to_circuit
from qrcaudit.quantum.circuit.engines.exact import EXACT_NOISE_QUBITS
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir
from qrcaudit.quantum.qubits import observables, shots

# name: (depolarizing rate, shots, whether the inputs enter before every layer)
CASES = {
    "exact": (0.0, None, False),
    "shots": (0.0, 1024, False),
    "noise": (0.01, None, False),
    "noise+shots": (0.01, 1024, False),
    "reupload": (0.0, None, True),
    "reupload+noise": (0.01, None, True),
}
MOST_ROWS = 10_000


def workload(qubits: int, reupload: bool) -> QuantumCircuit:
    """Each layer ends in RX on every qubit, so Aer's noise can ride on that gate."""
    generator = np.random.default_rng(0)
    x = ParameterVector("x", qubits)
    circuit = QuantumCircuit(qubits)
    for layer in range(4):
        for qubit in range(qubits if reupload or not layer else 0):
            circuit.ry(x[qubit], qubit)
        for qubit in range(qubits - 1):
            circuit.rzz(generator.uniform(0.25, 0.75), qubit, qubit + 1)
        for qubit in range(qubits):
            circuit.rx(generator.uniform(0.25, 0.75), qubit)
    return circuit


def aer_options(qubits: int, noise: float, repetitions: int | None) -> Iterator[dict[str, Any]]:
    if not noise:
        for bind in (False, True):
            yield {"method": "statevector", "runtime_parameter_bind_enable": bind}
    if noise and qubits <= EXACT_NOISE_QUBITS:
        for fusion in (False, True):
            yield {"method": "density_matrix", "fusion_enable": fusion}
    if noise and repetitions:
        for branch in (False, True):
            yield {"method": "statevector", "shot_branching_enable": branch}


def on_aer(
    circuit: QuantumCircuit, noise: float, repetitions: int | None, options: Any, X: Array
) -> Array:
    model = NoiseModel()
    if noise:
        model.add_all_qubit_quantum_error(depolarizing_error(noise, 1), ["rx"])
    simulator = AerSimulator(noise_model=model, max_parallel_threads=1, **options)
    circuit, qubits = circuit.copy(), circuit.num_qubits
    if repetitions:
        circuit.measure_all()
    else:
        circuit.save_probabilities()
    binds = [dict(zip(circuit.parameters, X.T.tolist(), strict=True))]
    result = simulator.run(circuit, parameter_binds=binds, shots=repetitions or 1).result()
    weights = np.zeros((len(X), 2**qubits))
    for row, experiment in enumerate(result.results):
        if repetitions:
            for key, count in experiment.data.counts.items():
                weights[row, int(key, 16)] = count / repetitions
        else:
            weights[row] = experiment.data.probabilities
    return shots.z_means(weights, observables.masks(observables.paulis("z+zz", qubits)[:, ::-1]))


def timed(
    run: Callable[[Array], Array], X: Array, seconds: float, count: int = 1
) -> tuple[float, Array]:
    """Seconds a row and the features, on more and more rows until a run takes long enough."""
    while True:
        start = time.perf_counter()
        features = run(X[:count])
        taken = time.perf_counter() - start
        if taken > seconds or count == len(X):
            return taken / count, features
        count = min(len(X), 4 * count)


def compare(case: str, qubits: int, seconds: float) -> str:
    noise, repetitions, reupload = CASES[case]
    if noise and not repetitions and qubits > EXACT_NOISE_QUBITS:
        return f"{case:<15}{qubits:>6}   exact noise is not offered at this size"
    circuit = workload(qubits, reupload)
    X = np.random.default_rng(1).uniform(0, np.pi, (MOST_ROWS, qubits))
    reservoir = CircuitReservoir(to_circuit(circuit), noise=noise, shots=repetitions, n_jobs=1)
    # A backward pass is paid once for all rows, so it is timed on all of them.
    backward = reservoir.fit(X).engine_ == "heisenberg"
    start = time.perf_counter()
    if backward:
        features = reservoir.fit_transform(X)
        ours = (time.perf_counter() - start) / len(X)
    else:
        # Rows share vector registers, so one row alone costs as much as eight.
        ours, features = timed(reservoir.fit_transform, X, seconds, count=32)
    runs = [
        timed(partial(on_aer, circuit, noise, repetitions, options), X, seconds)
        for options in aer_options(qubits, noise, repetitions)
    ]
    theirs, reference = min(runs, key=lambda run: run[0])
    difference = np.abs(features[0] - reference[0]).max()
    return (
        f"{case:<15}{qubits:>6}  {reservoir.engine_:<15}{ours * 1e6:>11,.1f}{theirs * 1e6:>12,.0f}"
        f"{theirs / ours:>8.1f}x{difference:>12.0e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--qubits", nargs="+", type=int, default=[8, 10, 12])
    parser.add_argument("--seconds", type=float, default=0.5, help="the least for one timing")
    arguments = parser.parse_args()
    for noise, repetitions, reupload in CASES.values():  # compile
        circuit = to_circuit(workload(9 if repetitions else 3, reupload))
        X = np.ones((1, circuit.qubits))
        CircuitReservoir(circuit, noise=noise, shots=repetitions).fit_transform(X)
    print("case           qubits  engine         ours µs/row  Aer µs/row    ratio  difference")
    with threadpool_limits(1):
        for case in arguments.cases:
            for qubits in arguments.qubits:
                print(compare(case, qubits, arguments.seconds), flush=True)


if __name__ == "__main__":
    main()
