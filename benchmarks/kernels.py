"""The simulator against its peers: python benchmarks/kernels.py [--cases 'pure-*'] [--tools numpy]

The workload is an open chain at t = 1 with 4 layers, `z+zz` and 10,000 samples, in float64 on one
thread. Our time is that of `IsingReservoir(...).fit_transform`. Set-up is included and
compilation is not. Slow methods are extrapolated from fewer samples. The fastest peer and our
own code are then timed in turns, and each keeps its best time. "Of peak" is our floating-point
operations a second, as a share of what this core does in a loop of nothing but multiply-adds.
"""

import argparse
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from arithmetic import peak_flops, statevector_flops, transfer_flops
from common import Run, Timing, best_time, processor, without_blas_overrides
from peers import static_fermions, static_numpy, static_simulators
from peers.static import Chain, draw
from threadpoolctl import threadpool_limits

from qrcaudit import IsingReservoir, RydbergReservoir
from qrcaudit.core.machine import show_bytes
from qrcaudit.quantum.rydberg.reservoir import C6
from qrcaudit.quantum.simd.lanes import LANES

SAMPLES = 10_000
PACKAGES = {"numpy": "numpy", "qulacs": "qulacs", "aer": "qiskit_aer", "pennylane": "pennylane"}
PEERS = {
    "numpy": static_numpy.features,
    "qulacs": static_simulators.qulacs,
    "aer": static_simulators.aer,
    "pennylane": static_simulators.pennylane,
}
PROBE_TIMES = np.arange(1, 9) / 2


@dataclass(frozen=True)
class Case:
    key: str
    title: str
    target: float  # times the fastest peer
    ours: Callable[[], Any]  # makes the reservoir
    inputs: np.ndarray
    peers: dict[str, Run]
    exact: bool = True  # whether the features of all methods can be compared
    flops: int | None = None  # our kernel's floating-point operations a sample

    def run(self, rows: int) -> np.ndarray:
        return self.ours().fit_transform(self.inputs[:rows])


@dataclass
class Result:
    case: Case
    engine: str
    ours: float
    peers: dict[str, float] = field(default_factory=dict)
    deviation: float = 0.0
    peak: float = 0.0  # the core's floating-point operations a second, measured in the same turns

    @property
    def ratio(self) -> float:
        return min(self.peers.values()) / self.ours


class Workloads:
    """The table's cases, each with its peers."""

    def __init__(self, tools: list[str]) -> None:
        self._tools = [tool for tool in tools if find_spec(PACKAGES[tool])]
        for tool in sorted(set(tools) - set(self._tools)):
            print(f"{tool} is not installed, so it is left out.")
        if not self._tools:
            raise SystemExit("None of these peers is installed. Add numpy to --tools.")

    def cases(self) -> Iterator[Case]:
        for n in (8, 10, 12, 14):
            title = f"Noiseless, statevector, {n} qubits"
            yield self._chain(f"pure-{n}", title, 6 if n == 8 else 10, n, engine="statevector")
        yield self._chain("auto-14", "Noiseless chain, auto, 14 qubits", 50, 14)
        yield self._chain("shots-8", "1,024 shots, 8 qubits", 3, 8, shots=1024)
        for n in (8, 10):
            yield self._chain(f"noise-{n}", f"η = 0.01, {n} qubits", 3, n, noise=0.01)
        title = "η = 0.01, 1,024 shots, 8 qubits"
        yield self._chain("noise-shots-8", title, 30, 8, noise=0.01, shots=1024)
        yield self._rydberg()
        yield self._long_chain()
        yield self._two_threads()

    def import_tools(self) -> None:
        J, h, angles = draw(2, 1)
        for tool in self._tools:
            PEERS[tool](Chain(J, h), angles)

    def _chain(self, key: str, title: str, target: float, n: int, **params: Any) -> Case:
        J, h, angles = draw(n, SAMPLES)
        chain = Chain(J, h, noise=params.get("noise", 0.0), shots=params.get("shots"))

        def peer(tool: str, rows: int) -> np.ndarray:
            return PEERS[tool](chain, angles[:rows])

        peers: dict[str, Run] = {tool: partial(peer, tool) for tool in self._tools}
        ours = partial(IsingReservoir, J, h, n_jobs=1, random_state=0, **params)
        flops = None
        if "engine" in params:
            flops = statevector_flops(n, chain.depth)
        elif chain.noise and not chain.shots and n <= 2 * chain.depth + 1:  # no string factorizes
            flops = transfer_flops(n, chain.depth)
        return Case(key, title, target, ours, angles, peers, chain.shots is None, flops)

    def _long_chain(self) -> Case:
        J, h, angles = draw(32, SAMPLES)
        peers = {"free fermions": lambda rows: static_fermions.features(Chain(J, h), angles[:rows])}
        ours = partial(IsingReservoir, J, h, n_jobs=1)
        return Case("chain-32", "Chain of 32 qubits", 300, ours, angles, peers)

    def _two_threads(self) -> Case:
        J, h, angles = draw(12, SAMPLES)
        ours = partial(IsingReservoir, J, h, engine="statevector", n_jobs=2)
        peers = {"one thread": lambda rows: ours(n_jobs=1).fit_transform(angles[:rows])}
        return Case("threads", "Two threads, 12 qubits", 1.7, ours, angles, peers)

    def _rydberg(self) -> Case:
        # About the spread of MNIST's first eight PCA scores, with the largest scaled to 6 rad/µs.
        spread = np.linspace(1.5, 0.8, 8)
        detunings = np.random.default_rng(0).normal(0, spread, (SAMPLES, 8)).clip(-6, 6)
        ours = partial(RydbergReservoir, spacing=10.0, rabi=2 * np.pi, times=PROBE_TIMES, n_jobs=1)
        peers = {"diagonalization": lambda rows: diagonalize_each(detunings[:rows])}
        return Case("rydberg", "Rydberg, 8 atoms, 8 probe times", 5, ours, detunings, peers)


