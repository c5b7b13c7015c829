"""Verdicts: the calibrated rule, and the record of what it and another policy decided."""

import math
from dataclasses import dataclass

from qrcaudit.audit.cases import Case
from qrcaudit.audit.evidence import Evidence
from qrcaudit.core.rule import Rule
from qrcaudit.stats.bounds import least_gain, verdict
from qrcaudit.stats.planner import SampleSize, settle

VERDICTS = (
    "advantage",
    "disadvantage",
    "no-advantage",
    "unresolved",
    "equivalent-features",
    "inadmissible",
)


@dataclass(frozen=True)
class Ruling:
    """One policy's decision on one case. A bound that the policy does not give is infinite."""

    estimate: float
    lower: float
    upper: float
    verdict: str
    reason: str = ""


@dataclass(frozen=True)
class Gain:
    """The gain over one baseline, with the bounds that enter the claim's."""

    baseline: str
    estimate: float
    lower: float
    upper: float
    gate: str


@dataclass(frozen=True)
class Finding:
    """One claim in one cell: the chosen policy's decision, and the calibrated one beside it."""

    claim: str
    dataset: str
    cell: str
    metric: str
    estimate: float
    lower: float
    upper: float
    verdict: str
    reason: str
    calibrated: Ruling
    strongest: str | None
    gains: tuple[Gain, ...]
    family: int  # comparisons that share alpha
    complete: bool
    needed: SampleSize | None  # what would settle it, if the calibrated rule leaves it unresolved


def blocked(case: Case) -> Ruling | None:
    """The ruling, under every policy, on a case that was unfair or is unfinished."""
    estimate = min((gain.mean for gain in case.gains.values()), default=math.nan)
    if case.violations:
        return Ruling(estimate, -math.inf, math.inf, "inadmissible", case.violations[0].detail)
    if case.shortfall:
        return Ruling(estimate, -math.inf, math.inf, "unresolved", case.shortfall)
    return None


def calibrated(case: Case, alpha: float, margin: float, family: int) -> Ruling:
    if ruling := blocked(case):
        return ruling
    estimate, lower, upper = least_gain(case.gains.values(), alpha, family)
    if case.exact_method:
        # The exact method is one more imitation, and its gain is zero with certainty.
        estimate, lower, upper = min(estimate, 0.0), min(lower, 0.0), min(upper, 0.0)
    if twins := [name for name, state in case.gates.items() if state == "closed"]:
        reason = f"its features are a linear transform of those of {twins[0]}"
        return Ruling(estimate, lower, upper, "equivalent-features", reason)
    return Ruling(estimate, lower, upper, verdict(lower, upper, margin), case.exact_method or "")


def finding(
    evidence: Evidence, case: Case, rule: Rule, family: int, published: Ruling | None
) -> Finding:
    alpha, margin, cell = rule.alpha, rule.margin, case.cell
    ours = calibrated(case, alpha, margin, family)
    shown = published or ours
    gains = tuple(
        Gain(
            name,
            gain.mean,
            gain.bounds(alpha / family)[0],
            gain.bounds(alpha / (family * len(case.gains)))[1],
            case.gates[name],
        )
        for name, gain in case.gains.items()
    )
    needed = None
    if ours.verdict == "unresolved" and case.gains:
        pilots, answers = list(case.gains.values()), evidence.answer_key(cell.test_set)
        needed = settle(pilots, alpha, margin, family, answers.available, len(answers.rows))
    return Finding(
        case.claim,
        cell.dataset,
        cell.label,
        case.metric,
        shown.estimate,
        shown.lower,
        shown.upper,
        shown.verdict,
        shown.reason,
        ours,
        min(gains, key=lambda gain: gain.estimate).baseline if gains else None,
        gains,
        family,
        case.shortfall is None,
        needed,
    )
