"""A circuit cut into blocks, after each of which the mean-field engine drops all correlations.

The cuts follow what the gates do, not what they are called:

1. Gates that follow each other on the same qubits form one block.
2. A block joins an earlier one on its qubits if it commutes with the blocks between them.
3. A block that entangles takes in later ones, if that makes the state a product again.

The last two are tried without noise on a few random inputs, so no cut depends on the data.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import stream
from qrcaudit.quantum.circuit import gates
from qrcaudit.quantum.circuit.blocks import operators
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.engines.program import Event
from qrcaudit.quantum.circuit.gates import Gate
from qrcaudit.quantum.qubits.product import is_product
from qrcaudit.quantum.qubits.strings import row_products

WIDEST = 5  # qubits in a block. A wider gate is a block by itself
_REACH = 24  # blocks that one block may pass or take in
_PROBES = 4


@dataclass(frozen=True, eq=False)
class Block:
    qubits: tuple[int, ...]
    events: tuple[Event, ...]

    @property
    def gates(self) -> list[Gate]:
        """Without the noise."""
        return [e for e in self.events if isinstance(e, Gate) and not e.is_channel]

    @property
    def closed(self) -> bool:
        """Whether it joins no other: it is too wide, or an evolution, which takes a mean field."""
        return len(self.qubits) > WIDEST or any(gate.name == "evolve" for gate in self.gates)


def touched(event: Event) -> tuple[int, ...]:
    return event.qubits if isinstance(event, Gate) else (event,)


def apply(states: Array, axes: Sequence[int], controls: Sequence[int], matrix: Array) -> None:
    """Apply matrices (rows or 1, 2, 2) in place, on the last of `axes` under the others' control.

    `states` has an axis for each qubit, and the rows last.
    """
    place: list[Any] = [slice(None)] * states.ndim
    for axis, value in zip(axes[:-1], controls, strict=True):
        place[axis] = value
    zero, one = (states[(*place[: axes[-1]], bit, *place[axes[-1] + 1 :])] for bit in (0, 1))
    (a, b), (c, d) = matrix.transpose(1, 2, 0)
    if b.any() or c.any():
        zero[:], one[:] = a * zero + b * one, c * zero + d * one
    else:
        zero *= a
        one *= d


def multiplied(states: Array, axes: Sequence[int], matrix: Array) -> Array:
    """After one fixed matrix on several axes."""
    front = np.moveaxis(states, axes, range(len(axes)))
    result = np.einsum("ij,jr->ir", matrix, front.reshape(len(matrix), -1))
    return np.moveaxis(result.reshape(front.shape), range(len(axes)), axes)


@lru_cache(maxsize=8)  # a search fits one circuit many times
def cut(circuit: Circuit, noisy: tuple[int, ...]) -> list[Block]:
    """Blocks that hold every gate, and each layer's noise on the `noisy` qubits, once."""
    probe = _Probe(len(circuit.inputs))
    blocks = _merged(_merged(_interactions(circuit, noisy), None), probe)
    return list(_undone(blocks, circuit, probe))


class _Probe:
    """Runs blocks on random inputs. States have an axis for each qubit, and the rows last."""

    def __init__(self, inputs: int) -> None:
        self._random = stream("blocks")
        self._inputs = self._random.uniform(-np.pi, np.pi, (_PROBES, inputs))
        self._matrices: dict[Gate, Array] = {}

    def spins(self, count: int) -> Array:
        """Random states of lone qubits, shape (count, 2, rows)."""
        real, imaginary = self._random.normal(size=(2, count, 2, _PROBES))
        spins = real + 1j * imaginary
        return spins / np.linalg.norm(spins, axis=1, keepdims=True)

    def run(self, blocks: Iterable[Block], qubits: Sequence[int], states: Array) -> Array:
        states = states.reshape(*[2] * len(qubits), _PROBES).copy()
        for gate in (gate for block in blocks for gate in block.gates):
            axes = [*map(qubits.index, gate.qubits)]
            if gate.table:
                states = multiplied(states, axes, operators(gate)[0])
                continue
            if gate not in self._matrices:
                self._matrices[gate] = gates.product([gate], self._inputs)
            apply(states, axes, gate.controls, self._matrices[gate])
        return states

    def commute(self, first: Block, second: Block) -> bool:
        qubits = _support([first, second])
        if first.closed or second.closed:
            return False
        start = row_products(self.spins(len(qubits)))
        one, other = (self.run(pair, qubits, start) for pair in ((first, second), (second, first)))
        return bool(np.abs(one - other).max() < 1e-12)

    def cancel(self, first: Block, second: Block) -> bool:
        start = row_products(self.spins(len(first.qubits)))
        return _factorizes(self.run([first, second], first.qubits, start))


def _factorizes(states: Array) -> bool:
    return is_product(states.reshape(-1, _PROBES).T)


