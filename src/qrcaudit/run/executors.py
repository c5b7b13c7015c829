"""Where jobs run. The coordinator sees one interface; this file has the local pool behind it."""

import pickle
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle

from qrcaudit.core.errors import InputError
from qrcaudit.run.process import WorkerProcess
from qrcaudit.run.worker import Job, Result


class Executor(ABC):
    @abstractmethod
    def slots(self) -> int:
        """How many jobs to keep submitted, so that no worker waits. At least 1."""

    @abstractmethod
    def submit(self, ticket: int, job: Job) -> None: ...

    @abstractmethod
    def collect(self) -> dict[int, Result | None]:
        """Wait a while for jobs to end. None stands for a job lost with its worker."""

    @abstractmethod
    def close(self) -> None:
        """Stop at once, abandoning any job still running."""


@dataclass
class Parcel:
    """A job on its way to a worker."""

    ticket: int
    keys: list[str]
    content: bytes
    returns: int = 0  # how often it came back because its worker left the cluster


class QueueExecutor(Executor):
    """One queue of jobs, from which a thread for each worker process takes the next."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[Parcel | None] = SimpleQueue()
        self._ended: SimpleQueue[tuple[Parcel, bytes | None]] = SimpleQueue()
        self._errors: list[Exception] = []

    def submit(self, ticket: int, job: Job) -> None:
        try:
            content = cloudpickle.dumps(job)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"A model cannot be sent to the workers ({error}). Define it in a module, "
                'and give it as "module:name".'
            ) from error
        self._waiting.put(Parcel(ticket, [task.key for task in job.tasks], content))

    def collect(self) -> dict[int, Result | None]:
        results: dict[int, Result | None] = {}
        with suppress(Empty):
            while True:
                parcel, content = self._ended.get(block=not results, timeout=0.2)
                answer = None if content is None else pickle.loads(content)
                if isinstance(answer, str):
                    answer = Result([], dict.fromkeys(parcel.keys, answer))
                results[parcel.ticket] = answer
        if self._errors and not results:  # what has finished is handed over first
            raise self._errors[0]
        return results

    def _in_thread(self, function: Callable[..., None], *arguments: Any) -> threading.Thread:
        def guarded() -> None:
            try:
                function(*arguments)
            except Exception as error:
                self._errors.append(error)

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread


class LocalExecutor(QueueExecutor):
    """Processes on this machine. They start at once, while the first fold is being made."""

    def __init__(self, workers: int) -> None:
        super().__init__()
        self._processes = [WorkerProcess() for _ in range(workers)]
        self._threads = [self._in_thread(self._serve, process) for process in self._processes]

    def slots(self) -> int:
        return 2 * len(self._processes)

    def close(self) -> None:
        for process in self._processes:
            process.stop()
            self._waiting.put(None)
        for thread in self._threads:
            thread.join(timeout=5)

    def _serve(self, process: WorkerProcess) -> None:
        with closing(process):
            process.start()
            while parcel := self._waiting.get():
                self._ended.put((parcel, process.call(parcel.content)))
