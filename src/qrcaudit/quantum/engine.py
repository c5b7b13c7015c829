"""The interface of every family's engines. A family defines its problem, and a row's inputs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from threading import Lock
from typing import Any, ClassVar, Generic, TypeVar

from qrcaudit.core.fitting import Array

P = TypeVar("P")


@dataclass(frozen=True)
class Estimate:
    """An engine's estimate for a problem, on one thread. It allocates nothing large."""

    operations: float  # counted floating-point operations per row, set-up excluded
    memory: float  # peak working bytes, whatever the number of rows
    row_seconds: float
    setup_seconds: float = 0.0


class Engine(ABC, Generic[P]):
    """A simulation method. The constructor does the work that all rows share.

    The row methods may be called from several threads at once, on blocks of rows, and a row's
    result does not depend on the block that it is in.
    """

    name: ClassVar[str]
    exact: ClassVar[bool] = True
    takes: ClassVar[tuple[str, ...]] = ()  # the names of its options
    # An engine that sets this implements `sample`; the others' shots come from `probabilities`.
    draws_shots: ClassVar[bool] = False
    # Whether problems that differ only in their time pay for the set-up once.
    shares_setup: ClassVar[bool] = False
    # An engine that sets this keeps its largest `truncation_error` over the rows seen so far.
    measures_error: ClassVar[bool] = False
    truncation_error: float | None = None
    # Set by an engine whose operations a row are known exactly only once it is built.
    operations: float | None = None

    def __init__(self, problem: P, **options: Any) -> None:
        self.problem = problem

    @classmethod
    @abstractmethod
    def refusal(cls, problem: P) -> str | None:
        """Why the method cannot solve this problem, or None if it can."""

    @classmethod
    @abstractmethod
    def estimate(cls, problem: P, **options: Any) -> Estimate: ...

    @classmethod
    def preferred(cls, problem: P) -> bool:
        """Whether engine="auto" takes it without comparing estimates. The first listed wins."""
        return False

    def expectations(self, inputs: Array) -> Array:
        """The values of `problem.paulis`, shape (rows, m)."""
        raise NotImplementedError(f"{self.name} computes no expectation values")

    def probabilities(self, inputs: Array) -> Array:
        """The distribution in each of `problem.bases`, shape (rows, settings, 2**qubits)."""
        raise NotImplementedError(f"{self.name} computes no distributions")

    def sample(self, inputs: Array, seeds: Array) -> Array:
        """Bits of shape (rows, settings, shots, qubits), uint8, from one uint64 seed a row."""
        raise NotImplementedError(f"{self.name} draws no shots")


class LazyEngine:
    """An engine that is built when first needed, and never pickled."""

    def __init__(self, kind: type[Engine[Any]], problem: Any, options: dict[str, Any]) -> None:
        self.kind, self.problem, self._options = kind, problem, options
        self._engine: Engine[Any] | None = None
        self._earlier_error = 0.0 if kind.measures_error else None
        self._lock = Lock()

    @property
    def truncation_error(self) -> float | None:
        """The largest over the rows seen so far, or None if the engine measures none."""
        if self._earlier_error is None or self._engine is None:
            return self._earlier_error
        return max(self._earlier_error, self._engine.truncation_error or 0.0)

    @property
    def operations(self) -> float | None:
        """The engine's own count for a row, where only building it can tell."""
        return None if self._engine is None else self._engine.operations

    def built(self) -> Engine[Any]:
        with self._lock:
            if self._engine is None:
                self._engine = self.kind(self.problem, **self._options)
            return self._engine

    def __getstate__(self) -> dict[str, Any]:
        error = self.truncation_error
        return {**vars(self), "_engine": None, "_lock": None, "_earlier_error": error}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Lock())
