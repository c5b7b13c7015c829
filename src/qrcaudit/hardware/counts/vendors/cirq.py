"""A Cirq result, as `cirq.to_json` saves it."""

import re
from math import prod
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.cells import listing
from qrcaudit.hardware.counts.bits import add_bits
from qrcaudit.hardware.counts.found import PENNYLANE, Found, Reader

_QUBIT = re.compile(r"q\([-\d, ]+\)")


def reader_for(record: dict[Any, Any]) -> Reader | None:
    has_shots = "records" in record or "measurements" in record
    return _add_result if "cirq_type" in record and has_shots else None


def _numbers(name: str) -> list[Any]:
    """Sorts "m2" before "m10"."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]


def _add_result(result: dict[str, Any], found: Found) -> None:
    records = result.get("records") or result.get("measurements")
    if not records:
        raise InputError(f"row {len(found.rows) + 1} has no measurements. Measure its qubits.")
    found.fix("a Cirq result", PENNYLANE)
    chosen = found.chosen(records)
    keys = chosen or sorted(records, key=_numbers)
    bits = np.hstack([_bits(key, records[key]) for key in keys])
    qubits = [qubit for key in keys for qubit in _QUBIT.findall(key)]
    if not chosen and len(set(qubits)) == len(qubits) == bits.shape[1]:
        columns = sorted(range(len(qubits)), key=lambda column: _numbers(qubits[column]))
        bits = bits[:, columns]
        found.tell(f"The qubits are {listing(qubits[column] for column in columns)}.")
    elif len(keys) > 1 and not chosen:
        found.warn(
            f"the measurement keys {listing(keys)} are joined in this order, since the file does "
            "not name their qubits. For another order, or one key alone, end the file's name "
            f"with #{'+'.join(keys[1::-1])} or #{keys[0]}."
        )
    else:
        found.tell(f"The bits are those of {listing(keys)}, in the order measured.")
    add_bits(bits, found)


def _bits(key: str, record: dict[str, Any]) -> Array:
    shape = record["shape"]
    if not record["binary"]:
        raise InputError(f"the measurement {key!r} has outcomes other than 0 and 1.")
    if len(shape) == 3 and shape[1] != 1:
        raise InputError(
            f"the key {key!r} is measured {shape[1]} times in each shot. Give each its own key."
        )
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(record["packed_digits"]), np.uint8))
    return bits[: prod(shape)].reshape(shape[0], shape[-1])
