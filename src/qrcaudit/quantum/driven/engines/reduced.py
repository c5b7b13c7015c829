"""Noiseless evolution of the qubits that are kept from step to step, by matrix products.

The replaced qubits start each step in a pure state ψ, so only the others' density matrix σ is
carried. With W = U (ψ ⊗ 1), the state at a node is W σ W†, and the next σ is its partial trace.
A Hermitian matrix is stored as the real M = Re + Im, which keeps inner products.

The nodes are read afterwards, for a block of steps, from each step's σ and ψ. `Heisenberg` evolves
the observables backwards once and for all. `DensityMatrix` needs less memory and set-up.
"""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.driven.engines.base import BLOCK_BYTES, Stepper
from qrcaudit.quantum.driven.engines.reduced_kernel import advance
from qrcaudit.quantum.driven.engines.unitaries import (
    FLOPS,
    NEEDS_UNITARY,
    Outcomes,
    evolution_seconds,
    evolutions,
    in_basis,
)
from qrcaudit.quantum.driven.problem import Problem
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.qubits.strings import power, string_count
from qrcaudit.quantum.simd.lanes import aligned


def _sizes(problem: Problem) -> tuple[float, float, float]:
    """The dimensions of all qubits, of the kept ones, and of those that are replaced by inputs."""
    counts = problem.qubits, (~problem.replaced).sum(), (problem.replaced & problem.driven).sum()
    whole, kept, inputs = (power(2, int(count)) for count in counts)
    return whole, kept, inputs


class _Reduced(Stepper):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._kept = np.flatnonzero(~problem.replaced)
        self._inputs = np.flatnonzero(problem.replaced & problem.driven)
        self._size = 1 << len(self._kept)
        self._outcomes = Outcomes(problem)
        # A row of U lists the kept qubits last. Its columns have |0> on the qubits that are reset.
        places = np.arange(2**problem.qubits).reshape((2,) * problem.qubits)
        rows = places.transpose(*np.flatnonzero(problem.replaced), *self._kept).ravel()
        reset = np.flatnonzero(problem.replaced & ~problem.driven)
        count = len(self._inputs) + len(self._kept)
        columns = places.transpose(*reset, *self._inputs, *self._kept).ravel()[: 1 << count]
        self._prepare()
        for node, unitary in enumerate(evolutions(problem)):
            images = unitary[:, columns]
            for number, basis in enumerate(self._outcomes.bases):
                self._learn(node, number, in_basis(images, basis))
        last = images[rows].T.reshape(1 << len(self._inputs), -1)
        self._images = aligned((len(last), 2, last.shape[1]))
        self._images[:, 0], self._images[:, 1] = last.real, last.imag

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        return NEEDS_UNITARY if problem.noise.in_layers else None

    @classmethod
    def _costs(cls, problem: Problem) -> tuple[Estimate, Estimate]:
        whole, kept, inputs = _sizes(problem)
        turned = np.count_nonzero(problem.driven & ~problem.replaced) * problem.rounds
        local = 4 * kept**2 * (turned + problem.disturbed * problem.qubits)
        passes = whole * kept * (4 * inputs * min(problem.rounds, 2) + 3) + local
        evolving = Estimate(
            operations=10 * whole * kept**2 + passes,
            memory=72 * whole**2 + 8 * kept**2 * (cls.block(problem) + 6),
            row_seconds=10 * whole * kept**2 / FLOPS + 2e-10 * passes + 2e-7,
            setup_seconds=evolution_seconds(problem),
        )
        return evolving, cls._reading_cost(problem)

    def _blank(self) -> Array:
        return aligned((self._size, self._size))

    def _advance(
        self, state: Array, angles: Array, fresh: Array, read: Array
    ) -> tuple[Array, Array]:
        rows, p = np.count_nonzero(read), self.problem
        states = np.empty((rows, self._size, self._size))
        vectors = np.empty((rows + 1, len(self._images)), dtype=complex)
        step = self._inputs, self._kept, p.driven, p.back_action, self._images
        work = aligned(5 * self._images.shape[2] + 3 * state.size)
        advance(state, angles, fresh, read, *step, work, states, vectors)
        return states, vectors[:rows]

    @classmethod
    @abstractmethod
    def _reading_cost(cls, problem: Problem) -> Estimate: ...

    @abstractmethod
    def _prepare(self) -> None:
        """Make room for what `_learn` keeps."""

    @abstractmethod
    def _learn(self, node: int, basis: int, images: Array) -> None:
        """Take the amplitudes (outcomes, input state and kept state) at a node, in a basis."""


