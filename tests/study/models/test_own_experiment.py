"""Counts, circuits and data of the user's own, in a study."""

import importlib
import json
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from qiskit.quantum_info import Statevector
from sklearn.kernel_approximation import RBFSampler
from support.experiments import EXAMPLES, write_table
from support.studies import run_here, tiny

from qrcaudit import run_study
from qrcaudit.core.errors import InputError
from qrcaudit.data.folds import FoldMaker
from qrcaudit.hardware.circuits.vendors import to_circuit
from qrcaudit.quantum.circuit.reservoir import CircuitReservoir
from qrcaudit.quantum.qubits.noise import make_noise
from qrcaudit.report import html
from qrcaudit.report.content import build_document
from qrcaudit.store.store import Store
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

ROWS = 300
RNG = np.random.default_rng(3)
X, Y = RNG.normal(size=(ROWS, 3)), RNG.integers(0, 2, ROWS)
IDS = [f"s{row}" for row in range(ROWS)]
# Qubit 0 leans a little towards the class, which only many shots reveal.
CHANCES = np.c_[0.5 + (Y - 0.5) * RNG.uniform(0.02, 0.14, ROWS), np.full(ROWS, 0.2)]
BITS = (RNG.random((ROWS, 400, 2)) < CHANCES[:, None]).astype(int)
COUNTS = [Counter(f"{second}{first}" for first, second in row) for row in BITS.tolist()]


def counted(folder, counts, data=(), **quantum):
    part = np.where(np.arange(ROWS) % 2, "train", "test")
    table = write_table(folder / "t.csv", id=IDS, x=X, y=Y, part=part)
    (folder / "z.json").write_text(json.dumps(counts))
    return {
        "replicates": 4,
        "data": {"path": table, "label": "y", "inputs": "x*", "split": "part", **dict(data)},
        "budget": {"trials": 2},
        "quantum": {"counts": folder / "z.json", "bit_order": "qiskit", **quantum},
        "baselines": {"linear": {}, "stochastic-rc": {}},
    }


def features_under_test(study, replicate=0):
    plan, work = make_plan(load_study(study))
    task = work.tasks[plan.cells[0].candidate.keys[replicate]]
    dataset = work.datasets[task.fold.dataset]
    _, rows = FoldMaker(dataset).make(task.fold)
    return work.measured[task.model.source](task, rows)[2], dataset.inputs(rows.test)


@pytest.mark.parametrize(
    ("counts", "data"),
    [
        (COUNTS, {}),
        (dict(reversed(list(zip(IDS, COUNTS, strict=True)))), {"id": "id"}),
        (dict(reversed(list(enumerate(COUNTS, 1)))), {}),
    ],
    ids=["position", "id", "line number"],
)
def test_counts_follow_their_rows_through_a_split(tmp_path, counts, data):
    features, x = features_under_test(counted(tmp_path, counts, data))
    lines = [np.flatnonzero(X[:, 0] == value)[0] for value in x[:, 0]]
    np.testing.assert_allclose(features[:, :2], 1 - 2 * BITS[lines].mean(axis=1), atol=1e-12)


def test_the_order_of_outcomes_does_not_name_the_task(tmp_path):
    reordered = [dict(reversed(row.items())) for row in COUNTS]
    first, second = (make_plan(load_study(counted(tmp_path, c)))[0] for c in (COUNTS, reordered))
    assert first.task_keys() == second.task_keys()


def test_bases_combine_and_shots_are_drawn_afresh(tmp_path):
    (tmp_path / "x.json").write_text(json.dumps([{"01": 50}] * ROWS))
    study = counted(tmp_path, COUNTS, params={"observables": ["Z0", "X0", "X1"], "shots": 16})
    study["quantum"]["counts"] = {"ZZ": tmp_path / "z.json", "XX": tmp_path / "x.json"}
    first, again, second = (features_under_test(study, r)[0] for r in (0, 0, 1))
    assert (first[:, 1:] == [-1, 1]).all() and not (first[:, 0] * 8 % 1).any()
    assert (first == again).all() and (first != second).any()


