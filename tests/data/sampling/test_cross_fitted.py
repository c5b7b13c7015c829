import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from support.experiments import write_table
from support.studies import claim, cli, run_here

from qrcaudit.core.fitting import FoldSpec
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.folds import check_fold, cross_fitted_sizes
from qrcaudit.store.store import Store

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
Y = (X[:, 0] * X[:, 1] > 0.2).astype(int)
SUBJECTS = RNG.integers(25, size=120)


@pytest.mark.parametrize("groups", [None, SUBJECTS])
def test_each_row_is_tested_once_and_never_beside_its_group(groups):
    dataset = Dataset("t", X, Y, X[:0], Y[:0], ("a", "b"), groups_train=groups)
    units, partitions = np.arange(120) if groups is None else groups, set()
    for replicate in range(3):
        sizes, tested = cross_fitted_sizes(dataset, 4, None, None), []
        for part in range(4):
            spec = FoldSpec("", 0, replicate, *sizes, None, folds=4, part=part)
            train, validation, test, fitted = check_fold(dataset, spec)
            sides = [set(units[rows]) for rows in (train, validation, test)]
            assert sum(map(len, sides)) == len(set.union(*sides)) and set(fitted) == set(train)
            assert Y[test].mean() == pytest.approx(Y.mean(), abs=0.12)
            tested.append(frozenset(test.tolist()))
        assert sorted(row for rows in tested for row in rows) == list(range(120))
        partitions.add(frozenset(tested))
    assert len(partitions) == 3


def test_the_audit_puts_each_prediction_beside_its_row(tmp_path):
    table = write_table(tmp_path / "t.csv", x=X, q=np.c_[X, X.prod(axis=1)], y=Y)
    study = {
        "replicates": 3,
        "data": {"path": table, "label": "y", "inputs": "x*", "features": "q*", "folds": 3},
        "budget": {"metric": "balanced-accuracy"},
        "baselines": {"linear": {}},
    }
    audit = run_here(study, tmp_path / "run")
    assert not audit.violations and claim(audit, "linear").estimate > 0.2
    predicted = np.full(120, -1)
    with Store.read(tmp_path / "run") as store:
        for key in audit.plan.cells[0].candidate.keys[3:6]:
            predicted[store.fold(store.outcome(key).fold).test] = store.array(key, "predictions")
    score = next(s for s in audit.scores if s.metric == "balanced-accuracy")
    assert score.replicates[1] == pytest.approx(balanced_accuracy_score(Y, predicted))
    for policy in ("parity-locked", "certified-regimes", "simulability-aware"):
        assert cli("audit", tmp_path / "run", "--policy", policy).code == 0


@pytest.mark.parametrize(("rows", "warned"), [(120, True), (1500, False)])
def test_plan_warns_when_no_tie_could_be_resolved(tmp_path, rows, warned):
    write_table(tmp_path / "t.csv", x=RNG.normal(size=(rows, 2)), label=np.arange(rows) % 2)
    (tmp_path / "s.toml").write_text('[data]\npath = "t.csv"\n[baselines]\nlinear = {}\n')
    assert ("folds = 5" in cli("plan", tmp_path / "s.toml").err) == warned
