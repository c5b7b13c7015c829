"""Uncoupled Ising qubits. Exact evolution rotates each by 2t√(h² + b²) about (h, 0, b)."""

import numpy as np
from scipy.spatial.transform import Rotation

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.engines.channels import first_upload, layer_count, layer_maps, upload
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.qubits.product import ProductEngine


class Product(ProductEngine[Problem]):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if problem.depth is None:
            self._step = self._last = _exact_maps(problem)
        else:
            self._step = layer_maps(problem)
            self._last = np.linalg.matrix_power(self._step, problem.depth - problem.uploads + 1)

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.time and problem.couplings.any():
            return "it needs qubits that are not coupled, or a time of 0"
        if problem.time and problem.depth is None and problem.noise.in_layers:
            return "noise acts after each layer, so it needs a depth"
        if problem.uploads > layer_count(problem):
            return "re-uploading needs a depth"
        return None

    @classmethod
    def _work(cls, problem: Problem) -> tuple[int, int]:
        return problem.uploads * problem.rounds, problem.uploads if problem.time else 0

    def _evolve(self, angles: Array) -> Array:
        uploads = np.ascontiguousarray(angles.transpose(1, 2, 3, 0))
        vectors = first_upload(uploads[0]).swapaxes(0, 1)
        for rounds in uploads[1:]:
            vectors = _apply(self._step, vectors)
            upload(vectors.swapaxes(0, 1), rounds)
        return _apply(self._last, vectors)


def _apply(maps: Array, vectors: Array) -> Array:
    # BLAS would round a row differently at the edge of a block.
    return np.einsum("qij,qjr->qir", maps, vectors)


def _exact_maps(problem: Problem) -> Array:
    axes = np.stack([problem.fields, np.zeros(problem.qubits), problem.longitudinal], axis=1)
    maps = np.tile(np.eye(4), (problem.qubits, 1, 1))
    maps[:, 1:, 1:] = Rotation.from_rotvec(2 * problem.time * axes).as_matrix()
    return maps
