"""`qrcaudit circuits`: what a device is to run."""

from pathlib import Path

from qrcaudit.cli.options import Jobs, Out, Study


def circuits(study: Study = None, out: Out = Path("qrcaudit-circuits"), jobs: Jobs = None) -> None:
    """Tune a study's reservoir, and write it as OpenQASM with a manifest, to run on hardware."""
    from qrcaudit.run.circuits import write_circuits

    write_circuits(study, out, jobs)
