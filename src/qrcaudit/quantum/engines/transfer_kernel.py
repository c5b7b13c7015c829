"""Kernels that contract a chain's circuit from its ends inwards, one row to a vector lane.

An environment is a Hermitian matrix on L layers, stored as in `hermitian_kernel`, with the last
layer's digit lowest. Environments lie one after another in `slots`; the first holds all ones.
They lie 4^L + 1 entries apart, so that equal entries do not compete for a line of the cache.
A step reads an entry and its mirror before it writes either, so it may work in place.
"""

from typing import Any

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engines.hermitian_kernel import complex_at, set_complex, times
from qrcaudit.quantum.engines.jit import kernel
from qrcaudit.quantum.engines.lanes import LANES, Index, Memory, Register, Vector, emitted, loop

ADVANCE, CLOSE, JOIN = range(3)  # the kinds of step
NO_BOND = -1  # for the last site before a JOIN, whose result is stored transposed
TILE = 4 if LANES == 8 else 2  # a tile of TILE² sums fits in the registers

Block = list[Vector]


def _weighted(here: Vector, there: Vector, weight: tuple[Vector, Vector]) -> tuple[Vector, Vector]:
    """An entry of M and its mirror, once the entry of V is multiplied by a complex weight."""
    return weight[0] * here + weight[1] * there, weight[0] * there - weight[1] * here


def _across_bond(own: Block, mirror: Block, cos: Vector, sin: Vector) -> Block:
    """One layer's digit of M + X M X + cos (X M + M X) + sin (X Mᵀ - Mᵀ X)."""
    same, other = own[0] + own[3], own[1] + own[2]
    same, other = same + cos * other, other + cos * same
    skew, tilt = mirror[1] - mirror[2], mirror[3] - mirror[0]
    return [same + sin * skew, other + sin * tilt, other - sin * tilt, same - sin * skew]


def _read(slots: Memory, start: Index, step: Any) -> Block:
    return [slots[(start + step * digit) * LANES] for digit in range(4)]


def _write(slots: Memory, start: Index, step: Any, block: Block) -> None:
    for digit, value in enumerate(block):
        slots[(start + step * digit) * LANES] = value


@emitted
def _extend(paths: Memory, to: Index, origin: Index, links: Memory, link: Index) -> None:
    set_complex(paths, to, times(complex_at(paths, origin), complex_at(links, link)))


@emitted
def _weigh(
    slots: Memory,
    to: Index,
    origin: Index,
    here: Index,
    there: Index,
    paths: Memory,
    path: Index,
    links: Memory,
    link: Index,
) -> None:
    own, mirror = _read(slots, origin + here, 1), _read(slots, origin + there, 1)
    so_far = complex_at(paths, path)
    for digit, opposite in enumerate([0, 2, 1, 3]):
        weight = times(so_far, complex_at(links, link + digit))
        own[digit], mirror[opposite] = _weighted(own[digit], mirror[opposite], weight)
    _write(slots, to + here, 1, own)
    _write(slots, to + there, 1, mirror)


@emitted
def _cross(
    slots: Memory, here: Index, there: Index, step: Index, bonds: Memory, bond: Index
) -> None:
    own, mirror = _read(slots, here, step), _read(slots, there, step)
    cos, sin = bonds.spread(bond * 2), bonds.spread(bond * 2 + 1)
    _write(slots, here, step, _across_bond(own, mirror, cos, sin))
    _write(slots, there, step, _across_bond(mirror, own, cos, sin))


@emitted
def _close(
    slots: Memory,
    to: Index,
    origin: Index,
    here: Index,
    there: Index,
    ends: Memory,
    end: Index,
    bonds: Memory,
    bond: Index,
    ending: Index,
) -> None:
    own, mirror = _read(slots, origin + here, 1), _read(slots, origin + there, 1)
    zero, real, imaginary, one = (ends.spread(end * 4 + part) for part in range(4))
    own[1], mirror[2] = _weighted(own[1], mirror[2], (real, imaginary))
    mirror[1], own[2] = _weighted(mirror[1], own[2], (real, imaginary))
    for block in own, mirror:
        block[0], block[3] = zero * block[0], one * block[3]
    with ending.equals(0):
        cos, sin = bonds.spread(bond * 2), bonds.spread(bond * 2 + 1)
        _write(slots, to + here, 1, _across_bond(own, mirror, cos, sin))
        _write(slots, to + there, 1, _across_bond(mirror, own, cos, sin))
    with ending.equals(NO_BOND):
        _write(slots, to + here, 1, [mirror[digit] for digit in (0, 2, 1, 3)])
        _write(slots, to + there, 1, [own[digit] for digit in (0, 2, 1, 3)])


