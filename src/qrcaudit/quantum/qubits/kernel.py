"""Kernel ridge on the fidelity of the encoded states, with no reservoir.

The states are products, so K(x, x') = Π_q |<ψ_q(x)|ψ_q(x')>|² at any number of qubits. With Y
the centred one-hot labels or the standardized values, the weights are (K + strength · I)⁻¹ Y.

Beyond `EXACT_ROWS` training rows, and under shots, the model is built on random landmark rows L
(Nyström): (K_nLᵀ K_nL + strength · K_LL) α = K_nLᵀ Y. Under shots each entry is a binomial
estimate, and K_LL is made symmetric and loses its negative eigenvalues. A further penalty on
‖α‖², in proportion to the entries' variance, keeps the weights from fitting that noise.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve

from qrcaudit.classical.base import Classifier, Model, Regressor, in_blocks
from qrcaudit.classical.sampling import row_generators
from qrcaudit.core.fitting import Array, Cost
from qrcaudit.quantum.qubits.encodings import Encoding

EXACT_ROWS = 4096
LANDMARKS = 2048
LANDMARKS_UNDER_SHOTS = 1024

_UPLOADS = 4  # of the encoding "reupload": a reservoir's default depth
_GROUP = 4  # qubits whose overlaps come from one matrix product
_BLOCK_ROWS = 1024
_NOISE_PENALTY = 8.0  # scores on images change little from 2 to 30


@dataclass(eq=False, repr=False)
class FidelityKernel(Model):
    """`input_scale` is shared among the d inputs: each angle spreads by input_scale / √d."""

    qubits: int | None = None
    encoding: str = "angle"
    input_scale: float = 2.0
    strength: float = 0.03
    shots: int | None = None
    random_state: Any = None

    def _fit(self, x: Array, targets: Array, prior: Array) -> Self:
        """`targets` are centred, and `prior` is what was taken from them."""
        self._check_numbers("input_scale", "strength")
        self._check_counts("qubits", "shots", optional=True)
        self._learn_inputs(x)
        qubits = x.shape[1] if self.qubits is None else self.qubits
        sources = Encoding.fit(self.encoding, x, qubits, _UPLOADS, None, self.seed_).sources
        # Squared distances add up over the inputs, and the repeats of one input add coherently.
        rotations = int(np.count_nonzero(sources >= 0))
        scale = self.input_scale * math.sqrt(sources.max() + 1) / rotations
        self.encoder_ = Encoding.fit(self.encoding, x, qubits, _UPLOADS, scale, self.seed_)

        self.prior_ = prior
        if self.shots is None and len(x) <= EXACT_ROWS:
            self.landmarks_ = self._states(x)
            self.dual_coef_ = _solve(self._gram(x), self.strength, targets)
        else:
            self.dual_coef_ = self._fit_on_landmarks(x, targets)

        count = len(self.dual_coef_)
        self.cost_ = Cost(
            operations=count * (4.0 * qubits + 2 * len(self.prior_)),
            memory=8.0 * count * (2 * qubits + len(self.prior_)),
            shots=count * (self.shots or 0),
            gates=2 * rotations,
        )
        return self

    def kernel(self, X: Any) -> Array:
        """The kernel among the rows of X: real, symmetric and positive semidefinite."""
        return self._gram(self._validated(X))

    def _fit_on_landmarks(self, x: Array, targets: Array) -> Array:
        count = min(len(x), LANDMARKS if self.shots is None else LANDMARKS_UNDER_SHOTS)
        chosen = x[self._stream("landmarks").choice(len(x), count, replace=False)]
        self.landmarks_ = self._states(chosen)
        normal = self.strength * self._gram(chosen).T
        right, variance = np.zeros((count, targets.shape[1])), 0.0
        for start in range(0, len(x), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = self._measured(x[rows], self.landmarks_)
            normal = blas.dsyrk(1.0, block.T, beta=1.0, c=normal, lower=True, overwrite_c=True)
            right += block.T @ targets[rows]
            if self.shots is not None:
                variance += np.vdot(block, 1 - block) / (self.shots * len(x) * count)
        return _solve(normal.T, _NOISE_PENALTY * count * variance, right)

    def _states(self, x: Array) -> list[Array]:
        """The amplitudes (rows, 2**size) of each group of qubits."""
        angles = self.encoder_.angles(x)
        rows, uploads, rounds, qubits = angles.shape
        zero, one = np.ones((rows, qubits)), np.zeros((rows, qubits))
        for upload, round_ in np.ndindex(uploads, rounds):
            half = angles[:, upload, round_] / 2
            if round_ % 2:
                one = one * np.exp(2j * half)
            else:
                cos, sin = np.cos(half), np.sin(half)
                zero, one = cos * zero - sin * one, sin * zero + cos * one
        groups = []
        for first in range(0, qubits, _GROUP):
            state = np.ones((1, rows))
            for qubit in range(first, min(first + _GROUP, qubits)):
                state = np.concatenate([state * zero[:, qubit], state * one[:, qubit]])
            groups.append(state.T)
        return groups

    def _measured(self, x: Array, others: list[Array]) -> Array:
        kernel = _fidelities(self._states(x), others)
        if self.shots is not None:
            np.minimum(kernel, 1.0, out=kernel)
            for row, rng in zip(kernel, row_generators(self.seed_, x), strict=True):
                row[:] = rng.binomial(self.shots, row) / self.shots
        return kernel

    def _gram(self, x: Array) -> Array:
        kernel = self._measured(x, self._states(x))
        if self.shots is None:
            return kernel
        upper = np.triu(kernel, 1)  # each pair is measured once
        values, vectors = np.linalg.eigh(upper + upper.T + np.eye(len(x)))
        root = vectors * np.sqrt(np.maximum(values, 0.0))
        return root @ root.T

    def _scores(self, X: Any) -> Array:
        def scores(x: Array) -> Array:
            return self._measured(x, self.landmarks_) @ self.dual_coef_ + self.prior_

        return in_blocks(scores, self._validated(X), len(self.dual_coef_))


class QuantumKernel(FidelityKernel, Classifier):
    def fit(self, X: Any, y: Any) -> Self:
        x, labels = self._learn_classes(X, y)
        prior = np.bincount(labels) / len(labels)
        return self._fit(x, (np.eye(len(prior)) - prior)[labels], prior)


class QuantumKernelRegressor(FidelityKernel, Regressor):
    def fit(self, X: Any, y: Any) -> Self:
        x, targets = self._learn_values(X, y)
        return self._fit(x, targets, np.zeros(targets.shape[1]))


def _fidelities(left: list[Array], right: list[Array]) -> Array:
    kernel = np.empty((len(left[0]), len(right[0])))
    adjoints = [states.conj().T for states in right]
    step = max(16, 2**15 // kernel.shape[1])  # a block stays in the cache
    for start in range(0, len(kernel), step):
        rows = slice(start, start + step)
        overlap = left[0][rows] @ adjoints[0]
        for states, adjoint in zip(left[1:], adjoints[1:], strict=True):
            overlap *= states[rows] @ adjoint
        np.square(np.abs(overlap) if np.iscomplexobj(overlap) else overlap, out=kernel[rows])
    return kernel


def _solve(matrix: Array, shift: float, right: Array) -> Array:
    """(matrix + shift · I)⁻¹ right, from the upper triangle, which it overwrites."""
    # The least shift lifts eigenvalues that round-off has made negative.
    matrix.flat[:: len(matrix) + 1] += max(shift, 1e-14 * matrix.trace())
    factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False)
