from itertools import combinations, product

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.estimator_checks import check_estimator

from qrcaudit.classical.selection import Pool
from qrcaudit.classical.trig_products import TrigProducts
from qrcaudit.core.errors import InputError
from qrcaudit.quantum.qubits.encodings import Scaling

pytestmark = pytest.mark.filterwarnings("error")


def strings(angles, groups, waves=(np.cos,)):
    """Pauli strings of Z, or of Z and X, on RY(angle)|0⟩."""
    return np.column_stack(
        [
            np.prod([wave(angles[:, i]) for wave, i in zip(chosen, group, strict=True)], axis=0)
            for group in groups
            for chosen in product(waves, repeat=len(group))
        ]
    )


def up_to(size, inputs):
    return [group for k in range(size) for group in combinations(range(inputs), k + 1)]


def accuracy(features, y):
    return RidgeClassifier().fit(features[:500], y[:500]).score(features[500:], y[500:])


@pytest.mark.parametrize(
    ("inputs", "multiple", "groups", "waves"),
    [
        (4, 1.0, up_to(2, 4), (np.cos,)),
        (8, np.pi, up_to(2, 8), (np.sin,)),
        (4, 0.5, up_to(2, 4), (np.cos, np.sin)),
        (5, 2.0, up_to(3, 5), (np.cos,)),
        (40, 1.0, up_to(1, 40) + [(i, i + 1) for i in range(39)], (np.cos,)),
    ],
)
def test_it_ties_with_unentangled_qubits_that_made_the_labels(inputs, multiple, groups, waves):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 20, (2000, inputs))
    measured = strings(multiple * x, groups, waves)
    y = measured @ rng.normal(size=measured.shape[1]) > 0
    model = TrigProducts(measured.shape[1], None, random_state=0).fit(x[:500], y[:500])
    assert model.gain_ == multiple
    assert accuracy(model.transform(x), y) > accuracy(measured, y) - 0.015


def test_a_narrow_map_finds_the_one_term_that_matters():
    x = np.random.default_rng(0).uniform(0, 20, (500, 7))
    term = np.sin(3 * x[:, 1]) * np.cos(3 * x[:, 4]) * np.sin(3 * x[:, 6])
    features = TrigProducts(1, None, frequency=3.0).fit_transform(x, term > 0)
    np.testing.assert_allclose(features[:, 0], term, atol=1e-12)


def test_scaled_angles_are_a_reservoir_s():
    x = np.random.default_rng(0).normal(5, [1, 2, 3], (400, 3))
    model = TrigProducts(40, 0.8, random_state=0).fit(x[:100], x[:100, 0] > 5)
    angles = Scaling.fit(x[:100], 0.8)(x)
    expected = [
        np.prod([(np.sin if sine else np.cos)(k * angles[:, i]) for k, i, sine in term], axis=0)
        for term in model.terms_
    ]
    np.testing.assert_allclose(model.transform(x).T, expected, atol=1e-12)


@pytest.mark.parametrize(("width", "inputs"), list(product([1, 130, 2000], [1, 2, 9, 600])))
def test_any_width_gives_that_many_different_features(width, inputs):
    x = np.random.default_rng(0).normal(size=(30, inputs))
    features = TrigProducts(width, random_state=0).fit_transform(x, np.arange(30) % 3)
    assert np.unique(features.round(9), axis=1).shape == (30, width)


def test_constant_columns_come_last():
    x = np.c_[np.zeros(60), np.random.default_rng(0).normal(size=(60, 3))]
    assert TrigProducts(20).fit_transform(x, x[:, 1] > 0).std(axis=0).min() > 1e-3
    assert TrigProducts(20).fit_transform(0 * x, x[:, 1] > 0).shape == (60, 20)


def test_selection_is_forward_least_squares():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(300, 12)) + rng.normal(size=(300, 1))
    targets = z[:, :5] @ rng.normal(size=(5, 2)) + 0.1 * rng.normal(size=(300, 2))
    z, targets = z - z.mean(axis=0), targets - targets.mean(axis=0)
    chosen = []
    for _ in range(5):
        losses = {
            k: np.linalg.lstsq(z[:, [*chosen, k]], targets)[1].sum()
            for k in range(12)
            if k not in chosen
        }
        chosen.append(min(losses, key=losses.get))
    assert Pool(z.T.copy(), np.zeros(12, int), targets).select(5)[1][:5].tolist() == chosen


@pytest.mark.parametrize(("setting", "value"), [("input_scale", 0), ("frequency", None)])
def test_a_bad_setting_is_named(setting, value):
    with pytest.raises(InputError, match=setting):
        TrigProducts(**{setting: value}).fit(np.eye(4), [0, 1, 0, 1])


@pytest.mark.parametrize("input_scale", [None, 0.6])
def test_scikit_learn_accepts_it(input_scale):
    check_estimator(TrigProducts(6, input_scale, random_state=0), on_skip=None)


@pytest.mark.parametrize("unit", [np.pi / 180, 0.37, 1e-4])
def test_it_finds_angles_in_any_unit(unit):
    angles = np.random.default_rng(0).uniform(0, 20, (600, 3))
    y = np.cos(angles[:, 0]) + np.sin(angles[:, 1]) > 0
    assert TrigProducts(6, None).fit(angles / unit, y).gain_ == pytest.approx(unit, rel=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_a_fitted_frequency_does_not_displace_the_true_multiple(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-8, 8, (500, 5))
    z = np.cos(2 * x)
    y = z[:, 0] * z[:, 1] + z[:, 2] + 0.2 * rng.normal(size=500) > 0
    assert TrigProducts(15, None, random_state=0).fit(x, y).gain_ == 2.0
