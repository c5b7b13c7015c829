"""The chain in three general simulators. Each gives exact distributions, a batch at a time.

Aer and Qulacs take qubit 0 as the lowest bit, so they get the chain in reverse.
"""

import os
from collections.abc import Iterator

import numpy as np
from peers.static import Chain, batches, input_states


def aer(chain: Chain, angles: np.ndarray) -> np.ndarray:
    from qiskit.circuit import ParameterVector, QuantumCircuit
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import depolarizing_error

    inputs, circuit = ParameterVector("input", chain.qubits), QuantumCircuit(chain.qubits)
    for qubit, parameter in enumerate(inputs):
        circuit.ry(parameter, qubit)
    for _ in range(chain.depth):
        for qubit, angle in enumerate(chain.rzz_angles[::-1]):
            circuit.rzz(angle, qubit, qubit + 1)
        for qubit, angle in enumerate(chain.rx_angles[::-1]):
            circuit.rx(angle, qubit)
            if chain.noise:
                circuit.append(depolarizing_error(chain.noise, 1), [qubit])
    circuit.save_probabilities()
    simulator = AerSimulator(
        method="density_matrix" if chain.noise else "statevector",
        fusion_enable=chain.noise > 0,
        max_parallel_threads=1,
        runtime_parameter_bind_enable=True,
        shots=1,
    )

    def distributions() -> Iterator[np.ndarray]:
        for batch in batches(angles[:, ::-1], 1024):
            values = {parameter: batch[:, k].tolist() for k, parameter in enumerate(inputs)}
            result = simulator.run(circuit, parameter_binds=[values]).result()
            yield np.array([run.data.probabilities for run in result.results])

    return chain.read(distributions())


def qulacs(chain: Chain, angles: np.ndarray) -> np.ndarray:
    os.environ["QULACS_NUM_THREADS"] = "1"  # it ignores the limit that other libraries follow
    from qulacs import DensityMatrix, QuantumCircuit, QuantumState, gate
    from qulacs.circuit import QuantumCircuitOptimizer

    # Noise comes between layers, so it leaves only one layer's gates to fuse.
    fused, repeats = (1, chain.depth) if chain.noise else (chain.depth, 1)
    circuit = QuantumCircuit(chain.qubits)
    for _ in range(fused):
        for qubit, angle in enumerate(chain.rzz_angles[::-1]):
            circuit.add_gate(gate.PauliRotation([qubit, qubit + 1], [3, 3], -angle))
        for qubit, angle in enumerate(chain.rx_angles[::-1]):
            circuit.add_gate(gate.RotX(qubit, angle))
    QuantumCircuitOptimizer().optimize(circuit, 2)
    if chain.noise:
        for qubit in range(chain.qubits):
            circuit.add_gate(gate.DepolarizingNoise(qubit, 3 * chain.noise / 4))
    state = (DensityMatrix if chain.noise else QuantumState)(chain.qubits)

    def distribution(amplitudes: np.ndarray) -> np.ndarray:
        state.load(amplitudes)
        for _ in range(repeats):
            circuit.update_quantum_state(state)
        if chain.noise:
            return state.get_matrix().diagonal().real.copy()
        return np.abs(state.get_vector()) ** 2

    starts = (input_states(batch).T.astype(complex, order="C") for batch in batches(angles, 64))
    return chain.read(np.array([distribution(row) for row in rows]) for rows in starts)


def pennylane(chain: Chain, angles: np.ndarray) -> np.ndarray:
    import pennylane as qml

    wires = range(chain.qubits)
    # The default device runs a batch at once, which beats Lightning only on small states.
    name = "lightning.qubit" if chain.qubits > 8 else "default.qubit"

    def circuit(states: np.ndarray) -> object:
        qml.StatePrep(states, wires)
        for _ in range(chain.depth):
            for wire, angle in enumerate(chain.rzz_angles):
                qml.IsingZZ(angle, [wire, wire + 1])
            for wire, angle in enumerate(chain.rx_angles):
                qml.RX(angle, wire)
                if chain.noise:
                    qml.DepolarizingChannel(3 * chain.noise / 4, wire)
        return qml.probs(wires)

    device = qml.device("default.mixed" if chain.noise else name, wires=chain.qubits)
    run = qml.QNode(circuit, device, diff_method=None)
    rows = 2**18 >> chain.qubits * (2 if chain.noise else 1)
    starts = (input_states(batch).T.copy() for batch in batches(angles, rows))
    return chain.read(np.reshape(run(states), states.shape) for states in starts)
