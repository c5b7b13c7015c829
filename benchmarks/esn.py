"""The echo-state network with memory against ReservoirPy, in processor time a step.

ReservoirPy is timed with our weights, where the features must agree, and with its own sparse
ones. The ratio is to the quicker of the two. Ours includes drawing the weights; its does not.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from common import processor, without_blas_overrides
from threadpoolctl import threadpool_limits

from qrcaudit.classical.stateful_esn import StatefulEchoStateNetwork

STEPS, REPEATS, LEAK = 5000, 5, 0.8
TARGETS = {50: 3.0, 100: 3.0, 500: None}  # units: the least ratio


def microseconds(*runs: Callable[[], object]) -> list[float]:
    """The best of several turns each, so that a busy moment cannot favour one."""
    times = np.empty((REPEATS, len(runs)))
    for repeat, at in np.ndindex(times.shape):
        start = time.process_time()
        runs[at]()
        times[repeat, at] = time.process_time() - start
    return (1e6 * times.min(axis=0) / STEPS).tolist()


def compare(units: int) -> tuple[list[float], float]:
    from reservoirpy.nodes import Reservoir

    x = np.random.default_rng(0).uniform(0, 0.5, (STEPS, 1))
    u = (x - x.mean()) / x.std()
    ours = StatefulEchoStateNetwork(units, 0.9, 0.3, LEAK, 0).fit(x)
    same = Reservoir(W=ours.recurrent_matrix(), Win=ours.weights_.T, bias=ours.biases_, lr=LEAK)
    own = Reservoir(units, lr=LEAK, sr=0.9, seed=0)
    difference = float(np.abs(ours.transform(x) - same.run(u)).max())
    runs = (lambda: ours.fit_transform(x), lambda: same.run(u), lambda: own.run(u))
    return microseconds(*runs), difference


def main() -> int:
    try:
        import reservoirpy
    except ImportError:
        raise SystemExit("This benchmark needs ReservoirPy: pip install reservoirpy") from None
    print(f"{processor()}, one core; ReservoirPy {reservoirpy.__version__}; microseconds a step\n")
    print("| Units | qrcaudit | ReservoirPy, same weights | Its own | Ratio | Difference |")
    print("|--:|--:|--:|--:|--:|--:|")
    passed = True
    for units, target in TARGETS.items():
        with threadpool_limits(1):
            (ours, same, own), difference = compare(units)
        ratio = min(same, own) / ours
        passed &= difference < 1e-12 and ratio >= (target or 0)
        print(f"| {units} | {ours:.2f} | {same:.1f} | {own:.1f} | {ratio:.1f} | {difference:.0e} |")
    print("\nThe targets are met." if passed else "\nA target is missed.")
    return 0 if passed else 1


if __name__ == "__main__":
    without_blas_overrides()
    sys.exit(main())
