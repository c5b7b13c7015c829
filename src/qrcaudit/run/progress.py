"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

Update = Callable[[int, int, float], None]
_LOG_SECONDS = 10


@contextmanager
def progress_bar(shown: bool) -> Iterator[Update]:
    console = Console(stderr=True)
    if not shown:
        yield lambda ended, total, share: None
    elif not console.is_terminal:
        yield _log_lines()
    else:
        columns = (
            BarColumn(),
            TextColumn("{task.description}"),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
        )
        with Progress(*columns, console=console, speed_estimate_period=300) as bar:
            task = bar.add_task("starting", total=1.0)
            yield lambda ended, total, share: bar.update(
                task, completed=share, description=f"{ended:,}/{total:,} tasks"
            )


def _log_lines() -> Update:
    start, due = time.monotonic(), 0.0

    def update(ended: int, total: int, share: float) -> None:
        nonlocal due
        elapsed = time.monotonic() - start
        if elapsed >= due or ended == total:
            due = elapsed + _LOG_SECONDS
            print(f"{ended:,}/{total:,} tasks, {elapsed:.0f} s", file=sys.stderr, flush=True)

    return update