def _support(blocks: Iterable[Block]) -> tuple[int, ...]:
    return tuple(sorted({qubit for block in blocks for qubit in block.qubits}))


def _joined(blocks: Sequence[Block]) -> Block:
    return Block(_support(blocks), tuple(event for block in blocks for event in block.events))


def _interactions(circuit: Circuit, noisy: tuple[int, ...]) -> Iterator[Block]:
    """Each multi-qubit gate with what its qubits underwent alone before it, then what is left."""
    waiting: dict[int, list[Event]] = {}
    for layer in circuit.layers():
        for gate in layer:
            parts = gates.lowered(gate)
            for group in [parts] if len(gate.qubits) <= WIDEST else [(part,) for part in parts]:
                qubits = tuple(sorted(gates.support(group)))
                if len(qubits) == 1:
                    waiting.setdefault(qubits[0], []).extend(group)
                else:
                    before = [event for qubit in qubits for event in waiting.pop(qubit, ())]
                    yield Block(qubits, (*before, *group))
        for qubit in noisy:
            waiting.setdefault(qubit, []).append(qubit)
    yield from (Block((qubit,), tuple(events)) for qubit, events in waiting.items())


def _merged(blocks: Iterable[Block], probe: _Probe | None) -> list[Block]:
    """Join blocks to earlier ones on their qubits: with a probe, also past other blocks."""
    done: list[Block] = []
    wires: dict[int, list[int]] = {}

    def host(block: Block) -> int | None:
        earlier = {place for qubit in block.qubits for place in wires.get(qubit, [])[-_REACH:]}
        places = sorted(earlier, reverse=True)[:_REACH]
        for count, place in enumerate(places):
            if done[place].closed or not {*block.qubits} <= {*done[place].qubits}:
                continue
            if not count:
                return place
            if probe is None or not all(probe.commute(block, done[k]) for k in places[:count]):
                return None
            # Noise may not commute where the gates do, which only a cancellation makes up for.
            noiseless = all(
                len(each.gates) == len(each.events)
                for each in (block, *(done[k] for k in places[:count]))
            )
            return place if noiseless or probe.cancel(done[place], block) else None
        return None

    for block in blocks:
        if len(block.qubits) > 1 and not block.closed and (place := host(block)) is not None:
            done[place] = _joined([done[place], block])
        else:
            for qubit in block.qubits:
                wires.setdefault(qubit, []).append(len(done))
            done.append(block)
    return done


def _undone(blocks: list[Block], circuit: Circuit, probe: _Probe) -> Iterator[Block]:
    """Join each block that entangles to the later ones that undo it, if there are such."""
    qubits = circuit.qubits
    spins = np.zeros((qubits, 2, _PROBES), dtype=complex)
    spins[:, 0] = 1
    if carried := list(circuit.carried):  # they begin a step in no special state
        spins[carried] = probe.spins(len(carried))
    left = dict(enumerate(blocks))
    for first, block in enumerate(blocks):
        if first not in left:
            continue
        places, support = [first], block.qubits
        found = probe.spins(len(support))  # whatever stays entangled goes on in no special state
        inside: tuple[int, ...] = ()
        states = np.ones(_PROBES, dtype=complex)
        taken: list[int] = []
        for more in _growing(left, first, min(len(blocks), first + _REACH * qubits)):
            taken += more
            added = [qubit for qubit in _support(left[k] for k in more) if qubit not in inside]
            inside = (*inside, *added)
            states = states.reshape(-1, 1, _PROBES) * row_products(spins[added])
            states = probe.run((left[k] for k in more), inside, states)
            if _factorizes(states):
                places, support, found = sorted(taken), inside, _factors(states)
                break
        spins[list(support)] = found
        yield _joined([left.pop(place) for place in places])


def _growing(left: dict[int, Block], first: int, end: int) -> Iterator[list[int]]:
    """The first block, then each next one on the qubits so far, with the blocks that it needs."""
    inside, count = set(left[first].qubits), 0
    passed: list[int] = []
    for place in filter(left.__contains__, range(first, end)):
        if inside.isdisjoint(left[place].qubits):
            passed.append(place)
            continue
        inside.update(left[place].qubits)
        needed = [place]
        while touching := [k for k in passed if not inside.isdisjoint(left[k].qubits)]:
            needed += touching
            inside.update(_support(left[k] for k in touching))
            passed = [k for k in passed if k not in touching]
        count += len(needed)
        if len(inside) > WIDEST or count > _REACH or any(left[k].closed for k in needed):
            return
        yield sorted(needed)


def _factors(states: Array) -> Array:
    """The lone qubits' states (qubits, 2, rows) of product states."""
    halves = [np.moveaxis(states, k, 0).reshape(2, -1, _PROBES) for k in range(states.ndim - 1)]
    vectors = np.linalg.svd(np.transpose(halves, (0, 3, 1, 2)), full_matrices=False)[0]
    return vectors[..., 0].swapaxes(1, 2)
