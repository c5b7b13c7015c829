import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

from qrcaudit.classical.monomials import Monomials

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).uniform(-1, 3, (900, 40))
C = X - X[:700].mean(axis=0)


def nmse(model, x, y):
    z = model.fit(x[:700], y[:700]).transform(x)
    errors = LinearRegression().fit(z[:700], y[:700]).predict(z[700:]) - y[700:]
    return np.mean(np.square(errors).mean(axis=0) / y.var(axis=0))


def test_a_whole_pool_is_that_of_scikit_learn():
    x = X[:, :4]
    found = Monomials(34, 3, 0).fit(x, X[:, 5:6]).transform(x)
    expected = PolynomialFeatures(3, include_bias=False).fit_transform(x - x.mean(axis=0))
    np.testing.assert_allclose(found / found.std(axis=0), expected / expected.std(axis=0))


@pytest.mark.parametrize(
    ("inputs", "width", "degree"), [(1, 300, 2), (2, 50, 1), (40, 1, 3), (40, 7, 1), (12, 900, 4)]
)
def test_the_width_is_exact(inputs, width, degree):
    x = X[:200, :inputs]
    model = Monomials(width, degree, 0).fit(x, np.sin(x[:, :1]))
    assert len(set(model.terms_)) == width and model.cost_.operations > 0
    assert model.transform(x).shape == (200, width) and np.isfinite(model.transform(x)).all()
    assert inputs < 3 or max(map(len, model.terms_)) <= degree


def test_it_finds_a_few_terms_among_very_many_however_small():
    y = C[:, 3] * C[:, 37] + 1e-2 * C[:, 20] * C[:, 3] * C[:, 37] + 1e-4 * C[:, 30] ** 2 + C[:, 9]
    assert nmse(Monomials(6, 4, 0), X, 1e6 * y[:, None]) < 1e-20


def test_it_serves_sixty_targets_in_any_units():
    y = np.c_[C, C[:, :20] * C[:, 20:]] * np.geomspace(1e-6, 1e6, 60)
    assert nmse(Monomials(70, 2, 0), X, y) < 1e-20


def test_a_wild_target_does_not_decide_the_choice():
    y = C[:, 7:8] * C[:, 30:31]
    y[5] = 1e9
    assert (7, 30) in Monomials(3, 2, 0).fit(X[:700], y[:700]).terms_


def test_it_finds_the_parity_of_classes():
    bits = (X > 1).astype(float)
    assert (0, 1, 2, 3) in Monomials(5, 4, 0).fit(bits, (X[:, :4] > 1).sum(axis=1) % 2).terms_


def test_products_stay_bounded_while_single_inputs_go_on():
    model = Monomials(55, 5, 0).fit(X[:, :3], X[:, :1])
    far = model.transform(np.outer([1e3, 2e3, 3e3], [1, -1, 1]))
    assert np.abs(far[:, 3:]).max() <= 1 and np.abs(far[:, :3]).min() > 100
    np.testing.assert_allclose(far[0, :3] + far[2, :3], 2 * far[1, :3])


def test_constants_are_harmless():
    x = np.c_[np.ones(50), X[:50, :20]]
    for rows, y in ((x, np.ones((50, 1))), (0 * x, x[:, :2]), (x[:1], x[:1, :1])):
        assert np.isfinite(Monomials(30, 3, 0).fit(rows, y).transform(x)).all()
