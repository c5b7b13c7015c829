import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qrcaudit.core.errors import InputError
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.tables import read_matrix, read_table

CLEAN = "bits,x0,x1,label\n0011,0.5,-1200.25,cat\n0100,1.125,3,dog\n0000,-2e-3,4.5,cat\n"
NUMBERS = [[0.5, -1200.25], [1.125, 3], [-0.002, 4.5]]
LINES = CLEAN.splitlines()


def each_line(change):
    return "\n".join(change(number, line) for number, line in enumerate(LINES))


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "declared": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Run 3, on Monday\n\n" + CLEAN,
    "padded title": "Run 3,,,\nshots,1024,,\n,,,\n" + CLEAN,
    "title of the same width": "Run three,on Monday,by me,at home\n" + CLEAN,
    "comments": "# made by me\n" + CLEAN + "# the end\n",
    "commented header": "# " + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "index": each_line(lambda at, line: f"{7 * at % 5 if at else ''},{line}"),
    "named index": each_line(lambda at, line: f"{at or 'Index'},{line}"),
    "quoted": each_line(lambda _, line: '"' + line.replace(",", '","') + '"'),
    "quoted rows": each_line(lambda _, line: f'"{line}"'),
    "stray quotes": CLEAN.replace("dog", '"dog').replace("4.5", '4.5"'),
    "text guards": CLEAN.replace("0011", '="0011"').replace("0100", "'0100"),
    "upper case": CLEAN.replace(LINES[0], LINES[0].upper()),
    "minus signs": CLEAN.replace("-", "\u2212"),
    "repeated header": CLEAN.replace("0100", LINES[0] + "\n0100"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return tmp_path / "t.csv"

    return save


def assert_clean(table):
    assert [name.lower() for name in table.names] == ["bits", "x0", "x1", "label"]
    assert table.numbers(table.select("x*")).tolist() == NUMBERS
    assert table.text("bits") == ["0011", "0100", "0000"]
    assert table.text("label") == ["cat", "dog", "cat"]


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_clean_result(saved, form):
    assert_clean(read_table(saved(SAVED[form])))


def test_excel_parquet_and_npz_give_the_clean_result(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"bits": str}).set_axis([5, 2, 9])
    frame.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "t.parquet")
    np.savez(tmp_path / "t.npz", bits=list(frame.bits), x=NUMBERS, label=list(frame.label), seed=1)
    for suffix in ("xlsx", "parquet", "npz"):
        assert_clean(read_table(tmp_path / f"t.{suffix}"))


def test_no_header_selects_by_position(saved):
    table = read_table(saved("\n".join(["A title", *LINES[1:]])))
    assert table.numbers(table.select("2-3")).tolist() == NUMBERS
    assert table.select("last,1") == ["4", "1"]
    with pytest.raises(InputError, match="has no header"):
        table.select("label")
    assert read_table(saved("cat\ndog\ncat\ndog\ncat\n")).rows == 5


def test_select(saved):
    table = read_table(saved('x[0],x[1],"a,b",q*,q1,Label,=1+1\n1,2,3,4,5,6,7\n'))
    assert table.select("X[*], label") == ["x[0]", "x[1]", "Label"]
    assert table.select("q*") == ["q*"]
    assert table.select(["a,b", "=1+1"]) == ["a,b", "=1+1"]
    with pytest.raises(InputError, match="Did you mean 'Label'"):
        table.select("lable")
    assert read_table(saved("x0,X0,X1\n1,2,3\n")).select("X*") == ["X0", "X1"]


def test_records_and_cells_of_several_lines(saved):
    table = read_table(saved('qubit;t1;note\n0;80,5;"a;\nb"\n1;70;\n'))
    assert table.records() == [{"qubit": 0, "t1": 80.5, "note": "a;\nb"}, {"qubit": 1, "t1": 70}]


