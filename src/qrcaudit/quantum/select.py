"""The choice of an engine: the named one, or the cheapest exact one.

The choice depends on the problem alone, so a study computes the same numbers on any machine. The
machine's memory only decides whether to refuse.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import ceil, log
from pkgutil import resolve_name
from typing import Any, ClassVar

from qrcaudit.core import machine
from qrcaudit.core.errors import InputError, suggest
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.parameters import choice
from qrcaudit.quantum.rows import SURELY_FITS

NOMINAL_ROWS = 10_000
Kind = type[Engine[Any]]


@dataclass(frozen=True, eq=False)
class Choice:
    chooser: "Chooser"
    engine: Kind
    problems: list[Any]  # without shots if those are to be drawn from distributions
    options: dict[str, Any]
    estimate: Estimate  # summed over the problems, the measurement included
    engine_seconds: float  # for a row of one problem, the measurement excluded
    row_bytes: float  # what one row's result takes on its way to becoming features


class Chooser(ABC):
    """A family's engines. Its problems are dataclasses with `shots` and `first(count)`."""

    package: ClassVar[str]
    engines: ClassVar[dict[str, str]]  # "module:Class" in that package, imported when asked for
    unit: ClassVar[str] = "qubits"  # the problem's attribute that gives its size
    modest_bytes: ClassVar[float] = 1e9  # up to here speed decides; beyond, 4 times as much loses
    rows_in_flight: ClassVar[int] = 1

    @abstractmethod
    def reading(self, kind: Kind, problem: Any, options: dict[str, Any], shots: int) -> Estimate:
        """What it takes to make features of one row's result."""

    def forms(self, kind: Kind, problems: list[Any]) -> list[list[Any]]:
        """Shots come from distributions, or from the engine itself if it draws them."""
        if problems[0].shots is None:
            return [problems]
        exact = [replace(problem, shots=None) for problem in problems]
        return [exact, problems] if kind.draws_shots else [exact]

    def kind(self, name: str) -> Kind:
        return resolve_name(f"{self.package}.{self.engines[name]}")

    def uncoupled(self, problems: list[Any]) -> bool:
        """Whether nothing interacts, which is what every family's product engine asks."""
        return not any(map(self.kind("product").refusal, problems))

    def choose(self, problems: list[Any], engine: Any = "auto", options: Any = None) -> Choice:
        """One engine for all of a reservoir's problems, or an error that says what would work."""
        choice(engine, "engine", ["auto", *self.engines])
        best = self._best(problems, engine, self._checked_options(engine, options))
        if best is None:
            raise InputError(self._refusal(problems, engine))
        if best.estimate.memory > SURELY_FITS and best.estimate.memory > machine.memory_bytes():
            raise InputError(self._too_large(best, problems, engine))
        return best

    def _checked_options(self, engine: str, options: Any) -> dict[str, Any]:
        if not isinstance(options, Mapping | None):
            raise InputError(
                f"engine_options must be a dict such as {{'bond': 8}}, not {options!r}."
            )
        known = () if engine == "auto" else self.kind(engine).takes
        for key in options or ():
            if key not in known:
                hint = (
                    suggest(key, known) if known else "Remove it, or name the engine that takes it."
                )
                raise InputError(f"engine={engine!r} has no option {key!r}. {hint}")
        return dict(options or {})

    def _kinds(self, exact: bool) -> list[Kind]:
        return [kind for kind in map(self.kind, self.engines) if kind.exact == exact]

    def _best(self, problems: list[Any], engine: str, options: dict[str, Any]) -> Choice | None:
        kinds = self._kinds(exact=True) if engine == "auto" else [self.kind(engine)]
        if engine == "auto":
            kinds = next(([kind] for kind in kinds if all(map(kind.preferred, problems))), kinds)
        choices = [found for kind in kinds for found in self._choices(kind, problems, options)]
        return min(choices, key=self._rank, default=None)

    def _rank(self, found: Choice) -> tuple[int, float]:
        memory = min(max(found.estimate.memory / self.modest_bytes, 1), 1e300)
        seconds = found.estimate.setup_seconds + NOMINAL_ROWS * found.estimate.row_seconds
        return ceil(log(memory, 4)), seconds

    def _choices(
        self, kind: Kind, problems: list[Any], options: dict[str, Any]
    ) -> Iterator[Choice]:
        for form in self.forms(kind, problems):
            if any(map(kind.refusal, form)):
                continue
            parts = [kind.estimate(problem, **options) for problem in form]
            reading = self.reading(kind, form[0], options, problems[0].shots or 0)
            combined = max if kind.shares_setup else sum
            in_flight = self.rows_in_flight * reading.memory
            estimate = Estimate(
                operations=float(sum(part.operations + reading.operations for part in parts)),
                memory=float(combined([part.memory for part in parts]) + in_flight),
                row_seconds=sum(part.row_seconds + reading.row_seconds for part in parts),
                setup_seconds=combined([part.setup_seconds for part in parts]),
            )
            slowest = max(part.row_seconds for part in parts)
            yield Choice(self, kind, form, options, estimate, slowest, reading.memory)

    def _refusal(self, problems: list[Any], engine: str) -> str:
        def reason(kind: Kind) -> str:
            return next(filter(None, map(kind.refusal, self.forms(kind, problems)[-1]))).rstrip(".")

        if engine != "auto":
            because = reason(self.kind(engine))
            return f"engine={engine!r} cannot run this reservoir: {because}. Try engine='auto'."
        reasons = "; ".join(f"{kind.name}: {reason(kind)}" for kind in self._kinds(exact=True))
        return f"No exact engine can run this reservoir ({reasons})."

    def _too_large(self, best: Choice, problems: list[Any], engine: str) -> str:
        limit, size = machine.memory_bytes(), getattr(problems[0], self.unit)

        def fits(count: int, name: str, options: dict[str, Any]) -> bool:
            try:
                found = self._best([problem.first(count) for problem in problems], name, options)
            except InputError:  # past another limit than memory
                return False
            return found is not None and found.estimate.memory <= limit

        # Estimates for large systems are slow, so the search grows from below.
        bound = 32
        while bound < size and fits(bound, engine, best.options):
            bound *= 2
        sizes = range(1, min(bound, size))
        most = bisect_left(sizes, True, key=lambda count: not fits(count, engine, best.options))
        ways = [f"up to {most} {self.unit}" if most else "fewer shots or layers, or a shorter time"]
        if engine != "auto" and fits(size, "auto", {}):
            ways.append("engine='auto'")
        elif engine == "auto":
            approximate = (kind.name for kind in self._kinds(exact=False))
            if name := next((name for name in approximate if fits(size, name, {})), None):
                ways.append(f"the approximate engine={name!r}")
        return (
            f"{size} {self.unit} need about {machine.show_bytes(best.estimate.memory)} on the "
            f"{best.engine.name} engine, and this machine has {machine.show_bytes(limit)}. "
            f"What would fit: {', or '.join(ways)}."
        )
