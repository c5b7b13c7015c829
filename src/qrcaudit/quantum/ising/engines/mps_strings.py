"""Expectation values of many Pauli strings, one stage after a matrix-product state.

The stage is U = (a gate on each qubit) · exp(-i Σ θ_i Z_i Z_{i+1}). It acts on the strings, where
it is exact and cheap, instead of doubling the state's bonds. U† P U is a matrix-product operator
whose bond has width 1 between two I's, 2 between an I and a letter, and 4 between two letters. So
a site of it depends only on a symbol: the letter there, and whether each neighbour has one.

A string is cut in two. Its value is Σ L_ab R_ab, where the environments L and R contract the state
with the symbols on each side. Strings with the same symbols on a side share that environment, and
each is cut as near the middle as its support allows, so `z+zz` takes n²/4 steps of O(χ³).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.engines.channels import PAULI_MATRICES
from qrcaudit.quantum.simd.packed import Contractions, constant, empty, run
from qrcaudit.quantum.simd.packed_element import LANES, PACK

SPIN = np.array([1.0, -1.0])
_JOINED_AT_ONCE = 512  # bounds the table of all left parts against all right parts
# A symbol is 4 · letter + 2 · (a letter on its left) + (a letter on its right).
_LEFT_WIDTH, _RIGHT_WIDTH = (
    np.array([2 ** ((symbol > 3) + bool(symbol & side)) for symbol in range(16)]) for side in (2, 1)
)
# One step takes in the ket, the operator and the bra.
_FROM_LEFT = ("asb,kca->kcsb", "ltsr,klcsb->krctb", "ctd*,kctb->kdb")
_FROM_RIGHT = ("asb,kdb->kdsa", "ltsr,krdsa->kldta", "ctd*,kdta->kca")

# For each site: the symbols that occur there, each with the environments that it extends, as
# (nodes, width). A node holds one environment for each value of the operator's bond.
Tree = list[list[tuple[int, Array]]]
Operators = list[dict[int, Array]]


@dataclass(frozen=True)
class _Join:
    cut: int
    strings: Array
    left: Array  # the environments that these strings use, as (nodes, width)
    right: Array
    pairs: Array  # each string's place in the table of left against right


def _tree(symbols: Array, lengths: Array, width_in: Array, width_out: Array) -> tuple[Tree, Array]:
    """The tree of the strings' first `lengths` symbols, and each string's first environment."""
    nodes = np.zeros(len(symbols), dtype=np.int64)
    tree = []
    for site in range(lengths.max()):
        growing = lengths > site
        keys = symbols[growing, site] << 40 | nodes[growing]
        distinct, places = np.unique(keys, return_inverse=True)
        found, parents = np.divmod(distinct, 1 << 40)
        nodes[growing] = (np.cumsum(width_out[found]) - width_out[found])[places]
        tree.append(
            [
                (symbol, parents[found == symbol, None] + np.arange(width_in[symbol]))
                for symbol in sorted(set(found.tolist()))
            ]
        )
    return tree, nodes


def _bond_factors(angle: float, left: bool, right: bool) -> tuple[Array, Array]:
    """A coupling's phase in U† P U, split in two tables (bond, bra spin, ket spin).

    `left` and `right` say which sites have a letter. Bra and ket agree on a site without one.
    """
    if not (left or right):
        return np.ones((1, 2, 2)), np.ones((1, 2, 2))
    phase = np.exp(-1j * angle * np.outer(SPIN, SPIN))
    if left and right:
        return np.eye(4).reshape(4, 2, 2), np.kron(phase.conj(), phase).reshape(4, 2, 2)
    felt, copied = phase.conj()[:, :, None] * phase[:, None], np.eye(2)[:, None]
    return (felt, copied) if left else (copied, felt)


def _environments(
    program: Contractions,
    edge: Array,
    sites: list[Array],
    tree: Tree,
    operators: Operators,
    specs: tuple[str, str, str],
) -> list[Array]:
    """For each cut, all the tree's environments, as (environment, bra bond, ket bond)."""
    widest = max((parents.size for branches in tree for _, parents in branches), default=0)
    largest = max(site.size for site in sites)
    first, second = program.new(widest * largest), program.new(4 * widest * largest)
    found = [edge]
    for site, branches, operator in zip(sites, tree, operators, strict=False):
        parts = []
        for symbol, parents in branches:
            half = program.contract(specs[0], site, found[-1][parents.ravel()], first)
            if symbol:
                tail = half.shape[1:]
                half = half.reshape(*parents.shape, *tail)
                half = program.contract(specs[1], operator[symbol], half, second).reshape(-1, *tail)
            parts.append(program.contract(specs[2], site, half))
        found.append(np.concatenate(parts))
    return found


