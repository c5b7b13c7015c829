import json

import numpy as np
import pytest

from qrcaudit.cli.features import features
from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import listening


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


def test_angles_are_bound_by_their_header_or_by_the_names_given(tmp_path, capsys):
    circuit, angles = tmp_path / "c.qasm", tmp_path / "a.csv"
    declared = "".join(f"input float x{k};" for k in (2, 0, 1))
    circuit.write_text(f"{declared} qubit[3] q; ry(x0) q[0]; ry(x1) q[1]; ry(x2) q[2];")
    for text, inputs, wanted, warning in [
        ("x1,id,X_2,x0\n1.1,7,2.0,0.3", None, [0.3, 1.1, 2.0], ""),
        ("x1,label,x2,x0\n1.1,1,2.0,0.3", None, [0.3, 1.1, 2.0], "label name no input"),
        ("0.3,1.1,2.0", "x*", [0.3, 1.1, 2.0], ""),
        ("0.3,1.1,2.0", "x1,x0,x2", [1.1, 0.3, 2.0], ""),
        ("0.3,1.1,2.0", None, [1.1, 2.0, 0.3], "list them in --inputs"),
        ("x0,x1,label\n0.3,1.1,2.0", "x*", [0.3, 1.1, 2.0], "'label' goes to the input 'x2'"),
        ("x1,x2,x3\n0.3,1.1,2.0", "x*", [0.3, 1.1, 2.0], "'x1' goes to the input 'x0'"),
    ]:
        angles.write_text(text)
        with listening() as remarks:
            features(circuit, angles=angles, observables="z", inputs=inputs)
        np.testing.assert_allclose(printed(capsys)[1], [np.cos(wanted)])
        said = " ".join(remark.text for remark in remarks if remark.warning)
        assert warning in said if warning else not said