def diagonalize_each(detunings: np.ndarray) -> np.ndarray:
    """The Rydberg features in NumPy, with one diagonalization a sample for all times."""
    n = detunings.shape[1]
    index, pairs = np.arange(1 << n), list(combinations(range(n), 2))
    excited = index[:, None] >> np.arange(n)[::-1] & 1
    z = 1.0 - 2 * excited
    signs = np.column_stack([z, *(z[:, i] * z[:, j] for i, j in pairs)])
    energies = sum(C6 / (10.0 * (j - i)) ** 6 * excited[:, i] * excited[:, j] for i, j in pairs)
    hamiltonian = np.zeros((1 << n, 1 << n))
    for bit in range(n):
        hamiltonian[index, index ^ 1 << bit] = np.pi
    features = []
    for row in detunings:
        hamiltonian[index, index] = energies - excited @ row
        values, vectors = np.linalg.eigh(hamiltonian)
        phases = np.outer(PROBE_TIMES, values)
        real, imaginary = (np.stack([np.cos(phases), np.sin(phases)]) * vectors[0]) @ vectors.T
        features.append(((real**2 + imaginary**2) @ signs).ravel())
    return np.array(features)


def measure(case: Case, budget: float) -> Result:
    case.run(1)  # compiles
    ours, peers = Timing.take(case.run, SAMPLES, 8 * budget), {}
    for name, run in case.peers.items():
        share = 8 if name == "one thread" else 1
        peers[name] = Timing.take(run, SAMPLES, share * budget, heavy_setup=name == "numpy")
    fastest, peak = min(peers.values(), key=lambda timing: timing.microseconds), 0.0
    for _ in range(3):
        ours.repeat(budget)
        fastest.repeat(budget)
        if case.flops:
            peak = max(peak, peak_flops(budget / 4))
    result = Result(case, case.ours().fit(case.inputs).engine_, ours.microseconds, peak=peak)
    for name, timing in peers.items():
        result.peers[name] = timing.microseconds
        rows = min(timing.rows, ours.rows)
        gap = np.abs(timing.features[:rows] - ours.features[:rows]).max()
        result.deviation = max(result.deviation, gap)
    return result


def show(microseconds: float) -> str:
    return f"{microseconds:,.0f}" if microseconds >= 99.5 else f"{microseconds:#.3g}"


def table_row(result: Result) -> str:
    case, others = result.case, dict(result.peers)
    tools = [show(others.pop(tool)) if tool in others else "" for tool in PACKAGES]
    met = result.ratio >= case.target
    arithmetic = ["", ""]
    if case.flops:
        share = 1e6 * case.flops / result.ours / result.peak
        arithmetic = [f"{case.flops:,}", f"{share:.0%} of {result.peak / 1e9:.0f} GFLOP/s"]
    cells = [
        *(case.title, result.engine, show(result.ours), *tools),
        ", ".join(f"{name} {show(value)}" for name, value in others.items()),
        *(f"{result.ratio:,.1f}×", f"{case.target:g}× {'met' if met else 'MISSED'}"),
        f"{result.deviation:.0e}".replace("0e+00", "0") if case.exact else "sampled",
        *arithmetic,
    ]
    return "| " + " | ".join(cells) + " |"


