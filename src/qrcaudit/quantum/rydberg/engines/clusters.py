"""Imitations of a Rydberg chain: exact inside runs of `size` atoms, mean field between the runs.

Atom i feels the atoms of the other runs only through their mean excitations, as a detuning:

    Δ_i → Δ_i − Σ_j V_ij <n_j>

Runs of one atom are classical spins, and one run of all atoms is the quantum chain. Time advances
by the stages of `splitting`. A diagonal stage changes no <n_j>, so each stage is solved exactly.
"""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.ising.engines.splitting import checked_option, stage_count, stages
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.strings import power
from qrcaudit.quantum.rydberg.engines import stiff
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

_MAX_STAGES = 10**6
# Highest power first. A stage turns an atom by less than half a radian, so this errs by 1e-13.
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(5, -1, -1))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(5, -1, -1))


class Clusters(ChainEngine):
    name = "clusters"
    exact = False
    takes: ClassVar[tuple[str, ...]] = ("size",)

    def __init__(self, chain: Chain, size: int = 2) -> None:
        super().__init__(chain)
        self._size = min(checked_option("size", size), chain.atoms)
        self._runs = [
            slice(first, min(first + self.size, chain.atoms))
            for first in range(0, chain.atoms, self.size)
        ]
        self._between = chain.interactions + chain.interactions.T
        self._felt = np.abs(self._between).sum(axis=0)
        for run in self._runs:
            self._between[run, run] = 0.0

    @property
    def size(self) -> int:
        return self._size

    def work(self, detunings: Array) -> Estimate:
        count = sum(
            len(rows) / len(detunings) * sum(map(stage_count, self._intervals(rate)))
            for rate, rows in equal_rows(self._rates(detunings))
        )
        sizes = [run.stop - run.start for run in self._runs]
        stage = sum(power(2, size) * (9 + 9.5 * size) + 25 * size for size in sizes)
        operations = count * (stage + 2 * np.count_nonzero(self._between))
        length = sum(power(2, size) for size in sizes)
        return Estimate(
            operations=float(operations),
            memory=16 * length * (GROUP * (len(self.problem.times) + 2) + 8),
            row_seconds=float(operations * 2.5e-11 + 5e-9 * count * self.problem.atoms),
        )

    def states(self, detunings: Array) -> list[Array]:
        chain = self.problem
        inner = [
            energies(chain.interactions[run, run], np.zeros((1, run.stop - run.start)))[0]
            for run in self._runs
        ]
        edges = np.cumsum([0, *map(len, inner)])
        out = np.empty((len(detunings), len(chain.times), edges[-1]), dtype=complex)
        for rate, rows in equal_rows(self._rates(detunings)):
            padded = np.pad(detunings[rows], ((0, -len(rows) % LANES), (0, 0)))
            packed = np.ascontiguousarray(padded.reshape(-1, LANES, chain.atoms).swapaxes(1, 2))
            state = empty_vectors(len(packed), edges[-1], 2)
            state.fill(0.0)
            state[:, edges[:-1], 0] = 1.0
            for time, interval in enumerate(self._intervals(rate)):
                self._evolve(state, packed, np.concatenate(inner), edges, interval)
                by_row = (state[:, :, 0] + 1j * state[:, :, 1]).swapaxes(1, 2)
                out[rows, time] = by_row.reshape(-1, edges[-1])[: len(rows)]
        return np.split(out, edges[1:-1], axis=2)

    def _evolve(
        self, state: Array, packed: Array, inner: Array, edges: Array, interval: Problem
    ) -> None:
        diagonal, transverse = np.array(stages(interval)).T
        lengths, kinds = np.unique(diagonal, return_inverse=True)
        phases = np.exp(-1j * np.outer(lengths, inner))
        drives = np.exp(0.5j * self.problem.rabi * transverse)
        excited = empty_vectors(self.problem.atoms)
        _advance(state, packed, self._between, edges, lengths, phases, kinds, drives, excited)

    def _rates(self, detunings: Array) -> Array:
        """For each row, a bound on how fast a diagonal stage turns an atom."""
        return rounded_up((np.abs(detunings) + self._felt).max(axis=1))

    def _intervals(self, rate: float) -> list[Problem]:
        """A lone qubit that turns as fast as any atom, to set the stages from time to time."""
        field, detuning = np.array([[self.problem.rabi / 2], [rate / 2]])
        qubit = Problem(np.zeros((1, 1)), field, detuning, 0.0, None, noise=Noise.none(1))
        intervals = [replace(qubit, time=span) for span in np.diff(self.problem.times, prepend=0)]
        if not math.isfinite(rate) or sum(map(stage_count, intervals)) > _MAX_STAGES:
            raise InputError(
                f"The atoms turn at up to {rate:.3g} rad/µs, which takes engine={self.name!r} "
                f"more than {_MAX_STAGES:,} steps to follow. {STIFF}"
            )
        return intervals


