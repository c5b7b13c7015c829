"""Finding the rows of outcomes in a saved result, whichever tool wrote it.

Outcomes stay as they were written. `counts.py` decodes the keys and applies the bit order.
"""

import ast
import base64
import json
import re
import zlib
from collections import Counter
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.arrays import read_arrays
from qrcaudit.data.readers.text import read_text
from qrcaudit.hardware.counts.tables import rows_of_table

MAX_BYTES = 500_000_000  # of a text file, and of the arrays packed inside it
MAX_PYTHON_BYTES = 20_000_000  # Python's parser needs far more memory than JSON's
MAX_NESTING = 16

Row = dict[Any, Any]  # outcome: count

_ID_KEYS = ("id", "row_id", "row")
_COUNT_KEYS = ("counts", "measurement_counts", "measurementCounts")
_WRAPPED = re.compile(
    r"\b(?:(?:np|numpy)\.\w+|array|tensor)\(\s*('[^'()]*'|[-+.\de]+)\s*(?:,[^()]*)?\)"
)
# Comments, a Markdown fence and "counts =" may stand before a pasted result.
_PREAMBLE = re.compile(r"\A(\s*(#|//|```)[^\n]*\n)*\s*(\w+\s*=\s*(?=[\[{]))?")
_BINARY_TABLES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".parquet", ".pq")


@dataclass(frozen=True, eq=False)
class Shots:
    """A row that lists every shot."""

    bits: Array  # (shots, bits)
    registers: tuple[int, ...]  # their sizes, from left to right


@dataclass
class Found:
    rows: list[Row | Shots] = field(default_factory=list)
    ids: list[str] | None = None
    order: str | None = None  # the bit order, where the format fixes it
    registers: tuple[int, ...] = ()  # where a header gives the sizes for the keys
    is_table: bool = False
    unpacked_bytes: int = 0

    def name(self, index: int) -> str:
        return f"row {index + 1}" if self.ids is None else f"row {self.ids[index]!r}"


def read_rows(path: Path) -> Found:
    suffix = path.suffix.lower()
    content: Any = None
    if suffix in (".npy", ".npz"):
        content = read_arrays(path)
    elif suffix not in _BINARY_TABLES:
        content = read_text(path, MAX_BYTES)
        content = _PREAMBLE.sub("", content).rstrip("` \n")
        if not content:
            raise InputError(f"{path} is empty. Check that it was saved whole.")
    if content is None or (isinstance(content, str) and not _is_structured(content, suffix)):
        rows, ids = rows_of_table(path)
        return Found(list(rows), ids, is_table=True)
    found = Found()
    try:
        if isinstance(content, str):
            _visit(_parse(content), found, 0)
        else:
            _visit_arrays(content, found)
        _check_ids(found)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} looks like a saved result, but is damaged or incomplete "
            f"({type(error).__name__}: {error!s:.80}). Save it again."
        ) from error
    return found


def _is_structured(text: str, suffix: str) -> bool:
    return suffix in (".json", ".jsonl") or text.startswith(("{", "[", "Counter(", "({"))


def _check_ids(found: Found) -> None:
    if found.ids is None:
        return
    if len(found.ids) != len(found.rows):
        raise InputError(f"it has {len(found.rows)} rows but {len(found.ids)} ids. Give one each.")
    for name, count in Counter(found.ids).most_common(1):
        if count > 1:
            raise InputError(f"the row id {name!r} occurs {count} times. Give each row its own.")


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {key!r:.80} occurs twice in one dictionary. Keep one.")
    return mapping


