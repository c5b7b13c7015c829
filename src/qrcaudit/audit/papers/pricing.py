"""The cost-normalized gain, Δ = J_q − J_c − λ (C_q − C_c), from counted costs alone.

C averages a model's operations, bytes and shots, each as a share of the larger of the two models
compared. So |C_q − C_c| ≤ 1, and no cell's gain depends on what else is in the grid.
"""

from dataclasses import replace

import numpy as np

from qrcaudit.audit.analysis import Context
from qrcaudit.audit.cases import Case
from qrcaudit.audit.papers.shared import arm_of
from qrcaudit.audit.scores import known_cost
from qrcaudit.core.fitting import Array
from qrcaudit.core.plan import Arm


def counted(context: Context, arm: Arm) -> Array | None:
    """(replicates, 3) operations, bytes and shots; None where a model cannot be counted."""
    costs = list(map(known_cost, context.evidence.outcomes(arm)))
    rows = [(cost.operations, cost.memory, cost.shots) for cost in costs if cost]
    return np.array(rows, dtype=float) if rows and len(rows) == len(costs) else None


def penalties(context: Context, ours: Arm, theirs: Arm) -> Array:
    """λ (C_q − C_c) in each replicate; zero if either cost is unknown."""
    first, second = counted(context, ours), counted(context, theirs)
    if first is None or second is None:
        return np.zeros(context.evidence.plan.replicates)
    shares = (first - second) / np.maximum(np.maximum(first, second), 1.0)
    return context.rule.cost_weight * shares.reshape(context.evidence.plan.replicates, -1).mean(
        axis=1
    )


def priced(context: Context, case: Case) -> Case:
    """The case with its cost penalty taken from every gain."""
    cell = case.cell
    gains = {
        name: gain.minus(penalties(context, cell.candidate, arm_of(cell, name)))
        for name, gain in case.gains.items()
    }
    return replace(case, gains=gains, hearing=None)
