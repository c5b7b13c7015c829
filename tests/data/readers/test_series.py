"""Time series: dates become steps, and nothing is filled from the future."""

import numpy as np
import pandas as pd
import pytest

from qrcaudit.core.errors import InputError
from qrcaudit.data.readers.files import load_files

ROWS = 60
U, Y = np.random.default_rng(0).normal(size=(2, ROWS)).round(4)
FRAME = pd.DataFrame({"t": np.arange(ROWS), "u": U, "y": Y})
KEPT = np.delete(np.arange(ROWS), [20, 21, 40])


def times(step, layout=None, start="2016-07-01", **options):
    found = pd.date_range(start, periods=ROWS, freq=step, **options)
    return found.strftime(layout) if layout else found


def local(step, layout):
    return times(step, layout, "2016-10-29", tz="Europe/Berlin")  # the clocks go back next day


TIMES = {
    "iso": times("h", "%Y-%m-%d %H:%M:%S"),
    "zulu": times("250ms", "%Y-%m-%dT%H:%M:%S.%fZ"),
    "compact iso": times("h", "%Y%m%dT%H%M%S"),
    "offsets": local("h", "%Y-%m-%dT%H:%M%z"),
    "offsets, slashes": local("h", "%Y/%m/%d %H:%M:%S %z"),
    "zone names": local("h", "%d.%m.%Y %H:%M %Z"),
    "local days": local("D", "%Y-%m-%d %H:%M%z"),
    "local days in UTC": local("D", None).tz_convert("UTC"),
    "local months in UTC": local("MS", None).tz_convert("UTC"),
    "slashes": times("D", "%Y/%m/%d"),
    "dots": times("D", "%d.%m.%Y"),
    "month first": times("D", "%m/%d/%Y"),
    "short years": times("D", "%d/%m/%y"),
    "day first by spacing": times("h", "%d/%m/%Y %H:%M"),
    "month first by spacing": times("MS", "%m/%d/%Y"),
    "day first months": times("MS", "%d/%m/%Y"),
    "am and pm": times("h", "%m/%d/%Y %I:%M %p"),
    "bare hours": times("h", "%b %d, %Y %I%p"),
    "names": times("D", "%A, %d %B %Y"),
    "short names": times("D", "%d-%b-%y"),
    "ctime": times("h", "%a %b %d %H:%M:%S %Y"),
    "months": times("MS", "%Y-%m"),
    "named months": times("MS", "%b %Y"),
    "spreadsheet months": times("MS", "%b-%y"),
    "month ends": times("ME"),
    "last working days": times("BME"),
    "quarters": pd.period_range("2016Q3", periods=ROWS, freq="Q"),
    "quarter ends": times("QE"),
    "year starts": times("YS"),
    "weeks": times("W"),
    "iso weeks": times("W-MON", "%G-W%V"),
    "four weeks": times("28D"),
    "weekdays": times("B"),
    "times of day": times("10s", "%H:%M:%S"),
    "years": 1700 + np.arange(ROWS),
    "fractional years": (1749 + (np.arange(ROWS) + 0.5) / 12).round(2),
    "year.month": times("MS", "%Y.%m"),
    "unix": times("h").as_unit("s").astype(int),
    "unix months": times("MS").as_unit("ms").astype(int),
    "unix weekdays": times("B").as_unit("ns").astype(int),
    "serial weekdays": (times("B") - pd.Timestamp("1899-12-30")).days,
    "20160701": times("D", "%Y%m%d"),
    "160701": times("D", "%y%m%d"),
    "201607": times("MS", "%Y%m"),
    "2016070113": times("h", "%Y%m%d%H"),
    "rounded seconds": (np.arange(ROWS) / 30).round(2),
    "picoseconds": 1e-12 * np.arange(ROWS),
}


@pytest.mark.parametrize("kind", TIMES)
def test_times_become_steps(read, kind):
    frame = FRAME.assign(t=TIMES[kind])
    assert np.array_equal(read(frame, time="t")[0].timeline.steps, np.arange(ROWS))
    dataset, said = read(frame.iloc[KEPT].sample(frac=1, random_state=0), time="t")
    assert np.array_equal(dataset.timeline.steps, KEPT)
    assert np.array_equal(np.c_[dataset.x_train, dataset.labels], np.c_[U, Y][KEPT])
    assert "sorted by time" in said and "2 gap(s), with 3 missing" in said


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "npz"])
def test_typed_dates(tmp_path, suffix):
    frame, path = FRAME.assign(t=times("h")).iloc[KEPT], tmp_path / f"t.{suffix}"
    if suffix == "npz":
        np.savez(path, **{name: frame[name].to_numpy() for name in frame})
    else:
        (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path, index=False)
    assert np.array_equal(load_files("d", path=path, time="t").timeline.steps, KEPT)


