"""The rivals on the Santa Fe laser, and the cost of a long series.

    python benchmarks/series.py laser
    python benchmarks/series.py length [--steps 100000 1000000]

`laser` gives each rival's test NMSE on 2,000, 500 and 500 steps, at a width of 100. `length` fits
an echo state network and an autoregression to most of a series, each in a fresh process.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

from sklearn.kernel_approximation import RBFSampler

from qrcaudit import run_study
from qrcaudit.core.plan import Task
from qrcaudit.data.folds import FoldMaker
from qrcaudit.run.worker import Job, run_job
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

RIVALS = ("persistence", "linear", "boosted-trees", "nvar", "esn", "large-nvar", "kernel-ridge")


def laser() -> None:
    study = {
        "replicates": 3,
        "data": {"datasets": ["santa-fe"], "train": 2000, "validation": 500, "test": 500},
        "quantum": {"model": RBFSampler(n_components=100)},  # it only sets the width
        "baselines": {name: {} for name in RIVALS},
        "audit": {"appeal": False},
    }
    with tempfile.TemporaryDirectory() as folder:
        for score in run_study(study, folder, jobs=1).scores:
            if score.metric == "mse" and score.model in RIVALS:
                print(f"{score.model:<16}{median(score.replicates):.2g}")


def cost(steps: int) -> tuple[float, float]:
    """Processor seconds, and the peak memory in MB."""
    sizes = {"train": steps * 3 // 4, "validation": 2000, "test": steps // 4}
    study = {
        "replicates": 1,
        "data": {"datasets": ["narma10"], **sizes},
        "budget": {"trials": 1},
        "quantum": {"params": {"qubits": 13}},
        "baselines": {"esn": {}, "linear": {"params": {"lags": 32}}},
    }
    start = time.process_time()
    plan, work = make_plan(load_study(study))
    tasks: tuple[Task, ...] = tuple(work.tasks[arm.keys[0]] for arm in plan.cells[0].baselines)
    fold, _ = FoldMaker(*work.datasets.values()).make(tasks[0].fold)
    if failures := run_job(Job(fold, tasks, work.code)).failures:
        raise SystemExit(str(failures))
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["laser", "length"])
    parser.add_argument("--steps", type=int, nargs="+", default=[100_000, 1_000_000])
    options = parser.parse_args()
    if options.what == "laser":
        return laser()
    for steps in options.steps:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, memory = pool.submit(cost, steps).result()
        print(f"{steps:>10,} steps: {seconds:6.1f} s, {memory:5.0f} MB")
    return None


if __name__ == "__main__":
    main()
