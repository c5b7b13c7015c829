"""A published result beside ours, under the published protocol."""

import math

from qrcaudit.audit.analysis import Analysis, Context
from qrcaudit.core.plan import CANDIDATE


def reproduction_analyses(context: Context) -> list[Analysis]:
    evidence, analyses = context.evidence, []
    title = "The published result, reproduced"
    for cell in evidence.plan.reproductions:
        if shortfall := evidence.shortfall(*cell.arms):
            analyses.append(Analysis("reproduction", title, not_run=f"{shortfall}."))
            continue
        published, rows = cell.settings["scores"], []
        for arm in cell.arms:
            right = evidence.values(cell, arm, "accuracy")
            ours = float(right.mean())
            rows.append(
                {
                    "model": arm.name,
                    "published": published.get(arm.name),
                    "reproduced": ours,
                    "standard_error": math.sqrt(ours * (1 - ours) / right.size),
                }
            )
        protocol = (
            f"{cell.settings['source']}: one run on the first {cell.settings['train']:,} training "
            f"and {right.size:,} test rows. It is no part of any verdict."
        )
        headline = None
        if CANDIDATE in published:
            headline = (
                f"Under the published protocol the reservoir's accuracy is "
                f"{rows[0]['reproduced']:.1%}; the published figure is {published[CANDIDATE]:.1%}."
            )
        analyses.append(
            Analysis("reproduction", title, [protocol], {"reproduction": rows}, headline=headline)
        )
    return analyses
