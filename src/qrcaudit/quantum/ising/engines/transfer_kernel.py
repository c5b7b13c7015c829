"""The kernel that contracts a chain's circuit from its ends inwards, one row to a vector lane.

An environment is a Hermitian matrix on L layers, stored as in `hermitian_kernel`, with the last
layer's digit lowest. Environments lie in slots 4^L + 1 entries apart, so that equal entries do
not compete for a line of the cache. The first slot holds all ones. A step reads an entry and its
mirror before it writes either, so it may work in place. The kinds of step are:

    ADVANCE     multiply by a site's weights, and cross the next bond in all layers but the last
    CLOSE       multiply by the site's measured operator, and cross the bond in the last layer
    STOP        multiply by the weights and the operator, cross nothing, and transpose
    JOIN        the sum of products of a closed and a stopped environment, which is one value
    JOIN_ALL    the same for every pair from two runs of slots
    DRAW        choose in each lane between two environments, by the chances in values 0 and 1
"""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import kernel
from qrcaudit.quantum.simd.complex_lanes import COMPLEX, Complex, complex_at, set_complex, times
from qrcaudit.quantum.simd.lanes import LANES, Buffer, Index, Register, Vector, emitted, loop

ADVANCE, CLOSE, STOP, JOIN, JOIN_ALL, DRAW = range(6)
TILE = 4 if LANES == 8 else 2  # a tile of TILE² sums fits in the registers
_MIRROR = (0, 2, 1, 3)  # each digit with its ket and bra exchanged

Block = list[Vector]  # the four entries that differ in one digit


def _entry(slots: Buffer, start: Index, offset: Index | int, at: Index) -> Buffer:
    """Only `at` changes in a loop over pairs, so the rest of the address is found before it."""
    return slots + (start + offset) * LANES + at * LANES


def _read(slots: Buffer, start: Index, at: Index, step: Index | int = 1) -> Block:
    return [_entry(slots, start, step * digit, at)[0] for digit in range(4)]


def _write(slots: Buffer, start: Index, at: Index, block: Block, step: Index | int = 1) -> None:
    for digit, value in enumerate(block):
        _entry(slots, start, step * digit, at)[0] = value


def _multiply(own: Block, mirror: Block, digit: int, weight: Complex) -> None:
    """Multiply an entry of V by a complex weight, which changes two entries of M."""
    here, there = own[digit], mirror[_MIRROR[digit]]
    own[digit] = weight[0] * here + weight[1] * there
    mirror[_MIRROR[digit]] = weight[0] * there - weight[1] * here


def _measure(own: Block, mirror: Block, operator: Block) -> None:
    """Multiply by a measured operator, whose four numbers are O[0], Re O[1], Im O[1] and O[3]."""
    zero, real, imaginary, one = operator
    for block, other in (own, mirror), (mirror, own):
        _multiply(block, other, 1, (real, imaginary))
        block[0], block[3] = zero * block[0], one * block[3]


def _operator(ends: Buffer, end: Index) -> Block:
    return [ends.spread(end * 4 + part) for part in range(4)]


def _across(own: Block, mirror: Block, cos: Vector, sin: Vector) -> tuple[Block, Block]:
    """One layer's digit of M + X M X + cos (X M + M X) + sin (X Mᵀ - Mᵀ X)."""

    def one_side(block: Block, other: Block) -> Block:
        even, odd = block[0] + block[3], block[1] + block[2]
        even, odd = even + cos * odd, odd + cos * even
        skew, tilt = other[1] - other[2], other[3] - other[0]
        return [even + sin * skew, odd + sin * tilt, odd - sin * tilt, even - sin * skew]

    return one_side(own, mirror), one_side(mirror, own)


@emitted
def _take(varying: Buffer, group: Index, count: Index, rows: Index, links: Buffer) -> None:
    with loop(0, count) as number:
        links[number * LANES] = varying[number * rows + group * LANES]


@emitted
def _extend(paths: Buffer, to: Index, origin: Index, links: Buffer, link: Index) -> None:
    """A path's four continuations."""
    path, longer, own = complex_at(paths, origin), paths + to * COMPLEX, links + link * COMPLEX
    for digit in range(4):
        set_complex(longer, digit, times(path, complex_at(own, digit)))


@emitted
def _weigh(
    slots: Buffer,
    to: Index,
    origin: Index,
    here: Index,
    there: Index,
    paths: Buffer,
    path: Index,
    links: Buffer,
    link: Index,
    cos: Vector,
    sin: Vector,
) -> None:
    """The weights, and the bond in the last layer but one."""
    own, mirror = _read(slots, origin, here, 4), _read(slots, origin, there, 4)
    for digit in range(4):
        last = complex_at(links + link * COMPLEX, 4 * digit)
        _multiply(own, mirror, digit, times(complex_at(paths + path * COMPLEX, digit), last))
    own, mirror = _across(own, mirror, cos, sin)
    _write(slots, to, here, own, 4)
    _write(slots, to, there, mirror, 4)


