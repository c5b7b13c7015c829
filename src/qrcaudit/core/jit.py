"""Compilation of the kernels: serial, free of the GIL, and cached where that is possible."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call. Numba's cache raises where no folder is writable."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:
        return njit(**options)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A kernel's helper, which LLVM inlines: far quicker to compile than Numba's own inlining."""
    return njit(nogil=True, error_model="numpy", fastmath={"contract"}, forceinline=True)(function)
