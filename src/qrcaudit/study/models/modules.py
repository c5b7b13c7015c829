"""A study's own Python modules, kept apart from those of any other study in the process.

Each file is read once, when the study is planned, and workers get that text. So a task's name and
its result come from the same code, whatever happens to the file or its cached bytecode meanwhile.
"""

import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar
from uuid import uuid4

from qrcaudit.core.errors import InputError
from qrcaudit.study.models.scan import scan_source

_LIBRARIES = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[2])


@lru_cache(maxsize=4096)
def is_own(file: str | None) -> bool:
    """Whether this file is the user's, and no part of Python, this package or an installed one."""
    if not file or file.startswith("<") or file in ("built-in", "frozen"):
        return False
    path = Path(file)
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and not any(map(path.is_relative_to, _LIBRARIES))


@dataclass(frozen=True)
class ModuleFile:
    path: str
    content: bytes

    @property
    def is_source(self) -> bool:
        return self.path.endswith(".py")

    @property
    def is_package(self) -> bool:
        return Path(self.path).stem == "__init__"


class _Loader(SourceFileLoader):
    def __init__(self, name: str, file: ModuleFile) -> None:
        super().__init__(name, file.path)
        self.file = file

    def get_code(self, fullname: str) -> CodeType:
        return _compiled(self.file)


@lru_cache(maxsize=256)
def _compiled(file: ModuleFile) -> CodeType:
    return compile(file.content, file.path, "exec", dont_inherit=True)


