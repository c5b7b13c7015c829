"""A document as one HTML file that runs no script and fetches nothing."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from qrcaudit.core.files import write_file
from qrcaudit.report import figures
from qrcaudit.report.document import VERDICT_COLOURS, Block, Document, Figure, Ladder
from qrcaudit.report.output import Names

# A table folds to the first number of rows once it has more than the second.
_FOLDED_ROWS, _LONGEST_UNFOLDED = 15, 18


def render(document: Document) -> str:
    """The whole page."""
    environment = Environment(
        loader=PackageLoader("qrcaudit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    names = Names()
    return environment.get_template("report.html").render(
        document=document,
        summary=_pair_up(document.summary),
        methods_anchor=names.claim("methods"),
        sections=[(names.claim(section.title.lower()), section) for section in document.sections],
        anchor=names.claim,
        kind=lambda block: type(block).__name__,
        image=_data_address,
        pixels_wide=lambda figure: round(96 * figures.inches_wide(figure)),
        colours=VERDICT_COLOURS,
        folded_rows=_FOLDED_ROWS,
        longest_unfolded=_LONGEST_UNFOLDED,
    )


def write(document: Document, path: str | Path) -> Path:
    """Write the page to `path`, and return the path."""
    return write_file(Path(path), render(document))


def _pair_up(blocks: Sequence[Block]) -> list[list[Block]]:
    """Each block alone, but for the first ladder, which takes the next figure to its side."""
    groups = [[block] for block in blocks]
    ladder = next((i for i, block in enumerate(blocks) if isinstance(block, Ladder)), len(blocks))
    figure = next((i for i in range(ladder, len(blocks)) if isinstance(blocks[i], Figure)), None)
    if figure is not None:
        groups[ladder] += groups.pop(figure)
    return groups


def _data_address(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + b64encode(figures.render(figure, "svg")).decode()
