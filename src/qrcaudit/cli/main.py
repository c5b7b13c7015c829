"""The verbs. Each imports what it needs when it runs, so that `--help` answers at once."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qrcaudit import __version__
from qrcaudit.cli.interrupts import interruptible
from qrcaudit.core.errors import InputError, WorkError

if TYPE_CHECKING:
    from qrcaudit.audit.referee import Audit

BAD_INPUT, WORK_FAILED, REQUIREMENT_UNMET, INTERRUPTED = 2, 3, 5, 130

app = typer.Typer(
    help="The referee for quantum-reservoir claims.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Study = Annotated[
    str | None,
    typer.Argument(
        help="A study file or a built-in study's name. [default: the default study]",
        show_default=False,
    ),
]
Run = Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")]
Out = Annotated[
    Path, typer.Option(metavar="DIR", help="The run directory. Repeat the command to resume.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Worker processes. [default: one a core]")]
Json = Annotated[bool, typer.Option("--json", help="Print the audit as JSON.")]
Policy = Annotated[
    str | None,
    typer.Option(
        help=(
            "calibrated, parity-locked, certified-regimes or simulability-aware. [default: the "
            "study's]"
        )
    ),
]


class ReportFormat(StrEnum):
    html = "html"
    pdf = "pdf"
    latex = "latex"


class TableFormat(StrEnum):
    csv = "csv"
    parquet = "parquet"


def _print_version(asked: bool) -> None:
    if asked:
        print(f"qrcaudit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    study: Study = None,
    out: Out = Path("qrcaudit-run"),
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    json: Json = False,
) -> None:
    """Run a study, print its verdicts and write its report."""
    from qrcaudit.api import run_study

    _conclude(run_study(study, out, jobs=jobs, scheduler=scheduler, progress=True), json, out)


@app.command()
def init(
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("study.toml"),
) -> None:
    """Write a commented study file to start from."""
    template = Path(__file__).parents[1] / "study" / "file" / "template.toml"
    path = path / "study.toml" if path.is_dir() else path
    if path.exists():
        raise InputError(f"{path} already exists. Nothing was changed; name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(template.read_bytes())
    print(f"Wrote {path}. Edit it, then: qrcaudit run {path} --out runs/{path.stem}")


@app.command()
def plan(study: Study = None, jobs: Jobs = None) -> None:
    """Check a study, count its work, and forecast its time and memory."""
    from qrcaudit.cli.inspection import print_plan

    print_plan(study, jobs)


@app.command()
def audit(
    directory: Run,
    json: Json = False,
    policy: Policy = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[CLAIM=]VERDICT",
            help=(
                "Exit with code 5 unless every claim, or the one named, has this verdict in "
                "every cell."
            ),
        ),
    ] = None,
) -> None:
    """Print a run's verdicts, with no refit."""
    from qrcaudit.audit.referee import audit_run
    from qrcaudit.cli.terminal import parse_requirement, unmet

    requirements = [parse_requirement(text) for text in require or []]
    result = audit_run(directory, policy)
    _conclude(result, json)
    for requirement in requirements:
        if reason := unmet(result, requirement):
            print(f"The requirement is unmet: {reason}.", file=sys.stderr)
            raise typer.Exit(REQUIREMENT_UNMET)


@app.command()
def report(
    directory: Run,
    format: Annotated[ReportFormat, typer.Option(case_sensitive=False)] = ReportFormat.html,
    policy: Policy = None,
    out: Annotated[
        Path | None, typer.Option(help="The file, or for LaTeX the folder. [default: inside DIR]")
    ] = None,
) -> None:
    """Write a run's report as HTML, PDF or LaTeX."""
    from importlib import import_module

    from qrcaudit.audit.referee import audit_run
    from qrcaudit.report.content import build_document

    result = audit_run(directory, policy)
    target = out or directory / ("latex" if format == "latex" else f"report.{format}")
    print(import_module(f"qrcaudit.report.{format}").write(build_document(result), target))
    _require_complete(result)


@app.command()
def status(
    directory: Run,
    repair: Annotated[
        bool, typer.Option("--repair", help="Rebuild a damaged store from what is sound.")
    ] = False,
) -> None:
    """Show a run's progress and failures, and check its integrity."""
    from qrcaudit.cli.inspection import print_status

    if repair:
        from qrcaudit.store.repair import repair_store

        print(repair_store(directory))
    print_status(directory)


@app.command()
def export(
    directory: Run,
    format: Annotated[TableFormat, typer.Option(case_sensitive=False)] = TableFormat.csv,
    policy: Policy = None,
    out: Annotated[Path | None, typer.Option(help="The folder. [default: DIR/export]")] = None,
) -> None:
    """Write a run's results as tidy CSV or Parquet tables."""
    from qrcaudit.audit.referee import audit_run
    from qrcaudit.report import tidy
    from qrcaudit.report.export import tidy_tables

    result = audit_run(directory, policy)
    for path in tidy.write(tidy_tables(result), out or directory / "export", format.value):
        print(path)
    _require_complete(result)


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


BitOrder = Annotated[
    str | None, _option("qiskit: the rightmost bit is qubit 0. pennylane: the leftmost.", "ORDER")
]
Qubits = Annotated[int | None, _option("The number of qubits, where the counts do not show it.")]
Bases = Annotated[list[str] | None, _option("Counts in a basis other than Z.", "BASIS=FILE")]
Observables = Annotated[
    str | None, _option("z, z+zz, xyz, weight-K, probabilities or Z0,X0X1,... [default: z+zz]")
]


