"""The simulability-aware policy: a Hoeffding lower bound above the margin, and Holm's p below α.

Its analyses compare the reservoir with the paper's two comparators, its non-entangling control
and the feedback ESN, under the rule as published, as corrected, and as calibrated.
"""

import math
from dataclasses import replace
from itertools import product
from statistics import fmean

from qrcaudit.audit.analysis import Analysis, Context, Row
from qrcaudit.audit.cases import Case
from qrcaudit.audit.findings import Ruling, calibrated
from qrcaudit.audit.papers import shared
from qrcaudit.audit.papers.frontier import frontier
from qrcaudit.audit.papers.readout_boundary import readout_boundary
from qrcaudit.audit.papers.shared import CONTROL, FEEDBACK
from qrcaudit.audit.phrases import size
from qrcaudit.core.keys import stream
from qrcaudit.core.plan import CANDIDATE
from qrcaudit.stats import published
from qrcaudit.targets.metrics import METRICS

_ALPHAS, _MARGINS, _REPLICATES = (0.10, 0.05, 0.01), (0.0, 0.005, 0.01, 0.02), (8, 12, 16)
_SHUFFLED_CONDITIONS = 200  # in all, so that a small grid is shuffled many times
_RULES = ("published", "corrected", "calibrated")
_TITLES = {
    "simulability-aware.conditions": "The Hoeffding and Holm gate",
    "simulability-aware.sweep": "The gate over α, δ and R, with shuffled controls",
}


def rule(context: Context, family: list[Case]) -> list[Ruling]:
    alpha, margin = context.rule.alpha, context.rule.margin
    gains = [shared.by_replicate(case.gains.values()) for case in family]
    rulings = []
    found = published.hoeffding_gate(gains, alpha, context.family[family[0].claim], 1.0)
    for case, each in zip(family, found, strict=True):
        # A family may mix metrics, and the radius grows with each one's range.
        lower = each.estimate - METRICS[case.metric].extent * (each.estimate - each.lower)
        lower = max(lower, -METRICS[case.metric].extent)
        positive = replace(each, lower=lower).positive(margin)
        words = ("advantage", "positive regime") if positive else ("unresolved", "null result")
        rulings.append(Ruling(each.estimate, lower, math.inf, *words))
    return rulings


def analyses(context: Context) -> list[Analysis]:
    cases = shared.versus(context, CONTROL, FEEDBACK)
    if any(case.judgeable for case in cases):
        gate = [_conditions(context, cases), _sweep(context, cases)]
    else:
        lack = (
            f"It needs finished, admissible cells with {CONTROL} = {{}} or {FEEDBACK} = {{}} under "
            "[baselines]; the paper has both."
        )
        gate = [Analysis(name, title, not_run=lack) for name, title in _TITLES.items()]
    return [*gate, frontier(context), readout_boundary(context), shared.identities()]


def _gates(
    context: Context, cases: list[Case], alpha: float
) -> tuple[list[published.Concentration], ...]:
    """The gate as published and as corrected, for judgeable cases."""
    gains = [shared.by_replicate(case.gains.values()) for case in cases]
    family, extent = shared.family_of(context), METRICS[shared.metric_of(context)].extent
    return tuple(
        published.hoeffding_gate(gains, alpha, family, extent, corrected=corrected)
        for corrected in (False, True)
    )