def with_cell(frame, name, row, cell):
    return frame.assign(**{name: [cell if at == row else v for at, v in enumerate(frame[name])]})


DAILY = FRAME.assign(t=times("D", "%Y-%m-%d"))
LONG = pd.concat([DAILY.assign(site="a"), DAILY.assign(site="b", y=-Y)]).sort_values("t")
UNSORTED = ["01/02/2016", "01/01/2016", "02/02/2016", "02/01/2016"]
BURSTS = [f"{month}/{day}/2016" for month in range(1, 13) for day in (1, 2, 3)]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (with_cell(DAILY, "t", 6, "2016-07-06"), {}, "row 7.*'2016-07-06' is repeated from.*row 6"),
        (LONG, {}, "column 'site' tells several series apart, name it with data.group"),
        (LONG, {"time": None, "series": True}, "'site' holds words.*data.group"),
        (with_cell(DAILY, "t", 6, "soon"), {}, "row 7.*'soon' is not a date"),
        (with_cell(DAILY, "t", 6, "2016-02-30"), {}, "row 7.*is not a date"),
        (with_cell(DAILY, "t", 6, ""), {}, "row 7.*column 't': the value is missing"),
        (with_cell(DAILY, "t", 59, "2106-08-29"), {}, "row 60.*gaps are far longer"),
        (FRAME.assign(t=np.abs(U).cumsum()), {}, "no regular grid.*data.series"),
        (FRAME.assign(t=np.repeat([1, 1.2], 30).cumsum()), {}, "no regular grid"),
        (FRAME[:4].assign(t=UNSORTED), {}, "day first or the month first.*year-month-day"),
        (FRAME[:36].assign(t=BURSTS), {}, "day first or the month first"),
        (FRAME.assign(t=times("D", "%b %d")), {}, "no year"),
        (FRAME.assign(t=times("MS", "%d/%m/%y", "1966")), {}, "century"),
        (FRAME.assign(t=times("min", "%H:%M", "2016-07-01 23:30")), {}, "row 31.*start again"),
        (with_cell(FRAME, "u", 6, "off"), {}, "row 7.*column 'u': 'off' is not a finite"),
        (FRAME.assign(u=np.where(U > 1, U, np.nan)), {}, "column 'u' is missing in"),
        (FRAME, {"inputs": "u,y"}, "data.horizon"),
        (FRAME[["t", "y"]], {}, "data.horizon"),
        (FRAME, {"inputs": "t,u"}, "both as the time and as an input"),
        (DAILY, {"time": None, "inputs": "t,u"}, "data.time"),
        (FRAME.assign(s=["train", "test"] * 30), {"split": "s"}, "row 3.*comes after a test row"),
    ],
)
def test_refusals(read, frame, options, message):
    with pytest.raises(InputError, match=message):
        read(frame, **{"time": "t"} | options)


@pytest.mark.parametrize("kind", ["iso", "named months", "quarters", "dots", "years", "unix"])
def test_times_in_a_plain_table_point_to_the_option(read, kind):
    assert "data.time" in read(FRAME.assign(t=TIMES[kind]))[1]
    assert read(FRAME.assign(t=TIMES[kind]), series=True)[0].input_names == ("u",)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("time", ["t", None])
def test_filling_agrees_with_pandas(read, seed, time):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(150, 3)), columns=["u", "q", "y"])
    frame = frame.mask(rng.random(frame.shape) < 0.25).assign(site=rng.integers(3, size=150))
    frame["t"] = frame.groupby("site").cumcount()
    dataset, said = read(frame, series=True, time=time, group="site", inputs="u", features="q")
    frame = frame[frame.notna().all(axis=1).groupby(frame.site).cummax()].sort_values(["site", "t"])
    found = np.c_[dataset.x_train, dataset.measured, dataset.labels]
    assert np.array_equal(found, frame.groupby("site")[["u", "q", "y"]].ffill())
    line = dataset.timeline
    assert np.array_equal(line.filled, frame.y.isna()) and np.array_equal(line.series, frame.site)
    assert np.array_equal(line.steps, frame.t - frame.t.min()) and dataset.groups is None
    assert f"{frame.isna().sum().sum()} missing value(s)" in said


