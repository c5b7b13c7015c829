"""Engines for gate circuits. Their rows are the circuit's inputs, of shape (rows, inputs)."""

from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from typing import Any, ClassVar

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit import gates
from qrcaudit.quantum.circuit.bloch import after_block
from qrcaudit.quantum.circuit.blocks import NO_INPUTS, PAULIS
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.engines import kernel
from qrcaudit.quantum.circuit.engines.program import (
    TABLE_BYTES,
    Event,
    Program,
    error_chance,
    fuse,
    split,
)
from qrcaudit.quantum.circuit.gates import Gate
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.problem import Request
from qrcaudit.quantum.qubits import observables, shots
from qrcaudit.quantum.qubits.noise import bloch_map
from qrcaudit.quantum.qubits.product import ProductEngine
from qrcaudit.quantum.qubits.strings import bits_of, power, row_products, string_count
from qrcaudit.quantum.simd.lanes import LANES

EXACT_NOISE_QUBITS = 10

_BLOCK_VALUES = 1 << 18
_KEPT_BYTES = 1 << 26
_OPERATIONS_A_PASS = 14  # for each amplitude


@dataclass(frozen=True, eq=False)
class CircuitProblem(Request):
    circuit: Circuit

    @property
    def noisy(self) -> bool:
        """Before the readout."""
        return self.noise.in_layers or bool(self.circuit.channels)

    def _first_terms(self, count: int) -> dict[str, Any]:
        inside = self.circuit.keeping(lambda gate: max(gate.qubits) < count)
        return {"circuit": replace(inside, qubits=count)}


def _passes(problem: CircuitProblem) -> int:
    """A matrix on k qubits costs as much as 2**k passes of a one-qubit gate."""
    dense = sum(1 << len(gate.qubits) for gate in _blocks(problem))
    return len(fuse(split(problem.circuit, problem.noise)[1])) + 2 + dense


def _blocks(problem: CircuitProblem) -> list[Gate]:
    return [gate for gate in problem.circuit.gates if gate.table]


def _seconds(operations: float, size: float) -> float:
    """States that outgrow the caches wait for memory."""
    return operations * (2.5e-11 if size <= 1 << 16 else 2e-10)


def bases_of(problem: CircuitProblem) -> Array:
    if problem.bases is None:
        return observables.settings(np.asarray(problem.paulis))[0]
    return problem.bases


def _state_estimate(problem: CircuitProblem, size: float, runs: float = 1) -> Estimate:
    operations = _OPERATIONS_A_PASS * size * _passes(problem) * runs * len(bases_of(problem))
    tables = min(TABLE_BYTES, 24 * power(2, problem.qubits) * len(problem.circuit.gates))
    tables += sum(64 * 4 ** len(gate.qubits) for gate in set(_blocks(problem)))
    memory = 5 * 8 * LANES * size + tables * len(bases_of(problem))
    return Estimate(operations, memory, 1e-6 + _seconds(operations, size), 1e-3)


def _weights(program: Program, matrices: Array, rows: Array, draws: Array, work: Any) -> Array:
    """The outcomes' weights for the listed rows of `matrices`, each under its line of draws."""
    lanes = np.minimum(np.arange(len(rows) + -len(rows) % LANES), len(rows) - 1)
    out = np.empty((len(lanes), 1 << program.qubits))
    kernel.distributions(program.arrays, matrices, rows[lanes], draws[lanes], work, out)
    return out[: len(rows)]


