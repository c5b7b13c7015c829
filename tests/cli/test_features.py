import json

import numpy as np
import pytest

from qrcaudit.cli.features import features
from qrcaudit.core.errors import InputError


def printed(capsys):
    header, *lines = capsys.readouterr().out.splitlines()
    return header.split(","), np.loadtxt(lines, delimiter=",", ndmin=2)


def test_every_sample_of_counts_gives_its_table(shared, capsys):
    folder = shared / "samples" / "counts"
    expected = json.loads((folder / "expected.json").read_text())
    for name, entry in expected["files"].items():
        order = "pennylane" if "pennylane" in name else "qiskit"
        features(folder / name, order, 4 if "hex" in name else None, None)
        names, table = printed(capsys)
        assert (names, table.tolist()) == (expected["columns"], entry["features"])


@pytest.mark.parametrize("version", ["qasm2", "qasm3"])
def test_every_sample_circuit_gives_its_table(shared, version, tmp_path, capsys):
    folder = shared / "samples" / version
    expected = json.loads((folder / "expected.json").read_text())
    np.savetxt(tmp_path / "angles.csv", expected["angles"], delimiter=",")
    features(folder / "reservoir.qasm", angles=tmp_path / "angles.csv")
    names, table = printed(capsys)
    assert names == expected["columns"]
    np.testing.assert_allclose(table, expected["features"], atol=1e-10)


def test_further_bases_and_listed_observables(tmp_path, capsys):
    (tmp_path / "z.json").write_text('{"01": 4}')
    (tmp_path / "x.json").write_text('{"10": 3, "11": 1}')
    bases = [f"X={tmp_path / 'x.json'}"]
    features(tmp_path / "z.json", "qiskit", basis=bases, observables="Z0, X0X1")
    assert capsys.readouterr().out == "Z0,X0X1\n-1.0,-0.5\n"
    with pytest.raises(InputError, match="BASIS=FILE"):
        features(tmp_path / "z.json", "qiskit", basis=["x.json"])
    with pytest.raises(InputError, match="--angles"):
        features(tmp_path / "circuit.qasm", None, None, None)
