"""How values become bytes in the store: JSON and `.npy`, compressed, and never a pickle.

zlib's own checksum covers every value, so damage is found when it is read. A value's label, which
says what row it belongs to, is zlib's preset dictionary: under another label it fails too.
"""

import hashlib
import io
import json
import zlib
from functools import cache
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import plain
from qrcaudit.core.plan import Outcome
from qrcaudit.store.migrations import migrated

Value = TypeVar("Value")


def _pack(content: bytes, level: int, label: tuple[object, ...]) -> bytes:
    packer = zlib.compressobj(level, zdict=_dictionary(label))
    return packer.compress(content) + packer.flush()


def _unpack(data: object, label: tuple[object, ...]) -> bytes:
    unpacker = zlib.decompressobj(zdict=_dictionary(label))
    content = unpacker.decompress(data) if isinstance(data, bytes) else b""
    if not unpacker.eof:
        raise zlib.error("the value is incomplete")
    return content


def _dictionary(label: tuple[object, ...]) -> bytes:
    # Hashed, since the checksum of a dictionary tells similar short texts apart poorly.
    return hashlib.sha512("/".join(map(str, label)).encode()).digest()


def pack_json(value: Any, *label: object) -> bytes:
    return _pack(json.dumps(value, default=plain, separators=(",", ":")).encode(), 1, label)


def unpack_json(data: bytes, *label: object) -> Any:
    return json.loads(_unpack(data, label))


def pack_array(array: Array, *label: object) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    # Floating-point bits hardly compress, so they only get the checksum.
    return _pack(buffer.getvalue(), 0 if array.dtype.kind == "f" else 1, label)


def unpack_array(data: bytes, *label: object) -> Array:
    return np.load(io.BytesIO(_unpack(data, label)), allow_pickle=False)


def outcome_to_json(outcome: Outcome) -> dict[str, Any]:
    """An outcome's record. It only names the arrays, which are stored apart and read on demand."""
    return {**plain(outcome), "fit": {**plain(outcome.fit), "arrays": list(outcome.fit.arrays)}}


def decoded(kind: type[Value], values: Any) -> Value:
    """A stored value of any format, as today's type."""
    return _adapter(kind).validate_python(migrated(kind, values))


_adapter: Any = cache(TypeAdapter)
