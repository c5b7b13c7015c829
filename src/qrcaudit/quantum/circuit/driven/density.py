"""One density matrix, taken through the steps by the static circuit's kernel.

Rewound runs are independent, and fill the vector lanes. A state that is carried on uses one.
"""

from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit import blocks
from qrcaudit.quantum.circuit.driven.stepper import Stepper, StepProblem
from qrcaudit.quantum.circuit.engines import exact, kernel
from qrcaudit.quantum.circuit.engines.program import Event, Program, basis_change, events_of
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.qubits import observables, shots
from qrcaudit.quantum.simd.lanes import LANES

_NO_DRAWS = np.empty((LANES, 0))
_FIRST_ROW = np.zeros(LANES, dtype=np.int64)
_CALL_SECONDS = 2e-5


class _Register:
    """A program with room for the density matrices that it acts on."""

    def __init__(self, program: Program, inputs: Array) -> None:
        self._arrays, self._matrices = program.arrays, program.matrices(inputs)
        self._work = program.workspace()
        self._swaps = np.count_nonzero(program.arrays[0][:, 0] == kernel.PERMUTE) % 2
        self._side = 1 << program.qubits
        self.restart(slice(None))

    @property
    def state(self) -> Array:
        """Shape (entries, real and imaginary, lanes)."""
        return np.asarray(self._work[0].reshape(-1, 2, LANES))

    @property
    def diagonal(self) -> Array:
        return self.state[:: self._side + 1, 0]

    def restart(self, lanes: Any) -> None:
        self.state[..., lanes] = 0
        self.state[0, 0, lanes] = 1

    def evolve(self, rows: Array) -> None:
        kernel.evolve(self._arrays, self._matrices, rows, _NO_DRAWS, self._work)
        if self._swaps:
            self._work = self._work[1], self._work[0], *self._work[2:]


class DensityMatrix(Stepper):
    name = "density-matrix"

    def __init__(self, problem: StepProblem, **options: Any) -> None:
        super().__init__(problem)
        resets = map(blocks.reset, problem.circuit.resets)
        self._step = self._compiled([*resets, *events_of(problem.circuit, problem.noise)])
        turns = [basis_change(basis) for basis in exact.bases_of(problem).tolist()]
        self._turns = [self._compiled([*gates]) if gates else None for gates in turns]
        if problem.paulis is not None:
            self._settings = observables.settings(problem.paulis)[1]
            self._masks = observables.masks(problem.paulis)

    @classmethod
    def refusal(cls, problem: StepProblem) -> str | None:
        if problem.qubits > (most := exact.EXACT_NOISE_QUBITS):
            return f"resets make the state a density matrix, which is simulated for up to {most}"
        return None

    @classmethod
    def estimate(cls, problem: StepProblem, **options: Any) -> Estimate:
        once, bases = exact.CircuitDensityMatrix.estimate(problem), len(exact.bases_of(problem))
        # That estimate runs the circuit again for each basis, where a turn is enough here.
        runs = (problem.rewind or 1) + (bases - 1) / 4
        seconds = runs * (LANES * once.row_seconds / bases + _CALL_SECONDS)
        return Estimate(
            runs * once.operations / bases,
            once.memory + 16.0 * LANES * bases * 4**problem.qubits,
            seconds / LANES if problem.rewind else seconds,
            once.setup_seconds,
        )

    def _compiled(self, events: list[Event]) -> Program:
        return Program(self.problem.qubits, self.problem.noise, True).compile([], events)

    def _carried(self, inputs: Array, state: Array | None) -> tuple[Array, Array]:
        register, turns = _Register(self._step, inputs), self._turning()
        if state is not None:
            register.state[:] = state[..., None]
        kept = np.empty((len(inputs), len(turns), 1 << self.problem.qubits))
        for out, rows in zip(
            kept, np.arange(len(inputs)).repeat(LANES).reshape(-1, LANES), strict=True
        ):
            register.evolve(rows)
            # A file's rounded matrices would let the trace drift over a long series.
            register.state[:] *= 1 / register.diagonal[:, 0].sum()
            _read(register, turns, out[None])
        return kept, register.state[..., 0].copy()

    def _rewound(self, inputs: Array, runs: Array) -> Array:
        register, turns = _Register(self._step, inputs), self._turning()
        kept = np.empty((len(runs), len(turns), 1 << self.problem.qubits))
        for first in range(0, len(runs), LANES):
            lanes = np.minimum(np.arange(first, first + LANES), len(runs) - 1)
            register.restart(slice(None))
            for rows in np.ascontiguousarray(runs[lanes].T):
                if not rows[0]:
                    register.restart(rows == 0)
                register.evolve(rows)
            _read(register, turns, kept[first : first + LANES])
        return kept

    def _turning(self) -> list[_Register | None]:
        return [None if each is None else _Register(each, blocks.NO_INPUTS) for each in self._turns]

    def _readings(self, kept: Array, seeds: Array | None) -> Array:
        kept = np.maximum(kept, 0)
        if self.problem.paulis is None:
            return kept
        values = np.empty((len(kept), len(self._masks)))
        for setting in range(kept.shape[1]):
            chosen = np.flatnonzero(self._settings == setting)
            weights = np.ascontiguousarray(kept[:, setting])
            values[:, chosen] = shots.z_means(weights, self._masks[chosen])
        return values


def _read(register: _Register, turns: list[_Register | None], out: Array) -> None:
    """The first lanes' distributions, (lanes, settings, outcomes). Only copies are turned."""
    for setting, turn in enumerate(turns):
        if turn is not None:
            turn.state[:] = register.state
            turn.evolve(_FIRST_ROW)
        out[:, setting] = (turn or register).diagonal[:, : len(out)].T
