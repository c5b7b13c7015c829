"""How many tasks a second one coordinator can hand out and store, and in how much memory.

    python benchmarks/coordinator.py [--tasks 10000 100000] [--folder DIR]

Included, all real: planning, folds, batching, pickling, the transport (a worker process, or a Dask
scheduler and worker on loopback), and the store with its commits. Not included: the fitting, which
is replaced by one real result that is copied for each task; start-up; the audit and the report.

"Packed" jobs are batched by the real estimate. "Single" jobs hold one task, as they do when tasks
last a second or more: that case limits a cluster, and is measured on at most 500 tasks. With only
one or two worker processes, the rates include waiting for them, so they are lower bounds.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

REPLICATES = 100
SINGLE_TASKS = 500

# The study's model. Importing it in a worker process is what replaces the fitting there.
MODEL = """\
from sklearn.base import BaseEstimator, TransformerMixin

from qrcaudit.run import worker

fits, tune = [], worker._tune


def tune_once(task, job):
    if not fits:
        fits.append(tune(task, job))
    return fits[0]


worker._tune = tune_once


class Copy(TransformerMixin, BaseEstimator):
    def __init__(self, number=0):
        self.number = number

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X
"""


def write_study(folder: Path, tasks: int) -> Path:
    """Cells of 100 replicates that share one baseline, with 8 trials and 200 test rows a task."""
    cells = max(1, math.ceil(tasks / REPLICATES) - 1)
    (folder / "copy_model.py").write_text(MODEL)
    (folder / "study.toml").write_text(
        f"replicates = {REPLICATES}\n"
        '[data]\ndatasets = ["digits"]\ncomponents = 4\ntrain = 200\nvalidation = 60\ntest = 200\n'
        f'[quantum]\nmodel = "copy_model:Copy"\ngrid = {{ number = {list(range(cells))} }}\n'
        "[baselines]\nlinear = {}\n"
    )
    return folder / "study.toml"


@contextmanager
def transport(name: str) -> Iterator[str | None]:
    """The scheduler's address. It and its worker live in another process, as on a cluster."""
    if name == "local":
        yield None
        return
    program = (
        "import sys, distributed\n"
        "with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False,\n"
        "        protocol='tcp://', host='127.0.0.1', dashboard_address=None,\n"
        "        worker_dashboard_address='127.0.0.1:0', silence_logs=50,\n"
        "        scheduler_kwargs={'dashboard_address': '127.0.0.1:0'}) as cluster:\n"
        "    print(cluster.scheduler_address, flush=True)\n"
        "    sys.stdin.read()\n"
    )
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as cluster:
        yield cluster.stdout.readline().strip()


def measure(tasks: int, route: str, jobs: str, folder: Path) -> dict[str, float]:
    from qrcaudit.run import batches
    from qrcaudit.run.coordinator import execute
    from qrcaudit.study.file.load import load_study
    from qrcaudit.study.planning import make_plan

    memory = [0]

    def watch_memory() -> None:
        while True:
            memory[0] = max(memory[0], psutil.Process().memory_info().rss)
            time.sleep(0.05)

    marks: list[tuple[int, float, float]] = []

    def mark(ended: int, total: int, share: float) -> None:
        if ended:  # the clocks start with the first result
            marks[1:] = [(ended, time.perf_counter(), time.process_time())]

    threading.Thread(target=watch_memory, daemon=True).start()
    if jobs == "single":
        batches.JOB_SECONDS = 0
    source = load_study(write_study(folder, tasks))
    start = time.perf_counter()
    plan, work = make_plan(source)
    planning = time.perf_counter() - start
    with transport(route) as address:
        execute(plan, work, folder / "run", None if address else 1, address, mark)
    done, seconds, busy = (last - first for first, last in zip(marks[0], marks[-1], strict=True))
    return {
        "tasks": len(work.tasks),
        "plan s": planning,
        "tasks/s": done / seconds,
        "CPU ms/task": 1e3 * busy / done,
        "peak MB": memory[0] / 1e6,
        "store MB": (folder / "run" / "run.sqlite").stat().st_size / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--folder", help="where to put the store")
    parser.add_argument("--case", nargs=2, metavar=("local|dask", "packed|single"))
    options = parser.parse_args()
    if options.case:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            print(json.dumps(measure(options.tasks[0], *options.case, Path(folder))))
        return
    fewest = min(options.tasks)
    cases = [(fewest, "local", "packed"), *((tasks, "dask", "packed") for tasks in options.tasks)]
    cases += [(min(SINGLE_TASKS, fewest), route, "single") for route in ("local", "dask")]
    for tasks, route, jobs in cases:
        # A process for each case, so that each has its own peak of memory.
        command = [sys.executable, __file__, "--tasks", str(tasks), "--case", route, jobs]
        command += ["--folder", options.folder] if options.folder else []
        found = json.loads(subprocess.check_output(command))
        figures = ", ".join(f"{name} {round(value, 2):,g}" for name, value in found.items())
        print(f"{route}, {jobs}: {figures}", flush=True)
    print("Workers that can be fed = tasks/s × the seconds that one of your tasks takes.")


if __name__ == "__main__":
    main()