def test_the_verdict_depends_on_the_shots(tmp_path):
    audit = run_here(counted(tmp_path, COUNTS, grid={"shots": ["all", 1]}), tmp_path / "run")
    assert [cell.arm("stochastic-rc").model.params["shots"] for cell in audit.plan.cells] == [
        400,
        1,
    ]
    (analysis,) = (analysis for analysis in audit.analyses if analysis.name == "shots")
    rows = [row for row in analysis.tables["shots_gains"] if row["claim"] == "linear"]
    assert [(r["shots"], r["verdict"] == "advantage") for r in rows] == [(1, False), (400, True)]
    assert "advantage at 400" in analysis.headline
    assert "by position" in " ".join(notice.text for notice in audit.notices)


def test_simulated_shots_are_reported_too(tmp_path):
    study = tiny(quantum={"grid": {"shots": ["exact", 4, 64]}}, baselines={"linear": {}})
    audit = run_here(study, tmp_path / "run")
    (analysis,) = (analysis for analysis in audit.analyses if analysis.name == "shots")
    rows = analysis.tables["shots_gains"]
    assert [row["shots"] for row in rows] == [4, 64, None]
    assert rows[0]["estimate"] < rows[2]["estimate"]
    page = html.write(build_document(audit), tmp_path / "report.html").read_text("utf-8")
    assert "Dependence on the shots" in page


@pytest.mark.parametrize(
    ("counts", "data", "quantum", "message"),
    [
        (COUNTS[1:], {}, {}, "299 rows of counts"),
        (dict(zip(IDS[1:], COUNTS, strict=False)), {"id": "id"}, {}, "no counts for the id.*s0"),
        (dict(zip(IDS, COUNTS, strict=True)), {}, {}, "data.id"),
        (COUNTS, {}, {"grid": {"shots": [401]}}, "Cannot keep 401 shots"),
        (COUNTS, {}, {"params": {"shots": "exact"}}, 'whole number or "all"'),
        (COUNTS, {}, {"params": {"observables": "xyz"}}, "No basis measures X0"),
        (COUNTS, {}, {"model": "ising"}, "in place of quantum.model"),
    ],
)
def test_bad_counts_are_explained(tmp_path, counts, data, quantum, message):
    with pytest.raises(InputError, match=message):
        make_plan(load_study(counted(tmp_path, counts, data, **quantum)))


