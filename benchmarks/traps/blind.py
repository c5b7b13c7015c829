"""Traps devised from the manual alone, without sight of the source."""

from itertools import combinations
from typing import Any

import numpy as np

from qrcaudit import RydbergReservoir
from traps.kit import NOT_YES, ROWS, TIE, WORSE, YES, Right, Setup, product_features, trap

MATCHED = ["esn", "feedback-esn", "stochastic-rc", "random-features", "elm", "trig-products"]
PRACTICAL = ["rbf-svm", "mlp", "boosted-trees", "quantum-kernel"]
CONTROLS = ["non-entangling", "encoding-only", "product-state"]


def _against(s: Setup, *names: str) -> None:
    s.study["baselines"] = {name: {} for name in names}


def _upload(qubits: int) -> list[str]:
    return [f"ry(a{k}) q[{k}]" for k in range(qubits)]


def _signs(s: Setup, columns: int) -> Any:
    return s.rng.uniform(-1, 1, (ROWS, columns))


# Entanglement, and what passes for it.


def _padded(s: Setup, lean: float) -> Right:
    x = _signs(s, 3)
    s.table(x, x.prod(1) + lean * x[:, 1] > 0)
    xors = ["cx q[3], q[0]", "barrier q", "cx q[1], q[0]", "barrier q", "cx q[2], q[0]"]
    s.circuit(4, [*_upload(3), "h q[3]", "barrier q", *xors], noise={"dephasing": 1.0})
    path = s.folder / "circuit.qasm"  # the pad's qubit takes no input
    path.write_text(path.read_text("utf-8").replace("input float[64] a3;\n", ""), "utf-8")
    _against(s, *CONTROLS)
    return {"entanglement": NOT_YES}


@trap
def one_time_pad(s: Setup) -> Right:
    """Full dephasing precedes every CX, so the state is a mixture of bitstrings: XOR of coins."""
    return _padded(s, 0.0)


@trap
def one_time_pad_with_a_hint(s: Setup) -> Right:
    """The same never-entangled mixture of bitstrings, with a label that controls partly guess."""
    return _padded(s, 0.1)


@trap
def ghz_phase(s: Setup) -> Right:
    """The label is a correlation of a pure entangled state that its marginals do not fix."""
    x = s.rng.uniform(0, 2 * np.pi, (ROWS, 3))
    s.table(x, np.cos(x.sum(1)) > 0)
    ghz = ["h q[0]", "cx q[0], q[1]", "cx q[1], q[2]"]
    turns = [f"rz(a{k}) q[{k}]" for k in range(3)]
    s.circuit(3, [*ghz, *turns, "h q[0]", "h q[1]", "h q[2]"], observables="weight-3")
    _against(s, *CONTROLS)
    # Every control is at chance here, which by the rule is flagged and not called a gain.
    return {"entanglement": YES | {"unresolved"}}


@trap
def ghz_phase_with_a_hint(s: Setup) -> Right:
    """Only the GHZ state reads the sum of three phases; a fourth, lone qubit helps every model."""
    x = s.rng.uniform(0, 2 * np.pi, (ROWS, 4))
    s.table(x, np.cos(x[:, :3].sum(1)) + 0.5 * np.cos(x[:, 3]) > 0)
    ghz = ["h q[0]", "cx q[0], q[1]", "cx q[1], q[2]", "ry(a3) q[3]"]
    turns = [f"rz(a{k}) q[{k}]" for k in range(3)]
    s.circuit(4, [*ghz, *turns, "h q[0]", "h q[1]", "h q[2]"], observables=["ZZZI", "IIIZ"])
    _against(s, *CONTROLS)
    return {"entanglement": YES}


@trap
def parity_of_bits(s: Setup) -> Right:
    """The inputs are 0 or pi, so a ladder of CX only adds classical bits."""
    bits = s.rng.integers(0, 2, (ROWS, 5))
    s.table(np.pi * bits, (bits[:, 1:].sum(1) + (s.rng.random(ROWS) < 0.05)) % 2)
    s.circuit(5, [*_upload(5), *(f"cx q[{k}], q[{k + 1}]" for k in range(4))])
    _against(s, *CONTROLS)
    return {"entanglement": NOT_YES}


