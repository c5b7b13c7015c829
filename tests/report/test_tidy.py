import csv
from io import StringIO
from math import nan

import numpy as np
import pyarrow.parquet
import pytest

from qrcaudit.core.errors import InputError
from qrcaudit.core.files import replacing
from qrcaudit.report import tidy
from qrcaudit.report.output import Names


def through_csv(rows):
    stream = StringIO(newline="")
    tidy.write_csv(rows, stream)
    return list(csv.reader(StringIO(stream.getvalue(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1", "  =1", "＝1"])
def test_formulas_are_neutralised_in_cells_and_headers(text):
    assert through_csv([{text: text}]) == [[f"'{text}"]] * 2


@pytest.mark.parametrize("value", [-1, -0.1 - 0.2, np.float64(-1e-9), "-1.5e3", 'a,"b"\nc=', "α"])
def test_numbers_and_other_text_are_untouched(value):
    assert through_csv([{"a": value}]) == [["a"], [str(value)]]


def test_a_carriage_return_starts_no_row():
    assert through_csv([{"a": "x\r=1"}]) == [["a"], ["x\n=1"]]


def test_rows_may_differ_in_their_columns():
    rows = [{"a": nan, "b": {"k": np.int64(1)}}, {"c": True}]
    assert through_csv(rows) == [["a", "b", "c"], ["", '{"k": 1}', ""], ["", "", "True"]]


def test_parquet_loses_nothing(tmp_path):
    rows = [
        {"seed": 2**64 - 1, "n": np.int32(-1), "x": 1, "ok": True, "shots": 10, "name": "=1+1"},
        {"seed": 1, "n": None, "x": 0.5, "ok": np.False_, "shots": "exact", "name": "α"},
    ]
    full, empty = tidy.write({"full": rows, "empty": []}, tmp_path, "parquet")
    assert pyarrow.parquet.read_table(full).to_pylist() == [rows[0] | {"shots": "10"}, rows[1]]
    assert pyarrow.parquet.read_table(empty).num_rows == 0


def test_tables_stay_in_their_folder(tmp_path):
    (path,) = tidy.write({"../scores": [{"a": 1}]}, tmp_path / "new", "csv")
    assert path == tmp_path / "new" / "scores.csv"
    assert path.read_bytes() == b"a\n1\n"


def test_names_differ_even_where_case_does_not_count():
    wanted = ["a b", "A/b", "", "nul"]
    assert list(map(Names().claim, wanted)) == ["a-b", "A-b-2", "unnamed", "nul-2"]


def test_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="parquet"):
        tidy.write({}, tmp_path, "parqet")


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("old")
    with pytest.raises(InputError, match=r"scores\.csv: No space"), replacing(path) as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
