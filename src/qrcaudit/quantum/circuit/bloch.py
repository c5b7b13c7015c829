"""Blocks as they act on qubits that are each held as one Bloch vector."""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit import blocks
from qrcaudit.quantum.circuit.expressions import evaluate
from qrcaudit.quantum.circuit.gates import Gate

_STEP = 0.05  # of a Runge-Kutta step, in radians that the fastest qubit could turn


def after_block(gate: Gate, vectors: Array, inputs: Array) -> Array:
    """The Bloch vectors (the gate's qubits, 3, rows) after a gate that has a `table`.

    On one qubit this is exact. On several, the qubits leave without their correlations: a matrix
    or a channel gives each its reduced state, and an evolution follows the mean-field equations.
    """
    if gate.name == "evolve":
        return _mean_field(gate, vectors, evaluate(gate.parameters[0], inputs))
    count, rows = len(vectors), vectors.shape[2]
    singles = (np.eye(2) + np.einsum("qlr,lij->qrij", vectors, blocks.PAULIS[1:])) / 2
    matrices, result = blocks.operators(gate), np.empty_like(vectors)
    step = max(1, 1 << 18 >> 2 * count)
    for start in range(0, rows, step):
        state, *others = singles[:, start : start + step]
        for single in others:
            side = 2 * state.shape[1]
            state = np.einsum("rab,rij->raibj", state, single).reshape(-1, side, side)
        final = np.sum([matrix @ state @ matrix.conj().T for matrix in matrices], axis=0)
        for place in range(count):
            shape = 1 << place, 2, 1 << count - 1 - place
            own = np.einsum("raibajb->rij", final.reshape(-1, *shape, *shape))
            values = np.einsum("lij,rji->lr", blocks.PAULIS[1:], own)
            result[place, :, start : start + step] = values.real
    return result


def _mean_field(gate: Gate, vectors: Array, time: Array | float) -> Array:
    """dr/dt = 2 h × r, where h is the derivative of ⟨H⟩ by that qubit's vector r."""
    words, weights = zip(*gate.table, strict=True)
    codes = np.array([["IXYZ".index(letter) for letter in word] for word in words])
    sizes, controls = np.abs(weights), len(gate.controls)
    rate = 2 * (sizes.sum() if controls else (sizes @ (codes > 0)).max())
    # A control is one more factor of each term: the projector (1 ± Z) / 2, as letter 4.
    codes = np.hstack([np.full((len(codes), controls), 4), codes]).T
    halves = np.array([0.5 - on for on in gate.controls] + [0.0] * (len(codes) - controls))
    gather = (codes[:, None] == np.arange(1, 5)[:, None]) * np.array(weights)
    gather[:, 2] += halves[:, None] * gather[:, 3]

    def slope(now: Array) -> Array:
        ones = np.ones_like(now[:, :1])
        letters = np.concatenate([ones, now, 0.5 + halves[:, None, None] * now[:, 2:]], axis=1)
        factors = letters[np.arange(len(codes))[:, None], codes]
        others = np.ones_like(factors)
        others[1:] = np.cumprod(factors[:-1], axis=0)
        others[:-1] *= np.cumprod(factors[:0:-1], axis=0)[::-1]
        return 2 * np.cross(gather[:, :3] @ others, now, axis=1)

    steps = np.maximum(np.ceil(np.abs(time) * rate / _STEP), 1)
    for step in range(int(np.max(steps))):
        dt = np.where(step < steps, time / steps, 0.0)
        first = slope(vectors)
        second = slope(vectors + dt / 2 * first)
        third = slope(vectors + dt / 2 * second)
        vectors = vectors + dt / 6 * (first + 2 * (second + third) + slope(vectors + dt * third))
    return vectors
