"""Noisy shots from state vectors: each shot follows one random history of errors.

A layer's dephasing and depolarizing are a random Pauli error on each qubit. For damping, draw
bits z from the state; each qubit with z = 1 then decays with probability γ, and the amplitudes
of the others' |1> shrink by √(1 - γ). Shots with the same history so far share one state, so the
work is a tree whose size grows with the number of errors, not of shots. The last layer's noise
only flips measured bits.

States are kept in a frame turned by a quarter about Z, where RX is the real matrix RY.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.ising.engines.channels import NEEDS_LAYERS, energies, layer_count
from qrcaudit.quantum.ising.problem import Problem, product_states
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.noise import bloch_map
from qrcaudit.quantum.qubits.strings import bits_of, power

_FRAME = np.array([1, 1j])
# Rows are the bras of the outcomes 0 and 1 in the bases X, Y and Z, in the turned frame.
_BRAS = {1: np.array([[1, -1j], [1, 1j]]), 2: np.array([[1, -1], [1, 1]]), 3: np.eye(2)}
_FLIP, _SIGN, _DECAY = 1, 2, 4  # the bits of an error's code; a Y error is a flip and a sign
_GROUP = 4  # qubits that one matrix product turns


class Trajectories(Engine[Problem]):
    name = "trajectories"
    draws_shots = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._noise = _acting_noise(problem)
        self._bases = np.asarray(problem.bases)
        self._shots = problem.shots or 0
        self._layers = layer_count(problem)
        step = problem.time / self._layers
        self._phases = np.exp(-1j * step * energies(problem.couplings, problem.longitudinal))
        self._undecayed = reduce(np.kron, np.sqrt(1 - np.outer(self._noise.damping, [0, 1])))
        cos, sin = np.cos(step * problem.fields), np.sin(step * problem.fields)
        rotations = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        self._rotations = _grouped(rotations)
        self._readings = [
            _grouped(
                [
                    _BRAS[letter] @ rotation
                    for letter, rotation in zip(basis, rotations, strict=True)
                ]
            )
            for basis in self._bases.tolist()
        ]

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.bases is None or problem.shots is None:
            return "it only draws shots, so it needs a number of shots"
        return NEEDS_LAYERS if problem.depth is None else None

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        qubits, layers = problem.qubits, layer_count(problem)
        settings, shots = len(np.asarray(problem.bases)), problem.shots or 1
        noise = _acting_noise(problem)
        chances = np.concatenate([*_pauli_chances(noise), noise.damping / 2])
        inner = sum(_histories(chances, layer, settings * shots) for layer in range(layers - 1))
        leaves = settings * _histories(chances, layers - 1, shots)
        size = power(2, qubits)
        a_layer = 2e-5 + size * qubits * 5e-11 * max(7, 2 * qubits - 16)  # slower as caches fill
        draws = settings * shots * qubits * layers
        return Estimate(
            operations=(inner + leaves) * size * (6 + 6 * qubits),
            memory=16 * size * (layers + 5) + 32 * draws,
            row_seconds=inner * a_layer + leaves * (a_layer + 3e-9 * size) + 6e-9 * draws + 2e-4,
            setup_seconds=1e-3 * settings + 1e-7 * size,
        )

    def sample(self, angles: Array, seeds: Array) -> Array:
        shape = (len(self._bases), self._shots, self.problem.qubits)
        bits = np.empty((len(angles), *shape), dtype=np.uint8)
        for row, seed in enumerate(seeds.tolist()):
            random = np.random.default_rng(seed)
            outcomes = self._outcomes(angles[row], random).reshape(shape[:2])
            bits[row] = self._with_last_noise(bits_of(outcomes, shape[2]), random)
        return bits

    def _outcomes(self, angles: Array, random: np.random.Generator) -> Array:
        """One row's outcomes before the last layer's noise, setting by setting."""
        outcomes = np.empty(len(self._bases) * self._shots, dtype=np.int64)
        errors = [self._draw_errors(len(outcomes), random) for _ in range(self._layers - 1)]
        uploads = [_upload_gates(rounds) for rounds in angles[1:]]
        first = reduce(np.multiply.outer, product_states(angles[None])[0] * _FRAME).reshape(-1)
        pending = [(0, first, b"", np.arange(len(outcomes)))]
        while pending:
            layer, parent, history, shots = pending.pop()
            state = self._after_noise(parent, history) if layer else parent
            if 0 < layer <= len(uploads):
                state = _rotate(state, uploads[layer - 1])
            state *= self._phases
            if layer + 1 < self._layers:
                state = _rotate(state, self._rotations)
                for history, group in self._split(state, errors[layer][shots], shots, random):
                    pending.append((layer + 1, state, history, group))
                continue
            settings = shots // self._shots
            for setting in dict.fromkeys(settings.tolist()):
                group = shots[settings == setting]
                outcomes[group] = _draw(_rotate(state, self._readings[setting]), len(group), random)
        return outcomes

    def _draw_errors(self, shots: int, random: np.random.Generator) -> Array:
        """A layer's codes, (shots, qubits). A decay holds only if the qubit proves to be 1."""
        x, y, z = _pauli_chances(self._noise)
        uniform = random.random((shots, self.problem.qubits))
        codes = (uniform < x + y) * np.uint8(_FLIP)
        codes |= ((uniform >= x) & (uniform < x + y + z)) * np.uint8(_SIGN)
        if self._noise.damping.any():
            codes |= (random.random(codes.shape) < self._noise.damping) * np.uint8(_DECAY)
        return codes

    def _split(
        self, state: Array, codes: Array, shots: Array, random: np.random.Generator
    ) -> Iterator[tuple[bytes, Array]]:
        """The shots that share a state, grouped by their errors in this layer."""
        at_risk = np.flatnonzero((codes >= _DECAY).any(axis=1))
        if len(at_risk):
            excited = bits_of(_draw(state, len(at_risk), random), self.problem.qubits)
            codes[at_risk] &= excited * _DECAY | _FLIP | _SIGN
        faulty = codes.any(axis=1)
        if not faulty.all():
            yield b"", shots[~faulty]
        groups = defaultdict(list)
        for shot, code in zip(shots[faulty].tolist(), codes[faulty], strict=True):
            groups[code.tobytes()].append(shot)
        for history, group in groups.items():
            yield history, np.array(group)

    def _after_noise(self, parent: Array, history: bytes) -> Array:
        state = parent.copy()
        struck = [
            (code, state.reshape(2**qubit, 2, -1)) for qubit, code in enumerate(history) if code
        ]
        if self._noise.damping.any():
            for code, halves in struck:
                if code & _DECAY:
                    halves[:, 0], halves[:, 1] = halves[:, 1], 0
            state *= self._undecayed
            state *= np.vdot(state, state).real ** -0.5
        for code, halves in struck:
            if code & _SIGN:
                halves[:, 1] *= -1
            if code & _FLIP:
                halves[:] = halves[:, ::-1]
        return state

    def _with_last_noise(self, bits: Array, random: np.random.Generator) -> Array:
        across, along, shift = bloch_map(self._noise)
        is_z = self._bases[:, None] == 3
        kept, shift = np.where(is_z, along, across), is_z * shift
        return random.random(bits.shape) < (1 - shift - kept) / 2 + kept * bits


