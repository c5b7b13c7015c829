"""Real-valued labels: when they are chosen, how they are read, and what is refused."""

import numpy as np
import pandas as pd
import pytest

from qrcaudit.core.errors import InputError
from qrcaudit.data.readers.files import load_files

ROWS = 120
X = np.random.default_rng(0).normal(size=(ROWS, 3)).round(4)
Y = (X[:, 0] * X[:, 1] + X[:, 2]).round(4)
FRAME = pd.DataFrame(X, columns=["x0", "x1", "x2"]).assign(y=Y)


def with_cell(cell, frame=FRAME):
    return frame.assign(y=[cell if row == 6 else y for row, y in enumerate(frame.y)])


def test_real_values_select_regression(read):
    dataset, said = read(FRAME)
    assert (dataset.target_names, dataset.class_names, dataset.timeline) == (("y",), (), None)
    assert np.array_equal(dataset.y_train, Y[:, None]) and dataset.y_test.shape == (0, 1)
    assert "the task is regression" in said and not dataset.warnings


@pytest.mark.parametrize("classes", [range(6), [0.0, 1.0], [0.5, 1.5, 2.5], range(30), "ab"])
def test_classes_stay_classes(read, classes):
    dataset, _ = read(FRAME.assign(y=np.resize(list(classes), ROWS)))
    assert dataset.classes == len(classes) and not dataset.target_names


def test_whole_numbers_are_values_if_many_or_asked_for(read):
    prices = np.round(1000 * Y)
    assert np.array_equal(read(FRAME.assign(y=prices))[0].labels[:, 0], prices)
    grades = np.arange(ROWS) % 4
    assert np.array_equal(read(FRAME.assign(y=grades), target="values")[0].labels[:, 0], grades)


@pytest.mark.parametrize("label", ["y*", ["y", "y2"], "y,y2"])
def test_several_targets_keep_their_order_in_the_test_file(read, tmp_path, label):
    frame = FRAME.assign(y2=Y**2)
    frame.iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False)
    dataset, _ = read(frame, label=label, test=tmp_path / "test.csv")
    assert dataset.target_names == ("y", "y2")
    assert np.array_equal(dataset.y_train, np.c_[Y, Y**2])
    assert np.array_equal(dataset.y_test, dataset.y_train)


def test_a_small_test_file_does_not_turn_classes_into_values(read, tmp_path):
    frame = FRAME.assign(y=np.arange(ROWS) % 12)
    frame[:12].to_csv(tmp_path / "test.csv", index=False)
    assert read(frame, test=tmp_path / "test.csv")[0].classes == 12


def test_labels_in_local_spelling(read):
    values = (1000 * Y).round(1)
    cells = [f"{y:,.1f}".translate(str.maketrans(",.", ".,")) for y in values]
    header, body = FRAME.assign(y=cells).to_csv(index=False, sep=";", decimal=",").split("\n", 1)
    assert np.array_equal(read(f"{header}\nmm;mm;s;MPa\n{body}")[0].labels[:, 0], values)


@pytest.mark.parametrize("y", [Y, Y[:, None], np.c_[Y, Y**2]])
def test_arrays(tmp_path, y):
    np.savez(tmp_path / "a.npz", x=X, y=y)
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", y)
    for files in ({"path": "a.npz"}, {"path": "x.npy", "labels": "y.npy"}):
        dataset = load_files("d", **{key: tmp_path / name for key, name in files.items()})
        assert np.array_equal(dataset.labels, y.reshape(ROWS, -1))
        assert np.array_equal(dataset.x_train, X)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (with_cell("broken"), {}, r"t.csv, row 7 \(line 8\), column 'y': 'broken' is not a"),
        (with_cell("inf"), {}, "row 7.*'inf' is not a finite"),
        (with_cell(""), {}, "row 7.*column 'y': the value is missing"),
        (with_cell("NA"), {"target": "values"}, "row 7.*column 'y': the value is missing"),
        (FRAME.assign(y=2.5), {"target": "values"}, "t.csv: column 'y' is 2.5 in all 120 rows"),
        (FRAME, {"target": "classes"}, "budget.metric to mse"),
        (FRAME, {"label": "x0,y", "target": "classes"}, "budget.metric to mse"),
        (FRAME.assign(a=1, b=np.arange(ROWS) % 2), {"label": "a,b"}, "no one-hot code"),
        (FRAME.assign(y=[f"{row:08b}" for row in range(ROWS)]), {"target": "classes"}, "mse"),
        (FRAME, {"target": "values", "classes": "a,b"}, "Leave one of them out"),
        (FRAME, {"inputs": "x0,y"}, "data.horizon"),
    ],
)
def test_refusals(read, frame, options, message):
    with pytest.raises(InputError, match=message):
        read(frame, **options)


def test_targets_in_disguise(read):
    noise = np.random.default_rng(1).normal(size=ROWS)
    frame = FRAME.assign(q0=3 - 2 * Y, q1=np.exp(3 * Y), q2=Y + 0.1 * noise, q3=1.0, x3=Y**3)
    dataset, said = read(frame, features="q*")
    assert dataset.disguised == ("q0", "q1")
    assert "input 'x3' looks like the label in disguise" in said
    grades = np.arange(ROWS) % 3
    jittered = FRAME.assign(y=grades, q0=grades + 1e-3 * noise)
    assert read(jittered, features="q*", target="values")[0].disguised == ("q0",)
    far = np.where(np.arange(ROWS) == 5, 1e6, 0)
    assert not read(FRAME.assign(y=Y + far, q0=noise + far), features="q*")[0].disguised


def test_a_swept_input_is_kept_and_a_row_number_is_not(read):
    frame = FRAME.assign(x0=np.linspace(0, 1, ROWS), n=np.arange(ROWS), y=np.sort(Y))
    assert read(frame)[0].input_names == ("x0", "x1", "x2")


def test_real_tables(shared):
    concrete = load_files("c", path=shared / "data/tables/concrete.csv", label="strength")
    assert concrete.x_train.shape == (1030, 8) and concrete.labels[0] == [79.99]
    wine = shared / "data/tables/winequality-red.csv"
    assert load_files("w", path=wine, label="last").classes == 6
    assert load_files("w", path=wine, label="last", target="values").labels[3] == [6.0]
