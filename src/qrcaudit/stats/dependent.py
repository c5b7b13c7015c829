"""The rule of `bounds` for test rows that are consecutive steps.

T is the correlation time of the differences, and at least the horizon. On one recorded series,
the row and residual mean squares come from the slowest min(12, N / 5T) cosines of the rows, which
are nearly independent. Where each replicate draws its own series, the spread of the replicates
already holds the rows' error. A series shorter than 25 T gives no bounds.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import fft

from qrcaudit.core.fitting import Array
from qrcaudit.core.plan import Dependence
from qrcaudit.stats.bounds import Contrast, row_freedom, worst_runs


def correlation_time(series: Array) -> float:
    """Steps for each independent one, by Geyer's initial monotone sequence.

    Several series, one in each row, share one autocovariance.
    """
    centred = np.atleast_2d(series - series.mean(axis=-1, keepdims=True))
    steps = centred.shape[1]
    padded = fft.next_fast_len(2 * steps, real=True)
    power = sum(np.abs(fft.rfft(each, padded)) ** 2 for each in centred)
    covariance = fft.irfft(power, padded)
    if steps < 2 or covariance[0] <= 0:
        return 1.0
    pairs = covariance[: steps // 2 * 2].reshape(-1, 2).sum(axis=1)
    total = np.minimum.accumulate(pairs).clip(min=0).sum()
    return max(float(2 * total / covariance[0] - 1), 1.0)


def over_steps(plain: Contrast, differences: Array, dependence: Dependence) -> Contrast:
    """The contrast of these differences, from `plain`, which takes their rows as independent."""
    replicates, steps = differences.shape
    centred = differences - plain.by_replicate[:, None]
    by_step = centred.mean(axis=0)
    time = max(correlation_time(centred if dependence.fresh else by_step), dependence.horizon)
    reach = (plain.reach[0] * time,) * 2 if plain.bounded else worst_runs(by_step, time)
    result = replace(plain, reach=reach, correlation_time=time)
    if dependence.fresh:
        return replace(result, ms_img=0.0, ms_res=time * float(centred.var()))
    if replicates < 2 or result.rows_needed:  # no bounds, but the planner needs a guess
        return replace(result, ms_img=time * plain.ms_img, ms_res=time * plain.ms_res)
    count = row_freedom(steps, time)
    slowest = np.stack([fft.dct(each, norm="ortho")[1 : count + 1].copy() for each in centred])
    return replace(
        result,
        ms_img=replicates * math.fsum(slowest.mean(axis=0) ** 2) / count,
        ms_res=float(slowest.var(axis=0, ddof=1).mean()),
    )
