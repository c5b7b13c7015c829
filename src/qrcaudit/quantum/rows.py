"""A transform's rows in blocks, over threads.

Blocks never depend on the number of threads, and BLAS keeps to one thread inside them, so every
number of threads gives the same bits. Working memory is that of one block a thread.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from qrcaudit.core import machine
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array

_BLOCK_BYTES = 1 << 23
SURELY_FITS = 1 << 27


def block_rows(row_seconds: float, row_bytes: float) -> int:
    """A power of two: enough to hide a block's overhead and to feed GEMM, few enough to share."""
    seconds = max(row_seconds, 1e-9)
    rows = min(max(1e-3 / seconds, 256), max(0.2 / seconds, 8), _BLOCK_BYTES / row_bytes, 2048)
    return 1 << max(int(rows).bit_length() - 1, 0)


def thread_count(n_jobs: Any) -> int:
    """None is every core that OMP_NUM_THREADS allows. -1 is every core, -2 all but one."""
    if n_jobs is None:
        return _default_threads(os.environ.get("OMP_NUM_THREADS"))
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, -1 or None, not {n_jobs!r}.")
    return int(n_jobs) if int(n_jobs) > 0 else max(machine.cores() + 1 + int(n_jobs), 1)


def map_rows(
    fill: Callable[[slice, Array], None],
    shape: tuple[int, int],
    block: int,
    n_jobs: Any,
    memory: float = 0.0,
) -> Array:
    """Features of this shape, from `fill(rows, their part of the result)` on each block.

    `memory` is what a thread needs. Fewer threads run if they would not fit together.
    """
    threads, result_bytes = thread_count(n_jobs), 8 * shape[0] * shape[1]
    if result_bytes + threads * memory > SURELY_FITS:
        total = machine.memory_bytes()
        if result_bytes > total:
            raise InputError(
                f"{shape[0]:,} rows of {shape[1]:,} features need "
                f"{machine.show_bytes(result_bytes)}, and this machine has "
                f"{machine.show_bytes(total)}. Transform {total // (16 * shape[1]):,} rows at once."
            )
        threads = min(threads, int(0.8 * (total - result_bytes) / max(memory, 1)))
    result = np.empty(shape)
    blocks = [slice(start, start + block) for start in range(0, shape[0], block)]
    with _libraries().limit(limits=1, user_api="blas"):
        if threads < 2 or len(blocks) < 2:
            for rows in blocks:
                fill(rows, result[rows])
        else:
            with ThreadPoolExecutor(threads) as pool:
                # On an error or an interrupt, `map` cancels the blocks that have not begun.
                list(pool.map(lambda rows: fill(rows, result[rows]), blocks))
    return result


@cache
def _default_threads(_setting: str | None) -> int:
    """Counting cores reads files, so it is done once for each value of OMP_NUM_THREADS."""
    return machine.default_threads()


@cache
def _libraries() -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, so it is done once."""
    return ThreadpoolController()
