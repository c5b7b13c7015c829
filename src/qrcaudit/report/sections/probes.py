"""The falsification matrix, and false advantages against label shuffling."""

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Bars, BarTrace, Block, Figure, Lines, Panel, Reference
from qrcaudit.report.sections.shaping import banded, column, grouped, table

_RATE = ("false_advantage_rate", "rate_lower", "rate_upper")


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    rows = analysis.tables["probes"]
    nominal = [Reference(audit.rule.alpha, "α")]
    plain = [row for row in rows if not row["shuffle"]]
    bars = BarTrace("", *(column(plain, key) for key in _RATE))
    curves = [
        banded(probe, each, "shuffle", *_RATE)
        for probe, each in grouped(rows, "probe").items()
        if len(each) > 1
    ]
    label = "False-advantage rate"
    panels: list[Panel] = [
        Bars(column(plain, "probe"), [bars], "By fault", y_label=label, references=nominal),
        Lines(
            curves, "Under label shuffling", "Share of labels shuffled", label, references=nominal
        ),
    ]
    caption = (
        "How often the bounds alone, at margin 0, certify a model over its twin, with 95% "
        "intervals."
    )
    headings = {
        "probe": "Probe",
        "shuffle": "Labels shuffled",
        "apparent_gain": "Apparent gain",
        "false_advantage_rate": "Certified by bounds",
        "caught_rate": "Caught by parity",
        "caught_by": "Check",
        "rate_after_parity": "Certified after parity",
    }
    return [
        Figure("probes", caption, panels if curves else panels[:1]),
        table(
            "probes", "Shares of the repeats. The true gain is zero in every row.", rows, headings
        ),
    ]