@app.command()
def check(
    tables: Annotated[
        list[Path], typer.Argument(metavar="TABLE...", help="One table, or several to be joined.")
    ],
    label: Annotated[str | None, _option("The column of classes.", "COLUMN")] = None,
    inputs: Annotated[
        list[str] | None,
        _option("What the reservoir was given, like 'x*'. [default: the rest]", "COLUMNS"),
    ] = None,
    features: Annotated[
        list[str] | None, _option("What it measured, like 'q*'.", "COLUMNS")
    ] = None,
    out: Out = Path("qrcaudit-run"),
    id: Annotated[str | None, _option("The column that joins the files.", "COLUMN")] = None,
    split: Annotated[str | None, _option("A column that says train or test.", "COLUMN")] = None,
    test: Annotated[list[Path] | None, _option("Your own test rows.", "FILE")] = None,
    shift: Annotated[list[Path] | None, _option("A second, shifted test set.", "FILE")] = None,
    group: Annotated[str | None, _option("Rows that share it stay together.", "COLUMN")] = None,
    components: Annotated[
        int | None, _option("Reduce the baselines' inputs by PCA, if the reservoir's were.")
    ] = None,
    train: Annotated[int | None, _option("Training rows. [default: up to 4000]")] = None,
    metric: Annotated[
        str | None, _option("accuracy (default), macro-f1, balanced-accuracy or log-loss.")
    ] = None,
    replicates: Annotated[int | None, _option("Draws of the training rows. [default: 16]")] = None,
    trials: Annotated[int | None, _option("Settings that a baseline tries. [default: 8]")] = None,
    seed: Annotated[int | None, _option("[default: 0]")] = None,
    alpha: Annotated[float | None, _option("The error rate of a verdict. [default: 0.05]")] = None,
    margin: Annotated[float | None, _option("The least gain that counts. [default: 0.01]")] = None,
    counts: Annotated[Path | None, _option("Z-basis counts, in place of features.", "FILE")] = None,
    bit_order: BitOrder = None,
    basis: Bases = None,
    qubits: Qubits = None,
    observables: Observables = None,
    shots: Annotated[list[str] | None, _option("Shots to keep, like 64,256,all.", "LIST")] = None,
    jobs: Jobs = None,
    json: Json = False,
) -> None:
    """Audit features that you measured, against baselines trained on the same inputs."""
    flags = {name: value for name, value in locals().items() if name != "json"}
    from qrcaudit.cli.check import check as run_check

    _conclude(run_check(**flags), json, out)


@app.command()
def features(
    file: Annotated[Path, typer.Argument(help="Counts in the Z basis, or an OpenQASM circuit.")],
    bit_order: BitOrder = None,
    qubits: Qubits = None,
    basis: Bases = None,
    angles: Annotated[Path | None, _option("A circuit's inputs, one row a line.", "FILE")] = None,
    observables: Observables = None,
    shots: Annotated[int | None, _option("Keep, or simulate, this many shots a basis.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For drawing the shots.")] = 0,
) -> None:
    """Print the features of counts or of a circuit as CSV."""
    from qrcaudit.cli.features import features as print_features

    print_features(file, bit_order, qubits, angles, observables or "z+zz", basis or (), shots, seed)


@app.command()
def circuits(study: Study = None, out: Out = Path("qrcaudit-circuits"), jobs: Jobs = None) -> None:
    """Tune a study's reservoir, and write it as OpenQASM with a manifest, to run on hardware."""
    from qrcaudit.cli.circuits import write_circuits

    write_circuits(study, out, jobs)


def _conclude(result: "Audit", json: bool, out: Path | None = None) -> None:
    from qrcaudit.cli.terminal import print_ladder

    if json:
        print(result.to_json())
    else:
        print_ladder(result)
    if out is not None:
        print(f"\nReport: {out / 'report.html'}", file=sys.stderr if json else sys.stdout)
    _require_complete(result)


def _require_complete(result: "Audit") -> None:
    if result.missing:
        raise WorkError(next(n.text for n in result.notices if n.kind == "unfinished"))


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # a console that cannot print α must not crash
    try:
        command = typer.main.get_command(app)
        try:
            with interruptible():
                command.main(arguments, prog_name="qrcaudit")
        except SystemExit as stop:
            if stop.code == INTERRUPTED:
                raise KeyboardInterrupt from None
            raise
    except InputError as error:
        _stop(f"error: {error}", BAD_INPUT)
    except WorkError as error:
        _stop(f"error: {error}", WORK_FAILED)
    except MemoryError:
        _stop("error: this machine ran out of memory. Finished work is kept.", WORK_FAILED)
    except KeyboardInterrupt:
        # An interrupt that passed through an exec, as when a dataclass is made, leaves Python set
        # to end by the signal in place of our exit code. The next exec clears that.
        exec("")
        _stop("Interrupted. Finished work is kept: repeat the command to resume.", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _stop(f"error: {error.filename or 'a file'}: {error.strerror or error}.", BAD_INPUT)


def _stop(message: str, code: int) -> None:
    print(message, file=sys.stderr)
    sys.exit(code)
