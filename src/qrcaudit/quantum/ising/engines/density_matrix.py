"""Each row's density matrix, evolved forwards. It suits re-uploading with noise, and few rows.

    ρ → (⊗ T_i)(D ρ D†),    D = exp(-i dt Σ J_ij Z_i Z_j)

A later upload is a rotation, which joins the preceding layer's T. One evolution serves every
observable and every measurement setting.
"""

from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.ising.engines.channels import (
    NEEDS_LAYERS,
    first_upload,
    layer_count,
    layer_maps,
    maps_with_uploads,
)
from qrcaudit.quantum.ising.engines.hermitian import (
    Matrices,
    Traces,
    coupling_phases,
    lane_maps,
    layer_cost,
    string_codes,
)
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.qubits.strings import distributions, power, string_count, wanted_strings
from qrcaudit.quantum.simd.lanes import LANES


class DensityMatrix(Engine[Problem]):
    name = "density-matrix"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        codes, self._order = np.unique(string_codes(wanted_strings(problem)), return_inverse=True)
        self._traces = Traces(codes, np.arange(len(codes)))
        self._phases = coupling_phases(problem)
        self._maps = layer_maps(problem)

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        return NEEDS_LAYERS if problem.depth is None else None

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        layers, values = layer_count(problem), string_count(problem)
        operations, seconds = layer_cost(problem.qubits)
        return Estimate(
            operations=(layers + 0.25) * operations + values * problem.qubits,
            memory=8 * LANES * power(4, problem.qubits) + 200 * values,
            row_seconds=(layers + 0.4) * seconds + 4e-9 * values + 4e-6 * (1 + problem.uploads),
            setup_seconds=3e-4 + 1e-7 * values,
        )

    def expectations(self, angles: Array) -> Array:
        rows, layers = len(angles), layer_count(self.problem)
        values = np.empty((rows, len(self._order)))
        matrices = Matrices(self.problem.qubits)
        plain = lane_maps(self._maps[..., None])
        traces = np.empty((len(self._traces.codes), LANES))
        vectors = np.zeros((self.problem.qubits, 4, 2, LANES))
        for start in range(0, rows, LANES):
            chosen = np.minimum(np.arange(start, start + LANES), rows - 1)
            uploads = angles[chosen].transpose(1, 2, 3, 0)
            vectors[:, :, 0] = first_upload(uploads[0]).swapaxes(0, 1)
            matrices.prepare(vectors)
            joined = maps_with_uploads(self._maps, uploads, len(uploads) - 1)
            for maps in joined:
                matrices.layer(self._phases, lane_maps(maps.transpose(2, 0, 1, 3)))
            for _ in range(len(joined), layers):
                matrices.layer(self._phases, plain)
            matrices.write(self._traces, traces.reshape(-1))
            values[start : start + LANES] = traces[self._order, : rows - start].T
        return values

    def probabilities(self, angles: Array) -> Array:
        return distributions(self.expectations(angles), self.problem.qubits)
