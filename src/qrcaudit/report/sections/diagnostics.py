"""Entanglement, resolvable capacity, kernel geometry and the optimal-measurement ceiling."""

from collections.abc import Sequence

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Block, Figure, Line, Lines, Panel
from qrcaudit.report.sections.papers import curve, headed
from qrcaudit.report.sections.shaping import Row, grouped, spread_over, table

_PLACE = headed("dataset", "cell")
_ENTROPY = "Half-chain entropy (bits)"


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    tables = analysis.tables
    real = any(data.targets for data in audit.plan.datasets.values())
    score = "Validation NMSE" if real else "Validation accuracy"
    timed = [row for row in tables["entropy"] if row["time"] is not None]
    capacity = _curves(tables["capacity"], "shots", "capacity")
    panels: list[Panel] = [
        Lines(capacity, "Capacity that shots resolve", "Shots", "Independent functions", log_x=True)
    ]
    if timed:
        entropy, accuracy = (_curves(timed, "time", key) for key in ("entropy", "accuracy"))
        panels = [
            Lines(entropy, "Entanglement", "Time", _ENTROPY),
            Lines(accuracy, "Score at that time", "Time", score, log_y=real),
            *panels,
        ]
    caption = (
        "The entropy is that of the noiseless state. The capacity is that of the Z and ZZ "
        "features with a constant, and includes noise up to 8 qubits."
    )
    ceiling = table(
        "ceiling",
        f"{score} from up to 1,000 training rows, with the measured observables and "
        "with the optimal operator on the final noiseless state. Where the data enters only "
        "before the evolution, no evolution can change the second, so it is the ceiling for this "
        "encoding, up to sampling error.",
        tables["ceiling"],
        {
            **_PLACE,
            "reservoir": "Measured observables",
            "optimal_observables": "Optimal operator",
            "share_within_weight_2": "Its share in Pauli weight ≤ 2",
        },
    )
    geometry = table(
        "geometry",
        "The geometric difference g from the nearest classical kernel. Near 1 it leaves no room "
        "for an advantage; near √N it only permits one.",
        tables["geometry"],
        {
            **_PLACE,
            "kernel": "Quantum kernel",
            "nearest": "Nearest classical",
            "difference": "g",
            "root_rows": "√N",
        },
    )
    found: list[Block] = [Figure("diagnostics", caption, panels, len(panels)), ceiling, geometry]
    if not timed:
        headings = {**_PLACE, "entropy": _ENTROPY}
        found.append(table("entropy", "The final state.", tables["entropy"], headings))
    return found


def _curves(rows: Sequence[Row], x: str, y: str) -> list[Line]:
    cells = grouped(rows, "dataset", "cell")
    return [
        curve(", ".join(name) if len(cells) > 1 else "", cells[name], x, y)
        for name in spread_over(list(cells))
    ]
