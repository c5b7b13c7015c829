import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri
from sklearn import metrics as reference
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from qrcaudit import InputError, compare
from qrcaudit.stats.bounds import Contrast, least_gain, verdict
from qrcaudit.stats.gate import held_out_gate
from qrcaudit.stats.planner import detectable_effect, settle
from qrcaudit.stats.units import by_unit
from qrcaudit.targets.metrics import METRICS


def right_answers(rng, replicates, rows, gains, luck=0.02, affinity=0.25):
    """0/1 matrices for models whose accuracy over new rows and replicates is 0.85 + gain."""
    spread = math.hypot(1, luck, affinity, 0.25)
    difficulty = rng.normal(size=rows)
    return [
        spread * ndtri(0.85 + gain)
        + rng.normal(0, luck, (replicates, 1))
        + rng.normal(0, 0.25, (replicates, rows))
        > difficulty + rng.normal(0, affinity, rows)
        for gain in gains
    ]


def contrasts(rng, replicates, rows, gain, baselines=1, **noise):
    ours, *theirs = right_answers(rng, replicates, rows, [gain] + [0] * baselines, **noise)
    return [Contrast.of(ours.astype(float) - each) for each in theirs]


def test_known_bounds():
    vector = Contrast.of([[1, 0, 0, 1], [1, 0, -1, 1], [0, 0, 0, 1]])
    assert vector.bounds(0.05) == pytest.approx((-0.830121, 1.496788), abs=1e-6)
    assert Contrast.of(np.zeros((4, 500))).bounds(0.05) == pytest.approx(
        (-0.0059915, 0.0059915), abs=1e-7
    )
    for shape in [(1, 9), (9, 1)]:
        assert Contrast.of(np.ones(shape)).bounds(0.05) == (-math.inf, math.inf)


def test_mean_squares_match_a_two_way_anova():
    matrix = np.random.default_rng(0).normal(size=(5, 7))
    frame = pd.DataFrame([(r, i, v) for (r, i), v in np.ndenumerate(matrix)], columns=list("riv"))
    expected = anova_lm(ols("v ~ C(r) + C(i)", frame).fit())["mean_sq"]
    ours = Contrast.of(matrix)
    assert [ours.ms_rep, ours.ms_img, ours.ms_res] == pytest.approx(list(expected))


@given(st.integers(0, 10**6))
def test_a_cost_penalty_equals_subtracting_it_from_the_rows(seed):
    rng = np.random.default_rng(seed)
    matrix, penalty = rng.uniform(-0.3, 0.3, (4, 30)), rng.uniform(0, 0.1, 4)
    direct = Contrast.of(matrix - penalty[:, None]).bounds(0.05)
    assert Contrast.of(matrix).minus(penalty).bounds(0.05) == pytest.approx(direct)


@pytest.mark.parametrize(
    ("replicates", "rows", "noise"),
    [(8, 1000, {}), (16, 300, {"luck": 0.01, "affinity": 0.4}), (3, 2000, {"luck": 0.08})],
)
def test_the_rule_holds_its_error_rate(replicates, rows, noise):
    rng, trials = np.random.default_rng(1), 600
    bounds = np.array(
        [least_gain(contrasts(rng, replicates, rows, 0.0, **noise), 0.05) for _ in range(trials)]
    )
    allowed = 0.05 + 2 * math.sqrt(0.05 * 0.95 / trials)
    assert 0 < (bounds[:, 1] > 0).mean() <= allowed
    assert 0 < (bounds[:, 2] < 0).mean() <= allowed


def test_the_upper_bound_pays_for_tied_baselines():
    rng = np.random.default_rng(2)
    families = [contrasts(rng, 6, 600, 0.0, baselines=4, luck=0.08) for _ in range(500)]
    assert np.mean([least_gain(each, 0.05)[2] < 0 for each in families]) <= 0.05
    assert np.mean([min(c.bounds(0.05)[1] for c in each) < 0 for each in families]) > 0.07


def test_a_planted_gain_is_found():
    rng, found = np.random.default_rng(3), []
    for _ in range(40):
        labels = rng.integers(3, size=2000)
        ours, theirs = (
            np.where(r, labels, (labels + 1) % 3) for r in right_answers(rng, 8, 2000, [0.04, 0])
        )
        found.append(compare(labels, ours, {"rival": theirs}).verdict)
    assert found.count("advantage") >= 38


def test_verdicts_take_the_first_match():
    cases = [(0.011, 0.2), (0.01, 0.2), (-0.1, -0.001), (-0.1, 0.0), (-0.1, 0.01), (-0.1, 0.011)]
    assert [verdict(*bounds, 0.01) for bounds in cases] == [
        "advantage", "unresolved", "disadvantage", "no-advantage", "no-advantage", "unresolved",
    ]  # fmt: skip


ORACLES = {
    "accuracy": reference.accuracy_score,
    "balanced-accuracy": reference.balanced_accuracy_score,
    "macro-f1": lambda *pair, **weights: reference.f1_score(*pair, average="macro", **weights),
}


@pytest.mark.parametrize("metric", ORACLES)
def test_row_values_are_the_metric_plus_its_influence(metric):
    rng = np.random.default_rng(4)
    labels = rng.choice(3, 60, p=[0.6, 0.3, 0.1])
    predictions = np.where(rng.random(60) < 0.7, labels, rng.integers(3, size=60))
    whole, values = (
        ORACLES[metric](labels, predictions),
        METRICS[metric].row_values(labels, predictions),
    )
    assert METRICS[metric].score(labels, predictions) == pytest.approx(whole)
    for row in range(0, 60, 5):
        nudged = ORACLES[metric](labels, predictions, sample_weight=1 + 1e-6 * np.eye(60)[row])
        assert values[row] - whole == pytest.approx(60 * (nudged - whole) / 1e-6, abs=1e-5)


