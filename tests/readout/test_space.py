import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qrcaudit.core.errors import InputError
from qrcaudit.readout.space import draw, edges

MIXED = {
    "a": {"log": [0.01, 100]},
    "b": {"linear": [-1, 3]},
    "c": {"int": [1, 5]},
    "d": {"choice": ["x", None, [1, 2]]},
}


@given(st.integers(1, 80), st.integers(0, 2**32))
def test_points_are_plain_distinct_and_start_at_the_centre(trials, seed):
    points = draw(MIXED, trials, seed)
    assert points == json.loads(json.dumps(points))
    assert points == draw(dict(reversed(MIXED.items())), trials, seed)
    assert points[0] == {"a": 1.0, "b": 1.0, "c": 3, "d": None}
    assert len({point["a"] for point in points}) == len(points) == trials
    assert all(0.01 <= point["a"] <= 100 and 1 <= point["c"] <= 5 for point in points)
    gaps = np.diff(sorted([-1, 3, *(point["b"] for point in points)]))
    assert gaps.max() <= 4 / max(trials - 1, 1) + 1e-9


@pytest.mark.parametrize("trials", [1, 4, 5, 6, 50])
def test_a_finite_space_repeats_no_point(trials):
    space = {"k": {"int": [1, 3]}, "on": {"choice": [True, False, True]}, "c": {"log": [2, 2]}}
    points = draw(space, trials, 3)
    assert len({json.dumps(point) for point in points}) == len(points) == min(trials, 6)


def test_an_empty_space_is_one_point():
    assert draw({}, 8, 0) == [{}]


def test_edges_are_measured_on_the_range_s_own_scale():
    assert edges(MIXED, {"a": 0.5, "b": 1.0, "c": 2, "d": "x"}) == ()
    assert edges(MIXED, {"a": 30.0, "b": -0.9, "c": 5, "d": "x"}) == ("a", "b", "c")


@pytest.mark.parametrize(
    "entry",
    [{"log": [0, 1]}, {"linear": [2, 1]}, {"int": [1]}, {"choice": []}, {"lg": [1, 2]}, {}],
)
def test_a_bad_range_is_named(entry):
    with pytest.raises(InputError, match="'gamma'"):
        draw({"gamma": entry}, 4, 0)
