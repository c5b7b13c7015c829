import json

import pytest

from qrcaudit.core.reading import listening
from qrcaudit.hardware.counts.counts import read_counts
from qrcaudit.hardware.counts.features import features


@pytest.fixture(autouse=True)
def remarks():
    with listening() as heard:
        yield heard


@pytest.fixture
def warned(remarks):
    return lambda: " ".join(remark.text for remark in remarks if remark.warning)


@pytest.fixture
def means(tmp_path):
    """The features of a file with this content."""

    def means(content, order=None, choice="", observables="z", qubits=None):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "saved.txt").write_text(text, "utf-8")
        counts = read_counts(tmp_path / f"saved.txt{choice}", order, qubits)
        return features({"Z": counts}, observables)[0].tolist()

    return means