def _parse(text: str) -> Any:
    """JSON, JSON lines, or what Python prints for dictionaries."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    next_value = re.compile(r"[^\s,]")
    values: list[Any] = []
    place = 0
    try:
        while place < len(text) or not values:
            value, place = decoder.raw_decode(text, place)
            values.append(value)
            place = more.start() if (more := next_value.search(text, place)) else len(text)
    except RecursionError:
        raise InputError(f"it nests more than {MAX_NESTING} deep.") from None
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno} is not valid JSON ({error.msg})"
        if len(text) > MAX_PYTHON_BYTES:
            raise InputError(f"{problem}. Save a file this large with json.dump.") from None
        try:
            values = _parse_python(text)
        except InputError:
            raise
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise InputError(f"{problem}, nor a Python dictionary. Save it again.") from None
    return values[0] if len(values) == 1 else values


def _parse_python(text: str) -> list[Any]:
    text = re.sub(r"\bCounter\(", "(", _WRAPPED.sub(r"\1", text))
    module = ast.parse(text)
    for node in ast.walk(module):
        if isinstance(node, ast.Dict):
            _without_repeats([(ast.literal_eval(key or module), None) for key in node.keys])
    if not module.body:
        raise SyntaxError
    return [ast.literal_eval(s.value if isinstance(s, ast.Expr) else s) for s in module.body]


def _visit(value: Any, found: Found, depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"it nests more than {MAX_NESTING} deep.")
    if isinstance(value, dict):
        _visit_dictionary(value, found, depth + 1)
    elif not isinstance(value, list | tuple):
        raise InputError(f"expected counts for row {len(found.rows) + 1}, not {value!r:.40}.")
    elif not value and depth:
        found.rows.append({})
    elif value and all(isinstance(item, str) for item in value):
        found.rows.append(dict(Counter(value)))  # Qiskit's memory: one bitstring a shot
    elif value and isinstance(value[0], list) and value[0] and isinstance(value[0][0], int):
        _add_bits(np.array(value), found)
    else:
        for item in value:
            _visit(item, found, depth + 1)


def _visit_dictionary(value: dict[Any, Any], found: Found, depth: int) -> None:
    kind = value.get("__type__")
    if kind == "DataBin":
        _add_bit_arrays(value["__value__"]["fields"], found)
    elif kind == "BitArray":
        _add_bit_arrays({"": value}, found)
    elif kind:
        _visit(value["__value__"], found, depth)
    elif "measurements" in value or "measurementProbabilities" in value:
        _add_braket(value, found)
    elif key := next((key for key in _COUNT_KEYS if key in value), None):
        if names := [str(value[name]) for name in _ID_KEYS if name in value]:
            found.ids = found.ids or []
            found.ids.append(names[0])
        elif "ids" in value:
            found.ids = [str(name) for name in value["ids"]]
        _visit(value[key], found, depth)
    elif key := next((key for key in ("pub_results", "results", "data") if key in value), None):
        if key == "data" and "success" in value:
            _read_header(value, found)
        _visit(value[key], found, depth)
    elif not any(isinstance(item, dict | list | tuple) for item in value.values()):
        found.rows.append(value)
    elif all(isinstance(item, dict) and "samples" in item for item in value.values()):
        _add_samples(list(value.values()), found)
    elif found.rows or found.ids:
        raise InputError(f"row {len(found.rows) + 1} has the keys {[*value]!r:.60}, not outcomes.")
    else:
        for item in value.values():
            _visit(item, found, depth)
        found.ids = [str(name) for name in value]


def _read_header(experiment: dict[str, Any], found: Found) -> None:
    """One experiment of Qiskit's `Result.to_dict()`."""
    if not experiment["success"] or "counts" not in experiment["data"]:
        raise InputError(f"experiment {len(found.rows) + 1} failed or has no counts. Run it again.")
    header = experiment.get("header") or {}
    sizes = [size for _, size in header.get("creg_sizes") or []] or [header.get("memory_slots")]
    registers = tuple(int(size) for size in reversed(sizes) if size)
    if sum(registers) > 1 << 16 or (found.rows and sum(registers) != sum(found.registers)):
        raise InputError(f"experiment {len(found.rows) + 1} has an unexpected number of bits.")
    found.registers, found.order = registers, "qiskit"


def _add_bit_arrays(fields: dict[str, Any], found: Found) -> None:
    """The registers of a sampler's result, as IBM Runtime's JSON encoder saves them."""
    parts: list[Array] = []
    for name, item in fields.items():
        if item.get("__type__") != "BitArray":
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
    found.order = "qiskit"
    _add_bits(np.concatenate(parts, axis=-1), found, tuple(part.shape[-1] for part in parts))


def _add_samples(registers: list[dict[str, Any]], found: Found) -> None:
    """The registers of a result from IBM's web service: one hexadecimal number a shot."""
    found.order = "qiskit"
    columns = [np.array(register["samples"], dtype=str) for register in registers]
    sizes = [register.get("num_bits", 0) for register in registers]
    if all(sizes):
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


def _add_braket(result: dict[str, Any], found: Found) -> None:
    """A gate-model task's results.json. Its columns follow `measuredQubits`."""
    found.order = "pennylane"
    measured = result.get("measuredQubits") or result.get("measured_qubits")
    columns: Any = np.argsort(measured) if measured else slice(None)
    if result.get("measurements"):
        _add_bits(np.array(result["measurements"])[:, columns], found)
        return
    shots = result["taskMetadata"]["shots"]
    shares = result["measurementProbabilities"]
    found.rows.append(
        {"".join(np.array([*k])[columns]): round(p * shots) for k, p in shares.items()}
    )


def _visit_arrays(arrays: dict[str, Array], found: Found) -> None:
    for key in ("ids", *_ID_KEYS):
        if key in arrays and len(arrays) > 1:
            found.ids = [str(name) for name in arrays.pop(key).ravel().tolist()]
    if len(arrays) > 1 and any(array.ndim != 2 for array in arrays.values()):
        raise InputError(
            f"it holds the arrays {', '.join(arrays)[:80]}. Keep one of shape "
            "(rows, shots, qubits) and, if you like, one named 'ids'."
        )
    for array in arrays.values():
        _add_bits(array, found)
    if len(arrays) > 1 and not all(re.fullmatch(r"arr_\d+", key) for key in arrays):
        found.ids = found.ids or list(arrays)


def _add_bits(array: Array, found: Found, registers: tuple[int, ...] = ()) -> None:
    if array.ndim < 2 or not array.size or array.dtype.kind not in "biuf":
        raise InputError(
            f"it holds {array.dtype} values of shape {array.shape}. "
            "Give bits of shape (rows, shots, qubits)."
        )
    for row in array.reshape(-1, *array.shape[-2:]):
        wrong = row[(row != 0) & (row != 1)]
        if wrong.size:
            raise InputError(
                f"row {len(found.rows) + 1} holds the value {wrong[0]}, which is not a bit. "
                "Give 0 for the eigenvalue +1, and 1 for -1."
            )
        found.rows.append(Shots(row.astype(np.uint8, copy=False), registers or row.shape[1:]))
