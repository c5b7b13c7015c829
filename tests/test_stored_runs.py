"""A run of format 1 must open in every release, and stay reusable while REVISION stands."""

import json
import shutil
from pathlib import Path

import pytest
from support.rings import write_rings
from support.studies import cli, run_here

from qrcaudit import audit_run
from qrcaudit.study.work import REVISION

FIXTURE = Path(__file__).parent / "fixtures" / "format-1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "stored")


def summary(audit):
    return {
        "claims": [
            [f.claim, f.cell, f.verdict, f.estimate, f.lower, f.upper] for f in audit.claims
        ],
        "scores": [[s.model, s.cell, s.metric, s.mean] for s in audit.scores],
    }


def test_format_1_opens_whole(stored):
    found = summary(audit_run(stored))
    for part, rows in EXPECTED.items():
        assert found[part] == [pytest.approx(row) for row in rows]
    assert "The store is sound" in cli("status", stored).out
    assert cli("report", stored).code == cli("export", stored).code == 0
    assert cli("audit", stored, "--policy", "certified-regimes").code == 0


def test_numbers_do_not_change_without_a_new_revision(stored, tmp_path):
    old = audit_run(stored)
    if old.environment["revision"] != REVISION:
        pytest.fail("REVISION rose: add a fixture made with it, and point this test at that one")
    write_rings(stored / "rings.csv")
    new = run_here(stored / "study.toml", tmp_path / "fresh")
    assert new.plan.task_keys() == old.plan.task_keys()
    for before, after in zip(old.scores, new.scores, strict=True):
        # Another processor's rounding redraws the shots, and sends the MLP down another path.
        if before.model != "mlp" and "noise" not in before.cell:
            assert after.mean == pytest.approx(before.mean, abs=2e-3), before