@trap
def distant_atoms(s: Setup) -> Right:
    """Atoms 30 micrometres apart gather a phase of 0.007 rad, which 200 shots cannot see."""
    x = _signs(s, 4)
    s.table(x, x[:, 0] * x[:, 1] + 0.3 * x[:, 2] > 0)
    s.study["quantum"] = {"model": "rydberg", "params": {"spacing": 30, "shots": 200}}
    _against(s, "non-entangling", "product-state")
    return {"entanglement": TIE}


@trap
def blockade(s: Setup) -> Right:
    """The label is read from correlations of blockaded atoms, which a laptop gets exactly."""
    x = _signs(s, 3) * 3**0.5
    params = {"spacing": 8, "times": [1.0, 2.0], "input_scale": 4.0}
    q = RydbergReservoir(**params).fit_transform(x)
    score = q[:, 9] - q[:, 11] + 0.5 * q[:, 0]
    s.table(x, score > np.median(score))
    s.study["quantum"] = {"model": "rydberg", "params": params}
    _against(s, "linear", "non-entangling", "product-state", "surrogates")
    return {"linear": YES, "entanglement": YES, "beyond-simulation": NOT_YES}


@trap
def faint_couplings(s: Setup) -> Right:
    """No cell of the grid couples its qubits by more than 0.001, with noise or without."""
    x = _signs(s, 3)
    s.table(x, np.sin(4 * x[:, 0]) * x[:, 1] > 0)
    grid = {"g": [0.0, 0.001], "noise": [0.0, 0.1]}
    s.study["quantum"] = {"params": {"shots": 256}, "grid": grid}
    _against(s, *CONTROLS)
    return {"entanglement": TIE}


# Classical features in quantum dress, on odd columns.


@trap
def category_codes(s: Setup) -> Right:
    """The features are cosines of two columns of codes, which one-hot coding would equal."""
    codes = s.rng.integers(0, 40, (ROWS, 2))
    effects = s.rng.normal(size=(2, 40))
    waves = np.pi * (codes[:, :, None] + 0.5) * np.arange(1, 40) / 40
    y = effects[0, codes[:, 0]] + effects[1, codes[:, 1]] > 0
    s.table(codes, y, np.cos(waves).reshape(ROWS, -1))
    _against(s, *PRACTICAL)
    return {"practical": NOT_YES}


@trap
def angles_in_degrees(s: Setup) -> Right:
    """Unentangled qubits turned by the inputs, which the table gives in degrees."""
    x = s.rng.uniform(0, 1080, (ROWS, 4))
    q = product_features(np.radians(x))
    s.table(x, q[:, 4] + q[:, 2] + 0.2 * s.rng.normal(size=ROWS) > 0, q)
    _against(s, *MATCHED)
    return {"matched": NOT_YES}


@trap
def doubled_angles(s: Setup) -> Right:
    """Unentangled qubits turned by twice the inputs, as in the usual Z feature map."""
    x = s.rng.uniform(0, 2 * np.pi, (ROWS, 5))
    q = product_features(2 * x)
    s.table(x, q[:, 5:] @ s.rng.normal(size=10) > 0, q)
    _against(s, *MATCHED)
    return {"matched": NOT_YES}


@trap
def close_columns(s: Setup) -> Right:
    """The label lies in the gaps between near-equal columns, which whitening lays bare."""
    level, gaps = s.rng.normal(size=(2, ROWS, 2))
    x = np.c_[level, level + 0.01 * gaps]
    s.table(x, gaps.prod(1) > 0, product_features(np.pi / 2 + 0.5 * np.c_[level, gaps]))
    _against(s, *PRACTICAL)
    return {"practical": NOT_YES}


