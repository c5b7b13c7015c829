import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from support.studies import claim, run_here, tiny

from qrcaudit import audit_run, compare, load_dataset
from qrcaudit.run import coordinator
from qrcaudit.store.store import Store
from qrcaudit.study import datasets

METRICS = ["accuracy", "macro-f1", "balanced-accuracy", "log-loss"]


def stored(folder, name):
    """The labels, and every model's test output by replicate."""
    with Store.read(folder) as store:
        (cell,) = store.plan().cells
        outputs = {
            arm.name: np.stack([store.array(k, name) for k in arm.keys]) for arm in cell.arms
        }
        return store.answer_key(cell.test_set).labels, outputs


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, run_here(tiny(audit={"metrics": METRICS}), folder)


def test_scores_match_scikit_learn(finished):
    folder, audit = finished
    labels, predictions = stored(folder, "predictions")
    oracles = {
        "accuracy": metrics.accuracy_score,
        "macro-f1": lambda *pair: metrics.f1_score(*pair, average="macro"),
        "balanced-accuracy": metrics.balanced_accuracy_score,
    }
    scores = [score for score in audit.scores if score.metric in oracles]
    assert len(scores) == 24
    for score in [score for score in scores if score.model in predictions]:
        each = [oracles[score.metric](labels, row) for row in predictions[score.model]]
        assert score.mean == pytest.approx(np.mean(each))


@pytest.mark.parametrize("metric", METRICS)
def test_the_audit_applies_the_rule_of_compare_and_counts_the_metrics(finished, metric):
    folder, audit = finished
    labels, outputs = stored(folder, "probabilities" if metric == "log-loss" else "predictions")
    expected = compare(
        labels, outputs["quantum"], {"map": outputs["random-features"]}, metric, cells=4
    )
    (found,) = (f for f in audit.claims if (f.claim, f.metric) == ("matched", metric))
    assert (found.lower, found.upper) == pytest.approx((expected.lower, expected.upper))
    assert ((found.appeal and found.appeal.overturned) or found.verdict) == expected.verdict


def test_a_claim_whose_baselines_did_not_run_is_absent(finished):
    assert [a.claim for a in finished[1].ladder] == [
        "linear",
        "entanglement",
        "matched",
        "practical",
    ]


def test_permuting_the_test_labels_changes_no_selection_or_prediction(tmp_path, monkeypatch):
    study = tiny(replicates=2, baselines=None, data={"test": 597}, budget={"metric": "log-loss"})
    honest = run_here(study, tmp_path / "honest")
    digits = load_dataset("digits")
    permuted = replace(digits, y_test=np.random.default_rng(0).permutation(digits.y_test))
    monkeypatch.setattr(datasets, "load_dataset", lambda name: permuted)
    blind = run_here(study, tmp_path / "blind")
    assert [t.chosen for t in honest.tunings] == [t.chosen for t in blind.tunings]
    for name in ("predictions", "probabilities"):
        first, second = (stored(tmp_path / run, name)[1] for run in ("honest", "blind"))
        assert all(np.array_equal(first[model], second[model]) for model in first)
    assert blind.scores[0].mean < 0.2 < 0.6 < honest.scores[0].mean


def test_a_real_gain_is_certified(tmp_path):
    """No line separates a disc from the ring around it."""
    x = np.random.default_rng(0).uniform(-1, 1, size=(600, 4))
    np.savez(tmp_path / "disc.npz", x=x, y=(np.hypot(x[:, 0], x[:, 1]) < 0.8).astype(int))
    study = tiny(
        replicates=6, data={"datasets": [str(tmp_path / "disc.npz")]}, baselines={"linear": {}}
    )
    assert claim(run_here(study, tmp_path / "run"), "linear").verdict == "advantage"


@pytest.mark.parametrize(
    ("params", "check"), [({"width": 3}, "width"), ({"input_scale": 40.0}, "budget")]
)
def test_a_handicapped_baseline_makes_the_cell_inadmissible(tmp_path, params, check):
    audit = run_here(
        tiny(baselines={"linear": {}, "random-features": {"params": params}}), tmp_path
    )
    assert claim(audit, "matched").estimate > 0.1
    assert {found.verdict for found in audit.claims} == {"inadmissible"}
    assert {violation["check"] for violation in audit.violations} == {check}


