"""Names made from content, and random streams made from names."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np


class Identified:
    """A dataclass that is part of a stored task's name.

    The fields in `IDENTITY` always count, and that list never changes. Any other field counts only
    when it is not at its default, so adding one renames no stored task.
    """

    IDENTITY: ClassVar[tuple[str, ...]]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def identity(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.IDENTITY}
        kind: type = type(self)
        for name, default in _later_fields(kind):
            if (value := getattr(self, name)) != default:
                values[name] = value
        return values


@cache
def _later_fields(kind: Any) -> list[tuple[str, Any]]:
    return [
        (field.name, field.default) for field in fields(kind) if field.name not in kind.IDENTITY
    ]


def plain(value: Any) -> Any:
    """The JSON form of a dataclass, a model or a NumPy value, for `json.dumps(default=...)`."""
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def canonical(value: Any) -> str:
    return _ENCODER.encode(value)


def _identity(value: Any) -> Any:
    return value.identity() if isinstance(value, Identified) else plain(value)


_ENCODER = json.JSONEncoder(default=_identity, sort_keys=True, separators=(",", ":"))


def key_of(*parts: Any) -> str:
    """A 96-bit name for JSON-like content."""
    return hashlib.sha256(canonical(parts).encode()).hexdigest()[:24]


def digest(*arrays: np.ndarray) -> str:
    """A 96-bit name for the shapes, types and values of numeric arrays."""
    state = hashlib.sha256()
    for array in arrays:
        state.update(f"{array.dtype.str}{array.shape}".encode())
        state.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return state.hexdigest()[:24]


def fingerprint(*arrays: np.ndarray) -> list[float]:
    """One number for each array, which any real change moves but rounding error hardly does."""
    return [float(np.cos(np.arange(a.size)) @ a.ravel()) / a.size**0.5 for a in arrays]


def seed_for(*parts: Any) -> int:
    """A 32-bit seed from named parts, such as (study seed, replicate, "reservoir")."""
    return int(key_of(*parts)[:8], 16)


def stream(*parts: Any) -> np.random.Generator:
    return np.random.default_rng(int(key_of(*parts), 16))
