"""The steps that contract a chain, for given Pauli strings or measurement bases.

An environment is named by the kind of step that made it, its side, and the letters on its sites
counted from that end. Strings share every environment that they have in common.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.ising.engines.transfer_kernel import (
    ADVANCE,
    CLOSE,
    DRAW,
    JOIN,
    JOIN_ALL,
    STOP,
    TILE,
)

_LEFT, _RIGHT = 0, 1
Step = list[int]


@dataclass(frozen=True)
class TransferPlan:
    steps: Array  # as `contract` takes them
    slots: int


@lru_cache(maxsize=256)
def plan_strings(strings: tuple[bytes, ...]) -> TransferPlan:
    """Each string is cut inside its support, as near to the middle as possible."""
    sites = len(strings[0])
    middle = sites // 2
    steps: list[Step] = []
    known: dict[tuple[int, int, bytes], int] = {}

    def add(kind: int, side: int, letters: bytes, origin: int) -> int:
        site = _site(side, len(letters) - (kind != ADVANCE), sites)
        known[kind, side, letters] = len(steps) + 1
        letter = 0 if kind == ADVANCE else letters[-1]
        steps.append([kind, len(steps) + 1, origin, site, letter, site - side])
        if kind == CLOSE and letter:
            steps[origin - 1][4] = 1  # its ADVANCE now serves more than the identity
        return len(steps)

    def closed(side: int, letters: bytes) -> int:
        have = len(letters)
        while have and (CLOSE, side, letters[:have]) not in known:
            have -= 1
        value = known.get((CLOSE, side, letters[:have]), 0)
        for length in range(have, len(letters)):
            key = (ADVANCE, side, letters[:length])
            value = add(CLOSE, side, letters[: length + 1], known.get(key) or add(*key, value))
        return value

    def stopped(side: int, letters: bytes) -> int:
        key = (STOP, side, letters)
        return known.get(key) or add(*key, closed(side, letters[:-1]))

    # In this order an environment's uses lie close together, so few are alive at once.
    spans = [(sites - len(s.lstrip(b"\0")), len(s.rstrip(b"\0")) - 1) for s in strings]
    for place in sorted(range(len(spans)), key=lambda k: spans[k][spans[k][0] >= middle]):
        (first, last), string = spans[place], strings[place]
        from_right = middle <= first <= last
        cut = first + 1 if from_right else max(0, min(last, middle))
        left = (stopped if from_right else closed)(_LEFT, string[:cut])
        right = (closed if from_right else stopped)(_RIGHT, string[cut:][::-1])
        steps.append([JOIN, place, left, right, string[cut - from_right], 0])
    return _reusing_slots(steps)


@lru_cache(maxsize=32)
def plan_outcomes(sites: int) -> TransferPlan:
    """Each half's environment for each of its outcomes, whose letters are 1 + bit."""
    lefts, rights = half_slots(sites)
    steps: list[Step] = []
    for side, length in (_LEFT, sites // 2), (_RIGHT, sites - sites // 2):
        live = [1 + side * lefts]
        for done in range(length):
            site = _site(side, done, sites)
            gap = 1 << (length - 1 - done if side == _LEFT else done)
            for slot in live:
                kind, origin = STOP, slot if done else 0
                if side == _LEFT or done + 1 < length:
                    steps.append([ADVANCE, slot, origin, site, 1, site - side])
                    kind, origin = CLOSE, slot
                steps += [
                    [kind, slot + bit * gap, origin, site, 1 + bit, site - side] for bit in (1, 0)
                ]
            live += [slot + gap for slot in live]
    return TransferPlan(np.array([*steps, [JOIN_ALL, 0, lefts, rights, 0, 0]]), 1 + lefts + rights)


@lru_cache(maxsize=32)
def plan_shot(sites: int) -> TransferPlan:
    """Draw the bits from left to right, each given the earlier ones and with the rest traced out.

    An outcome's letter is 1 + bit.
    """
    work, other, rest = 1, 2, 3  # slot rest + k holds the sites beyond k
    steps: list[Step] = []
    for site in range(sites - 1, 0, -1):
        origin = work if site < sites - 1 else 0
        steps.append([STOP, rest + site - 1, origin, site, 0, 0])
        steps += [
            [ADVANCE, work, origin, site, 0, site - 1],
            [CLOSE, work, work, site, 0, site - 1],
        ]
    for site in range(sites):
        beyond = rest + site if site < sites - 1 else 0
        steps.append([ADVANCE, work, work if site else 0, site, 1, site])
        for bit, slot in (1, other), (0, work):
            steps += [[CLOSE, slot, work, site, 1 + bit, site], [JOIN, bit, slot, beyond, 0, 0]]
        steps.append([DRAW, work, other, site, 0, 0])
    return TransferPlan(np.array(steps), rest + sites)


def half_slots(sites: int) -> tuple[int, int]:
    """The numbers of outcomes of the two halves, each raised to at least one tile."""
    return max(TILE, 2 ** (sites // 2)), max(TILE, 2 ** (sites - sites // 2))


def _site(side: int, done: int, sites: int) -> int:
    """The next site after `done` from one end. The bond beyond it has the number site - side."""
    return done if side == _LEFT else sites - 1 - done


def _reusing_slots(steps: list[Step]) -> TransferPlan:
    """Give each value a slot, which is free again after the value's last use."""
    reads = [step[2 : 4 if step[0] == JOIN else 3] for step in steps]
    last_use = {value: index for index, values in enumerate(reads) for value in values}
    slot_of, count = {0: 0}, 1
    free: list[int] = []
    placed = []
    for index, (kind, to, origin, site, letter, bond) in enumerate(steps):
        free += [slot_of[value] for value in reads[index] if value and last_use[value] == index]
        if kind == JOIN:
            placed.append((kind, to, slot_of[origin], slot_of[site], letter, bond))
            continue
        if not free:
            free, count = [count], count + 1
        slot_of[to] = free.pop()
        placed.append((kind, slot_of[to], slot_of[origin], site, letter, bond))
    return TransferPlan(np.array(placed), count)
