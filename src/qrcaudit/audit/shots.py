"""How the gains and verdicts depend on the shots, where a study varies them."""

from collections import defaultdict

from qrcaudit.audit.analysis import Analysis, Context, Row
from qrcaudit.audit.findings import Finding
from qrcaudit.core.plan import Cell


def shots_analyses(context: Context, findings: list[Finding]) -> list[Analysis]:
    cells = {(cell.dataset, cell.label): cell for cell in context.evidence.plan.cells}
    curves: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for found in findings:
        cell, ruling = cells[found.dataset, found.cell], found.measured
        judged = found.complete and ruling.verdict != "inadmissible"
        if judged and "shots" in cell.axes and found.metric == context.rule.metrics[0]:
            curves[cell.sweep("shots"), found.claim].append(
                {
                    "series": cell.sweep("shots"),
                    "claim": found.claim,
                    "shots": _shots(cell),
                    "estimate": ruling.estimate,
                    "lower": ruling.lower,
                    "upper": ruling.upper,
                    "verdict": ruling.verdict,
                }
            )
    swept = [
        sorted(curve, key=lambda row: row["shots"] or float("inf"))
        for curve in curves.values()
        if len(curve) > 1
    ]
    if not swept:
        return []
    changing = [curve for curve in swept if len({row["verdict"] for row in curve}) > 1]
    sentence = "No verdict changes with the number of shots."
    if changing:
        # A change to or from an advantage matters most.
        told = max(changing, key=lambda curve: any(r["verdict"] == "advantage" for r in curve))
        sentence = _story(told, named=len({series for series, _ in curves}) > 1)
        if len(changing) > 1:
            sentence += f" In all, {len(changing)} of {len(swept)} verdicts change with the shots."
    tables = {"shots_gains": [row for curve in swept for row in curve]}
    # In a large grid some bounds always cross a threshold, which is news only for an advantage.
    news = len({series for series, _ in curves}) == 1 or any(
        row["verdict"] == "advantage" for curve in changing for row in curve
    )
    headline = sentence if news else None
    return [Analysis("shots", "Dependence on the shots", [sentence], tables, headline=headline)]


def _shots(cell: Cell) -> int | None:
    """The shots in one basis; None for exact values."""
    shots = cell.settings.get("shots_available", cell.axes["shots"])
    return shots if isinstance(shots, int) else None


def _story(curve: list[Row], *, named: bool) -> str:
    steps = [
        f"{row['verdict']} " + (f"at {row['shots']:,}" if row["shots"] else "with exact values")
        for at, row in enumerate(curve)
        if not at or row["verdict"] != curve[at - 1]["verdict"]
    ]
    place = f" on {curve[0]['series']}" if named else ""
    return f"The verdict on {curve[0]['claim']} depends on the shots{place}: {', '.join(steps)}."
