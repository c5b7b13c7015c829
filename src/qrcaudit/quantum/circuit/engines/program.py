"""Compile a circuit into few passes over the state.

Gates that follow each other on one qubit become one matrix. A run of fixed gates that only
permute outcomes and turn their phases (CX, CZ, RZZ, ...) becomes one table. What each qubit
undergoes before it meets another, or noise, is its preparation, and builds a product state.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import pi
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit import blocks, gates
from qrcaudit.quantum.circuit.blocks import NO_INPUTS
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.engines import kernel
from qrcaudit.quantum.circuit.gates import Gate
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.noise import bloch_map
from qrcaudit.quantum.qubits.observables import X, Y
from qrcaudit.quantum.simd.lanes import LANES, aligned

TABLE_BYTES = 1 << 26  # past this, gates are applied one by one

Event = Gate | int  # a number stands for a layer's noise on that qubit
_MONOMIAL = ("x", "y", "z", "p", "rz")


@dataclass(frozen=True)
class FusedGates:
    """Gates with the same target and controls, and then perhaps the target's noise."""

    qubits: tuple[int, ...]
    gates: tuple[Gate, ...]
    noisy: bool = False


Table = tuple[Gate, ...]


def basis_change(basis: Sequence[int]) -> list[Gate]:
    """The gates after which Z measures each qubit's letter of the basis."""
    rotations = {X: ("ry", -pi / 2), Y: ("rx", pi / 2)}
    return [
        Gate(rotations[code][0], (qubit,), rotations[code][1:])
        for qubit, code in enumerate(basis)
        if code in rotations
    ]


def events_of(circuit: Circuit, noise: Noise) -> list[Event]:
    noisy = np.flatnonzero(noise.depolarizing + noise.dephasing + noise.damping).tolist()
    events: list[Event] = []
    for layer in circuit.layers():
        events += [part for gate in layer for part in blocks.lowered(gate)]
        events += noisy
    return events


def split(
    circuit: Circuit, noise: Noise, basis: Sequence[int] = ()
) -> tuple[list[list[Gate]], list[Event]]:
    """Each qubit's preparation, and all that follows it up to the measurement."""
    preparations: list[list[Gate]] = [[] for _ in range(circuit.qubits)]
    started: set[int] = set()
    rest = []
    for event in [*events_of(circuit, noise), *basis_change(basis)]:
        if isinstance(event, Gate) and _is_local(event) and event.qubits[0] not in started:
            preparations[event.qubits[0]].append(event)
        else:
            started.update(event.qubits if isinstance(event, Gate) else [event])
            rest.append(event)
    return preparations, rest


def fuse(events: list[Event]) -> list[FusedGates | Table]:
    passes: list[FusedGates | Table] = []
    waiting: dict[int, list[Gate]] = {}  # these follow the open table
    table: list[Gate] = []
    in_table: set[int] = set()

    def emit(run: FusedGates) -> None:
        # A run on other qubits commutes with the open table, which can then grow further.
        if in_table.intersection(run.qubits):
            passes.append(tuple(table))
            table.clear()
            in_table.clear()
        passes.append(run)

    def flush(qubit: int, noisy: bool = False) -> None:
        run = tuple(waiting.pop(qubit, ()))
        if qubit in in_table and all(map(_fits_table, run)):
            table.extend(run)
            run = ()
        if run or noisy:
            emit(FusedGates((qubit,), run, noisy))

    for event in events:
        if isinstance(event, int):
            flush(event, noisy=True)
        elif _is_local(event):
            waiting.setdefault(event.qubits[0], []).append(event)
        else:
            for qubit in event.qubits:
                flush(qubit)
            if _fits_table(event):
                table.append(event)
                in_table.update(event.qubits)
            else:
                emit(FusedGates(event.qubits, (event,)))
    for qubit in list(waiting):
        flush(qubit)
    return [*passes, tuple(table)] if table else passes


def _is_local(gate: Gate) -> bool:
    return not gate.controls and not gate.table


def _fits_table(gate: Gate) -> bool:
    return gate.name in _MONOMIAL and not gate.varies


