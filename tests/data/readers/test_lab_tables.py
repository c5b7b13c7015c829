"""Tables as labs keep them: each gives the plain form's data, and says what it did."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import listening
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.files import load_files

VALUES = np.random.default_rng(0).normal(size=(24, 4)).round(4)
FRAME = pd.DataFrame(VALUES, columns=["x0", "x1", "x2", "q0"]).assign(label=np.arange(24) // 12)
NAMED = FRAME.set_axis([f"s{row}" for row in range(24)]).rename_axis("id")
HEADER, BODY = NAMED.to_csv().split("\n", 1)
ROLES = {"label": "label", "inputs": "x*", "features": "q*"}


def read(path, **options):
    with listening() as heard:
        dataset = load_files("d", path=path, **ROLES | options)
    return dataset, " ".join([*(remark.text for remark in heard), *dataset.warnings])


def assert_plain(path, says="", **options):
    dataset, said = read(path, **options)
    assert np.array_equal(np.c_[dataset.x_train, dataset.measured, dataset.labels], FRAME)
    assert "24 rows; label: label; inputs: x0 to x2; measured features: q0" in said
    assert says in said


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (f"{HEADER}\n,[rad],[rad],[rad],[V],\n{BODY}", "line 2 is skipped as units"),
        (f"{HEADER}\nname,rad,deg,mm,V,kind\n,,,,(V),\n{BODY}", "lines 2, 3 are skipped as units"),
        (f"{HEADER}\nits name,an angle,a phase,a gap,qubit 0,its kind\n{BODY}", "descriptions"),
        (f"{HEADER}\n{BODY}Total,1,2,3,4,12\n", "line 26 is skipped as a total"),
        (f"{HEADER}\n{BODY}Mean,1,2,3,4,0.5\nStd dev,1,2,3,4,\n", "lines 26, 27"),
        (f"{HEADER}\n" + BODY.replace("s12,", "Subtotal,1,2,3,4,0\ns12,"), "line 14 is skipped"),
        (f"{HEADER}\n#s98,1,2,3,4,0\n{BODY}#99,1,2,3,4,1\n", "2, 27 are skipped as a comment"),
        (f"{HEADER}\n" + BODY.replace("s", "#s"), "not used: id"),
        (NAMED.T.to_csv(), "transposed"),
        (FRAME.T.to_csv(header=False), "transposed"),
        (FRAME.to_json(orient="records", lines=True), ""),
        *((FRAME.to_json(orient=o), "") for o in ("records", "split", "index", "columns", "table")),
    ],
    ids=lambda value: value[:12],
)
def test_layouts(tmp_path, text, says):
    (tmp_path / "t").write_text(text)
    assert_plain(tmp_path / "t", says)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_files_and_their_unpacked_limit(tmp_path, suffix, monkeypatch):
    path = tmp_path / f"t.csv.{suffix}"
    FRAME.to_csv(path)
    assert_plain(path)
    monkeypatch.setattr(limits, "TEXT_BYTES", path.stat().st_size + 1)
    with pytest.raises(InputError, match="too large"):
        read(path)


def test_a_cut_archive_is_named(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(BODY.encode())[:99])
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path / "t.gz")


@pytest.mark.parametrize(("names", "delimiter"), [(",", " "), (" ", ","), (", ", "\t")])
def test_savetxt(tmp_path, names, delimiter):
    np.savetxt(tmp_path / "t", FRAME, header=names.join(FRAME), delimiter=delimiter)
    assert_plain(tmp_path / "t")


def test_sheets(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        FRAME[::-1].to_excel(book, sheet_name="old", index=False)
        FRAME.to_excel(book, sheet_name="new", index=False)
        book.sheets["new"]["XFD20000"].font = openpyxl.styles.Font(bold=True)
    with pytest.raises(InputError, match=r"'old', 'new'. Choose one with data.sheet"):
        read(path)
    assert_plain(path, "sheet 'new'", sheet="New")


@pytest.mark.parametrize(
    "column",
    [
        np.arange(24),
        np.arange(24) ** 2 + 100,
        np.random.default_rng(1).permutation(24),
        1.7e9 + np.arange(24) * 0.37,
        pd.date_range("2024-01-01", periods=24, freq="min"),
    ],
)
def test_a_counter_is_known_by_its_values(tmp_path, column):
    FRAME.assign(shot=column).to_csv(tmp_path / "t", index=False)
    assert_plain(tmp_path / "t", "Column 'shot' only", inputs=None)


def test_a_sweep_is_kept_only_by_name(tmp_path):
    FRAME.assign(x1=np.linspace(0, 1, 24)).to_csv(tmp_path / "t", index=False)
    with pytest.raises(InputError, match=r"'x1', which may be an input.*data\.inputs"):
        read(tmp_path / "t", inputs=None)
    dataset, said = read(tmp_path / "t")
    assert dataset.columns == 3 and "'x1' look like a count" in said


@pytest.mark.parametrize(
    ("labels", "classes", "count", "says"),
    [
        ("AA Aa aa", None, 3, "separate classes"),
        ("AA Aa aa other", None, 4, "separate classes"),
        ("odd odd. \uff4fdd even", None, 2, "one class"),
        ("+1 1 -1 1.0", None, 2, "one class"),
        ("Cat cat dog", None, 2, "'Cat' (8), 'cat' (8) are read as one"),
        ("CO Co Ni", "CO,Co,Ni", 3, "CO (8), Co (8)"),
        ("NA EU", ["NA", "EU"], 2, "NA (12)"),
        ("poor good average", None, 3, "average (8)"),
        ("01 1 10", None, 3, "separate classes"),
    ],
)
def test_spellings_of_labels(tmp_path, labels, classes, count, says):
    FRAME.assign(label=np.resize(labels.split(), 24)).to_csv(tmp_path / "t", index=False)
    dataset, said = read(tmp_path / "t", classes=classes)
    assert (dataset.rows, dataset.classes) == (24, count) and says in said


def test_arrays_and_images_that_are_left_out_are_named(tmp_path):
    parts = {f"{key}_{part}": FRAME[key] for key in FRAME for part in ("train", "test")}
    np.savez(tmp_path / "t.npz", weights=VALUES, **parts)
    assert "'weights' left out" in read(tmp_path / "t.npz")[1]
    for kind in "ab":
        (tmp_path / kind).mkdir()
        Image.new("L", (2, 2)).save(tmp_path / kind / "1.png")
    (tmp_path / "a/2.heic").touch()
    assert "'a/2.heic'" in read(tmp_path, **dict.fromkeys(ROLES))[1]


@pytest.mark.parametrize(
    ("name", "options", "says"),
    [
        ("commented-row.csv", {}, "line 42 is skipped as a comment"),
        ("units-brackets.csv", {}, "line 2 is skipped as units"),
        ("descr-row.csv", {}, "line 2 is skipped as units or descriptions"),
        ("total.csv", {}, "line 42 is skipped as a total"),
        ("transposed.csv", {}, "transposed"),
        ("savetxt2.txt", {}, "40 rows"),
        ("t.csv.gz", {}, "40 rows"),
        ("t.json", {}, "40 rows"),
        ("styled.xlsx", {}, "40 rows"),
        ("sheets.xlsx", {}, "'results', was read"),
        ("sjis.csv", {"encoding": "cp932"}, "奇数 (18)"),
        ("lab-NA.csv", {"classes": "NA,EU"}, "EU (22), NA (18)"),
        ("lab-genotype.csv", {}, "AA (14), Aa (13), aa (13)"),
        ("lab-plus.csv", {}, "'+1' (10), '1' (10) are read as one class"),
    ],
)
def test_samples(shared, name, options, says):
    folder = shared / "samples/faults/tables"
    (plain, _), (dataset, said) = read(folder / "clean.csv"), read(folder / name, **options)
    assert np.array_equal(dataset.x_train, plain.x_train)
    assert np.array_equal(dataset.measured, plain.measured)
    assert says in said
    if not name.startswith(("lab-", "sjis")):
        assert dataset.digest == plain.digest


def test_samples_that_need_a_word(shared):
    folder = shared / "samples/faults/tables"
    counted, named = (read(folder / f"sorted-{n}.csv", inputs=None)[0] for n in ("circuit", "id"))
    assert counted.digest == named.digest
    assert "also take in 'quality'" in read(folder / "quality.csv")[1]
    for name, key in [("sjis", "encoding"), ("lab-NA", "classes"), ("lab-missing-None", "classes")]:
        with pytest.raises(InputError, match=f"data.{key}"):
            read(folder / f"{name}.csv")


@pytest.mark.parametrize(
    "column",
    [
        np.arange(24) // 2,
        np.arange(24) // 6,
        np.r_[0:10, 9:23],
        np.r_[2, 0, 4:48:2],
        np.r_[500, 1:24],
        np.r_[0:15, 0:9],
        -np.arange(24) - np.random.default_rng(2).normal(size=24),
    ],
)
def test_a_ragged_counter_never_becomes_an_input_unasked(tmp_path, column):
    FRAME.assign(job=column).to_csv(tmp_path / "t", index=False)
    with pytest.raises(InputError, match=r"'job', which may be an input.*data\.inputs"):
        read(tmp_path / "t", inputs=None)
    assert "'job' look like a count" in read(tmp_path / "t", inputs="x*,job")[1]


def test_a_counter_among_mixed_classes_is_kept_and_named(tmp_path):
    FRAME.assign(job=np.arange(24) // 2, label=[0, 1] * 12).to_csv(tmp_path / "t", index=False)
    dataset, said = read(tmp_path / "t", inputs=None)
    assert dataset.columns == 4 and "'job' look like a count" in said


def test_inputs_that_tell_sorted_classes_apart_are_no_counters(tmp_path):
    label = np.arange(60) // 10
    x = np.random.default_rng(3).normal(size=(60, 200)) + 10 * label[:, None]
    pd.DataFrame(x).add_prefix("x").assign(label=label).to_csv(tmp_path / "t", index=False)
    dataset, said = read(tmp_path / "t", inputs=None, features=None)
    assert dataset.columns == 200 and "count" not in said


@pytest.mark.parametrize(("scale", "named"), [(1, True), (5000, False)])
def test_a_placeholder_is_named_if_it_stands_apart(tmp_path, scale, named):
    FRAME.assign(x0=np.r_[-9999, scale * abs(VALUES[1:, 0])]).to_csv(tmp_path / "t", index=False)
    assert ("'x0' holds -9999 in 1 row" in read(tmp_path / "t")[1]) == named


def test_what_a_sheet_does_not_show_is_named(tmp_path):
    path = tmp_path / "t.xlsx"
    FRAME.to_excel(path, index=False)
    book = openpyxl.load_workbook(path)
    book.active.row_dimensions[3].hidden = True
    book.save(path)
    assert_plain(path, "hidden line(s) '3' are read")
    book.active["A9"] = "=B9*2"
    book.save(path)
    with pytest.raises(InputError, match="formula in A9 has no value"):
        read(path)
    book.active.merge_cells("E2:E4")
    book.save(path)
    with pytest.raises(InputError, match="E2:E4 are merged"):
        read(path)
