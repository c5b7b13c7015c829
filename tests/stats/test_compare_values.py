import math
import warnings

import forecast_screens as screens
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_squared_error

from qrcaudit import InputError, compare
from qrcaudit.stats.alignment import Fault, screen


def judged(labels, candidate, baselines, metric="mse", **options):
    """Whatever the result warns of is also raised, once, and is in its repr."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        result = compare(labels, candidate, baselines, metric, **options)
    assert tuple(str(each.message) for each in raised) == result.warnings
    assert repr(result.warnings) in repr(result)
    return result


def table(rows=1500):
    rng = np.random.default_rng(0)
    y = rng.normal(50, 10, rows)
    return y, y + rng.normal(size=(6, rows)), y + rng.normal(0, 2, rows)


def test_a_gain_is_the_share_of_error_removed():
    y, ours, theirs = table()
    result = judged(y, ours, {"b": theirs})
    ratios = [mean_squared_error(y, each) / mean_squared_error(y, theirs) for each in ours]
    assert result.estimate == pytest.approx(1 - np.exp(np.log(ratios).mean()))
    assert result.lower < 0.75 < result.upper
    assert (result.verdict, result.warnings) == ("advantage", ())
    assert judged(y, ours, {"b": theirs}, "mae").estimate == pytest.approx(0.5, abs=0.03)
    assert judged(pd.DataFrame(y), ours[..., None], {"b": pd.Series(theirs)}) == result
    assert judged(y, ours, {"b": theirs[:, None]}) == result
    two = [np.stack([each, 1e6 * each], axis=-1) for each in (y, ours, theirs)]
    assert judged(*two[:2], {"b": two[2]}).lower == pytest.approx(result.lower)


def test_the_margin_is_a_tenth_unless_given():
    y, ours, _ = table()
    slightly_worse = {"b": y + 1.03 * (ours - y)}
    assert judged(y, ours, slightly_worse).verdict == "no-advantage"
    assert judged(y, ours, slightly_worse, margin=0.01).verdict == "advantage"


def test_capped_rows_floors_and_single_runs_are_named():
    y, ours, theirs = table()
    (single,) = judged(y, ours[0], {"b": theirs}).warnings
    assert "one replicate" in single
    ours[0, :3] = np.nan, np.inf, 1e300
    assert "In 3 of its 9,000 predictions" in judged(y, ours, {"b": theirs}).warnings[0]
    exact = judged(y, [y + 1e-9] * 2, {"b": y + 1e-6})
    assert exact.verdict == "no-advantage" and "under 1e-10" in exact.warnings[0]


def walk(steps=800):
    """Targets, with their last two values. The steps of the walk are partly predictable."""
    rng = np.random.default_rng(1)
    y = screens.SERIES["AR 0.8"](rng, steps + 3).cumsum()
    return y[3:], y[2:-1], y[1:-2]


def test_an_honest_gain_over_persistence_stands_without_a_warning():
    y, last, before = walk()
    given = (y, [last + 0.8 * (last - before)] * 2, {"persistence": last})
    result = judged(*given, series=True)
    assert (result.verdict, result.warnings) == ("advantage", ())
    assert "series=True" in judged(*given).warnings[0]
    short = judged(*given, series=True, horizon=40)
    assert (short.verdict, short.lower) == ("unresolved", -math.inf)
    assert "at least 1,000 test steps" in short.warnings[-1] and short.needed[1] >= 1000


def test_no_verdict_rests_on_a_late_model_or_on_one_that_looks_ahead():
    y, last, before = walk()
    smoothed = np.r_[y[0], (y[:-2] + y[1:-1] + y[2:]) / 3, y[-1]]
    for better, worse, said in ((last, before, "one step late"), (smoothed, last, "look ahead")):
        for ours, theirs in ((better, worse), (worse, better)):
            result = judged(y, [ours] * 2, {"b": theirs}, series=True)
            assert (result.verdict, result.needed) == ("unresolved", None)
            assert said in result.warnings[0] and "bounds alone" in result.warnings[-1]
    # A sound baseline rules an advantage out by itself.
    rivals = {"late": before, "smoothed": smoothed, "sound": last + 0.8 * (last - before)}
    assert judged(y, [last] * 2, rivals, series=True).verdict == "disadvantage"


def test_a_fault_with_an_honest_reading_warns_and_leaves_the_verdict():
    y, last, _ = walk()
    copies = y + np.random.default_rng(2).normal(0, 0.2, (4, len(y)))
    result = judged(y, copies, {"mean": np.full(len(y), y.mean()), "last": last}, series=True)
    assert "other inputs" in result.warnings[0] and "worse than persistence" in result.warnings[1]
    assert not any("bounds alone" in note for note in result.warnings)


def test_classes_in_a_series_get_wider_bounds():
    rng = np.random.default_rng(3)
    labels = rng.integers(2, size=3000)
    ours, theirs = (labels ^ (rng.random(300) < p).repeat(10) for p in (0.1, 0.2))
    plain, series = (
        judged(labels, [ours] * 2, {"b": theirs}, "accuracy", series=each) for each in (False, True)
    )
    assert series.upper - series.lower > 2 * (plain.upper - plain.lower)


@pytest.mark.parametrize("kind", screens.SERIES)
def test_the_screens_spare_honest_forecasts_and_find_faults(kind):
    seen = screens.faults(kind, trials=2, steps=600, horizon=1)
    assert seen["persistence"] == seen["autoregression"] == [None, None]
    assert not any(fault in screens.PLAIN for name in screens.HONEST for fault in seen[name])
    if kind != "white noise":
        assert set(seen["late"]) <= {Fault.LATE, Fault.MAYBE_LATE}
    if kind != "Mackey-Glass":
        assert set(seen["centred mean"]) == {Fault.LOOKS_AHEAD}


@pytest.mark.parametrize("period", [2, 7, 40, 168])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_honest_forecasts_of_a_season_are_not_accused(period, noise):
    rng = np.random.default_rng(period)
    y = np.resize(rng.normal(size=period), 1000 + period) + noise * rng.normal(size=1000 + period)
    models = {"seasonal": y[:-period], "bent": np.tanh(y[:-period]), "last": y[period - 1 : -1]}
    assert not screen(y[period:, None], {n: f[None, :, None] for n, f in models.items()}, 1)


GOOD = {
    "labels": [0.5, 1.5, 1.0],
    "candidate": [[0.4, 1.4, 1.1]] * 2,
    "baselines": {"b": [1.0, 1.0, 1.0]},
    "metric": "mse",
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [0.1] * 3}, "constant"),
        ({"labels": [0.1, np.nan, 1]}, "NaN"),
        ({"labels": ["a", "b", "c"]}, "real numbers"),
        ({"labels": np.ones((3, 2, 2))}, r"\(rows, targets\)"),
        ({"candidate": [["1", "2", "3"]]}, "text"),
        ({"candidate": [1j, 2, 3]}, "real numbers"),
        ({"candidate": np.ones((3, 2))}, r"\(replicates, 3\)"),
        ({"labels": np.eye(3)[:, :2]}, r"\(replicates, 3, 2\)"),
        ({"margin": 10}, "below 1"),
        ({"series": True, "groups": [0, 0, 1]}, "one series"),
        ({"series": [0, 0, 1]}, "True or False"),
        ({"horizon": 2}, "series=True"),
        ({"series": True, "horizon": 0}, "horizon"),
        ({"metric": "accuracy"}, "mse"),
        ({"metric": "auroc", "labels": np.arange(30) / 7}, "mse"),
        ({"metric": "capacity"}, "fresh series"),
        ({"metric": "valid-time"}, "fresh series"),
    ],
)
def test_bad_comparisons_of_values_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        compare(**{**GOOD, **change})


def test_a_baseline_that_starts_late_is_refused_and_not_beaten():
    truth, noise = np.random.default_rng(0).normal(size=(2, 500))
    late = np.r_[np.full(20, np.nan), (truth + noise)[20:]]
    with pytest.raises(InputError, match=r"no prediction for 20 row\(s\)"):
        compare(truth, [truth + noise] * 2, {"rolling": late}, metric="mse")