class Modules:
    """While it is entered, imports get this study's modules. Leaving restores the caller's."""

    _entered: ClassVar["Modules | None"] = None

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = str(folder), uuid4().hex
        self.files: dict[str, ModuleFile] = {}
        self._loaded: dict[str, ModuleType] = {}  # the study's, while it is not entered
        self._displaced: dict[str, ModuleType] = {}  # the caller's, while it is
        self._namespaces: set[str] = set()  # packages with no __init__.py
        self._on_path = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.folder, self.name, self.files, self._namespaces)

    def enter(self) -> None:
        if Modules._entered is self:
            return
        if Modules._entered:
            Modules._entered.leave()
        Modules._entered, self._on_path = self, self.folder not in sys.path
        sys.path.extend([self.folder] * self._on_path)
        sys.meta_path.insert(0, self)
        invalidate_caches()
        self._displace(self._names())
        sys.modules.update(self._loaded)

    def leave(self) -> None:
        if Modules._entered is not self:
            return
        self._loaded = self._unload()
        sys.modules.update(self._displaced)
        Modules._entered, self._displaced = None, {}
        with suppress(ValueError):
            sys.meta_path.remove(self)
            if self._on_path:
                sys.path.remove(self.folder)

    @contextmanager
    def entered(self) -> Iterator[None]:
        self.enter()
        try:
            yield
        finally:
            self.leave()

    @contextmanager
    def afresh(self) -> Iterator[set[str]]:
        """Import as a new worker would. Afterwards the set names the modules that were needed."""
        self.enter()
        before, needed = self._unload(), set[str]()
        try:
            yield needed
        finally:
            needed.update(self._unload())
            sys.modules.update(before)

    def callers(self, name: str) -> ModuleType | None:
        """The module that the caller has under this name."""
        return self._displaced.get(name) if name in self._names() else sys.modules.get(name)

    def reach(self, names: Iterable[str], *, as_loaded: bool = False) -> dict[str, ModuleFile]:
        """The user's files among these modules and all that they import, at any depth.

        With `as_loaded`, a name means the file that the caller imported, wherever it lies.
        """
        self.enter()
        found: dict[str, ModuleFile] = {}
        waiting, seen = list(names), set[str]()
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            parent = name.rpartition(".")[0]
            waiting += filter(None, [parent])
            if file := self._file(name, as_loaded):
                found[name] = file
                for other in scan_source(file.content).imports if file.is_source else ():
                    with suppress(ImportError):
                        waiting.append(resolve_name(other, name if file.is_package else parent))
        return dict(sorted(found.items()))

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        file = self._file(name)
        if file is None and name in self._namespaces:
            return self._search(name) or ModuleSpec(name, None, is_package=True)
        if file is None or not file.is_source:
            return None
        places = None
        if file.is_package:
            # On another machine, the package's other files are in a copy of it.
            copy = PathFinder.find_spec(name, path)
            places = [str(Path(file.path).parent)]
            if copy and not Path(file.path).exists():
                places += copy.submodule_search_locations or []
        loader = _Loader(name, file)
        return spec_from_file_location(
            name, file.path, loader=loader, submodule_search_locations=places
        )

    def _file(self, name: str, as_loaded: bool = False) -> ModuleFile | None:
        """Take a module of the user's into the study."""
        parent, known = name.rpartition(".")[0], self.files.get(name)
        if name == "__main__" or (parent and not self._is_package(parent, as_loaded)):
            return None
        loaded = getattr(self.callers(name), "__spec__", None)
        if known and as_loaded and loaded and not _same_file(loaded.origin, known.path):
            raise InputError(
                f"two of the study's modules are named {name!r}: {known.path} and "
                f"{loaded.origin}. Rename one."
            )
        if known or name in self._namespaces:
            return known
        installed = loaded and loaded.origin and not is_own(loaded.origin)
        spec = loaded if installed or (loaded and as_loaded) else self._search(name) or loaded
        if spec is None:
            return None
        places = list(spec.submodule_search_locations or ())
        if spec.origin is None and places and all(map(is_own, places)):
            self._displace([name])
            self._namespaces.add(name)
        elif is_own(spec.origin) and (path := Path(spec.origin or "")).is_file():
            file = ModuleFile(str(path.absolute()), path.read_bytes())
            self._displace([name] * file.is_source)
            self.files[name] = file
        return self.files.get(name)

    def _is_package(self, name: str, as_loaded: bool) -> bool:
        file = self._file(name, as_loaded)
        return file.is_package if file else name in self._namespaces

    def _search(self, name: str) -> ModuleSpec | None:
        """Installed packages come first, then the study's folder, then the rest of the path."""
        parent, _, last = name.rpartition(".")
        if parent:
            above = None if parent in self.files else self._search(parent)
            places = list(above.submodule_search_locations or ()) if above else []
            if file := self.files.get(parent):
                places = [str(Path(file.path).parent)]
            # By its last name, since the search for a bare folder needs its parent imported.
            spec = PathFinder.find_spec(last, places)
            return _bare(name, spec, places) if spec and spec.origin is None else spec
        others = (each.find_spec(name, None) for each in sys.meta_path if each is not self)
        usual = next(filter(None, others), None)
        if usual and usual.origin and not is_own(usual.origin):
            return usual
        beside = PathFinder.find_spec(name, [self.folder])
        if beside and beside.origin:
            return beside
        return _bare(name, usual, [self.folder, *sys.path]) if usual and not usual.origin else usual

    def _names(self) -> set[str]:
        """A compiled module cannot be imported twice, so it stays."""
        return {name for name, file in self.files.items() if file.is_source} | self._namespaces

    def _displace(self, names: Iterable[str]) -> None:
        self._displaced.update({n: sys.modules.pop(n) for n in names if n in sys.modules})

    def _unload(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self._names() if name in sys.modules}


def _bare(name: str, found: ModuleSpec, places: list[str]) -> ModuleSpec:
    """A package with no __init__.py, made of the folders of its name in these places."""
    spec = ModuleSpec(name, None, is_package=True)
    folders = (Path(place, found.name).absolute() for place in dict.fromkeys(places))
    spec.submodule_search_locations = [str(folder) for folder in folders if folder.is_dir()]
    return spec if spec.submodule_search_locations else found


def _same_file(one: str | None, other: str) -> bool:
    return Path(one or "").resolve() == Path(other).resolve()


def _arrive(folder: str, name: str, files: dict[str, ModuleFile], namespaces: set[str]) -> Modules:
    """In a worker, enter the study's modules before any object that needs them is unpickled."""
    modules = Modules._entered
    if modules is None or modules.name != name:
        modules = Modules(Path(folder))
        modules.name, modules.files, modules._namespaces = name, files, namespaces
        modules.enter()
    return modules
