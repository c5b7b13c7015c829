"""The CPU time that planning takes for each cell of a grid, with the standard baselines.

    python benchmarks/planning.py 300 3000

To compare with another version, put its source folder in PYTHONPATH.
"""

import argparse
import time

from qrcaudit.study.planning import make_plan

try:
    from qrcaudit.study.file.load import load_study
except ImportError:  # release 0.1.0
    from qrcaudit.study.load import load_study

GRIDS = {
    "time and g": lambda n: {
        "time": [0.1 + 2.9 * i / n for i in range(n)],
        "g": [0.2 * (i + 1) for i in range(10)],
    },
    "noise and shots": lambda n: {
        "noise": [0.05 * (i + 1) / n for i in range(n)],
        "shots": [2 ** (i + 3) for i in range(10)],
    },
}


def measure(grid: dict, baselines: list[str] | None) -> tuple[float, int, float]:
    """CPU seconds, tasks, and the plan's own estimate of the fits."""
    study = {
        "data": {"datasets": ["digits"], "components": 6, "train": 400, "test": 400},
        "quantum": {"grid": grid},
        "baselines": baselines and {name: {} for name in baselines},
    }
    start = time.process_time()
    _, work = make_plan(load_study(study))
    fitting = sum(each.seconds for each in expected(work).values())
    return time.process_time() - start, len(work.tasks), fitting


def expected(work: object) -> dict:
    return getattr(work, "estimates", None) or work.forecasts  # as release 0.1.0 calls them


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", type=int, nargs="*", default=[300, 3000])
    parser.add_argument("--grid", choices=GRIDS, action="append")
    parser.add_argument("--baselines", nargs="+", help="in place of the standard set")
    options = parser.parse_args()
    for name in options.grid or GRIDS:
        measure(GRIDS[name](1), options.baselines)  # pays for the imports
        for rows in (max(1, cells // 10) for cells in options.cells):
            seconds, tasks, estimate = measure(GRIDS[name](rows), options.baselines)
            print(
                f"{name}: {10 * rows:,} cells, {tasks:,} tasks, {100 * seconds / rows:.2f} ms a "
                f"cell; the fits are estimated at {estimate:,.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
