"""Dates and times as people write them. One layout must fit the whole column.

A column may fit several layouts, as 01/07/2016 does. Each is returned, for the spacing to decide.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers.cells import is_number, shorten

SECOND = 1_000_000
HOUR, DAY = 3600 * SECOND, 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1)
_CLOCK = re.compile(
    r"(?<![\d:])T?(\d\d?)(?::(\d\d)(?::(\d\d(?:[.,]\d+)?))?|(?=\s*[AP]\.?M\b))"
    r"(?:\s*([AP])\.?M\b\.?)?(?:\s*([A-Z]{1,5}\b)?\s*(?:([+-])(\d\d?):?(\d\d)?)?)(?![\d:.])",
    re.IGNORECASE,
)
_ZONES = {"": 0, "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2}
_ZONES |= {"MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4}
_ZONES |= {"CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_FILLERS = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|at|m|[年月日년월일]")
_MONTH = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_QUARTER = re.compile(r"(?P<year>\d{4}) q (?P<number>[1-4])|q (?P<first>[1-4]) (?P<last>\d{4})")
_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST = "year first", "day first", "month first"
# For strptime, on a date's words and numbers with a space between them.
_LAYOUTS = {
    _YEAR_FIRST: ("%Y %m %d", "%Y %m", "%Y %b %d", "%Y %b", "%G w %V %u", "%y %m %d", "%y %b %d"),
    _DAY_FIRST: ("%d %m %Y", "%d %b %Y", "%d %m %y", "%d %b %y"),
    _MONTH_FIRST: ("%m %d %Y", "%b %d %Y", "%b %Y", "%m %Y", "%m %d %y", "%b %d %y", "%b %y"),
}
_LONGEST_CELL = 80
_SPREADSHEET_EPOCH = 25_569  # the serial number of 1 January 1970


@dataclass(frozen=True)
class Moments:
    local: Array  # microseconds since 1970, as the clock on the wall showed
    offsets: Array | int = 0  # of that clock from UTC
    order: str = ""  # of the year, the month and the day, where it had to be chosen

    @property
    def universal(self) -> Array:
        return np.asarray(self.local - self.offsets)


def is_date(cell: str) -> bool:
    """Whether the cell holds a date or a time of day, and no plain number."""
    if is_number(cell) or not any(map(str.isdigit, cell)):
        return False
    try:
        return bool(written_moments([cell], str))
    except InputError:
        return False


def written_moments(cells: list[str], place: Callable[[int], str]) -> list[Moments]:
    """Every way to read a column of text."""
    with suppress(ValueError):
        return [_iso(cells)]
    dates: dict[str, int] = {}
    zones: dict[str, int] = {}
    which, clocks, offsets = np.zeros((3, len(cells)), np.int64)
    for row, cell in enumerate(cells):
        try:
            date, clocks[row], zone, offsets[row] = _split(cell)
        except ValueError:
            raise _unreadable(place(row), cell) from None
        which[row] = dates.setdefault(date, len(dates))
        zones.setdefault(zone, row)
    if len(zones) > 1 and (unknown := [zone for zone in zones if zone not in _ZONES]):
        raise InputError(
            f"{place(zones[unknown[0]])}: the time zone {unknown[0]!r} is not known. Write its "
            "offset, as in 2016-07-01 13:00+02:00."
        )
    if list(dates) == [""]:
        if (late := np.flatnonzero(np.diff(clocks) < -12 * HOUR)).size:
            raise InputError(
                f"{place(late[0] + 1)}: the times start again, as at midnight. Add the date to "
                "each, as in 2016-07-01 13:00."
            )
        return [Moments(clocks, offsets)]
    words = [_words(date) for date in dates]
    found, furthest = [], 0
    for order, layouts in _LAYOUTS.items():
        for layout in layouts:
            days = _days(words, layout)
            furthest = max(furthest, len(days))
            if len(days) == len(words):
                _check_short_years(days, layout, place)
                found.append(Moments(days[which] + clocks, offsets, order))
    if not found:
        row = int(np.argmax(which == furthest))
        raise _unreadable(place(row), cells[row])
    return found


def numbered_moments(values: Array) -> Iterator[Moments]:
    """The dates that numbers may stand for: 20160701, 201607, 2016.07, Unix or spreadsheet time."""
    low, high = float(values.min()), float(values.max())
    hundredths = np.round(100 * values) if 1000 <= low <= high < 3000 else None
    if hundredths is not None and np.abs(100 * values - hundredths).max() < 1e-6:
        yield from _packed(hundredths.astype(np.int64))
    if 1e5 <= low <= high < 1e14 and (values == np.round(values)).all():
        yield from _packed(values.astype(np.int64))
    if 10_000 <= low <= high < 80_000:
        yield Moments(np.round((values - _SPREADSHEET_EPOCH) * 86_400_000).astype(np.int64) * 1000)
    for per_second in (1, 1e3, 1e6, 1e9):
        if low >= 0 and 1e8 <= high / per_second < 1e10:
            yield Moments(np.round(values * (SECOND / per_second)).astype(np.int64))


def _packed(numbers: Array) -> Iterator[Moments]:
    """Digits with nothing between them, from the year down to the month or the second."""
    digits = len(str(numbers.max()))
    if digits % 2 or len(str(numbers.min())) != digits:
        return
    numbers, clock = np.divmod(numbers, 10 ** max(0, digits - 8))
    clock *= 10 ** (14 - max(8, digits))
    hours, minutes, seconds = clock // 10_000, clock // 100 % 100, clock % 100
    if hours.max() > 24 or max(minutes.max(), seconds.max()) > 59:
        return
    distinct, which = np.unique(numbers, return_inverse=True)
    for layout in ("%Y%m", "%y%m%d") if digits == 6 else ("%Y%m%d",):
        days = _days(map(str, distinct), layout)
        if len(days) == len(distinct):
            yield Moments(days[which] + ((hours * 60 + minutes) * 60 + seconds) * SECOND)


def _iso(cells: list[str]) -> Moments:
    local, offsets = np.zeros((2, len(cells)), np.int64)
    tick = timedelta(microseconds=1)
    for row, moment in enumerate(map(datetime.fromisoformat, cells)):
        if (offset := moment.utcoffset()) is not None:
            offsets[row], moment = offset // tick, moment.replace(tzinfo=None)
        local[row] = (moment - _EPOCH) // tick
    return Moments(local, offsets)


def _split(cell: str) -> tuple[str, int, str, int]:
    """A cell's date as written, its time of day, and its zone's name and offset."""
    if len(cell) > _LONGEST_CELL:
        raise ValueError(cell)
    if not (match := _CLOCK.search(cell.replace("T", " ", 1) if cell[10:11] == "T" else cell)):
        return cell, 0, "", 0
    date = (cell[: match.start()] + " " + cell[match.end() :]).strip()
    return date, *_time_of_day(match.groups(""), bool(date))


@lru_cache(maxsize=4096)
def _time_of_day(fields: tuple[str, ...], dated: bool) -> tuple[int, str, int]:
    hours, minutes, seconds, half, zone, sign, zone_hours, zone_minutes = fields
    hour, minute, second = int(hours), int(minutes or 0), float(seconds.replace(",", ".") or 0)
    if minute > 59 or second >= 61 or hour > (12 if half else 24 if dated else 99):
        raise ValueError(fields)
    if half:
        hour = hour % 12 + 12 * (half in "Pp")
    clock = (hour * 60 + minute) * 60 * SECOND + round(second * SECOND)
    if not sign:
        return clock, zone.upper(), _ZONES.get(zone.upper(), 0) * HOUR
    offset = (int(zone_hours) * 60 + int(zone_minutes or 0)) * 60 * SECOND
    return clock, "", -offset if sign == "-" else offset


def _words(date: str) -> str:
    found = re.findall(r"[^\W\d_]+|\d+", date.casefold())
    kept = (word for word in found if word != "t" and not _FILLERS.fullmatch(word))
    words = " ".join(word[:3] if _MONTH.match(word) else word for word in kept)
    if quarter := _QUARTER.fullmatch(words):
        number = int(quarter["number"] or quarter["first"])
        return f"{quarter['year'] or quarter['last']} {3 * number - 2}"
    if re.fullmatch(r"\d{8}", words):
        return f"{words[:4]} {words[4:6]} {words[6:]}"
    return f"{words} 1" if re.fullmatch(r"\d{4} w \d\d?", words) else words


def _days(dates: Iterable[str], layout: str) -> Array:
    """The start of each date, up to the first that does not fit the layout."""
    days = []
    with suppress(ValueError):
        for date in dates:
            days.append((datetime.strptime(date, layout) - _EPOCH).days * DAY)
    return np.array(days, np.int64)


def _check_short_years(days: Array, layout: str, place: Callable[[int], str]) -> None:
    """strptime takes 68 for 2068 and 69 for 1969, and the day in "Jul 12" for a year."""
    yearly = np.abs(np.diff(days)) // (365 * DAY) == 1
    if layout == "%b %y" and not yearly.all() and yearly.mean() > 0.8:
        raise InputError(f"{place(0)}: the dates seem to have no year. Add it, as in 2016-07-01.")
    if "%y" in layout and np.ptp(days) > 80 * 365 * DAY:
        raise InputError(f"{place(0)}: the century is unclear. Write the years with four digits.")


def _unreadable(place: str, cell: str) -> InputError:
    return InputError(
        f"{place}: {shorten(cell)!r} is not a date or a time, or is not written like those above "
        "it. Write them all alike, as in 2016-07-01 13:00."
    )
