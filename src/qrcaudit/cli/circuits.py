"""`qrcaudit circuits`: what a device is to run."""

from pathlib import Path
from typing import Annotated

from qrcaudit.cli.options import Jobs, Out, Study, option

Dialect = Annotated[
    str, option("standard: OpenQASM 3, as Qiskit reads it. braket: Amazon Braket's.", "NAME")
]


def circuits(
    study: Study = None,
    out: Out = Path("qrcaudit-circuits"),
    jobs: Jobs = None,
    dialect: Dialect = "standard",
) -> None:
    """Tune a study's reservoir, and write it as OpenQASM or analog programs, for hardware."""
    from qrcaudit.run.circuits import write_circuits

    write_circuits(study, out, jobs, dialect)
