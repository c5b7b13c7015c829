"""From a column of times to whole steps on a regular grid."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.cells import shorten
from qrcaudit.data.readers.dates import DAY, HOUR, SECOND, Moments, numbered_moments

_JITTER = 0.3  # the share of a step by which a time may miss the grid
_CLEARLY_FEWER = 4  # times fewer missing steps settle the order of day and month
_UNITS = (("day", DAY), ("hour", HOUR), ("minute", 60 * SECOND), ("second", SECOND))


@dataclass(frozen=True)
class Grid:
    steps: Array  # for each row
    spacing: str  # in words
    missing: int  # steps inside the gaps
    in_order: bool  # whether each series runs one way through the file
    order: str = ""  # of the day and the month, where the spacing chose it


@dataclass(frozen=True)
class Clock:
    """Finds the grid of one column. Only the intervals within a series count."""

    series: Array
    cell: Callable[[int], str]  # a row's time as written
    place: Callable[[int], str]

    def of_numbers(self, values: Array) -> Grid:
        """Numbers are read as dates only where that closes gaps."""
        grids, errors = [], []
        for reading in chain([None], numbered_moments(values)):
            try:
                grids.append(self._dated(reading) if reading else self._grid(values, "{:g}".format))
            except InputError as error:
                errors.append(error)
            if grids and not grids[-1].missing:
                break
        if not grids:
            raise errors[-1]
        return min(grids, key=lambda grid: grid.missing)

    def of_dates(self, readings: Iterable[Moments]) -> Grid:
        grids, errors = [], []
        for reading in readings:
            try:
                grids.append(replace(self._dated(reading), order=reading.order))
            except InputError as error:
                errors.append(error)
        if not grids:
            raise errors[0]
        best = min(grids, key=lambda grid: (grid.missing, not grid.in_order))
        for other in grids:
            fewer = other.missing > _CLEARLY_FEWER * best.missing
            alike = np.array_equal(other.steps, best.steps)
            decided = fewer if best.in_order == other.in_order else best.in_order
            if not (alike or decided):
                raise InputError(
                    f"{self.place(0)}: dates such as {self.cell(0)!r} may have the {best.order} or "
                    f"the {other.order}, and their spacing does not decide. Write them as "
                    "year-month-day, as in 2016-07-01."
                )
            if alike and other.spacing != best.spacing:
                best = replace(best, spacing=f"{best.spacing} or {other.spacing}", order="")
        return best if len(grids) + len(errors) > 1 else replace(best, order="")

    def _dated(self, moments: Moments) -> Grid:
        days, clocks = np.divmod(moments.local, DAY)
        times = moments.universal if np.ptp(clocks) else moments.local
        _, _, intervals = self._intervals(times)
        usual = np.median(intervals) if len(intervals) else 0
        dates = days.astype("datetime64[D]")
        if usual > 25 * DAY:
            months = dates.astype("datetime64[M]")
            since, until = (dates - months).astype(int), (months + 1 - dates).astype(int)
            # The first or last working day of a month moves by up to three days.
            if min(np.ptp(since), np.ptp(until)) <= 3:
                return self._grid(months.astype(np.int64), _in_months)
        if usual < 1.5 * DAY and np.is_busday(dates).all():
            weekends = days - days.min() - np.busday_count(dates.min(), dates)
            if weekends.any():
                # Clocks change at weekends, so local time keeps the working week regular.
                grid = self._grid(moments.local - weekends * DAY, _in_units)
                return replace(grid, spacing=f"{grid.spacing}, on weekdays only")
        return self._grid(times, _in_units)

    def _intervals(self, times: Array) -> tuple[Array, Array, Array]:
        """The rows in order, which of them continue a series, and by how much."""
        order = np.lexsort((times, self.series))
        later = 1 + np.flatnonzero(np.diff(self.series[order]) == 0)
        return order, later, (times[order[later]] - times[order[later - 1]]).astype(float)

    def _grid(self, times: Array, in_words: Callable[[float], str]) -> Grid:
        order, later, intervals = self._intervals(times)
        if not len(later):
            raise InputError(f"{self.place(0)}: no series has two rows. Give each many steps.")

        def pair(at: np.intp) -> tuple[int, int]:
            return int(order[later[at] - 1]), int(order[later[at]])

        if not intervals.all():
            first, second = pair(intervals.argmin())
            raise repeated_time(self.cell(second), self.place(first), self.place(second))
        usual = np.quantile(intervals, 0.5, method="lower")
        step = intervals[np.abs(intervals / usual - 1) < 0.45].mean()
        counts = np.maximum(1, np.round(intervals / step))
        if counts.sum() > limits.STEPS_A_ROW * len(times):
            raise self._refusal("the gaps are far longer than the data", *pair(counts.argmax()))
        step = intervals.sum() / counts.sum()
        series, elapsed = self.series[order], (times[order] - times.min()) / step
        steps = np.zeros(len(times))
        steps[later] = counts
        steps = steps.cumsum()
        # Each series may have a phase of its own.
        phase = (np.bincount(series, elapsed - steps) / np.maximum(1, np.bincount(series)))[series]
        if np.abs(elapsed - steps - phase).max() > _JITTER:
            worst = np.abs(intervals / usual - counts).argmax()
            reason = f"the times lie on no regular grid: the usual step is {in_words(usual)}"
            raise self._refusal(reason, *pair(worst))
        steps += np.round(phase - phase[elapsed.argmin()])
        in_file = np.empty(len(times), np.int64)
        in_file[order] = steps - steps.min()
        forward = order[later] > order[later - 1]
        missing = int(counts.sum()) - len(counts)
        return Grid(in_file, in_words(step), missing, bool(forward.all() or not forward.any()))

    def _refusal(self, reason: str, before: int, after: int) -> InputError:
        return InputError(
            f"{self.place(after)}: {reason}, and {shorten(self.cell(after))!r} follows "
            f"{shorten(self.cell(before))!r}. Resample the data, or use data.series in place of "
            "data.time to take the rows as consecutive steps.",
            "data.series",
            "data.time",
        )


def repeated_time(cell: str, first: str, second: str, column: str | None = None) -> InputError:
    """`column` is one that would tell the rows apart."""
    fault = f"{second}: the time {shorten(cell)!r} is repeated from {first}."
    if column:
        return InputError(
            f"{fault} If column {column!r} tells several series apart, name it with data.group.",
            "data.group",
        )
    return InputError(
        f"{fault} Keep one row for each time. If the clocks went back, add each time's offset, "
        "as in 02:00+01:00."
    )


def _in_months(months: float) -> str:
    return _counted(months / 12, "year") if months % 12 == 0 else _counted(months, "month")


def _in_units(microseconds: float) -> str:
    word, size = next((unit for unit in _UNITS if microseconds > 0.999 * unit[1]), _UNITS[-1])
    return _counted(microseconds / size, word)


def _counted(number: float, word: str) -> str:
    shown = f"{number:.3g}" if number < 100 else f"{number:,.0f}"
    return f"{shown} {word}{'' if shown == '1' else 's'}"
