"""The papers' rules, by name. Each re-reads the same cases; none refits anything.

A policy is a module in `audit/papers` with two functions:

    rule(context, family) -> one Ruling for each of a claim's judgeable cases
    analyses(context)     -> the paper's own analyses, or what the study lacks for them
"""

from importlib import import_module
from types import ModuleType

from qrcaudit.audit.analysis import Analysis, Context
from qrcaudit.audit.cases import Case
from qrcaudit.audit.findings import Ruling, blocked
from qrcaudit.core.errors import InputError
from qrcaudit.core.words import CLAIMS


def published_rulings(context: Context) -> list[Ruling | None]:
    """The chosen paper's ruling on each case, or None under the calibrated policy."""
    paper = _paper(context)
    if paper is None:
        return [None] * len(context.cases)
    rulings: dict[int, Ruling] = {}
    for claim in CLAIMS:
        if family := [case for case in context.cases if case.claim == claim and case.judgeable]:
            rulings.update(zip(map(id, family), paper.rule(context, family), strict=True))
    return [blocked(case) or _unless_simulable(case, rulings[id(case)]) for case in context.cases]


def _unless_simulable(case: Case, ruling: Ruling) -> Ruling:
    """No statistics can put a reservoir beyond a method that reproduces it exactly."""
    if case.exact_method and ruling.verdict in ("advantage", "unresolved"):
        capped = (min(value, 0.0) for value in (ruling.estimate, ruling.lower, ruling.upper))
        estimate, lower, upper = capped
        return Ruling(estimate, lower, upper, "no-advantage", case.exact_method)
    return ruling


def paper_analyses(context: Context) -> list[Analysis]:
    paper = _paper(context)
    return paper.analyses(context) if paper else []


def _paper(context: Context) -> ModuleType | None:
    name, datasets = context.rule.policy.replace("-", "_"), context.evidence.plan.datasets
    if name != "calibrated" and any(data.targets or data.series for data in datasets.values()):
        raise InputError(
            f"The policy {context.rule.policy} is a rule for classifying independent rows, so it "
            "cannot judge this run. Leave it out."
        )
    return None if name == "calibrated" else import_module(f"qrcaudit.audit.papers.{name}")
