"""The open Ising chain in Majorana modes: its evolution, and its Pauli strings as Pfaffians.

With a_k = X_0…X_{k-1} Z_k, b_k = X_0…X_{k-1} Y_k and one extra mode e in front, the 2n + 1 modes
γ = (e, a_0, b_0, a_1, …) give

    X_k = i γ_{2k+1} γ_{2k+2}        Z_{k-1} Z_k = i γ_{2k} γ_{2k+1}        Z_0 = i γ_0 γ_1

The chain's Hamiltonian is quadratic, so evolution turns the modes: γ → R γ. Every product state
is Gaussian, so with Γ_pq = <i γ_p γ_q> a Pauli string's value is ± Pf(Γ restricted to its modes).
"""

import math
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.problem import Problem

_LOG_NEGLIGIBLE = math.log(1e-16)


def rotation(problem: Problem) -> Array:
    """The orthogonal matrix R by which the evolution turns the modes."""
    size = 2 * problem.qubits + 1
    angles = np.zeros(size - 1)  # entry p turns mode p towards mode p + 1
    angles[1::2] = 2 * problem.time * problem.fields
    angles[2::2] = 2 * problem.time * np.diagonal(problem.couplings, 1)
    if problem.depth is None:
        from scipy.linalg import expm

        return np.asarray(expm(np.diag(angles, 1) - np.diag(angles, -1)))
    layer = np.eye(size)
    for first in (2, 1):
        step = angles[first::2, None] / problem.depth
        low, high = layer[first:-1:2], layer[first + 1 :: 2]
        cos, sin = np.cos(step), np.sin(step)
        low[:], high[:] = cos * low + sin * high, cos * high - sin * low
    return np.linalg.matrix_power(layer, problem.depth)


def bandwidth(problem: Problem) -> int:
    """An even w such that R_pq is below rounding error for |p - q| > w.

    Qubits more than w apart then have disjoint light cones. A layer moves a mode by two places at
    most, and at any depth a move by d places takes the d-th order in time, bounded by v^d / d!.
    """
    limit = 2 * min(problem.qubits, problem.depth or problem.qubits)
    strength = np.abs(problem.couplings).max() + np.abs(problem.fields).max()
    speed = 2 * abs(problem.time) * strength
    if speed == 0:
        return 0
    for width in range(2, limit, 2):
        if (width + 1) * math.log(speed) - math.lgamma(width + 2) < _LOG_NEGLIGIBLE:
            return width
    return limit


@dataclass(frozen=True)
class Pfaffians:
    """The Pfaffians that a list of Pauli strings needs, grouped so that they share their work.

    Sweep s takes `modes[2 * sweeps[s] : 2 * sweeps[s + 1]]`, and fills the slots from `sweeps[s]`
    on with the Pfaffians of its first 2, 4, … modes. String k's value is `signs[k]` times the
    product of the slots `slots[strings[k] : strings[k + 1]]`.
    """

    modes: Array
    sweeps: Array
    slots: Array
    strings: Array
    signs: Array


def pfaffians_for(paulis: Array, reach: int) -> Pfaffians:
    """Plan the strings' values. Parts more than `reach` qubits apart are independent factors."""
    parts, owners, part_of_factor = _independent_parts(paulis, reach)
    masks, part_signs = _monomials(parts)
    keys = [mask.tobytes().rstrip(b"\0") for mask in masks]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    pairs = masks.sum(axis=1) // 2
    slots, longest, sweeps = np.zeros(len(keys), dtype=np.intp), [], [0]
    # Once sorted, a list of modes comes right before the lists that extend it.
    for part, following in zip_longest(order, order[1:], fillvalue=-1):
        slots[part] = sweeps[-1] + pairs[part] - 1
        if following < 0 or not keys[following].startswith(keys[part]):
            longest.append(part)
            sweeps.append(sweeps[-1] + pairs[part])
    signs = np.ones(len(paulis))
    np.multiply.at(signs, owners, part_signs[part_of_factor])
    return Pfaffians(
        modes=np.flatnonzero(masks[longest]) % masks.shape[1],
        sweeps=np.array(sweeps, dtype=np.intp),
        slots=slots[part_of_factor],
        strings=np.searchsorted(owners, np.arange(len(paulis) + 1)),
        signs=signs,
    )


def _independent_parts(paulis: Array, reach: int) -> tuple[Array, Array, Array]:
    """Cut strings at long gaps: the distinct parts, and each factor's string and part."""
    strings, sites = np.nonzero(paulis)
    opens = np.ones(len(sites), dtype=bool)
    opens[1:] = (np.diff(strings) > 0) | (np.diff(sites) > reach)
    qubits = paulis.shape[1]
    factors = np.zeros((opens.sum(), qubits), dtype=np.uint8)
    factors[np.cumsum(opens) - 1, sites] = paulis[strings, sites]
    _, first, inverse = np.unique(
        factors.view(f"V{qubits}").ravel(), return_index=True, return_inverse=True
    )
    return factors[first], strings[opens], inverse


def _monomials(paulis: Array) -> tuple[Array, Array]:
    """Each string as a sign times i^m γ_p γ_q … over 2m ascending modes, given as a mask."""
    from_z, from_x = np.zeros((2, len(paulis), 2 * paulis.shape[1] + 1), dtype=bool)
    # Z_k is the product of all modes up to 2k + 1, and Y = -i Z X.
    odd_to_the_right = np.logical_xor.accumulate(paulis[:, ::-1] >= 2, axis=1)[:, ::-1]
    from_z[:, :-1] = np.repeat(odd_to_the_right, 2, axis=1)
    from_x[:, 1:] = np.repeat((paulis == 1) | (paulis == 2), 2, axis=1)
    odd_below = np.logical_xor.accumulate(from_x, axis=1) ^ from_x
    swaps = (from_z & odd_below).sum(axis=1)
    power_of_i = (from_z & from_x).sum(axis=1) - (paulis == 2).sum(axis=1) + 2 * swaps
    return from_z ^ from_x, 1.0 - power_of_i % 4
