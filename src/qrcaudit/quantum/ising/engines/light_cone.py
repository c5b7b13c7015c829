"""Shallow local circuits at any size: an observable depends only on its light cone.

After L layers the cone of a qubit holds those within L couplings of it. The inputs are a product
state and the noise is local, so parts of a string whose cones do not meet factorize:

    <A B> = <A> <B>

Each remaining part is solved on its cone alone, by the cheapest method that fits. An open chain
is contracted whole, since its cones share their work; that also gives its distributions and
its shots.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse.csgraph import depth_first_order, shortest_path

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.ising.engines.channels import NEEDS_LAYERS
from qrcaudit.quantum.ising.engines.density_matrix import DensityMatrix
from qrcaudit.quantum.ising.engines.heisenberg import Heisenberg, table_bytes
from qrcaudit.quantum.ising.engines.transfer import ChainTransfer
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.strings import factor_table, multiply_factors

_METHODS: tuple[type[Engine[Problem]], ...] = (ChainTransfer, Heisenberg, DensityMatrix)
_TYPICAL_ROWS = 2000  # weighs a cone's set-up against its time per row
_MOST_NEIGHBOURS = 32  # no memory holds a wider cone, and even laying it out is slow
_BLOCK_VALUES = 2**20

Factor = tuple[tuple[int, int], ...]  # (qubit, letter) pairs


@dataclass(frozen=True)
class _Layout:
    """What depends only on which qubits are coupled, the depth and the strings."""

    parts: list[tuple[Array, Array]]  # each cone's qubits, and its factors as strings on them
    table: Array  # each string's factors, numbered from 1 in the order of `parts`


class LightCone(Engine[Problem]):
    name = "light-cone"
    draws_shots = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._engines = [_cheapest(part)[0](part) for part in _subproblems(problem)]
        if problem.paulis is not None:
            self._layout = _layout(problem)

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.depth is None:
            return NEEDS_LAYERS
        if problem.paulis is None and not problem.is_open_chain:
            return "a distribution depends on every qubit, so it needs an open chain"
        neighbours = np.count_nonzero(problem.couplings + problem.couplings.T, axis=0)
        if problem.time and neighbours.min() > _MOST_NEIGHBOURS:
            return f"every qubit has over {_MOST_NEIGHBOURS} couplings, so no cone is small"
        return None

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        cones = [(cone, *_cheapest(cone)) for cone in _subproblems(problem)]
        parts = [estimate for _, _, estimate in cones]
        # The cones take turns with their working space, so only the coefficients add up.
        kept = sum(table_bytes(cone) for cone, method, _ in cones if method is Heisenberg)
        products = 0 if problem.paulis is None else _layout(problem).table.size
        return Estimate(
            operations=sum(part.operations for part in parts) + products,
            memory=max((part.memory for part in parts), default=0) + kept + 24 * _BLOCK_VALUES,
            row_seconds=sum(part.row_seconds for part in parts) + 2e-9 * products,
            setup_seconds=sum(part.setup_seconds + 2e-4 for part in parts),
        )

    def expectations(self, angles: Array) -> Array:
        parts, table = self._layout.parts, self._layout.table
        if len(parts) == len(table) == 1 and table.all():  # one cone, and nothing to multiply
            return self._engines[0].expectations(angles[..., parts[0][0]]).take(table[0] - 1, 1)
        values = np.empty((len(angles), table.shape[1]))
        step = 64 * min(16, max(1, _BLOCK_VALUES // (64 * table.shape[1])))
        for start in range(0, len(angles), step):
            block = angles[start : start + step]
            factors = np.ones((1 + sum(len(strings) for _, strings in parts), len(block)))
            done = 1
            for (qubits, strings), engine in zip(parts, self._engines, strict=True):
                factors[done : done + len(strings)] = engine.expectations(block[..., qubits]).T
                done += len(strings)
            values[start : start + step] = multiply_factors(factors, table)
        return values

    def probabilities(self, angles: Array) -> Array:
        return self._engines[0].probabilities(angles)

    def sample(self, angles: Array, seeds: Array) -> Array:
        return self._engines[0].sample(angles, seeds)


def _cheapest(problem: Problem) -> tuple[type[Engine[Problem]], Estimate]:
    methods = _METHODS[:1] if problem.paulis is None else _METHODS
    return min(
        ((method, method.estimate(problem)) for method in methods if not method.refusal(problem)),
        key=lambda pair: pair[1].setup_seconds + _TYPICAL_ROWS * pair[1].row_seconds,
    )


def _subproblems(problem: Problem) -> list[Problem]:
    if problem.paulis is None:
        return [problem]
    couplings = (problem.couplings + problem.couplings.T) * bool(problem.time)
    return [
        replace(
            problem,
            couplings=np.triu(couplings[np.ix_(qubits, qubits)]),
            fields=problem.fields[qubits],
            longitudinal=problem.longitudinal[qubits],
            noise=Noise(**{name: rates[qubits] for name, rates in vars(problem.noise).items()}),
            paulis=strings,
        )
        for qubits, strings in _layout(problem).parts
    ]


def _layout(problem: Problem) -> _Layout:
    linked = (problem.couplings != 0) & bool(problem.time)
    strings = np.asarray(problem.paulis, dtype=np.uint8)
    reach = problem.depth or problem.qubits
    return _find_layout((linked | linked.T).tobytes(), problem.qubits, reach, strings.tobytes())


@lru_cache(maxsize=16)
def _find_layout(links: bytes, qubits: int, reach: int, letters: bytes) -> _Layout:
    linked = np.frombuffer(links, dtype=bool).reshape(qubits, qubits)
    near = shortest_path(linked.astype(float), unweighted=True) <= reach
    cones = [frozenset(np.flatnonzero(row).tolist()) for row in near]
    strings = np.frombuffer(letters, dtype=np.uint8).reshape(-1, qubits)
    split = [_factorize(string, cones) for string in strings]
    cone_of = {factor: cone for factors in split for factor, cone in factors.items()}

    # A line of qubits takes in the cones that lie within it, since they add little to its cost.
    whole = _as_line(linked, frozenset(range(qubits)))
    lines = {} if whole is None else {frozenset(whole): whole}
    members: dict[frozenset[int], list[Factor]] = {}
    for factor, cone in sorted(cone_of.items(), key=lambda item: -len(item[1])):
        home = next((line for line in lines if cone <= line), cone)
        if home not in members and (line := _as_line(linked, home)) is not None:
            lines[home] = line
        members.setdefault(home, []).append(factor)

    parts = []
    numbers: dict[Factor, int] = {}
    for home, factors in members.items():
        order = lines.get(home) or sorted(home)
        local = np.zeros((len(factors), qubits), dtype=np.uint8)
        for row, factor in zip(local, factors, strict=True):
            numbers[factor] = len(numbers) + 1
            for qubit, letter in factor:
                row[qubit] = letter
        parts.append((np.array(order), local[:, order]))
    table = factor_table([[numbers[factor] for factor in factors] for factors in split])
    return _Layout(parts, table)


def _factorize(string: Array, cones: list[frozenset[int]]) -> dict[Factor, frozenset[int]]:
    """The parts of a string whose cones do not meet, each with its cone."""
    factors: dict[Factor, frozenset[int]] = {}
    for qubit in string.nonzero()[0].tolist():
        factor: Factor = ((qubit, int(string[qubit])),)
        cone = cones[qubit]
        for other in [other for other, area in factors.items() if not area.isdisjoint(cone)]:
            factor, cone = other + factor, cone | factors.pop(other)
        factors[tuple(sorted(factor))] = cone
    return factors


def _as_line(linked: Array, cone: frozenset[int]) -> list[int] | None:
    """The connected qubits from one end to the other, or None if they do not form a line."""
    qubits = np.array(sorted(cone))
    inside = linked[np.ix_(qubits, qubits)]
    degrees = inside.sum(axis=1)
    if degrees.max() > 2 or degrees.sum() != 2 * (len(qubits) - 1):
        return None
    order = depth_first_order(inside.astype(float), int(degrees.argmin()))[0]
    return qubits[order].tolist() if len(order) == len(qubits) else None
