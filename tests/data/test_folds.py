from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import FoldSpec
from qrcaudit.core.keys import digest
from qrcaudit.data import folds, pca
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.folds import FoldMaker, check_fold, split_sizes
from qrcaudit.data.named.catalogue import load_dataset

DIGITS = load_dataset("digits")


def table(counts=(100, 60, 40), columns=6, x=None, **more):
    y = np.repeat(np.arange(len(counts)), counts)
    if x is None:
        x = np.random.default_rng(0).normal(size=(len(y), columns)) * 10.0 ** np.arange(columns)
    return Dataset("table", x, y, x[:0], y[:0], tuple("abcdefgh"[: len(counts)]), **more)


def spec_for(dataset, **changes):
    return replace(FoldSpec(dataset.digest, 0, 0, *split_sizes(dataset), 3), **changes)


def make(dataset, **changes):
    return FoldMaker(dataset).make(spec_for(dataset, **changes))


def content(fold):
    return digest(fold.x_train, fold.y_train, fold.x_validation, fold.y_validation, fold.x_test)


def test_default_sizes():
    assert split_sizes(DIGITS) == (900, 300, 597)
    assert split_sizes(DIGITS, train=1100) == (1100, 100, 597)
    assert split_sizes(table()) == (105, 35, 60)
    assert split_sizes(table((15_000, 15_000), 1)) == (4000, 1000, 5000)


@given(st.lists(st.integers(3, 60), min_size=2, max_size=6), st.integers(0, 99))
def test_parts_are_disjoint_and_hold_every_class(counts, seed):
    dataset = table(counts)
    _, record = make(dataset, seed=seed, components=None)
    parts = (record.train, record.validation, record.test)
    assert tuple(map(len, parts)) == split_sizes(dataset)
    assert sorted(np.concatenate(parts)) == list(range(sum(counts)))
    assert all(len(set(dataset.labels[rows])) == len(counts) for rows in parts)


def test_prefixes_are_stratified_and_fractions_nested():
    dataset = table((1000, 600, 400))
    full, half, tenth = (make(dataset, train_fraction=share)[1] for share in (1, 0.5, 0.1))
    for rows in (full.train[:100], full.validation, full.test, tenth.train):
        expected = len(rows) * np.array([0.5, 0.3, 0.2])
        assert np.abs(np.bincount(dataset.labels[rows]) - expected).max() <= 2
    assert set(tenth.train) < set(half.train) < set(full.train)
    assert np.array_equal(tenth.validation, full.validation)


def test_replicates_share_test_rows_only():
    dataset = table()
    first, second = make(dataset)[1], make(dataset, replicate=1, train=50, components=2)[1]
    assert np.array_equal(first.test, second.test)
    assert np.array_equal(first.test, folds.sampling_of(dataset, spec_for(dataset)).test_rows())
    assert set(first.validation) != set(second.validation)
    assert set(first.test) != set(make(dataset, seed=1)[1].test)


def test_test_labels_do_not_reach_the_fold():
    permuted = replace(DIGITS, y_test=np.random.default_rng(0).permutation(DIGITS.y_test))
    assert content(make(permuted)[0]) == content(make(DIGITS)[0])