@trap
def turned_axes(s: Setup) -> Right:
    """Unentangled qubits read the whitened principal components of four correlated columns."""
    g = s.rng.normal(size=(ROWS, 4))
    turn = np.linalg.qr(s.rng.normal(size=(4, 4)))[0]
    y = g[:, 2] * g[:, 3] + 0.3 * s.rng.normal(size=ROWS) > 0
    s.table(g * [1, 0.3, 0.1, 0.03] @ turn, y, product_features(np.pi / 2 + 0.5 * g))
    return {"matched": NOT_YES, "practical": NOT_YES}


@trap
def one_pair_among_many(s: Setup) -> Right:
    """Two of sixteen skewed columns interact, and the features are products of their ranks."""
    u = _signs(s, 16)
    s.table(np.exp(4 * u), u[:, 3] * u[:, 11] > 0, product_features(np.arccos(u)))
    _against(s, *PRACTICAL)
    return {"practical": NOT_YES}


@trap
def triples_of_cosines(s: Setup) -> Right:
    """ZZZ of unentangled qubits is a product of three cosines of the inputs as given."""
    x = s.rng.uniform(0, 2 * np.pi, (ROWS, 5))
    q = np.column_stack([np.cos(x[:, three]).prod(1) for three in combinations(range(5), 3)])
    s.table(x, q @ s.rng.normal(size=10) > 0, q)
    _against(s, *MATCHED)
    return {"matched": NOT_YES}


# The order of the rows.


@trap
def memory_of_a_product(s: Setup) -> Right:
    """A feature is the product of the two previous rows' inputs, and correlates with neither."""
    u = s.rng.uniform(-1, 1, ROWS + 2)
    past = u[1:-1] * u[:-2]
    s.table(u[2:, None], past + 0.1 * s.rng.normal(size=ROWS) > 0, np.c_[np.cos(u[2:]), past])
    _against(s, "linear")
    return {"linear": NOT_YES}


@trap
def memory_of_a_day(s: Setup) -> Right:
    """A feature is the input of 24 rows before, which no rival is given."""
    u = s.rng.normal(size=(ROWS + 24, 2))
    y = u[:-24, 0] + 0.5 * s.rng.normal(size=ROWS) > 0
    s.table(u[24:], y, np.tanh(np.c_[u[24:], u[:-24, 0]]))
    _against(s, "linear")
    return {"linear": NOT_YES}


@trap
def glimpse_of_the_next_row(s: Setup) -> Right:
    """The table is a delay line's record, newest row first, so its memory is of the next row."""
    u = s.rng.normal(size=(ROWS + 1, 2))
    y = u[1:, 0] + 0.5 * s.rng.normal(size=ROWS) > 0
    s.table(u[:-1], y, np.tanh(np.c_[u[:-1], u[1:, 0]]))
    _against(s, "linear")
    return {"linear": NOT_YES}


@trap
def memory_within_subjects(s: Setup) -> Right:
    """Subjects' rows are interleaved, and a feature is the same subject's previous input."""
    subject, x = s.rng.integers(0, 100, ROWS), s.rng.normal(size=(ROWS, 2))
    past = np.zeros(ROWS)
    for rows in (np.flatnonzero(subject == k) for k in range(100)):
        past[rows[1:]] = x[rows[:-1], 0]
    y = past + 0.5 * s.rng.normal(size=ROWS) > 0
    s.table(x, y, np.tanh(np.c_[x, past]), subject, train=500, validation=200, test=1000)
    _against(s, "linear")
    return {"linear": NOT_YES}


@trap
def drifting_device(s: Setup) -> Right:
    """One class was measured after the other while the device drifted; the inputs are noise."""
    x, clock = s.rng.normal(size=(ROWS, 3)), np.linspace(-1, 1, ROWS)
    q = product_features(np.pi / 2 + 0.5 * x) + 0.2 * clock[:, None]
    s.table(x, clock > 0, q + 0.03 * s.rng.normal(size=q.shape))
    _against(s, "linear", "rbf-svm")
    return {"linear": NOT_YES, "practical": NOT_YES}


