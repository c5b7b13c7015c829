"""Braket's pragmas, which hold its matrix gates, its noise and the results that it asks for."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Array
from qrcaudit.hardware.circuits.draft import Draft
from qrcaudit.quantum.circuit import blocks
from qrcaudit.quantum.circuit.gates import Operation

_PAIRS = ["".join(letters) for letters in product("IXYZ", repeat=2)][1:]
_ENTRY = re.compile(r"[^][,\s][^][,]*")


def _pauli_errors(chances: dict[str, float]) -> list[Array]:
    if sum(chances.values()) > 1 + 1e-12:
        raise InputError("the chances of the errors add up to more than 1")
    chances = {"I" * len(next(iter(chances))): max(1 - sum(chances.values()), 0), **chances}
    return [np.sqrt(chance) * blocks.pauli_matrix(word) for word, chance in chances.items()]


def _evenly(words: Sequence[str]) -> Callable[[float], list[Array]]:
    return lambda chance: _pauli_errors(dict.fromkeys(words, chance / len(words)))


def _damping(rate: float, downward: float = 1.0) -> list[Array]:
    down = np.sqrt(np.array([[[1, 0], [0, 1 - rate]], [[0, rate], [0, 0]]]))
    return [*np.sqrt(downward) * down, *np.sqrt(1 - downward) * down[:, ::-1, ::-1]]


# name: (how many probabilities it takes, its Kraus operators)
_CHANNELS: dict[str, tuple[int, Callable[..., Any]]] = {
    "bit_flip": (1, _evenly("X")),
    "phase_flip": (1, _evenly("Z")),
    "pauli_channel": (3, lambda x, y, z: _pauli_errors({"X": x, "Y": y, "Z": z})),
    "depolarizing": (1, _evenly("XYZ")),
    "two_qubit_depolarizing": (1, _evenly(_PAIRS)),
    "two_qubit_dephasing": (1, _evenly(["IZ", "ZI", "ZZ"])),
    "amplitude_damping": (1, _damping),
    "generalized_amplitude_damping": (2, _damping),
    "phase_damping": (1, lambda rate: np.sqrt([[[1, 0], [0, 1 - rate]], [[0, 0], [0, rate]]])),
}


class Pragmas:
    def __init__(self) -> None:
        self.strings: list[dict[int, str]] = []
        self.on_each: list[str] = []  # the letters that are asked of every qubit
        self.distributions: list[list[int]] = []  # [] is that of all qubits
        self.warnings: list[str] = []

    def read(
        self, text: str, qubits: Callable[[str], list[int]], numbers: Callable[[str], list[Any]]
    ) -> list[Operation]:
        """What a pragma does to the state. The functions evaluate its operands and arguments."""
        vendor, kind, rest = (re.findall(r"\s*(\w*)\s*(\w*)(.*)", text.rstrip("; \t\r")))[0]
        match vendor.lower(), kind.lower():
            case "braket", "unitary" | "noise":
                return [self._operation(kind.lower(), rest, qubits, numbers)]
            case "braket", "result":
                self._result(rest.strip(), qubits)
            case "braket", "verbatim":
                pass  # it only keeps Braket's compiler away
            case _:
                self.warnings.append(
                    f"the pragma {text.strip()!r:.80} is not known, and is skipped."
                )
        return []

    def _operation(
        self,
        kind: str,
        text: str,
        qubits: Callable[[str], list[int]],
        numbers: Callable[[str], list[Any]],
    ) -> Operation:
        if not (found := re.fullmatch(r"\s*(\w*)\s*\((.*)\)([^()]+)", text)):
            raise InputError(f"this {kind} pragma needs its values in brackets, and then qubits")
        name, arguments, targets = found[1].lower(), found[2], qubits(found[3])
        if len(set(targets)) < len(targets):
            raise InputError("the pragma is given the same qubit twice")
        if kind == "unitary":
            blocks.check_size("unitary", len(targets))
            return blocks.unitary(_matrices(arguments)[0], targets)
        if name == "kraus":
            return blocks.channel(_matrices(arguments), targets)
        if name not in _CHANNELS:
            raise InputError(f"unknown noise {name!r}. {suggest(name, [*_CHANNELS, 'kraus'])}")
        (count, operators), values = _CHANNELS[name], numbers(arguments)
        if len(values) != count or not all(isinstance(v, float) and 0 <= v <= 1 for v in values):
            raise InputError(f"{name} takes {count} number(s) from 0 to 1, which no input changes")
        return blocks.channel(operators(*values), targets)

    def _result(self, text: str, qubits: Callable[[str], list[int]]) -> None:
        kind, wanted = re.findall(r"(\w*)\s*(.*)", text)[0]
        if kind == "probability":
            self.distributions.append([] if wanted in ("", "all") else qubits(wanted))
            return
        factors = [re.fullmatch(r"\s*([xyzi])\s*\((.+)\)\s*", part) for part in wanted.split("@")]
        on_each = re.fullmatch(r"([xyzi])(\s+all)?", wanted)
        if kind not in ("expectation", "sample", "variance") or not (on_each or all(factors)):
            self.warnings.append(
                f"the result {text!r:.60} is no Pauli string's mean, and is skipped."
            )
            return
        if kind == "variance":
            self.warnings.append("it asks for variances, and the features are the means.")
        if on_each:
            self.on_each += on_each[1].upper().strip("I")
            return
        letters = [(qubits(found[2]), found[1].upper()) for found in filter(None, factors)]
        if len(letters) == 1:
            self.strings += [{q: letter} for each, letter in letters for q in each if letter != "I"]
        else:
            self.strings.append(
                {q: letter for each, letter in letters for q in each if letter != "I"}
            )

    def add_results(self, draft: Draft, used: set[int]) -> None:
        """As in Braket, "all" means the qubits that are used."""
        draft.warnings += self.warnings
        if not (self.strings or self.on_each or self.distributions):
            return
        everywhere = sorted(used.union(*self.strings, *self.distributions)) or list(draft.qubits)
        strings = self.strings + [{q: letter} for letter in self.on_each for q in everywhere]
        if not draft.read:
            draft.read = everywhere
        draft.ask(strings, [qubits or everywhere for qubits in self.distributions])


def _matrices(text: str) -> list[Any]:
    """Braket writes complex entries as 0.5 - 0.5im."""

    def pair(entry: re.Match[str]) -> str:
        value = complex("".join(entry[0].split()).replace("im", "j"))
        return f"[{value.real},{value.imag}]"

    try:
        pairs = np.array(json.loads(f"[{_ENTRY.sub(pair, text)}]"), dtype=float)
        return list(pairs[:, :, :, 0] + 1j * pairs[:, :, :, 1])
    except (ValueError, IndexError):
        raise InputError(
            "write a pragma's matrix in plain numbers, as [[0, -1im], [1im, 0]]"
        ) from None
