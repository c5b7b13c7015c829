"""How values become bytes in the store: JSON and `.npy`, compressed, and never a pickle.

zlib's own checksum covers every value, so damage is found when it is read.
"""

import io
import json
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array, Budget, Cost, Fit, Readout, Trial
from qrcaudit.core.keys import plain
from qrcaudit.core.plan import Outcome


def pack_json(value: Any) -> bytes:
    return zlib.compress(json.dumps(value, default=plain, separators=(",", ":")).encode(), 1)


def unpack_json(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))


def pack_array(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    # Floating-point bits hardly compress, so they only get the checksum.
    return zlib.compress(buffer.getvalue(), 0 if array.dtype.kind == "f" else 1)


def unpack_array(data: bytes) -> Array:
    return np.load(io.BytesIO(zlib.decompress(data)), allow_pickle=False)


def split_outcome(outcome: Outcome) -> tuple[Outcome, dict[str, Array]]:
    """An outcome's record, and its arrays, which are stored apart and read on demand."""
    return replace(outcome, fit=replace(outcome.fit, arrays={})), outcome.fit.arrays


def outcome_from_json(values: dict[str, Any]) -> Outcome:
    fit = values["fit"]
    parts = {
        "trials": tuple(Trial(**trial) for trial in fit["trials"]),
        "edges": tuple(fit["edges"]),
        "cost": Cost(**fit["cost"]) if fit["cost"] else None,
    }
    nested = {
        "budget": Budget(**values["budget"]),
        "readout": Readout(**values["readout"]),
        "fit": Fit(**{**fit, **parts}),
    }
    return Outcome(**{**values, **nested})
