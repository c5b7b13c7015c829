"""Set-ups in which a rival could be crippled by construction, and so fake an advantage."""

import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from support.studies import claim, run_here, tiny

from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

CONTROL = {"non-entangling": {}}
HEADER = 'OPENQASM 3; include "stdgates.inc"; input float a; input float b; qubit[2] q;'


def entanglement_gain(folder, baselines=CONTROL, **changes):
    audit = run_here(tiny(baselines=baselines, budget={"trials": 5}, **changes), folder)
    assert not audit.violations
    return claim(audit, "entanglement").estimate


@pytest.mark.parametrize(
    "quantum",
    [
        {"params": {"encoding": "reupload", "depth": 2}},
        {"params": {"encoding": "reupload", "depth": 4}},
        {"params": {"time": [0.75, 0.8], "fields": 1, "shots": 128}},
        {"tune": {"time": {"choice": [[0.5, 1], [1, 2]]}}},
    ],
)
def test_the_ising_control_is_not_blinded(tmp_path, quantum):
    assert entanglement_gain(tmp_path, quantum=quantum) < 0.08  # blinded, it is above 0.2


@pytest.mark.parametrize("control", ["non-entangling", "encoding-only"])
@pytest.mark.parametrize(
    "body",
    [
        "ry(a) q[0]; ry(b) q[1]; cz q[0], q[1]; ry(a) q[0]; ry(b) q[1];",
        "h q; rz(a) q[0]; rz(b) q[1]; h q; cx q[0], q[1];",
    ],
)
def test_a_circuits_controls_are_not_blinded(tmp_path, body, control):
    (tmp_path / "c.qasm").write_text(HEADER + body)
    changes = {"quantum": {"model": tmp_path / "c.qasm"}, "data": {"components": 2}}
    assert entanglement_gain(tmp_path / "run", {control: {}}, **changes) < 0.06


def test_a_control_with_fewer_shots_is_inadmissible(tmp_path):
    audit = run_here(tiny(baselines={"non-entangling": {"params": {"shots": 2}}}), tmp_path)
    assert "2 shots a row and the reservoir exact values" in audit.violations[0]["detail"]


def test_rivals_get_the_total_shots_and_surrogates_the_exact_range():
    quantum = {"params": {"observables": "xyz", "time": [0.5, 1], "shots": 100}}
    study = tiny(quantum=quantum, baselines={"stochastic-rc": {}, "mean-field": {}})
    (cell,) = make_plan(load_study(study))[0].cells
    assert cell.arm("stochastic-rc").model.params["shots"] == 600
    assert cell.arm("mean-field").model.tune["input_scale"] == {"log": [0.03, 0.8]}


def test_weakening_a_baseline_leaves_traces(tmp_path):
    run_here(tiny(replicates=6, baselines={"random-features": {}}), tmp_path)
    weak = {"random-features": {"tune": {"input_scale": {"log": [200, 1000]}}}}
    audit = run_here(tiny(replicates=6, baselines=weak), tmp_path)
    assert audit.post_hoc
    found = claim(audit, "matched")
    assert (found.verdict, found.appeal.overturned) == ("unresolved", "advantage")
    assert found.appeal.settings["input_scale"] < 20
    audit = run_here(tiny(replicates=6, baselines=weak, audit={"appeal": False}), tmp_path)
    assert claim(audit, "matched").verdict == "advantage"
    assert "this classical feature map" in audit.ladder[0].question
    assert {"customised", "large-gain", "no-appeal"} <= {notice.kind for notice in audit.notices}
    assert any("appeal was changed" in notice.text for notice in audit.notices)
    other = run_here(tiny(baselines={"esn": {}}, budget={"trials": 2}), tmp_path)
    assert any("random-features was dropped" in notice.text for notice in other.notices)


class Edited(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X


def test_redefining_a_model_object_renames_its_tasks(monkeypatch):
    def identity():
        return (
            make_plan(load_study(tiny(quantum={"model": Edited()}, baselines={"elm": {}})))[0]
            .cells[0]
            .identity
        )

    first = identity()
    assert identity() == first
    monkeypatch.setattr(Edited, "transform", lambda self, X: X**2)
    assert identity() != first