@emitted
def _cross(
    slots: Buffer, to: Index, here: Index, there: Index, step: Index, cos: Vector, sin: Vector
) -> None:
    own, mirror = _across(_read(slots, to, here, step), _read(slots, to, there, step), cos, sin)
    _write(slots, to, here, own, step)
    _write(slots, to, there, mirror, step)


@emitted
def _close(
    slots: Buffer,
    to: Index,
    origin: Index,
    here: Index,
    there: Index,
    ends: Buffer,
    end: Index,
    cos: Vector,
    sin: Vector,
) -> None:
    own, mirror = _read(slots, origin, here), _read(slots, origin, there)
    _measure(own, mirror, _operator(ends, end))
    own, mirror = _across(own, mirror, cos, sin)
    _write(slots, to, here, own)
    _write(slots, to, there, mirror)


@emitted
def _close_identity(
    slots: Buffer, to: Index, origin: Index, here: Index, there: Index, cos: Vector, sin: Vector
) -> None:
    """`_close` for an operator that keeps only the diagonal, which saves most of the products."""
    own, mirror = _read(slots, origin, here), _read(slots, origin, there)
    for start, block, other in (here, own, mirror), (there, mirror, own):
        trace, tilt = block[0] + block[3], other[3] - other[0]
        odd = cos * trace
        _write(slots, to, start, [trace, odd + sin * tilt, odd - sin * tilt, trace])


@emitted
def _fold(folded: Buffer, links: Buffer, link: Index, ends: Buffer, end: Index) -> None:
    """A site's 16 last links, each times its entry of the measured operator."""
    zero, real, imaginary, one = _operator(ends, end)
    for number in range(16):
        weight, digit = complex_at(links + link * COMPLEX, number), number & 3
        if digit in (1, 2):
            weight = times(weight, (real, imaginary if digit == 1 else imaginary.negated()))
        else:
            entry = one if digit else zero
            weight = weight[0] * entry, weight[1] * entry
        set_complex(folded, number, weight)


@emitted
def _stop(
    slots: Buffer,
    to: Index,
    origin: Index,
    here: Index,
    there: Index,
    paths: Buffer,
    path: Index,
    folded: Buffer,
    is_identity: Index,
) -> None:
    for identity, digits in enumerate([range(4), (0, 3)]):
        with is_identity.equals(identity):
            own, mirror = _read(slots, origin, here), _read(slots, origin, there)
            weight, last = complex_at(paths, path), folded + (here & 15) * COMPLEX
            for digit in digits:
                _multiply(own, mirror, digit, times(weight, complex_at(last, digit)))
            for at, block in (here, mirror), (there, own):
                for digit in digits:
                    _entry(slots, to, digit, at)[0] = block[_MIRROR[digit]]


def _summed(products: Callable[[Index], Block], size: Index, step: int) -> Block:
    """The sums of `products(entry)` over range(0, size, step), kept in registers."""
    sums = [Register(product) for product in products(size * 0)]
    with loop(step, size, step) as entry:
        for total, product in zip(sums, products(entry), strict=True):
            total.add(product)
    return [total.get() for total in sums]


def _joining(entries: tuple[int, ...]) -> Any:
    """A JOIN that reads these of every eight entries, into as many running sums."""

    def join(
        out: Buffer, place: Index, slots: Buffer, left: Index, right: Index, size: Index
    ) -> None:
        def products(start: Index) -> Block:
            first, second = (slots + (side + start) * LANES for side in (left, right))
            return [first[entry * LANES] * second[entry * LANES] for entry in entries]

        out[place * LANES] = reduce(add, _summed(products, size, 8))

    return emitted(join)


_join, _join_diagonal = _joining(tuple(range(8))), _joining((0, 3, 4, 7))