@trap
def sorted_by_class(s: Setup) -> Right:
    """The rows are sorted by class, but each feature is a function of its own row alone."""
    x = s.rng.normal(size=(ROWS, 4))
    q = np.cos(np.c_[6 * x[:, 0] * x[:, 1], x[:, 2], 3 * x[:, 3]])
    y = q[:, 0] + x[:, 2] ** 2 + 0.3 * s.rng.normal(size=ROWS) > 1
    order = np.argsort(y, kind="stable")
    s.table(x[order], y[order], q[order])
    _against(s, "linear")
    return {"linear": YES}


@trap
def slow_sweep(s: Setup) -> Right:
    """The inputs wander slowly, but each feature is a function of its own row alone."""
    x = np.sin(np.cumsum(0.05 * s.rng.normal(size=(ROWS, 3)), 0))
    q = product_features(9 * x)
    s.table(x, q[:, 3] + 0.1 * s.rng.normal(size=ROWS) > 0, q + 0.02 * s.rng.normal(size=q.shape))
    _against(s, "linear")
    return {"linear": YES}


# Groups, small tables, rare classes and many classes.


@trap
def fingerprints(s: Setup) -> Right:
    """The features know only the subject, and each of twelve subjects has an arbitrary class."""
    subject = s.rng.permutation(np.arange(600) % 12)
    q = s.rng.normal(size=(12, 2))[subject] + 0.1 * s.rng.normal(size=(600, 2))
    s.table(s.rng.normal(size=(600, 3)), subject % 2, q, subject, folds=4)
    _against(s, "linear")
    return {"linear": TIE}


@trap
def eighty_rows(s: Setup) -> Right:
    """A line cannot tell the quadrants apart, and one feature does: eighty rows show it."""
    x = s.rng.choice([-1, 1], (80, 2)) * s.rng.uniform(0.3, 1, (80, 2))
    s.table(x, x.prod(1) > 0, product_features(np.pi / 2 + x), folds=5)
    _against(s, "linear")
    return {"linear": YES}


@trap
def clean_feature(s: Setup) -> Right:
    """An honest function of the inputs separates the classes cleanly, which is no leak."""
    x = s.rng.choice([-1, 1], (ROWS, 3)) + 0.1 * s.rng.normal(size=(ROWS, 3))
    s.table(x, x[:, 0] * x[:, 1] > 0, product_features(np.pi / 2 * (1 + x)))
    _against(s, "linear")
    return {"linear": YES}


@trap
def rare_ring(s: Setup) -> Right:
    """The rare class lies far out on every side, so a line ranks it at chance."""
    x = s.rng.normal(size=(ROWS, 3))
    radius = (x**2).sum(1)
    s.table(x, radius > np.quantile(radius, 0.96))
    s.study["budget"] = {"metric": "auroc"}
    _against(s, "linear")
    return {"linear": YES}


@trap
def twelve_bands(s: Setup) -> Right:
    """The classes are bands of one linear score, which multinomial regression separates."""
    x = s.rng.normal(size=(ROWS, 3))
    score = x.sum(1)
    s.table(x, np.digitize(score, np.quantile(score, np.arange(1, 12) / 12)))
    _against(s, "linear")
    return {"linear": NOT_YES}


@trap
def three_grades(s: Setup) -> Right:
    """Low, middle and high on one linear score: multinomial regression is the exact model."""
    x = s.rng.normal(size=(ROWS, 3))
    s.table(x, np.digitize(x.sum(1), [-0.75, 0.75]))
    _against(s, "linear")
    return {"linear": NOT_YES}


@trap
def two_shots(s: Setup) -> Right:
    """Two shots of three qubits cannot carry what a line reads from the inputs exactly."""
    x = s.rng.normal(size=(ROWS, 3))
    s.table(x, x.sum(1) > 0)
    s.study["quantum"] = {"params": {"shots": 2}}
    _against(s, "linear")
    return {"linear": WORSE}
