"""A study from start to report, as the `run` command and `run_study` both do it."""

from os import PathLike
from pathlib import Path

from qrcaudit.audit.referee import Audit, audit_run
from qrcaudit.core.errors import InputError
from qrcaudit.run.progress import progress_bar
from qrcaudit.store.database import check_destination
from qrcaudit.study.file.load import Source, StudyLike, load_study

REPORT_NAME = "report.html"


def run_study(
    study: StudyLike = None,
    out: str | PathLike[str] = "qrcaudit-run",
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Audit:
    """Run a study into the folder `out`, write its report there, and return its audit.

    Args:
        study: A study file, a built-in study's name, or a dictionary with a file's content.
        out: A new folder, or that of an earlier run of this study, which is resumed.
        jobs: Local worker processes; by default one a core.
        scheduler: The address of a Dask scheduler, to run there instead.
        progress: Show progress on stderr.
    """
    return run_source(load_study(study), Path(out), jobs, scheduler, progress)


def run_source(
    source: Source, out: Path, jobs: int | None, scheduler: str | None, progress: bool
) -> Audit:
    if jobs is not None and scheduler is not None:
        raise InputError("Give --jobs or --scheduler, not both: a cluster brings its own workers.")
    if jobs is not None and (not isinstance(jobs, int) or not 1 <= jobs <= 1024):
        raise InputError(f"jobs must be a whole number from 1 to 1024, not {jobs!r}.")
    check_destination(out)
    _compute(source, out, jobs, scheduler, progress)
    audit = audit_run(out)

    from qrcaudit.report import html
    from qrcaudit.report.content import build_document

    html.write(build_document(audit), out / REPORT_NAME)
    return audit


def _compute(
    source: Source, out: Path, jobs: int | None, scheduler: str | None, progress: bool
) -> None:
    """Apart from the audit, so that the data sets and tasks are freed before it starts."""
    from qrcaudit.run.coordinator import execute
    from qrcaudit.study.planning import make_plan

    plan, work = make_plan(source)
    with progress_bar(progress) as update:
        execute(plan, work, out, jobs, scheduler, update)
