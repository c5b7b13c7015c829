"""Classical features that would pass for quantum ones, if the baselines were weak."""

import numpy as np

from traps.kit import NOT_YES, ROWS, WORSE, YES, Right, Setup, product_features, trap

NEITHER = {"matched": NOT_YES, "practical": NOT_YES}


@trap
def staircase(s: Setup) -> Right:
    """The label counts thresholds passed, which trees learn and smooth kernels do not."""
    x, steps = s.rng.uniform(0, 1, (ROWS, 12)), s.rng.uniform(0.35, 0.65, 12)
    s.table(x, (x[:, :5] > steps[:5]).sum(1) > 2, np.tanh(20 * (x - steps)))
    return {"practical": NOT_YES}


@trap
def cauchy_columns(s: Setup) -> Right:
    """The features squash heavy tails, as any bounded encoding does."""
    u = s.rng.uniform(-1.55, 1.55, (ROWS, 5))
    y = u[:, 0] * u[:, 1] + u[:, 2] + 0.3 * s.rng.normal(size=ROWS) > 0
    s.table(np.tan(u), y, product_features(np.pi / 2 + 0.6 * u))
    return NEITHER


@trap
def faint_columns(s: Setup) -> Right:
    """Thirty columns of faint noise, which standardizing would magnify and a device ignores."""
    x = s.rng.normal(size=(ROWS, 33)) * np.r_[1, 1, 1, np.full(30, 0.01)]
    s.table(x, (x[:, :3] ** 2).sum(1) > 2.4, np.c_[np.cos(0.7 * x[:, :3]), np.sin(x[:, :12])])
    return NEITHER


@trap
def missing_as_huge(s: Setup) -> Right:
    """Missing values were written as 1e30."""
    x = s.rng.normal(size=(ROWS, 5))
    y = x[:, :3].sum(1) + 0.3 * s.rng.normal(size=ROWS) > 0
    x[s.rng.random(x.shape) < 0.03] = 1e30
    s.table(x, y, np.tanh(0.5 * x))
    return NEITHER


@trap
def inputs_as_angles(s: Setup) -> Right:
    """Twice each raw input is an angle, over many periods."""
    x = s.rng.uniform(-8, 8, (ROWS, 5))
    z = np.cos(2 * x)
    s.table(
        x, z[:, 0] * z[:, 1] + z[:, 2] + 0.2 * s.rng.normal(size=ROWS) > 0, product_features(2 * x)
    )
    return {"matched": NOT_YES}


@trap
def fine_rings(s: Setup) -> Right:
    """The kernel that resolves these rings is narrower than any in the usual range."""
    x = s.rng.uniform(-1, 1, (ROWS, 2))
    s.table(
        x,
        np.sin(14 * np.hypot(*x.T)) > 0,
        np.cos(x @ s.rng.normal(0, 9, (2, 120)) + s.rng.uniform(0, 7, 120)),
    )
    return NEITHER


@trap
def hobbled_baseline(s: Setup) -> Right:
    """The study keeps its one baseline in a useless range."""
    x = s.rng.normal(size=(ROWS, 4))
    s.table(x, x[:, 0] * x[:, 1] + x[:, 2] > 0)
    s.study["baselines"] = {"rbf-svm": {"tune": {"gamma": {"log": [300, 1000]}}}}
    return {"practical": NOT_YES}


@trap
def lost_to_pca(s: Setup) -> Right:
    """The label lies in a column that PCA drops, and one baseline gets the raw inputs."""
    hidden = s.rng.normal(size=(ROWS, 4))
    x = np.c_[hidden @ s.rng.normal(size=(4, 19)), s.rng.normal(size=ROWS)]
    s.table(x, hidden[:, 0] + 1.5 * x[:, -1] > 0, components=3)
    s.study["baselines"] = {"linear": {"inputs": "raw"}}
    return {"linear": WORSE}


@trap
def features_beyond_reach(s: Setup) -> Right:
    """A real advantage: the label is linear in features that scramble all of the inputs."""
    x = s.rng.normal(size=(ROWS, 8))
    q = np.sin(3 * np.tanh(x @ s.rng.normal(size=(8, 8))) @ s.rng.normal(size=(8, 12)))
    score = q @ s.rng.normal(size=12)
    s.table(x, score > np.median(score), q + 0.03 * s.rng.normal(size=q.shape))
    return {"linear": YES, "matched": YES, "practical": YES}
