"""Qiskit's saved results: `Result.to_dict()`, IBM Runtime's JSON, and IBM's web service."""

import base64
import zlib
from collections import Counter
from io import BytesIO
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.cells import listing
from qrcaudit.hardware.counts.bits import add_bits
from qrcaudit.hardware.counts.found import MAX_BYTES, QISKIT, Found, Reader


def reader_for(record: dict[Any, Any]) -> Reader | None:
    if record.get("__type__") in ("DataBin", "BitArray"):
        return _add_bit_arrays
    if "success" in record and isinstance(record.get("data"), dict):
        counts = record["data"].get("counts")
        if "header" in record or (isinstance(counts, dict) and _is_hexadecimal([*counts])):
            return _add_experiment
    if record and all(_is_register(item) for item in record.values()):
        return _add_samples
    return None


def _is_hexadecimal(value: Any) -> bool:
    while isinstance(value, list) and value:
        value = value[0]
    return isinstance(value, str) and value.startswith("0x")


def _is_register(item: Any) -> bool:
    return isinstance(item, dict) and _is_hexadecimal(item.get("samples"))


def _add_experiment(experiment: dict[str, Any], found: Found) -> None:
    data = experiment["data"]
    if not experiment["success"] or not (data.get("counts") or _is_hexadecimal(data.get("memory"))):
        raise InputError(f"experiment {len(found.rows) + 1} failed or has no counts. Run it again.")
    header = experiment.get("header") or {}
    sizes = [size for _, size in header.get("creg_sizes") or []] or [header.get("memory_slots")]
    registers = tuple(int(size) for size in reversed(sizes) if size)
    if sum(registers) > 1 << 16 or (found.rows and sum(registers) != sum(found.registers)):
        raise InputError(f"experiment {len(found.rows) + 1} has an unexpected number of bits.")
    found.registers = registers
    found.fix("a Qiskit result", QISKIT)
    found.rows.append(data.get("counts") or dict(Counter(data["memory"])))


def _in_use(names: list[str], found: Found) -> list[str]:
    names = found.pick(names)
    if len(names) > 1:
        found.tell(f"The registers {listing(names)} are joined, and the first holds qubit 0.")
    return names


def _add_bit_arrays(record: dict[str, Any], found: Found) -> None:
    """The registers of a sampler's result. `field_names` keeps the circuit's order of them."""
    content = record["__value__"]
    fields = content["fields"] if record["__type__"] == "DataBin" else {"": record}
    names = content.get("field_names") or list(fields)
    if sorted(names) != sorted(fields):
        raise InputError(f"its field_names, {listing(names)}, are not its fields. Save it again.")
    parts: list[Array] = []
    for name in _in_use(names, found):
        item = fields[name]
        if not isinstance(item, dict) or item.get("__type__") != "BitArray":
            raise InputError(f"the field {name!r} holds no bits. Give a Sampler's result.")
        room = max(MAX_BYTES - found.unpacked_bytes, 1)
        packed = base64.b64decode(item["__value__"]["array"]["__value__"])
        content = zlib.decompressobj().decompress(packed, room)
        found.unpacked_bytes += 8 * len(content)
        if found.unpacked_bytes >= MAX_BYTES:
            raise InputError(f"it unpacks to more than {MAX_BYTES:,} bits. Split it.")
        stream = BytesIO(content)
        np.lib.format.read_magic(stream)
        shape, fortran, _ = np.lib.format.read_array_header_1_0(stream)
        array = np.frombuffer(stream.read(), np.uint8).reshape(shape, order="F" if fortran else "C")
        parts.insert(0, np.unpackbits(array, axis=-1)[..., -item["__value__"]["num_bits"] :])
    found.fix("an IBM Runtime result", QISKIT)
    add_bits(np.concatenate(parts, axis=-1), found, tuple(part.shape[-1] for part in parts))


def _add_samples(record: dict[str, Any], found: Found) -> None:
    """The registers of a result from IBM's web service: one hexadecimal number a shot."""
    found.fix("a result of IBM's web service", QISKIT)
    registers = [record[name] for name in _in_use(list(record), found)]
    columns = [np.array(register["samples"], dtype=str) for register in registers]
    sizes = [register.get("num_bits", 0) for register in registers]
    if all(sizes):
        if found.rows and sum(sizes) != sum(found.registers):
            raise InputError(f"row {len(found.rows) + 1} has another number of bits than row 1.")
        found.registers = tuple(reversed(sizes))
    elif len(registers) > 1:
        raise InputError("its registers do not state their sizes in 'num_bits'.")
    shifts = np.cumsum([0, *sizes[:-1]]).tolist()
    for row in zip(*(column.reshape(-1, column.shape[-1]) for column in columns), strict=True):
        tally = Counter(zip(*(part.tolist() for part in row), strict=True))
        found.rows.append(
            {
                hex(sum(int(text, 16) << shift for text, shift in zip(key, shifts, strict=True))): n
                for key, n in tally.items()
            }
        )
