"""Kill `qrcaudit run` at random moments, and compare the resumed run with an undisturbed one.

    python benchmarks/faults.py [--kills 50] [--seed 0] [--ctrl-c]

The kills take turns at four phases, each recognized from outside: start-up, mid-run, inside a
commit (the journal exists) and the report. A run is killed once in each, and then finished.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import psutil

COMMAND = [sys.executable, "-m", "qrcaudit"]
PHASES = ("start-up", "commit", "mid-run", "report")
STUDY = """\
replicates = 16
[data]
datasets = ["digits"]
components = 4
train = 200
validation = 60
test = 200
[budget]
trials = 2
[quantum]
diagnostics = false
[baselines]
linear = {}
random-features = {}
"""


class Run:
    def __init__(self, study: Path, out: Path) -> None:
        self.log, self.store = out.with_suffix(".log"), out / "run.sqlite"
        self.journal = out / "run.sqlite-journal"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "run", str(study), "--out", str(out), "--jobs", "1"],
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=os.name == "posix",
            )

    def progress(self) -> list[list[str]]:
        lines = self.log.read_text().splitlines()
        return [line.split()[0].split("/") for line in lines if " tasks, " in line]

    def computed(self) -> bool:
        return any(ended == total for ended, total in self.progress())

    def until(self, condition: Callable[[], object], pause: float = 0.005) -> None:
        while self.process.poll() is None and not condition():
            time.sleep(pause)

    def reach(self, phase: str, start_seconds: float, rng: random.Random) -> None:
        if phase == "start-up":  # after Python's own, which no program controls
            time.sleep(rng.uniform(0.2, 1) * start_seconds)
        elif phase == "report":
            self.until(self.computed)
            time.sleep(rng.uniform(0, 0.4) * start_seconds)
        else:
            self.until(self.progress)
            size = self.store.stat().st_size + rng.randrange(1, 150_000)
            self.until(lambda: self.store.stat().st_size > size)
            if phase == "commit":
                self.until(self.journal.exists, pause=0)
            else:
                time.sleep(rng.uniform(0, 0.05))

    def stop(self, ctrl_c: bool) -> str:
        """Returns the phase in which the signal really landed."""
        if self.process.poll() is not None:
            return "too late"
        workers = psutil.Process(self.process.pid).children() if ctrl_c else []
        if ctrl_c:
            os.killpg(self.process.pid, signal.SIGINT)
        else:
            self.process.kill()
        code = self.process.wait()
        noise = [line for line in self.log.read_text().splitlines() if " tasks, " not in line]
        if ctrl_c and not noise and self.store.with_name("report.html").exists():
            return "too late"  # the work was done, and Python was already shutting down
        if ctrl_c and (code != 130 or len(noise) != 1 or any(w.is_running() for w in workers)):
            raise SystemExit(f"Ctrl-C ended with code {code}:\n{self.log.read_text()}")
        if self.journal.exists():
            return "commit"
        return "report" if self.computed() else "mid-run" if self.progress() else "start-up"


def finished_audit(run: Run) -> bytes:
    if run.process.wait():
        raise SystemExit(f"The run failed:\n{run.log.read_text()}")
    return subprocess.check_output([*COMMAND, "audit", str(run.store.parent), "--json"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ctrl-c", action="store_true", help="interrupt instead (POSIX)")
    options = parser.parse_args()
    rng, landed, runs = random.Random(options.seed), Counter[str](), 0
    with tempfile.TemporaryDirectory() as name:
        study = Path(name, "study.toml")
        study.write_text(STUDY)
        start = time.monotonic()
        calm = Run(study, Path(name, "calm"))
        calm.until(calm.progress)
        start_seconds = time.monotonic() - start
        expected = finished_audit(calm)
        while landed.total() < options.kills:
            out = Path(name, f"run-{runs}")
            for phase in PHASES[: options.kills - landed.total()]:
                run = Run(study, out)
                run.reach(phase, start_seconds, rng)
                landed[run.stop(options.ctrl_c)] += 1
            del landed["too late"]
            if (found := finished_audit(Run(study, out))) != expected:
                changed = set(found.split(b", ")) ^ set(expected.split(b", "))
                raise SystemExit(f"Run {runs} differs from the undisturbed one in {changed}.")
            runs += 1
            print(f"{runs} resumed run(s) equal the undisturbed one: {dict(landed)}", flush=True)


if __name__ == "__main__":
    main()
