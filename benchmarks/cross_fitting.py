"""How often the bounds miss under cross-fitting, with tuned models.

    python benchmarks/cross_fitting.py [--rows 150] [--tables 150] [--subjects 30]

Each trial draws a new small table and cross-fits two tuned models on it, as a study does. The truth
is their mean gain on a large fresh sample, over all the tables. With --subjects it is the hardest
case: each subject has one label and a fingerprint of 40 useless features, so the true gain is 0.
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from qrcaudit.classical.catalogue import BASELINES
from qrcaudit.classical.linear import Linear
from qrcaudit.classical.random_features import RandomFourierFeatures
from qrcaudit.core.fitting import Array, Budget, Fold, FoldSpec, Readout
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.folds import check_fold, cross_fitted_sizes
from qrcaudit.readout.search import fit_model
from qrcaudit.stats.bounds import Contrast
from qrcaudit.stats.units import by_unit

FOLDS, REPLICATES, FRESH_ROWS = 5, 5, 300
BUDGET = Budget(4, "accuracy")


def sample(rng: np.random.Generator, rows: int) -> tuple[Array, Array]:
    x = rng.normal(size=(rows, 3))
    return x, (x[:, 0] + 0.8 * x[:, 1] * x[:, 2] + 0.5 * rng.normal(size=rows) > 0).astype(int)


def gains(fold: Fold, labels: Array, seed: int) -> Array:
    """Of tuned random features over a linear model, on each test row."""
    models = (
        (lambda s: RandomFourierFeatures(12, **s, random_state=seed), "random-features"),
        (lambda s: Linear(), "linear"),
    )
    fits = (
        fit_model(fold, m, BASELINES[name].space, BUDGET, Readout(), seed) for m, name in models
    )
    ours, theirs = (fit.arrays["predictions"] == labels for fit in fits)
    return ours.astype(float) - theirs


def trial(rng: np.random.Generator, rows: int) -> tuple[float, float, float]:
    """The bounds on one table, and its models' gain on fresh rows."""
    x, y = sample(rng, rows)
    dataset = Dataset("table", x, y, x[:0], y[:0], ("0", "1"))
    sizes, seed = cross_fitted_sizes(dataset, FOLDS, None, None), int(rng.integers(2**31))
    differences, fresh = np.empty((REPLICATES, rows)), []
    for replicate, part in np.ndindex(REPLICATES, FOLDS):
        spec = FoldSpec("", seed, replicate, *sizes, None, folds=FOLDS, part=part)
        train, validation, test, _ = check_fold(dataset, spec)
        new_x, new_y = sample(rng, FRESH_ROWS)
        seen = (x[train], y[train], x[validation], y[validation])
        fold = Fold(*seen, np.r_[x[test], new_x], dataset.target)
        each = gains(fold, np.r_[y[test], new_y], seed + replicate)
        differences[replicate, test] = each[: len(test)]
        fresh.append(each[len(test) :].mean())
    return *Contrast.of(differences).bounds(0.05), float(np.mean(fresh))


def trial_of_subjects(rng: np.random.Generator, subjects: int) -> tuple[float, float, float]:
    subject = np.arange(8 * subjects) // 8
    prints = rng.normal(size=(subjects, 40))[subject] + 0.1 * rng.normal(size=(len(subject), 40))
    x, y = rng.normal(size=(len(subject), 3)), subject % 2
    dataset = Dataset("table", x, y, x[:0], y[:0], ("0", "1"), groups_train=subject)
    sizes, seed = cross_fitted_sizes(dataset, FOLDS, None, None), int(rng.integers(2**31))
    right = np.empty((2, REPLICATES, len(y)))
    for model, replicate, part in np.ndindex(2, REPLICATES, FOLDS):
        spec = FoldSpec("", seed, replicate, *sizes, None, folds=FOLDS, part=part)
        train, validation, test, _ = check_fold(dataset, spec)
        z = (prints, x)[model]
        fold = Fold(z[train], y[train], z[validation], y[validation], z[test], dataset.target)
        fit = fit_model(fold, lambda s: Linear(), {}, BUDGET, Readout(), seed)
        right[model, replicate, test] = fit.arrays["predictions"] == y[test]
    return *Contrast.of(by_unit(right[0] - right[1], subject)).bounds(0.05), 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=150)
    parser.add_argument("--tables", type=int, default=150)
    parser.add_argument("--subjects", type=int)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    one, size = (trial_of_subjects, options.subjects) if options.subjects else (trial, options.rows)
    with threadpool_limits(1):
        lower, upper, fresh = np.array([one(rng, size) for _ in range(options.tables)]).T
    truth = fresh.mean()
    print(
        f"{options.tables} tables of size {size}, true gain {truth:.3f}. At a nominal 5% "
        f"each, the lower bound missed in {np.mean(lower > truth):.1%} and the upper in "
        f"{np.mean(upper < truth):.1%}."
    )


if __name__ == "__main__":
    main()
