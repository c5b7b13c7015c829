"""Expectation values of many Pauli strings in a matrix-product state.

A string is cut in two. Its value is Σ L_ab R_ab, where the environments L and R contract the state
with the letters on each side. Strings with the same letters on a side share that environment, and
each is cut as near the middle as its support allows, so `z+zz` takes n²/4 steps of O(χ³).
"""

from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engines.channels import PAULI_MATRICES
from qrcaudit.quantum.engines.packed import constant, contract, real_parts

_JOINED_AT_ONCE = 512  # bounds the table of all left parts against all right parts
_FROM_LEFT = ("kca,asb->kcsb", "csd*,kcsb->kdb")
_FROM_RIGHT = ("kdb,asb->kdsa", "csd*,kdsa->kca")

# For each site: the letters that occur there, each with the environments that it extends.
Branches = list[list[tuple[int, Array]]]


@dataclass(frozen=True)
class _Join:
    cut: int
    strings: Array
    left: Array  # the environments that these strings use
    right: Array
    pairs: Array  # each string's place in the table of left against right


def _branches(paulis: Array, lengths: Array) -> tuple[Branches, Array]:
    """The tree of the strings' first `lengths` letters, and the node at which each one ends."""
    nodes = np.zeros(len(paulis), dtype=np.intp)
    tree = []
    for site in range(lengths.max()):
        growing = lengths > site
        keys = paulis[growing, site].astype(np.intp) * len(paulis) + nodes[growing]
        distinct, nodes[growing] = np.unique(keys, return_inverse=True)
        letters, parents = np.divmod(distinct, len(paulis))
        tree.append([(letter, parents[letters == letter]) for letter in sorted(set(letters))])
    return tree, nodes


def _environments(sites: list[Array], tree: Branches, specs: tuple[str, str]) -> list[Array]:
    """For each cut, the environments (node, bra bond, ket bond) of all the tree's nodes."""
    found = [constant(np.ones((1, 1, 1)))]
    for site, branches in zip(sites, tree, strict=False):
        parts = []
        for letter, parents in branches:
            ket = (
                contract("ts,asb->atb", constant(PAULI_MATRICES[letter]), site) if letter else site
            )
            half = contract(specs[0], found[-1].take(parents, axis=1), ket)
            parts.append(contract(specs[1], site, half))
        found.append(np.concatenate(parts, axis=1))
    return found


class StringPlan:
    """The environments that a list of Pauli strings needs, worked out once."""

    def __init__(self, paulis: Array) -> None:
        self.count, qubits = paulis.shape
        first = (paulis > 0).argmax(axis=1)
        last = qubits - 1 - (paulis[:, ::-1] > 0).argmax(axis=1)
        cuts = np.minimum(np.maximum(qubits // 2, first + 1), last)
        self._left, left_nodes = _branches(paulis, cuts)
        self._right, right_nodes = _branches(paulis[:, ::-1], qubits - cuts)
        self._joins = []
        for cut in np.unique(cuts):
            here = np.flatnonzero(cuts == cut)
            for strings in np.split(here, range(_JOINED_AT_ONCE, len(here), _JOINED_AT_ONCE)):
                left, row = np.unique(left_nodes[strings], return_inverse=True)
                right, column = np.unique(right_nodes[strings], return_inverse=True)
                self._joins.append(_Join(cut, strings, left, right, row * len(right) + column))

    def cost(self, bonds: Array) -> tuple[float, float]:
        """Complex multiply-adds and stored elements a row, for the n + 1 bond dimensions."""
        products = elements = 0.0
        for tree, sizes in ((self._left, bonds), (self._right, bonds[::-1])):
            for branches, before, after in zip(tree, sizes, sizes[1:], strict=False):
                nodes = sum(len(parents) for _, parents in branches)
                products += 2 * nodes * before * after * (before + after)
                elements += nodes * after**2
        for join in self._joins:
            products += len(join.left) * len(join.right) * bonds[join.cut] ** 2
        return float(products), float(elements)

    def values(self, sites: list[Array], rows: int) -> Array:
        """Shape (rows, strings), for a normalized state of packed (left, spin, right) tensors."""
        left = _environments(sites, self._left, _FROM_LEFT)
        right = _environments(sites[::-1], self._right, _FROM_RIGHT)
        out = np.empty((rows, self.count))
        for join in self._joins:
            table = contract(
                "kca,lca->kl",
                left[join.cut].take(join.left, axis=1),
                right[len(sites) - join.cut].take(join.right, axis=1),
            )
            chosen = table.reshape(len(table), -1, table.shape[-1]).take(join.pairs, axis=1)
            out[:, join.strings] = real_parts(chosen)[:rows]
        return out