@emitted
def _join_all(
    out: Buffer, place: Index, slots: Buffer, lefts: Index, rights: Index, size: Index
) -> None:
    """Slots 1 to `lefts` with the next `rights`. Both counts are whole tiles."""
    with loop(0, lefts, TILE) as left, loop(0, rights, TILE) as right:

        def products(entry: Index) -> Block:
            first, second = (
                [slots[((slot + k) * (size + 1) + entry) * LANES] for k in range(1, TILE + 1)]
                for slot in (left, lefts + right)
            )
            return [a * b for a in first for b in second]

        for k, total in enumerate(_summed(products, size, 1)):
            out[(place + (left + k // TILE) * rights + right + k % TILE) * LANES] = total


@emitted
def _mix(slots: Buffer, to: Index, origin: Index, size: Index, out: Buffer, place: Index) -> None:
    first, second = out[place * LANES], out[(place + 1) * LANES]
    with loop(0, size) as entry:
        at = (to + entry) * LANES
        slots[at] = first * slots[at] + second * slots[(origin + entry) * LANES]


@kernel
def contract(
    steps: Array,
    slots: Array,
    paths: Array,
    links: Array,
    folded: Array,
    varying: Array,
    ends: Array,
    bonds: Array,
    pairs: Array,
    diagonal_pairs: int,
    out: Array,
) -> None:
    """Fill `out` (groups, settings, values, lanes) by steps (kind, to, origin, site, letter, bond).

    `links` holds complex weights: (sites, 4) for the first digit, then (L - 1, sites, 4, 4) from
    each digit to the next. A group's rows of `varying` (numbers, rows) replace its
    start. `folded` has room for 16 links.
    `bonds` holds exp(2 i J dt) twice for each bond: in the earlier layers, and in the last.
    `pairs[k]` lists the entries whose digit k is 0, each with its mirror. L is at least 2.

    A step with letter 0 serves the identity alone, which reads only the last digit's diagonal:
    for k > 0, the first `diagonal_pairs`. A join's operands are `origin` and `site`, and its letter
    is the stopped one's. A DRAW turns the uniform number in value 2 + `site` into the bit.
    """
    layers, count, sites = len(pairs), pairs.shape[1], ends.shape[1]
    size = 1 << 2 * layers
    stride, prefixes = size + 1, (size >> 2) + 1
    for group in range(len(out)):
        _take(varying, group, len(varying), varying.shape[1], links)
        # Each site's weight of every path up to the last layer but one, after an entry of 1.
        for site in range(sites):
            start = site * prefixes
            for layer in range(layers - 1):
                for path in range((1 << 2 * layer) - 1, -1, -1):
                    link = 4 * site
                    if layer:
                        link = 4 * sites + 16 * ((layer - 1) * sites + site) + 4 * (path & 3)
                    _extend(paths, start + 1 + 4 * path, start + (layer > 0) + path, links, link)
        for setting in range(len(ends)):
            place = (group * len(ends) + setting) * out.shape[2]
            for step in range(len(steps)):
                kind, site, letter = steps[step, 0], steps[step, 3], steps[step, 4]
                to, origin = steps[step, 1] * stride, steps[step, 2] * stride
                bond = bonds[steps[step, 5], int(kind == CLOSE)]
                cos, sin = bond.real, bond.imag
                start, last = site * prefixes + 1, 4 * sites + 16 * ((layers - 2) * sites + site)
                end = (setting * sites + site) * 4 + letter
                if kind == ADVANCE:
                    needed = count if letter else diagonal_pairs
                    for pair in range(needed):
                        here, there = pairs[1, pair, 0], pairs[1, pair, 1]
                        path, link = start + (here >> 2), last + (here & 3)
                        _weigh(slots, to, origin, here, there, paths, path, links, link, cos, sin)
                    for digit in range(2, layers):
                        for pair in range(needed):
                            here, there = pairs[digit, pair, 0], pairs[digit, pair, 1]
                            _cross(slots, to, here, there, 1 << 2 * digit, cos, sin)
                elif kind == CLOSE and not letter:
                    for pair in range(count):
                        here, there = pairs[0, pair, 0], pairs[0, pair, 1]
                        _close_identity(slots, to, origin, here, there, cos, sin)
                elif kind == CLOSE:
                    for pair in range(count):
                        here, there = pairs[0, pair, 0], pairs[0, pair, 1]
                        _close(slots, to, origin, here, there, ends, end, cos, sin)
                elif kind == STOP:
                    _fold(folded, links, last, ends, end)
                    for pair in range(count):
                        here, there = pairs[0, pair, 0], pairs[0, pair, 1]
                        path = start + (here >> 2)
                        _stop(slots, to, origin, here, there, paths, path, folded, letter == 0)
                elif kind == JOIN and letter:
                    _join(out, place + steps[step, 1], slots, origin, site * stride, size)
                elif kind == JOIN:
                    _join_diagonal(out, place + steps[step, 1], slots, origin, site * stride, size)
                elif kind == JOIN_ALL:
                    _join_all(out, place, slots, steps[step, 2], site, size)
                else:
                    for lane in range(LANES):
                        zero, one = out[group, setting, 0, lane], out[group, setting, 1, lane]
                        bit = out[group, setting, 2 + site, lane] * (zero + one) < one
                        out[group, setting, 2 + site, lane] = bit
                        out[group, setting, 0, lane] = 0 if bit else 1 / zero
                        out[group, setting, 1, lane] = 1 / one if bit else 0
                    _mix(slots, to, origin, size, out, place)