@emitted
def _join(out: Memory, place: Index, slots: Memory, left: Index, right: Index, size: Index) -> None:
    def products(start: Index) -> Block:
        sides = _read(slots, left + start, 1), _read(slots, right + start, 1)
        return [a * b for a, b in zip(*sides, strict=True)]

    sums = [Register(product) for product in products(size * 0)]
    with loop(4, size, 4) as start:
        for total, product in zip(sums, products(start), strict=True):
            total.set(total.get() + product)
    out[place * LANES] = (sums[0].get() + sums[1].get()) + (sums[2].get() + sums[3].get())


@emitted
def _join_tile(
    out: Memory,
    place: Index,
    width: Index,
    slots: Memory,
    left: Index,
    right: Index,
    size: Index,
    stride: Index,
) -> None:
    def products(entry: Index) -> Block:
        lefts, rights = (
            [slots[(side + stride * k + entry) * LANES] for k in range(TILE)]
            for side in (left, right)
        )
        return [a * b for a in lefts for b in rights]

    sums = [Register(product) for product in products(size * 0)]
    with loop(1, size) as entry:
        for total, product in zip(sums, products(entry), strict=True):
            total.set(total.get() + product)
    for k, total in enumerate(sums):
        out[(place + width * (k // TILE) + k % TILE) * LANES] = total.get()


@kernel
def run_steps(
    steps: Array,
    slots: Array,
    paths: Array,
    links: Array,
    ends: Array,
    bonds: Array,
    pairs: Array,
    out: Array,
) -> None:
    """Take the steps, each (kind, to, origin, site, letter, bond), for one vector of rows.

    `links` is complex (layers, 4, sites, 4): a site's weight from one layer's digit to the next.
    `pairs[k]` lists the entries whose digit k is 0, each with its mirror. A JOIN writes to
    `out[to]` the product of the slots `origin` and `site`.
    """
    layers, count, sites = len(pairs), pairs.shape[1], len(ends)
    size = 1 << 2 * layers
    stride, prefixes = size + 1, size >> 2
    # The weight of each path up to the last layer but one. A site's first slot of these holds 1.
    for site in range(sites):
        start = origin = site * (prefixes + 1)
        for layer in range(layers - 1):
            for path in range((4 << 2 * layer) - 1, -1, -1):
                link = ((4 * layer + (path >> 2 & 3)) * sites + site) * 4 + (path & 3)
                _extend(paths, start + 1 + path, origin + (path >> 2), links, link)
            origin = start + 1
    for step in range(len(steps)):
        kind, site, bond = steps[step, 0], steps[step, 3], steps[step, 5]
        to, origin = steps[step, 1] * stride, steps[step, 2] * stride
        if kind == ADVANCE:
            start = site * (prefixes + 1) + (layers > 1)
            for pair in range(count):
                here, there = pairs[0, pair, 0], pairs[0, pair, 1]
                link = ((4 * (layers - 1) + (here >> 2 & 3)) * sites + site) * 4
                _weigh(slots, to, origin, here, there, paths, start + (here >> 2), links, link)
            for digit in range(1, layers if bond >= 0 else 1):
                for pair in range(count):
                    here, there = to + pairs[digit, pair, 0], to + pairs[digit, pair, 1]
                    _cross(slots, here, there, 1 << 2 * digit, bonds, bond)
        elif kind == CLOSE:
            end = 4 * site + steps[step, 4]
            for pair in range(count):
                here, there = pairs[0, pair, 0], pairs[0, pair, 1]
                _close(slots, to, origin, here, there, ends, end, bonds, bond, min(bond, 0))
        else:
            _join(out, steps[step, 1], slots, origin, site * stride, size)


@kernel
def join_all(
    slots: Array, layers: int, first: int, lefts: int, rights: int, out: Array, place: int
) -> None:
    """Every product of `lefts` slots from `first` with the next `rights`, both whole tiles."""
    size = 1 << 2 * layers
    stride = size + 1
    for left in range(0, lefts, TILE):
        for right in range(0, rights, TILE):
            sides = (first + left) * stride, (first + lefts + right) * stride
            at = place + left * rights + right
            _join_tile(out, at, rights, slots, sides[0], sides[1], size, stride)
