"""What an engine of the driven reservoir is asked to simulate.

    "zz+x":  H = Σ_{i<j} J_ij Z_i Z_j + Σ h_i X_i + Σ b_i Z_i
    "xx+z":  H = Σ_{i<j} J_ij X_i X_j + Σ h_i Z_i + Σ b_i X_i

The state starts in |0...0>. One step does this, in order:

1. The `replaced` qubits are discarded, and prepared in |0>.
2. The `driven` qubits turn by the step's angles (rounds, qubits). Rounds alternate RY and RZ.
3. H acts for `time`, `nodes` times over, and the state is read after each. With a depth, each of
   these slices is that many layers: the J and b terms, then the h terms, then the noise.
4. Each qubit's (x, y, z) is multiplied by its row of `back_action`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.problem import Problem as StaticProblem
from qrcaudit.quantum.qubits.noise import bloch_map

# The axes of the couplings and of the fields h, as places in (1, x, y, z).
AXES = {"zz+x": (3, 1), "xx+z": (1, 3)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(StaticProblem):
    """`time` and `depth` are those of one slice."""

    hamiltonian: str
    nodes: int
    replaced: Array  # a boolean for each qubit
    driven: Array
    back_action: Array  # (qubits, 3)
    rewind: int | None = None  # each step is run afresh, from this many steps ending with it

    @property
    def coupled(self) -> bool:
        return bool(self.time and self.couplings.any())

    @property
    def disturbed(self) -> bool:
        return bool((self.back_action != 1).any())

    def local_maps(self, longitudinal: Any, transverse: Any) -> Array:
        """Each qubit's 4 x 4 map on (1, x, y, z) when b, and then h, act for these durations."""
        first, second = self._generators()
        return _rotations(transverse * second) @ _rotations(longitudinal * first)

    def layer_maps(self) -> Array:
        """What a layer does to each qubit after the couplings, the noise included."""
        step = self.time / (self.depth or 1)
        maps = self.local_maps(step, step)
        across, along, shift = bloch_map(self.noise)
        maps[:, 1:] *= np.stack([across, across, along], axis=1)[..., None]
        maps[:, 3, 0] = shift
        return maps

    def uncoupled_maps(self) -> Array:
        """What a whole slice does to each qubit when the couplings are 0."""
        if self.depth is None:
            return _rotations(self.time * np.add(*self._generators()))
        return np.linalg.matrix_power(self.layer_maps(), self.depth)

    def _generators(self) -> list[Array]:
        """The rotation vectors (qubits, 3) of b and of h, for a unit of time."""
        terms = zip((self.longitudinal, self.fields), AXES[self.hamiltonian], strict=True)
        return [2 * np.outer(field, np.eye(4)[axis, 1:]) for field, axis in terms]

    def _first_terms(self, count: int) -> dict[str, Any]:
        own = {name: getattr(self, name)[:count] for name in ("replaced", "driven", "back_action")}
        return {**super()._first_terms(count), **own}


def _rotations(vectors: Array) -> Array:
    maps = np.tile(np.eye(4), (len(vectors), 1, 1))
    maps[:, 1:, 1:] = Rotation.from_rotvec(vectors).as_matrix()
    return maps