@pytest.fixture
def mine(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module("my_reservoirs")


def with_model(model, **quantum):
    controls = {"non-entangling": {}, "encoding-only": {}}
    return tiny(quantum={"model": model, **quantum}, data={"components": 3}, baselines=controls)


def test_one_circuit_scores_alike_from_either_vendor(mine, tmp_path):
    models = [mine.ring, mine.layers, "my_reservoirs:ring", "my_reservoirs:layers"]
    audits = [
        run_here(with_model(model, params={"noise": 0.02, "shots": 500}), tmp_path / str(number))
        for number, model in enumerate(models)
    ]
    assert all(audit.scores == audits[0].scores for audit in audits)
    assert not audits[0].missing and not audits[0].violations
    assert len({score.mean for score in audits[0].scores if score.metric == "log-loss"}) >= 3


def test_components_default_to_the_circuits_inputs(mine, tmp_path):
    bare = tmp_path / "bare.qasm"
    bare.write_text('OPENQASM 2.0; include "qelib1.inc"; qreg q[5]; cx q[0], q[1];')
    for model, inputs in ((mine.ring, 3), (EXAMPLES / "reservoir.qasm", 3), (bare, 5)):
        plan, _ = make_plan(load_study({"data": {}, "replicates": 1, "quantum": {"model": model}}))
        assert plan.cells[0].settings["components"] == inputs


def test_a_circuit_is_diagnosed_in_a_worker(mine, tmp_path):
    study = with_model(mine.layers, diagnostics=True, params={"noise": 0.02, "shots": 500})
    audit = run_study(study, tmp_path / "run", jobs=1)
    assert not audit.missing, audit.notices
    (analysis,) = (analysis for analysis in audit.analyses if analysis.name == "diagnostics")
    assert analysis.tables["entropy"][0]["entropy"] > 0.01


def test_the_diagnosed_states_are_qiskits(mine):
    circuit = mine.ring.copy()
    circuit.cry(0.4, 2, 0, ctrl_state=0)
    circuit.ccx(0, 2, 1)
    circuit.u(0.3, circuit.parameters[1], 1.1, 2)
    ours = CircuitReservoir(to_circuit(circuit)).fit(X)._states(X[:3])
    theirs = [Statevector(circuit.assign_parameters(row)).reverse_qargs().data for row in X[:3]]
    np.testing.assert_allclose(np.abs((ours.conj() * theirs).sum(axis=1)), 1, atol=1e-12)


def test_a_pasted_study_is_read(tmp_path):
    text = '```toml\n[data]\n[budget]\nmetric = "ｌｏｇ_loss"\n```\n'
    (tmp_path / "s.toml").write_text(text, "utf-8")
    assert load_study(tmp_path / "s.toml").study.budget.metric == "log-loss"


def test_a_transformer_runs_in_a_worker(tmp_path):
    study = tiny(quantum={"model": RBFSampler(n_components=12)}, baselines={"elm": {}})
    audit = run_study(study, tmp_path / "object", jobs=1)
    study["quantum"] = {"model": "sklearn.kernel_approximation:RBFSampler"}
    study["quantum"]["params"] = {"n_components": 12}
    assert run_here(study, tmp_path / "named").scores == audit.scores
    assert [tuning.width for tuning in audit.tunings] == [12, 12]


def own_data(**data):
    study = tiny(baselines={"linear": {}}, replicates=2, budget={"trials": 2})
    return {**study, "data": data}


def image_files(kind, folder):
    labels = (np.arange(60) % 3 > 0).astype(np.uint8)
    images = np.random.default_rng(0).integers(0, 100, (60, 6, 6), dtype=np.uint8)
    images[labels == 1, :3] += 150
    names = np.array(["cat", "dog"])[labels]
    if kind == "arrays":
        np.savez(folder / "set.npz", x=images, y=names)
        return folder / "set.npz"
    if kind == "idx":
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (folder / f"set-{name}-ubyte").write_bytes(header + array.tobytes())
        return folder / "set-images-idx3-ubyte"
    for number, (name, image) in enumerate(zip(names, images, strict=True)):
        (folder / "set" / name).mkdir(parents=True, exist_ok=True)
        colour = np.stack([image, image // 2, 255 - image], axis=2)
        Image.fromarray(colour).save(folder / "set" / name / f"{number}.png")
    return folder / "set"


@pytest.mark.parametrize("kind", ["arrays", "idx", "folder"])
def test_images_with_unequal_classes(tmp_path, kind):
    audit = run_here(own_data(path=image_files(kind, tmp_path), components=3), tmp_path / "run")
    (data,) = audit.plan.datasets.values()
    assert data.classes == (("0", "1") if kind == "idx" else ("cat", "dog"))
    assert min(score.mean for score in audit.scores if score.metric == "accuracy") > 0.9


def test_groups_and_a_shifted_set(tmp_path):
    labels, groups = np.where(X[:, 0] > 0.4, "ill", "well"), np.arange(ROWS) // 10
    table = write_table(tmp_path / "t.csv", x=X, y=labels, who=groups)
    shifted = write_table(tmp_path / "s.csv", x=-X[:50], y=labels[:50], who=groups[:50] + 99)
    audit = run_here(
        own_data(path=table, label="y", group="who", shift_path=shifted), tmp_path / "r"
    )
    assert [found.dataset for found in audit.claims] == ["t", "t (shifted)"]
    near, far = (s.mean for s in audit.scores if (s.model, s.metric) == ("linear", "accuracy"))
    assert near > 0.8 and far < 0.6 and not audit.violations
    with Store.read(tmp_path / "r") as store:
        answers = store.answer_key(audit.plan.cells[0].test_set)
    assert set(Counter(answers.groups.tolist()).values()) == {10}


@pytest.mark.parametrize("header", ["T1 （us）", "t1 (\u00b5s)", "T1 [\u03bcs]"])
def test_a_calibration_header_in_other_characters_is_not_ignored(header):
    noise = make_noise({"calibration": [{header: 100.0, "one_qubit_time (ns)": 1000.0}]}, 1)
    np.testing.assert_allclose(noise.damping, 1 - np.exp(-0.01))


def test_a_calibration_file_names_the_task_by_its_content(tmp_path):
    def study(error):
        file = write_table(tmp_path / "c.csv", qubit=range(4), readout_error=[error] * 4)
        params = {"noise": {"calibration": file}, "shots": 64}
        return tiny(quantum={"params": params}, baselines={"linear": {}})

    good, bad = (run_here(study(error), tmp_path / "run").scores[0].mean for error in (0.01, 0.45))
    assert good > bad + 0.2
