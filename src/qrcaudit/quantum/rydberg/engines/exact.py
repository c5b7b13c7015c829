"""A Rydberg chain's exact evolution: by Chebyshev expansion, by diagonalization, or atom by atom.

With the spectrum of H inside c ± w, and T_k the Chebyshev polynomials,

    exp(-iHt)|0> = exp(-ict) Σ_k (2 − δ_k0) (-i)^k J_k(wt) T_k((H − c)/w)|0>.

H and |0> are real, so the recursion for T_k is real, and one recursion serves every time: even
terms add to the real part and odd terms to the imaginary part. It needs about w t terms. Close
atoms or large detunings make w huge, and then a diagonalization for each row is cheaper.
"""

from typing import Any

import numpy as np
from scipy.fft import dct

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.ising.engines import chebyshev
from qrcaudit.quantum.qubits.strings import power
from qrcaudit.quantum.rydberg.engines.chain import (
    GROUP,
    STIFF,
    Chain,
    ChainEngine,
    energies,
    equal_rows,
    rounded_up,
)
from qrcaudit.quantum.simd.lanes import LANES
from qrcaudit.quantum.simd.vectors import empty_vectors, load, splat, store

_BATCH = 8  # terms that are added to the sums in one pass
_MAX_TERMS = 10**6
_MAX_DIAGONALIZED = 12  # atoms


class Independent(ChainEngine):
    """Atoms that do not interact, each in its own Rabi oscillation."""

    name = "product"
    draws_shots = True

    @classmethod
    def refusal(cls, problem: Chain) -> str | None:
        return "it needs atoms that do not interact: g=0" if problem.interactions.any() else None

    @classmethod
    def preferred(cls, problem: Chain) -> bool:
        return cls.refusal(problem) is None

    @property
    def size(self) -> int:
        return 1

    def work(self, detunings: Array) -> Estimate:
        count = float(self.problem.atoms * len(self.problem.times))
        return Estimate(90 * count, 64 * count, 5e-8 * count)

    def states(self, detunings: Array) -> list[Array]:
        half, drive, times = detunings.T[:, :, None] / 2, self.problem.rabi / 2, self.problem.times
        rate = np.maximum(np.hypot(drive, half), np.finfo(float).tiny)
        sine, phase = np.sin(rate * times) / rate, np.exp(1j * half * times)
        ground = (np.cos(rate * times) - 1j * half * sine) * phase
        return list(np.stack([ground, -1j * drive * sine * phase], axis=-1))


class ChainDiagonalization(ChainEngine):
    name = "diagonalization"

    @classmethod
    def preferred(cls, problem: Chain) -> bool:
        return True  # it is listed after the others, for rows that are all stiff

    def work(self, detunings: Array) -> Estimate:
        length, times = power(2, self.problem.atoms), len(self.problem.times)
        return Estimate(
            operations=4 * length**3 + 4 * times * length**2,
            memory=40 * length**2 + 16 * times * length,
            row_seconds=4e-5 + 6e-8 * length**2 + 1e-10 * length**3,
        )

    def states(self, detunings: Array) -> list[Array]:
        chain, index = self.problem, np.arange(2**self.problem.atoms)
        matrix = np.zeros((len(index), len(index)))
        for atom in range(chain.atoms):
            matrix[index, index ^ (1 << atom)] = chain.rabi / 2
        out = np.empty((len(detunings), len(chain.times), len(index)), dtype=complex)
        for row, diagonal in enumerate(energies(chain.interactions, detunings)):
            matrix[index, index] = diagonal
            values, vectors = np.linalg.eigh(matrix)
            phases = np.outer(chain.times, values)
            out[row].real = (np.cos(phases) * vectors[0]) @ vectors.T
            out[row].imag = (np.sin(-phases) * vectors[0]) @ vectors.T
        return [out]