def peak_bytes(run: Run, rows: int) -> int:
    """The most that is allocated at once, beyond the features themselves."""
    tracemalloc.start()
    features = run(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - features.nbytes


def scale_row(title: str, qubits: int, rows: int, budget: float, **params: Any) -> str:
    """One size of job. Its set-up is in its time."""
    angles = np.random.default_rng(0).uniform(0, np.pi, (rows, qubits))
    reservoir = IsingReservoir(n_jobs=1, random_state=0, **params)

    def run(count: int) -> np.ndarray:
        return reservoir.fit_transform(angles[:count])

    memory = peak_bytes(run, rows)  # it also compiles
    seconds = best_time(run, rows, 4 * budget)[0]
    cells = (f"{rows:,}", f"{seconds:.3g}", show(1e6 * seconds / rows), show_bytes(memory))
    return f"| {title} | {reservoir.engine_} | " + " | ".join(cells) + " |"


SCALES: dict[str, tuple[str, int, int, dict[str, Any]]] = {
    "all-to-all-20": ("20 qubits, all-to-all", 20, 64, {"couplings": "all-to-all"}),
    "noise-12": ("12 qubits, η = 0.01", 12, SAMPLES, {"noise": 0.01}),
    "chain-100": ("Chain of 100 qubits", 100, 1000, {}),
    "samples-1": ("Ring of 10 qubits", 10, SAMPLES, {"couplings": "ring"}),
    "samples-10": ("The same, ten times the samples", 10, 10 * SAMPLES, {"couplings": "ring"}),
}


def plot(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9.5, 1.6 + 0.4 * len(results)), layout="constrained")
    axes = figure.subplots()
    styles = {
        "qrcaudit": ("#D55E00", "o"),
        "numpy": ("#0072B2", "s"),
        "qulacs": ("#009E73", "^"),
        "aer": ("#CC79A7", "D"),
        "pennylane": ("#E69F00", "v"),
        "other peer": ("#555555", "X"),
    }
    points: dict[str, list[tuple[float, int]]] = {}
    for place, result in enumerate(results):
        for name, value in {"qrcaudit": result.ours, **result.peers}.items():
            points.setdefault(name if name in styles else "other peer", []).append((value, place))
    for name, found in points.items():
        colour, marker = styles[name]
        axes.scatter(*zip(*found, strict=True), c=colour, marker=marker, label=name, zorder=2)
    places, limits = range(len(results)), (len(results) - 0.5, -0.5)
    axes.set_yticks(places, [result.case.title for result in results])
    axes.set(xscale="log", xlabel="Microseconds per sample (less is better)", ylim=limits)
    axes.grid(color="#e5e5e5")
    ratios = axes.secondary_yaxis("right", ylabel="Ahead of the fastest peer")
    ratios.set_yticks(places, [f"{result.ratio:,.1f}×" for result in results])
    figure.legend(loc="outside upper center", ncols=len(points), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


def print_header(*columns: str) -> None:
    print("\n| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=["*"], help="names, or patterns: 'pure-*'")
    parser.add_argument(
        "--tools",
        nargs="+",
        choices=PACKAGES,
        default=list(PACKAGES),
        help="the peers to time; 'numpy' alone skips the slow ones",
    )
    parser.add_argument("--budget", type=float, default=0.15, help="seconds for one timing")
    parser.add_argument("--plot", type=Path, help="write the table as a PNG here")
    args = parser.parse_args()
    without_blas_overrides()

    workloads = Workloads(args.tools)
    cases = {case.key: case for case in workloads.cases()}
    for pattern in args.cases:
        if not any(fnmatch(key, pattern) for key in (*cases, *SCALES)):
            parser.error(f"no case matches {pattern!r}. Choose from: {' '.join([*cases, *SCALES])}")
    chosen = [key for key in (*cases, *SCALES) if any(fnmatch(key, p) for p in args.cases)]
    workloads.import_tools()
    threadpool_limits(1)
    print(f"{processor()}, vectors of {LANES} doubles. Times are microseconds per sample.")

    results = []
    for key in (key for key in chosen if key in cases):
        if not results:
            verdict = "Ratio", "Target", "Deviation", "Operations", "Of peak"
            print_header("Case", "Engine", "Ours", *PACKAGES, "Other", *verdict)
        results.append(measure(cases[key], args.budget))
        print(table_row(results[-1]), flush=True)
    if args.plot and results:
        plot(results, args.plot)
    if scales := [SCALES[key] for key in chosen if key in SCALES]:
        print_header("Case", "Engine", "Samples", "Seconds", "Per sample", "Working memory")
    for title, qubits, rows, params in scales:
        print(scale_row(title, qubits, rows, args.budget, **params), flush=True)


if __name__ == "__main__":
    main()
