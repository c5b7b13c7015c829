"""The papers' identities in SymPy, each beside a wrong twin that the same check must refuse.

A statement is an expression, or a matrix of them, that must be zero, non-negative or positive.
The right one is proved symbolically. The wrong one must fail that proof, and must also be false
at some point. Matrices are 2×2 with free entries.
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

from qrcaudit.core.errors import require
from qrcaudit.core.keys import stream

_RELATIONS = {"zero": operator.eq, "nonnegative": operator.ge, "positive": operator.gt}
_POINTS = 40


@dataclass(frozen=True)
class Identity:
    name: str
    relation: str  # what each expression must be: "zero", "nonnegative" or "positive"
    right: tuple[str, Any]  # in words, and as an expression
    wrong: tuple[str, Any]


@dataclass(frozen=True)
class Check:
    paper: str
    identity: str
    statement: str
    proved: bool
    wrong_statement: str
    wrong_refuted: bool


@cache
def check_identities() -> tuple[Check, ...]:
    sympy = _sympy()
    papers = {
        "parity-locked": _parity_locked,
        "certified-regimes": _certified_regimes,
        "simulability-aware": _simulability_aware,
    }
    return tuple(
        Check(
            paper,
            each.name,
            each.right[0],
            proved(each.right[1], each.relation),
            each.wrong[0],
            refuted(each.wrong[1], each.relation) and not proved(each.wrong[1], each.relation),
        )
        for paper, identities in papers.items()
        for each in identities(sympy)
    )


def proved(statement: Any, relation: str) -> bool:
    sympy = _sympy()
    simplest = sympy.cancel if relation == "zero" else sympy.factor
    return all(getattr(simplest(entry), f"is_{relation}") for entry in _entries(statement))


def refuted(statement: Any, relation: str) -> bool:
    """Whether it is false at some point with coordinates in (0, 1), which every symbol allows."""
    sympy, random = _sympy(), stream("identities")
    symbols = sorted(statement.free_symbols, key=str)
    for _ in range(_POINTS):
        point = {symbol: sympy.Rational(int(random.integers(1, 97)), 97) for symbol in symbols}
        values = (entry.xreplace(point).evalf(chop=True) for entry in _entries(statement))
        if any(v.is_finite and not _RELATIONS[relation](float(v), 0.0) for v in values):
            return True
    return False


def _sympy() -> ModuleType:
    return require("sympy", "identities", "Checking the papers' identities")


def _entries(statement: Any) -> list[Any]:
    return list(statement) if statement.is_Matrix else [statement]


def _matrix(sympy: ModuleType, name: str, columns: int = 2) -> Any:
    return sympy.Matrix(2, columns, sympy.symbols(f"{name}:{2 * columns}", real=True))


def _parity_locked(sympy: ModuleType) -> Iterator[Identity]:
    a, b, c, d, share, floor = sympy.symbols("a b c d share floor", real=True)
    yield Identity(
        "Gap-error equivalence",
        "zero",
        ("E_c − E_q = A_q − A_c", (1 - b) - (1 - a) - (a - b)),
        ("E_q − E_c = A_q − A_c", (1 - a) - (1 - b) - (a - b)),
    )

    def mean(first: Any, second: Any) -> Any:
        return share * first + (1 - share) * second

    effect = mean(1 - c, 1 - d) - mean(1 - a, 1 - b)
    yield Identity(
        "Loss and accuracy forms of τ",
        "zero",
        ("τ = E[A | e=1] − E[A | e=0]", effect - (mean(a, b) - mean(c, d))),
        ("τ = E[A | e=0] − E[A | e=1]", effect - (mean(c, d) - mean(a, b))),
    )
    tiers = [floor + slack for slack in sympy.symbols("mid hard", nonnegative=True)]
    branches = sympy.Matrix([value for value, _ in sympy.Min(*tiers).rewrite(sympy.Piecewise).args])
    yield Identity(
        "Lower-bound transfer",
        "nonnegative",
        ("both tiers ≥ γ gives Δ_rob ≥ γ", branches - sympy.ones(2, 1) * floor),
        ("Δ_rob ≥ the mean of the tiers", sympy.Min(*tiers) - sum(tiers) / 2),
    )
    size, lead = sympy.symbols("size lead", positive=True)

    def dominance(dynamics: Any) -> Any:
        return sympy.Matrix([(dynamics + lead) / dynamics - 1, (1 + lead) * dynamics - dynamics])

    yield Identity(
        "Dominance under the guard",
        "positive",
        ("for ΔA_dyn > 0, ρ > 1 exactly if ΔA_obs > ΔA_dyn", dominance(size)),
        ("the same for ΔA_dyn < 0", dominance(-size)),
    )


def _certified_regimes(sympy: ModuleType) -> Iterator[Identity]:
    z, t = _matrix(sympy, "z"), _matrix(sympy, "t")
    w, y, error = (_matrix(sympy, name, 1) for name in "wye")

    def loss(residual: Any) -> Any:
        return residual.dot(residual)

    def metric(transport: Any) -> Any:
        inverse = transport.adjugate() / transport.det()
        return inverse.T * inverse

    ours, v = z * t, t * w
    yield Identity(
        "Transport",
        "zero",
        ("Z_q W = Z_c T W", ours * w - z * v),
        ("Z_q W = Z_c Tᵀ W", ours * w - z * t.T * w),
    )
    yield Identity(
        "Data-fit equivalence",
        "zero",
        ("V = T W fits as well as W", loss(y - ours * w) - loss(y - z * v)),
        ("V = W fits as well as W", loss(y - ours * w) - loss(y - z * w)),
    )
    yield Identity(
        "Transported ridge metric",
        "zero",
        ("‖W‖² = tr(Vᵀ G V) with G = T⁻ᵀ T⁻¹", loss(w) - v.dot(metric(t) * v)),
        ("the same with G = I", loss(w) - loss(v)),
    )
    s = sympy.Symbol("s", real=True)
    rotation = sympy.Matrix([[1 - s**2, -2 * s], [2 * s, 1 - s**2]]) / (1 + s**2)
    yield Identity(
        "Orthogonal special case",
        "zero",
        ("G = I for a rotation T", metric(rotation) - sympy.eye(2)),
        ("G = I for a shear T", metric(sympy.Matrix([[1, s], [0, 1]])) - sympy.eye(2)),
    )
    slack = loss(error) * loss(w) - error.dot(w) ** 2
    yield Identity(
        "Residual bound",
        "nonnegative",
        ("‖E W‖ ≤ ‖E‖ ‖W‖ for E = Z_q − Z_c T", slack),
        ("‖E W‖ ≥ ‖E‖ ‖W‖", -slack),
    )


def _simulability_aware(sympy: ModuleType) -> Iterator[Identity]:
    z, w, y = _matrix(sympy, "z"), _matrix(sympy, "w", 1), _matrix(sympy, "y", 1)
    n, strength, alpha, runs, radius = sympy.symbols("n strength alpha R radius", positive=True)
    objective = (z * w - y).dot(z * w - y) / n + strength * w.dot(w)
    gradient = sympy.Matrix([objective]).jacobian(w).T
    hessian = gradient.jacobian(w)

    def stationarity(shift: Any) -> Any:
        # The gradient is affine in W, so it can be multiplied through by the determinant.
        normal = z.T * z + shift * sympy.eye(2)
        at_zero = gradient.xreplace(dict.fromkeys(w, 0))
        return (hessian * normal.adjugate() * z.T * y + normal.det() * at_zero).expand()

    yield Identity(
        "Ridge closed form",
        "zero",
        ("the gradient is zero at (ZᵀZ + nλI)⁻¹ ZᵀY", stationarity(n * strength)),
        ("it is zero at (ZᵀZ + λI)⁻¹ ZᵀY", stationarity(strength)),
    )
    curvature = w.dot(hessian * w) - 2 * (z * w).dot(z * w) / n
    yield Identity(
        "Strong convexity",
        "zero",
        ("wᵀHw = 2‖Zw‖²/n + 2λ‖w‖²", curvature - 2 * strength * w.dot(w)),
        ("wᵀHw = 2‖Zw‖²/n + λ‖w‖²", curvature - strength * w.dot(w)),
    )

    def tail(square: Any, extent: int = 1) -> Any:
        return 2 * sympy.exp(-2 * runs * square / extent**2)

    yield Identity(
        "Published radius",
        "zero",
        ("2 exp(−2Rε²) = α at ε² = ln(2/α)/2R", tail(sympy.log(2 / alpha) / (2 * runs)) - alpha),
        ("the same at ε² = ln(1/α)/2R", tail(sympy.log(1 / alpha) / (2 * runs)) - alpha),
    )
    yield Identity(
        "Hoeffding's tail on [−1, 1]",
        "zero",
        ("it is 2 exp(−Rε²/2)", tail(radius**2, 2) - 2 * sympy.exp(-runs * radius**2 / 2)),
        ("it is 2 exp(−2Rε²), as the paper states", tail(radius**2, 2) - tail(radius**2)),
    )
    reference, margin = sympy.symbols("reference margin", real=True)
    slack, growth = sympy.symbols("slack growth", nonnegative=True)
    failing = reference + margin - slack
    yield Identity(
        "Failure-region monotonicity",
        "nonnegative",
        ("a failure at ε is one at any larger ε", reference + margin + growth - failing),
        ("it is one at any smaller ε", reference + margin - growth - failing),
    )
    first, second, step = sympy.symbols("first second step", positive=True)

    def improvements(*weights: Any) -> Any:
        """The rise in utility when no aim worsens, and each in turn improves strictly."""
        weak = sympy.Matrix(sympy.symbols("weak:3", nonnegative=True))
        return sympy.Matrix([weak.dot(weights) + weight * step for weight in weights])

    yield Identity(
        "Scalarized optimum is efficient",
        "positive",
        ("a dominating point has more utility", improvements(1, first, second)),
        ("the same with λ₂ < 0", improvements(1, first, -second)),
    )