class ChainChebyshev(ChainEngine):
    """The expansion, with rows across the vector lanes. It diagonalizes the rows that are stiff."""

    name = "statevector"

    def work(self, detunings: Array) -> Estimate:
        parts = [
            (len(rows) / len(detunings), self._expansion_estimate(width))
            if self._suits(width)
            else (len(rows) / len(detunings), ChainDiagonalization(self.problem).work(detunings))
            for width, rows in equal_rows(self._half_widths(detunings))
        ]
        return Estimate(
            operations=sum(share * part.operations for share, part in parts),
            memory=max(part.memory for _, part in parts),
            row_seconds=sum(share * part.row_seconds for share, part in parts),
        )

    def states(self, detunings: Array) -> list[Array]:
        chain = self.problem
        out = np.empty((len(detunings), len(chain.times), 2**chain.atoms), dtype=complex)
        widths = self._half_widths(detunings)
        weights = {}
        for width, rows in equal_rows(widths):
            if self._suits(width):
                weights[width] = _weights(width * chain.times, self._terms(width))
            else:
                (out[rows],) = ChainDiagonalization(chain).states(detunings[rows])
        mild = [row for row in np.argsort(widths) if widths[row] in weights]
        if mild:
            self._sum_expansion(detunings[mild], widths[mild], weights, np.array(mild), out)
        return [out]

    @classmethod
    def preferred(cls, problem: Chain) -> bool:
        engine = cls(problem)
        return engine._suits(float(engine._half_widths(problem.detunings).min()))

    def _half_widths(self, detunings: Array) -> Array:
        """w: the half ranges of the pair terms and of each atom's own terms, added."""
        alone = sum(np.hypot(self.problem.rabi, column) for column in detunings.T)
        return rounded_up(np.maximum((alone + np.abs(self.problem.interactions).sum()) / 2, 1e-9))

    def _terms(self, width: float) -> Array:
        """For each time, the number of terms, in whole batches."""
        needed = [chebyshev.terms(width * time) for time in self.problem.times.tolist()]
        return np.asarray(_BATCH * np.ceil(np.array(needed) / _BATCH))

    def _expansion_estimate(self, width: float) -> Estimate:
        atoms, terms = self.problem.atoms, self._terms(width)
        length = power(2, atoms)
        operations = float(length * ((atoms + 3) * terms.max() + 2 * terms.sum()))
        vectors = _BATCH + 2 + 4 * len(terms)
        return Estimate(
            operations=operations,
            memory=8 * GROUP * length * vectors + 8 * (GROUP + 4) * len(terms) * float(terms.max()),
            row_seconds=3e-6 + operations * (2.5e-11 if atoms < 12 else 5e-11),
        )

    def _suits(self, width: float) -> bool:
        """Whether the expansion, and no diagonalization, should take rows of this half width."""
        atoms, terms = self.problem.atoms, self._terms(width).max()
        if atoms <= _MAX_DIAGONALIZED:
            rival = ChainDiagonalization(self.problem).work(np.zeros((1, atoms)))
            quicker = self._expansion_estimate(width).row_seconds < rival.row_seconds
            return bool(atoms > 1 and quicker and terms <= _MAX_TERMS)
        if not terms <= _MAX_TERMS:
            raise InputError(
                f"The energies of these {atoms} atoms span {2 * width:.3g} rad/µs, which takes "
                f"{terms:.3g} steps to follow; the limit is {_MAX_TERMS:,}. {STIFF}"
            )
        return True

    def _sum_expansion(
        self, detunings: Array, widths: Array, weights: dict[float, Array], rows: Array, out: Array
    ) -> None:
        """Fill `out[rows]`. The rows come in order of width, so a group's last needs most terms."""
        chain, (_, times, length) = self.problem, out.shape
        diagonal, ring = empty_vectors(length), empty_vectors(_BATCH, length)
        sums = empty_vectors(2, length, times)
        centres = (chain.interactions.sum() - sum(detunings.T)) / 2
        scaled = energies(chain.interactions, detunings) - centres[:, None]
        scaled *= 2 / widths[:, None]
        phases = np.exp(-1j * np.outer(centres, chain.times))
        packed_for = None
        for start in range(0, len(rows), LANES):
            group = slice(start, start + LANES)
            lanes = np.minimum(np.arange(start, start + LANES), len(rows) - 1)
            if (own := widths[lanes].tolist()) != packed_for:
                packed_for, stops = own, self._terms(own[-1]).astype(np.intp)
                packed = empty_vectors(stops.max(), times)
                packed.fill(0.0)
                for lane, width in enumerate(own):
                    packed[: len(weights[width]), :, lane] = weights[width]
            diagonal[:] = scaled[lanes].T
            ring[-2:].fill(0.0)
            sums.fill(0.0)
            _recur(diagonal, chain.rabi / widths[lanes], packed, stops, ring, sums)
            _unpack(sums, phases[group], rows[group], out)


