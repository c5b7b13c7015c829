"""What a device runs for one fitted reservoir: a program for each probe time, and its inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.hardware.analog import AnalogPrograms
from qrcaudit.hardware.braket import write_braket
from qrcaudit.hardware.export import write_qasm
from qrcaudit.quantum.family import Family

STANDARD, BRAKET = "standard", "braket"
DIALECTS = {STANDARD: write_qasm, BRAKET: write_braket}


@dataclass(frozen=True)
class Programs:
    field: str  # the manifest's key for a program's file
    suffix: str
    texts: list[tuple[float | None, Callable[[str], str]]]  # by probe time, from a basis
    table: str  # the file of the inputs
    inputs: Sequence[str]
    values: Array  # (rows, inputs)


def check_exportable(family: Family, reservoir: Any, dialect: str = STANDARD) -> None:
    if family.drive(reservoir) is not None:
        return
    circuits = family.circuits(reservoir)
    if dialect == BRAKET and any(circuit.channels for _, circuit in circuits):
        raise InputError(
            "a rewound circuit resets qubits, and that is not written in Braket's dialect. Leave "
            "out --dialect."
        )


def programs_for(family: Family, reservoir: Any, x: Array, dialect: str) -> Programs:
    values = family.angles(reservoir, x)
    if (drive := family.drive(reservoir)) is None:
        circuits = family.circuits(reservoir)
        texts = [(time, partial(DIALECTS[dialect], circuit)) for time, circuit in circuits]
        return Programs("qasm", ".qasm", list(texts), "angles.csv", circuits[0][1].inputs, values)
    analog = AnalogPrograms(drive, values)
    analog.warn_of_limits(reservoir.shots)
    texts = [(time, partial(_in_z, analog.template(time))) for time in drive.times]
    names = [f"h_{atom:03}" for atom in range(values.shape[1])]
    return Programs("program", ".ahs.json", list(texts), "patterns.csv", names, analog.patterns)


def _in_z(text: str, basis: str) -> str:
    """Atoms are read in one basis alone."""
    return text