class StringPlan:
    """The environments that a list of Pauli strings needs, worked out once."""

    def __init__(self, paulis: Array) -> None:
        self.count, qubits = paulis.shape
        lettered = paulis > 0
        symbols = 4 * paulis.astype(np.int64)
        symbols[:, 1:] += 2 * lettered[:, :-1]
        symbols[:, :-1] += lettered[:, 1:]
        first = (symbols > 0).argmax(axis=1)
        last = qubits - 1 - (symbols[:, ::-1] > 0).argmax(axis=1)
        cuts = np.maximum(np.minimum(np.maximum(qubits // 2, first + 3), last - 2), 0)
        self._left, left_nodes = _tree(symbols, cuts, _LEFT_WIDTH, _RIGHT_WIDTH)
        self._right, right_nodes = _tree(symbols[:, ::-1], qubits - cuts, _RIGHT_WIDTH, _LEFT_WIDTH)
        widths = _LEFT_WIDTH[symbols[np.arange(self.count), cuts]]
        self._present = [np.unique(column).tolist() for column in symbols.T]
        self._programs: dict[tuple[int, ...], tuple[tuple[Array, Array], int, Array]] = {}
        self._joins = []
        for cut, width in sorted(set(zip(cuts.tolist(), widths.tolist(), strict=True))):
            here = np.flatnonzero((cuts == cut) & (widths == width))
            for strings in np.split(here, range(_JOINED_AT_ONCE, len(here), _JOINED_AT_ONCE)):
                left, row = np.unique(left_nodes[strings], return_inverse=True)
                right, column = np.unique(right_nodes[strings], return_inverse=True)
                pairs = row * len(right) + column
                left, right = (nodes[:, None] + np.arange(width) for nodes in (left, right))
                self._joins.append(_Join(cut, strings, left, right, pairs))

    def operators(self, angles: Array, gates: Array) -> Array:
        """The workspace's constants, for U's n - 1 angles θ and its gates (n, 2, 2)."""
        letters = gates.conj().mT[:, None] @ PAULI_MATRICES @ gates[:, None]
        bonds = [
            [
                [_bond_factors(angle, left, right) for right in (False, True)]
                for left in (False, True)
            ]
            for angle in (0.0, *angles, 0.0)
        ]
        # Beyond each end lies an uncoupled qubit in |0>, so a letter there has the usual widths.
        constants = [np.array([1.0, 0.0])]
        for qubit, symbols in enumerate(self._present):
            for symbol in symbols:
                before = bonds[qubit][symbol >> 1 & 1][symbol > 3][1]
                after = bonds[qubit + 1][symbol > 3][symbol & 1][0].transpose(1, 2, 0)
                constants.append(
                    ((before * letters[qubit, symbol >> 2])[..., None] * after).ravel()
                )
        return constant(np.concatenate(constants))[0]

    def cost(self, bonds: Array) -> tuple[float, float]:
        """Complex multiply-adds and stored elements a row, for the n + 1 bond dimensions."""
        products = elements = 0.0
        sides = (self._left, bonds, _RIGHT_WIDTH), (self._right, bonds[::-1], _LEFT_WIDTH)
        for tree, sizes, widths in sides:
            for branches, before, after in zip(tree, sizes, sizes[1:], strict=False):
                for symbol, parents in branches:
                    grown = len(parents) * widths[symbol]
                    mixing = 2 * parents.size * widths[symbol] * (symbol > 0)
                    products += (
                        2 * before * after * (parents.size * before + mixing + grown * after)
                    )
                    elements += grown * after**2
        for join in self._joins:
            products += join.left.size * len(join.right) * bonds[join.cut] ** 2
        return float(products), float(elements)

    def values(self, states: Iterable[list[Array]], operators: Array) -> Iterator[Array]:
        """(LANES, strings) for each group of each normalized state, all of the same shape."""
        workspace = None
        for sites in states:
            bonds = (*(site.shape[1] for site in sites), 1)
            if bonds not in self._programs:
                self._programs[bonds] = self._record(bonds)
            program, size, results = self._programs[bonds]
            if workspace is None:
                workspace = empty(size)
                workspace[: len(operators)] = operators
            flat = [site.reshape(len(site), -1, PACK) for site in sites]
            groups = len(flat[0])  # later sites may be shared by all groups
            flat = [np.broadcast_to(site, (groups, *site.shape[1:])) for site in flat]
            for group in np.concatenate(flat, axis=1):
                workspace[len(operators) : len(operators) + len(group)] = group
                run(program, workspace)
                yield workspace[results, :LANES].T

    def _record(self, bonds: tuple[int, ...]) -> tuple[tuple[Array, Array], int, Array]:
        """The program, the size of its workspace, and where it leaves each string's value."""
        program = Contractions()
        edge = program.new(2, 1, 1)
        operators = [
            {
                symbol: program.new(_LEFT_WIDTH[symbol], 2, 2, _RIGHT_WIDTH[symbol])
                for symbol in here
            }
            for here in self._present
        ]
        sites = [program.new(before, 2, after) for before, after in pairwise(bonds)]
        left = _environments(program, edge, sites, self._left, operators, _FROM_LEFT)
        right = _environments(program, edge, sites[::-1], self._right, operators[::-1], _FROM_RIGHT)
        results = np.empty(self.count, dtype=np.intp)
        for join in self._joins:
            sides = left[join.cut][join.left], right[len(sites) - join.cut][join.right]
            results[join.strings] = program.contract("kwca,lwca->kl", *sides).ravel()[join.pairs]
        return program.compiled(), program.size, results


@lru_cache(maxsize=4)
def _plan(letters: bytes, qubits: int) -> StringPlan:
    return StringPlan(np.frombuffer(letters, dtype=np.uint8).reshape(-1, qubits))


def string_plan(paulis: Array) -> StringPlan:
    """The plan for these strings, which a study's many circuits share."""
    return _plan(paulis.astype(np.uint8).tobytes(), paulis.shape[1])
