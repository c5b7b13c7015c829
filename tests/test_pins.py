"""What release 0.1.0 computed, in `fixtures/pins.json`. That file is never regenerated."""

import json
from pathlib import Path

import pytest
from sklearn.base import clone
from support import pinned
from support.studies import run_here

PINS = json.loads((Path(__file__).parent / "fixtures" / "pins.json").read_text())
# Another processor's rounding sends these down another path of descent.
CHAOTIC = ("mlp", "feedback-esn")


@pytest.mark.parametrize("name", PINS["reservoirs"])
def test_reservoirs_keep_their_engines_and_features(name):
    found, expected = pinned.of_reservoir(clone(pinned.RESERVOIRS[name])), PINS["reservoirs"][name]
    assert (found["engine"], found["simulable"]) == (expected["engine"], expected["simulable"])
    assert found["cost"] == pytest.approx(expected["cost"])
    assert found["rows"] == pytest.approx(expected["rows"], abs=1e-8)


@pytest.mark.parametrize("name", PINS["studies"])
def test_studies_keep_their_task_keys_engines_and_scores(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pinned.write_inputs(tmp_path)
    found = pinned.of_study(run_here(pinned.STUDIES[name], tmp_path / "run"))
    for place, expected in PINS["studies"][name].items():
        assert found[place]["keys"] == expected["keys"], place
        assert found[place]["engine"] == expected["engine"], place
        if not place.endswith(CHAOTIC):
            scores = {metric: found[place]["scores"][metric] for metric in expected["scores"]}
            assert scores == pytest.approx(expected["scores"], abs=2e-4), place