def _conditions(context: Context, cases: list[Case]) -> Analysis:
    alpha, margin, metric = context.rule.alpha, context.rule.margin, shared.metric_of(context)
    judged = [case for case in cases if case.judgeable]
    gates = zip(*_gates(context, judged, alpha), strict=True)
    rows = [
        {
            **shared.place(case.cell),
            **_gate_row(context, case, next(gates) if case.judgeable else None),
            **shared.beside(calibrated(case, alpha, margin, shared.family_of(context))),
        }
        for case in cases
    ]
    strata = _strata(context, cases, rows)
    total, replicates = strata[0], context.evidence.plan.replicates
    baselines = list(dict.fromkeys(name for case in judged for name in case.gains))
    bound, what = total["calibrated_upper"], "every gain over the strongest baseline"
    headline = (
        f"Against {' and '.join(baselines)}, {total['positive']} of {len(rows):,} conditions are "
        f"positive as published and {total['calibrated_positive']} under the calibrated rule"
        + (f", which bounds {what} by {size(bound, metric)}." if math.isfinite(bound) else ".")
    )
    radii = (
        published.hoeffding_radius(replicates, alpha),
        published.corrected_radius(replicates, alpha / shared.family_of(context)),
    )
    first, second = (size(METRICS[metric].extent * radius, metric) for radius in radii)
    summary = [
        headline,
        f"At {replicates} replicates the published radius is {first}, and {second} once corrected "
        "for the range of a difference and the size of the grid. A null result under either says "
        "nothing about smaller gains. The published lift also takes the better baseline in each "
        "replicate, which biases it against the reservoir. The paired test fell back from t to "
        f"Wilcoxon's in {sum(row['test'] == 'wilcoxon' for row in rows):,} conditions.",
        *shared.unjudged(cases),
    ]
    if missing := [name for name in (CONTROL, FEEDBACK) if name not in baselines]:
        summary.append(f"The paper also compares with {missing[0]}: add it under [baselines].")
    tables = {"conditions": rows, "null_results": strata, "mean_scores": _scores(context, judged)}
    name = "simulability-aware.conditions"
    return Analysis(name, _TITLES[name], summary, tables, headline=headline)


def _gate_row(
    context: Context, case: Case, gates: tuple[published.Concentration, ...] | None
) -> Row:
    if gates is None:
        blank = ("lift", "lower", "holm_p", "test", "gain", "corrected_lower", "stability")
        reason = shared.obstacle(case)
        return {**dict.fromkeys(blank), "status": reason, "corrected_status": reason}
    margin, (theirs, corrected) = context.rule.margin, gates
    lifts = shared.by_replicate(case.gains.values()).min(axis=0)
    means = published.resampled_means(lifts, stream(context.evidence.plan.seed, "bootstrap"))
    return {
        "lift": theirs.estimate,
        "lower": theirs.lower,
        "holm_p": theirs.p_value,
        "test": theirs.test,
        "gain": corrected.estimate,
        "corrected_lower": corrected.lower,
        "stability": float((means > margin).mean()) if len(lifts) > 1 else None,
        "status": "positive" if theirs.positive(margin) else "null result",
        "corrected_status": "positive" if corrected.positive(margin) else "null result",
    }


def _strata(context: Context, cases: list[Case], rows: list[Row]) -> list[Row]:
    """Null results as bounds: over all conditions, then by tier, data set and axis."""
    members: dict[tuple[str, str], list[Row]] = {("all", "all"): rows}
    for case, row in zip(cases, rows, strict=True):
        hardness = "easy" if shared.tier_of(context, case.cell) == "easy" else "harder"
        for axis, value in {"tier": hardness, "dataset": row["dataset"], **case.cell.axes}.items():
            members.setdefault((axis, str(value)), []).append(row)
    axes = list(dict.fromkeys(axis for axis, _ in members))
    found = []
    for (axis, value), own in sorted(members.items(), key=lambda item: axes.index(item[0][0])):
        if axis != "all" and len(own) == len(rows):
            continue
        judged = [row for row in own if row["lift"] is not None]
        found.append(
            {
                "stratum": "all" if axis == "all" else f"{axis}={value}",
                "conditions": len(own),
                "positive": sum(row["status"] == "positive" for row in own),
                "mean_lift": fmean(row["lift"] for row in judged) if judged else None,
                "mean_lower": fmean(row["lower"] for row in judged) if judged else None,
                "best_lower": max((row["lower"] for row in judged), default=None),
                "least_holm_p": min((row["holm_p"] for row in judged), default=None),
                "calibrated_positive": sum(r["calibrated_verdict"] == "advantage" for r in own),
                "calibrated_upper": max(row["calibrated_upper"] for row in own),
            }
        )
    return found


