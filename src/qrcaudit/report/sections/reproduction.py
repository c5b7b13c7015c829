"""A published result beside its reproduction."""

from qrcaudit.audit.analysis import Analysis
from qrcaudit.audit.referee import Audit
from qrcaudit.report.document import Block
from qrcaudit.report.sections.papers import headed
from qrcaudit.report.sections.shaping import table


def blocks(analysis: Analysis, audit: Audit) -> list[Block]:
    headings = headed("model", "published", "reproduced", "standard_error")
    real = any(data.targets for data in audit.plan.datasets.values())
    caption = "Test NMSE." if real else "Test accuracy."
    return [table("reproduction", caption, analysis.tables["reproduction"], headings)]
