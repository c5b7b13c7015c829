"""The chain in expert NumPy: rows in batches that fit the cache, and the work in real BLAS."""

from collections.abc import Callable, Iterator
from functools import cache, reduce
from itertools import product

import numpy as np
from peers.static import Chain, batches, input_states, products

_GROUP = 4  # qubits that one matrix product turns
_BATCH_AMPLITUDES = 2**15
_FEWEST_ROWS = 16
# In this order an input has only the first three, and the edge of a light cone the first two.
_PAULIS = np.array([[[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]]])
_IDENTITY, _Z, _ZERO, _ONE = (1, 0), (0, 1), (0.5, 0.5), (0.5, -0.5)  # as weights of I and Z
Operators = tuple[tuple[float, float], ...]


def features(chain: Chain, angles: np.ndarray) -> np.ndarray:
    if not chain.noise:
        return chain.read(_pure_distributions(chain, angles))
    if chain.shots:
        return chain.read(_noisy_distributions(chain, angles))
    return _noisy_means(chain, angles)


def _pure_distributions(chain: Chain, angles: np.ndarray) -> Iterator[np.ndarray]:
    """RX is RY between two phase gates. Only the first of them matters, so the turns are real."""
    spins, size = chain.spins(), 2**chain.qubits
    phases = np.exp(-0.5j * (chain.rzz_angles @ (spins[1:] * spins[:-1])))[:, None]
    opening = phases * np.exp(-0.25j * np.pi * spins.sum(axis=0))[:, None]
    halves = chain.rx_angles / 2
    gates = np.array([[np.cos(halves), -np.sin(halves)], [np.sin(halves), np.cos(halves)]])
    groups = np.array_split(gates.transpose(2, 0, 1), -(-chain.qubits // _GROUP))
    turns = [reduce(np.kron, group) for group in groups]
    rows = max(_BATCH_AMPLITUDES // size, _FEWEST_ROWS)
    # Broadcasting over a short last axis is slow, and so is fresh memory for every batch.
    opening, phases = (np.repeat(part, rows, axis=1) for part in (opening, phases))
    buffers = np.empty((2, size * rows), dtype=complex)
    for batch in batches(angles, rows):
        state, spare = buffers[:, : size * len(batch)].reshape(2, size, -1)
        np.multiply(opening[:, : len(batch)], input_states(batch), out=state)
        for layer in range(chain.depth):
            if layer:
                state *= phases[:, : len(batch)]
            before = 1
            for turn in turns:
                shape = before, len(turn), -1
                np.matmul(
                    turn, state.view(float).reshape(shape), out=spare.view(float).reshape(shape)
                )
                state, spare, before = spare, state, before * len(turn)
        squares = np.square(state.view(float), out=state.view(float))
        yield (squares[:, ::2] + squares[:, 1::2]).T


def _pauli_map(gate: np.ndarray, paulis: np.ndarray) -> np.ndarray:
    return np.einsum("aij,bji->ab", paulis, gate @ paulis @ gate.conj().T).real / len(gate)


def _bond_terms(angle: float) -> tuple[np.ndarray, np.ndarray]:
    """RZZ's map of Pauli strings is a sum of four products of one-qubit maps."""
    gate = np.diag(np.exp(-0.5j * angle * np.array([1, -1, -1, 1])))
    whole = _pauli_map(gate, np.kron(_PAULIS, _PAULIS)).reshape(4, 4, 4, 4)
    left, weights, right = np.linalg.svd(whole.swapaxes(1, 2).reshape(16, 16))
    return (left.T * weights[:, None])[:4].reshape(4, 4, 4), right[:4].reshape(4, 4, 4)


def _half_chains(chain: Chain) -> Callable[[int, Operators], np.ndarray]:
    """Operators on the qubits from one end (0 or 1), taken back to the inputs.

    A result is a matrix: the inputs' Pauli strings, by the terms of the next bond in all layers.
    """
    beyond = np.eye(4)[None]
    bonds = [(beyond, beyond), *map(_bond_terms, chain.rzz_angles), (beyond, beyond)]
    kept = np.array([[1.0]] + [[1 - chain.noise]] * 3)

    @cache
    def site(qubit: int, operator: tuple[float, float]) -> np.ndarray:
        half = chain.rx_angles[qubit] / 2
        turn = kept * _pauli_map(
            np.cos(half) * _PAULIS[0] - 1j * np.sin(half) * _PAULIS[2], _PAULIS
        )
        layer = turn @ bonds[qubit][1][:, None] @ bonds[qubit + 1][0]
        tensor = np.array([[[*operator, 0, 0]]], dtype=float)
        for _ in range(chain.depth):
            tensor = np.tensordot(tensor, layer, (2, 2)).swapaxes(1, 2)
            tensor = tensor.reshape(len(tensor) * len(layer), -1, 4)
        return tensor[..., :3]

    @cache
    def inwards(end: int, place: int, operator: tuple[float, float]) -> np.ndarray:
        tensor = site(chain.qubits - 1 - place if end else place, operator)
        return np.ascontiguousarray(tensor.transpose(end, 2, 1 - end))

    @cache
    def half_chain(end: int, operators: Operators) -> np.ndarray:
        if not operators:
            return np.ones((1, 1))
        tensor = inwards(end, len(operators) - 1, operators[-1])
        return np.tensordot(half_chain(end, operators[:-1]), tensor, 1).reshape(-1, tensor.shape[2])

    return half_chain


def _half_inputs(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means of the Pauli strings on each half of the inputs, shape (strings, rows)."""
    angles, middle = np.ascontiguousarray(angles.T), angles.shape[1] // 2
    means = np.stack([np.ones_like(angles), np.cos(angles), np.sin(angles)], axis=1)
    return products(means[:middle]), products(means[middle:][::-1])


def _noisy_means(chain: Chain, angles: np.ndarray) -> np.ndarray:
    """Each observable is evolved once. It is then a bilinear form in the two halves' inputs."""
    half_chain, middle, forms = _half_chains(chain), chain.qubits // 2, []
    for support in chain.supports:
        string = tuple(_Z if qubit in support else _IDENTITY for qubit in range(chain.qubits))
        form = half_chain(0, string[:middle]) @ half_chain(1, string[middle:][::-1]).T
        height, width = (1 + places.max() for places in np.nonzero(np.abs(form) > 1e-15))
        forms.append(form[:height, :width].copy())  # the rest is outside the light cone
    features = []
    for batch in batches(angles, 256):
        left, right = _half_inputs(batch)
        means = [np.einsum("sr,sr->r", left[: len(f)], f @ right[: f.shape[1]]) for f in forms]
        features.append(np.transpose(means))
    return np.concatenate(features)


def _noisy_distributions(chain: Chain, angles: np.ndarray) -> Iterator[np.ndarray]:
    """Each half's outcomes are evolved once, so that no density matrix is needed."""
    half_chain, middle = _half_chains(chain), chain.qubits // 2
    sides = []
    for end, length in enumerate((middle, chain.qubits - middle)):
        outcomes = product((_ZERO, _ONE), repeat=length)
        sides.append(np.stack([half_chain(end, o[::-1] if end else o) for o in outcomes], axis=1))
    for batch in batches(angles, 64):
        inputs = _half_inputs(batch)
        left, right = (np.tensordot(inputs[end].T, sides[end], 1) for end in (0, 1))
        yield (left @ right.swapaxes(1, 2)).reshape(len(batch), -1)
