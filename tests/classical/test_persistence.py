import numpy as np
import pytest

from qrcaudit.classical.persistence import Persistence
from qrcaudit.core.errors import InputError

X = np.c_[np.arange(9.0), np.arange(9) % 3, np.arange(9) / 7]


def test_it_repeats_its_columns():
    np.testing.assert_array_equal(Persistence([2, 0]).fit(X, X[:, :2]).predict(X), X[:, [2, 0]])
    codes = Persistence([1]).fit(X, np.arange(1, 10) % 3).predict(X)
    assert codes.dtype == np.int64 and codes.tolist() == [0, 1, 2] * 3


@pytest.mark.parametrize("columns", [[], [0, 1], [3], [-1], [0.5], "a"])
def test_it_needs_one_input_for_each_target(columns):
    with pytest.raises(InputError, match="columns"):
        Persistence(columns).fit(X, X[:, :1])
