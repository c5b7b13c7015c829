"""The files that a user's code reads, as Python's audit events show them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from qrcaudit.study.models.modules import is_own

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib")
_opened: ContextVar[list[tuple[Path, bool]] | None] = ContextVar("opened", default=None)


@contextmanager
def files_opened() -> Iterator[tuple[set[Path], set[Path]]]:
    """Afterwards, the sets hold the user's files that were only read, and those written."""
    _listen()
    opened: list[tuple[Path, bool]] = []
    read: set[Path] = set()
    written: set[Path] = set()
    token = _opened.set(opened)
    try:
        yield read, written
    finally:
        _opened.reset(token)
        for path, writing in opened:
            if is_data(path):
                (written if writing else read).add(path.resolve())
        read -= written


def is_data(path: Path) -> bool:
    theirs = "__pycache__" in path.parts or any(map(path.is_relative_to, _SYSTEM))
    with suppress(OSError, ValueError):
        return not theirs and is_own(str(path)) and path.is_file()
    return False


def is_hidden(path: Path, folder: Path) -> bool:
    """In a hidden folder outside the study's, where libraries keep their settings and caches."""
    ours = {folder.resolve(), *folder.resolve().parents}
    hidden = any(each.name.startswith(".") for each in set(path.parents) - ours)
    return hidden and not path.is_relative_to(folder.resolve())


@cache
def _listen() -> None:
    sys.addaudithook(_hear)  # a hook cannot be removed


def _hear(event: str, details: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or (opened := _opened.get()) is None:
        return
    if isinstance(details[0], str | bytes | os.PathLike) and not _in_library_import():
        flags = details[2] if event == "open" else 0
        writing = bool(flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND))
        opened.append((Path(os.fsdecode(details[0])).absolute(), writing))


def _in_library_import() -> bool:
    """What a library reads as it is imported, it reads only once in a process."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "qrcaudit.study.models.tracking":
        if is_own(frame.f_code.co_filename) or frame.f_globals.get("__name__") == "__main__":
            return False
        if frame.f_code.co_name in ("<module>", "_find_and_load"):
            return True
        frame = frame.f_back
    return False