def test_series_share_one_clock(read):
    frame = pd.concat([FRAME.assign(site="b", t=FRAME.t + 10.25), FRAME.assign(site="a")])
    line = read(frame, time="t", group="site")[0].timeline
    assert np.array_equal(line.steps, np.r_[0:60, 10:70])


def test_the_label_is_an_input_of_a_forecast(read):
    frame = with_cell(FRAME, "y", 6, "NA").assign(q=Y)
    dataset, _ = read(frame, time="t", features="q", ahead=True)
    assert (dataset.input_names, dataset.timeline.label_inputs) == (("u", "y"), (1,))
    assert np.array_equal(dataset.x_train[:, 1:], dataset.labels) and dataset.labels[6] == Y[5]
    assert not dataset.disguised
    assert read(frame, time="t", inputs="y,u", ahead=True)[0].timeline.label_inputs == (0,)
    assert read(frame, time="t", inputs="u", ahead=True)[0].timeline.label_inputs == ()


@pytest.mark.parametrize("one_hot", [False, True])
def test_classes_are_forecast_and_filled(read, one_hot):
    codes = (Y > 0).astype(float)
    codes[6] = np.nan
    words = pd.Series(codes).map({0: "down", 1: "up"})
    labels = {"y0": 1 - codes, "y1": codes} if one_hot else {"y0": words}
    dataset, _ = read(FRAME[["u"]].assign(**labels), label="y*", ahead=True)
    codes[6] = codes[5]
    assert np.array_equal(dataset.labels, codes) and dataset.classes == 2
    assert np.array_equal(dataset.x_train, np.c_[U, codes])
    assert np.flatnonzero(dataset.timeline.filled) == [6]


def test_one_column_forecasts_itself(read, tmp_path):
    lines = [str(y) for y in Y]
    np.save(tmp_path / "laser.npy", Y)
    for dataset in (
        read("\n".join(lines), ahead=True)[0],
        read("\n".join(["power", *lines]), ahead=True)[0],
        load_files("d", path=tmp_path / "laser.npy", ahead=True),
    ):
        assert np.array_equal(np.c_[dataset.x_train, dataset.labels], np.c_[Y, Y])
        assert dataset.timeline.label_inputs == (0,)
    assert "after line 9" in read("\n".join([*lines[:9], "", *lines[9:]]), ahead=True)[1]


@pytest.mark.parametrize("time", ["t", None])
def test_test_rows_continue_the_series_and_shifted_rows_do_not(read, tmp_path, time):
    files = {"test": tmp_path / "test.csv", "shift": tmp_path / "shift.csv"}
    with_cell(DAILY, "y", 40, "")[40:].to_csv(files["test"], index=False)
    DAILY[:10].to_csv(files["shift"], index=False)
    dataset, _ = read(DAILY[:40], time=time, ahead=True, **files)
    assert np.array_equal(dataset.timeline.steps, np.r_[0:60, 0:10])
    assert np.array_equal(dataset.timeline.series, np.repeat([0, 1], [60, 10]))
    assert np.array_equal(dataset.y_test[:, 0], [Y[39], *Y[41:]])


@pytest.mark.parametrize("group", [None, "site"])
def test_tables_are_joined_on_the_time(tmp_path, group):
    frame = LONG if group else DAILY
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    frame.to_csv(paths[0], index=False)
    frame.assign(q=2 * frame.y).drop(columns=["u", "y"])[::-1].to_csv(paths[1], index=False)
    dataset = load_files("d", path=paths, id="t", time="t", group=group, features="q", ahead=True)
    assert np.array_equal(dataset.measured, 2 * dataset.labels) and dataset.rows == len(frame)


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("ETTh1.csv", {"time": "date", "label": "OT"}, (17420, 7)),
        ("sunspots-yearly.csv", {"time": "YEAR"}, (309, 1)),
        ("santafe_laser.npy", {}, (10093, 1)),
    ],
)
def test_real_series(shared, name, options, shape):
    dataset = load_files("d", path=shared / "data/series" / name, ahead=True, **options)
    assert dataset.x_train.shape == shape and dataset.target_names and not dataset.warnings
    assert np.array_equal(dataset.timeline.steps, np.arange(shape[0]))
