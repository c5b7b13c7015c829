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
from qrcaudit.quantum.driven.engines.products import laid_out
from qrcaudit.quantum.driven.engines.reduced_kernel import advance, weigh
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
        last = images[rows].T.reshape(1 << len(self._inputs), self._size, -1, self._size)
        self._images = aligned((len(last), 2, last[0].size))
        for parts, blocks in zip(self._images, last, strict=True):
            parts[0], parts[1] = laid_out(blocks.real), laid_out(blocks.imag)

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
        return np.empty((self._size, self._size))

    def _advance(
        self, state: Array, angles: Array, fresh: Array, read: Array
    ) -> tuple[Array, Array]:
        rows, p = np.count_nonzero(read), self.problem
        states = np.empty((rows, self._size, self._size))
        vectors = np.empty((rows + 1, len(self._images)), dtype=complex)
        step = self._inputs, self._kept, p.driven, p.back_action, self._images
        advance(state, angles, fresh, read, *step, states, vectors)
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
        return int(min(max(2**19 / (8 * kept**2), 128), 512, 1 + 2 * BLOCK_BYTES / parts))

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
            setup_seconds=values * (products / FLOPS + 1e-8 * width**2 + 1e-5),
        )

    def _prepare(self) -> None:
        first, second = np.triu_indices(1 << len(self._inputs))
        # A pair with b > c stands for an imaginary part. Angles in one round leave ψ real.
        skew = (first != second) & (self.problem.rounds > 1)
        self._pairs = np.append(first, second[skew]), np.append(second, first[skew])
        values = self.problem.nodes, int(string_count(self.problem))
        self._forms = np.empty((len(self._pairs[0]), *values, self._size, self._size))

    def _learn(self, node: int, basis: int, images: Array) -> None:
        count, size, (first, second) = 1 << len(self._inputs), self._size, self._pairs
        signs = np.sign(second - first)[:, None, None, None]
        for places, forms in self._operators(basis, images):
            blocks = forms.reshape(-1, count, size, count, size)
            terms = blocks[:, first, :, second] + signs * blocks[:, second, :, first]
            terms[first > second] = terms[first > second].swapaxes(2, 3)
            self._forms[:, node, places] = terms

    def _operators(self, basis: int, images: Array) -> Iterator[tuple[Array, Array]]:
        """M of U† O U for the wanted O, a few at a time, from projectors on sets of outcomes."""
        real, imaginary = images.real, images.imag
        left = np.stack([real, imaginary], axis=1)
        right = np.stack([real + imaginary, imaginary - real], axis=1)
        outcomes, width = np.arange(len(images)), images.shape[1]
        groups, batch = self._outcomes.groups, 1 + BLOCK_BYTES // (16 * images.size)
        places, masks = groups[basis] if groups else (basis * len(images) + outcomes, outcomes)
        for start in range(0, len(places), batch):
            chosen = masks[start : start + batch, None]
            if groups:  # a string is 1 - 2 (the projector on its odd outcomes)
                chosen = np.nonzero(np.bitwise_count(outcomes & chosen) & 1)[1]
            shape = len(places[start : start + batch]), -1, width
            forms = left[chosen].reshape(shape).swapaxes(1, 2) @ right[chosen].reshape(shape)
            if groups:
                forms *= -2
                forms.reshape(len(forms), -1)[:, :: width + 1] += 1
            yield places[start : start + batch], forms

    def _readings(self, kept: tuple[Array, Array], seeds: Array | None) -> Array:
        states, vectors = kept
        rows, bases = len(states), self.problem.bases
        parts = states.reshape(rows, -1) @ self._forms.reshape(-1, self._size**2).T
        values = np.zeros((rows, parts.shape[1] // len(self._forms)))
        weigh(parts, vectors, *self._pairs, values)
        shape = rows * self.problem.nodes, *(() if bases is None else (len(bases),)), -1
        return values.reshape(shape)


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
                product = (state.T @ image.view(float)).view(complex)
                sums = np.einsum("jo,jo->o", product, np.conjugate(image, out=image))
                found[row, read] = sums.real - sums.imag
        return self._outcomes.readings(found.reshape(-1, bases, found.shape[2]))
