import math
from dataclasses import replace

import numpy as np
import pytest
from calibration import FRESH, SCENARIOS, SERIES, Scenario, normal, persistent, rates
from common import load_module
from scipy import stats

from qrcaudit.core.plan import Dependence
from qrcaudit.stats.dependent import correlation_time
from qrcaudit.stats.planner import detectable_effect, settle
from qrcaudit.stats.units import contrast, narrowest
from qrcaudit.targets.metrics import METRICS

MSE = METRICS["mse"]
TABLE = {  # false claims and power, from an independent computation
    "Replicates spread over a decade": (0.044, 0.80),
    "t(3) errors": (0.011, 0.59),
    "AR 0.8": (0.023, 0.92),
    "AR 0.95": (0.018, 0.95),
    "12-step overlap": (0.021, 0.91),
    "GARCH": (0.040, 0.93),
}


@pytest.mark.parametrize("name", TABLE)
def test_the_calibration_table(name):
    trials = 300
    measured = rates(SCENARIOS[name], trials, seed=100)
    for rate, wanted in zip(("false claims", "power"), TABLE[name], strict=True):
        error = math.sqrt(wanted * (1 - wanted) * (1 / trials + 1 / 600))
        assert measured[rate] == pytest.approx(wanted, abs=3 * error)


@pytest.mark.parametrize("kind", ["independent", "series", "fresh"])
@pytest.mark.parametrize("name", ["mse", "mae", "accuracy"])
def test_the_bounds_equal_the_reference(shared, kind, name):
    peer, metric = load_module(shared / "peers" / "calibrate_series.py"), METRICS[name]
    rng, finite = np.random.default_rng(2), 0
    for _ in range(15):
        replicates, rows, horizon = rng.integers((2, 20, 1), (7, 900, 6)).tolist()
        labels, law = rng.normal(size=(rows, 2)), persistent(rng.uniform(0, 0.8))
        errors = 0.1 * law(rng, 4 * replicates * rows).reshape(2, 2, replicates, rows)
        errors += 0.2 * law(rng, 4 * rows).reshape(2, 2, 1, rows)
        if name == "accuracy":
            theirs = ours = np.subtract(*(np.abs(errors[:, 0]) < 0.2), dtype=float)
        else:
            errors[0, 0, 0, 0] = np.nan
            theirs = peer.log_gain(*errors, labels.std(axis=0), 2 if name == "mse" else 1)
            outputs = labels + errors.transpose(0, 2, 3, 1)
            ours = np.subtract(*([metric.row_values(labels, r) for r in m] for m in outputs))
        dependence = None if kind == "independent" else Dependence(horizon, kind == "fresh")
        bounds = contrast(ours, metric, labels, None, dependence).bounds(0.05)
        wanted = peer.bounds(theirs, 0.05, kind, 1.0 if name == "accuracy" else None, horizon)
        if math.isfinite(wanted[0]):
            finite += 1
            wanted = np.clip(wanted, -1, 1) if name == "accuracy" else -np.expm1(-np.array(wanted))
        assert bounds == pytest.approx(tuple(wanted), rel=1e-8)
    assert finite > 7


def test_the_correlation_time_of_an_autoregression():
    series = persistent(0.64)(np.random.default_rng(3), 100_000)
    assert correlation_time(series) == pytest.approx(1.8 / 0.2, rel=0.1)
    assert correlation_time(np.zeros(10)) == correlation_time(np.ones(1)) == 1


def test_a_scalar_has_a_t_interval_on_the_ratio_and_needs_only_replicates():
    logs = np.random.default_rng(4).normal(0.3, 0.4, (6, 1))
    gain = contrast(logs, METRICS["capacity"], np.zeros((500, 3)), None, FRESH)
    assert gain.mean == pytest.approx(math.expm1(logs.mean()))
    wanted = stats.ttest_1samp(logs[:, 0], 0).confidence_interval(0.9)
    assert gain.bounds(0.05) == pytest.approx(tuple(np.expm1(wanted)))
    design = settle([gain], 0.05, 0.1, 1, 10_000, 500)
    assert (design.rows, design.more_rows_than_available) == (500, False)
    effect = (gain.inner_mean - math.log(1.1)) / logs.std(ddof=1)
    freedom = design.replicates - 1
    power = stats.nct.sf(stats.t.isf(0.05, freedom), freedom, effect * design.replicates**0.5)
    assert 0.78 < power < 0.86


def test_huge_bounds_do_not_overflow():
    gain = contrast(np.array([[-25.0] * 9, [25.0] * 9]), MSE, np.arange(9.0), None)
    lower, upper = gain.bounds(1e-9)
    assert -math.inf < lower < -1e9 and upper == 1


@pytest.mark.parametrize("dependence", [Dependence(12), Dependence(12, fresh=True)])
def test_a_short_series_has_no_bounds_and_names_its_length(dependence):
    gain = Scenario(4, 299, normal, dependence).draw(np.random.default_rng(5), 100)
    assert (gain.bounds(0.05), gain.rows_needed) == ((-math.inf, math.inf), 300)
    assert detectable_effect(gain, 0.05, 100, 299) == math.inf
    for margin in (0.1, gain.mean):
        design = settle([gain], 0.05, margin, 1, 299)
        assert (design.rows, design.more_rows_than_available) == (300, True)
    short, enough = (narrowest(MSE, np.zeros(n), None, 0.05, dependence) for n in (299, 300))
    assert short == math.inf and enough == pytest.approx(1 - 0.05 ** (12 / 300))


def test_copies_of_a_series_at_the_same_steps_add_nothing():
    rng = np.random.default_rng(6)
    differences = persistent(0.5)(rng, 600) + rng.normal(size=(4, 600))
    one = contrast(differences, MSE, np.zeros(600), None, SERIES)
    three = contrast(np.tile(differences, 3), MSE, np.zeros(1800), np.arange(1800) % 600, SERIES)
    assert three.bounds(0.05) == pytest.approx(one.bounds(0.05))


@pytest.mark.parametrize(
    ("scenario", "factor"),
    [
        (Scenario(4, 800, persistent(0.8), SERIES), 1.5),
        (Scenario(4, 800, persistent(0.8), SERIES), 0.8),
        (Scenario(6, 400, persistent(0.5), FRESH, redrawn=True), 1.3),
        (Scenario(4, 300, normal), 1.5),
    ],
)
def test_the_planned_design_has_about_its_power(scenario, factor):
    rng = np.random.default_rng(7)
    # One pilot's variances are noisy. The formula is judged on their means over many.
    pilots = [scenario.draw(rng) for _ in range(40)]
    fields = ("ms_rep", "ms_img", "ms_res", "reach", "correlation_time")
    means = {
        name: np.mean([getattr(each, name) for each in pilots], axis=0)
        for name in fields[: 5 if scenario.dependence else 4]
    }
    pilot = replace(pilots[0], by_replicate=np.full(scenario.replicates, math.log(factor)), **means)
    design = settle([pilot], 0.05, 0.1, 1, None)
    planned = replace(scenario, replicates=design.replicates, rows=design.rows)
    lower, upper = np.transpose([planned.draw(rng, factor).bounds(0.05) for _ in range(100)])
    power = np.mean(lower > 0.1 if factor > 1 else upper <= 0.1)
    assert 0.72 < power < 0.96
