import csv
import json
import re
import shutil
import subprocess
from unittest import mock

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from support.experiments import write_table
from support.studies import cli

from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

ROWS = 500
RNG = np.random.default_rng(5)
X, NOISE = RNG.normal(size=(2, ROWS, 6))
PRODUCT = X[:, :4].prod(axis=1)
HARD = (PRODUCT > 0).astype(int)
EASY = (X[:, 0] + X[:, 1] + 0.5 * NOISE[:, 5] > 0).astype(int)
RING = ((X[:, :3] ** 2).sum(axis=1) > 2.4).astype(int)
COLUMNS = ("--label", "y", "--inputs", "x*", "--features", "q*")
QUICK = ("--replicates", 4, "--trials", 2)


def check(folder, *flags, **columns):
    table = write_table(folder / "t.csv", **columns)
    with mock.patch("qrcaudit.report.html.write"):  # its figures take longer than the study
        finished = cli("check", table, *COLUMNS, *QUICK, "--out", folder / "run", "--json", *flags)
    assert finished.code == 0, finished.err
    return json.loads(finished.out)


def verdicts(result):
    return {found["claim"]: found["verdict"] for found in result["claims"]}


def notices(result):
    return " ".join(notice["text"] for notice in result["notices"])


def planned(folder, data=(), **columns):
    table = write_table(folder / "t.csv", **columns)
    data = {"path": table, "label": "y", "features": "q*", **dict(data)}
    return make_plan(load_study({"replicates": 2, "data": data}))[0]


@pytest.mark.parametrize(
    ("labels", "feature"),
    [
        (HARD, np.cbrt(PRODUCT)),
        (HARD, np.cbrt(PRODUCT) + 0.2 * NOISE[:, 0]),
        ((NOISE[:, 0] > 0).astype(int), NOISE[:, 0] + 0.3 * NOISE[:, 2]),
    ],
    ids=["exact", "noisy", "beyond the inputs"],
)
def test_a_planted_advantage_is_certified(tmp_path, labels, feature):
    result = check(tmp_path, x=X, q=np.c_[feature, NOISE[:, 1]], y=labels)
    assert verdicts(result) == dict.fromkeys(["linear", "matched", "practical"], "advantage")
    assert "could not be verified" in notices(result)
    assert "this one device run" in notices(result)
    assert "disguise" not in notices(result)


@pytest.mark.parametrize(
    "features",
    [NOISE[:, :4], X, X[:, :2], X @ RNG.normal(size=(6, 9))],
    ids=["noise", "copies", "two copies", "mixes"],
)
def test_features_that_add_nothing_are_not(tmp_path, features):
    assert "advantage" not in verdicts(check(tmp_path, x=X, q=features, y=EASY)).values()


def test_a_lucky_narrow_draw_does_not_beat_the_matched_maps(tmp_path):
    rng = np.random.default_rng(4)
    x = rng.normal(size=(1200, 4))
    y = ((x[:, :2] ** 2).sum(axis=1) > 1.39).astype(int)
    draws = [np.cos(0.5 * x @ rng.normal(size=(4, 4)) + rng.uniform(0, 6.3, 4)) for _ in range(20)]
    luckiest = max(draws, key=lambda q: RidgeClassifier().fit(q, y).score(q, y))
    result = check(tmp_path, x=x, q=luckiest, y=y)
    (matched,) = (found for found in result["claims"] if found["claim"] == "matched")
    gains = {gain["baseline"]: gain["estimate"] for gain in matched["gains"]}
    assert gains["random-features"] > 0.05 and matched["verdict"] != "advantage"


def test_random_features_beat_only_the_linear_model(tmp_path):
    rng = np.random.default_rng(1)
    features = np.cos(0.4 * X @ rng.normal(size=(6, 40)) + rng.uniform(0, 6.3, 40))
    found = verdicts(check(tmp_path, x=X, q=features, y=RING))
    assert [claim for claim, verdict in found.items() if verdict == "advantage"] == ["linear"]


@pytest.mark.parametrize(
    ("feature", "disguised"),
    [
        (7 - 3 * EASY, True),
        (EASY + 0.01 * NOISE[:, 0], True),
        (EASY + 0.08 * NOISE[:, 0], False),
        (EASY ^ (np.arange(ROWS) < 5), False),
    ],
)
def test_only_a_recoded_label_is_a_disguise(tmp_path, feature, disguised):
    data = planned(tmp_path, x=X, q=np.c_[NOISE[:, 1], feature], y=EASY).datasets["t"]
    assert data.disguised == ("q1",) * disguised
    assert "'q1' looks like the label" in " ".join(data.warnings)


