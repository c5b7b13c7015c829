"""A surrogate that remembers only the latest few steps, each window being simulated exactly."""

from dataclasses import replace
from typing import Any

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.driven.engines.base import DrivenEngine
from qrcaudit.quantum.driven.engines.table import DrivenEngines
from qrcaudit.quantum.driven.problem import Problem
from qrcaudit.quantum.driven.settings import MAX_REWIND, whole
from qrcaudit.quantum.engine import Estimate

_STEPS = 2


def _exact_engine(problem: Problem, steps: Any = _STEPS) -> tuple[Any, Problem]:
    """The cheapest for the shortened problem. The reservoir's own choice refuses what is large."""
    steps = whole(steps, "The engine option steps", MAX_REWIND)
    short = replace(problem, rewind=min(steps, problem.rewind or steps))
    best = DrivenEngines()._best([short], "auto", {})
    assert best is not None  # the Pauli basis takes any layers, and the others any exact evolution
    return best.engine, short


class ShortRewind(DrivenEngine):
    name = "rewind"
    exact = False
    takes = ("steps",)

    def __init__(self, problem: Problem, **options: Any) -> None:
        super().__init__(problem)
        kind, short = _exact_engine(problem, **options)
        self._engine: DrivenEngine = kind(short)

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        kind, short = _exact_engine(problem, **options)
        return kind.estimate(short)

    @classmethod
    def block(cls, problem: Problem, **options: Any) -> int:
        kind, short = _exact_engine(problem, **options)
        return kind.block(short)

    def run(self, angles: Array, state: Array | None, seeds: Array | None) -> tuple[Array, Array]:
        return self._engine.run(angles, state, seeds)
