"""What earlier versions of the study in the same folder cost the present one.

A new release may compute a model in another way, which renames its tasks though the study is the
same. So cells and baselines are followed by what the study states of them, not by their tasks.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from qrcaudit.audit.evidence import Evidence
from qrcaudit.core.keys import key_of
from qrcaudit.core.plan import CANDIDATE, Plan
from qrcaudit.core.rule import Rule
from qrcaudit.core.words import CLAIMS
from qrcaudit.store.store import StudyVersion


@dataclass(frozen=True)
class History:
    family: dict[str, int]  # for each claim, the cells ever examined times the metrics
    post_hoc: list[str]  # choices made after results could be seen
    notes: list[str]
    dropped: int  # cells


def read_history(evidence: Evidence, rule: Rule) -> History:
    """`rule` is the audit's settings as they are now applied."""
    versions = evidence.store.versions()
    current, repair = versions[-1], evidence.store.repair_note()
    # A version that was replaced before any task had finished showed nobody a result.
    seen = versions[max(i for i, version in enumerate(versions) if not version.results_before) :]
    changed = any(version.cells != current.cells for version in seen)
    plans = evidence.store.plans() if changed else ()
    stated = {name: statement for plan in plans for name, statement in _statements(plan)}
    present = {stated.get(identity, identity): identity for identity in current.cells}

    claims_of: dict[str, set[str]] = {}
    earlier_baselines: set[str] = set()
    altered: set[str] = set()
    revised: set[str] = set()
    for identity, baselines in (cell for version in seen for cell in version.cells.items()):
        cell = stated.get(identity, identity)
        if cell in present:
            revised.update([CANDIDATE] * (present[cell] != identity))
            now = current.cells[present[cell]]
            for name, (claim, key) in baselines.items():
                new_claim, new_key = now.get(name, (None, ""))
                if claim != new_claim or stated.get(name + key, key) != stated.get(
                    name + new_key, new_key
                ):
                    altered.add(name)
                elif key != new_key:
                    revised.add(name)
        elif identity.partition(":")[0] not in evidence.done and repair is None:
            continue  # never run, unless its results were lost to damage
        claims_of.setdefault(cell, set()).update(claim for claim, _ in baselines.values())
        earlier_baselines.update(baselines)
    metrics = {metric for version in seen for metric in version.audit.metrics}
    family = {
        claim: len(metrics) * sum(claim in claims for claims in claims_of.values())
        for claim in CLAIMS
    }

    gone = earlier_baselines.difference(*current.cells.values())
    post_hoc = _post_hoc(seen[0], current, rule, gone, altered - gone)
    if repair and repair["history_lost"]:
        post_hoc.append(
            "earlier versions of the study may have been lost when the store was damaged, so "
            "the multiplicity correction may be too small"
        )
    notes = []
    if dropped := len(claims_of) - len(present):
        notes.append(
            f"{dropped} cell(s) of an earlier version of this study were dropped. They still "
            "count towards the multiplicity correction."
        )
    if revised:
        notes.append(
            "This run began under a release of qrcaudit that computed "
            f"{', '.join(sorted(revised))} in another way. Those tasks were run again, and their "
            "earlier results are not used."
        )
    return History(family, post_hoc, notes, dropped)


def _statements(plan: Plan) -> Iterator[tuple[str, str]]:
    """Each cell, and each baseline with its first task, beside a name for what the study says."""
    study, tables = plan.study, plan.study.get("baselines") or {}
    tune = study.get("quantum", {}).get("tune")
    for cell in plan.cells:
        model = cell.candidate.model
        rows = (
            study["data"],
            cell.test_set,
            cell.axes.get("components"),
            cell.axes.get("train_fraction"),
        )
        name = key_of(
            rows, plan.budget, model.path, model.params, model.readout, model.source, tune
        )
        yield cell.identity, name
        for arm in cell.baselines:
            own = [table for label, table in tables.items() if arm.is_from(label)]
            yield arm.name + arm.keys[0], key_of(rows, plan.budget, arm.name, own, arm.model.source)


def _post_hoc(
    first: StudyVersion, current: StudyVersion, rule: Rule, gone: set[str], altered: set[str]
) -> list[str]:
    before = first.audit.model_dump()
    choices = [
        f"{name} was changed from {before[name]} to {value} after results existed"
        for name, value in rule.model_dump().items()
        if before[name] != value and (name, value) != ("appeal", True)  # that only raises the bar
    ]
    for names, fate in ((gone, "dropped from"), (altered, "changed among")):
        if names:
            listed = ", ".join(sorted(names))
            choices.append(f"{listed} was {fate} the baselines after results existed")
    if first.replicates != current.replicates:
        choices.append(
            f"replicates was changed from {first.replicates} to {current.replicates} after "
            "results existed, and stopping when the answer pleases raises the error rate"
        )
    return choices
