"""An edited model gets new tasks, an unchanged one keeps its own, and studies share no module."""

import hashlib
import importlib
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import cloudpickle
import pytest
from sklearn.decomposition import PCA
from support.studies import cli, run_here, tiny

import qrcaudit
from qrcaudit.data.folds import FoldMaker
from qrcaudit.run.process import WorkerProcess
from qrcaudit.run.worker import Job
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

STUDY = """\
replicates = 2
data = { datasets = ["digits"], components = 3, train = 60, validation = 30, test = 40 }
budget = { trials = 1 }
quantum = { model = "reservoir:Reservoir" }
baselines = { linear = {} }
"""
MODEL = """\
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
{top}
class Reservoir(TransformerMixin, BaseEstimator):
    {member}
    def fit(self, x, y=None):
        return self
    def transform(self, x):
        {body}
"""


def model(body="return x * 1", top="", member=""):
    return MODEL.format(top=top, body=body, member=member)


def write(folder, files):
    for name, text in {"study.toml": STUDY, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "study.toml"


def planned(study):
    return make_plan(load_study(study))[0]


def keys(study):
    return planned(study).cells[0].candidate.keys


def edit(path, old="1", new="2"):
    """Keeps the size and the time, which is all that cached bytecode is checked by."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


HERE = "from pathlib import Path\nHERE = Path(__file__).parent\n"
CACHED = "from functools import cache\n@cache\ndef load(): return np.loadtxt(HERE / 'w.txt')"
# The last file of each is edited.
FOLDERS = {
    "helper": {"reservoir.py": model("return x * K", "from a import K"), "a.py": "K = 1"},
    "indirect": {
        "reservoir.py": model("return x * a.b.K", "import a"),
        "a.py": "import b",
        "b.py": "K = 1",
    },
    "lazy and never reached": {
        "reservoir.py": model("if len(x) < 0: import a\n        return x"),
        "a.py": "K = 1",
    },
    "re-exported": {
        "reservoir/__init__.py": "from .inner import Reservoir",
        "reservoir/inner.py": model("return x * k.K", "from . import k"),
        "reservoir/k.py": "K = 1",
    },
    "bare folder": {
        "reservoir.py": model("return x * k.K", "from lab.deep import k"),
        "lab/deep/k.py": "K = 1",
    },
    "computed name": {
        "reservoir.py": model("return x * __import__(chr(97)).K"),
        "a.py": "K = 1",
    },
    "file at import": {
        "reservoir.py": model("return x * W", HERE + "W = np.loadtxt(HERE / 'w.txt')"),
        "w.txt": "1",
    },
    "file beside a cache that it writes": {
        "reservoir.py": model(
            "if not (HERE / 'c.npy').exists(): np.save(HERE / 'c.npy', 0)\n"
            "        return x * np.loadtxt(HERE / '.w' / 'w.txt') + np.load(HERE / 'c.npy')",
            HERE,
        ),
        ".w/w.txt": "1",
    },
    "cached file": {"reservoir.py": model("return x * load()", HERE + CACHED), "w.txt": "1"},
}


@pytest.mark.parametrize("case", FOLDERS)
def test_an_edit_renames_a_model_and_a_move_does_not(case, tmp_path):
    study = write(tmp_path / "one", FOLDERS[case])
    first, modules, path = keys(study), set(sys.modules), list(sys.path)
    moved = shutil.copytree(study.parent, tmp_path / "two")
    (moved / "unrelated.py").write_text("K = 3")
    assert keys(moved / "study.toml") == keys(study) == first
    edit(study.parent / list(FOLDERS[case])[-1])
    assert not set(keys(study)) & set(first)
    assert sys.path == path and not {"reservoir", "a", "lab"} & (modules | set(sys.modules))


@pytest.mark.parametrize(
    "look",
    ["(HERE / 'layers/b').exists()", "len(os.listdir(HERE / 'layers'))", "len([*HERE.rglob('b')])"],
)
def test_a_model_that_looks_at_a_folder_is_named_by_its_output(look, tmp_path):
    text = model("return x * (1 + K)", f"import os\n{HERE}K = {look}")
    study = write(tmp_path, {"reservoir.py": text, "layers/a": ""})
    first = keys(study)
    write(tmp_path, {"runs/results": ""})
    assert keys(study) == first
    write(tmp_path, {"layers/b": ""})
    assert not set(keys(study)) & set(first)


def test_a_random_model_that_looks_at_a_folder_keeps_its_name_with_a_notice(tmp_path):
    body = "return x + np.random.default_rng().normal() + (HERE / 'flag').exists()"
    study = write(tmp_path, {"reservoir.py": model(body, HERE)})
    assert keys(study) == keys(study)
    assert any("tests for a file" in remark.text for remark in planned(study).reading)


def test_released_names_are_kept(tmp_path):
    study = write(tmp_path, {"reservoir.py": model()})
    plan = planned(study)
    expected = hashlib.sha256((tmp_path / "reservoir.py").read_bytes()).hexdigest()[:24]
    assert plan.cells[0].candidate.model.source == expected
    assert not any(remark.warning for remark in plan.reading)
    installed = planned(tiny(quantum={"model": "sklearn.decomposition:PCA"}, baselines=None))
    assert installed.cells[0].candidate.model.source == sys.modules["sklearn"].__version__


SCRIPTS = {
    "method": model(),
    "constant": model("return x * self.K", member="K = 1"),
    "global": model("return x * K", "K = np.array([1.0])"),
    "helper": model("return f(x)", "def g(): return 1\ndef f(x): return x * g()"),
    "default": model("return f(x)", "def f(x, *, k=1): return x * k"),
    "closure": model("return f(x)", "f = (lambda k: lambda x: x * k)(1)"),
    "property": model("return x * self.k", member="k = property(lambda self: 1)"),
    "other object": model("return x * k.k", "class K: pass\nk = K(); k.k = 1"),
}


@pytest.mark.parametrize("case", SCRIPTS)
def test_a_class_of_a_notebook_is_named_by_all_that_it_uses(case, monkeypatch):
    def run_cell(text):
        monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
        exec(text, vars(main))
        return keys(tiny(quantum={"model": main.Reservoir()}, baselines={"linear": {}}))

    first = run_cell(SCRIPTS[case])
    assert run_cell("\nUNUSED = 5\n" + SCRIPTS[case]) == first
    assert run_cell(SCRIPTS[case].replace("1", "2")) != first


def test_a_scripts_model_keeps_its_name_across_hash_seeds_and_folders(tmp_path):
    top = HERE + "import a\nNAMES = {'a', 'b', 'c', 'd'}"
    body = "return x * a.K * len(NAMES) * ('a' in {'a', 'e', 'f'}) * np.loadtxt(HERE / 'w.txt')"
    script = model(body, top) + (
        "from qrcaudit.study.file.load import load_study\n"
        "from qrcaudit.study.planning import make_plan\n"
        "study = {'data': {}, 'quantum': {'model': Reservoir()}, 'baselines': {'linear': {}}}\n"
        "for change in ('', '', 'w.txt', 'a.py'):\n"
        "    if change: (HERE / change).write_text((HERE / change).read_text() + '0')\n"
        "    print(make_plan(load_study(study))[0].cells[0].identity)\n"
    )
    printed = []
    for seed in "12":
        write(tmp_path / seed, {"script.py": script, "a.py": "K = 1", "w.txt": "1"})
        source = str(Path(qrcaudit.__file__).parents[1])
        options = {"env": {**os.environ, "PYTHONHASHSEED": seed, "PYTHONPATH": source}}
        command = [sys.executable, "script.py"]
        printed.append(subprocess.check_output(command, cwd=tmp_path / seed, **options).split())
    assert printed[0] == printed[1]
    assert printed[0][0] == printed[0][1] and len(set(printed[0])) == 3


def test_an_imported_object_is_named_by_its_files(tmp_path, monkeypatch):
    write(tmp_path, FOLDERS["cached file"])
    monkeypatch.syspath_prepend(tmp_path)
    mine = importlib.import_module("reservoir")
    try:
        study = tiny(quantum={"model": mine.Reservoir()}, baselines={"linear": {}})
        first = keys(study)
        assert keys(study) == first and sys.modules["reservoir"] is mine
        edit(tmp_path / "w.txt")
        assert keys(study) != first
        # Nor does the caller's module stand in for that of another study's folder.
        other = write(tmp_path / "other", {"reservoir.py": model("return x[:, :1]")})
        assert planned(other).cells[0].settings["width"] == 1
        assert sys.modules["reservoir"] is mine
    finally:
        del sys.modules["reservoir"]


def test_one_worker_gives_each_study_its_own_modules_as_they_were_planned(tmp_path):
    jobs = []
    for name, width in (("one", 1), ("two", 2), ("one", 3)):
        lazy = model("import a\n        return x[:, :a.K]")
        study = write(tmp_path / name, {"reservoir.py": lazy, "a.py": f"K = {width}"})
        plan, work = make_plan(load_study(study))
        assert plan.cells[0].settings["width"] == width
        task = work.tasks[plan.cells[0].candidate.keys[0]]
        fold, _ = FoldMaker(work.datasets[task.fold.dataset]).make(task.fold)
        jobs.append(cloudpickle.dumps(Job(fold, (task,), work.code)))
    shutil.rmtree(tmp_path / "two")
    worker = WorkerProcess()
    try:
        results = [pickle.loads(worker.call(job)) for job in (*jobs, jobs[0])]
    finally:
        worker.close()
    assert [result.outcomes[0].fit.width for result in results] == [1, 2, 3, 1]


def test_a_circuit_function_is_imported_afresh(tmp_path):
    pytest.importorskip("pennylane")
    circuit = (
        "import pennylane as qml\nfrom a import K\n"
        "def Reservoir(x):\n    for i in range(3): qml.RY(K * x[i], i)\n    qml.CNOT([0, 2])\n"
    )
    study = write(tmp_path, {"reservoir.py": circuit, "a.py": "K = 1"})
    first = keys(study)
    edit(tmp_path / "a.py")
    assert keys(study) != first


RENAMED = model(member="def __init__(self, n=3): self.size = n")


@pytest.mark.parametrize("role", ["quantum", "baseline"])
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "No module named 'reservoir'"),
        ({"reservoir.py": "1 / 0"}, "ZeroDivisionError"),
        ({"reservoir.py": "def"}, "SyntaxError"),
        ({"reservoir.py": "import sys; sys.exit(0)"}, "sys.exit(0)"),
        ({"reservoir.py": RENAMED}, "no attribute 'n'"),
    ],
)
def test_a_broken_module_is_named(role, files, cause, tmp_path):
    baseline = '[data]\n[baselines]\nmine = { model = "reservoir:Reservoir" }'
    study = write(tmp_path, {**files, "study.toml": STUDY if role == "quantum" else baseline})
    ended = cli("plan", study)
    assert ended.code == 2 and cause in ended.err


def test_what_is_not_tracked_is_named(tmp_path):
    body = "return x * float(os.environ.get('GAIN', 1)) if len(x) else open('w.h5')"
    study = write(tmp_path, {"reservoir.py": model(body, "import os"), "w.h5": ""})
    (notice,) = (remark.text for remark in planned(study).reading if remark.warning)
    assert all(part in notice for part in ("environment", "w.h5", "--rerun quantum"))


def test_a_pipeline_with_a_lambda_is_named_by_its_code():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    functions = (lambda x: x**2, lambda x: x**2, lambda x: x**3)
    models = [make_pipeline(PCA(2), FunctionTransformer(each)) for each in functions]
    first, same, other = (keys(tiny(quantum={"model": each}, baselines=None)) for each in models)
    assert first == same != other


def test_an_edited_candidate_is_a_new_cell_and_the_old_one_counts(tmp_path):
    files = {"reservoir.py": model("return x[:, :K]", "from a import K"), "a.py": "K = 1"}
    study = write(tmp_path, files)
    run_here(study, tmp_path / "run")
    edit(tmp_path / "a.py")
    assert "1 cell(s) of an earlier version" in run_here(study, tmp_path / "run").to_json()