class CircuitStateVector(Engine[CircuitProblem]):
    """One pure state a row, run again for each measurement setting."""

    name = "statevector"
    _density = False

    def __init__(self, problem: CircuitProblem, **options: Any) -> None:
        super().__init__(problem)
        self._programs = [
            Program(problem.qubits, problem.noise, self._density).compile(
                *split(problem.circuit, problem.noise, basis)
            )
            for basis in bases_of(problem).tolist()
        ]
        if problem.paulis is not None:
            self._settings = observables.settings(problem.paulis)[1]
            self._masks = observables.masks(problem.paulis)

    @classmethod
    def refusal(cls, problem: CircuitProblem) -> str | None:
        return "it has no noise" if problem.noisy else None

    @classmethod
    def estimate(cls, problem: CircuitProblem, **options: Any) -> Estimate:
        size = power(4 if cls._density else 2, problem.qubits)
        return _state_estimate(problem, size)

    def expectations(self, inputs: Array) -> Array:
        values = np.empty((len(inputs), len(self._masks)))
        step = max(LANES, _BLOCK_VALUES >> self.problem.qubits)
        for setting, program in enumerate(self._programs):
            chosen = np.flatnonzero(self._settings == setting)
            work = program.workspace()
            for start in range(0, len(inputs), step):
                weights = self._run(program, inputs[start : start + step], work)
                values[start : start + step, chosen] = shots.z_means(weights, self._masks[chosen])
        return values

    def probabilities(self, inputs: Array) -> Array:
        parts = [self._run(program, inputs, program.workspace()) for program in self._programs]
        return parts[0][:, None] if len(parts) == 1 else np.stack(parts, axis=1)

    @staticmethod
    def _run(program: Program, inputs: Array, work: Any) -> Array:
        rows = np.arange(len(inputs))
        return _weights(program, program.matrices(inputs), rows, np.empty((len(rows), 0)), work)


class CircuitDensityMatrix(CircuitStateVector):
    """One density matrix a row, for inputs that enter after noise or entanglement."""

    name = "density-matrix"
    _density = True

    @classmethod
    def refusal(cls, problem: CircuitProblem) -> str | None:
        if problem.qubits > EXACT_NOISE_QUBITS:
            return f"exact noise is limited to {EXACT_NOISE_QUBITS} qubits"
        return None


