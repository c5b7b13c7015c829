"""What the engines of a circuit with memory share. A step resets, runs the gates, and is read."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit.engines.exact import EXACT_NOISE_QUBITS, CircuitProblem, bases_of
from qrcaudit.quantum.circuit.engines.table import CircuitEngines
from qrcaudit.quantum.driven.settings import MAX_REWIND, whole
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.select import Kind


@dataclass(frozen=True, eq=False)
class StepProblem(CircuitProblem):
    rewind: int | None = None  # each step is run afresh, from this many steps ending with it

    def _first_terms(self, count: int) -> dict[str, Any]:
        inside = self.circuit.keeping(lambda gate: max(gate.qubits) < count)
        resets = tuple(qubit for qubit in inside.resets if qubit < count)
        return {"circuit": replace(inside, qubits=count, resets=resets)}


class StepEngines(CircuitEngines):
    package = "qrcaudit.quantum.circuit.driven"
    engines: ClassVar = {
        "product": "spins:Product",
        "density-matrix": "density:DensityMatrix",
        "mean-field": "spins:MeanField",
        "rewind": "stepper:ShortRewind",
    }

    def forms(self, kind: Kind, problems: list[Any]) -> list[list[Any]]:
        return super().forms(kind, problems)[-1:]

    def reading(self, kind: Kind, problem: Any, options: dict[str, Any], shots: int) -> Estimate:
        usual = super().reading(kind, problem, options, shots)
        if kind.draws_shots or problem.qubits > EXACT_NOISE_QUBITS:
            return usual
        distributions = 16 * len(bases_of(problem)) << problem.qubits
        return replace(usual, memory=usual.memory + distributions)

    def _refusal(self, problems: list[Any], engine: str) -> str:
        if engine != "auto":
            return super()._refusal(problems, engine)
        because = self.kind("density-matrix").refusal(problems[0])
        return (
            f"The circuit has {problems[0].qubits} qubits, and {because}. Use fewer qubits, or "
            "the approximate engine='mean-field'."
        )


class Stepper(Engine[StepProblem]):
    def run(self, inputs: Array, state: Array | None, seeds: Array | None) -> tuple[Array, Array]:
        """The steps' readings, in the form that the problem asks, and a new state."""
        if (window := self.problem.rewind) is None:
            kept, after = self._carried(inputs, state)
            return self._readings(kept, seeds), after
        # A rewind's state is its latest inputs.
        known = inputs if state is None else np.concatenate([state, inputs])
        back = np.arange(1 - min(window, len(known)), 1)
        runs = np.arange(len(known) - len(inputs), len(known))[:, None] + back
        after = known[max(len(known) - window + 1, 0) :].copy()
        return self._readings(self._rewound(known, runs.clip(0)), seeds), after

    @abstractmethod
    def _carried(self, inputs: Array, state: Array | None) -> tuple[Array, Array]:
        """What is kept of each step, and the state after the last. The given one is not changed."""

    @abstractmethod
    def _rewound(self, inputs: Array, runs: Array) -> Array:
        """What is kept of each run, a line of rows of `inputs`. Row 0 always starts afresh."""

    @abstractmethod
    def _readings(self, kept: Array, seeds: Array | None) -> Array: ...


class ShortRewind(Engine[StepProblem]):
    """A surrogate that remembers only the latest few steps, which it simulates exactly."""

    name = "rewind"
    exact = False
    takes = ("steps",)

    def __init__(self, problem: StepProblem, **options: Any) -> None:
        super().__init__(problem)
        kind, short = _shortened(problem, **options)
        self.run = kind(short).run

    @classmethod
    def refusal(cls, problem: StepProblem) -> str | None:
        try:
            _shortened(problem)
        except InputError:
            return "the circuit is too large to simulate its steps exactly"
        return None

    @classmethod
    def estimate(cls, problem: StepProblem, **options: Any) -> Estimate:
        kind, short = _shortened(problem, **options)
        return kind.estimate(short)


def _shortened(problem: StepProblem, steps: Any = 2) -> tuple[Any, StepProblem]:
    steps = whole(steps, "The engine option steps", MAX_REWIND)
    short = replace(problem, rewind=min(steps, problem.rewind or steps))
    return StepEngines().choose([short]).engine, short
