"""The table of engines, and the choice of the cheapest exact one.

The choice depends on the problem alone, so a study computes the same numbers on any machine. The
machine's memory only decides whether to refuse.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from importlib import import_module
from math import ceil, log
from typing import Any

import numpy as np

from qrcaudit.core import machine
from qrcaudit.core.errors import InputError, suggest
from qrcaudit.quantum.parameters import choice
from qrcaudit.quantum.problem import Engine, Estimate, Noise, Problem
from qrcaudit.quantum.qubits.observables import Z

# Each engine's class, and the options that it takes.
ENGINES: dict[str, tuple[str, tuple[str, ...]]] = {
    "product": ("product:Product", ()),
    "statevector": ("statevector:StateVector", ()),
    "diagonalization": ("diagonalization:Diagonalization", ()),
    "free-fermion": ("free_fermion:FreeFermion", ()),
    "heisenberg": ("heisenberg:Heisenberg", ()),
    "light-cone": ("light_cone:LightCone", ()),
    "density-matrix": ("density_matrix:DensityMatrix", ()),
    "trajectories": ("trajectories:Trajectories", ()),
    "mps": ("mps:MatrixProductState", ("bond",)),
    "pauli-propagation": ("pauli_propagation:PauliPropagation", ("weight", "threshold")),
    "mean-field": ("mean_field:MeanField", ("samples",)),
}
NOMINAL_ROWS = 10_000
_MODEST_BYTES = 1e9  # up to here speed alone decides; beyond, four times the memory loses
_SURELY_FITS = 1 << 27


@dataclass(frozen=True, eq=False)
class Choice:
    engine: type[Engine]
    problems: list[Problem]  # without shots if those are to be drawn from distributions
    options: dict[str, Any]
    estimate: Estimate  # summed over the problems, the measurement included
    engine_seconds: float  # for a row of one problem, the measurement excluded
    row_bytes: float  # what one row's result takes on its way to becoming features

    @property
    def rank(self) -> tuple[int, float]:
        memory = min(max(self.estimate.memory / _MODEST_BYTES, 1), 1e300)
        seconds = self.estimate.setup_seconds + NOMINAL_ROWS * self.estimate.row_seconds
        return ceil(log(memory, 4)), seconds


def engine_class(name: str) -> type[Engine]:
    module, attribute = ENGINES[name][0].split(":")
    return getattr(import_module(f"qrcaudit.quantum.ising.engines.{module}"), attribute)


def choose(problems: list[Problem], engine: Any = "auto", options: Any = None) -> Choice:
    """The engine for one circuit at each probe time, or an error that says what would work."""
    choice(engine, "engine", ["auto", *ENGINES])
    options = _checked_options(engine, options)
    best = _best(problems, engine, options)
    if best is None:
        raise InputError(_refusal(problems, engine))
    if best.estimate.memory > _SURELY_FITS and best.estimate.memory > machine.memory_bytes():
        raise InputError(_too_large(best, problems, engine))
    return best


def _checked_options(engine: str, options: Any) -> dict[str, Any]:
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"engine_options must be a dict such as {{'bond': 8}}, not {options!r}.")
    known = ENGINES[engine][1] if engine in ENGINES else ()
    for key in options:
        if key not in known:
            hint = suggest(key, known) if known else "Remove it, or name the engine that takes it."
            raise InputError(f"engine={engine!r} has no option {key!r}. {hint}")
    return dict(options)


def _exact_engines() -> list[type[Engine]]:
    return [kind for kind in map(engine_class, ENGINES) if kind.exact]


def _best(problems: list[Problem], engine: str, options: dict[str, Any]) -> Choice | None:
    kinds = _exact_engines() if engine == "auto" else [engine_class(engine)]
    choices = [found for kind in kinds for found in _choices(kind, problems, options)]
    return min(choices, key=lambda found: found.rank, default=None)


def _forms(kind: type[Engine], problems: list[Problem]) -> list[list[Problem]]:
    """Shots come from distributions, or from the engine itself if it draws them."""
    if problems[0].shots is None:
        return [problems]
    exact = [replace(problem, shots=None) for problem in problems]
    return [exact, problems] if kind.draws_shots else [exact]


def _choices(
    kind: type[Engine], problems: list[Problem], options: dict[str, Any]
) -> Iterator[Choice]:
    for form in _forms(kind, problems):
        if any(map(kind.refusal, form)):
            continue
        parts = [kind.estimate(problem, **options) for problem in form]
        seconds, row_bytes = _measuring(form[0], problems[0].shots or 0)
        combined = max if kind.shares_setup else sum
        estimate = Estimate(
            operations=float(sum(part.operations for part in parts)),
            memory=float(combined([part.memory for part in parts]) + row_bytes),
            row_seconds=sum(part.row_seconds + seconds for part in parts),
            setup_seconds=combined([part.setup_seconds for part in parts]),
        )
        yield Choice(
            kind, form, options, estimate, max(part.row_seconds for part in parts), row_bytes
        )


def _measuring(problem: Problem, shots: int) -> tuple[float, float]:
    """The seconds and bytes that turning a row's result into features takes."""
    if problem.bases is None:
        return 0.0, 16.0 * len(np.asarray(problem.paulis))
    settings = len(problem.bases)
    if problem.shots:
        bits = float(settings * shots * problem.qubits)
        return bits * (2e-9 if problem.noise.in_readout else 5e-10), 3 * bits
    size = 2.0**problem.qubits
    return settings * (5e-9 * size + 1e-9 * shots), 16 * size * (settings + 1)