class CircuitTrajectories(CircuitStateVector):
    """One pure state a shot, under errors drawn at random.

    The shots that draw no error share one state, and the others fill the vector lanes.
    """

    name = "trajectories"
    draws_shots = True

    @classmethod
    def refusal(cls, problem: CircuitProblem) -> str | None:
        if not problem.noisy:
            return "it needs noise between layers"
        return None if problem.shots else "exact values are beyond it. Set shots"

    @classmethod
    def estimate(cls, problem: CircuitProblem, **options: Any) -> Estimate:
        noise, layers = problem.noise, len(problem.circuit.noise_points)
        spared = (1 - 0.75 * noise.depolarizing) * (1 - noise.dephasing / 2) * (1 - noise.damping)
        own = prod(1 - error_chance(channel) for channel in problem.circuit.channels)
        runs = LANES + (problem.shots or 0) * (1 - own * spared.prod() ** layers)
        each = _state_estimate(problem, power(2, problem.qubits), runs)
        draws = len(bases_of(problem)) * (problem.shots or 0) * problem.qubits
        seconds = each.row_seconds + 5e-5 + 2e-9 * draws * layers
        return Estimate(each.operations, each.memory + 9 * draws, seconds, each.setup_seconds)

    def sample(self, inputs: Array, seeds: Array) -> Array:
        shape = len(inputs), len(self._programs), self.problem.shots or 0
        bits = np.empty((*shape, self.problem.qubits), dtype=np.uint8)
        for setting, program in enumerate(self._programs):
            matrices, work = program.matrices(inputs), program.workspace()
            for row, seed in enumerate(shots.branch(seeds, setting).tolist()):
                generator = np.random.Generator(np.random.SFC64(seed))
                outcomes = self._outcomes(program, matrices[row : row + 1], generator, work)
                bits[row, setting] = bits_of(outcomes, self.problem.qubits)
        return bits

    def _outcomes(
        self, program: Program, matrices: Array, generator: np.random.Generator, work: Any
    ) -> Array:
        chances = np.array(program.chances)
        picks = generator.random(self.problem.shots or 0)
        outcomes = np.empty(len(picks), dtype=np.int64)
        clean = _weights(program, matrices, np.zeros(1, int), np.ones((1, len(chances))), work)
        cumulative = np.cumsum(clean)
        outcomes[:] = np.searchsorted(cumulative[:-1], picks * cumulative[-1], side="right")
        batch = max(1, _BLOCK_VALUES // len(chances))
        step = max(LANES, _BLOCK_VALUES >> self.problem.qubits)
        for first in range(0, len(picks), batch):
            draws = generator.random((min(batch, len(picks) - first), len(chances)))
            struck = np.flatnonzero((draws < chances).any(axis=1))
            for start in range(0, len(struck), step):
                part = struck[start : start + step]
                weights = _weights(program, matrices, np.zeros(len(part), int), draws[part], work)
                outcomes[first + part] = kernel.pick(weights, picks[first + part])
        return outcomes


class CircuitHeisenberg(Engine[CircuitProblem]):
    """Evolve the observables backwards once, and contract them with each row's product state.

    With O = Σ_P w_P P and Bloch vectors r_i = (1, x, y, z), ⟨O⟩ = Σ_P w_P Π_i r_i[P_i].
    Real preparations have y = 0, which leaves 3ⁿ terms.
    """

    name = "heisenberg"
    # Tuning the input scale refits one circuit many times, and the backward pass is the same.
    _latest: ClassVar[tuple[str, Array]] = ("", np.empty(0))

    def __init__(self, problem: CircuitProblem, **options: Any) -> None:
        super().__init__(problem)
        self._preparations, events = split(problem.circuit, problem.noise)
        self._letters = _letters(self._preparations)
        key, weights = CircuitHeisenberg._latest
        if key != problem.key:
            weights = self._all_weights(events)
            if weights.nbytes <= _KEPT_BYTES:
                CircuitHeisenberg._latest = problem.key, weights
        self._weights = weights.reshape(-1, len(self._letters) ** (problem.qubits - self._half))

    def _all_weights(self, events: list[Event]) -> Array:
        qubits, strings = self.problem.qubits, np.asarray(self.problem.paulis)
        backwards = [e if isinstance(e, int) else gates.inverse([(e,)])[0][0] for e in events[::-1]]
        program = Program(qubits, self.problem.noise, True, adjoint=True).compile([], backwards)
        work = program.workspace()
        weights = np.empty((len(strings), len(self._letters) ** qubits))
        for k in range(0, len(strings), LANES):
            weights[k : k + LANES] = self._evolve(program, strings[k : k + LANES], work)
        return weights

    @property
    def _half(self) -> int:
        return self.problem.qubits // 3

    @classmethod
    def refusal(cls, problem: CircuitProblem) -> str | None:
        events = split(problem.circuit, problem.noise)[1]
        if any(isinstance(event, Gate) and event.varies for event in events):
            return "inputs must enter before any noise or entanglement"
        if problem.paulis is None or not problem.noisy:
            return "it gives expectation values under noise"
        return CircuitDensityMatrix.refusal(problem)

    @classmethod
    def estimate(cls, problem: CircuitProblem, **options: Any) -> Estimate:
        count = string_count(problem)
        terms = count * power(
            len(_letters(split(problem.circuit, problem.noise)[0])), problem.qubits
        )
        size = power(4, problem.qubits)
        setup = count * size * _passes(problem) * _OPERATIONS_A_PASS
        memory = 8 * terms + 8 * 8 * LANES * size
        return Estimate(2 * terms, memory, 1e-6 + 5e-11 * terms, _seconds(setup, size))

    def expectations(self, inputs: Array) -> Array:
        values = np.empty((len(inputs), int(string_count(self.problem))))
        for start in range(0, len(inputs), 256):
            rows = inputs[start : start + 256]
            states = [
                np.broadcast_to(gates.product(run, rows)[:, :, 0], (len(rows), 2))
                for run in self._preparations
            ]
            vectors = np.einsum("qri,lij,qrj->qlr", np.conj(states), PAULIS, states).real
            vectors = vectors[:, self._letters]
            left, right = row_products(vectors[: self._half]), row_products(vectors[self._half :])
            partial = (self._weights @ right).reshape(-1, len(left), len(rows))
            values[start : start + 256] = np.einsum("mar,ar->rm", partial, left)
        return values

    def _evolve(self, program: Program, strings: Array, work: Any) -> Array:
        """The Pauli weights (strings, terms) of the evolved strings, one in each lane."""
        qubits = self.problem.qubits
        operators = work[0].reshape(-1, 2, LANES)
        operators[:] = 0
        rows = np.arange(1 << qubits)
        for lane, string in enumerate(strings):
            flips = observables.masks(np.isin(string, (observables.X, observables.Y))[None])
            entries = reduce(np.kron, PAULIS[string].sum(axis=2))
            operators[rows << qubits | rows ^ flips, :, lane] = np.c_[entries.real, entries.imag]
        lanes, nothing = np.zeros(LANES, int), np.empty((LANES, 0))
        final = kernel.evolve(program.arrays, program.matrices(NO_INPUTS), lanes, nothing, work)
        parts = final.reshape(-1, 2, LANES)
        return np.array([self._pauli_weights(parts[:, :, lane]) for lane in range(len(strings))])

    def _pauli_weights(self, parts: Array) -> Array:
        """From an operator's entries as (real, imaginary) pairs, one qubit at a time."""
        qubits, has_y = self.problem.qubits, len(self._letters) == 4
        # With no Y among the letters, the imaginary parts cannot contribute.
        weights = parts[:, 0] + 1j * parts[:, 1] if has_y else parts[:, 0].copy()
        for left in reversed(range(qubits)):
            blocks = weights.reshape(-1, 2, 1 << left, 2, 1 << left)
            a, b, c, d = (blocks[:, row, :, column] for row in (0, 1) for column in (0, 1))
            weights = np.stack([a + d, b + c, *([1j * (b - c)] if has_y else []), a - d], axis=1)
        return weights.real.ravel() / (1 << qubits)


def _letters(preparations: list[list[Gate]]) -> list[int]:
    real = all(gate.name in ("ry", "h", "x", "z") for run in preparations for gate in run)
    return [0, 1, 3] if real else [0, 1, 2, 3]


class CircuitProduct(ProductEngine[CircuitProblem]):
    """A circuit with no multi-qubit gate: one Bloch vector a qubit, at any size."""

    def __init__(self, problem: CircuitProblem, **options: Any) -> None:
        super().__init__(problem)
        self._preparations, events = split(problem.circuit, problem.noise)
        self._runs = [run for run in fuse(events) if not isinstance(run, tuple)]

    @classmethod
    def refusal(cls, problem: CircuitProblem) -> str | None:
        coupled = any(len(gate.qubits) > 1 for gate in problem.circuit.gates)
        return "it needs qubits that are not coupled" if coupled else None

    @classmethod
    def preferred(cls, problem: CircuitProblem) -> bool:
        return cls.refusal(problem) is None

    def _evolve(self, inputs: Array) -> Array:
        across, along, shift = bloch_map(self.problem.noise)
        vectors = np.zeros((self.problem.qubits, 4, len(inputs)))
        vectors[:, ::3] = 1
        for qubit, preparation in enumerate(self._preparations):
            _rotate(vectors[qubit, 1:], gates.product(preparation, inputs))
        for run in self._runs:
            [qubit] = run.qubits
            if run.gates and run.gates[0].table:
                vectors[[qubit], 1:] = after_block(run.gates[0], vectors[[qubit], 1:], inputs)
                continue
            _rotate(vectors[qubit, 1:], gates.product(run.gates, inputs))
            if run.noisy:
                vectors[qubit, 1:3] *= across[qubit]
                vectors[qubit, 3] = along[qubit] * vectors[qubit, 3] + shift[qubit]
        return vectors


def _rotate(vector: Array, unitary: Array) -> None:
    """Rotate Bloch vectors (3, rows) in place: x X + y Y + z Z → U (x X + y Y + z Z) U†."""
    (a, b), (c, d) = unitary.transpose(1, 2, 0)
    below, z = vector[0] + 1j * vector[1], vector[2]
    first, second = a * z + b * below, a * below.conj() - b * z
    above = first * c.conj() + second * d.conj()
    vector[:] = above.real, -above.imag, (first * a.conj() + second * b.conj()).real
