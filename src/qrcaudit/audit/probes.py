"""Falsification probes: how often a deliberate fault fakes an advantage, and whether it is caught.

Each probe compares a model with its own twin, so the true gain is zero.
"""

from collections import defaultdict
from statistics import fmean

from scipy.special import betaincinv

from qrcaudit.audit.analysis import Analysis, Context, Row
from qrcaudit.core.plan import Cell

_TITLE = "Falsification probes"


def probe_analyses(context: Context) -> list[Analysis]:
    evidence = context.evidence
    if not evidence.plan.probes:
        lacking = Analysis("probes", _TITLE, not_run="Add a [probes] table to the study.")
        return [lacking] if context.rule.policy == "parity-locked" else []
    repeats: dict[tuple[str, float], list[Cell]] = defaultdict(list)
    for cell in evidence.plan.probes:
        if shortfall := evidence.shortfall(*cell.arms):
            return [Analysis("probes", _TITLE, not_run=f"In the probe {cell.label}, {shortfall}.")]
        repeats[cell.axes["probe"], cell.axes["shuffle"]].append(cell)
    rows = [_row(context, *name, cells) for name, cells in repeats.items()]
    faulty = [row for row in rows if row["fault"]]
    worst = max(faulty, key=lambda row: row["false_advantage_rate"])
    summary = (
        f"Two copies of one classical model were refitted with a fault on one side, "
        f"{rows[0]['repeats']} times over. The bounds alone certified a false advantage most often "
        f"under {worst['probe']} ({worst['false_advantage_rate']:.0%}). The parity check caught "
        f"{sum(row['caught_rate'] == 1 for row in faulty)} of the {len(faulty)} faulty set-ups "
        "in every repeat."
    )
    return [Analysis("probes", _TITLE, [summary], {"probes": rows})]


def _row(context: Context, probe: str, shuffle: float, cells: list[Cell]) -> Row:
    evidence, metric = context.evidence, context.evidence.plan.budget.metric
    gains = [evidence.gain(cell, cell.baselines[0], metric) for cell in cells]
    fooled = [gain.bounds(context.rule.alpha)[0] > 0 for gain in gains]
    caught = [context.parity.violations(cell) for cell in cells]
    hits, count = sum(fooled), len(cells)
    return {
        "probe": probe,
        "shuffle": shuffle,
        "fault": probe != "clean",
        "repeats": count,
        "apparent_gain": fmean(gain.mean for gain in gains),
        "false_advantage_rate": hits / count,
        # The Clopper-Pearson 95% interval of that rate.
        "rate_lower": float(betaincinv(hits, count - hits + 1, 0.025)) if hits else 0.0,
        "rate_upper": float(betaincinv(hits + 1, count - hits, 0.975)) if hits < count else 1.0,
        "caught_rate": fmean(map(bool, caught)),
        "caught_by": ", ".join(sorted({v.check for found in caught for v in found})),
        "rate_after_parity": fmean(f and not c for f, c in zip(fooled, caught, strict=True)),
    }