def _refusal(problems: list[Problem], engine: str) -> str:
    def reason(kind: type[Engine]) -> str:
        return next(filter(None, map(kind.refusal, _forms(kind, problems)[-1]))).rstrip(".")

    if engine != "auto":
        because = reason(engine_class(engine))
        return f"engine={engine!r} cannot run this reservoir: {because}. Try engine='auto'."
    reasons = "; ".join(f"{kind.name}: {reason(kind)}" for kind in _exact_engines())
    return f"No exact engine can run this reservoir ({reasons})."


def _too_large(best: Choice, problems: list[Problem], engine: str) -> str:
    limit, qubits = machine.memory_bytes(), problems[0].qubits

    def fits(count: int, name: str, options: dict[str, Any]) -> bool:
        found = _best([_first_qubits(problem, count) for problem in problems], name, options)
        return found is not None and found.estimate.memory <= limit

    # Forecasts for large systems are slow, so the search grows from below.
    bound = 32
    while bound < qubits and fits(bound, engine, best.options):
        bound *= 2
    sizes = range(1, min(bound, qubits))
    most = bisect_left(sizes, True, key=lambda count: not fits(count, engine, best.options))
    ways = [f"up to {most} qubits"] if most else ["fewer shots or layers, or a shorter time"]
    if engine != "auto" and fits(qubits, "auto", {}):
        ways.append("engine='auto'")
    elif engine == "auto":
        approximate = (name for name in ENGINES if not engine_class(name).exact)
        if name := next((name for name in approximate if fits(qubits, name, {})), None):
            ways.append(f"the approximate engine={name!r}")
    return (
        f"{qubits} qubits need about {machine.show_bytes(best.estimate.memory)} on the "
        f"{best.engine.name} engine, and this machine has {machine.show_bytes(limit)}. "
        f"What would fit: {', or '.join(ways)}."
    )


def _first_qubits(problem: Problem, count: int) -> Problem:
    paulis = problem.paulis
    if paulis is not None:
        inside = paulis[~paulis[:, count:].any(axis=1), :count]
        paulis = inside if len(inside) else Z * np.eye(count, dtype=np.uint8)
    return replace(
        problem,
        couplings=problem.couplings[:count, :count],
        fields=problem.fields[:count],
        longitudinal=problem.longitudinal[:count],
        noise=Noise(*(getattr(problem.noise, rate.name)[:count] for rate in fields(Noise))),
        paulis=paulis,
        bases=None if problem.bases is None else problem.bases[:, :count],
    )
