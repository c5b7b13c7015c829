"""Classical spins: each qubit is a Bloch vector that turns in the mean field of the others.

A diagonal stage of length u leaves every z as it is and turns spin i about z by

    2 u (b_i + Σ_j J_ij z_j),

and a transverse stage of length v turns it about x by 2 v h_i. Noise and uploads act on the
vectors as they do on a lone qubit. A Pauli string's value is the product of its components,
and shots are drawn from the product state, each qubit by itself.

With `samples` above 1 the values are averaged over that many trajectories, which start from
(±1, ±1, 1) in place of (0, 0, 1): the discrete truncated Wigner approximation (Schachenmayer,
Pikovski and Rey, Phys. Rev. X 5, 011022, 2015). Every row gets the same draws. It adds the leading
correlations, but does not converge to the quantum result.

`truncation_error` is 2 |t| max_i √(Σ_j J_ij²): the angle, in radians, by which the fluctuations
that the mean field leaves out could turn a spin. It is the same for every row and any `samples`.
"""

from dataclasses import astuple, replace

import numpy as np
from scipy.sparse import csr_array

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import stream
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.ising.engines.splitting import (
    checked_option,
    common_refusal,
    stage_count,
    stages,
)
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.qubits.noise import bloch_map
from qrcaudit.quantum.qubits.product import ProductOutcomes, reading_estimate
from qrcaudit.quantum.qubits.strings import multiply_factors

_BLOCK_VALUES = 2**16
_TRIGONOMETRY = 40  # operations counted for a sine and a cosine


def factor_indices(paulis: Array) -> Array:
    """Each string's factors, (strings, largest weight), as rows of `string_products`' table."""
    strings, qubits = np.nonzero(paulis)
    weights = np.bincount(strings, minlength=len(paulis))
    places = np.arange(len(strings)) - (np.cumsum(weights) - weights)[strings]
    factors = np.zeros((len(paulis), weights.max(initial=1)), dtype=np.int32)
    factors[strings, places] = 1 + (paulis[strings, qubits] - 1.0) * paulis.shape[1] + qubits
    return factors


def string_products(spins: Array, factors: Array) -> Array:
    """The strings' values (strings, columns) in product states `spins` (3, qubits, columns)."""
    return multiply_factors(np.vstack([np.ones(spins.shape[2]), *spins]), factors.T).T


def _rotate(first: Array, second: Array, angle: Array) -> tuple[Array, Array]:
    cos, sin = np.cos(angle), np.sin(angle)
    return cos * first - sin * second, sin * first + cos * second


def _initial_spins(qubits: int, samples: int) -> Array:
    """Shape (3, qubits, 1, samples). Draws come in opposite pairs, so that their mean is exact."""
    spins = np.zeros((3, qubits, 1, samples))
    spins[2] = 1.0
    pairs = samples // 2
    signs = stream("wigner", qubits, pairs).choice([-1.0, 1.0], size=(2, qubits, 1, pairs))
    spins[:2, ..., : 2 * pairs] = np.concatenate([signs, -signs], axis=-1)
    return spins


def _without_reading(problem: Problem) -> Problem:
    nothing = np.empty((0, problem.qubits), dtype=np.uint8)
    return replace(problem, paulis=nothing, bases=None, shots=None)


class MeanField(ProductOutcomes[Problem]):
    name = "mean-field"
    exact = False
    measures_error = True
    takes = ("samples",)

    def __init__(self, problem: Problem, samples: int = 1) -> None:
        super().__init__(problem)
        self.operations = self.estimate(problem, samples=samples).operations
        self._start = _initial_spins(problem.qubits, samples)
        self._couplings = csr_array(problem.couplings + problem.couplings.T)
        fluctuation = np.linalg.norm(problem.couplings + problem.couplings.T, axis=1).max()
        self.truncation_error = float(2 * abs(problem.time) * fluctuation)
        if problem.paulis is not None:
            self._factors = factor_indices(problem.paulis)
        self._stages = stages(problem)

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        return common_refusal(_without_reading(problem))

    @classmethod
    def estimate(cls, problem: Problem, samples: int = 1) -> Estimate:  # type: ignore[override]
        samples = checked_option("samples", samples)
        if problem.paulis is None:
            if samples > 1:
                raise InputError(
                    "With the engine option samples above 1, the spins are no quantum state, so "
                    "they give no shots or probabilities. Remove that option."
                )
            spins, reading = cls.estimate(_without_reading(problem)), reading_estimate(problem)
            return Estimate(*map(sum, zip(astuple(spins), astuple(reading), strict=True)))
        paulis, qubits = np.asarray(problem.paulis), problem.qubits
        per_spin = _TRIGONOMETRY + 14 + 4 * problem.noise.in_layers
        stage = 4 * np.count_nonzero(problem.couplings) + qubits * per_spin
        uploads = problem.uploads * problem.rounds * qubits * (_TRIGONOMETRY + 6 * samples)
        operations = uploads + samples * (stage_count(problem) * stage + np.count_nonzero(paulis))
        return Estimate(
            operations=float(operations),
            memory=32.0 * max(_BLOCK_VALUES, samples * (len(paulis) + 3 * qubits)),
            row_seconds=float(operations / 1.8e9),
            setup_seconds=3e-4,
        )

    def expectations(self, angles: Array) -> Array:
        _, qubits, _, samples = self._start.shape
        strings = len(self._factors)
        size = max(1, _BLOCK_VALUES // (samples * (strings + 3 * qubits)))
        out = np.empty((len(angles), strings))
        for start in range(0, len(angles), size):
            spins = self._spins(angles[start : start + size])
            values = string_products(spins.reshape(3, qubits, -1), self._factors)
            out[start : start + size] = values.reshape(strings, -1, samples).mean(axis=2).T
        return out

    def _evolve(self, angles: Array) -> Array:
        return np.insert(self._spins(angles)[..., 0], 0, 1.0, axis=0).swapaxes(0, 1)

    def _spins(self, angles: Array) -> Array:
        """The final spins, shape (3, qubits, rows, samples)."""
        problem = self.problem
        uploads = np.moveaxis(angles, 0, -1)[..., None]
        fields, longitudinal = problem.fields[:, None, None], problem.longitudinal[:, None, None]
        shrink, keep, shift = (part[:, None, None] for part in bloch_map(problem.noise))
        noisy = problem.noise.in_layers and problem.time != 0
        x, y, z = self._start
        for layer, (diagonal, transverse) in enumerate(self._stages):
            for index, angle in enumerate(uploads[layer] if layer < len(uploads) else ()):
                if index % 2:
                    x, y = _rotate(x, y, angle)
                else:
                    z, x = _rotate(z, x, angle)
            field = (self._couplings @ z.reshape(len(z), -1)).reshape(z.shape) + longitudinal
            x, y = _rotate(x, y, 2 * diagonal * field)
            y, z = _rotate(y, z, 2 * transverse * fields)
            if noisy:
                x, y, z = shrink * x, shrink * y, keep * z + shift
        return np.stack([x, y, z])
