import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support.surrogate_oracle import dense_values, random_angles, random_problem

from qrcaudit.quantum.ising.engines.mean_field import MeanField
from qrcaudit.quantum.ising.problem import bloch_vectors
from qrcaudit.quantum.qubits.observables import paulis


@pytest.mark.parametrize(
    "settings", [{}, {"noisy": True}, {"noisy": True, "uploads": 3}, {"depth": None}]
)
def test_uncoupled_qubits_are_exact(settings):
    problem = random_problem(0, g=0.0, rounds=3, **settings)
    angles = random_angles(problem)
    tolerance = 1e-12 if problem.depth else 3e-5
    values = MeanField(problem).expectations(angles)
    np.testing.assert_allclose(values, dense_values(problem, angles), atol=tolerance)


def test_single_spins_are_right_to_first_order_in_time():
    errors = []
    for time in (0.02, 0.01):
        problem = random_problem(1, 4, "all-to-all", time=time, rounds=2, paulis=paulis("xyz", 4))
        angles = random_angles(problem)
        values = MeanField(problem).expectations(angles)
        errors.append(np.abs(values - dense_values(problem, angles)).max())
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.05)


def test_exact_evolution_solves_the_classical_equations_of_motion():
    strings = np.kron(np.eye(5), [[1], [2], [3]]).astype(np.uint8)
    problem = random_problem(2, 5, "all-to-all", depth=None, time=1.5, rounds=2, paulis=strings)
    angles = random_angles(problem, rows=1)

    def velocity(_, flat):
        spins = flat.reshape(5, 3)
        along_z = problem.longitudinal + (problem.couplings + problem.couplings.T) @ spins[:, 2]
        return 2 * np.cross(np.column_stack([problem.fields, np.zeros(5), along_z]), spins).ravel()

    solved = solve_ivp(velocity, (0, 1.5), bloch_vectors(angles).ravel(), rtol=1e-10, atol=1e-10)
    np.testing.assert_allclose(
        MeanField(problem).expectations(angles)[0], solved.y[:, -1], atol=1e-5
    )


def test_wigner_trajectories_recover_the_dephasing_that_mean_field_misses():
    # From |+>, one diagonal layer shrinks X by a product of cosines, which they sample exactly.
    problem = random_problem(3, 4, "all-to-all", depth=1, time=0.4, paulis=paulis("xyz", 4))
    angles = np.full((1, 1, 1, 4), np.pi / 2)
    expected = dense_values(problem, angles)
    plain, sampled = (MeanField(problem, samples=n).expectations(angles) for n in (1, 20001))
    assert 0.2 < np.abs(plain - expected).max() < MeanField(problem).truncation_error
    assert np.abs(sampled - expected).max() < 0.03
