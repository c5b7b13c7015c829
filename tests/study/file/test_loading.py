import pytest
from support.studies import TINY_TOML, cli

from qrcaudit.study.file.load import built_in_names, load_study
from qrcaudit.study.planning import make_plan


def tasks_of(path):
    plan, work = make_plan(load_study(path))
    return set(work.tasks), plan.audit


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: ("My study, second try\n\n" + text).encode(),
        lambda text: text.replace("0.05", "0,05").encode(),
        lambda text: text.replace('"digits"', "“Digits”").encode(),
        lambda text: text.replace("[data]", "[Data]").replace("trials =", "TRIALS:").encode(),
        lambda text: (
            text.replace("random-features", "Random_Features").replace("false", "False").encode()
        ),
        lambda text: text.replace("[2]", "[2; 2]").replace("test = 200", "test = 200;").encode(),
    ],
)
def test_a_study_as_people_save_it(tmp_path, save):
    (tmp_path / "clean.toml").write_text(TINY_TOML)
    (tmp_path / "saved.toml").write_bytes(save(TINY_TOML))
    assert tasks_of(tmp_path / "saved.toml") == tasks_of(tmp_path / "clean.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates", "replicats", "unknown key replicats. Did you mean 'replicates'?"),
        ("trials = 3", 'trials = "many"', "budget.trials should be a whole number"),
        ("trials = 3", "trials = 3\nseed = 1", "belongs at the top"),
        ("alpha = 0.05", "alpha = nan", "audit.alpha is nan"),
        ("alpha = 0.05", "alpha = 0.7", "audit.alpha should be less than 0.5"),
        ("train = 200", "train = 5000", "has only 1,200"),
        ("train = 200", "train = 1,000", "1,000 is ambiguous"),
        ("components = 4", "components = 65", "only 64 columns"),
        ('"digits"', '"mnsit"', "Did you mean 'mnist'?"),
        ("depth = [2]", "dept = [2]", "quantum.grid.dept. Did you mean 'depth'?"),
        ("depth = [2]", "depth = []", "quantum.grid.depth is empty"),
        ("depth = [2]", "shots = [0]", "shots"),
        ("depth = [2]", "noise = [2.0]", "noise must be a number from 0 to 1"),
        ("depth = [2]", 'qubits = [44], couplings = ["all-to-all"]', "would fit"),
        ("depth = [2]", "measurements = [11]", "from 1 to 10"),
        ("diagnostics = false", "params = { depth = 3 }", "depth is in both"),
        ("diagnostics = false", "tune = { time = [1, 2] }", "quantum.tune.time must be a range"),
        ("diagnostics = false", "tune = { time = { log = [0, 2] } }", "two positive numbers"),
        ("diagnostics = false", "tune = { shots = { int = [1, 9] } }", "cannot be tuned"),
        ("diagnostics = false", "depth = 3", "go in params"),
        ("linear = {}", "lineer = {}", "Did you mean 'linear'?"),
        ("linear = {}", 'elm = { params = { input_scale = "big" } }', "baselines.elm"),
        ("linear = {}", "elm = { params = { width = 100000000 } }", "memory"),
        ("linear = {}", 'x = { model = "os:system" }', "not a scikit-learn estimator"),
        ("linear = {}", 'x = { model = "nowhere:Model" }', "cannot import"),
        ("linear = {}", 'x = { model = "sklearn.svm:SVC", params = { C = -1 } }', "'C' parameter"),
        ("replicates = 3", "replicates = 1000000000", "replicates should be less"),
        ("[budget]", "[data]", "given twice"),
    ],
)
def test_a_bad_study_gets_one_message_before_any_work(tmp_path, old, new, message):
    path = tmp_path / "study.toml"
    path.write_text(TINY_TOML.replace(old, new))
    result = cli("run", path, "--out", tmp_path / "run")
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert "study.toml" in result.err
    assert result.err.count("\n") == 1
    assert not (tmp_path / "run").exists()


def test_the_template_is_the_default_study(tmp_path):
    assert cli("init", tmp_path / "mine.toml").code == 0
    assert tasks_of(tmp_path / "mine.toml") == tasks_of(None)
    assert "already exists" in cli("init", tmp_path / "mine.toml").err


@pytest.mark.parametrize("name", built_in_names())
def test_built_in_studies_are_valid(name):
    assert load_study(name).study.data.datasets
