"""A study from start to report, as the `run` command and `run_study` both do it."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from qrcaudit.core.errors import InputError
from qrcaudit.store.database import check_destination
from qrcaudit.study.file.load import Source, StudyLike, load_study
from qrcaudit.study.limits import check_limits

if TYPE_CHECKING:
    from qrcaudit.audit.referee import Audit

REPORT_NAME = "report.html"


def run_study(
    study: StudyLike = None,
    out: str | PathLike[str] = "qrcaudit-run",
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    rerun: str | Iterable[str] = (),
) -> "Audit":
    """Run a study into the folder `out`, write its report there, and return its audit.

    Args:
        study: A study file, a built-in study's name, or a dictionary with a file's content.
        out: A new folder, or that of an earlier run of this study, which is resumed.
        jobs: Local worker processes; by default one a core.
        scheduler: The address of a Dask scheduler, to run there instead.
        progress: Show progress on stderr.
        rerun: The names of your own estimators to run again though they seem unchanged:
            "quantum", or a baseline's name.
    """
    names = [rerun] if isinstance(rerun, str) else rerun
    if not isinstance(names, Iterable):
        raise InputError(f'rerun takes the names of models, such as "quantum", not {rerun!r}.')
    forced = tuple(dict.fromkeys(map(str, names)))
    return run_source(load_study(study), Path(out), jobs, scheduler, progress, forced)


def run_source(
    source: Source,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    progress: bool,
    rerun: tuple[str, ...] = (),
) -> "Audit":
    if jobs is not None and scheduler is not None:
        raise InputError("Give --jobs or --scheduler, not both: a cluster brings its own workers.")
    if jobs is not None and (not isinstance(jobs, int) or not 1 <= jobs <= 1024):
        raise InputError(f"jobs must be a whole number from 1 to 1024, not {jobs!r}.")
    check_destination(out)
    check_limits(source)
    _compute(source, out, jobs, scheduler, progress, rerun)

    from qrcaudit.audit.referee import audit_run
    from qrcaudit.report import html
    from qrcaudit.report.content import build_document

    audit = audit_run(out)
    html.write(build_document(audit), out / REPORT_NAME)
    return audit


def _compute(
    source: Source,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    progress: bool,
    rerun: tuple[str, ...],
) -> None:
    """Apart from the audit, so that the data sets and tasks are freed before it starts."""
    from qrcaudit.run.coordinator import execute
    from qrcaudit.run.progress import progress_bar
    from qrcaudit.run.reruns import check_names, rerun_counts
    from qrcaudit.study.planning import make_plan

    tables = (source.study.baselines or {}).values()
    models = [source.study.quantum.model, *(table.model for table in tables)]
    named = any(model is not None for model in models)
    plan, work = make_plan(source, rerun_counts(out, rerun) if named else None)
    check_names(rerun, plan, work.foreign)
    with progress_bar(progress) as update:
        execute(plan, work, out, jobs, scheduler, update)
