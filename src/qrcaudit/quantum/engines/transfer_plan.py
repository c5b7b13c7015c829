"""The steps that contract a chain, for given Pauli strings or measurement bases.

An environment is named by its side, by the letters on its sites counted from that end, and by
whether it has crossed the next bond. Strings share every environment that they have in common.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.engines.transfer_kernel import ADVANCE, CLOSE, JOIN, NO_BOND

_LEFT, _RIGHT = 0, 1
Step = tuple[int, int, int, int, int, int]


@dataclass(frozen=True)
class Plan:
    steps: Array  # as `run_steps` takes them
    slots: int


@lru_cache(maxsize=256)
def plan_strings(strings: tuple[bytes, ...]) -> Plan:
    """Each string is cut inside its support, as near to the middle as possible."""
    sites = len(strings[0])
    middle = sites // 2
    steps: list[Step] = []
    known: dict[tuple[int, int, bytes, bool], int] = {}

    def add(kind: int, side: int, letters: bytes, crossed: bool, origin: int) -> int:
        site, bond = _position(side, len(letters) - (kind == CLOSE), sites, crossed)
        letter = letters[-1] if kind == CLOSE else 0
        known[kind, side, letters, crossed] = len(known) + 1
        steps.append((kind, len(known), origin, site, letter, bond))
        return len(known)

    def environment(side: int, letters: bytes, crossed: bool) -> int:
        have = len(letters)
        while have and (CLOSE, side, letters[:have], crossed or have < len(letters)) not in known:
            have -= 1
        value = known.get((CLOSE, side, letters[:have], crossed or have < len(letters)), 0)
        for length in range(have, len(letters)):
            onward = crossed or length + 1 < len(letters)
            key = (ADVANCE, side, letters[:length], onward)
            value = known.get(key) or add(*key, value)
            value = add(CLOSE, side, letters[: length + 1], onward, value)
        return value

    # In this order an environment's uses lie close together, so few are alive at once.
    spans = [(sites - len(s.lstrip(b"\0")), len(s.rstrip(b"\0")) - 1) for s in strings]
    for place in sorted(range(len(spans)), key=lambda k: spans[k][spans[k][0] >= middle]):
        (first, last), string = spans[place], strings[place]
        from_right = middle <= first <= last
        cut = first + 1 if from_right else max(0, min(last, middle))
        left = environment(_LEFT, string[:cut], not from_right)
        right = environment(_RIGHT, string[cut:][::-1], from_right)
        steps.append((JOIN, place, left, right, 0, 0))
    return _reusing_slots(steps)


@lru_cache(maxsize=256)
def plan_outcomes(sites: int, halves: tuple[int, int]) -> Plan:
    """Each half's environment for each of its outcomes, whose bit is the site's letter.

    The left ones start at slot 1, and the right ones `halves[0]` slots later, in outcome order.
    """
    steps: list[Step] = []
    for side, length in (_LEFT, sites // 2), (_RIGHT, sites - sites // 2):
        start = 1 + side * halves[0]
        live = [start]
        for done in range(length):
            site, bond = _position(side, done, sites, side == _LEFT or done + 1 < length)
            gap = 1 << (length - 1 - done if side == _LEFT else done)
            for slot in live:
                steps.append((ADVANCE, slot, slot if done else 0, site, 0, bond))
                steps.append((CLOSE, slot + gap, slot, site, 1, bond))
                steps.append((CLOSE, slot, slot, site, 0, bond))
            live += [slot + gap for slot in live]
    return Plan(np.array(steps), 1 + sum(halves))


def _position(side: int, done: int, sites: int, crossed: bool) -> tuple[int, int]:
    """The next site after `done` from one end, and the bond that follows it."""
    site = done if side == _LEFT else sites - 1 - done
    return site, site - side if crossed else NO_BOND


def _reusing_slots(steps: list[Step]) -> Plan:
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
    return Plan(np.array(placed), count)
