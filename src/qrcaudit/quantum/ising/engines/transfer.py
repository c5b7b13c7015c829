"""An open chain of any length, contracted along the chain instead of along time.

A path gives a qubit's (ket, bra) bits at each of the L layers, so there are 4^L. A value is

    Σ_paths Π_i W_i[p_i] Π_i K_i[p_i, p_(i+1)]
    W_i[p] = ρ_i[p_1] S_i[p_1, p_2] ... S_i[p_(L-1), p_L] O_i[p_L]
    K_i[p, q] = Π_layers exp(-i J_i dt (z_p z_q - z'_p z'_q))

S is the qubit's map between two layers, noise and uploads included, and O its measured operator
taken back through the last one. The sum runs site by site from both ends, exactly, at a cost of
L 4^L a site. It needs almost no set-up, whatever the encoding.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.ising.engines.channels import (
    NEEDS_LAYERS,
    PAULI_MATRICES,
    first_upload,
    layer_count,
    layer_maps,
    maps_with_uploads,
)
from qrcaudit.quantum.ising.engines.hermitian_kernel import transposed
from qrcaudit.quantum.ising.engines.transfer_kernel import ADVANCE, contract
from qrcaudit.quantum.ising.engines.transfer_plan import (
    TransferPlan,
    half_slots,
    plan_outcomes,
    plan_shot,
    plan_strings,
)
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.qubits.strings import power, string_count
from qrcaudit.quantum.simd.lanes import LANES, aligned

_ENTRIES = PAULI_MATRICES.reshape(4, 4).T / 2  # from (1, x, y, z) to a matrix's entries
_COMPONENTS = PAULI_MATRICES.reshape(4, 4).conj()  # and back
# From (1, x, y, z) to ρ, and from a map's 16 numbers to S[from, to]: two real rows an entry.
_STATE_PARTS, _LINK_PARTS = (
    np.stack([matrix.real, matrix.imag], axis=1).reshape(-1, len(matrix))
    for matrix in (_ENTRIES, np.einsum("ti,jf->ftij", _ENTRIES, _COMPONENTS).reshape(16, 16))
)
_BLOCK_VALUES = 2**16


class ChainTransfer(Engine[Problem]):
    name = "chain-transfer"
    draws_shots = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._layers = max(2, layer_count(problem))
        self._maps = between = layer_maps(problem)
        rotations = 2 * np.diagonal(problem.couplings, 1) * problem.time / layer_count(problem)
        # An idle bond beyond the last site lets a shot treat that site like any other.
        self._bonds = np.exp(1j * np.outer([*rotations, 0], [1, 1]))
        if problem.depth == 1:  # the kernel needs two layers, so an idle one comes first
            self._bonds[:, 0], between = 1, np.eye(4)
        shared = _LINK_PARTS @ between.reshape(-1, 16, 1)
        self._shared_links = np.broadcast_to(shared, (problem.qubits, 32, LANES)).copy()
        self._plan = _plan(problem)
        self._pairs, self._diagonal_pairs = _pairs(self._layers)
        self._ends = _ends(self._maps, problem.bases)

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.depth is None:
            return NEEDS_LAYERS
        return None if problem.is_open_chain else "it needs an open chain"

    @classmethod
    def estimate(cls, problem: Problem, **options: Any) -> Estimate:
        sites, layers = problem.qubits, max(2, layer_count(problem))
        settings = 1 if problem.bases is None else len(problem.bases)
        runs, values, joined = problem.shots or 1, string_count(problem), 0.0
        if problem.paulis is None and problem.shots is None:
            slots = power(2, sites // 2) + power(2, sites - sites // 2)
            passes, joined = (0.4 * layers + 1) * 2 * slots, values
        else:
            plan = _plan(problem)
            kinds, letters = plan.steps[:, 0], plan.steps[:, 4]
            advances = np.where(letters, 1, 0.5)[kinds == ADVANCE].sum()
            slots, passes = plan.slots, (layers - 0.5) * advances + (kinds != ADVANCE).sum()
            values = settings * sites if problem.shots else values
        size, passes = power(4, layers), settings * passes + sites
        # Beyond four layers an environment outgrows the first-level cache.
        an_entry = (8e-11 if layers < 5 else 1.8e-10) * 8 / LANES
        if joined and size * slots > 2**17:  # the halves no longer stay in any cache
            an_entry *= 2.5
        prepared = sites * (1e-8 * problem.rounds + 1e-7 * (problem.uploads - 1))
        return Estimate(
            operations=float(runs * size * (6 * passes + 2 * joined)),
            memory=8 * LANES * (size * (slots + sites / 2 + layers / 4) + 2 * values) + 2e6,
            row_seconds=float(
                runs * (an_entry * (size + 8) * (passes + 0.5 * joined) + 2e-9 * values + prepared)
            ),
            setup_seconds=2e-4 + 1e-8 * size * layers + 1e-5 * sites,
        )

    def expectations(self, angles: Array) -> Array:
        width = len(np.asarray(self.problem.paulis))
        values = np.empty((-(-len(angles) // LANES), LANES, width))
        for groups, found in self._blocks(angles, width):
            values[groups] = found[:, 0].swapaxes(1, 2)
        return values.reshape(-1, width)[: len(angles)]

    def probabilities(self, angles: Array) -> Array:
        sites, settings = self.problem.qubits, len(self._ends)
        halves, lefts, rights = half_slots(sites), 2 ** (sites // 2), 2 ** (sites - sites // 2)
        values = np.empty((-(-len(angles) // LANES), LANES, settings, lefts, rights))
        for groups, found in self._blocks(angles, halves[0] * halves[1]):
            found = np.maximum(found, 0, out=found).reshape(-1, settings, *halves, LANES)
            values[groups] = np.moveaxis(found[:, :, :lefts, :rights], -1, 1)
        return values.reshape(-1, settings, 2**sites)[: len(angles)]

    def sample(self, angles: Array, seeds: Array) -> Array:
        sites, settings, shots = self.problem.qubits, len(self._ends), self.problem.shots or 0
        bits = np.empty((len(angles), settings, -(-shots // LANES), LANES, sites), dtype=np.uint8)
        for row, seed in enumerate(seeds.tolist()):
            copies = np.broadcast_to(angles[row], (shots, *angles.shape[1:]))
            for groups, found in self._blocks(copies, 2 + sites, np.random.default_rng(seed)):
                bits[row, :, groups] = found[:, :, 2:].transpose(1, 0, 3, 2)
        return bits.reshape(len(angles), settings, bits.shape[2] * LANES, sites)[:, :, :shots]

    def _blocks(
        self, angles: Array, width: int, random: np.random.Generator | None = None
    ) -> Iterator[tuple[slice, Array]]:
        """Runs of groups of LANES rows, and their values (groups, settings, width, lanes)."""
        sites, size, settings = self.problem.qubits, 4**self._layers, len(self._ends)
        vectors = [self._plan.slots * (size + 1), sites * (size // 2 + 2), 32]
        vectors.append((4 * self._layers - 3) * sites * 8)
        work = aligned(sum(vectors) * LANES)
        slots, paths, folded, links = (
            work[(stop - count) * LANES : stop * LANES]
            for count, stop in zip(vectors, accumulate(vectors), strict=True)
        )
        # A distribution also joins unused slots, one of which is a lone qubit's empty half.
        slots[: size * LANES if sites > 3 else None] = 1
        paths.reshape(sites, -1, 2, LANES)[:, 0] = [[1], [0]]
        links[sites * 8 * LANES :].reshape(-1, sites, 32, LANES)[:] = self._shared_links

        per_row = max(settings * width, sites * (32 * angles.shape[1] - 24))
        step, total = max(1, _BLOCK_VALUES // (per_row * LANES)), -(-len(angles) // LANES)
        out = aligned(min(step, total) * settings * width * LANES)
        out = out.reshape(-1, settings, width, LANES)
        fixed = self._ends, self._bonds, self._pairs, self._diagonal_pairs
        for start in range(0, total, step):
            stop = min(start + step, total)
            chosen = angles[start * LANES : stop * LANES]
            if len(chosen) % LANES:  # the last row fills the spare lanes
                chosen = chosen.take(np.arange((stop - start) * LANES), axis=0, mode="clip")
            varying = self._varying_links(chosen)
            if random is not None:
                random.random(out=out)
            found = out[: stop - start]
            contract(self._plan.steps, slots, paths, links, folded, varying, *fixed, found)
            yield slice(start, stop), found

    def _varying_links(self, angles: Array) -> Array:
        """The links that depend on the row, shape (numbers, rows)."""
        uploads = np.ascontiguousarray(angles.transpose(1, 2, 3, 0))
        parts = [_STATE_PARTS @ first_upload(uploads[0]).swapaxes(0, 1)]
        if len(uploads) == 1:
            return parts[0].reshape(-1, len(angles))
        for maps in maps_with_uploads(self._maps, uploads, len(uploads) - 1):
            parts.append(_LINK_PARTS @ maps.reshape(16, -1, len(angles)).swapaxes(0, 1))
        return np.concatenate([part.reshape(-1, len(angles)) for part in parts])


def _ends(maps: Array, bases: Array | None) -> Array:
    """O for each setting, site and letter. Two of its entries are real, and two conjugate."""
    entries = maps @ _COMPONENTS
    parts = [entries[..., 0].real, entries[..., 1].real, entries[..., 1].imag, entries[..., 3].real]
    letters = np.stack(parts, axis=-1)
    if bases is None:
        return letters[None]
    # The projectors (1 + P)/2 and (1 - P)/2 take the places of the letters 1 and 2.
    along = letters[np.arange(len(maps)), bases]
    ends = np.tile(letters[:, :1], (len(bases), 1, 4, 1))
    ends[:, :, 1], ends[:, :, 2] = (letters[:, 0] + along) / 2, (letters[:, 0] - along) / 2
    return ends


def _plan(problem: Problem) -> TransferPlan:
    if problem.paulis is None:
        return (plan_shot if problem.shots else plan_outcomes)(problem.qubits)
    return plan_strings(tuple(map(bytes, problem.paulis.astype(np.uint8))))


def _pairs(layers: int) -> tuple[Array, int]:
    """For each digit, the entries where it is 0 with their mirrors, as `contract` takes them."""
    others = np.arange(4 ** (layers - 1))
    others = others[others <= transposed(others)]
    off_diagonal = (others ^ others >> 1) & 1
    others = others[np.argsort(off_diagonal, kind="stable")]
    pairs = np.stack([others, transposed(others)], axis=1)
    shifts = 2 * np.arange(layers)[:, None, None]
    spread = pairs >> shifts << shifts + 2 | pairs & (1 << shifts) - 1
    return spread, len(others) - int(off_diagonal.sum())
