"""The reservoir with memory against its peers: python benchmarks/driven.py [--skip aer textbook]

The table gives microseconds of processor time a step, on one thread, for a series of 5,000 steps
with the set-up included. A slow method's time is extrapolated from one step and a short series.
The methods take turns, and each keeps its best round. Compiling is not timed.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
from common import processor, without_blas_overrides
from peers import driven as peers
from threadpoolctl import threadpool_limits

from qrcaudit import DrivenIsingReservoir

STEPS = 5000
PEERS = {"aer": peers.aer, "textbook": peers.textbook, "expert": peers.expert}
TARGETS = {  # times the expert's speed
    **{"analog-5": 2.0, "analog-7": 1.25, "analog-9": 1.25},
    **{"digital-6": 4.0, "digital-8": 6.0, "digital-10": 6.0},
}
LARGE = ("digital-12", "analog-12", "million")
_AMPLE_SECONDS = 2.5
Method = Callable[[np.ndarray], np.ndarray]


def workload(name: str) -> peers.System:
    """Analog: all pairs, exact evolution, ten nodes. Digital: a noisy ring of four layers."""
    kind, qubits = name.split("-")[0], int(name.split("-")[1])
    rng = np.random.default_rng(qubits)
    fields, upper = rng.uniform(0.5, 1.5, qubits), np.zeros((qubits, qubits))
    if kind == "analog":
        upper[np.triu_indices(qubits, 1)] = rng.uniform(-0.5, 0.5, qubits * (qubits - 1) // 2)
        return peers.System(upper + upper.T, fields, time=4.0, nodes=10)
    upper[np.arange(qubits) - 1, np.arange(qubits)] = rng.uniform(0.5, 1.5, qubits)
    return peers.System(upper + upper.T, fields, time=1.0, nodes=1, depth=4, noise=0.01)


def ours(system: peers.System, angles: np.ndarray) -> np.ndarray:
    return DrivenIsingReservoir(**asdict(system)).fit_transform(angles[:, None])


def series(steps: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).uniform(0, np.pi, steps)


@dataclass
class Stopwatch:
    """One method's best times for one step and for `steps` of them."""

    method: Method
    steps: int = 2
    one: float = np.inf
    many: float = np.inf

    def _time(self, steps: int) -> float:
        start = time.process_time()
        self.features = self.method(series(steps))
        return time.process_time() - start

    def grow(self, seconds: float) -> None:
        """Lengthen the series until its steps outweigh both the budget and the set-up."""
        self.one = self._time(1)
        enough = max(seconds, 1.5 * self.one)
        while True:
            self.many = self._time(self.steps)
            spent = self.many - self.one
            if self.steps == STEPS or spent > min(0.6 * enough, _AMPLE_SECONDS):
                return
            self.steps = min(STEPS, int(1 + self.steps * enough / max(spent, enough / 16)))

    def repeat(self, seconds: float) -> None:
        for _ in range(1 + int(seconds / (self.one + self.many))):
            self.one = min(self.one, self._time(1))
            self.many = min(self.many, self._time(self.steps))

    @property
    def microseconds(self) -> float:
        return 1e6 * (self.one + (self.many - self.one) * (STEPS - 1) / (self.steps - 1)) / STEPS


def compare(name: str, methods: dict[str, Callable], seconds: float, rounds: int) -> str:
    watches = {key: Stopwatch(partial(method, workload(name))) for key, method in methods.items()}
    for watch in watches.values():
        watch.grow(seconds)
    for _ in range(rounds - 1):
        for key, watch in watches.items():
            if key in ("ours", "expert") or watch.many < 3 * seconds:
                watch.repeat(seconds)
    truth, deviation = watches["ours"].features, 0.0
    for watch in watches.values():
        shared = min(len(truth), watch.steps)
        deviation = max(deviation, np.abs(watch.features[:shared] - truth[:shared]).max())
    if deviation > 1e-10:
        raise SystemExit(f"{name}: the methods differ by {deviation:.0e}.")
    times = {key: watch.microseconds for key, watch in watches.items()}
    cells = [name, *(f"{each:,.{int(each < 100)}f}" for each in times.values())]
    ratio = times["expert"] / times["ours"]
    return row([*cells, f"{ratio:.2f}", f"{TARGETS[name]:g}", f"{deviation:.0e}"])


def row(cells: list[str]) -> str:
    return "".join(f"{cell:>12}" for cell in cells)


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def million() -> str:
    reservoir = DrivenIsingReservoir(**asdict(workload("analog-5"))).fit([[0.0]])
    start, state, peaks = time.process_time(), None, []
    for chunk in range(100):
        state = reservoir.run(series(10_000, chunk)[:, None], state)[1]
        peaks.append(peak_megabytes())
    return (
        f"{state.step:,} steps of 5 qubits: {time.process_time() - start:.1f} s. Peak memory is "
        f"{peaks[1]:.0f} MB after 20,000 steps and {peaks[-1]:.0f} MB at the end."
    )


def large(name: str) -> str:
    reservoir = DrivenIsingReservoir(**asdict(workload(name))).fit([[0.0]])
    marks, state = [time.process_time()], None
    for angle in series(2):
        state = reservoir.run([[angle]], state)[1]
        marks.append(time.process_time())
    first, second = np.diff(marks)
    return (
        f"{name} on {reservoir.engine_}: {first:.2f} s for the set-up and the first step, then "
        f"{second:.2f} s a step. Peak memory is {peak_megabytes():,.0f} MB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cases",
        nargs="+",
        choices=[*TARGETS, *LARGE],
        default=[*TARGETS, "million", "digital-12"],
        help="all by default, except analog-12, which takes minutes and 5 GB",
    )
    parser.add_argument("--skip", nargs="+", choices=["aer", "textbook"], default=[])
    parser.add_argument("--seconds", type=float, default=0.5, help="of one timing")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    methods = {**{key: PEERS[key] for key in PEERS if key not in options.skip}, "ours": ours}
    print(f"{processor()}, one thread. Microseconds a step in a series of {STEPS:,}.")
    print(row(["", *methods, "expert/ours", "target", "deviation"]))
    with threadpool_limits(1):
        for method in methods.values():  # imports and compiling
            for name in ("analog-5", "digital-6"):
                method(workload(name), series(2))
        # Peak memory never falls, so the flat series goes first.
        notes = [million()] if "million" in options.cases else []
        for name in options.cases:
            if name in TARGETS:
                print(compare(name, methods, options.seconds, options.rounds), flush=True)
            elif name != "million":
                notes.append(large(name))
    print(*notes, sep="\n")


if __name__ == "__main__":
    without_blas_overrides()
    main()
