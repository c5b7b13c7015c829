"""A run of each stored format must open in every later release."""

import json
import shutil
from pathlib import Path

import pytest
from support.rings import write_rings
from support.studies import cli, run_here, tiny

from qrcaudit import IsingReservoir, audit_run
from qrcaudit.study import work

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
    # The release printed bounds beyond the range of accuracy.
    claims = [[*row[:4], max(row[4], -1.0), min(row[5], 1.0)] for row in EXPECTED["claims"]]
    for part, rows in {**EXPECTED, "claims": claims}.items():
        assert found[part] == [pytest.approx(row) for row in rows]
    assert "The store is sound" in cli("status", stored).out
    assert cli("report", stored).code == cli("export", stored).code == 0
    assert cli("audit", stored, "--policy", "certified-regimes").code == 0


def test_format_2_opens_whole(tmp_path):
    stored = shutil.copytree(FIXTURE.with_name("format-2"), tmp_path / "stored")
    audit = audit_run(stored)
    for part, rows in json.loads((stored / "expected.json").read_text()).items():
        assert summary(audit)[part] == [pytest.approx(row) for row in rows]
    assert any(found.appeal for found in audit.claims) and audit.plan.reading
    assert "The store is sound" in cli("status", stored).out
    assert cli("report", stored).code == cli("export", stored).code == 0


def resumed(stored):
    write_rings(stored / "rings.csv")
    return audit_run(stored), run_here(stored / "study.toml", stored)


def history(audit):
    return [notice.text for notice in audit.notices if notice.kind in ("history", "post-hoc")]


def test_format_1_resumes_and_says_what_it_ran_again(stored):
    old, new = resumed(stored)
    assert not new.missing and not new.post_hoc
    assert [found.family for found in new.claims] == [found.family for found in old.claims]
    (notice,) = history(new)
    assert "mlp" in notice and "run again" in notice


def test_a_family_revision_reruns_that_family_alone(tmp_path, monkeypatch):
    old = run_here(tiny(), tmp_path)
    monkeypatch.setattr(IsingReservoir, "_revision", 2)
    new = run_here(tiny(), tmp_path)
    for before, after in zip(old.plan.cells[0].arms, new.plan.cells[0].arms, strict=True):
        assert (before.keys != after.keys) == before.model.path.endswith("IsingReservoir")
    assert [found.family for found in new.claims] == [found.family for found in old.claims]
    (notice,) = history(new)
    assert "non-entangling" in notice and "run again" in notice and "linear" not in notice


def test_a_cell_dropped_along_with_a_revision_still_counts(stored, monkeypatch):
    monkeypatch.setattr(work, "REVISION", 2)
    study = stored / "study.toml"
    study.write_text(study.read_text().replace("shots = 64", "shots = 32"))
    _, new = resumed(stored)
    assert {found.family for found in new.claims if found.claim == "linear"} == {3}
    assert history(new)[0].startswith("1 cell(s)")
