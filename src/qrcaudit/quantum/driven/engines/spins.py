"""Product states that are carried from step to step: one Bloch vector a qubit.

Without couplings this is exact. With them it is the mean field, or classical spins: a stage of
length u turns spin i about the couplings' axis by 2 u Σ_j J_ij s_j, where s_j is spin j's
component along that axis. The fields, the noise and the inputs act as they do on a lone qubit.
A step's cost is in proportion to the number of qubits and couplings.
"""

from dataclasses import replace
from math import cos, sin
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import kernel
from qrcaudit.quantum.driven.engines.base import BLOCK_BYTES, Stepper, read_spins
from qrcaudit.quantum.driven.engines.injection import turned
from qrcaudit.quantum.driven.problem import AXES, Problem
from qrcaudit.quantum.driven.settings import checked_damping
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.ising.engines.splitting import stage_count, stages
from qrcaudit.quantum.qubits.product import ProductEngine, reading_estimate

_TRIGONOMETRY = 40  # operations counted for a sine and a cosine
_MAP = 18


class _Reader(ProductEngine[Problem]):
    """Values, distributions and shots of vectors (rows, qubits, 4) that are already known."""

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        return None

    def _evolve(self, inputs: Array) -> Array:
        return inputs.transpose(1, 2, 0)


class MeanField(Stepper):
    name = "mean-field"
    exact = False
    draws_shots = True
    takes: ClassVar[tuple[str, ...]] = ("damping",)  # the chance that a step ends in a reset to |0>

    def __init__(self, problem: Problem, damping: Any = 0.0) -> None:
        super().__init__(problem)
        self._damping = checked_damping(damping)
        self._reader = _Reader(problem)
        links = csr_array(2 * (problem.couplings + problem.couplings.T))
        self._links = links.indptr.astype(np.intp), links.indices.astype(np.intp), links.data
        order: Array
        if not problem.coupled:
            lengths, maps, order = [0.0], [problem.uncoupled_maps()], np.zeros(1)
        elif problem.depth:
            lengths, maps = [problem.time / problem.depth], [problem.layer_maps()]
            order = np.zeros(problem.depth)
        else:
            distinct, order = np.unique(stages(problem), axis=0, return_inverse=True)
            lengths, maps = list(distinct[:, 0]), [problem.local_maps(*each) for each in distinct]
        self._stages = order.astype(np.intp).ravel(), np.array(lengths), np.array(maps)

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        checked_damping(options.get("damping", 0.0))
        return super().estimate(problem)

    @classmethod
    def block(cls, problem: Problem, **options: object) -> int:
        return min(1024, 1 + BLOCK_BYTES // (32 * problem.nodes * problem.qubits))

    @classmethod
    def _costs(cls, problem: Problem) -> tuple[Estimate, Estimate]:
        qubits, nodes = problem.qubits, problem.nodes
        count, stage = 1, _MAP * qubits
        if problem.coupled:
            count = stage_count(problem)
            stage += 4 * int(np.count_nonzero(problem.couplings)) + qubits * (_TRIGONOMETRY + 6)
        inputs = problem.rounds * np.count_nonzero(problem.driven) * (_TRIGONOMETRY + 6)
        operations = float(inputs + nodes * count * stage)
        memory = 3.0 * BLOCK_BYTES + 64 * nodes * qubits + 200.0 * count
        node = reading_estimate(problem)
        return Estimate(operations, memory, operations / 3e9, 1e-3), replace(
            node, operations=nodes * node.operations, row_seconds=nodes * node.row_seconds
        )

    def _blank(self) -> Array:
        return np.empty((self.problem.qubits, 4))

    def _advance(self, state: Array, angles: Array, fresh: Array, read: Array) -> Array:
        p = self.problem
        kept = np.empty((np.count_nonzero(read), p.nodes, p.qubits, 4))
        step = p.replaced, p.driven, p.back_action, AXES[p.hamiltonian][0]
        _advance(
            state, angles, fresh, read, self._damping, *step, *self._links, *self._stages, kept
        )
        return kept.reshape(-1, p.qubits, 4)

    def _readings(self, kept: Array, seeds: Array | None) -> Array:
        return read_spins(self._reader, self.problem, kept, seeds)


class Product(MeanField):
    name = "product"
    exact = True
    takes = ()

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        return "it needs qubits that are not coupled, or a time of 0" if problem.coupled else None

    @classmethod
    def preferred(cls, problem: Problem) -> bool:
        return not problem.coupled


@kernel
def _advance(
    spins: Array,
    angles: Array,
    fresh: Array,
    read: Array,
    damping: float,
    replaced: Array,
    driven: Array,
    back_action: Array,
    axis: int,
    starts: Array,
    neighbours: Array,
    strengths: Array,
    order: Array,
    lengths: Array,
    maps: Array,
    kept: Array,
) -> None:
    qubits, row = len(spins), 0
    first = axis % 3 + 1
    second = first % 3 + 1
    for step in range(len(angles)):
        for q in range(qubits):
            x, y, z = spins[q, 1], spins[q, 2], spins[q, 3]
            if fresh[step] or replaced[q]:
                x, y, z = 0.0, 0.0, 1.0
            if driven[q]:
                x, y, z = turned(angles[step], q, x, y, z)
            spins[q, 0], spins[q, 1], spins[q, 2], spins[q, 3] = 1.0, x, y, z
        for node in range(kept.shape[1]):
            for stage in order:
                for q in range(qubits if lengths[stage] else 0):
                    field = 0.0
                    for link in range(starts[q], starts[q + 1]):
                        field += strengths[link] * spins[neighbours[link], axis]
                    c, s = cos(lengths[stage] * field), sin(lengths[stage] * field)
                    u, v = spins[q, first], spins[q, second]
                    spins[q, first], spins[q, second] = c * u - s * v, s * u + c * v
                for q in range(qubits):
                    x, y, z = spins[q, 1], spins[q, 2], spins[q, 3]
                    for i in range(1, 4):
                        along = maps[stage, q, i, 0] + maps[stage, q, i, 3] * z
                        spins[q, i] = along + maps[stage, q, i, 1] * x + maps[stage, q, i, 2] * y
            for q in range(qubits if read[step] else 0):
                for i in range(4):
                    kept[row, node, q, i] = spins[q, i]
        row += read[step]
        for q in range(qubits):
            for i in range(3):
                spins[q, i + 1] *= back_action[q, i] * (1 - damping)
            spins[q, 3] += damping
