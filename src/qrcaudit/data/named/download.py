"""Downloads that reach the cache only whole and verified."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from qrcaudit.core.errors import InputError

TIMEOUT_SECONDS = 15.0  # to connect, and between bytes
SLOWEST_BYTES_A_SECOND = 5_000  # on average, once two time-outs have passed
LARGEST_BYTES = 400_000_000
_PARTIAL = ".partial-"
_ABANDONED_SECONDS = 86_400


class DownloadError(Exception):
    """No mirror gave the file. The message says what went wrong with each."""


def cache_folder() -> Path:
    if folder := os.environ.get("QRCAUDIT_CACHE"):
        return Path(folder).expanduser()
    import pooch

    return Path(pooch.os_cache("qrcaudit"))


def download(addresses: Sequence[str], target: Path, accept: Callable[[Path], Path]) -> None:
    """Try each address in turn. `accept` checks a download, and returns the file to keep."""
    faults = []
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, so that the last step is one atomic rename.
        scratch = tempfile.TemporaryDirectory(dir=target.parent, prefix=_PARTIAL)
    except OSError as error:
        raise DownloadError(
            f"cannot write to {target.parent}: {error.strerror}; set QRCAUDIT_CACHE to a "
            "folder that you can write to"
        ) from error
    _sweep(target.parent)
    with scratch as folder:
        for address in addresses:
            partial = Path(folder) / address.rsplit("/", 1)[-1]
            try:
                _fetch(address, partial)
                accept(partial).replace(target)
            except (OSError, InputError, DownloadError) as error:
                faults.append(f"{address}: {_reason(error)}")
            else:
                return
    raise DownloadError("; ".join(faults))


def _sweep(folder: Path) -> None:
    """Remove what a killed process left. Newer folders may belong to a running download."""
    for partial in folder.glob(f"{_PARTIAL}*"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(partial)


def _reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return "the content was wrong or cut short"
    if isinstance(error, DownloadError):
        return str(error)
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if "timed out" in str(error):
        return "timed out"
    return getattr(error, "strerror", None) or "the connection failed"


def _fetch(address: str, path: Path) -> None:
    import pooch
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    console = Console(stderr=True)
    console.print(f"Downloading {address}", markup=False, highlight=False, soft_wrap=True)
    columns = (BarColumn(), DownloadColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(path.name, total=None)
        meter = _Meter(lambda done, total: progress.update(task, completed=done, total=total))
        downloader = pooch.HTTPDownloader(
            progressbar=meter, chunk_size=4096, timeout=TIMEOUT_SECONDS
        )
        downloader(address, str(path), None)


class _Meter:
    """The progress bar that pooch drives. It also ends a download that crawls or never stops."""

    def __init__(self, show: Callable[[int, int | None], None]) -> None:
        self.total = 0
        self._show = show
        self._done = 0
        self._start = time.monotonic()
        self._finished = False

    def update(self, count: int) -> None:
        if self._finished:
            return
        self._done += count
        if max(self._done, self.total) > LARGEST_BYTES:
            raise DownloadError("the file is far too large")
        seconds = time.monotonic() - self._start
        if seconds > 2 * TIMEOUT_SECONDS and self._done < SLOWEST_BYTES_A_SECOND * seconds:
            raise DownloadError("too slow")
        self._show(self._done, self.total or None)

    def close(self) -> None:
        self._finished = True

    reset = close  # pooch resets the bar only to fill it, after the last byte
