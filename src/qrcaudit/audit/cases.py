"""A case is one claim in one cell under one metric, with the evidence that any policy needs."""

from dataclasses import dataclass

from qrcaudit.audit.evidence import Evidence
from qrcaudit.audit.parity import Violation
from qrcaudit.core.plan import Arm, Cell
from qrcaudit.core.rule import Rule
from qrcaudit.core.words import CLAIMS
from qrcaudit.stats.bounds import Contrast
from qrcaudit.stats.gate import held_out_gate


@dataclass(frozen=True)
class Case:
    cell: Cell
    claim: str
    metric: str
    gains: dict[str, Contrast]  # over each of the claim's baselines; empty if any is unfinished
    violations: list[Violation]
    shortfall: str | None  # which replicates failed or are missing
    gates: dict[str, str]  # for each baseline: "open", "closed" or "not evaluated"
    exact_method: str | None  # for beyond-simulation: why the reservoir is efficiently simulable

    @property
    def judgeable(self) -> bool:
        return not self.violations and self.shortfall is None


def cases_of(evidence: Evidence, cell: Cell, violations: list[Violation], rule: Rule) -> list[Case]:
    cases = []
    for claim in CLAIMS:
        arms = [arm for arm in cell.baselines if arm.claim == claim]
        if not arms:
            continue
        # A failed replicate is never dropped: without it, the claim has no bounds at all.
        shortfall = evidence.shortfall(cell.candidate, *arms)
        finished = [] if shortfall else arms
        gates = {arm.name: gate_state(evidence, cell, arm, rule.gate) for arm in finished}
        exact = exact_method(evidence, cell) if claim == "beyond-simulation" else None
        for metric in rule.metrics:
            gains = {arm.name: evidence.gain(cell, arm, metric) for arm in finished}
            cases.append(Case(cell, claim, metric, gains, violations, shortfall, gates, exact))
    return cases


def gate_state(evidence: Evidence, cell: Cell, arm: Arm, threshold: float) -> str:
    """The gate closes only if the two feature maps are equivalent in every replicate."""
    for ours, theirs in zip(cell.candidate.keys, arm.keys, strict=True):
        first, second = evidence.sketch(ours), evidence.sketch(theirs)
        gate = held_out_gate(first, second) if first and second else None
        if gate is None:
            return "not evaluated"
        if not gate.closed(threshold):
            return "open"
    return "closed"


def exact_method(evidence: Evidence, cell: Cell) -> str | None:
    """Why an exact polynomial-time method applies, if one does in every replicate."""
    reasons = [outcome.fit.notes.simulable for outcome in evidence.outcomes(cell.candidate)]
    return reasons[0] if reasons and all(reasons) else None
