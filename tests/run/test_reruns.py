from unittest import mock

import pytest
from support.studies import InlineExecutor, cli

from qrcaudit import audit_run
from qrcaudit.audit.referee import stages_needed
from qrcaudit.store.store import Store

STUDY = """\
replicates = 3
data = { datasets = ["digits"], components = 4, train = 100, validation = 40, test = 200 }
budget = { trials = 2 }
quantum = { model = "hidden:Hidden" }
baselines = { linear = {} }
"""
MODEL = """\
import os
class Hidden:
    def fit(self, x, y=None):
        return self
    def transform(self, x):
        return x[:, : int(os.environ["HIDDEN_WIDTH"])]
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "hidden.py").write_text(MODEL)
    (tmp_path / "study.toml").write_text(STUDY)
    monkeypatch.setattr("qrcaudit.report.content.build_document", mock.Mock())
    monkeypatch.setattr("qrcaudit.report.html.write", mock.Mock())

    def run(width, *flags):
        monkeypatch.setenv("HIDDEN_WIDTH", str(width))
        return cli("run", tmp_path / "study.toml", "--out", tmp_path / "run", *flags)

    return run


def state(folder):
    """The widths that the candidate's tasks and their stages saw, and the number of plans."""
    with Store.read(folder / "run") as store:
        keys = set(store.plan().cells[0].candidate.keys)
        stages = {key for key, (after, _) in stages_needed(store).items() if after in keys}
        assert stages
        return {store.outcome(key).fit.width for key in keys | stages}, len(store.versions())


def test_a_forced_rerun_is_resumed_kept_and_counted(run, tmp_path):
    assert "--rerun quantum" in run(1).err
    assert run(2).code == 0 and state(tmp_path) == ({1}, 2)  # the plan saw another width
    with mock.patch.object(InlineExecutor, "collect", side_effect=KeyboardInterrupt):
        assert run(2, "--rerun", "quantum").code == 130
    assert "is resumed" in run(2, "--rerun", "quantum").err
    assert state(tmp_path) == ({2}, 3)
    assert run(2).code == 0 and state(tmp_path) == ({2}, 3)
    assert run(1, "--rerun", "quantum").code == 0 and state(tmp_path) == ({1}, 4)
    assert "2 cell(s) of an earlier version" in audit_run(tmp_path / "run").to_json()


@pytest.mark.parametrize(("name", "cause"), [("quantun", "'quantum'"), ("linear", "of your own")])
def test_only_a_users_model_is_rerun(run, name, cause):
    ended = run(1, "--rerun", name)
    assert ended.code == 2 and cause in ended.err
