"""The parity-locked figures and tables: tiers, the sign frontier, attribution and allocation."""

from collections.abc import Sequence
from statistics import fmean

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.core.plan import CANDIDATE
from qrcaudit.report.document import (
    Bars,
    BarTrace,
    Block,
    Figure,
    Forest,
    Interval,
    Lines,
    Panel,
    Reference,
)
from qrcaudit.report.sections.papers import CALIBRATED, gain_map, headed, metric_of, over_levels
from qrcaudit.report.sections.shaping import Row, column, grouped, long_table, spread_over, table

_BOOTSTRAP = {"lower": "Bootstrap lower", "upper": "Bootstrap upper"}
_SIGNS = {"positive": "+", "negative": "−", "unresolved": "?"}


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    draw = {
        "closure": _closure,
        "robust-gap": _robust_gap,
        "entanglement": _entanglement,
        "attribution": _attribution,
        "allocation": _allocation,
    }
    return draw[analysis.name.partition(".")[2]](analysis, audit)


def _closure(analysis: Analysis, audit: Audit) -> list[Block]:
    headings = headed("claim", label="As published", calibrated_label="Calibrated")
    return [table("closure", "The paper's claims.", analysis.tables["closure"], headings)]


def _robust_gap(analysis: Analysis, audit: Audit) -> list[Block]:
    tables, metric = analysis.tables, metric_of(audit)
    claim = tables["robust_gap"][0]["claim"]
    tiers = [
        r for r in tables["tier_gaps"] if (r["claim"], r["chosen_on"]) == (claim, "validation")
    ]
    intervals = [
        Interval(f"{row['dataset']}, {rule}", row["estimate"], row[low], row[high], verdict)
        for row in tiers
        for rule, low, high, verdict in (
            ("bootstrap", "lower", "upper", ""),
            ("calibrated", "calibrated_lower", "calibrated_upper", row["calibrated_verdict"]),
        )
    ]
    gap = headed("claim", chosen_on="θ* chosen on", configuration="θ*", estimate="Robust gap")
    gap |= {"lower": "Bootstrap lower", **headed("label", *CALIBRATED)}
    by_tier = headed("dataset", "tier", strongest="Strongest baseline", estimate="Gap", sd="SD")
    by_tier |= _BOOTSTRAP | headed(*CALIBRATED)
    choices = headed("claim", configuration="θ", status="Status")
    choices |= {"validation": "Gap on validation rows", "test": "Gap on test rows"}
    return [
        table(
            "robust-gap",
            "The least gap over the mid and hard tiers. Where θ* was chosen on test rows, the "
            "calibrated bounds pay for every configuration.",
            tables["robust_gap"],
            gap,
        ),
        Figure(
            "tier-scores",
            f"Test {metric} at the θ* chosen on validation rows: every model by tier, and the "
            "reservoir against noise.",
            _tier_panels(tables["tier_scores"], metric),
        ),
        Figure(
            "tier-gaps",
            f"Each tier's gap under the {claim} claim, with both rules' bounds.",
            [Forest(intervals, audit.rule.margin, x_label=f"Gain in {metric}")],
        ),
        table("tier-gaps", "The same gaps, averaged over noise-shot strata.", tiers, by_tier),
        long_table("configurations", "The candidates for θ*.", tables["configurations"], choices),
    ]


def _tier_panels(rows: Sequence[Row], metric: str) -> list[Panel]:
    tiers, models = grouped(rows, "dataset", "tier"), grouped(rows, "model")

    def mean(own: Sequence[Row], dataset: str) -> float | None:
        scores = [row["score"] for row in own if row["dataset"] == dataset]
        return fmean(scores) if scores and None not in scores else None

    bars = [BarTrace(name, [mean(own, d) for d, _ in tiers]) for name, own in models.items()]
    panels: list[Panel] = [Bars([f"{d} ({tier})" for d, tier in tiers], bars, y_label=metric)]
    if len(grouped(rows, "noise")) > 1:
        ours = grouped(models[CANDIDATE], "dataset")
        curves = [over_levels(dataset, own, "noise", "score") for dataset, own in ours.items()]
        panels.append(Lines(curves, x_label="Noise", y_label=metric))
    return panels


