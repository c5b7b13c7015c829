"""A worker process, from both ends of its pipes.

It is a fresh single-threaded interpreter that does one job at a time, so a crash costs that job
alone. It never imports the caller's script, holds no lock or semaphore that could leak, and ends
when its input closes, which happens however its owner ends.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, NoReturn

import psutil

from qrcaudit.core.errors import WorkError

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from qrcaudit.run.process import serve; serve()"
_READY = b"qrcaudit is ready\n"
_START_ATTEMPTS = 3


class WorkerProcess:
    """The owner's end. One thread uses it, and any thread may stop it."""

    def __init__(self, first_paths: Sequence[str] = ()) -> None:
        self._command = [sys.executable, "-c", _PROGRAM, *first_paths, *map(str, sys.path)]
        self._child: Any = None
        self._stopped = False
        self._lock = threading.Lock()

    @property
    def alive(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> None:
        """Return once the process can take a job. One that died is replaced."""
        if self.alive:
            return
        for _ in range(_START_ATTEMPTS):
            self._discard()
            with self._lock:
                if self._stopped:
                    raise WorkError("The run was stopped.")
                self._child = _spawn(self._command)
            if any(line.endswith(_READY) for line in self._child.stdout):
                return
        raise WorkError(
            f"A worker process ended as it started, {_START_ATTEMPTS} times. Check the free "
            "memory and the installation, then repeat the command."
        )

    def call(self, job: bytes) -> bytes | None:
        """The pickled answer to a pickled job, or None if the process died of it."""
        self.start()
        with suppress(OSError):
            _send(self._child.stdin, job)
            if (answer := _receive(self._child.stdout)) is not None:
                return answer
        self._discard()
        return None

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._kill()

    def close(self) -> None:
        self.stop()
        self._discard()

    def _kill(self) -> None:
        if self.alive:
            with suppress(psutil.Error):
                for helper in psutil.Process(self._child.pid).children(recursive=True):
                    helper.kill()
            self._child.kill()
            self._child.wait()

    def _discard(self) -> None:
        with self._lock:
            self._kill()
            child, self._child = self._child, None
        for pipe in (child.stdin, child.stdout) if child else ():
            with suppress(OSError):
                pipe.close()


def _spawn(command: list[str]) -> "subprocess.Popen[bytes]":
    """Start a process that is deaf to Ctrl-C from its first instruction."""
    options: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    options["env"] = {**os.environ, **_ONE_THREAD}
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        return subprocess.Popen(command, **options)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return subprocess.Popen(command, **options)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8))
    pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes | None:
    head = pipe.read(8)
    message = pipe.read(int.from_bytes(head)) if len(head) == 8 else b""
    return message if message and len(message) == int.from_bytes(head) else None


def serve() -> NoReturn:
    """The worker's end. It answers each job with a Result, or with why it could not begin."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A model that prints, or reads the keyboard, must not touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    jobs: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        while (job := _receive(source)) is not None:
            jobs.put(job)
        os._exit(0)

    def say(write: Any, *message: Any) -> None:
        try:
            write(*message)
        except OSError:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    from qrcaudit.run.worker import run_job

    say(os.write, sink.fileno(), _READY)
    while True:
        try:
            answer = pickle.dumps(run_job(pickle.loads(jobs.get())))
        except Exception as error:
            answer = pickle.dumps(f"{type(error).__name__}: {error}"[:500])
        say(_send, sink, answer)