def test_hostile_names_stay_text_in_every_output(tmp_path):
    names = ["<script>alert(1)</script>", "=1+1", r"\input{x}"]
    codes = np.arange(90) % 3
    columns = {name: (codes == k).astype(int) for k, name in enumerate(names)}
    x = np.r_[X[:45], X[:45]]
    table = write_table(tmp_path / "=1+1.csv", x=x, y=np.array(names)[codes], **columns)
    run = tmp_path / "run"
    flags = ("--features", ",".join(names), "--replicates", 2, "--trials", 1, "--out", run)
    finished = cli("check", table, "--label", "y", *flags)
    assert finished.out.count("inadmissible") == 3
    assert "repeated among the training" in finished.out
    assert all(repr(name) in finished.out for name in names)
    result = json.loads(cli("audit", run, "--json").out)
    assert result["datasets"]["=1+1"]["disguised"] == names
    page = (run / "report.html").read_text("utf-8")
    assert "<script>alert" not in page and "&lt;script&gt;alert" in page
    assert cli("report", run, "--format", "latex").code == cli("export", run).code == 0
    assert not any(names[2] in file.read_text("utf-8") for file in run.glob("latex/**/*.tex"))
    cells = [
        cell
        for file in run.glob("export/*.csv")
        for row in csv.reader(file.read_text("utf-8").splitlines())
        for cell in row
    ]
    assert any("=1+1" in cell for cell in cells) and not any(c.startswith("=") for c in cells)
    assert cli("report", run, "--format", "pdf").code == 0
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", run / "report.pdf", "-"], encoding="utf-8")
        assert all(name in re.sub(r"[\s\u200b]", "", text) for name in names)


def test_every_row_is_used_or_the_output_says_so(tmp_path):
    x = np.random.default_rng(0).normal(size=(12_000, 2)).round(3)
    columns = {"x": x, "q": x**2, "y": np.arange(12_000) % 2}
    data = planned(tmp_path, **columns).datasets["t"]
    assert (data.train, data.validation, data.test) == (4000, 1000, 7000)
    assert not data.warnings
    part = np.where(np.arange(12_000) < 6000, "train", "test")
    data = planned(tmp_path, {"split": "part", "components": 1}, **columns, part=part).datasets["t"]
    assert data.test == 6000
    assert "leaves the rest unused" in data.warnings[0]
    assert "only 1 principal component" in data.warnings[1]


def test_many_inputs_and_wide_features(tmp_path):
    rng = np.random.default_rng(2)
    x, q = rng.normal(size=(60, 500)), rng.normal(size=(60, 300))
    result = check(tmp_path, "--replicates", 2, "--trials", 1, x=x, q=q, y=np.arange(60) % 2)
    assert result["complete"] and not result["violations"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "--features"),
        (("--features", "z*"), "no column that matches 'z*'"),
        (("--features", "q*", "--alpha", 2), "error: --alpha should be less than"),
        (("--features", "q*", "--replicates", 0), "error: --replicates should"),
        (("--features", "q*", "--metric", "acuracy"), "--metric cannot be 'acuracy'"),
        (("--features", "q*", "--components", 9), "error: --components 9, but"),
        (("--features", "q*", "--shots", 9), "--shots applies only with --counts"),
        (("--counts", "c.json"), "--counts needs --bit-order"),
    ],
)
def test_errors_speak_of_flags(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.json").write_text('{"01": 1}')
    table = write_table(tmp_path / "t.csv", x=X, q=NOISE, y=EASY)
    finished = cli(
        "check", table, "--label", "y", "--inputs", "x*", *flags, "--out", tmp_path / "r"
    )
    assert finished.code == 2 and message in finished.err
    assert not (tmp_path / "r").exists()


def test_a_class_named_na_is_settled_by_its_flag(tmp_path):
    table = write_table(tmp_path / "t.csv", x=X, q=NOISE, y=np.array(["NA", "EU"])[EASY])
    flags = ("check", table, *COLUMNS, "--out", tmp_path / "r")
    assert "list every class with --classes" in cli(*flags).err
    said = cli(*flags, "--classes", "NA,EU", "--components", 9).err
    assert "inputs: x0 to x5; measured features: q0 to q5" in said
    assert f"NA ({np.count_nonzero(EASY == 0)})" in said