def _entanglement(analysis: Analysis, audit: Audit) -> list[Block]:
    frontier, tiers = (analysis.tables[f"entanglement_{name}"] for name in ("frontier", "tiers"))
    label = f"τ in {metric_of(audit)}"

    def mark(row: Row) -> str:
        return " ".join(_SIGNS.get(row[key], "×") for key in ("sign", "calibrated_sign"))

    maps = [
        gain_map(
            {(row["shots"], str(row["noise"])): row for row in own},
            mark,
            colour_label=label,
            title=", ".join(name),
            x_label="Shots",
            y_label="Noise",
        )
        for name, own in spread_over(list(grouped(frontier, "dataset", "observables").items()))
    ]
    intervals = [
        Interval(
            f"{row['dataset']}, {row['observables']}",
            row["estimate"],
            row["calibrated_lower"],
            row["calibrated_upper"],
        )
        for row in tiers
    ]
    place, numbers = headed("dataset", "observables"), {"estimate": "τ", **_BOOTSTRAP}
    numbers |= headed("sign", "calibrated_lower", "calibrated_upper", "calibrated_sign")
    caption = (
        "The sign frontier. Each cell shows the published sign, then the calibrated one: + or −, "
        "? if unresolved, × if inadmissible or incomplete."
    )
    strata: list[Block] = [
        Figure("entanglement-frontier", caption, maps, 2),
        long_table(
            "entanglement-frontier",
            "τ in each stratum.",
            frontier,
            place | headed("noise", "shots") | numbers,
        ),
    ]
    return [
        Figure(
            "entanglement-tiers",
            "τ by tier and choice of observables, with calibrated bounds.",
            [Forest(intervals, x_label=label)],
        ),
        table("entanglement-tiers", "τ averaged over the strata.", tiers, {**place, **numbers}),
        *(strata if len(frontier) > len(tiers) else []),
    ]


def _attribution(analysis: Analysis, audit: Audit) -> list[Block]:
    rows, crossover = analysis.tables["attribution"], analysis.tables["crossover"]
    datasets, label = grouped(rows, "dataset"), f"Gain in {metric_of(audit)}"
    ratios = [over_levels(name, own, "noise", "ratio") for name, own in datasets.items()]
    counts = {"bins": "all", "undefined": "undefined", "unbounded": "unbounded by Fieller"}
    guards = [BarTrace(name, column(crossover, key)) for key, name in counts.items()]
    shares = [
        Bars(
            [str(row["noise"]) for row in own],
            [
                BarTrace(part, *(column(own, key + end) for end in ("", "_lower", "_upper")))
                for part in ("observables", "dynamics")
                for key in [f"shapley_{part}"]
            ],
            name,
            "Noise",
            label,
        )
        for name, own in spread_over(list(datasets.items()))
    ]
    place = headed("dataset", "noise")
    ratio = {"observables": "From observables", "dynamics": "From dynamics", "ratio": "ρ"}
    ratio |= headed("fieller_lower", "fieller_upper", dominant="Larger, as published")
    shapley = {"shapley_observables": "Observables", "shapley_dynamics": "Dynamics"}
    shapley |= {"interaction": "Interaction", "calibrated_dominant": "Larger, calibrated"}
    crossings = headed("dataset", crossover="Crossover noise")
    crossings |= headed("bins", "undefined", "reversal_proved")
    return [
        Figure(
            "attribution-ratio",
            "ρ against noise, with gaps where it is undefined, and the count of such bins.",
            [
                Lines(ratios, x_label="Noise", y_label="ρ", references=[Reference(1.0, "ρ = 1")]),
                Bars(list(datasets), guards, y_label="Bins"),
            ],
        ),
        table("attribution-ratio", "Each effect alone, and their ratio.", rows, {**place, **ratio}),
        table(
            "crossover",
            "The noise at which ρ passes 1; a dash where it is undefined. A reversal is proved if "
            "the calibrated bounds favour each side at some noise.",
            crossover,
            crossings,
        ),
        Figure("shapley", "The Shapley split of the joint gain, with calibrated bounds.", shares),
        table("shapley", "The Shapley split.", rows, {**place, **shapley}),
    ]


def _allocation(analysis: Analysis, audit: Audit) -> list[Block]:
    rows = analysis.tables["allocation"]
    headings = headed("dataset", "noise", "shots", "comparisons", "unresolved")
    for key in rows[0]:
        if key.startswith("times_"):
            headings[key] = f"Settled by {int(key.removeprefix('times_')) * audit.plan.replicates}"
    headings["need_rows"] = "Need more test rows"
    caption = "Unresolved comparisons that a number of replicates would settle, with 80% power."
    return [long_table("allocation", caption, rows, headings)]
