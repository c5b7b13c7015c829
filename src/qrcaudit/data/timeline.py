"""What makes a data set's rows a time series, or several."""

from dataclasses import dataclass

from qrcaudit.core.fitting import Array


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each array has an entry for every row of the data set.

    A row holds the inputs and the label of one step. A forecast made at a row, its origin, is
    scored against the label that lies a horizon later in the same series.
    """

    steps: Array  # whole numbers on one clock for all series; a gap skips some
    series: Array  # codes from 0
    filled: Array  # the label was missing and is the last known one, so it is never scored
    label_inputs: tuple[int, ...] = ()  # each label's column among the inputs, if they are inputs
