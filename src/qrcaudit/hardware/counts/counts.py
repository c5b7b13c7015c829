"""Measured outcomes and their counts, from the files that devices and simulators leave.

The files of different vendors look alike, so the bit order is always stated:

    "qiskit"      the rightmost bit, or an array's last column, is qubit 0
    "pennylane"   the leftmost bit, or an array's first column, is qubit 0 (Braket's too)
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Array
from qrcaudit.hardware.counts.formats import Found, Row, read_rows
from qrcaudit.quantum.circuit.circuit import MAX_QUBITS

BIT_ORDERS = ("qiskit", "pennylane")
MAX_SHOTS = 999_999_999  # in one row

_SPREADSHEET_DIGITS = 15
_DECORATION = re.compile(r"^['\"=|(\[\s]+|['\">⟩)\]\s]+$|(?<=\d)[.,]0$")


@dataclass(frozen=True, eq=False)
class Counts:
    """Row r's outcomes and counts are those from `starts[r]` up to `starts[r + 1]`."""

    qubits: int
    outcomes: Array  # bytes of `numpy.packbits`, one outcome a line, with qubit 0 first
    counts: Array
    starts: Array
    ids: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shots(self) -> Array:
        return np.add.reduceat(self.counts, self.starts[:-1])

    @property
    def row_of_outcome(self) -> Array:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def take(self, rows: Array) -> "Counts":
        sizes = np.diff(self.starts)[rows]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        lines = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], sizes)
        ids = self.ids and tuple(self.ids[row] for row in rows)
        return Counts(self.qubits, self.outcomes[lines], self.counts[lines], starts, ids)


