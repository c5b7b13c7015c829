"""How many replicates and test rows would settle an unresolved comparison.

The pilot's variance components give the least detectable effect of a design:

    MDE(R, N) = h(a) + sqrt(t(power, R−1)² v_rep + z(power)² v_img)
    v_rep = s_rep / R + s_res / (R N)        v_img = s_img / N
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import ndtri

from qrcaudit.stats.bounds import Contrast, half_width, t_quantile

POWER = 0.8
MOST_REPLICATES = 1024
MOST_ROWS = 10_000_000
_Z_POWER = float(ndtri(POWER))


@dataclass(frozen=True)
class SampleSize:
    replicates: int
    rows: int
    more_rows_than_available: bool
    groups: int | None = None  # that those rows must come from, where the bounds count groups


def detectable_effect(pilot: Contrast, level: float, replicates: int, rows: int) -> float:
    s_rep = max(pilot.ms_rep - pilot.ms_res, 0.0) / pilot.rows
    s_img = max(pilot.ms_img - pilot.ms_res, 0.0) / pilot.replicates
    v_rep, v_img = (s_rep + pilot.ms_res / rows) / replicates, s_img / rows
    luck = t_quantile(1 - POWER, replicates - 1) ** 2 * v_rep + _Z_POWER**2 * v_img
    return half_width(level, replicates, rows, v_rep, v_img, pilot.reach) + math.sqrt(luck)


def settle(
    pilots: Sequence[Contrast],
    alpha: float,
    margin: float,
    cells: int,
    available: int | None,
    test_rows: int | None = None,
) -> SampleSize | None:
    """The cheapest design that settles the claim if the gains stay as measured.

    A design within the `available` test rows is preferred. None means that the pilot is too
    small to say, or that the gain is too close to the margin for any practical design. Where the
    pilots count groups, `test_rows` is their number of rows, and the answer is in rows too.
    """
    replicates, rows = pilots[0].replicates, pilots[0].rows
    if replicates < 2 or rows < 2:
        return None
    ahead = all(pilot.mean > margin for pilot in pilots)
    level = alpha / (cells if ahead else cells * len(pilots))

    def enough(replicates: int, rows: int) -> bool:
        gaps = [(p.mean - margin, detectable_effect(p, level, replicates, rows)) for p in pilots]
        if ahead:
            return all(gap >= effect for gap, effect in gaps)
        return any(-gap >= effect for gap, effect in gaps)

    group_size = (test_rows or rows) / rows
    limit = MOST_ROWS if available is None else max(int(available / group_size), rows)
    counts = range(replicates, max(MOST_REPLICATES, replicates) + 1)
    designs = []
    for size in {rows, limit, *(n for n in _round_numbers() if n > rows)}:
        if enough(counts[-1], size):
            least = counts[bisect_left(counts, True, key=lambda count: enough(count, size))]
            designs.append(SampleSize(least, round(size * group_size), size > limit))
    return min(
        designs,
        key=lambda d: (d.more_rows_than_available, d.replicates * d.rows, d.rows),
        default=None,
    )


def _round_numbers() -> list[int]:
    return [int(lead * 10**power) for power in range(1, 7) for lead in (1.5, 2, 3, 5, 7, 10)]
