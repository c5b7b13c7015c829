"""A name for an object given from Python, made from its values and the user's code in it.

A pickle will not do: it names a class without its code, and its bytes vary between processes.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from qrcaudit.core.keys import digest
from qrcaudit.study.models.modules import Modules, is_own
from qrcaudit.study.models.scan import Scan, scan

# What Python and the libraries note in a class for themselves.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__"),
    *("__annotations__", "__abstractmethods__", "_abc_impl", "__static_attributes__"),
}
_CODE = (
    *("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_exceptiontable"),
    *("co_argcount", "co_kwonlyargcount"),
)


class Content:
    def __init__(self, thing: Any, modules: Modules) -> None:
        self.own = False  # whether any of the code is the user's
        self.scan = Scan()  # of all that it holds
        self._modules = modules
        self._named: dict[int, tuple[Any, str]] = {}  # holding an object keeps its id its own
        script = getattr(sys.modules.get("__main__"), "__file__", None)
        folders = {modules.folder, str(Path(script).absolute().parent) if script else ""}
        self._folders = sorted((f for f in folders if Path(f).name), key=len, reverse=True)
        self.name = self._name(thing)

    def _name(self, thing: Any) -> str:
        if isinstance(thing, PurePath):
            thing = str(thing)
        if type(thing) is str:
            self.scan.texts.add(thing)
            # The folder may move.
            inside = (thing.removeprefix(f) for f in self._folders if thing.startswith(f))
            return repr(next((f"<folder>{rest}" for rest in inside), thing))
        if thing is None or thing is ... or type(thing) in (bool, int, float, complex):
            return repr(thing)
        if id(thing) not in self._named:
            self._named[id(thing)] = thing, f"<cycle {type(thing).__name__}>"
            parts = [type(thing).__name__, *map(self._name, self._parts(thing))]
            self._named[id(thing)] = thing, hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
        return self._named[id(thing)][1]

    def _parts(self, thing: Any) -> Any:
        if type(thing) in (list, tuple):
            return thing
        if type(thing) is dict:
            return thing.items()
        if isinstance(thing, set | frozenset):
            return sorted(map(self._name, thing))
        if type(thing) in (bytes, bytearray):
            return [hashlib.sha256(thing).hexdigest()]
        if type(thing) is np.ndarray and not thing.dtype.hasobject:
            return [digest(thing)]
        if isinstance(thing, CodeType):
            return [getattr(thing, name) for name in _CODE]
        if isinstance(thing, ModuleType):
            return self._home(thing.__name__)
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if isinstance(thing, type):
            return self._class(thing)
        if isinstance(thing, cached_property):
            return [thing.func]
        if hasattr(type(thing), "py_func") or "py_func" in getattr(thing, "__dict__", ()):
            return [thing.py_func]  # Numba's state holds a random name
        return self._state(thing)

    def _is_users(self, module: str) -> bool:
        file = getattr(self._modules.callers(module), "__file__", None)
        if module == "__main__" or file:
            return module == "__main__" or is_own(file)
        return module.partition(".")[0] not in sys.stdlib_module_names and (
            self._modules.callers(module) is None or is_own(self._first_folder(module))
        )

    def _first_folder(self, module: str) -> str | None:
        return next(iter(getattr(self._modules.callers(module), "__path__", ())), None)

    def _home(self, module: str) -> list[Any]:
        if self._is_users(module):
            self.own = True
            below = [name for name in list(sys.modules) if name.startswith(f"{module}.")]
            self.scan.imports.update([module], below)
            return [module]
        package = sys.modules.get(module.partition(".")[0])
        ours = module.partition(".")[0] == "qrcaudit"  # a release alone changes no number
        return [module, None if ours else str(getattr(package, "__version__", None))]

    def _function(self, function: FunctionType) -> Iterator[Any]:
        # A decorator's function bears the name and module of the one that it wraps.
        space, code = function.__globals__, function.__code__
        module = str(space.get("__name__"))
        yield self._home(module), code.co_qualname
        users = self._is_users(module)
        if users or "<" in code.co_qualname:
            for cell in function.__closure__ or ():
                with suppress(ValueError):  # an empty one
                    yield cell.cell_contents
        if not users:
            return
        yield code, function.__defaults__, function.__kwdefaults__, vars(function)
        found = scan(code)
        self.scan.imports.update(name for name in found.imports if not name.startswith("."))
        self.scan.untracked |= found.untracked
        # A worker takes an imported function's globals from its file, which is named apart.
        imported = getattr(self._modules.callers(module), "__dict__", None) is space
        if module == "__main__" or not imported or "<" in code.co_qualname:
            yield [(name, space[name]) for name in sorted(found.names) if name in space]

    def _class(self, kind: type) -> Iterator[Any]:
        module = str(kind.__module__)
        yield self._home(module), kind.__qualname__
        if not self._is_users(module):
            yield getattr(kind, "_revision", None) if module.startswith("qrcaudit.") else None
            return
        imported = module != "__main__" and "<" not in kind.__qualname__
        yield kind.__bases__
        for name, member in sorted(vars(kind).items()):
            if name not in _BOOKKEEPING and (not imported or isinstance(member, FunctionType)):
                yield name, member

    def _state(self, thing: Any) -> list[Any]:
        """What a pickle would rebuild it from."""
        try:
            reducer = cloudpickle.Pickler.dispatch_table.get(type(thing))
            state = reducer(thing) if reducer else thing.__reduce_ex__(4)
            if isinstance(state, str):
                return [state, getattr(thing, "__wrapped__", None)]
            return [list(part) if isinstance(part, Iterator) else part for part in state]
        except Exception:
            self.scan.untracked.add(f"holds a {type(thing).__name__}, whose content is unreadable")
            return [type(thing)]
