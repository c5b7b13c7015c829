"""The run directory's SQLite file: its format, its lock, and its failures as clear errors.

There is one writer, and a rollback journal, since WAL fails on network disks.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from qrcaudit.core.errors import InputError, WorkError

FORMAT = 2
FILE_NAME = "run.sqlite"
_LOCK_NAME = "run.lock"
_APPLICATION_ID = int.from_bytes(b"QRCA")
PAGE_BYTES = 16384
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep"}

SCHEMA = f"""
PRAGMA page_size = {PAGE_BYTES};
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE plans (number INTEGER PRIMARY KEY, edition BLOB NOT NULL, plan BLOB NOT NULL);
CREATE TABLE records (key TEXT PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE outcomes (key TEXT PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE arrays (key TEXT, name TEXT, data BLOB NOT NULL, PRIMARY KEY (key, name));
CREATE TABLE failures (key TEXT PRIMARY KEY, message TEXT NOT NULL);
COMMIT;
"""


class DamagedStore(InputError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(
            f"{folder / FILE_NAME} is damaged ({cause}). Run `qrcaudit status {folder} --repair` "
            "to keep every result that is still sound, then repeat the study to redo the rest."
        )


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn the ways in which storage fails into messages that say what to do."""
    try:
        yield
    except zlib.error as error:
        raise DamagedStore(folder, "a stored value fails its checksum") from error
    except UnicodeDecodeError as error:
        raise DamagedStore(folder, "its list of tables is unreadable") from error
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise WorkError(
                f"Cannot write to {folder / FILE_NAME}: the disk is full or failing ({error}). "
                "What was stored is safe. Free some space and repeat the command."
            ) from error
        if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
            raise _unwritable(folder, error) from error
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise WorkError(
                f"Another program holds {folder / FILE_NAME} locked. Close it and try again."
            ) from error
        raise DamagedStore(folder, error) from error


def _unwritable(folder: Path, cause: object) -> InputError:
    return InputError(
        f"Cannot write in {folder} ({cause}). Make it writable, with space to spare, or copy it "
        "elsewhere and name the copy."
    )


def check_destination(folder: Path) -> None:
    """Refuse a folder that holds anything but a run."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a new or empty folder.")
    if not folder.exists() or (folder / FILE_NAME).exists():
        return
    others = sorted({path.name for path in folder.iterdir()} - _CLUTTER - {_LOCK_NAME})
    if others:
        raise InputError(
            f"{folder} holds other files, such as {others[0]!r}, and no qrcaudit run. "
            "Nothing was changed. Give --out a new or empty folder."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder as its one writer. The system frees the lock if the process dies."""
    lock = FileLock(folder / _LOCK_NAME, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"Another qrcaudit run is writing to {folder}. Wait for it, or use another --out."
        ) from error
    except OSError as error:
        raise _unwritable(folder, error.strerror) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def connect(folder: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    path = folder / FILE_NAME
    if not create and not path.is_file():
        raise InputError(
            f"{folder} is not a run directory: it has no {FILE_NAME}. "
            "Name the folder that was given to `qrcaudit run --out`."
        )
    # Even a reader opens for writing where it can, to roll back a killed writer's journal.
    mode = "rwc" if create else "rw" if os.access(path, os.W_OK) else "ro"
    patience = 600 if create else 60  # a run outwaits a reader that checks a large store
    with explained(folder):
        uri = f"{path.resolve().as_uri()}?mode={mode}"
        connection = sqlite3.connect(uri, uri=True, timeout=patience)
    with closing(connection):
        with explained(folder):
            _check_format(connection, folder, create)
            _check_structure(connection, folder)
        yield connection


def _check_format(connection: sqlite3.Connection, folder: Path, create: bool) -> None:
    def ask(query: str) -> int:
        return int(connection.execute(query).fetchone()[0])

    path = folder / FILE_NAME
    if ask("PRAGMA page_count") == 0:
        if not create:
            raise WorkError(f"The run in {folder} stopped before it began. Repeat `qrcaudit run`.")
        connection.executescript(SCHEMA)
    if ask("PRAGMA application_id") != _APPLICATION_ID:
        ours = "'plans', 'records', 'outcomes', 'arrays', 'failures'"
        if ask(f"SELECT count(*) FROM sqlite_master WHERE name IN ({ours})") == 5:
            raise DamagedStore(folder, "its header is wrong")
        raise InputError(f"{path} is some other database. Nothing was changed; use another folder.")
    if (version := ask("PRAGMA user_version")) > FORMAT:
        raise InputError(
            f"{path} has format {version}, from a newer qrcaudit; this one reads up to format "
            f"{FORMAT}. Nothing was changed. Upgrade qrcaudit to open it."
        )


def _check_structure(connection: sqlite3.Connection, folder: Path) -> None:
    """Checksums guard what is read. This finds damage that would hide a row from being read."""
    (state,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if state != "ok":
        raise DamagedStore(folder, state.splitlines()[-1])
