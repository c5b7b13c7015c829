"""A reservoir with memory: the steps that a device would run, and how it remembers and forgets."""

from collections.abc import Sequence

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.memory import FORGOTTEN
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Block, Figure, Line, Lines, Reference
from qrcaudit.report.sections.papers import curve, headed
from qrcaudit.report.sections.shaping import Row, grouped, spread_over, table

_PLACE = headed("dataset", "cell")
_SCHEMES = ("restart", "rewind", "online")


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    tables = analysis.tables
    if analysis.name == "measurement":
        return [_steps(tables["device_steps"])]
    last = max((row["delay"] for row in tables["recall"] if row["linear"]), default=0) + 5
    recall = [row for row in tables["recall"] if row["delay"] <= last]
    distance, spread = "Distance between two starts", "Spread of the features"
    panels = [
        Lines(
            _curves(tables["forgetting"], "step", "distance"),
            "Forgetting",
            "Step",
            distance,
            log_y=True,
        ),
        Lines(
            _curves(tables["signal"], "step", "spread"),
            "Signal",
            "Step",
            spread,
            True,
            False,
            [Reference(0.0)],
        ),
        Lines(_curves(recall, "delay", "linear"), "Linear memory", "Delay", "Capacity"),
        Lines(_curves(recall, "delay", "quadratic"), "Nonlinear memory", "Delay", "Capacity"),
    ]
    caption = (
        "Above, without shot noise: how runs from different starts merge under the same inputs, "
        "and whether the features keep moving. Below, with the study's shots and on test rows: how "
        "well the readout recalls an input, and products of two, by the delay of the older."
    )
    headings = {
        **_PLACE,
        "forgets_after": "Forgets its start after",
        "signal_dies": "Signal dies",
        "linear": "Linear capacity",
        "quadratic": "Nonlinear capacity",
    }
    meaning = (
        f"A start is forgotten once its trace is under {FORGOTTEN:g} of the features' spread; a "
        "blank means that it never was. A capacity is a sum of squared correlations, over 100 "
        "delays or over the 210 products within 20."
    )
    return [
        Figure("memory-diagnostics", caption, panels, 2),
        table("memory", meaning, tables["memory_summary"], headings),
    ]


def _curves(rows: Sequence[Row], x: str, y: str) -> list[Line]:
    cells = grouped(rows, "dataset", "cell")
    return [
        curve(", ".join(name) if len(cells) > 1 else "", cells[name], x, y)
        for name in spread_over(list(cells), 4)
    ]


def _steps(rows: Sequence[Row]) -> Block:
    shown = [
        {
            **row,
            **{scheme: f"{row[scheme]:.1e}" for scheme in _SCHEMES if scheme in row},
            "scheme": row["scheme"] + ", exact values" * row["exact"],
        }
        for row in rows
    ]
    headings = {**_PLACE, "scheme": "Simulated as", "shots": "Shots", "rewind_by": "Rewind by"}
    caption = (
        "The steps that a device would run under each scheme, for one replicate's series. Where "
        "the study states no shots or no rewind, the table assumes those shown."
    )
    return table("device-steps", caption, shown, headings | headed(*_SCHEMES))
