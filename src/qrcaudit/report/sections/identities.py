"""The symbolic checks, each beside its wrong twin."""

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Block
from qrcaudit.report.sections.shaping import table


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    headings = {
        "paper": "Paper",
        "identity": "Identity",
        "statement": "Statement",
        "proved": "Proved",
        "wrong_statement": "Wrong twin",
        "wrong_refuted": "Refuted",
    }
    caption = "Matrix identities are checked on 2×2 matrices with free entries."
    return [table("identities", caption, analysis.tables["identities"], headings)]
