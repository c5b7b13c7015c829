import json

import numpy as np
import pytest
from qiskit import qasm3
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator
from support.qiskit_oracle import expectations

from qrcaudit import RydbergReservoir
from qrcaudit.core.errors import InputError
from qrcaudit.hardware.circuits.qasm import parse_qasm
from qrcaudit.hardware.counts.counts import read_counts
from qrcaudit.hardware.counts.features import features
from qrcaudit.hardware.export import write_qasm
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir
from qrcaudit.quantum.families import family_of
from qrcaudit.quantum.ising.reservoir import IsingReservoir

X = np.random.default_rng(0).normal(size=(4, 13))
STRINGS = ["X0", "Y1", "Z2", "X0Y1", "Y1Z2", "X0Z2"]
AS_MEASURED = ["Z0", "Z1", "Z2", "Z0Z1", "Z1Z2", "Z0Z2"]
PROGRAM = """input float b; input float unused; input float a; qubit[3] q;
    h q; ry(sin(a) * b) q[0]; rxx(a) q[0], q[2]; cry(-b ** 2) q[2], q[1]; u3(a, 1e-9, -2) q[1];
    negctrl @ ctrl @ sx q[1], q[0], q[2]; ctrl @ rzz(0.3) q[2], q[0], q[1];
    cu(0.1, 0.2, 0.3, 0.4) q[0], q[1];"""


def ising(**settings):
    defaults = {"qubits": 3, "depth": 2, "input_scale": 0.7, "random_state": 1}
    return IsingReservoir("ring", longitudinal="random", **defaults | settings).fit(X)


def reservoir_circuit(reservoir, time=None):
    circuits = family_of(reservoir).circuits(reservoir)
    return circuits[-1][1] if time is None else dict(circuits)[time]


def input_values(reservoir, rows):
    return family_of(reservoir).angles(reservoir, rows)


def in_qiskit(reservoir, rows, time=None):
    loaded = qasm3.loads(write_qasm(reservoir_circuit(reservoir, time), "XYZ"))
    loaded.remove_final_measurements()
    bound = map(loaded.assign_parameters, input_values(reservoir, rows))
    return [expectations(Statevector(circuit), AS_MEASURED) for circuit in bound]


@pytest.mark.parametrize("encoding", ["angle", "reupload", "projection"])
def test_qiskits_features_from_the_exported_text_are_ours(encoding):
    reservoir = ising(encoding=encoding, observables=STRINGS, time=[0.0, 0.6, 1.1])
    theirs = np.hstack([in_qiskit(reservoir, X, time) for time in (0.0, 0.6, None)])
    np.testing.assert_allclose(theirs, reservoir.transform(X), atol=1e-10)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_circuits_arithmetic_is_done_before_export():
    reservoir = CircuitReservoir(parse_qasm(PROGRAM), observables=STRINGS).fit(X[:, :3])
    wanted = reservoir.transform(X[:, :3])
    np.testing.assert_allclose(in_qiskit(reservoir, X[:, :3]), wanted, atol=1e-10)
    again = CircuitReservoir(parse_qasm(write_qasm(reservoir.circuit_)), observables=STRINGS)
    np.testing.assert_allclose(again.fit_transform(X[:, :3]), wanted, atol=1e-10)


@pytest.mark.parametrize("encoding", ["angle", "reupload"])
def test_the_text_read_back_has_the_same_noisy_features(encoding):
    noise = {"depolarizing": 0.03, "damping": 0.05, "readout": {"up": 0.02, "down": 0.1}}
    reservoir = ising(encoding=encoding, noise=noise)
    circuit = parse_qasm(write_qasm(reservoir_circuit(reservoir)))
    assert circuit == reservoir_circuit(reservoir)
    again = CircuitReservoir(circuit, noise=noise).fit_transform(input_values(reservoir, X))
    np.testing.assert_allclose(again, reservoir.transform(X), atol=1e-10)


def test_the_way_to_a_device_and_back(tmp_path):
    reservoir, counts = ising(observables="xyz"), {}
    for basis in "XYZ":
        loaded = qasm3.loads(write_qasm(reservoir_circuit(reservoir), basis))
        bound = [loaded.assign_parameters(row) for row in input_values(reservoir, X)]
        result = AerSimulator(seed_simulator=0).run(bound, shots=4000).result()
        (tmp_path / basis).write_text(json.dumps(result.get_counts()))
        counts[basis] = read_counts(tmp_path / basis, "qiskit")
    table, names = features(counts, "xyz")
    assert names == list(reservoir.get_feature_names_out())
    np.testing.assert_allclose(table, reservoir.transform(X), atol=4 / 4000**0.5)


def test_refusals():
    with pytest.raises(InputError, match="depth=None is exact evolution"):
        reservoir_circuit(ising(depth=None))
    with pytest.raises(InputError, match="only a gate circuit"):
        reservoir_circuit(RydbergReservoir().fit(X[:, :3]))
    with pytest.raises(InputError, match="each of the 3 qubits"):
        write_qasm(reservoir_circuit(ising()), "XY")
