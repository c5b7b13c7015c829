from pathlib import Path

import numpy as np
import pytest

from qrcaudit.data.readers.files import load_files
from qrcaudit.readout.design import Design
from qrcaudit.study.screens.screening import screened

ROWS = 300
DELAY = (
    "the measured feature 'q1' depends on the inputs 1 row earlier, which the baselines do not get"
    ". Add those inputs as columns, so that the baselines get them too"
)


def write(path: Path, x, q, **columns) -> Path:
    table = {"x": x, **{f"q{k}": values for k, values in enumerate(q)}}
    table |= {"label": np.arange(len(x)) * 7919 % 13 % 2, **columns}
    lines = [table, *zip(*table.values(), strict=True)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return path


def screen(path: Path, **roles):
    dataset = load_files("table", path=path, label="label", inputs="x", features="q*", **roles)
    return screened(dataset, dataset.measured, dataset.measured_names)


def delay_line(rows: int = ROWS, lag: int = 1):
    x = np.random.default_rng(0).normal(size=rows)
    return x, np.tanh([x, np.roll(x, lag)])


@pytest.mark.parametrize("rows", [ROWS, 5000])
def test_the_finding_names_the_feature_and_the_lag(tmp_path, rows):
    assert screen(write(tmp_path / "t.csv", *delay_line(rows))).hidden_memory == DELAY
    ahead = screen(write(tmp_path / "t.csv", *delay_line(rows, -30)))
    assert "'q1' depends on the inputs 30 rows later" in ahead.hidden_memory


def test_rows_are_taken_in_the_order_of_the_file(tmp_path):
    split = np.random.default_rng(1).choice(["train", "test"], ROWS)
    path = write(tmp_path / "t.csv", *delay_line(), part=split)
    assert screen(path, split="part").hidden_memory == DELAY


def test_memory_in_a_separate_test_file(tmp_path):
    x, q = delay_line()
    test = write(tmp_path / "test.csv", x[100:], q[:, 100:])
    assert screen(write(tmp_path / "t.csv", x[:100], q[:, :100]), test=test).hidden_memory == DELAY


def test_groups_that_take_turns_each_have_their_own_past(tmp_path):
    path = write(tmp_path / "t.csv", *delay_line(900, 60), subject=np.arange(900) % 60)
    assert screen(path).hidden_memory is None
    assert screen(path, group="subject").hidden_memory == DELAY


def test_a_dependence_without_a_direction_is_a_warning(tmp_path):
    x, _ = delay_line()
    dataset = screen(write(tmp_path / "t.csv", x, [np.roll(x, 1) + np.roll(x, -1)]))
    assert dataset.hidden_memory is None
    assert any("'q0' may depend on the inputs" in note for note in dataset.warnings)


def test_ordinary_features_are_untouched(tmp_path):
    x, _ = delay_line()
    q = np.array([np.cos(x), 1e-6 * np.sin(x), 1e9 + np.tanh(x), 0 * x, 0 * x + 0.1])
    dataset = screen(write(tmp_path / "t.csv", x, q))
    assert dataset.measured.tobytes() == q.T.tobytes()
    assert (dataset.hidden_memory, dataset.warnings) == (None, ())


@pytest.mark.parametrize("scale", [1e-11, 1e-12, 1e-19, 1e-34, 1e-90, 1e-200])
def test_tiny_units_reach_the_readout(tmp_path, scale):
    x, _ = delay_line()
    plain = screen(write(tmp_path / "t.csv", x, [np.cos(x), np.sin(x)]))
    tiny = screen(write(tmp_path / "t.csv", x, [np.cos(x), scale * np.sin(x)]))
    expected, found = (Design(d.measured, d.labels, d.target).z for d in (plain, tiny))
    assert found == pytest.approx(expected)
    assert len(tiny.warnings) == 1
    assert "'q1' are in far smaller units" in tiny.warnings[0]


@pytest.mark.parametrize("constant", [0, 1e-3, 1])
def test_round_off_stays_dropped_and_is_named(tmp_path, constant):
    x, _ = delay_line()
    residue = np.cos(x) ** 2 + np.sin(x) ** 2 - 1 + constant
    dataset = screen(write(tmp_path / "t.csv", x, [np.cos(x), residue]))
    assert Design(dataset.measured, dataset.labels, dataset.target).gain[1] == 0
    assert len(dataset.warnings) == 1
    assert "'q1' are constant up to round-off" in dataset.warnings[0]
