"""Run the traps, and print each wrong verdict.

cd benchmarks && python -m traps [--seeds 0 1 2] [--jobs N] [--out FOLDER] [NAME ...]
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from traps.suite import TRAPS, spring


def _report(name: str, seed: int, out: Path) -> tuple[bool, str]:
    audit, right, found = spring(name, seed, out / f"{name}-{seed}")
    verdicts = ", ".join(f"{a.claim} {a.verdict}" for a in audit.ladder if a.claim in right)
    return bool(found), f"{name}, seed {seed}: " + (
        f"WRONG: {'; '.join(found)}" if found else verdicts
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(TRAPS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, help="traps at a time; by default one a core")
    parser.add_argument("--out", type=Path, help="keep the runs here")
    options = parser.parse_args()
    seeds, names = zip(*product(options.seeds, options.names or TRAPS), strict=True)
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as pool:
        folders = [options.out or Path(scratch)] * len(names)
        for failed, line in pool.map(_report, names, seeds, folders):
            wrong += failed
            print(line, flush=True)
    print(f"{wrong} of {len(names)} runs had a wrong verdict.")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
