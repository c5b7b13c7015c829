"""A built-in reservoir is the same to a study however it is given."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from support.studies import run_here, tiny

from qrcaudit import InputError, IsingReservoir, RydbergReservoir
from qrcaudit.hardware.circuits.vendors import to_circuit
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

BELL = QuantumCircuit(2)
BELL.cx(0, 1)


def study(model, **quantum):
    baselines = {"non-entangling": {}, "surrogates": {}}
    return {**tiny(), "quantum": {"model": model, **quantum}, "baselines": baselines}


def cells(model, **quantum):
    return make_plan(load_study(study(model, **quantum)))[0].cells


@pytest.mark.parametrize(
    ("model", "name", "params"),
    [
        (IsingReservoir, "ising", {}),
        ("qrcaudit:IsingReservoir", "ising", {}),
        ("qrcaudit.RydbergReservoir", "rydberg", {}),
        (IsingReservoir(n_jobs=2, g=1), "ising", {}),
        (IsingReservoir(random_state=np.int64(4), g=2), "ising", {"random_state": 4, "g": 2.0}),
        (
            IsingReservoir(
                np.array([0.5, 1.5]), time=(0.5, 1.0), noise={"readout": np.float64(0.1)}
            ),
            "ising",
            {"couplings": [0.5, 1.5], "time": [0.5, 1.0], "noise": {"readout": 0.1}},
        ),
        (RydbergReservoir(times=np.array([0.5, 1.0]), shots=8), "rydberg", {"shots": 8}),
        (CircuitReservoir(to_circuit(BELL), shots=8), BELL, {"shots": 8}),
        (CircuitReservoir(to_circuit(BELL).to_json()), BELL, {}),
    ],
)
def test_it_has_the_cells_of_its_name(model, name, params):
    assert cells(model) == cells(name, params=params)


def test_exact_evolution_has_the_tasks_of_its_word():
    (given,), (named,) = (
        cells(IsingReservoir(depth=None)),
        cells("ising", params={"depth": "exact"}),
    )
    assert given.arms == named.arms


def test_the_study_takes_precedence_over_the_arguments():
    own = {"grid": {"g": [0.5, 3]}, "tune": {"time": {"log": [0.5, 1]}}}
    given = cells(IsingReservoir("ring", g=2, time=2, depth=3), params={"depth": 2}, **own)
    assert given == cells("ising", params={"couplings": "ring", "depth": 2}, **own)


def test_a_generator_is_one_seed_and_is_not_advanced():
    model = IsingReservoir(random_state=np.random.default_rng(0))
    assert cells(model) == cells(model) != cells("ising")


class Negated(IsingReservoir):
    def transform(self, X):
        return -super().transform(X)


def test_a_subclass_stays_foreign():
    with pytest.raises(InputError, match="non-entangling is not defined"):
        cells(Negated)


def test_an_argument_with_no_written_form_is_refused():
    with pytest.raises(InputError, match=r"quantum\.model\.fields must be a number"):
        cells(IsingReservoir(fields=object()))


def test_it_gets_its_claims_and_the_free_fermion_notice(tmp_path):
    audit = run_here(study(IsingReservoir(depth=2), diagnostics=False), tmp_path)
    assert {"entanglement", "beyond-simulation"} <= {found.claim for found in audit.claims}
    assert any("free fermions" in notice.text for notice in audit.notices)