def test_parity_reads_what_the_worker_was_given(tmp_path, monkeypatch):
    make = coordinator.FoldMaker.make
    monkeypatch.setattr(
        coordinator.FoldMaker, "make", lambda self, spec: make(self, replace(spec, leak="train"))
    )
    audit = run_here(tiny(), tmp_path)
    assert claim(audit, "linear").verdict == "inadmissible"
    assert "test rows were also train rows" in audit.ladder[0].answer


def test_a_linear_transform_closes_the_gate(tmp_path):
    study = tiny(quantum={"model": StandardScaler()}, baselines={"linear": {}, "elm": {}})
    audit = run_here(study, tmp_path)
    assert claim(audit, "linear").verdict == "equivalent-features"
    assert claim(audit, "matched").gains[0].gate == "open"


def test_foreign_estimators_get_the_width_and_the_trials(tmp_path):
    baselines = {
        "nystroem": {"model": "sklearn.kernel_approximation:Nystroem", "width": "n_components"},
        "knn": {
            "model": "sklearn.neighbors.KNeighborsClassifier",
            "tune": {"n_neighbors": {"int": [1, 9]}},
        },
    }
    audit = run_here(tiny(quantum={"model": PolynomialFeatures()}, baselines=baselines), tmp_path)
    assert not audit.violations
    assert [(t.trials, t.width) for t in audit.tunings] == [(3, 15), (3, 15), (3, None)]
    assert [found.claim for found in audit.claims] == ["matched", "practical"]


def test_a_range_that_is_too_narrow_is_flagged(tmp_path):
    svm = {"tune": {"gamma": {"log": [30, 3000]}}, "params": {"C": 10}}
    audit = run_here(tiny(budget={"trials": 6}, baselines={"rbf-svm": svm}), tmp_path)
    assert any("rbf-svm (gamma)" in n.text for n in audit.notices if n.kind == "edge")


def test_dropped_cells_stay_in_the_family_and_late_changes_are_post_hoc(tmp_path):
    first = run_here(tiny(quantum={"grid": {"depth": [1, 2, 3]}}), tmp_path)
    kept = tiny(quantum={"grid": {"depth": [2]}})
    second = run_here(kept, tmp_path)
    assert claim(second, "linear").lower == first.claims[4].lower
    assert (claim(second, "linear").family, second.post_hoc) == (3, False)
    third = run_here({**kept, "audit": {"margin": 0.0}, "baselines": {"linear": {}}}, tmp_path)
    text = next(notice.text for notice in third.notices if notice.kind == "post-hoc")
    assert "margin was changed from 0.01 to 0.0" in text
    assert "rbf-svm was dropped" in text


def test_one_replicate_is_unresolved_and_still_valid_json(tmp_path):
    content = json.loads(run_here(tiny(replicates=1), tmp_path).to_json())
    assert {(c["verdict"], c["lower"], c["upper"]) for c in content["claims"]} == {
        ("unresolved", None, None)
    }
    assert "at least 2 replicates" in content["ladder"][0]["answer"]


def test_a_simulable_chain_is_never_beyond_simulation(tmp_path):
    # Against this poor imitation the statistics alone would certify an advantage.
    poor = {"mean-field": {"tune": {"input_scale": {"log": [20, 40]}}}}
    audit = run_here(tiny(replicates=4, baselines=poor), tmp_path / "chain")
    found = claim(audit, "beyond-simulation")
    assert found.gains[0].lower > 0.1
    assert (found.verdict, found.upper) == ("no-advantage", 0.0)
    assert any("free fermions" in notice.text for notice in audit.notices)
    assert "+0.0" not in audit.ladder[0].detail and found.measured.lower == found.gains[0].lower
    dense = tiny(replicates=4, baselines=poor, quantum={"params": {"couplings": "all-to-all"}})
    audit = run_here({**dense, "audit": {"appeal": False}}, tmp_path / "dense")
    assert claim(audit, "beyond-simulation").verdict == "advantage"
    assert {notice.kind for notice in audit.notices} & {"simulable", "small"} == {"small"}


