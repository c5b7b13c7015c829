"""Every claim in every cell."""

from qrcaudit.audit.findings import Finding
from qrcaudit.audit.ladder import advice, settings_text
from qrcaudit.audit.referee import Audit
from qrcaudit.core.keys import plain
from qrcaudit.report.document import Block, Figure, Paragraph, Section, cell_text
from qrcaudit.report.sections.shaping import long_table, table
from qrcaudit.report.sections.summary import forest
from qrcaudit.targets.metrics import METRICS

_MOST_FOREST_ROWS = 16
_MOST_GAIN_ROWS = 600
_PLACE = {"claim": "Claim", "dataset": "Data set", "cell": "Cell"}
_BOUNDS = {"estimate": "Gain", "lower": "Lower", "upper": "Upper"}
_AT_CHANCE = {"estimate": None, "lower": None, "upper": None, "gate": "control at chance"}


def section(audit: Audit) -> Section:
    policy = audit.rule.policy
    rows = [
        {
            **plain(found),
            **plain(found.measured),
            "closest": _closest(found),
            "published": found.verdict,
            "published_lower": found.lower,
            "note": _note(found, audit.rule.margin),
        }
        for found in audit.claims
    ]
    place = {**_PLACE, **({"metric": "Metric"} if len(audit.rule.metrics) > 1 else {})}
    headings = {
        **place,
        **_BOUNDS,
        "verdict": "Verdict",
        "closest": "Strongest baseline, and its own bounds",
    }
    if policy != "calibrated":
        headings |= {"published": f"Under {policy}", "published_lower": "Its lower bound"}
    if any(row["note"] for row in rows):
        headings["note"] = "Note"
    caption = (
        "The least gain over each claim's baselines at equal budgets, with bounds on it under the "
        "calibrated rule."
    )
    if (metric := METRICS[audit.rule.metrics[0]]).scalar:
        caption += f" A gain of 0.1 is a {metric.score_name} 10% above the baseline's."
    elif metric.target == "values":
        caption += (
            " A gain is the share of the baseline's error that the reservoir removes: at 0.5 its "
            "error is half as large, and at −1 twice as large."
        )
    blocks: list[Block] = [
        *_disagreement(audit),
        *_forests(audit),
        table("claims", caption, rows, headings),
        *_appeals(audit, place),
    ]

    gains = [
        {**plain(found), **plain(gain), **(_AT_CHANCE if gain.at_chance else {})}
        for found in audit.claims
        for gain in found.gains
    ]
    if len(gains) > _MOST_GAIN_ROWS:
        blocks.append(
            Paragraph("The gain over each single baseline is in the files of qrcaudit export.")
        )
    elif gains:
        caption = "The gain over each baseline, and the linear-equivalence gate between the two."
        blocks.append(
            table(
                "gains",
                caption,
                gains,
                {**place, "baseline": "Baseline", **_BOUNDS, "gate": "Gate"},
            )
        )
    return Section("Claims in detail", blocks)


def _closest(found: Finding) -> str:
    gain = min(found.gains, key=lambda gain: gain.estimate, default=None)
    return f"{gain.baseline} ({cell_text(gain.lower)} to {cell_text(gain.upper)})" if gain else ""


def _appeals(audit: Audit, place: dict[str, str]) -> list[Block]:
    rows = [
        {
            **plain(found),
            **plain(appeal),
            "settings": settings_text(appeal.settings),
            "outcome": f"overturns {appeal.overturned}" if appeal.overturned else "changes nothing",
        }
        for found in audit.claims
        if (appeal := found.appeal)
    ]
    if not rows:
        return []
    caption = (
        f"Appeals. The losing side searched again with {rows[0]['trials']} trials, on validation "
        "rows alone. A verdict stands only if it holds after that too."
    )
    headings = {
        **place,
        "model": "Appealing model",
        "settings": "Its settings",
        **_BOUNDS,
        "outcome": "Outcome",
    }
    return [long_table("appeals", caption, rows, headings)]


def _note(found: Finding, margin: float) -> str:
    ruling = found.calibrated
    if ruling.verdict == "unresolved" and found.complete:
        if (design := found.needed) is None or ruling.reason or METRICS[found.metric].scalar:
            return advice(found, margin)
        lacking = ", more than there are" if design.more_rows_than_available else ""
        needs = f"{design.replicates:,} replicates of {design.rows:,} rows{lacking}"
        return f"if the gain holds, likely needs {needs}"
    if ruling.verdict == "disadvantage":
        return ""
    return "exact simulation is cheap, whatever the gain" if found.by_argument else ruling.reason


def _disagreement(audit: Audit) -> list[Block]:
    policy = audit.rule.policy
    if policy == "calibrated":
        return []
    wins = [(f.verdict == "advantage", f.calibrated.verdict == "advantage") for f in audit.claims]
    text = (
        f"Of {len(wins):,} comparisons, both rules certify {wins.count((True, True)):,}, "
        f"{policy} alone {wins.count((True, False)):,}, and the calibrated rule alone "
        f"{wins.count((False, True)):,}. {_WHY_THEY_DIFFER[policy]}"
    )
    return [Paragraph(text)]


_WHY_THEY_DIFFER = {
    "parity-locked": "The paper's rule resamples replicates only, asks for no margin and makes no "
    "allowance for the number of cells, so it certifies too readily.",
    "certified-regimes": "The paper's rule treats the test rows as fixed, so their sampling error "
    "is missing from its bounds, and its gate is fitted and judged on the same rows.",
    "simulability-aware": "The paper's Hoeffding radius ignores the measured variance, and is 0.34 "
    "at 16 replicates, so it cannot certify a gain of a few points.",
}


def _forests(audit: Audit) -> list[Block]:
    if len(audit.claims) <= len(audit.ladder):
        return []
    panels, cut = [], False
    for answer in audit.ladder:
        family = [found for found in audit.claims if found.claim == answer.claim]
        if len(family) > _MOST_FOREST_ROWS:
            finished = [found for found in family if found.complete]
            family = sorted(finished, key=lambda f: -f.calibrated.estimate)[:_MOST_FOREST_ROWS]
            cut = True
        rows = [(_label(found, audit), found) for found in family]
        panels += [forest(rows, audit.rule.margin, answer.claim)] if rows else []
    which = f"the {_MOST_FOREST_ROWS} most favourable cells" if cut else "each cell"
    long = max((len(row.label) for panel in panels for row in panel.rows), default=0) > 36
    caption = f"Gains and calibrated bounds in {which}."
    return [Figure("cells", caption, panels, 1 if long else 2)] if panels else []


def _label(found: Finding, audit: Audit) -> str:
    several = len({cell.dataset for cell in audit.plan.cells}) > 1
    parts = [
        found.dataset if several else "",
        "" if found.cell == "default" else found.cell,
        found.metric if len(audit.rule.metrics) > 1 else "",
    ]
    return ", ".join(filter(None, parts))