def _scores(context: Context, cases: list[Case]) -> list[Row]:
    metric, rows = shared.metric_of(context), []
    for dataset, own in shared.groups(cases, lambda case: case.cell.dataset).items():
        ours = [float(shared.averaged(context, [case.cell], CANDIDATE).mean()) for case in own]
        scores = {CANDIDATE: ours}
        for case, score in zip(own, ours, strict=True):
            for name, gain in case.gains.items():
                scores.setdefault(name, []).append(score - gain.mean)
        rows += [
            {"dataset": dataset, "model": name, "score": METRICS[metric].sign * fmean(each)}
            for name, each in scores.items()
        ]
    return rows


def _sweep(context: Context, cases: list[Case]) -> Analysis:
    plan, judged = context.evidence.plan, [case for case in cases if case.judgeable]
    counts = sorted({*(r for r in _REPLICATES if r < plan.replicates), plan.replicates})
    shuffles = min(20, math.ceil(_SHUFFLED_CONDITIONS / len(judged)))
    variants = [_variants(context, case, counts, shuffles) for case in judged]
    rows = []
    for count, alpha in product(counts, sorted({*_ALPHAS, context.rule.alpha})):
        real, *controls = (
            _positives(context, [each[count, draw] for each in variants], alpha)
            for draw in range(1 + shuffles)
        )
        lower = real.pop("lower")
        for margin in sorted({*_MARGINS, context.rule.margin}):
            row: Row = {"replicates": count, "alpha": alpha, "margin": margin}
            for name in _RULES:
                false = sum(bound > margin for each in controls for bound in each[name])
                row[name] = sum(bound > margin for bound in real[name])
                row[f"{name}_shuffled"] = false / (shuffles * len(judged))
            best = {"best_lower": max(lower), "calibrated_best_lower": max(real["calibrated"])}
            rows.append(row | best)
    most = {name: max(row[name] for row in rows) for name in _RULES}
    summary = [
        f"Over {len(rows)} policies, the most positive conditions out of {len(cases):,} are "
        f"{most['published']} as published, {most['corrected']} as corrected and "
        f"{most['calibrated']} as calibrated. A shuffled control swaps the reservoir with its "
        f"baselines at random within each replicate, {shuffles} time(s) for each condition, so "
        "that its true gain is zero."
    ]
    if plan.replicates < _REPLICATES[-1]:
        summary.append(f"For the paper's whole sweep, set replicates = {_REPLICATES[-1]}.")
    name = "simulability-aware.sweep"
    return Analysis(name, _TITLES[name], summary, {"gate_sweep": rows})


def _variants(
    context: Context, case: Case, counts: list[int], shuffles: int
) -> dict[tuple[int, int], Case]:
    """The case on its first replicates, as it is (draw 0) and with the models swapped at random."""
    evidence, cell = context.evidence, case.cell
    random = stream(evidence.plan.seed, "shuffled control", cell.identity)
    signs = random.choice([-1.0, 1.0], (1 + shuffles, counts[-1], 1))
    signs[0] = 1.0
    ours = shared.averaged(context, [cell], CANDIDATE)
    differences = {name: ours - shared.averaged(context, [cell], name) for name in case.gains}
    return {
        (count, draw): replace(
            case,
            gains={
                name: evidence.contrast(cell, each[:count] * signs[draw, :count], case.metric)
                for name, each in differences.items()
            },
        )
        for count, draw in product(counts, range(1 + shuffles))
    }


def _positives(context: Context, cases: list[Case], alpha: float) -> dict[str, list[float]]:
    """For each rule, the margin below which each case is positive; and the published bounds."""
    theirs, corrected = _gates(context, cases, alpha)
    ours = [calibrated(case, alpha, 0.0, shared.family_of(context)) for case in cases]
    return {
        "lower": [each.lower for each in theirs],
        "published": [each.lower if each.significant else -math.inf for each in theirs],
        "corrected": [each.lower if each.significant else -math.inf for each in corrected],
        "calibrated": [-math.inf if r.verdict == "equivalent-features" else r.lower for r in ours],
    }