def _acting_noise(problem: Problem) -> Noise:
    return problem.noise if problem.time else Noise.none(problem.qubits)


def _pauli_chances(noise: Noise) -> tuple[Array, Array, Array]:
    """Each qubit's chances of an X, a Y and a Z error in one layer."""
    each = noise.depolarizing / 4
    return each, each, each + (1 - noise.depolarizing) * noise.dephasing / 2


def _histories(chances: Array, layers: int, shots: int) -> float:
    """About how many distinct histories the shots have after some layers of errors."""
    errors = layers * chances.sum()
    clean = np.exp(-errors)
    single = -layers * np.expm1(-shots * clean * chances).sum()
    return float(min(shots, 1 + single + shots * (1 - clean * (1 + errors))))


def _upload_gates(rounds: Array) -> list[Array]:
    """The gates of a later upload, whose angles are (rounds, qubits)."""
    zero, one = (product_states(rounds[None, None])[0] * _FRAME).T
    return _grouped(np.array([[zero, -one.conj()], [one, zero.conj()]]).transpose(2, 0, 1))


def _grouped(gates: Any) -> list[Array]:
    """Kronecker products of neighbouring qubits' gates, real where they can be."""
    groups = [
        reduce(np.kron, gates[first : first + _GROUP]) for first in range(0, len(gates), _GROUP)
    ]
    return [np.ascontiguousarray(group.T) for group in groups]


def _rotate(state: Array, groups: list[Array]) -> Array:
    """Each product turns the leading qubits and moves them to the back."""
    if any(np.iscomplexobj(group) for group in groups):
        for group in groups:
            state = state.reshape(len(group), -1).T @ group
        return state.reshape(-1)
    parts = state.view(float)
    for group in groups:
        parts = parts.reshape(len(group), -1).T @ group
    rotated = np.empty_like(state)
    rotated.real, rotated.imag = parts.reshape(2, -1)
    return rotated


def _draw(state: Array, count: int, random: np.random.Generator) -> Array:
    """Outcomes of a state of any norm: first a block of amplitudes, then one within it."""
    parts = state.view(float)
    width = len(parts) if count * count > len(parts) else 1 << len(parts).bit_length() // 2
    if width == len(parts):
        total = np.cumsum(parts * parts)
        return np.searchsorted(total, random.random(count) * total[-1], side="right") >> 1
    blocks = parts.reshape(-1, width)
    total = np.cumsum(np.vecdot(blocks, blocks))
    chosen = np.searchsorted(total, random.random(count) * total[-1], side="right")
    within = np.cumsum(np.square(blocks[chosen]), axis=1)
    places = (within <= random.random((count, 1)) * within[:, -1:]).sum(axis=1)
    return (chosen * width + places) >> 1
