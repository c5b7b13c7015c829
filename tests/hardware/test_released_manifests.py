"""The first release wrote these manifests, which stand for device runs that were paid for."""

import json
import shutil
from pathlib import Path

import pytest
from support.studies import run_here

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.manifest import read_manifest
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

FIXTURES = Path(__file__).parents[1] / "fixtures" / "released-manifests"


def returned(name, tmp_path):
    """The study, with counts in which qubit 0 reads each row's label."""
    folder = shutil.copytree(FIXTURES, tmp_path / "study")
    for run in read_manifest(folder / f"{name}.json").runs:
        file = folder / run.circuits[0].counts
        file.parent.mkdir()
        file.write_text(json.dumps([{f"0{int(row % 4 == 0)}": 100} for row in run.rows.joined()]))
    return folder / f"{name}.toml"


@pytest.mark.parametrize("name", ["shots", "tuned", "circuit"])
def test_it_is_accepted_with_a_notice(name, tmp_path):
    audit = run_here(returned(name, tmp_path), tmp_path / "run")
    assert next(score.mean for score in audit.scores if score.model == "quantum") == 1
    texts = " ".join(notice.text for notice in audit.notices)
    assert "earlier default search" in texts and "leaves out" not in texts


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("shots", "depth = 2", "depth = 3"),
        ("shots", "trials = 2", "trials = 3"),
        ("tuned", "[0.2, 1.0]", "[0.2, 2.0]"),
        ("tuned", "replicates", "seed = 1\nreplicates"),
        ("circuit", "shots = 100", "shots = 100, input_offset = 1.0"),
    ],
)
def test_another_study_is_still_refused(name, old, new, tmp_path):
    study = returned(name, tmp_path)
    study.write_text(study.read_text().replace(old, new))
    with pytest.raises(InputError, match="another study"):
        make_plan(load_study(study))
