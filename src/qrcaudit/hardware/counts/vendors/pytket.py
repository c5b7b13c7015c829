"""A pytket result, as `BackendResult.to_dict` gives it."""

from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.cells import listing
from qrcaudit.hardware.counts.bits import add_bits
from qrcaudit.hardware.counts.found import PENNYLANE, Found, Reader


def reader_for(record: dict[Any, Any]) -> Reader | None:
    match record:
        case {"qubits": list(), "bits": [[str(), list()], *_]}:
            return _add_result
    return None


def _add_result(result: dict[str, Any], found: Found) -> None:
    """Bits are sorted by register and index, as pytket's `get_counts` sorts them."""
    found.fix("a pytket result", PENNYLANE)
    bits = result["bits"]
    by_name = sorted(range(len(bits)), key=bits.__getitem__)
    registers = found.pick(sorted({name for name, _ in bits}))
    columns = [at for register in registers for at in by_name if bits[at][0] == register]
    found.tell(f"The bits are {listing(f'{bits[at][0]}{bits[at][1]}' for at in columns)}.")
    if result.get("shots"):
        add_bits(_unpacked(result["shots"], len(bits))[:, columns], found)
    elif result.get("counts"):
        row: dict[str, int] = {}
        for item in result["counts"]:
            key = "".join(map(str, _unpacked(item["outcome"], len(bits))[0, columns]))
            row[key] = row.get(key, 0) + item["count"]
        found.rows.append(row)
    else:
        raise InputError(f"row {len(found.rows) + 1} has no shots. Run it again with shots.")


def _unpacked(outcomes: dict[str, Any], width: int) -> Array:
    if outcomes["width"] != width:
        raise InputError(f"it names {width} bits, but its outcomes have {outcomes['width']}.")
    return np.unpackbits(np.array(outcomes["array"], np.uint8), axis=1)[:, :width]
