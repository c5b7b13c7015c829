import numpy as np
import pytest
from scipy import stats

from qrcaudit.quantum.qubits.multinomial import counts
from qrcaudit.quantum.qubits.shots import branch

ROWS = 20_000
SEEDS = branch(np.arange(ROWS, dtype=np.uint64), 0)


@pytest.mark.parametrize("shots", [300, 10**4, 10**9])
def test_the_counts_are_multinomial(shots):
    p = np.array([0.6, 0.0, 0.004, 0.296, 0.1, 0.0])
    drawn = counts(np.tile(p, (ROWS, 1)), shots, SEEDS)
    assert (drawn.sum(axis=1) == shots).all()
    assert not drawn[:, p == 0].any()
    for column, share in zip(drawn.T[p > 0], p[p > 0], strict=True):
        at = np.unique(column)
        seen = np.searchsorted(np.sort(column), at, side="right") / ROWS
        assert np.abs(seen - stats.binom.cdf(at, shots, share)).max() < 1.8 / np.sqrt(ROWS)
    np.testing.assert_allclose(np.cov(drawn.T) / shots, np.diag(p) - np.outer(p, p), atol=8e-3)


def test_a_row_depends_on_its_own_seed_alone():
    p = np.random.default_rng(0).dirichlet(np.ones(4), 9)
    np.testing.assert_array_equal(counts(p, 5000, SEEDS[:9])[5:], counts(p[5:], 5000, SEEDS[5:9]))