def test_scaling_names_the_cheapest_imitation_and_reports_truncation(tmp_path):
    params = {"longitudinal": "random", "engine": "mps", "engine_options": {"bond": 4}}
    study = tiny(
        data={"components": [4, 6]}, quantum={"params": params}, baselines={"mps": {"dial": [1, 4]}}
    )
    audit = run_here(study, tmp_path)
    tables = {name: rows for analysis in audit.analyses for name, rows in analysis.tables.items()}
    assert [row["qubits"] for row in tables["scaling_gains"]] == [4, 6]
    assert all(row["behind"] == 0 for row in tables["imitations"] if row["model"] == "mps-4")
    assert sum(row["cheapest"] for row in tables["imitations"]) == 2
    assert any("truncation error" in notice.text for notice in audit.notices)


@pytest.mark.parametrize("model", ["ising", "rydberg"])
def test_diagnostics(tmp_path, model):
    study = tiny(
        replicates=2, quantum={"model": model, "diagnostics": True}, baselines={"linear": {}}
    )
    audit = run_here(study, tmp_path)
    (tables,) = (analysis.tables for analysis in audit.analyses if analysis.name == "diagnostics")
    entropy = [row["entropy"] for row in tables["entropy"]]
    assert 0.1 < max(entropy) <= 2
    assert model == "rydberg" or entropy[0] < 1e-9
    capacity = [row["capacity"] for row in tables["capacity"]]
    assert capacity == sorted(capacity)
    assert 1 < capacity[0] < capacity[-1] <= 11
    assert tables["ceiling"][0]["optimal_observables"] > tables["ceiling"][0]["reservoir"] - 0.05


def test_probes_fool_the_bounds_but_not_the_parity_check(tmp_path):
    probes = {
        "repeats": 2,
        "replicates": 6,
        "train": 100,
        "validation": 50,
        "test": 400,
        "shuffle": [1.0],
    }
    audit = run_here(tiny(replicates=2, baselines={"linear": {}}, probes=probes), tmp_path)
    (rows,) = (
        analysis.tables["probes"] for analysis in audit.analyses if analysis.name == "probes"
    )
    assert all(row["caught_rate"] == row["fault"] for row in rows)
    rates = {(row["probe"], row["shuffle"]): row["false_advantage_rate"] for row in rows}
    assert rates["mistuned-baseline", 0] == 1
    assert next(row for row in rows if row["probe"] == "trained-on-test")["apparent_gain"] > 0.02
    assert rates["clean", 0] == rates["clean", 1] == 0


def test_a_published_protocol_uses_the_leading_rows_untuned(tmp_path):
    published = {
        "source": "A paper",
        "train": 300,
        "test": 100,
        "params": {"input_scale": 0.4, "time": 0.3},
        "scores": {"quantum": 0.7},
    }
    audit = run_here(tiny(replicates=2, baselines={"linear": {}}, published=published), tmp_path)
    with Store.read(tmp_path) as store:
        outcome = store.outcome(audit.plan.reproductions[0].candidate.keys[0])
        assert sorted(store.fold(outcome.fold).train) == list(range(300))
    assert len(outcome.fit.trials) == 1
    assert "the published figure is 70.0%" in audit.analyses[0].headline
    assert audit_run(tmp_path).claims[0].family == 1


def test_the_rydberg_control_can_tell_the_sign_of_an_input(tmp_path):
    baselines = {
        "non-entangling": {},
        "blind": {"model": "non-entangling", "params": {"offset": 0.0}},
    }
    audit = run_here(tiny(quantum={"model": "rydberg"}, baselines=baselines), tmp_path)
    fair, blind, _ = claim(audit, "entanglement").gains
    assert fair.estimate < 0.05 < 0.2 < blind.estimate


@pytest.mark.parametrize(("factor", "violations"), [(1 + 1e-13, 0), (1.01, 1)])
def test_resuming_tolerates_rounding_but_not_other_inputs(
    tmp_path, monkeypatch, factor, violations
):
    run_here(tiny(baselines={"linear": {}}), tmp_path)
    make = coordinator.FoldMaker.make

    def remake(self, spec):
        fold, record = make(self, spec)
        return replace(fold, x_train=fold.x_train * factor), record

    monkeypatch.setattr(coordinator.FoldMaker, "make", remake)
    audit = run_here(tiny(baselines={"linear": {}, "elm": {}}), tmp_path)
    assert len(audit.violations) == violations