class ClassicalSpins(Clusters):
    name = "mean-field"
    takes = ()
    draws_shots = True

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain, size=1)

    def work(self, detunings: Array) -> Estimate:
        if self._mild(detunings).all():
            return super().work(detunings)
        atoms = self.problem.atoms
        operations = float(2 * stiff.steps(self.problem).sum() * atoms * (90 + 2 * atoms))
        return Estimate(operations, 256.0 * atoms * len(self.problem.times), 5e-10 * operations)

    def states(self, detunings: Array) -> list[Array]:
        mild = self._mild(detunings)
        if mild.all():
            return super().states(detunings)
        shape = self.problem.atoms, len(detunings), len(self.problem.times), 2
        out = np.empty(shape, dtype=complex)
        out[:, mild] = super().states(detunings[mild])
        out[:, ~mild] = stiff.spins(self.problem, detunings[~mild])
        return list(out)

    def _mild(self, detunings: Array) -> Array:
        """Which rows the stages can follow."""
        mild = np.ones(len(detunings), dtype=bool)
        for rate, rows in equal_rows(self._rates(detunings)):
            try:
                self._intervals(rate)
            except InputError:
                mild[rows] = False
        return mild


@kernel
def _advance(
    state: Array,
    detunings: Array,
    between: Array,
    edges: Array,
    lengths: Array,
    phases: Array,
    kinds: Array,
    drives: Array,
    excited: Array,
) -> None:
    """Apply the stages to `state` (groups, amplitudes, 2, LANES). Runs start at `edges`."""
    atoms = len(between)
    for group in range(len(state)):
        base = group * state.shape[1]
        for stage in range(len(kinds)):
            kind, atom = kinds[stage], 0
            for place in range(state.shape[1]):
                phase = phases[kind, place]
                re, im = _times(state, base + place, splat(phase.real), splat(phase.imag))
                _put(state, base + place, re, im)
            for run in range(len(edges) - 1):
                bit = (edges[run + 1] - edges[run]) // 2
                half = bit
                while bit:
                    store(excited, atom, _excitation(state, base + edges[run], half, bit))
                    atom, bit = atom + 1, bit // 2
            atom = 0
            for run in range(len(edges) - 1):
                bit = (edges[run + 1] - edges[run]) // 2
                half = bit
                while bit:
                    detuning = load(detunings, group * atoms + atom)
                    for other in range(atoms):
                        detuning = detuning - splat(between[atom, other]) * load(excited, other)
                    angle = splat(lengths[kind]) * detuning
                    _rotate(state, base + edges[run], half, bit, angle, drives[stage])
                    atom, bit = atom + 1, bit // 2


@inline
def _times(state: Array, place: int, cos: Any, sin: Any) -> tuple[Any, Any]:
    re, im = load(state, 2 * place), load(state, 2 * place + 1)
    return cos * re - sin * im, cos * im + sin * re


@inline
def _put(state: Array, place: int, re: Any, im: Any) -> None:
    store(state, 2 * place, re)
    store(state, 2 * place + 1, im)


@inline
def _excitation(state: Array, first: int, pairs: int, bit: int) -> Any:
    total = splat(0.0)
    for pair in range(pairs):
        high = first + pair + (pair & -bit) + bit
        re, im = load(state, 2 * high), load(state, 2 * high + 1)
        total = total + (re * re + im * im)
    return total


@inline
def _rotate(state: Array, first: int, pairs: int, bit: int, angle: Any, drive: complex) -> None:
    """exp(i angle n), then cos − i sin X with `drive` = cos + i sin, on one atom of a run."""
    square, cos, sin = angle * angle, splat(_COSINE[0]), splat(_SINE[0])
    for order in range(1, len(_COSINE)):
        cos, sin = cos * square + splat(_COSINE[order]), sin * square + splat(_SINE[order])
    sin, stay, flip = sin * angle, splat(drive.real), splat(drive.imag)
    for pair in range(pairs):
        low = first + pair + (pair & -bit)
        re, im = load(state, 2 * low), load(state, 2 * low + 1)
        high_re, high_im = _times(state, low + bit, cos, sin)
        _put(state, low, stay * re + flip * high_im, stay * im - flip * high_re)
        _put(state, low + bit, stay * high_re + flip * im, stay * high_im - flip * re)
