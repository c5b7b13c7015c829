"""The pure-state engines at the sizes and angles where their kernels change course."""

import os
import runpy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from support import oracles

from qrcaudit import IsingReservoir
from qrcaudit.quantum.ising.engines import diagonalization
from qrcaudit.quantum.ising.engines.diagonalization import Diagonalization
from qrcaudit.quantum.ising.engines.statevector import StateVector
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits import observables
from qrcaudit.quantum.simd.lanes import WIDE

HASWELL = "+64bit,+avx,+avx2,+bmi,+bmi2,+cmov,+cx16,+fma,+popcnt,+sse,+sse2,+sse4.1,+sse4.2,+ssse3"


def random_problem(n, depth, uploads=1, rounds=1, time=1.3):
    rng = np.random.default_rng(n)
    couplings, (fields, longitudinal) = np.triu(rng.normal(size=(n, n)), 1), rng.normal(size=(2, n))
    problem = Problem(
        couplings, fields, longitudinal, time, depth, uploads, rounds, noise=Noise.none(n)
    )
    return problem, rng.uniform(-7, 7, (2, uploads, rounds, n))


def qiskit_state(problem, angles):
    n, twice = problem.qubits, 2 * problem.time / problem.depth
    circuit = QuantumCircuit(n)
    for layer in range(problem.depth):
        for index, turns in enumerate(angles[layer] if layer < len(angles) else []):
            for qubit, turn in enumerate(turns):
                (circuit.rz if index % 2 else circuit.ry)(turn, qubit)
        for i, j in np.argwhere(problem.couplings):
            circuit.rzz(twice * problem.couplings[i, j], i, j)
        for qubit in range(n):
            circuit.rz(twice * problem.longitudinal[qubit], qubit)
            circuit.rx(twice * problem.fields[qubit], qubit)
    return Statevector(circuit.reverse_bits()).data


@pytest.mark.parametrize("n", range(1, 17))
def test_every_size_matches_qiskit(n):
    problem, angles = random_problem(n, 2, uploads=1 + n % 2, rounds=1 + n % 3)
    heavy = 3 * np.random.default_rng(0).integers(0, 2, (5, n), dtype=np.uint8)
    strings = np.vstack([observables.paulis("z+zz", n)[::3], heavy])
    engine = StateVector(replace(problem, paulis=strings))
    state = qiskit_state(problem, angles[1])
    np.testing.assert_allclose(engine.states(angles)[1], state, atol=1e-12)
    expected = np.abs(state) ** 2 @ oracles.signs(strings)
    np.testing.assert_allclose(engine.expectations(angles)[1], expected, atol=1e-12)


@pytest.mark.parametrize("offset", [0, 1e-12, 9e-7, 1.1e-6, -1e-4])
def test_twenty_qubits_all_at_a_pole_of_the_tangent(offset):
    """Each layer flips every qubit, but for the offset; the couplings commute with that."""
    X = np.random.default_rng(0).uniform(0, np.pi, (1, 20))
    reservoir = IsingReservoir(
        "all-to-all", fields=np.pi / 2 + offset, depth=1, observables="z", engine="statevector"
    )
    np.testing.assert_allclose(reservoir.fit_transform(X), -np.cos(X), atol=2 * abs(offset) + 1e-12)


@pytest.mark.parametrize("weak", [0, 1e-300, 1e-30, 1e-19, 1e-9])
def test_weak_fields_on_both_sides_of_the_limit_of_scaling(weak):
    problem, angles = random_problem(9, 3)
    problem = replace(problem, fields=problem.fields * np.where(np.arange(9) < 5, weak, 1))
    strings, state = observables.paulis("z+zz", 9), qiskit_state(problem, angles[0])
    engine = StateVector(replace(problem, paulis=strings))
    np.testing.assert_allclose(engine.states(angles)[0], state, atol=1e-12)
    expected = np.abs(state) ** 2 @ oracles.signs(strings)
    np.testing.assert_allclose(engine.expectations(angles)[0], expected, atol=1e-12)


def test_reuploads_at_poles_and_huge_angles():
    problem, angles = random_problem(7, 3, uploads=3)
    problem = replace(problem, fields=np.zeros(7))
    angles[0], angles[1, 1] = np.pi, 2e3 * np.pi
    expected = oracles.dense_states(problem, angles)
    np.testing.assert_allclose(StateVector(problem).states(angles), expected, atol=1e-10)


@pytest.mark.parametrize("kind", [StateVector, Diagonalization])
@pytest.mark.parametrize("time", [0, 1e-9, -2.0, 150.0])
@pytest.mark.parametrize("longitudinal", [0, 1])
def test_exact_states_with_their_phase(kind, time, longitudinal):
    problem, angles = random_problem(7, None, rounds=1 + longitudinal, time=time)
    problem = replace(problem, longitudinal=longitudinal * problem.longitudinal)
    expected = oracles.dense_states(problem, angles)
    np.testing.assert_allclose(kind(problem).states(angles), expected, atol=1e-10)


def test_chebyshev_and_diagonalization_agree_past_one_block():
    problem, angles = random_problem(10, None, rounds=2)
    problem = replace(problem, longitudinal=np.zeros(10))
    states = [kind(problem).states(angles) for kind in (StateVector, Diagonalization)]
    np.testing.assert_allclose(*states, atol=1e-11)


def test_one_diagonalization_serves_every_time():
    diagonalization._spectra.cache_clear()
    reservoir = IsingReservoir("ring", time=[0.5, 1, 2], depth=None, engine="diagonalization")
    reservoir.fit_transform(np.ones((2, 4)))
    assert diagonalization._spectra.cache_info().misses == 1


NARROW_SCRIPT = """
import sys
import numpy as np
from qrcaudit import IsingReservoir
from qrcaudit.quantum.simd.lanes import LANES

X = np.random.default_rng(0).uniform(0, 3, (3, 13))
features = np.hstack([
    IsingReservoir("ring", qubits=n, engine="statevector", random_state=0, **more).fit_transform(X)
    for n in range(1, 14)
    for more in ({}, {"depth": None}, {"encoding": "reupload", "observables": "xyz"})
])
if __name__ == "__main__":
    np.savez(sys.argv[1], features=features, lanes=LANES)
"""


@pytest.mark.skipif(not WIDE, reason="the other tests already run with narrow vectors")
def test_narrow_vectors_give_the_same_features(tmp_path):
    script, saved = tmp_path / "script.py", tmp_path / "narrow.npz"
    script.write_text(NARROW_SCRIPT)
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": HASWELL}
    subprocess.run([sys.executable, script, saved], env={**os.environ, **haswell}, check=True)
    with np.load(saved) as narrow:
        assert narrow["lanes"] == 4
        wide = runpy.run_path(str(script))["features"]
        np.testing.assert_allclose(narrow["features"], wide, atol=1e-12)
