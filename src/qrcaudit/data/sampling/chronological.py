"""Rows in time order: training, then validation, then test.

A row is an origin: a forecast is made from what is known there, for the label a horizon later.
No label of one part lies after the first origin of the next, so a model could have been fitted
and tuned by the time of its first forecast.

A short gap is bridged by steps that repeat the last inputs, and that are never scored. After a
long gap the series starts afresh, with a new washout.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Steps
from qrcaudit.core.plan import Dependence
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.sampling.independent import Independent
from qrcaudit.data.timeline import Timeline

LONGEST_BRIDGE = 72  # missing steps: a long weekend of hours
MOST_TRAIN, MOST_VALIDATION, MOST_TEST = 6_000, 2_000, 50_000  # by default
USUAL_WASHOUT = 100
_FEWEST = 8  # origins in a part
_STARTS = 6, 16  # of closed loops, in the validation and in the test part


@dataclass(frozen=True, eq=False)
class Layout:
    """The rows' places among all steps, and which of them can be scored."""

    position: Array  # of each row
    begins: Array
    ahead: Array  # for each row, the row that holds its label
    origins: Array  # ascending in time

    def sources(self, positions: Array) -> Array:
        """The row whose inputs stand at each of these positions."""
        order = np.argsort(self.position)
        return order[np.searchsorted(self.position[order], positions, side="right") - 1]


@lru_cache(maxsize=2)
def layout(dataset: Dataset, horizon: int, washout: int) -> Layout:
    line = dataset.timeline
    assert line is not None
    order = np.lexsort((line.steps, line.series))
    steps, series = line.steps[order] - line.steps.min(), line.series[order]
    apart = np.diff(steps, prepend=steps[0])
    fresh = np.r_[True, (series[1:] != series[:-1]) | (apart[1:] > LONGEST_BRIDGE + 1)]
    position = np.cumsum(np.where(fresh, 1, apart)) - 1
    age = position - position[fresh][np.cumsum(fresh) - 1]
    clock = series * (int(steps.max()) + horizon + 1) + steps
    ahead = np.searchsorted(clock, clock + horizon).clip(max=len(clock) - 1)
    scored = (clock[ahead] == clock + horizon) & ~line.filled[order][ahead] & (age >= washout)
    origins = order[scored if line.doubtful is None else scored & ~line.doubtful[order]]
    origins = origins[np.argsort(line.steps[origins], kind="stable")]
    back = np.argsort(order)
    return Layout(position[back], position[fresh], order[ahead][back], origins)


