"""What earlier versions of the study in the same folder cost the present one."""

from dataclasses import dataclass

from qrcaudit.audit.evidence import Evidence
from qrcaudit.core.fitting import Settings
from qrcaudit.core.words import CLAIMS


@dataclass(frozen=True)
class History:
    family: dict[str, int]  # for each claim, the cells ever examined times the metrics
    post_hoc: list[str]  # choices made after results could be seen
    notes: list[str]


def read_history(evidence: Evidence, rule: Settings) -> History:
    """`rule` is the audit's settings as they are now applied."""
    editions = evidence.store.editions()
    current, repair = editions[-1], evidence.store.repair_note()
    # A version that was replaced before any task had finished showed nobody a result.
    seen = editions[max(i for i, edition in enumerate(editions) if not edition.results_before) :]
    claims_of: dict[str, set[str]] = {}
    earlier_baselines: set[str] = set()
    altered: set[str] = set()
    for edition in seen:
        for identity, baselines in edition.cells.items():
            if identity in current.cells:
                now = current.cells[identity]
                altered.update(name for name in baselines if now.get(name) != baselines[name])
            elif identity.partition(":")[0] not in evidence.done and repair is None:
                continue  # never run, unless its results were lost to damage
            claims_of.setdefault(identity, set()).update(claim for claim, _ in baselines.values())
            earlier_baselines.update(baselines)
    metrics = {metric for edition in seen for metric in edition.audit["metrics"]}
    family = {
        claim: len(metrics) * sum(claim in claims for claims in claims_of.values())
        for claim in CLAIMS
    }

    first = seen[0]
    post_hoc = [
        f"{name} was changed from {first.audit[name]} to {value} after results existed"
        for name, value in rule.items()
        if first.audit.get(name, value) != value
    ]
    gone = earlier_baselines.difference(*current.cells.values())
    for names, fate in ((gone, "dropped from"), (altered - gone, "changed among")):
        if names:
            listed = ", ".join(sorted(names))
            post_hoc.append(f"{listed} was {fate} the baselines after results existed")
    if first.replicates != current.replicates:
        post_hoc.append(
            f"replicates was changed from {first.replicates} to {current.replicates} after "
            "results existed, and stopping when the answer pleases raises the error rate"
        )
    if repair and repair["history_lost"]:
        post_hoc.append(
            "earlier versions of the study may have been lost when the store was damaged, so "
            "the multiplicity correction may be too small"
        )
    notes = []
    if dropped := len(claims_of) - len(current.cells):
        notes.append(
            f"{dropped} cell(s) of an earlier version of this study were dropped. They still "
            "count towards the multiplicity correction."
        )
    return History(family, post_hoc, notes)
