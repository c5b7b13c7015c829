"""A reservoir with memory in a study: its ladder, its cost on a device, and its diagnostics."""

import numpy as np
import pytest

from qrcaudit import DrivenIsingReservoir, InputError, run_study
from qrcaudit.audit.memory import memory_diagnostics
from qrcaudit.core.fitting import Fold
from qrcaudit.quantum.stacked import StackedFeatures
from qrcaudit.run.memory_diagnosis import diagnose_memory
from qrcaudit.targets.values import Values

U = np.random.default_rng(0).uniform(1, 2, (300, 1))


def diagnosed(reservoir, washout=200):
    tables = diagnose_memory(Fold(U, U, U, U, U, Values(1)), reservoir, 0)
    placed = {n: [{"dataset": "", "cell": "", **row} for row in rows] for n, rows in tables.items()}
    analysis = memory_diagnostics(placed, washout)
    return analysis.tables["memory_summary"][0], analysis.headline or ""


class Taps:
    """The last three inputs, and the product of the first two."""

    def fit(self, x):
        return self

    def run(self, x, state):
        u = np.r_[np.zeros(2) if state is None else state, x[:, 0] - U.mean()]
        return np.c_[u[2:], u[1:-1], u[:-2], u[2:] * u[1:-1]], u[-2:]


def test_the_capacities_of_a_delay_line_are_its_taps():
    found, trouble = diagnosed(Taps())
    assert found["linear"] == pytest.approx(3, abs=0.05)
    assert found["quadratic"] == pytest.approx(1, abs=0.05)
    assert (found["forgets_after"], found["signal_dies"], trouble) == (2, False, "")
    assert "Raise washout" in diagnosed(Taps(), washout=1)[1]


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"injection": "rotate"}, "still shows how it started"),
        ({"injection": "rotate", "depth": 1, "noise": {"dephasing": 0.1}}, "signal dies"),
        ({"shots": 100}, ""),
    ],
)
def test_the_diagnostics_name_what_is_wrong(settings, sentence):
    _, trouble = diagnosed(DrivenIsingReservoir(qubits=2, nodes=2, random_state=0, **settings))
    assert sentence in trouble
    assert bool(sentence) == bool(trouble)


def test_stacked_features_are_causal_in_chunks_of_any_size():
    wiped = DrivenIsingReservoir(qubits=2, nodes=2, measurement="rewind", rewind=1, random_state=0)
    model, state, parts = StackedFeatures(wiped, 5).fit(U), None, []
    for chunk in np.split(U, [1, 8]):
        features, state = model.run(chunk, state)
        parts.append(features)
    whole = model.transform(U)
    np.testing.assert_allclose(np.concatenate(parts), whole, atol=1e-12)
    changed = model.transform(np.r_[U[:100], U[100:101] + 1, U[101:]])
    assert np.flatnonzero(np.abs(changed - whole).max(axis=1) > 1e-9).tolist() == [*range(100, 105)]


def test_damped_spins_relax_to_the_ground_state():
    settings = {
        "qubits": 1,
        "fields": 0.0,
        "nodes": 1,
        "injection": "rotate",
        "engine": "mean-field",
    }
    spin = DrivenIsingReservoir(**settings, engine_options={"damping": 0.25})
    z = spin.fit_transform([[np.pi], [0], [0]])[:, 0]
    np.testing.assert_allclose(z, 1 - 2 * 0.75 ** np.arange(3))


def test_a_study_gives_the_whole_ladder_and_the_cost_of_measuring(tmp_path):
    study = {
        "replicates": 2,
        "data": {"datasets": ["narma2"], "train": 200, "validation": 100, "test": 200},
        "budget": {"trials": 2},
        "quantum": {"model": "driven-ising", "params": {"qubits": 3, "nodes": 2}},
        "baselines": {"non-entangling": {}, "wiped": {}, "surrogates": {}},
        "audit": {"appeal": False},
    }
    audit = run_study(study, tmp_path, jobs=1)
    assert [answer.claim for answer in audit.ladder] == [
        "entanglement",
        "memory",
        "beyond-simulation",
    ]
    assert not audit.missing
    assert not audit.violations
    assert [gain.baseline for gain in audit.claims[1].gains] == ["wiped", "wiped-features"]
    assert "free fermions" not in " ".join(notice.text for notice in audit.notices)
    (cost,) = next(a for a in audit.analyses if a.name == "measurement").tables["device_steps"]
    assert (cost["restart"], cost["online"]) == (2 * 10**4 * 600 * 601 // 2, 2 * 10**4 * 600)
    assert "Linear capacity" in (tmp_path / "report.html").read_text("utf-8")


def test_it_is_refused_on_rows_in_no_order(tmp_path):
    with pytest.raises(InputError, match="needs a time series"):
        run_study(
            {"data": {"datasets": ["digits"]}, "quantum": {"model": "driven-ising"}}, tmp_path
        )


@pytest.mark.parametrize(("dephasing", "separable"), [([0, 1], True), ([0, 0.5], False)])
def test_qubits_that_noise_keeps_separable_are_their_own_control(dephasing, separable):
    noise = {"dephasing": dephasing, "damping": [0.05, 0]}
    settings = {"qubits": 2, "nodes": 1, "time": 0.7, "depth": 1, "injection": "rotate"}
    assert (
        DrivenIsingReservoir(**settings, noise=noise, random_state=0).fit(U)._unentangled
        is separable
    )


def test_two_series_do_not_share_their_shot_noise():
    exact, noisy = (
        DrivenIsingReservoir(qubits=2, shots=n, random_state=0).fit(U) for n in (None, 100)
    )
    errors = [(noisy.transform(u) - exact.transform(u)).ravel() for u in (U, U + 0.01)]
    assert abs(np.corrcoef(errors)[0, 1]) < 0.06


def test_each_of_several_series_is_paid_for_and_a_rewind_of_one_has_no_memory(tmp_path):
    lines = [f"{row // 100},{u},{np.sin(3 * u)}" for row, u in enumerate(U[:, 0])]
    (tmp_path / "t.csv").write_text("\n".join(["run,u,y", *lines]))
    params = {"qubits": 2, "nodes": 1, "measurement": "rewind", "rewind": 1}
    study = {
        "replicates": 2,
        "data": {"path": str(tmp_path / "t.csv"), "label": "y", "group": "run", "series": True},
        "budget": {"trials": 2},
        "quantum": {"model": "driven-ising", "params": params, "diagnostics": False},
        "baselines": {"wiped": {}},
    }
    audit = run_study(study, tmp_path / "run", jobs=1)
    assert audit.ladder[0].verdict == "equivalent-features"
    assert audit.plan.cells[0].settings["device"]["steps"]["restart"] == 3 * 10**4 * 100 * 101 // 2
