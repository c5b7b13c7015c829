"""The vector cosine and sine against NumPy's."""

import numpy as np
import pytest

from qrcaudit.quantum.simd.trigonometry import cos_sin


@pytest.mark.parametrize("size", [1e-9, 7, 1e3, 2e6, 4e6, 1e18, 1e300])
def test_matches_numpy_at_any_size(size):
    angles = np.random.default_rng(0).uniform(-size, size, (333, 3)).T
    expected = np.cos(angles / 2), np.sin(angles / 2)
    np.testing.assert_allclose(cos_sin(angles, 0.5), expected, rtol=0, atol=2e-15)


def test_an_angle_gives_the_same_bits_in_any_place():
    angles = np.pi / 4 * np.arange(-20, 21)
    alone = np.hstack([cos_sin(angle[None], 1.0) for angle in angles])
    np.testing.assert_array_equal(cos_sin(angles, 1.0), alone)
