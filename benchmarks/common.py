"""Timing that the benchmarks share."""

import os
import platform
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import numpy as np

_SLOW_ROW_SECONDS = 3.0  # a general simulator's set-up is nothing beside such a row
Run = Callable[[int], np.ndarray]  # computes the features of this many rows, set-up included


def without_blas_overrides() -> None:
    """Start again without the settings that keep OpenBLAS from its best kernels."""
    overrides = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    if any(name in os.environ for name in overrides):
        clean = {name: value for name, value in os.environ.items() if name not in overrides}
        os.execve(sys.executable, sys.orig_argv, clean)


def load_module(path: Path) -> ModuleType:
    spec = spec_from_file_location(path.stem, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise SystemExit(f"{path} is missing.")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def processor() -> str:
    with suppress(OSError, IndexError):
        return Path("/proc/cpuinfo").read_text().split("model name")[1].split("\n")[0].strip("\t :")
    return platform.processor() or platform.machine()


def best_time(run: Run, rows: int, budget: float) -> tuple[float, np.ndarray]:
    """The quickest of as many runs as start within the budget, and the features."""
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.perf_counter()
        features = run(rows)
        times.append(time.perf_counter() - start)
    return min(times), features


@dataclass
class Timing:
    """The time for a batch. A slow method's is extrapolated from one row and a smaller batch."""

    run: Run
    batch: int
    rows: int
    first: float
    elapsed: float
    features: np.ndarray

    @classmethod
    def take(cls, run: Run, batch: int, budget: float, heavy_setup: bool = True) -> "Timing":
        """The batch grows until its rows outweigh both the budget and the set-up."""
        first, features = best_time(run, 1, budget / 4)
        timing = cls(run, batch, 1, first, first, features)
        if first > _SLOW_ROW_SECONDS and not heavy_setup:
            return timing
        rows = 2
        while True:
            timing.rows, (timing.elapsed, timing.features) = rows, best_time(run, rows, 0)
            spent, enough = timing.elapsed - first, max(budget, 0.7 * first)
            if rows == batch or spent >= enough:
                return timing
            rows = min(batch, int(rows * (1 + enough / max(spent, enough / 30))))

    def repeat(self, budget: float) -> None:
        """Keep the best, since other work on the machine only ever adds time."""
        self.elapsed = min(self.elapsed, best_time(self.run, self.rows, budget)[0])
        if self.rows < self.batch:
            self.first = min(self.first, best_time(self.run, 1, budget / 4)[0])

    @property
    def microseconds(self) -> float:
        """For each row of the whole batch."""
        if self.rows == 1:
            return 1e6 * self.first
        growth = (self.batch - 1) / (self.rows - 1)
        return 1e6 * (self.first + (self.elapsed - self.first) * growth) / self.batch