def _weights(reaches: Array, stops: Array) -> Array:
    """The expansion's coefficients (terms, times): the real ones at even k, the imaginary at odd k.

    They are exactly 0 from each time's stop on, so a longer row in the group changes nothing.
    """
    orders = np.arange(stops.max())
    phases = np.outer(np.cos(np.pi * (orders + 0.5) / len(orders)), reaches)
    weights = dct(np.cos(phases) - np.sin(phases), axis=0) / len(orders)
    weights[0] /= 2
    return np.where(orders[:, None] < stops, weights, 0.0)


@kernel
def _recur(
    diagonal: Array, hop: Array, weights: Array, stops: Array, ring: Array, sums: Array
) -> None:
    """T_k = A T_{k-1} − T_{k-2} with A = diagonal + hop Σ X, kept in the rows of `ring`."""
    length, times = len(diagonal), len(stops)
    for k in range(len(weights)):
        new, last, older = k % _BATCH, (k - 1) % _BATCH, (k - 2) % _BATCH
        _step(diagonal, load(hop, 0), ring, new * length, last * length, older * length)
        if k == 0:
            store(ring, 0, splat(1.0))
        elif k == 1:
            for state in range(length, 2 * length):
                store(ring, state, splat(0.5) * load(ring, state))
        elif new == _BATCH - 1:
            for part in range(2):
                first = (k + 1 - _BATCH + part) * times
                for state in range(length):
                    at = part * length + state
                    a, b = load(ring, at), load(ring, at + 2 * length)
                    c, d = load(ring, at + 4 * length), load(ring, at + 6 * length)
                    for time in range(times):
                        if k < stops[time]:
                            total = load(sums, at * times + time)
                            total = total + load(weights, first + time) * a
                            total = total + load(weights, first + 2 * times + time) * b
                            total = total + load(weights, first + 4 * times + time) * c
                            total = total + load(weights, first + 6 * times + time) * d
                            store(sums, at * times + time, total)


@inline
def _step(diagonal: Array, hop: Any, ring: Array, new: int, last: int, older: int) -> None:
    """One term, four amplitudes at a time so that two atoms' flips stay in registers."""
    length = len(diagonal)
    for state in range(0, length, 4):
        at = last + state
        a, b, c, d = load(ring, at), load(ring, at + 1), load(ring, at + 2), load(ring, at + 3)
        to_a = to_d = b + c
        to_b = to_c = a + d
        flip = 4
        while flip < length:
            at = last + (state ^ flip)
            to_a, to_b = to_a + load(ring, at), to_b + load(ring, at + 1)
            to_c, to_d = to_c + load(ring, at + 2), to_d + load(ring, at + 3)
            flip *= 2
        at, to = older + state, new + state
        store(ring, to, load(diagonal, state) * a - load(ring, at) + hop * to_a)
        store(ring, to + 1, load(diagonal, state + 1) * b - load(ring, at + 1) + hop * to_b)
        store(ring, to + 2, load(diagonal, state + 2) * c - load(ring, at + 2) + hop * to_c)
        store(ring, to + 3, load(diagonal, state + 3) * d - load(ring, at + 3) + hop * to_d)


@kernel
def _unpack(sums: Array, phases: Array, rows: Array, out: Array) -> None:
    for time in range(out.shape[1]):
        for lane in range(len(rows)):
            for state in range(out.shape[2]):
                value = complex(sums[0, state, time, lane], sums[1, state, time, lane])
                out[rows[lane], time, state] = value * phases[lane, time]
