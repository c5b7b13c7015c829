"""The screens for a time series, in which memory is legitimate and knowing the future is not."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from qrcaudit.core.fitting import Array
from qrcaudit.data.dataset import Dataset
from qrcaudit.study.screens.look_ahead import LookAhead, find_look_ahead
from qrcaudit.study.screens.reach import find_reach, is_late
from qrcaudit.study.screens.windows import FEWEST_STEPS, Windows

_UNSCREENED = (
    "The measured features could not be screened for look-ahead, which takes about "
    f"{FEWEST_STEPS} different steps whose neighbours are present too."
)
_LATE = (
    "The measured features know the inputs of the step before, but nothing new of their own "
    "step. If their rows are one step late, the reservoir is judged at a longer horizon than "
    "the baselines."
)
_MEMORYLESS = (
    "The measured features show no memory: they follow the inputs of their own step alone. The "
    "baselines get a window of earlier steps, so give the reservoir one too."
)


@dataclass(frozen=True)
class SeriesFindings:
    notes: list[str] = field(default_factory=list)
    look_ahead: str | None = None  # a clause, if it is certain
    reach: int = 0


def series_findings(
    dataset: Dataset, values: Array, names: Sequence[str], horizon: int
) -> SeriesFindings:
    assert dataset.timeline is not None
    windows = Windows(dataset, horizon)
    if len(windows) < FEWEST_STEPS:
        return SeriesFindings([_UNSCREENED])
    features, columns = windows.features(values)
    if not len(columns):
        return SeriesFindings()
    memory = find_reach(windows, features)
    found = find_look_ahead(windows, features, horizon, bool(dataset.timeline.label_inputs))
    if not (found and found.certain) and (late := _in_the_end(dataset, values, horizon)):
        return SeriesFindings([], f"in the last quarter of the series, {late.clause(None)}")
    if found:
        clause = found.clause(None if found.feature is None else names[columns[found.feature]])
        if found.certain:
            return SeriesFindings([], clause, memory.steps)
        return SeriesFindings([f"{clause[0].upper()}{clause[1:]}."], None, memory.steps)
    if memory.memoryless:
        return SeriesFindings([_MEMORYLESS])
    return SeriesFindings([_LATE] if is_late(windows, features) else [], None, memory.steps)


def _in_the_end(dataset: Dataset, values: Array, horizon: int) -> LookAhead | None:
    """A leak into the test rows alone, which the other rows would hide.

    So few steps can make chaos look like noise, but they would do so in earlier quarters too.
    """

    def within(*span: float) -> LookAhead | None:
        windows = Windows(dataset, horizon, (span[0], span[1]))
        if len(windows) < FEWEST_STEPS or not (features := windows.features(values)[0]).size:
            return None
        line = dataset.timeline
        return find_look_ahead(windows, features, horizon, bool(line and line.label_inputs))

    found = within(0.75, 1)
    only_there = found and found.certain and not any(within(q / 4, q / 4 + 0.25) for q in range(3))
    return found if only_there else None


def reach(dataset: Dataset) -> int:
    """How many steps back a series' measured features are seen to depend on its inputs."""
    if dataset.timeline is None or dataset.measured is None:
        return 0
    windows = Windows(dataset)
    if len(windows) < FEWEST_STEPS:
        return 0
    features, columns = windows.features(dataset.measured)
    return find_reach(windows, features).steps if len(columns) else 0
