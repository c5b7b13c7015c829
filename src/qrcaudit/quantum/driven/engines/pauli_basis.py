"""The density matrix as the real values of all 4**n Pauli strings. It suits layers with noise.

A coupling turns half of the values, in pairs. All else is a 4 x 4 map on one qubit's letter, and
reading is a look-up. For "xx+z", X and Z change names, so that the couplings are ZZ.
"""

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.driven.engines.base import BLOCK_BYTES, Stepper
from qrcaudit.quantum.driven.engines.pauli_kernel import advance
from qrcaudit.quantum.driven.problem import Problem
from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.ising.engines.channels import NEEDS_LAYERS
from qrcaudit.quantum.ising.engines.hermitian import string_codes
from qrcaudit.quantum.qubits.strings import distributions, power, string_count, wanted_strings
from qrcaudit.quantum.simd.lanes import aligned

# The true letter behind each of the kernel's I, X, Y and Z.
_LETTERS = {"zz+x": np.array([0, 1, 2, 3]), "xx+z": np.array([0, 3, 2, 1])}


class PauliBasis(Stepper):
    name = "pauli-basis"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        letters = _LETTERS[problem.hamiltonian]
        places = np.argsort(letters)
        self._codes = string_codes(places[wanted_strings(problem)])
        first, second = np.nonzero(problem.couplings)
        angles = 2 * problem.time / (problem.depth or 1) * problem.couplings[first, second]
        if problem.hamiltonian == "xx+z":  # swapping two axes mirrors every rotation
            angles = -angles
        self._layer = (
            np.searchsorted(first, np.arange(problem.qubits + 1)),
            np.ascontiguousarray(second),
            np.stack([np.cos(angles), np.sin(angles)], axis=1),
            np.ascontiguousarray(problem.layer_maps()[:, letters][:, :, letters]),
            problem.longitudinal != 0,
        )
        self._step = places, problem.replaced, problem.driven, problem.back_action, problem.depth

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        return NEEDS_LAYERS if problem.depth is None else None

    @classmethod
    def _costs(cls, problem: Problem) -> tuple[Estimate, Estimate]:
        qubits, size = problem.qubits, power(4, problem.qubits)
        links, layers = np.count_nonzero(problem.couplings), problem.nodes * (problem.depth or 1)
        inputs = np.count_nonzero(problem.replaced | problem.driven) + problem.disturbed * qubits
        maps = inputs + layers * qubits
        seconds = size * (1.6e-10 * maps + 1.2e-10 * layers * links) * (1 + (qubits > 8))
        evolving = Estimate(
            operations=size * (5.25 * maps + 1.5 * layers * links),
            memory=24 * size,  # the caller's state, and those before and after a block
            row_seconds=seconds + 1e-8 * (maps + layers * links),
            setup_seconds=1e-3,
        )
        values = problem.nodes * string_count(problem)
        transform = 0 if problem.bases is None else values * qubits
        return evolving, Estimate(transform, BLOCK_BYTES + 200 * values, 4e-9 * values)

    def _blank(self) -> Array:
        return aligned(4**self.problem.qubits)

    def _advance(self, state: Array, angles: Array, fresh: Array, read: Array) -> Array:
        kept = np.empty((np.count_nonzero(read), self.problem.nodes, len(self._codes)))
        work = np.zeros((4, 4))
        advance(state, angles, fresh, read, *self._step, *self._layer, self._codes, work, kept)
        return kept.reshape(-1, len(self._codes))

    def _readings(self, kept: Array, seeds: Array | None) -> Array:
        return kept if self.problem.bases is None else distributions(kept, self.problem.qubits)
