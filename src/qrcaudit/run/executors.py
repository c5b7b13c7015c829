"""Where jobs run. The coordinator sees one interface; this file has the local pool behind it."""

import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import TYPE_CHECKING, Any

import psutil
from joblib.externals.loky import ProcessPoolExecutor

if TYPE_CHECKING:
    from qrcaudit.run.worker import Job, Result

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Executor(ABC):
    @abstractmethod
    def capacity(self) -> int:
        """How many jobs to keep submitted, so that no worker waits."""

    @abstractmethod
    def submit(self, ticket: int, job: "Job") -> None: ...

    @abstractmethod
    def collect(self) -> "dict[int, Result | None]":
        """Wait a while for jobs to end. None stands for a job lost with its worker."""

    @abstractmethod
    def close(self) -> None:
        """Stop at once, abandoning any job still running."""


class LocalExecutor(Executor):
    """Fresh single-threaded processes, on every system, and with no need of a `__main__` guard."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._running: dict[Future[Result], int] = {}
        self._pool = self._new_pool()

    def capacity(self) -> int:
        return 2 * self._workers

    def submit(self, ticket: int, job: "Job") -> None:
        from qrcaudit.run.worker import run_job

        try:
            future = self._pool.submit(run_job, job)
        except BrokenExecutor:
            self._pool = self._new_pool()
            future = self._pool.submit(run_job, job)
        self._running[future] = ticket

    def collect(self) -> "dict[int, Result | None]":
        ended = wait(self._running, timeout=1.0, return_when=FIRST_COMPLETED).done
        return {
            self._running.pop(future): (
                None if isinstance(future.exception(), BrokenExecutor) else future.result()
            )
            for future in ended
        }

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def _new_pool(self) -> Any:
        return ProcessPoolExecutor(
            self._workers, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
        )


def _start_worker(coordinator: int) -> None:
    """Leave Ctrl-C to the coordinator, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        try:
            parent = psutil.Process(coordinator)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