def test_test_inputs_reach_preprocessing_only_when_asked():
    other = replace(DIGITS, x_test=DIGITS.x_test // 2)
    for pca_rows, rows in (("train", 900), ("pool", 1200), ("train+test", 1497)):
        (ours, record), (theirs, _) = (make(each, pca_rows=pca_rows) for each in (DIGITS, other))
        assert len(record.preprocessing) == rows
        assert np.array_equal(ours.x_train, theirs.x_train) == (pca_rows != "train+test")


@pytest.mark.parametrize("case", ["covariance", "gram", "iteration", "mixed units"])
def test_scores_equal_scikit_learn(case, monkeypatch):
    dataset = table() if case == "mixed units" else DIGITS
    if case == "iteration":
        monkeypatch.setattr(pca, "DENSE_SIZE", 10)
        monkeypatch.setattr(folds, "_SHARED_RANK", 4)
    fold, record = make(dataset, **({"train": 40} if case == "gram" else {}))
    train, test = (dataset.inputs(rows).astype(float) for rows in (record.train, record.test))
    if case == "mixed units":
        scaler = StandardScaler().fit(train)
        train, test = scaler.transform(train), scaler.transform(test)
    oracle = PCA(3, svd_solver="full").fit(train)
    expected = oracle.transform(test) / oracle.transform(train).std(axis=0)
    np.testing.assert_allclose(fold.x_test, expected, atol=1e-7)


def test_a_fold_does_not_depend_on_earlier_requests(monkeypatch):
    fits = []
    fit = pca.fit_projection
    monkeypatch.setattr(pca, "fit_projection", lambda *given: fits.append(1) or fit(*given))
    maker = FoldMaker(DIGITS)
    for changes in ({"components": 20}, {"shuffle": 1.0}, {"components": 1}):
        maker.make(spec_for(DIGITS, **changes))[0].x_train[:] = 0
    cached = maker.make(spec_for(DIGITS))[0]
    assert len(fits) == 1
    assert content(cached) == content(make(DIGITS)[0])


def test_null_components_and_constant_columns_stay_zero():
    x = np.random.default_rng(0).normal(size=(200, 2))
    dataset = table(x=np.column_stack([x, x.sum(axis=1), np.full(200, 0.1)]))
    scores = make(dataset, components=4)[0].x_test
    assert scores[:, :2].all()
    assert not scores[:, 2:].any()
    assert not make(dataset, components=None)[0].x_test[:, 3].any()
    assert np.abs(make(DIGITS, components=None)[0].x_test).max() < 40


def test_groups_stay_on_one_side():
    groups = np.random.default_rng(1).integers(25, size=200)
    for dataset in (table(groups_train=groups), table(groups_train=np.arange(200) // 10)):
        for seed in range(10):
            record = make(dataset, seed=seed)[1]
            parts = (record.train, record.validation, record.test)
            sides = [set(dataset.groups[rows]) for rows in parts]
            assert sum(map(len, sides)) == len(set.union(*sides))
            assert all(len(set(dataset.labels[rows])) == 3 for rows in parts)
            assert abs(len(record.test) - 60) <= 10
            assert record.shared_groups == 0


def test_copied_rows_shared_groups_and_shifted_rows_are_recorded():
    x_test = DIGITS.x_test.copy()
    x_test[7] = DIGITS.x_train[3]
    dataset = replace(
        DIGITS,
        x_test=x_test,
        x_shift=x_test[:5],
        y_shift=DIGITS.y_test[:5],
        groups_train=np.arange(1200),
        groups_test=np.arange(597) + 1198,
        groups_shift=np.arange(5),
    )
    fold, record = make(dataset)
    assert record.repeated.tolist() == [1207]
    assert record.shared_groups == 2
    assert (len(record.test), len(fold.x_test)) == (597, 602)
    assert folds.shift_rows(dataset).tolist() == list(range(1797, 1802))
    np.testing.assert_allclose(fold.x_test[597], fold.x_test[:597][record.test == 1200][0])


def test_deliberate_faults():
    honest, rows = make(DIGITS)
    shuffled = make(DIGITS, shuffle=0.5)[0]
    assert sorted(shuffled.y_train) == sorted(honest.y_train)
    assert 0.4 < np.mean(shuffled.y_train != honest.y_train) <= 0.5
    for part in ("train", "validation"):
        fold, record = make(DIGITS, leak=part)
        leaked = getattr(record, part)
        assert set(leaked) == set(getattr(rows, part)) | set(rows.test)
        assert np.array_equal(getattr(fold, f"y_{part}"), DIGITS.labels[leaked])


def test_the_published_mnist_protocol(shared, monkeypatch):
    monkeypatch.setenv("QRCAUDIT_DATA", str(shared / "data"))
    published = [0.319297, -0.805644, 0.0631745, -1.43195, -0.070382, -0.599008, -0.602891, 0.41175]
    protocol = {"scaling": "peak", "pca_rows": "pool", "order": "first"}
    signs = tuple(int(np.sign(value)) for value in published)
    spec = FoldSpec("", 0, 0, 10_000, 100, 1000, 8, signs=signs, **protocol)
    fold, record = FoldMaker(load_dataset("mnist")).make(spec)
    np.testing.assert_allclose(6 * fold.x_train[0], published, atol=1e-4)
    assert (record.validation[0], record.test[0]) == (10_000, 60_000)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train": 500}, "has only 200"),
        ({"validation": 2}, "cannot hold the 3 classes"),
        ({"components": 7}, "only 6 columns"),
        ({"train": 4, "components": 5}, "only 4 rows"),
        ({"train_fraction": float("nan")}, "train_fraction"),
        ({"scaling": "peek"}, "Did you mean 'peak'"),
        ({"signs": (1, -1)}, "signs"),
        ({"order": "first", "train": 20}, "class 'b' is not among"),
    ],
)
def test_bad_specs_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        check_fold(table(), spec_for(table(), **changes))


def test_the_forecast_grows_with_the_work():
    spec = spec_for(DIGITS, train=300)
    assert (
        0 < folds.fold_seconds(DIGITS, spec) < folds.fold_seconds(DIGITS, replace(spec, train=900))
    )


def test_a_class_too_small_is_named():
    with pytest.raises(InputError, match=r"class 'b' is too small.*2 row"):
        split_sizes(table((50, 2)))
    with pytest.raises(InputError, match=r"class 'c' is too small.*2 group"):
        split_sizes(table(groups_train=np.arange(200) // 20))
