"""Mechanism controls: the same reservoir with other observables, or with less entanglement.

Strategies are compared only in the settings of the grid that have the most of them, so that each
mean is over the same settings.
"""

from statistics import fmean

import numpy as np

from qrcaudit.audit.analysis import Analysis, Context, Row
from qrcaudit.audit.cases import Case
from qrcaudit.audit.papers import shared
from qrcaudit.audit.papers.pricing import penalties
from qrcaudit.audit.papers.shared import CONTROL
from qrcaudit.core.plan import Arm

_FULL = "full entangling"
_SELECTED = {"aligned": "kernel-aligned greedy", "random": "random subset"}
_NAME, _TITLE = "certified-regimes.mechanisms", "Mechanism controls"

Member = tuple[Case, Arm]


def mechanisms(context: Context) -> list[Analysis]:
    claims = shared.claims_of(context)
    cases = shared.cases_under(context, claims[0]) if claims else []
    rows: list[Row] = []
    errors: list[Row] = []
    datasets = {
        dataset: _strategies(context, own)
        for dataset, own in shared.groups(cases, lambda case: case.cell.dataset).items()
    }
    family = sum(len(strategies) - 1 for strategies in datasets.values() if strategies)
    for dataset, strategies in datasets.items():
        for name, members in strategies.items():
            where = {"dataset": dataset, "strategy": name}
            rows.append(where | _summary(context, members, strategies[_FULL], family))
            errors += [where | row for row in _class_errors(context, members)]
    if not rows:
        lack = (
            f"It needs finished, admissible cells and a control: add {CONTROL} = {{}} under "
            "[baselines], or several values of g to the grid, with a simulated reservoir."
        )
        return [Analysis(_NAME, _TITLE, not_run=lack)]
    summary = (
        "Each strategy changes one thing in the same reservoir. Gains are cost-normalized and over "
        f"the strongest {claims[0]} baseline; matched baselines get the same greedy selection. "
        "Alignment is the centred kernel-target alignment on training rows. These controls "
        "certify nothing."
    )
    tables = {"mechanisms": rows, "class_errors": errors}
    found = [Analysis(_NAME, _TITLE, [summary, *shared.unjudged(cases)], tables)]
    if not {row["strategy"] for row in rows}.issuperset(_SELECTED.values()):
        lack = (
            "Under [quantum], it needs a budget such as measurements = 16 in params, and "
            'selection = ["canonical", "aligned", "random"] in the grid.'
        )
        title = "Kernel-aligned against random observables"
        found.append(Analysis("certified-regimes.observables", title, not_run=lack))
    return found


def _strategies(context: Context, cases: list[Case]) -> dict[str, list[Member]]:
    judged = (case for case in cases if case.judgeable)
    twins = shared.groups(judged, lambda c: shared.apart_from(c.cell.settings, "selection", "g"))
    settings = [found for own in twins.values() if _FULL in (found := _members(context, own))]
    fullest = max(settings, key=len, default={})
    if len(fullest) < 2:
        return {}
    alike = [found for found in settings if found.keys() == fullest.keys()]
    return {name: [found[name] for found in alike] for name in fullest}


def _members(context: Context, twins: list[Case]) -> dict[str, Member]:
    def strength(case: Case) -> float:
        return case.cell.settings.get("g", 1.0)

    full, found = max(map(strength, twins)), {}
    for case in twins:
        cell, selection = case.cell, shared.selection_of(case.cell)
        if strength(case) == full:
            found[_SELECTED.get(selection, _FULL)] = (case, cell.candidate)
        elif selection == "canonical":
            found[f"reduced entangling (g={strength(case):g})"] = (case, cell.candidate)
    if _FULL in found:
        case = found[_FULL][0]
        if (control := case.cell.arm(CONTROL)) and context.evidence.complete(control):
            found[CONTROL] = (case, control)
    return found


def _summary(context: Context, members: list[Member], full: list[Member], family: int) -> Row:
    evidence, metric = context.evidence, shared.metric_of(context)
    alignments = [
        alignment
        for _, arm in members
        for outcome in evidence.outcomes(arm)
        if (alignment := outcome.fit.notes.alignment) is not None
    ]
    gains = [_priced_gain(context, *member) for member in members]
    row = {
        "settings": len(members),
        "alignment": fmean(alignments) if alignments else None,
        "alignment_least": min(alignments, default=None),
        "alignment_largest": max(alignments, default=None),
        "gain": fmean(gains),
        "gain_least": min(gains),
        "gain_largest": max(gains),
        **dict.fromkeys(("versus_full", "versus_full_lower", "versus_full_upper")),
    }
    if members is not full:
        ours, theirs = (
            shared.averaged(context, [case.cell for case, _ in each], each[0][1].name)
            for each in (members, full)
        )
        contrast = evidence.contrast(members[0][0].cell, ours - theirs, metric)
        lower, upper = contrast.bounds(context.rule.alpha / family)
        row |= {
            "versus_full": contrast.mean,
            "versus_full_lower": lower,
            "versus_full_upper": upper,
        }
    return row


def _priced_gain(context: Context, case: Case, arm: Arm) -> float:
    cell = case.cell
    own = 0.0
    if arm is not cell.candidate:
        own = -context.evidence.gain(cell, arm, case.metric).mean
    return own + min(
        gain.mean - float(penalties(context, arm, shared.arm_of(cell, name)).mean())
        for name, gain in case.gains.items()
    )


def _class_errors(context: Context, members: list[Member]) -> list[Row]:
    evidence, cell = context.evidence, members[0][0].cell
    labels = evidence.answer_key(cell.test_set).labels
    right = sum(evidence.values(case.cell, arm, "accuracy").mean(axis=0) for case, arm in members)
    hits, sizes = np.bincount(labels, weights=right) / len(members), np.bincount(labels)
    names = evidence.plan.datasets[cell.source].classes
    return [
        {"class": str(names[code]), "error": 1 - float(hits[code] / sizes[code])}
        for code in np.flatnonzero(sizes)
    ]
