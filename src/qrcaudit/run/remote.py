"""A run's side on a Dask worker: the check of its code, and its worker processes.

A Dask thread only passes each job to a process of ours. So threads share no state and no GIL,
a model that crashes leaves the Dask worker alive, and a user's module is imported afresh.
"""

import ast
import hashlib
import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from qrcaudit.core.errors import WorkError
from qrcaudit.run.process import WorkerProcess

NUMERICAL_PACKAGES = ("numpy", "scipy", "numba", "scikit-learn")
_IDLE_SECONDS = 120  # frees the processes of a coordinator that was killed
_PACKAGE = Path(__file__).parents[1]


def fingerprint() -> dict[str, str]:
    """What must be the same on two machines for their results to be one study's."""
    sources = hashlib.sha256()
    for name in sorted(path.relative_to(_PACKAGE).as_posix() for path in _PACKAGE.rglob("*.py")):
        sources.update(name.encode() + (_PACKAGE / name).read_bytes().replace(b"\r\n", b"\n"))
    packages = {name: version(name) for name in NUMERICAL_PACKAGES}
    return {"qrcaudit source": sources.hexdigest()[:12], **packages}


def user_modules(*folders: Path) -> dict[str, bytes]:
    """The Python files in these folders that are imported here, and those which they import."""
    files: dict[str, bytes] = {}
    for folder in {folder.resolve() for folder in folders}:
        names = [name for name in list(sys.modules) if _comes_from(name, folder)]
        seen = {"qrcaudit"}
        while names:
            if (name := names.pop()) in seen:
                continue
            seen.add(name)
            for path in (*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")):
                source = files[path.relative_to(folder).as_posix()] = path.read_bytes()
                # A file that an installed package hides here must not hide it there.
                names += [
                    other
                    for other in _imports(source)
                    if other not in sys.modules and other not in sys.stdlib_module_names
                ]
    return files


def _comes_from(name: str, folder: Path) -> bool:
    spec = None if "." in name else getattr(sys.modules.get(name), "__spec__", None)
    if spec is None or name == "__main__":
        return False
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
    return any(Path(place).parent.resolve() == folder for place in places)


def _imports(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


class _Seat:
    """A worker process, with a private copy of the user's modules."""

    def __init__(self, modules: dict[str, bytes]) -> None:
        self.folder = TemporaryDirectory(prefix="qrcaudit-", ignore_cleanup_errors=True)
        for name, source in modules.items():
            path = Path(self.folder.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source)
        self.process = WorkerProcess([self.folder.name])
        self.expiry: threading.Timer | None = None


_seats: dict[tuple[str, int], _Seat] = {}


def attend(run: str, number: int, code: bytes, job: bytes | None) -> bytes | None:
    """Do a job in one of the run's processes, or with no job only start that process.

    `code` holds the coordinator's fingerprint and user modules, pickled so that Dask does not
    search them for keys.
    """
    expected, modules = pickle.loads(code)
    if (run, number) not in _seats:
        _seats[run, number] = _Seat(modules)
    seat = _seats[run, number]
    if seat.expiry:
        seat.expiry.cancel()
    try:
        if not seat.process.alive:
            _refuse_other_code(expected)
            seat.process.start()
        return None if job is None else seat.process.call(job)
    finally:
        seat.expiry = threading.Timer(_IDLE_SECONDS, _vacate, [(run, number)])
        seat.expiry.daemon = True
        seat.expiry.start()


def release(run: str) -> None:
    """End the run's processes, busy or not."""
    for key in list(_seats):
        if key[0] == run:
            _vacate(key)


def _vacate(key: tuple[str, int]) -> None:
    if seat := _seats.pop(key, None):
        seat.process.stop()
        seat.folder.cleanup()


def _refuse_other_code(expected: dict[str, str]) -> None:
    found = fingerprint()
    differences = [
        f"{name} {found.get(name)}, not {value}"
        for name, value in expected.items()
        if found.get(name) != value
    ]
    if differences:
        raise WorkError(f"it has {'; '.join(differences)}")