def read_counts(path: str | Path, bit_order: str | None, qubits: int | None = None) -> Counts:
    """One row for each circuit that was run.

    `qubits` gives the width of keys that do not show theirs. It also drops the unused register
    that Qiskit's `measure_all` can leave.
    """
    if bit_order is None:
        raise InputError(
            f"State the bit order of {path}: 'qiskit' if the rightmost bit is qubit 0, or "
            "'pennylane' if the leftmost is, as in Braket too. The files look alike."
        )
    order = bit_order.lower()
    if order not in BIT_ORDERS:
        raise InputError(f"Unknown bit order {bit_order!r}. {suggest(order, BIT_ORDERS)}")
    if qubits is not None and not 1 <= qubits <= MAX_QUBITS:
        raise InputError(f"The number of qubits must be 1 to {MAX_QUBITS}, not {qubits}.")
    found = read_rows(Path(path))
    if found.order not in (None, order):
        raise InputError(
            f"{path} is in a format whose bit order is always {found.order!r}, not {order!r}. "
            f"State {found.order!r}."
        )
    try:
        return _assemble(found, order, qubits)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _assemble(found: Found, order: str, qubits: int | None) -> Counts:
    if not found.rows:
        raise InputError("it holds no counts.")
    packed, counts = [], []
    layouts: dict[int, tuple[int, tuple[int, ...]]] = {}
    for index, (lines, tally, registers) in enumerate(_decoded(found, qubits)):
        if not 0 < tally.sum() <= MAX_SHOTS:
            raise InputError(
                f"{found.name(index)} has {tally.sum()} shots; a row needs 1 to {MAX_SHOTS:,}."
            )
        packed.append(lines[tally > 0])
        counts.append(tally[tally > 0])
        layouts.setdefault(sum(registers), (index, registers))
    if len(layouts) > 1:
        shown = (f"{found.name(row)} has {width}" for width, (row, _) in list(layouts.items())[:2])
        raise InputError(f"the rows differ in their number of bits: {' and '.join(shown)}.")
    [(width, (_, registers))] = layouts.items()
    if width > MAX_QUBITS:
        raise InputError(f"its outcomes have {width:,} bits, and the limit is {MAX_QUBITS:,}.")
    outcomes = np.concatenate(packed)
    columns = _measured_columns(outcomes, registers, qubits)[:: -1 if order == "qiskit" else 1]
    blocks = np.array_split(outcomes, 1 + outcomes.size // 1_000_000)
    outcomes = np.concatenate([np.packbits(np.unpackbits(b, 1)[:, columns], 1) for b in blocks])
    starts = np.cumsum([0, *map(len, counts)])
    ids = None if found.ids is None else tuple(found.ids)
    return Counts(len(columns), outcomes, np.concatenate(counts), starts, ids)


def _measured_columns(outcomes: Array, registers: tuple[int, ...], qubits: int | None) -> Array:
    width = sum(registers)
    if qubits in (None, width):
        return np.arange(width)
    seen = np.unpackbits(np.bitwise_or.reduce(outcomes))
    parts = np.split(np.arange(width), np.cumsum(registers)[:-1])
    columns = np.array([column for part in parts if seen[part].any() for column in part])
    if len(columns) != qubits:
        raise InputError(
            f"its outcomes have {' + '.join(map(str, registers))} bits, but {qubits} qubits "
            "were stated. Correct the number of qubits."
        )
    return columns


def _decoded(found: Found, qubits: int | None) -> Iterator[tuple[Array, Array, tuple[int, ...]]]:
    """Each row's packed outcomes as written, their counts, and the sizes of its registers."""
    keys = dict.fromkeys(key for row in found.rows if isinstance(row, dict) for key in row)
    if keys:
        table, registers = _decode_keys(list(keys), found, qubits)
        places = {key: place for place, key in enumerate(keys)}
    for index, row in enumerate(found.rows):
        if not isinstance(row, dict):
            packed = np.packbits(row.bits, axis=1)
            whole = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
            _, first, tally = np.unique(whole, return_index=True, return_counts=True)
            yield packed[first], tally, row.registers
        elif row:
            lines = table[[places[key] for key in row]]
            yield lines, _whole_counts(row, found.name(index)), registers
        else:
            raise InputError(f"{found.name(index)} is empty. Run it again, or remove it.")


def _whole_counts(row: Row, name: str) -> Array:
    counts = [float(n) if isinstance(n, str) and n.isdecimal() else n for n in row.values()]
    for key, count in zip(row, counts, strict=True):
        if type(count) not in (int, float) or not 0 <= count <= MAX_SHOTS or count != int(count):
            raise InputError(
                f"{name} gives {count!r:.30} for the outcome {key!r}. Counts must be whole "
                "numbers of shots, not probabilities."
            )
    return np.array(counts, dtype=np.int64)


def _decode_keys(keys: list, found: Found, qubits: int | None) -> tuple[Array, tuple[int, ...]]:
    texts = [_key_text(key) for key in keys]
    registers = found.registers
    if any(text.startswith("0x") for text in texts):
        texts = _from_numbers(texts, 16, sum(registers) or qubits)
    elif not found.is_table and _are_decimal(texts):
        texts = _from_numbers(texts, 10, qubits)
    for key, text in zip(keys, texts, strict=True):
        if not text or text.strip("01 "):
            spoiled = re.fullmatch(r"[\d.,]+e\+?\d+", text)
            fix = "A spreadsheet rounded it: store bitstrings as text." if spoiled else ""
            raise InputError(f"the outcome {key!r:.80} is not a bitstring. {fix}".strip())
    registers = registers or tuple(map(len, texts[0].split()))
    digits = [text.replace(" ", "") for text in texts]
    lengths = set(map(len, digits))
    padded = any(len(text) > 1 and text[0] == "0" for text in digits)
    if len(lengths) > 1 and padded:
        short, long = min(digits, key=len), max(digits, key=len)
        raise InputError(f"the outcomes {short!r} and {long!r} differ in length.")
    if len(lengths) > 1 or (found.is_table and not padded and len(registers) == 1):
        digits = _restore_zeros(digits, qubits, found.is_table)
        registers = (len(digits[0]),)
    bits = np.frombuffer("".join(digits).encode(), np.uint8).reshape(len(digits), -1) - ord("0")
    if sum(registers) != bits.shape[1]:
        registers = (bits.shape[1],)
    return np.packbits(bits, axis=1), registers


def _key_text(key: object) -> str:
    if type(key) is int:
        return hex(key)
    if isinstance(key, tuple):
        return "".join(map(str, key))
    text = _DECORATION.sub("", str(key)).lower().removeprefix("0b")
    return re.sub(r",\s*|_", "", text) if text.count(",") != 1 or "e" not in text else text


def _are_decimal(texts: list[str]) -> bool:
    """Keys such as "3" and "12", which is how JSON saves Qiskit's `int_outcomes`."""
    plain = all(re.fullmatch(r"0|[1-9]\d{0,17}", text) for text in texts)
    return plain and any(text.strip("01") for text in texts)


def _from_numbers(texts: list[str], base: int, width: int | None) -> list[str]:
    if width is None:
        raise InputError(
            f"outcomes such as {texts[0]!r} do not show how many qubits were measured. "
            "State the number of qubits (--qubits)."
        )
    for text in texts:
        if base == 16 and not re.fullmatch(r"0x[\da-f]+", text):
            raise InputError(f"the outcome {text!r:.80} is not hexadecimal like the others.")
        if int(text, base) >> width:
            raise InputError(f"the outcome {text!r:.80} does not fit in {width} qubits.")
    return [f"{int(text, base):0{width}b}" for text in texts]


def _restore_zeros(digits: list[str], qubits: int | None, is_table: bool) -> list[str]:
    longest = max(digits, key=len)
    if qubits is None:
        raise InputError(
            f"outcomes such as {min(digits, key=len)!r} may have lost their leading zeros. "
            "State the number of qubits (--qubits)."
        )
    if len(longest) > qubits:
        raise InputError(f"the outcome {longest!r:.80} does not fit in {qubits} qubits.")
    if is_table and len(longest) > _SPREADSHEET_DIGITS:
        if not any("1" in text[_SPREADSHEET_DIGITS:] for text in digits):
            raise InputError(
                f"a spreadsheet keeps {_SPREADSHEET_DIGITS} digits of a number, and the rest of "
                f"{longest!r:.80} is lost. Export the counts again, with bitstrings as text."
            )
    elif not is_table and 1 < len(longest) < 19 and max(map(int, digits)) < 2**qubits:
        raise InputError(
            f"the outcome {longest!r} could be binary or decimal. Write all {qubits} bits."
        )
    return [text.zfill(qubits) for text in digits]
