"""What the headers of a calibration table mean."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from unicodedata import normalize

from qrcaudit.core.errors import InputError

QUBIT, OPERATIONAL, HARMLESS = "qubit", "operational", "harmless"
# Each quantity's other spellings, IBM's among them, as `_parse` leaves them. Those after a bar
# count only where the table has none of those before it.
QUANTITIES = {
    "T1": "t1time relaxationtime",
    "T2": "t2time t2echo t2e t2hahn t2star t2ramsey",
    "one_qubit_time": "1qtime time1q 1qlength sxtime sxlength xsxlength | xtime xlength",
    "two_qubit_time": "2qtime time2q 2qlength time length cxtime cnottime cztime ecrtime "
    "cxlength cnotlength czlength ecrlength | rzztime rzzlength",
    "one_qubit_error": "1qerror error1q sxerror xsxerror 1qxsxerror 1qu2error u2error "
    "| paulixerror 1qpaulixerror xerror | rxerror | 1qu3error u3error | iderror",
    "two_qubit_error": "2qerror error2q cxerror cnoterror czerror ecrerror | rzzerror",
    "readout_error": "readout readoutassignmenterror assignmenterror roerror spamerror "
    "| measureerror measurementerror",
    "readout_up": "p10 probmeas1prep0",
    "readout_down": "p01 probmeas0prep1",
}
_SPELLINGS = {
    **QUANTITIES,
    QUBIT: "qubits q qubitid qubitindex qubitnumber qubitno qubitname physicalqubit "
    "| index indexlevel0 column1 | column2",  # the index that pandas writes
    OPERATIONAL: "",
    # A measured readout error already includes the decay and the faulty preparation before it.
    HARMLESS: "frequency frecuency freq qubitfrequency anharmonicity readoutlength readouttime "
    "initerror zaxisrotationrzerror rzerror xslowerror measure2error date timestamp backend "
    "device note notes comment comments",
}
SCALES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "%": 0.01}
_UNIT_WORDS = {
    prefix + word: unit
    for unit, prefixes in {
        "s": [""],
        "ms": ["m", "milli"],
        "us": ["u", "micro"],
        "ns": ["n", "nano"],
    }.items()
    for prefix in prefixes
    for word in ("s", "sec", "secs", "second", "seconds")
} | dict.fromkeys(("%", "percent", "pct"), "%")
_UNIT = re.compile(
    rf"(?:(?:\sin\s|[\s_/,(\[]){{1,4}}({'|'.join(_UNIT_WORDS)}|[kmg]?hz)|(%))[\s)\]]*$"
)


@dataclass(frozen=True)
class Header:
    text: str
    name: str | None  # a quantity, QUBIT, OPERATIONAL or HARMLESS; None if it is not known
    unit: str | None = None
    rank: int = 0  # among the columns that could give its quantity, the lowest counts
    fidelity: bool = False  # it holds one minus the error

    @property
    def timed(self) -> bool:
        return self.name in ("T1", "T2", "one_qubit_time", "two_qubit_time")


def lowered(text: object) -> str:
    return normalize("NFKC", str(text)).lower().replace("μ", "u").replace("−", "-").strip()


def unit_named(word: str) -> str | None:
    return _UNIT_WORDS.get(word)


def _parse(header: str) -> tuple[str, str | None]:
    """A header's letters and digits in one spelling, and its unit."""
    text = lowered(header)
    unit = _UNIT.search(text)
    word = re.sub(r"[^a-z0-9]|gate", "", text[: unit.start()] if unit else text)
    word = re.sub("(two|2)qubit", "2q", re.sub("(one|single|1)qubit", "1q", word))
    word = re.sub("(err|errorrate|errors|infidelity)$", "error", word.replace("duration", "time"))
    return word, (unit[1] or unit[2]) if unit else None


_MEANINGS = {
    word: (name, rank)
    for name, spellings in _SPELLINGS.items()
    for rank, words in enumerate(f"{_parse(name)[0]} {spellings}".split("|"))
    for word in words.split()
}


@lru_cache(maxsize=512)
def identify(text: str) -> Header:
    word, unit = _parse(text)
    fidelity = word.endswith("fidelity")
    name, rank = _MEANINGS.get(word.replace("fidelity", "error"), (None, 0))
    if name is None:
        _refuse_near_miss(text)
    if name not in QUANTITIES:
        return Header(text, name, rank=rank)
    header = Header(text, name, unit and unit_named(unit), 2 * rank + fidelity, fidelity)
    if unit and (header.unit is None or header.timed == (header.unit == "%")):
        raise InputError(f"The calibration's column {text!r} cannot be in {unit}.")
    return header


def is_quantity(text: object) -> bool:
    return _MEANINGS.get(_parse(str(text))[0], ("",))[0] in QUANTITIES


def _refuse_near_miss(text: str) -> None:
    """Leaving out a column that is plainly meant would drop its noise."""
    before, bracket, _ = text.replace("[", "(").rpartition("(")
    if bracket and is_quantity(before):
        raise InputError(
            f"The calibration's column {text!r} has a unit that is not known. "
            "Put s, ms, us or ns in the brackets for a time, and % or nothing for an error."
        )
    written = re.sub(r"[\s-]+", "_", text.strip().lower())
    if near := get_close_matches(written, QUANTITIES, n=1, cutoff=0.85):
        raise InputError(f"The calibration has a column {text!r}. Did you mean {near[0]!r}?")
