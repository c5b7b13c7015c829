"""A published result beside its reproduction."""

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Block
from qrcaudit.report.sections.shaping import table


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    headings = {
        "model": "Model",
        "published": "Published",
        "reproduced": "Reproduced",
        "standard_error": "Standard error",
    }
    return [table("reproduction", "Test accuracy.", analysis.tables["reproduction"], headings)]
