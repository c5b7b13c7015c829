"""The robust gap of a configuration θ, which is every axis of the grid but noise and shots:

    Δ_rob(θ) = min over mid and hard tiers, and over baselines, of Σ_strata weight · gain

As published, θ* maximizes Δ_rob on the test rows, and its bounds come from a bootstrap. The
calibrated answer chooses θ* on validation rows, averages the per-row differences over the strata
of each tier, and treats tiers like baselines.
"""

from dataclasses import dataclass
from statistics import fmean

from qrcaudit.audit.analysis import Analysis, Context, Row
from qrcaudit.audit.cases import Case
from qrcaudit.audit.evidence import Evidence
from qrcaudit.audit.papers import shared
from qrcaudit.audit.phrases import size
from qrcaudit.core.plan import CANDIDATE, Arm, Cell
from qrcaudit.stats.bounds import Contrast, least_gain, verdict
from qrcaudit.targets.metrics import METRICS

_NAME, _TITLE = "parity-locked.robust-gap", "The robust gap over hardness tiers"
_STRATUM = ("noise", "shots")


@dataclass(frozen=True)
class Tier:
    """One data set's strata under one configuration."""

    dataset: str
    hardness: str
    cases: list[Case]
    weights: list[float]

    @property
    def baselines(self) -> list[str]:
        first, *rest = self.cases
        return [name for name in first.gains if all(name in case.gains for case in rest)]


@dataclass(frozen=True)
class Configuration:
    label: str
    tiers: list[Tier]
    status: str  # "feasible", or why it is not

    @property
    def harder(self) -> list[Tier]:
        return [tier for tier in self.tiers if tier.hardness != "easy"]


def robust_gap(context: Context) -> Analysis:
    if all(shared.tier_of(context, cell) == "easy" for cell in context.evidence.plan.cells):
        lack = (
            'It needs a mid or hard tier: add "fashion-mnist" or "cifar10-gray" to the data sets, '
            'or set tiers = { NAME = "mid" } under [audit].'
        )
        return Analysis(_NAME, _TITLE, not_run=lack)
    tables: dict[str, list[Row]] = {"robust_gap": [], "tier_gaps": [], "configurations": []}
    for claim in shared.claims_of(context):
        configurations = _configurations(context, shared.cases_under(context, claim))
        rows = [_configuration_row(context, claim, each) for each in configurations]
        tables["configurations"] += rows
        feasible = [i for i, each in enumerate(configurations) if each.status == "feasible"]
        for split in ("test", "validation") if feasible else ():
            best = configurations[max(feasible, key=lambda i: rows[i][split])]
            # A choice made on the test rows has looked at every configuration.
            family = len(context.rule.metrics) * (len(rows) if split == "test" else 1)
            gap, tiers = _judged(context, best, family + shared.dropped(context))
            chosen = {"claim": claim, "chosen_on": split, "configuration": best.label}
            tables["robust_gap"].append({**chosen, **gap})
            tables["tier_gaps"] += [{**chosen, **tier} for tier in tiers]
            if split == "validation" and "tier_scores" not in tables:
                tables["tier_scores"] = _scores(context, best)
    if not tables["robust_gap"]:
        lack = (
            "It needs a configuration whose cells are finished and admissible in every weighted "
            "noise-shot stratum, against a baseline such as random-features = {}."
        )
        return Analysis(_NAME, _TITLE, not_run=lack)
    headline = _headline(context, *tables["robust_gap"][:2])
    return Analysis(_NAME, _TITLE, [headline, *_remarks(context, tables)], tables, None, headline)


def _weight(context: Context, cell: Cell) -> float:
    if not (entries := context.rule.weights):
        return 1.0
    return next((entry.weight for entry in entries if entry.covers(cell.settings)), 0.0)


def _configurations(context: Context, cases: list[Case]) -> list[Configuration]:
    weighted = [case for case in cases if _weight(context, case.cell) > 0]
    by_axes = shared.groups(weighted, lambda case: shared.apart_from(case.cell.axes, *_STRATUM))

    def grid(cases: list[Case]) -> set[tuple[str, float | str, str]]:
        return {(case.cell.dataset, *shared.stratum_of(case.cell)) for case in cases}

    # Configurations are comparable only on one grid of strata.
    fullest = max(map(grid, by_axes.values()), key=len, default=set())
    found = []
    for own in by_axes.values():
        tiers = [
            Tier(
                dataset,
                shared.tier_of(context, each[0].cell),
                each,
                [_weight(context, case.cell) for case in each],
            )
            for dataset, each in shared.groups(own, lambda case: case.cell.dataset).items()
        ]
        harder = [tier for tier in tiers if tier.hardness != "easy"]
        status = shared.obstacle(*(case for tier in harder for case in tier.cases))
        if not status and not (
            harder and grid(own) == fullest and all(t.baselines for t in harder)
        ):
            status = "lacks strata"
        axes = [f"{k}={v}" for k, v in own[0].cell.axes.items() if k not in _STRATUM]
        found.append(Configuration(", ".join(axes) or "default", tiers, status or "feasible"))
    return found


def _configuration_row(context: Context, claim: str, configuration: Configuration) -> Row:
    evidence = context.evidence
    row: Row = {"claim": claim, "configuration": configuration.label}
    row |= {"status": configuration.status, "validation": None, "test": None}
    if configuration.status != "feasible":
        return row
    pairs = [(tier, name) for tier in configuration.harder for name in tier.baselines]
    row["validation"] = min(
        fmean([_validation_gain(evidence, case.cell, name) for case in tier.cases], tier.weights)
        for tier, name in pairs
    )
    row["test"] = min(
        fmean([case.gains[name].mean for case in tier.cases], tier.weights) for tier, name in pairs
    )
    return row


