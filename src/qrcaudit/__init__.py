"""The referee for quantum-reservoir claims."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qrcaudit.audit.referee import audit_run
    from qrcaudit.cli.workflow import run_study
    from qrcaudit.core.errors import InputError
    from qrcaudit.data.named import load_dataset
    from qrcaudit.quantum.ising import IsingReservoir
    from qrcaudit.quantum.rydberg import RydbergReservoir
    from qrcaudit.stats.compare import compare

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "IsingReservoir",
    "RydbergReservoir",
    "audit_run",
    "compare",
    "load_dataset",
    "run_study",
]

# Loaded on first use, so that `qrcaudit --help` imports no NumPy.
_HOMES = {
    "InputError": "core.errors",
    "IsingReservoir": "quantum.ising",
    "RydbergReservoir": "quantum.rydberg",
    "audit_run": "audit.referee",
    "compare": "stats.compare",
    "load_dataset": "data.named",
    "run_study": "cli.workflow",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qrcaudit' has no attribute {name!r}")
    return getattr(import_module(f"qrcaudit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