def test_an_unnamed_column_of_bitstrings_is_no_index(saved):
    table = read_table(saved(",count\n10,5\n11,7\n"))
    assert table.text(table.names[0]) == ["10", "11"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3,\n", r"row 2 \(line 4\), column 'b': the value is missing"),
        ("a,b\n1,NaN\n3,4\n", "row 1 .* missing"),
        ("a,b\n1,2\n3,inf\n", "'inf' is not a finite"),
        ("a,b\n1,2\n3,1_0\n", "'1_0' is not a finite"),
        ("#DIV/0!,1,2\n3,4,5\n6,7,8\n", "row 1 .*DIV"),
        ('a,b\n"1,200",2\n3,4\n', "'1,200' is ambiguous"),
        ("a;b\n1.200;2\n3;4\n", "'1.200' is ambiguous"),
        ("a,b\n0,5,1,5\n2,5,3,5\n", "line 1 .* decimal comma"),
        ("a,b\n0,5,1\n0,7,3\n2,1,3\n", "line 1 .* decimal comma"),
        ("1,2\n1,2,3\n4,5,6\n", "line 1 .* has 2 value"),
        ("a,b,c\n1,2,3\n4,5\n", "line 3 .* has 2 value"),
        ("0,1\n0.5,0.25\n0.1,0.2\n", "column names or values"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("a,b\n", "no rows"),
        ("\n", "is empty"),
    ],
)
def test_what_cannot_be_read_names_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(saved(text))


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("header", [False, True, ["a", "b", "c"]])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_matrices_as_pandas_writes_them(saved, index, header, style):
    values = np.random.default_rng(0).normal(size=(4, 3))
    text = pd.DataFrame(values).to_csv(index=index, header=header, **style)
    assert np.array_equal(read_matrix(saved(text)), values)


def test_small_matrices(saved):
    assert read_matrix(saved("0.5,1\n")).tolist() == [[0.5, 1]]
    assert read_matrix(saved("0,1\n1,0\n2,2\n")).shape == (3, 2)
    assert read_matrix(saved("angle\n0,5\n1,25\n")).tolist() == [[0.5], [1.25]]
    assert read_matrix(saved("# a b\n1 2\n3 4\n")).tolist() == [[1, 2], [3, 4]]
    r_style = '"a" "b"\n' + "".join(f'"{row}" 0.5 2\n' for row in range(1, 7))
    assert read_matrix(saved(r_style)).tolist() == [[0.5, 2]] * 6


@settings(max_examples=300)
@given(st.text(alphabet='01a.,;"# \t\n', max_size=40))
def test_any_text_gives_numbers_or_an_input_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text)
    try:
        assert np.isfinite(read_matrix(path)).all()
    except InputError as error:
        assert "any.csv" in str(error)


def test_pickles_and_damage_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    np.save(tmp_path / "cut.npy", np.zeros(1000))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:500])
    for name in ("bad.npz", "bad.parquet", "bad.xlsx"):
        (tmp_path / name).write_bytes(b"PK\x03\x04 and no more")
        with pytest.raises(InputError, match="damaged"):
            read_table(tmp_path / name)
    with pytest.raises(InputError, match="pickled"):
        read_table(tmp_path / "objects.npy")
    with pytest.raises(InputError, match="cut short"):
        read_table(tmp_path / "cut.npy")


def test_limits_count_the_unpacked_size(tmp_path, saved, monkeypatch):
    np.savez_compressed(tmp_path / "zeros.npz", x=np.zeros(100_000))
    assert zipfile.ZipFile(tmp_path / "zeros.npz").infolist()[0].compress_size < 10_000
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ2000"] = 1
    book.save(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "ARRAY_BYTES", 10_000)
    monkeypatch.setattr(limits, "CELLS", 8)
    for path in (tmp_path / "zeros.npz", tmp_path / "far.xlsx", saved(CLEAN)):
        with pytest.raises(InputError, match="too large"):
            read_table(path)
