"""The findings in plain words: one answer for each claim, over all of its cells."""

import math
from collections import Counter
from dataclasses import dataclass

from qrcaudit.audit.findings import Finding
from qrcaudit.core.words import CLAIMS
from qrcaudit.stats.planner import MOST_REPLICATES, MOST_ROWS
from qrcaudit.targets.metrics import METRICS

QUESTIONS = {
    "linear": "Does it beat a linear model on the same inputs?",
    "entanglement": "Does it beat itself without entanglement?",
    "matched": "Does it beat every matched classical feature map?",
    "practical": "Does it beat the models that a practitioner would use?",
    "beyond-simulation": "Does it beat a cheap classical imitation of itself?",
}
_STANDARD_COUNT = {"entanglement": 2, "matched": 5, "practical": 3, "beyond-simulation": 3}
# The first of these that any cell has is the claim's headline: no cell may hide behind a "no".
_PRECEDENCE = (
    "advantage",
    "inadmissible",
    "unresolved",
    "no-advantage",
    "equivalent-features",
    "disadvantage",
)


@dataclass(frozen=True)
class Answer:
    """A claim's calibrated verdict over all cells, told through its most favourable cell."""

    claim: str
    question: str
    verdict: str
    answer: str
    detail: str
    example: Finding


def ladder(findings: list[Finding], margin: float, policy: str) -> list[Answer]:
    families = {claim: [found for found in findings if found.claim == claim] for claim in CLAIMS}
    return [_answer(family, margin, policy) for family in families.values() if family]


def size(value: float, metric: str, *, signed: bool = False, unit: bool = True) -> str:
    """A gain in its metric's unit, such as points, where a point is 0.01."""
    if math.isnan(value):
        return "unknown"
    scale, digits, name = METRICS[metric].scale, METRICS[metric].digits, f" {METRICS[metric].unit}"
    digits += 0 < abs(scale * value) < 10**-digits  # a bound just off zero must not read as zero
    text = f"{scale * value + 0.0:{'+' if signed else ''}.{digits}f}"
    return text.replace("inf", "∞").replace("-", "−") + (name if unit else "")


def _answer(family: list[Finding], margin: float, policy: str) -> Answer:
    counts = Counter(found.calibrated.verdict for found in family)
    verdict = next(verdict for verdict in _PRECEDENCE if counts[verdict])
    example = max((f for f in family if f.calibrated.verdict == verdict), key=_standing)
    details = [_figures(example, named=len(family) > 1)]
    if len(family) > 1:
        tally = ", ".join(
            f"{counts[verdict]} {verdict}" for verdict in _PRECEDENCE if counts[verdict]
        )
        details.append(f"Of {len(family)} cells: {tally}.")
    if policy != "calibrated":
        certified = sum(found.verdict == "advantage" for found in family)
        details.append(f"The {policy} rule certifies {certified} of {len(family)}.")
    share = f" in {counts[verdict]} of {len(family)} cells" if counts[verdict] < len(family) else ""
    sentence = _sentence(example, margin, share, several=len(family) > 1)
    claim = example.claim
    return Answer(
        claim, QUESTIONS[claim], verdict, sentence, " ".join(filter(None, details)), example
    )


def _standing(found: Finding) -> tuple[bool, float]:
    """Among findings of one verdict, the largest speaks for all. Missing work comes first."""
    ruling = found.calibrated
    if not found.complete or not found.gains:
        return True, 0.0
    if ruling.verdict in ("no-advantage", "disadvantage"):
        return False, ruling.upper
    return False, ruling.lower if ruling.verdict == "advantage" else ruling.estimate


def _sentence(found: Finding, margin: float, share: str, *, several: bool) -> str:
    ruling, metric = found.calibrated, found.metric
    if ruling.verdict == "advantage":
        best = " in the best" if several else ""
        names = [gain.baseline for gain in found.gains]
        few = len(names) < _STANDARD_COUNT.get(found.claim, 0)
        only = f" Only {', '.join(names)} ran." if few else ""
        return f"Yes{share}, by at least {size(ruling.lower, metric)}{best}.{only}"
    if ruling.verdict == "disadvantage":
        return f"No: it is worse, by at least {size(-ruling.upper, metric)}."
    if ruling.verdict == "no-advantage" and ruling.reason:
        return "No: an exact classical method reproduces it in polynomial time."
    if ruling.verdict == "no-advantage":
        return f"No advantage larger than {size(ruling.upper, metric)}."
    if ruling.verdict == "equivalent-features":
        return f"No{share}: {ruling.reason}."
    if ruling.verdict == "inadmissible":
        return f"No verdict{share}: {ruling.reason}."
    if not found.complete:
        return f"No verdict yet: {ruling.reason}."
    which = " For the most favourable:" if several else ""
    return f"Unresolved{share}.{which} {advice(found, margin)}"


def advice(found: Finding, margin: float) -> str:
    """What would settle an unresolved finding."""
    if math.isinf(found.calibrated.upper):
        return (
            "Bounds need at least 2 replicates and 2 test rows or groups; 16 replicates are usual."
        )
    if found.needed is None:
        return (
            f"The gain is so near the margin of {size(margin, found.metric)} that more than "
            f"{MOST_REPLICATES:,} replicates or {MOST_ROWS:,} test rows would be needed."
        )
    design = found.needed
    lacking = " (more than the data set has)" if design.more_rows_than_available else ""
    return (
        f"About {design.replicates:,} replicates and {design.rows:,} test rows{lacking} would "
        "settle it."
    )


def _figures(found: Finding, *, named: bool) -> str:
    ruling, metric = found.calibrated, found.metric
    if found.strongest is None:
        return ""
    closest = min(gain.estimate for gain in found.gains)
    baseline = found.strongest if closest == ruling.estimate else "the exact simulation"
    low, high = (
        size(bound, metric, signed=True, unit=False) for bound in (ruling.lower, ruling.upper)
    )
    gain = (
        f"{size(ruling.estimate, metric, signed=True)} of {metric} ({low} to {high}) against "
        f"{baseline}"
    )
    place = found.dataset if found.cell == "default" else f"{found.dataset}, {found.cell}"
    return f"{gain}, on {place}." if named else f"{gain}."