def test_log_loss_is_clipped_and_has_its_span():
    rng = np.random.default_rng(5)
    labels, ours, theirs = np.arange(500) % 3, *rng.dirichlet([9, 9, 9], (2, 1, 500))
    gain = reference.log_loss(labels, theirs[0]) - reference.log_loss(labels, ours[0])
    assert compare(labels, ours, {"b": theirs}, "log-loss").estimate == pytest.approx(gain)
    tie = compare(labels, ours.repeat(3, 0), {"b": ours[0]}, "log-loss")
    assert tie.upper == pytest.approx(math.log(1000) * math.log(20) / 500)
    assert METRICS["log-loss"].row_values(labels[:1], np.array([[0.0, 1.0]])) == math.log(1e-3)


def test_groups_widen_the_bounds_to_those_of_the_distinct_rows():
    rng = np.random.default_rng(6)
    labels = rng.integers(2, size=40)
    ours, theirs = rng.integers(2, size=(2, 4, 40))
    once = compare(labels, ours, {"b": theirs})
    copies = (labels.repeat(10), ours.repeat(10, 1), {"b": theirs.repeat(10, 1)})
    assert compare(*copies, groups=np.arange(400) // 10).lower == pytest.approx(once.lower)
    assert compare(*copies).lower > once.lower + 0.03
    uneven = by_unit(ours.astype(float), rng.integers(7, size=40))
    assert uneven.mean(axis=1) == pytest.approx(ours.mean(axis=1))


def test_the_planned_design_has_its_power():
    rng = np.random.default_rng(7)
    (pilot,) = contrasts(rng, 100, 10_000, 0.0)
    effect = detectable_effect(pilot, 0.05, 8, 1000)
    power = np.mean([contrasts(rng, 8, 1000, effect)[0].bounds(0.05)[0] > 0 for _ in range(400)])
    assert 0.75 <= power <= 0.9


def test_the_planner_says_when_rows_run_out():
    (pilot,) = contrasts(np.random.default_rng(8), 8, 300, 0.0)
    margin = pilot.mean + 0.008
    design = settle([pilot], 0.05, margin, 1, available=300)
    assert design.more_rows_than_available
    assert detectable_effect(pilot, 0.05, design.replicates, design.rows) <= 0.008
    assert not settle([pilot], 0.05, margin, 1, available=10**6).more_rows_than_available
    assert settle([pilot], 0.05, pilot.mean, 1, available=None) is None


def test_text_labels_and_a_deterministic_baseline():
    labels = pd.Series(["cat", "dog"] * 100, dtype=object)
    result = compare(labels, [labels] * 4, {"cats": ["cat"] * 200}, metric="macro_F1")
    assert (result.verdict, result.strongest) == ("advantage", "cats")
    assert result.estimate == pytest.approx(1 - 1 / 3)


GOOD = {"labels": [0, 1, 1], "candidate": [[0, 1, 0]] * 2, "baselines": {"b": [[0, 0, 1]] * 2}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"candidate": [[0, 1, np.nan]] * 2}, "NaN"),
        ({"candidate": [[0, 1], [0, 1, 1]]}, "same test rows"),
        ({"candidate": [[0, 1]] * 2}, "shape"),
        ({"candidate": [[0.2, 0.9, 1.0]] * 2}, "predicted classes"),
        ({"candidate": [["0", "1", "1"]] * 2}, "both be text"),
        ({"candidate": [[0, 1, 2]] * 2, "metric": "macro-f1"}, "not among the labels"),
        ({"candidate": [[0, 1, 1]] * 3}, "2 replicates"),
        ({"labels": []}, "empty"),
        ({"baselines": {}}, "at least one"),
        ({"alpha": 0.5}, "alpha"),
        ({"margin": math.nan}, "margin"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metric": "log-loss"}, "probabilities"),
    ],
)
def test_bad_comparisons_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        compare(**{**GOOD, **change})


def test_the_gate_closes_on_a_linear_transform_alone():
    rng = np.random.default_rng(9)
    features, other = rng.normal(size=(2, 300, 6))

    def gate(second, rows=200):
        return held_out_gate((features[:rows], features[200:]), (second[:rows], second[200:]))

    assert gate(features @ rng.normal(size=(6, 6)) + 3).closed(0.05)
    assert not gate(other).closed(0.05)
    assert not gate(features[:, :5]).closed(0.05)
    assert gate(features, rows=59) is None
    # One faint direction differs. The raw residual is tiny, but a label could live there.
    faint = np.c_[features[:, :5], features[:, 4] + 1e-3 * other[:, 0]]
    assert not gate(faint).closed(0.05)


def test_the_planner_answers_in_rows_when_the_bounds_count_groups():
    rng = np.random.default_rng(10)
    labels, (ours, theirs) = rng.integers(2, size=100), rng.integers(2, size=(2, 8, 100))
    once = compare(labels, ours, {"b": theirs}).needed
    copies = (labels.repeat(20), ours.repeat(20, 1), {"b": theirs.repeat(20, 1)})
    assert compare(*copies, groups=np.arange(2000) // 20).needed == (once[0], 20 * once[1])