def default_washout(dataset: Dataset) -> int:
    """A tenth of a typical unbroken series, if that is less than usual."""
    found = layout(dataset, 0, 0)
    lengths = np.diff(found.begins, append=found.position.max() + 1)
    return min(USUAL_WASHOUT, int(lengths @ lengths / lengths.sum()) // 10)


def chronological_sizes(
    dataset: Dataset, horizon: int, washout: int, asked: tuple[int | None, int | None, int | None]
) -> tuple[int, int, int]:
    """The origins in each part, with defaults for those not given."""
    line, origins = dataset.timeline, layout(dataset, horizon, washout).origins
    assert line is not None
    own = int((origins >= len(dataset.x_train)).sum())
    abreast = -(-len(origins) // max(len(np.unique(line.steps[origins])), 1))
    rest = len(origins) - 2 * abreast * (max(horizon, 1) - (abreast == 1))
    if rest < 4 * _FEWEST:
        key, value = ("washout", washout) if washout > horizon else ("horizon", horizon)
        cause = f"data.{key} = {value:,} leaves too little of {dataset.name}"
        if dataset.rows < 5 * _FEWEST:
            cause = f"{dataset.name} is too short"
        raise InputError(
            f"{cause}: only {max(rest, 0):,} of its {dataset.rows:,} rows can be scored, and "
            f"training, validation and test need {4 * _FEWEST}. Give a longer series, or a shorter "
            "washout or horizon.",
            f"data.{key}",
        )
    train, validation, test = asked
    if len(dataset.x_test):
        test, rest = min(test or own, own), rest - own
    else:
        test = test or min(MOST_TEST, rest // 4)
        rest -= test
    validation = validation or max(min(MOST_VALIDATION, rest // 5), min(_FEWEST, rest // 3))
    train = train or min(MOST_TRAIN, rest - validation)
    if min(train, validation, test) < 2 or train + validation > rest:
        raise InputError(
            f"{dataset.name} has too few steps for train = {max(train, 0):,}, validation = "
            f"{max(validation, 0):,} and test = {test:,}: after a washout of {washout:,}, "
            f"{len(origins):,} rows can be scored. Ask for fewer, or leave data.train out.",
            "data.train",
        )
    if washout >= train and asked[0] is None and train < MOST_TRAIN:
        raise InputError(
            f"data.washout = {washout:,} is as long as the training part of {dataset.name}, which "
            f"has {train:,} rows. Give a shorter washout.",
            "data.washout",
        )
    return train, validation, test


class Chronological(Independent):
    def test_rows(self) -> Array:
        return self._starts(self._parts[2], _STARTS[1])

    def pool(self, test: Array) -> Array:
        return self._parts[0]  # nothing may be learned from later rows

    def training_rows(self, pool: Array) -> tuple[Array, Array]:
        latest = max(2, round(self.spec.train_fraction * len(pool)))
        train = pool[np.argsort(self._time(pool), kind="stable")[-latest:]]
        return self._in_place(train), self._starts(self._parts[1], _STARTS[0])

    def units(self, rows: Array) -> Array | None:
        """Series may share their shocks, so the rows of one time step count as one."""
        times, codes = np.unique(self._time(rows), return_inverse=True)
        return None if np.array_equal(times, self._time(rows)) else codes

    def labels(self, rows: Array) -> Array:
        return self.dataset.labels[self._layout.ahead[rows]]

    def truth(self, rows: Array) -> Array:
        if not self._line.rollout:
            return self.labels(rows)
        return self.dataset.labels[rows[:, None] + 1 + np.arange(self._line.rollout)]

    def dependence(self) -> Dependence:
        return Dependence(max(self.spec.horizon, 1), fresh=self._line.redraw is not None)

    def spare_rows(self) -> int:
        if self._line.redraw:
            return 10**7
        left = len(self._layout.origins) - self.spec.train - self.spec.validation
        return len(self.dataset.x_test) or left

    def steps(self, *parts: Array) -> tuple[Array, Steps]:
        """The row whose inputs stand at each step, and the steps with their inputs still empty."""
        found = self._layout
        places = [found.position[rows] for rows in parts]
        used = np.sort(np.concatenate(places))
        # Of each series, from a warm-up before its first origin to its last origin.
        series = np.searchsorted(found.begins, used, side="right") - 1
        _, first = np.unique(series, return_index=True)
        warm_up = max(self.spec.washout, 20 * USUAL_WASHOUT)
        low = np.maximum(used[first] - warm_up, found.begins[series[first]])
        lengths = used[np.r_[first[1:], len(used)] - 1] + 1 - low
        begins = np.cumsum(lengths) - lengths
        kept = np.arange(lengths.sum()) + np.repeat(low - begins, lengths)
        train, validation, test = (np.searchsorted(kept, each) for each in places)
        steps = Steps(np.empty(0), begins, train, validation, test, self._line.rollout)
        return found.sources(kept), steps

    def overlap(self, train: Array, validation: Array, test: Array) -> int:
        """Rows whose label lies after the first origin of a later part."""
        pairs = [(train, validation, max(self.spec.horizon, 1))]
        if not self._apart:
            pairs += [(train, test, pairs[0][2]), (validation, test, self._lead)]
        return sum(int((self._time(a) + lead > self._time(b).min()).sum()) for a, b, lead in pairs)

    @property
    def _line(self) -> Timeline:
        assert self.dataset.timeline is not None
        return self.dataset.timeline

    @cached_property
    def _layout(self) -> Layout:
        return layout(self.dataset, self.spec.horizon, self.spec.washout)

    @property
    def _lead(self) -> int:
        return max(self.spec.horizon, self._line.rollout, 1)

    @cached_property
    def _apart(self) -> bool:
        """Whether the data's own test rows are whole series, which need not come last."""
        before, after = np.split(self._line.series, [len(self.dataset.x_train)])
        return bool(len(after)) and not np.isin(after, before).any()

    def _time(self, rows: Array) -> Array:
        return self._line.steps[rows]

    def _in_place(self, rows: Array) -> Array:
        return rows[np.argsort(self._layout.position[rows])]

    def _starts(self, rows: Array, count: int) -> Array:
        """The rows, or for closed loops a few whose whole run stays within the part."""
        if not (rollout := self._line.rollout):
            return rows
        if len(rows) < rollout + count:
            raise InputError(
                f"{self.dataset.name} runs closed loops of {rollout} steps, so data.validation and "
                f"data.test must each be at least {rollout + _STARTS[1]}."
            )
        return rows[np.linspace(0, len(rows) - rollout, count).astype(int)]

    @cached_property
    def _parts(self) -> list[Array]:
        spec, origins = self.spec, self._layout.origins
        lead = max(spec.horizon, 1)
        if len(self.dataset.x_test):
            parts = self._around_own_test(origins, lead)
        elif spec.order == "first":
            parts = []
            for size in (spec.train, spec.validation, spec.test):
                parts.append(origins[:size])
                origins = origins[
                    self._time(origins) >= self._time(origins[:size])[-1:].sum() + lead
                ]
        else:
            parts = self._latest(origins, (spec.test, spec.validation, spec.train), lead)
        if min(map(len, parts)) < 2:
            raise InputError(
                f"{self.dataset.name} is too short to split at a horizon of {spec.horizon:,}. Give "
                "a longer series, or ask for fewer rows."
            )
        return list(map(self._in_place, parts))

    def _latest(self, origins: Array, sizes: tuple[int, ...], lead: int) -> list[Array]:
        parts: list[Array] = []
        for size in sizes:
            parts.insert(0, origins[-size:])
            origins = origins[self._time(origins) + lead <= self._time(parts[0])[:1].sum()]
        return parts

    def _around_own_test(self, origins: Array, lead: int) -> list[Array]:
        dataset, spec = self.dataset, self.spec
        own = len(dataset.x_train)
        test, earlier = origins[origins >= own][: spec.test], origins[origins < own]
        if not self._apart:
            rows = np.arange(dataset.rows)
            last = np.full(self._line.series.max() + 1, self._line.steps.min() - 1)
            np.maximum.at(last, self._line.series[:own], self._time(rows[:own]))
            if (self._time(rows[own:]) <= last[self._line.series[own:]]).any():
                raise InputError(
                    f"{dataset.name} has test rows before some of its training rows, so a model "
                    "would learn from their future. Put the test rows last in time, or leave the "
                    "split out."
                )
            earlier = earlier[self._time(earlier) + lead <= self._time(test)[:1].sum()]
        return [*self._latest(earlier, (spec.validation, spec.train), lead), test]
