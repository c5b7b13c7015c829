import json

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression, Ridge

from qrcaudit.readout.design import Design
from qrcaudit.readout.ridge import STRENGTHS, ridge_diagnostics, ridge_path
from qrcaudit.readout.softmax import softmax_path
from qrcaudit.targets import calibration
from qrcaudit.targets.classes import Classes


def problem(rows=200, width=12, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, 4))
    logits = x @ rng.standard_normal((4, classes)) + np.arange(classes) / 2
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return np.tanh(0.5 * x @ rng.standard_normal((4, width)) + 0.3), labels


def alignment(z, labels):
    centre = np.eye(len(z)) - 1 / len(z)
    kernel, target = centre @ z @ z.T @ centre, centre @ (labels[:, None] == labels) @ centre
    return np.sum(kernel * target) / np.linalg.norm(kernel) / np.linalg.norm(target)


@pytest.mark.parametrize(("rows", "width", "classes"), [(200, 12, 3), (200, 12, 2), (30, 70, 4)])
def test_ridge_matches_scikit_learn(rows, width, classes):
    features, labels = problem(rows, width, classes)
    design = Design(features, labels, Classes(classes))
    z = (features - features.mean(axis=0)) / features.std(axis=0)
    strengths = [1.0, 1e-3, 1e-6]
    for strength, weights, intercept in zip(strengths, *ridge_path(design, strengths), strict=True):
        oracle = Ridge(alpha=rows * strength, solver="svd").fit(z, np.eye(classes)[labels])
        np.testing.assert_allclose(weights, oracle.coef_, atol=1e-7)
        np.testing.assert_allclose(intercept, oracle.intercept_, atol=1e-7)


@pytest.mark.parametrize("path", [ridge_path, softmax_path])
def test_constant_and_round_off_columns_change_nothing(path):
    features, labels = problem()
    junk = np.c_[np.zeros(200), np.full(200, 1e9 / 3), 1e-16 * labels, 0.7 + 1e-15 * labels]
    clean = path(Design(features, labels, Classes(3)), [1e-4])[0]
    padded = path(Design(np.c_[features, junk], labels, Classes(3)), [1e-4])[0]
    np.testing.assert_allclose(padded[..., :12], clean, atol=1e-3)
    np.testing.assert_allclose(padded[..., 12:], 0, atol=1e-9)


def test_units_do_not_decide_which_columns_count():
    features, labels = problem(width=2)
    expected = Design(features, labels, Classes(3)).z
    for units in ([1e9, 1e-6], [1e-20, 1e-20]):
        np.testing.assert_allclose(
            Design(features * units, labels, Classes(3)).z, expected, atol=1e-12
        )


@pytest.mark.parametrize(("rows", "width", "classes"), [(400, 12, 4), (400, 12, 2), (40, 60, 3)])
def test_softmax_matches_scikit_learn(rows, width, classes):
    features, labels = problem(rows, width, classes)
    design = Design(features, labels, Classes(classes))
    strengths = [1e-2, 1e-4]
    path = softmax_path(design, strengths)
    for strength, weights, intercept in zip(strengths, *path, strict=True):
        # For two classes it fits the difference of the two weight vectors.
        inverse = (2 if classes == 2 else 1) / (2 * rows * strength)
        oracle = LogisticRegression(C=inverse, solver="newton-cg", tol=1e-10).fit(design.z, labels)
        ours = softmax(design.z @ weights.T + intercept, axis=1)
        np.testing.assert_allclose(ours, oracle.predict_proba(design.z), atol=5e-3)


def test_diagnostics_match_the_dense_hessian():
    features, labels = problem()
    design = Design(features, labels, Classes(3))
    report = ridge_diagnostics(design, 0.02)
    assert (report["rank"], report["singular_at_zero"]) == (12, False)
    assert {0.0, 0.02} < {point["strength"] for point in report["path"]}
    for point in report["path"]:
        hessian = 2 * (design.z.T @ design.z / 200 + point["strength"] * np.eye(12))
        assert point["least_eigenvalue"] == pytest.approx(np.linalg.eigvalsh(hessian)[0])
        assert point["condition"] == pytest.approx(np.linalg.cond(hessian))
        assert point["stationary"] and point["tolerance"] < 1e-6


@pytest.mark.parametrize("kind", ["repeated", "wide", "constant", "nearly-linear"])
def test_a_singular_design_is_reported_and_still_solved(kind):
    features, labels = problem(30, 70) if kind == "wide" else problem()
    features = {
        "repeated": np.c_[features, features[:, 0]],
        "wide": features,
        "constant": np.ones_like(features),
        "nearly-linear": np.cos(1e-3 * features[:, :3] @ features[:3] + features[3]),
    }[kind]
    report = ridge_diagnostics(Design(features, labels, Classes(3)), STRENGTHS[4])
    json.dumps(report, allow_nan=False)
    at_zero, *others = report["path"]
    assert report["singular_at_zero"] and report["rank"] < features.shape[1]
    assert (at_zero["least_eigenvalue"], at_zero["condition"]) == (0, None)
    assert all(point["least_eigenvalue"] > 0 for point in others)
    assert all(point["stationary"] for point in report["path"])


def test_a_wrong_solution_is_not_stationary():
    design = Design(*problem(), Classes(3))
    values, vectors = design.spectrum
    design.spectrum = (1.001 * values, vectors)
    assert not any(point["stationary"] for point in ridge_diagnostics(design, 1e-3)["path"])


def test_greedy_selection_matches_brute_force():
    features, labels = problem(rows=80)
    z = Design(features, labels, Classes(3)).z
    chosen = []
    for _ in range(5):
        free = [column for column in range(12) if column not in chosen]
        chosen.append(max(free, key=lambda column: alignment(z[:, [*chosen, column]], labels)))
    design = Design(np.c_[features, np.ones(80)], labels, Classes(3), keep=5)
    assert design.kept.tolist() == chosen
    assert design.alignment() == pytest.approx(alignment(z[:, chosen], labels))
    assert Design(np.c_[np.ones(80), features], labels, Classes(3), keep=99).kept[-1] == 0


@pytest.mark.parametrize("scale", [1e-6, 1.0, 300.0])
def test_the_temperature_minimises_log_loss(scale):
    rng = np.random.default_rng(1)
    logits = 2 * rng.standard_normal((3000, 5))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    best = minimize_scalar(
        lambda beta: -log_softmax(beta * logits, axis=1)[np.arange(3000), labels].mean(),
        bounds=(0.1, 10),
    )
    assert scale * calibration.inverse_temperature(scale * logits, labels) == pytest.approx(
        best.x, rel=0.01
    )


def test_perfect_and_useless_scores_get_moderate_probabilities():
    labels = np.arange(100) % 2
    scores = np.eye(2)[labels]
    sure = calibration.probabilities(scores, calibration.inverse_temperature(scores, labels))
    assert sure[0, 0] == pytest.approx(100.5 / 101, abs=1e-4)
    wrong = calibration.probabilities(scores, calibration.inverse_temperature(scores, 1 - labels))
    assert 0.5 < wrong[0, 0] < 0.51
