"""Whole commands: time and memory of studies, against their estimates and against their size.

    python benchmarks/studies.py run default quera-mnist my-study.toml [--keep FOLDER] [--cold]
    python benchmarks/studies.py growth     ten times the rows, the cells or the replicates
    python benchmarks/studies.py audit      1,000 cells of 16 replicates and 10,000 test rows

The last two need MNIST, and `audit` 6 GB of disk.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from qrcaudit.core.machine import show_bytes
from qrcaudit.run.coordinator import local_workers
from qrcaudit.store.store import Store
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

STUDY = """
replicates = {replicates}
[data]
datasets = ["mnist"]
train = {rows}
validation = {quarter}
test = {test}
[budget]
trials = {trials}
[quantum]
diagnostics = false
grid = {{ time = {times} }}
[baselines]
linear = {{}}
non-entangling = {{}}
esn = {{}}
random-features = {{}}
"""


@dataclass
class Usage:
    seconds: float = 0.0
    total: int = 0  # peak resident bytes of all processes together
    worker: int = 0  # and of the largest worker

    def __str__(self) -> str:
        worker = f", {show_bytes(self.worker)} a worker" if self.worker else ""
        return f"{self.seconds:.1f} s, {show_bytes(self.total)} in all{worker}"


def measure(*arguments: object, **environment: str) -> Usage:
    command = [sys.executable, "-m", "qrcaudit", *map(str, arguments)]
    usage, start = Usage(), time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    while process.poll() is None:
        with suppress(psutil.Error):
            workers = [child.memory_info().rss for child in process.children(recursive=True)]
            usage.total = max(usage.total, process.memory_info().rss + sum(workers))
            usage.worker = max([usage.worker, *workers])
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} exited with code {process.returncode}")
    return replace(usage, seconds=time.perf_counter() - start)


def run(studies: list[str], folder: Path, cold: bool) -> None:
    for study in studies:
        plan, work = make_plan(load_study(study))
        tasks, seconds = len(work.tasks), work.seconds(plan, local_workers(work, None))
        memory = max(estimate.memory for estimate in work.estimates.values())
        del work
        with tempfile.TemporaryDirectory() as cache:
            environment = {"NUMBA_CACHE_DIR": cache} if cold else {}
            usage = measure("run", study, "--out", folder / Path(study).stem, **environment)
        estimate = f"{seconds:.0f} s and {show_bytes(memory)} a worker"
        print(f"{study}: {tasks:,} tasks, {usage}; estimate {estimate}", flush=True)


def write_study(path: Path, rows: int, cells: int, replicates: int, test: int, trials: int) -> Path:
    times = [round(0.2 + 0.002 * index, 3) for index in range(cells)]
    sizes = {"rows": rows, "quarter": rows // 4, "test": test, "replicates": replicates}
    path.write_text(STUDY.format(**sizes, times=times, trials=trials))
    return path


def growth(folder: Path) -> None:
    sizes = {
        "base": (1000, 10, 8),
        "10x rows": (10_000, 10, 8),
        "10x cells": (1000, 100, 8),
        "10x replicates": (1000, 10, 80),
    }
    for index, (name, (rows, cells, replicates)) in enumerate(sizes.items()):
        study = write_study(folder / f"{index}.toml", rows, cells, replicates, rows, trials=8)
        print(f"{name}: {measure('run', study, '--out', folder / str(index))}", flush=True)


def audit(folder: Path) -> None:
    """One cell is really fitted. Its outcomes are then stored again under each cell's names."""
    small, large = (write_study(folder / f"{n}.toml", 1000, n, 16, 10_000, 2) for n in (1, 1000))
    measure("run", small, "--out", folder / "run")
    plan, work = make_plan(load_study(large))
    with Store.write(folder / "run") as store:
        store.begin(plan, work.answer_keys, store.versions()[-1].environment)
        names = ("predictions", "probabilities", "gate_train", "gate_validation")
        originals = []
        for key in plan.cells[0].candidate.keys:
            outcome, arrays = store.outcome(key), {name: store.array(key, name) for name in names}
            originals.append(replace(outcome, fit=replace(outcome.fit, arrays=arrays)))
        for cell in plan.cells[1:]:
            pairs = zip(originals, cell.candidate.keys, strict=True)
            store.add({}, [replace(outcome, key=key) for outcome, key in pairs], {})
    print(f"audit of 1,000 cells: {measure('audit', folder / 'run', '--json')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["run", "growth", "audit"])
    parser.add_argument("studies", nargs="*", default=["default"])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the runs")
    parser.add_argument("--cold", action="store_true", help="compile the kernels afresh")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if arguments.what == "run":
            run(arguments.studies, folder, arguments.cold)
        else:
            {"growth": growth, "audit": audit}[arguments.what](folder)


if __name__ == "__main__":
    main()
