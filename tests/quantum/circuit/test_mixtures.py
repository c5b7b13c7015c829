import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Kraus, negativity, random_unitary
from qiskit_aer.noise import amplitude_damping_error, depolarizing_error, phase_damping_error

from qrcaudit import IsingReservoir
from qrcaudit.hardware.circuits.vendors import to_circuit
from qrcaudit.quantum.circuit.mixtures import _after_blocks, stays_unentangled
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir
from qrcaudit.quantum.qubits.noise import make_noise

X = np.random.default_rng(0).uniform(-2, 2, (20, 3))


def test_states_and_verdicts_agree_with_qiskit():
    verdicts = []
    for seed in range(24):
        rng = np.random.default_rng(seed)
        rates = rng.uniform(0, 0.7), rng.uniform(), rng.uniform(0, 0.3)
        errors = [
            amplitude_damping_error(rates[2]),
            phase_damping_error(1 - (1 - rates[1]) ** 2),
            depolarizing_error(rates[0], 1),
        ]
        circuit, state, expected = QuantumCircuit(3), DensityMatrix.from_label("000"), []
        for number in range(3):
            layer, pair = QuantumCircuit(3), rng.permutation(3)[:2].tolist()
            for qubit in range(3):
                layer.u(*rng.uniform(0, 3, 3), qubit)
            if number == 1:
                layer.cry(rng.uniform(0, 3), *pair)
            elif number == 2:
                layer.append(Kraus(amplitude_damping_error(0.2)).to_instruction(), pair[:1])
                layer.unitary(random_unitary(4, seed), pair)
            state = state.evolve(layer)
            expected += [state] * (number > 0)
            for error in errors:
                for qubit in range(3):
                    state = state.evolve(Kraus(error), [qubit])
            circuit.compose(layer, inplace=True)
            circuit.barrier()
        noise = make_noise(
            dict(zip(("depolarizing", "dephasing", "damping"), rates, strict=True)), 3
        )
        problem = to_circuit(circuit), noise, np.empty((1, 0))
        for (found, _), state in zip(_after_blocks(*problem), expected, strict=True):
            np.testing.assert_allclose(found.reshape(8, 8), state.reverse_qargs().data, atol=1e-10)
        verdicts.append(max(negativity(s, [q]) for s in expected for q in range(3)) < 1e-9)
        assert stays_unentangled(*problem) is bool(verdicts[-1])
    assert 3 < sum(verdicts) < 21


@pytest.mark.parametrize(
    ("dephasing", "barrier", "unentangled"),
    [(1.0, True, True), (0.9, True, False), (1.0, False, False), (0.0, True, False)],
)
def test_only_noise_that_comes_first_prevents_entanglement(dephasing, barrier, unentangled):
    circuit = QuantumCircuit(3)
    circuit.h(0)
    if barrier:
        circuit.barrier()
    circuit.cx(0, 1)
    circuit.barrier()
    circuit.cx(1, 2)
    reservoir = CircuitReservoir(to_circuit(circuit), noise={"dephasing": dephasing})
    assert reservoir.fit(X)._unentangled is unentangled


def test_a_channel_in_the_circuit_counts_as_noise():
    circuit = QuantumCircuit(3)
    for qubit in range(3):
        circuit.append(Kraus(phase_damping_error(1.0)).to_instruction(), [qubit])
    circuit.ccx(0, 1, 2)
    assert CircuitReservoir(to_circuit(circuit)).fit(X)._unentangled is True


def test_ising_layers():
    bits = np.pi * (X > 0)
    assert IsingReservoir(noise={"dephasing": 1.0}).fit(bits)._unentangled is True
    assert IsingReservoir(noise=0.01).fit(bits)._unentangled is False
    assert IsingReservoir(noise=1.0).fit(X)._unentangled is False  # the first layer entangles