@dataclass
class Program:
    """The kernel's steps, for state vectors or, with `density`, for density matrices."""

    qubits: int
    noise: Noise
    density: bool
    adjoint: bool = False  # the channels act on observables
    steps: list[tuple[int, ...]] = field(default_factory=list)
    fixed: list[Array] = field(default_factory=list)
    varying: list[tuple[Gate, ...]] = field(default_factory=list)
    tables: dict[Table, tuple[int, Array, Array]] = field(default_factory=dict)
    chances: list[float] = field(default_factory=list)  # a draw below its chance may be an error
    entries: list[Array] = field(default_factory=list)  # the blocks' matrices
    starts: dict[Any, int] = field(default_factory=dict)  # where each lies among the entries
    offsets: list[int] = field(default_factory=list)  # the amplitudes that each block mixes

    def compile(self, preparations: list[list[Gate]], events: list[Event]) -> "Program":
        slots = [self._slot(tuple(run)) for run in reversed(preparations)]
        for bit, slot in enumerate(slots * (1 + self.density)):
            conjugate = self.density and bit < self.qubits
            self.steps.append((kernel.ROTATE, bit, slot, 2 << bit, 0, 0, conjugate))
        for item in fuse(events):
            if isinstance(item, FusedGates) and item.gates and item.gates[0].table:
                self._add_block(item.gates[0])
            elif isinstance(item, FusedGates):
                self._add_run(item)
            else:
                self._add_table(item)
        tables, side = self.tables.values(), 1 << self.qubits
        self.arrays = (
            np.array(self.steps, dtype=np.int64).reshape(-1, 7),
            np.array(self.fixed, dtype=float).reshape(-1, 8),
            np.array([phases for _, phases, _ in tables], dtype=complex).reshape(-1, side),
            np.array([sources for *_, sources in tables], dtype=np.int64).reshape(-1, side),
            np.concatenate([np.empty(0, dtype=complex), *self.entries]),
            np.array(self.offsets, dtype=np.int64),
        )
        for spent in (self.tables, self.entries, self.starts):
            spent.clear()
        return self

    @property
    def size(self) -> int:
        return 1 << self.qubits * (1 + self.density)

    def matrices(self, inputs: Array) -> Array:
        """The input-dependent matrices, (rows, slots, 8)."""
        values = np.empty((len(inputs), len(self.varying), 2, 2), dtype=complex)
        for slot, run in enumerate(self.varying):
            values[:, slot] = gates.product(run, inputs)
        return values.view(float).reshape(len(inputs), len(self.varying), 8)

    def workspace(self) -> tuple[Any, ...]:
        permutes = kernel.PERMUTE in self.arrays[0][:, 0]
        state = aligned(self.size * kernel.WIDTH)
        spare = aligned(len(state)) if permutes else state
        return state, spare, aligned(8 * LANES).reshape(8, LANES), np.empty(1, dtype=complex)

    def _line(self, *values: float) -> int:
        self.fixed.append(np.array([*values, *[0.0] * (8 - len(values))]))
        return len(self.fixed) - 1

    def _slot(self, run: tuple[Gate, ...]) -> int:
        if any(gate.varies for gate in run):
            self.varying.append(run)
            return -len(self.varying)
        return self._line(*gates.product(run, NO_INPUTS).ravel().view(float))

    def _controls(self, gate: Gate) -> tuple[int, int]:
        bits = [1 << self.qubits - 1 - qubit for qubit in gate.qubits[:-1]]
        return sum(bits), sum(bit * on for bit, on in zip(bits, gate.controls, strict=True))

    def _add_run(self, run: FusedGates) -> None:
        qubit, n = run.qubits[-1], self.qubits
        bit, slot = n - 1 - qubit, self._slot(run.gates)
        if self.density and len(run.qubits) == 1:
            across, along, shift = (
                (p[qubit] for p in bloch_map(self.noise)) if run.noisy else (1, 1, 0)
            )
            rise, fall = (1 - along - shift) / 2, (1 - along + shift) / 2
            exchange = (rise, fall) if self.adjoint else (fall, rise)
            rates = self._line(1 - rise, *exchange, 1 - fall, across)
            self.steps.append((kernel.CHANNEL, bit, slot, self.size, rates, 0, 0))
            return
        if run.gates:
            mask, on = self._controls(run.gates[0])
            self.steps.append((kernel.ROTATE, bit, slot, self.size, mask, on, self.density))
            if self.density:
                self.steps.append((kernel.ROTATE, bit + n, slot, self.size, mask << n, on << n, 0))
        if run.noisy:
            flip = self.noise.depolarizing[qubit] / 4
            phase_flip = flip + (1 - 4 * flip) * self.noise.dephasing[qubit] / 2
            self._add_draw(kernel.JUMP, bit, self.noise.damping[qubit])
            self._add_draw(kernel.PAULI, bit, flip, 2 * flip, 2 * flip + phase_flip)

    def _add_block(self, gate: Gate) -> None:
        columns = [self.qubits - 1 - qubit for qubit in gate.qubits]
        rows = [bit + self.qubits for bit in columns]
        if not gate.is_channel:
            self._add_dense(gate, _matrix, rows if self.density else columns)
            if self.density:
                self._add_dense(gate, _conjugate, columns)
        elif self.density:
            self._add_dense(gate, _superoperator, rows + columns)
        else:
            usual, *errors = blocks.operators(gate)
            chance, side = error_chance(gate), len(usual)
            harmless = np.array_equal(usual, usual[0, 0] * np.eye(side))
            line = self._line(self._start(gate, blocks.operators), len(errors), chance, harmless)
            first = self._add_offsets(columns)
            self.steps.append((kernel.KRAUS, 0, line, self.size, first, side, len(self.chances)))
            self.chances.append(chance)

    def _add_dense(self, gate: Gate, form: Callable[[Gate], Array], bits: list[int]) -> None:
        start, first = self._start(gate, form), self._add_offsets(bits)
        self.steps.append((kernel.DENSE, 0, start, self.size, first, 1 << len(bits), 0))

    def _start(self, gate: Gate, form: Callable[[Gate], Array]) -> int:
        key = form, gate.table, gate.parameters, gate.controls, len(gate.qubits)
        if key not in self.starts:
            self.starts[key] = sum(map(len, self.entries))
            self.entries.append(form(gate).ravel())
        return self.starts[key]

    def _add_offsets(self, bits: list[int]) -> int:
        first = len(self.offsets)
        self.offsets += map(sum, product(*((0, 1 << bit) for bit in bits)))
        return first

    def _add_draw(self, kind: int, bit: int, *limits: float) -> None:
        if limits[-1]:
            self.steps.append((kind, bit, self._line(*limits), self.size, len(self.chances), 0, 0))
            self.chances.append(limits[-1])

    def _add_table(self, table: Table) -> None:
        if table not in self.tables:
            if len(table) == 1 or (len(self.tables) + 1) * 24 << self.qubits > TABLE_BYTES:
                for gate in table:
                    self._add_run(FusedGates(gate.qubits, (gate,)))
                return
            self.tables[table] = len(self.tables), *self._tabulate(table)
        slot, _, sources = self.tables[table]
        kind = kernel.PERMUTE if (np.diff(sources) != 1).any() else kernel.PHASES
        self.steps.append((kind, 0, slot, self.size, 0, 0, 0))

    def _tabulate(self, table: Table) -> tuple[Array, Array]:
        """Amplitude k becomes phases[k] times amplitude sources[k]."""
        sources = np.arange(1 << self.qubits)
        phases = np.ones(len(sources), dtype=complex)
        for gate in reversed(table):
            matrix, bit = gates.product([gate], NO_INPUTS)[0], self.qubits - 1 - gate.qubits[-1]
            mask, on = self._controls(gate)
            active = sources & mask == on
            if gate.name != "x":
                phases *= np.where(active, matrix.sum(axis=1)[sources >> bit & 1], 1)
            if matrix[0, 0] == 0:
                sources ^= active << bit
        return phases, sources


def error_chance(channel: Gate) -> float:
    """The largest chance, over all states, that another Kraus operator than the first acts."""
    usual = blocks.operators(channel)[0]
    return float(np.clip(1 - np.linalg.eigvalsh(usual.conj().T @ usual)[0], 0, 1))


def _matrix(gate: Gate) -> Array:
    return blocks.operators(gate)[0]


def _conjugate(gate: Gate) -> Array:
    return _matrix(gate).conj()


def _superoperator(channel: Gate) -> Array:
    kraus = blocks.operators(channel)
    return np.einsum("kai,kbj->abij", kraus, kraus.conj())