def _validation_gain(evidence: Evidence, cell: Cell, baseline: str) -> float:
    def score(arm: Arm) -> float:
        return fmean(each.fit.chosen.score for each in evidence.outcomes(arm))

    return score(cell.candidate) - score(shared.arm_of(cell, baseline))


def _contrasts(context: Context, tier: Tier) -> dict[str, Contrast]:
    cells, metric = [case.cell for case in tier.cases], shared.metric_of(context)
    ours = shared.averaged(context, cells, CANDIDATE, tier.weights)
    return {
        name: context.evidence.contrast(
            cells[0], ours - shared.averaged(context, cells, name, tier.weights), metric
        )
        for name in tier.baselines
    }


def _judged(context: Context, chosen: Configuration, family: int) -> tuple[Row, list[Row]]:
    """Δ_rob under both rules, and its parts tier by tier."""
    rows, harder = [], []
    for tier in chosen.tiers:
        row: Row = {"dataset": tier.dataset, "tier": tier.hardness, "strata": len(tier.cases)}
        if (reason := shared.obstacle(*tier.cases)) or not tier.baselines:
            blank = dict.fromkeys(("strongest", "estimate", "sd", "lower", "upper"))
            rows.append({**row, **blank, **shared.beside(shared.withheld(reason or "unresolved"))})
            continue
        gains = _contrasts(context, tier)
        strongest = min(gains, key=lambda name: gains[name].mean)
        each = gains[strongest].by_replicate
        row |= {"strongest": strongest, "sd": float(each.std(ddof=1)) if len(each) > 1 else None}
        # Each tier's own row pays for all the tiers shown.
        rows.append({**row, **_bounds(context, [gains], family * len(chosen.tiers), [tier])})
        if tier.hardness != "easy":
            harder.append(gains)
    gap = _bounds(context, harder, family, chosen.harder)
    published = [shared.sign(r["lower"], r["upper"]) for r in rows if r["tier"] != "easy"]
    ours = [r["calibrated_verdict"] for r in rows if r["tier"] != "easy"]
    gap["label"] = _label(gap["lower"] > 0, published, "positive")
    gap["calibrated_label"] = _label(gap["calibrated_verdict"] == "advantage", ours, "advantage")
    return gap, rows


def _label(supported: bool, tiers: list[str], wanted: str) -> str:
    """Only the bound on the minimum can support the claim; the tiers say how it falls short."""
    return "supported" if supported else shared.label([*tiers, "unresolved"], wanted)


def _bounds(
    context: Context, gains: list[dict[str, Contrast]], family: int, tiers: list[Tier]
) -> Row:
    alpha = context.rule.alpha
    strata = [shared.by_replicate(each.values()) for each in gains]
    lower, upper = shared.bootstrap(context, strata, alpha)
    estimate, low, high = least_gain((c for each in gains for c in each.values()), alpha, family)
    twin = any("closed" in case.gates.values() for tier in tiers for case in tier.cases)
    word = "equivalent-features" if twin else verdict(low, high, context.rule.margin)
    ours = {"calibrated_lower": low, "calibrated_upper": high, "calibrated_verdict": word}
    return {"estimate": estimate, "lower": lower, "upper": upper, **ours}


def _scores(context: Context, chosen: Configuration) -> list[Row]:
    """Every model's score at θ*, by tier and noise."""
    metric, rows = shared.metric_of(context), []
    for tier in chosen.tiers:
        cells = [case.cell for case in tier.cases]
        for noise, own in shared.groups(cells, lambda cell: shared.stratum_of(cell)[0]).items():
            for name in (arm.name for arm in own[0].arms):
                arms = [cell.arm(name) for cell in own]
                score = None
                if all(arm and context.evidence.complete(arm) for arm in arms):
                    score = METRICS[metric].sign * (
                        float(shared.averaged(context, own, name).mean())
                    )
                where = {"dataset": tier.dataset, "tier": tier.hardness, "noise": noise}
                rows.append({**where, "model": name, "score": score})
    return rows


def _headline(context: Context, published: Row, ours: Row) -> str:
    def shown(value: float, *, unit: bool = False) -> str:
        return size(value, shared.metric_of(context), signed=True, unit=unit)

    return (
        f"The robust gap under the {ours['claim']} claim is "
        f"{shown(published['estimate'], unit=True)} as published ({published['label']}), and "
        f"{shown(ours['estimate'])} ({shown(ours['calibrated_lower'])} to "
        f"{shown(ours['calibrated_upper'])}, {ours['calibrated_verdict']}) when calibrated and "
        "chosen on validation rows."
    )


def _remarks(context: Context, tables: dict[str, list[Row]]) -> list[str]:
    cells = context.evidence.plan.cells
    tiers = {cell.dataset: shared.tier_of(context, cell) for cell in cells}
    strata = {shared.stratum_of(cell) for cell in cells if _weight(context, cell) > 0}
    weights = "the study's weights" if context.rule.weights else "equal weights"
    remarks = [
        f"Tiers: {', '.join(f'{name} is {tier}' for name, tier in tiers.items())}. Gains are "
        f"averaged over the noise-shot grid with {weights}, and easy tiers stay out of "
        "the minimum."
    ]
    if len(strata) == 1:
        remarks.append("For robustness to noise, add noise and shots to the grid under [quantum].")
    if out := {r["configuration"] for r in tables["configurations"] if r["status"] != "feasible"}:
        remarks.append(
            f"{len(out)} configuration(s) could not be chosen under some claim, being "
            "inadmissible, incomplete or short of strata. The last table names them."
        )
    return remarks
