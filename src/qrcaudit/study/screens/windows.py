"""A bounded sample of a time series: some steps, each with what came before and after it."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.data.dataset import Dataset
from qrcaudit.study.screens.held_out import standard

FEWEST_STEPS = 100
_MOST_STEPS, _STRETCHES = 3000, 6
_MOST_INPUTS, _MOST_LABELS, _MOST_FEATURES = 32, 8, 2000
_LONGEST_LAG, _MOST_LAGGED = 1024, 8192
_NEAR, _MOST_NEAR, _AHEAD = 32, 200, 32
_STEPS_A_COLUMN = 8


class Windows:
    """The `near` steps before each sampled step, and the `leads` after it, cross no gap.

    Further back, the last known input stands in for a missing one. No window leaves its series.
    """

    def __init__(
        self, dataset: Dataset, horizon: int = 0, span: tuple[float, float] = (0, 1)
    ) -> None:
        """The steps are sampled from this span of the rows in time, given as shares."""
        line = dataset.timeline
        assert line is not None
        self._dataset, self._order = dataset, np.lexsort((line.steps, line.series))
        series, steps = line.series[self._order], line.steps[self._order].astype(np.int64)
        starts = np.concatenate([[True], np.diff(series) != 0])
        jumps = np.minimum(np.diff(steps, prepend=steps[0]), _LONGEST_LAG + 1)
        jumps[starts] = _LONGEST_LAG + 1
        self._clock = np.cumsum(jumps)
        self._first = np.flatnonzero(starts)[np.cumsum(starts) - 1]

        self._inputs = _evenly(dataset.columns, _MOST_INPUTS)
        self.width = len(self._inputs)
        affordable = (
            min(_MOST_NEAR, int(np.ptp(span) * len(steps)) // _STEPS_A_COLUMN) // self.width
        )
        near, ahead = int(np.clip(affordable, 2, _NEAR)), max(2, min(_AHEAD, affordable // 2))
        run = np.cumsum(jumps != 1) - 1
        edges = np.append(np.flatnonzero(jumps != 1), len(steps))
        age, rest = np.arange(len(run)) - edges[run], edges[run + 1] - np.arange(len(run)) - 1
        enough = min(_MOST_STEPS, max(FEWEST_STEPS, len(run) // 3))
        if np.count_nonzero((age >= 2) & (rest >= horizon)) < enough:
            horizon = 0
        while True:
            usable = np.flatnonzero((age >= near) & (rest >= max(ahead, horizon)))
            if len(usable) >= enough or (near, ahead) == (2, 1):
                break
            near, ahead = max(2, near // 2), max(1, ahead // 2)
        self.near, self.leads = near, sorted({*range(1, ahead + 1), max(1, horizon)})
        self.longest = max(near, min(_LONGEST_LAG, _MOST_LAGGED // self.width, len(run) // 2))
        first, last = np.quantile(steps, span)
        self._places = _stretches(usable[(steps[usable] >= first) & (steps[usable] <= last)])
        if len(self._places):
            # A sequence that is played again would be both fitted and held out.
            seen = self._at(self._places[:, None] - np.arange(near + 1)).reshape(len(self), -1)
            self._places = self._places[np.sort(np.unique(seen, axis=0, return_index=True)[1])]
        # With inputs left out, a later step could stand in for them, and nothing is certain.
        self.complete = self.width == dataset.columns and len(self) >= 4 * self.width * near

    def __len__(self) -> int:
        return len(self._places)

    def _at(self, places: Array, single: bool = False) -> Array:
        """The inputs at these places, standardized, on a further axis."""
        needed = np.zeros(len(self._order), bool)
        needed[places] = True
        rows = self._order[needed]
        pieces = np.array_split(rows, 1 + len(rows) * self._dataset.columns // 10**6)
        x = standard(np.vstack([self._dataset.inputs(p)[:, self._inputs] for p in pieces]))
        return np.asarray(x.astype(np.float32 if single else float)[np.cumsum(needed)[places] - 1])

    @cached_property
    def recent(self) -> Array:
        """The inputs by step, lag from 0 to `near`, and column."""
        return self._at(self._places[:, None] - np.arange(self.near + 1))

    @cached_property
    def history(self) -> Array:
        """The same up to the lag `longest`, in single precision."""
        times = self._clock[self._places] - np.arange(self.longest + 1)[:, None]
        places = np.searchsorted(self._clock, times, side="right").T - 1
        return self._at(np.maximum(places, self._first[self._places, None]), single=True)

    @cached_property
    def epochs(self) -> list[tuple[int, Array]]:
        """The mean inputs over ever longer spans beyond `near`, each with its last lag."""
        edges, most = [self.near], len(self) // (2 * _STEPS_A_COLUMN * self.width)
        while edges[-1] < self.longest and len(edges) <= most:
            edges.append(min(self.longest, 1 + int(edges[-1] * (1.3 if self.width < 4 else 2))))
        spans = pairwise(edges)
        return [(b, standard(self.history[:, a + 1 : b + 1].mean(axis=1))) for a, b in spans]

    def past(self, newest: int = 0) -> Array:
        """Columns for a linear model of the inputs from the lag `newest` back."""
        lags = self.recent[:, newest:].reshape(len(self), -1)
        return np.hstack([lags, *(means for _, means in self.epochs)])

    def later_inputs(self) -> Array:
        """By step, lead and column."""
        return self._at(self._places[:, None] + np.array(self.leads))

    def labels(self, leads: list[int]) -> Array:
        """By step, lead and column. Classes have a column each."""
        values = self._dataset.labels[self._order[self._places[:, None] + np.array(leads)]]
        if values.ndim == 2:
            values = values[..., None] == np.argsort(-np.bincount(values.ravel()))[:_MOST_LABELS]
        values = values[..., _evenly(values.shape[2], _MOST_LABELS)]
        return standard(values.reshape(len(self), -1)).reshape(values.shape)

    def features(self, values: Array) -> tuple[Array, Array]:
        """The features that vary, standardized, and which they are."""
        chosen = _evenly(values.shape[1], _MOST_FEATURES)
        z = standard(values[np.ix_(self._order[self._places], chosen)])
        return z[:, z.any(axis=0)], chosen[z.any(axis=0)]


def _evenly(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _stretches(places: Array) -> Array:
    if len(places) <= _MOST_STEPS:
        return places
    length = _MOST_STEPS // _STRETCHES
    starts = np.linspace(0, len(places) - length, _STRETCHES).astype(int)
    return np.asarray(places[(starts[:, None] + np.arange(length)).ravel()])