class Heisenberg(_Reduced):
    """<O> = Σ_{b,c} ψ_b conj(ψ_c) tr(O_cb σ), where O_cb is a block of U† O U."""

    name = "heisenberg"

    @classmethod
    def block(cls, problem: Problem, **options: object) -> int:
        _, kept, inputs = _sizes(problem)
        parts = 8 * inputs**2 * problem.nodes * string_count(problem)
        # One product reads a block. With few rows it would wait for memory.
        return int(min(max(2**20 / (8 * kept**2), 128), 512, 1 + 2 * BLOCK_BYTES / parts))

    @classmethod
    def _reading_cost(cls, problem: Problem) -> Estimate:
        whole, kept, inputs = _sizes(problem)
        values = problem.nodes * string_count(problem)
        forms = values * (inputs**2 if problem.rounds > 1 else inputs * (inputs + 1) / 2)
        width = inputs * kept
        products = 2 * width**2 * (whole if problem.bases is None else 2)
        return Estimate(
            operations=2 * forms * (kept**2 + 1),
            memory=8 * forms * (kept**2 + cls.block(problem)) + 4 * BLOCK_BYTES,
            row_seconds=forms * (2 * kept**2 / FLOPS + 2e-9),
            setup_seconds=values * (products / FLOPS + 1e-8 * width**2 + 3e-5),
        )

    def _prepare(self) -> None:
        problem, count = self.problem, 1 << len(self._inputs)
        self._pairs = np.triu_indices(count)
        # Angles in one round leave ψ real, and then its imaginary terms need no forms.
        self._skew = np.flatnonzero((self._pairs[0] != self._pairs[1]) & (problem.rounds > 1))
        terms = len(self._pairs[0]) + len(self._skew)
        self._forms = np.empty((terms, problem.nodes, int(string_count(problem)), self._size**2))

    def _learn(self, node: int, basis: int, images: Array) -> None:
        count, size, (first, second) = 1 << len(self._inputs), self._size, self._pairs
        halved = np.where(first == second, 0.5, 1.0)[:, None, None]
        for place, form in self._operators(basis, images):
            blocks = form.reshape(count, size, count, size)
            upper, lower = blocks[first, :, second], blocks[second, :, first]
            terms = self._forms[:, node, place]
            terms[: len(first)] = (halved * (upper + lower)).reshape(len(first), -1)
            if len(self._skew):
                skew = (upper - lower)[self._skew].swapaxes(1, 2)
                terms[len(first) :] = skew.reshape(len(skew), -1)

    def _operators(self, basis: int, images: Array) -> Iterator[tuple[int, Array]]:
        """M of U† O U for each wanted O, from the projector on some outcomes."""
        real, imaginary = images.real, images.imag
        left = np.stack([real, imaginary], axis=1)
        right = np.stack([real + imaginary, imaginary - real], axis=1)
        outcomes, _, width = left.shape
        if self._outcomes.groups is None:
            for outcome in range(outcomes):
                yield basis * outcomes + outcome, left[outcome].T @ right[outcome]
            return
        for place, mask in zip(*self._outcomes.groups[basis], strict=True):
            odd = np.flatnonzero(np.bitwise_count(np.arange(outcomes) & mask) & 1)
            form = left[odd].reshape(-1, width).T @ right[odd].reshape(-1, width)
            form *= -2
            form.flat[:: width + 1] += 1
            yield place, form

    def _readings(self, kept: tuple[Array, Array], seeds: Array | None) -> Array:
        states, vectors = kept
        rows, (first, second) = len(states), self._pairs
        products = vectors.take(first, axis=1) * vectors.take(second, axis=1).conj()
        weights = products.real
        if len(self._skew):
            weights = np.concatenate([weights, products.imag[:, self._skew]], axis=1)
        parts = states.reshape(rows, -1) @ self._forms.reshape(-1, self._size**2).T
        values = np.ascontiguousarray(weights)[:, None] @ parts.reshape(rows, len(self._forms), -1)
        if self.problem.bases is None:
            return values.reshape(rows * self.problem.nodes, -1)
        return values.reshape(rows * self.problem.nodes, len(self.problem.bases), -1)


class DensityMatrix(_Reduced):
    """An outcome's probability is a diagonal entry of W σ W†."""

    name = "density-matrix"

    @classmethod
    def block(cls, problem: Problem, **options: object) -> int:
        whole, kept, _ = _sizes(problem)
        row = 8 * (kept**2 + whole * problem.nodes * len(Outcomes(problem).bases))
        return int(min(1024, 1 + BLOCK_BYTES / row))

    @classmethod
    def _reading_cost(cls, problem: Problem) -> Estimate:
        whole, kept, inputs = _sizes(problem)
        reads = problem.nodes * len(Outcomes(problem).bases)
        entries = reads * whole * kept
        return Estimate(
            operations=entries * (4 * kept + 8 * inputs + 8),
            memory=16 * entries * inputs + 2 * BLOCK_BYTES + 16 * reads * whole,
            row_seconds=entries * (4 * kept / FLOPS + 1e-9 * (inputs + 4)) + 1e-5 * reads,
            setup_seconds=2e-8 * entries * inputs,
        )

    def _prepare(self) -> None:
        reads = self.problem.nodes, len(self._outcomes.bases)
        shape = 1 << len(self._inputs), self._size << self.problem.qubits
        self._reads = np.empty((*reads, *shape), dtype=complex)

    def _learn(self, node: int, basis: int, images: Array) -> None:
        self._reads[node, basis] = images.T.reshape(self._reads.shape[2:])

    def _readings(self, kept: tuple[Array, Array], seeds: Array | None) -> Array:
        nodes, bases, inputs, entries = self._reads.shape
        found = np.empty((len(kept[0]), nodes * bases, 2**self.problem.qubits))
        for row, (state, vector) in enumerate(zip(*kept, strict=True)):
            for read, images in enumerate(self._reads.reshape(-1, inputs, entries)):
                image = (vector @ images).reshape(self._size, -1)
                sums = np.vecdot((state.T @ image.view(float)).view(complex), image, axis=0)
                found[row, read] = sums.real + sums.imag
        return self._outcomes.readings(found.reshape(-1, bases, found.shape[2]))
