"""Finds measured features that depend on the inputs of other rows, as a reservoir's memory does.

What a row's own inputs and a slow trend predict is taken out of each feature, and out of the
inputs of the rows around it. A wide search over lags and simple functions then proposes pairs of
remainders that are correlated. A pair counts as memory only if

- the correlation is far beyond chance, given how few of the rows are independent;
- it is absent, or different, at the same lag on the other side. Sorting, subjects and repeated
  rows make earlier and later rows alike, whereas memory has a direction;
- it persists between rows with nearly the same inputs. Otherwise both remainders are functions
  of the row's own inputs that the fit has missed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from math import exp, prod

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.study.screens.remainders import centred, leading, own_basis, slow_waves, tamed, unit

_FEWEST_ROWS = 60
_LONGEST_LAG = 50
_AVERAGES = (2, 6, 20)  # decay times, in rows, of the running means that stand for a slow memory
_MOST_INPUTS, _MOST_OWN_INPUTS, _MOST_FEATURES = 50, 128, 400
_FINALISTS, _STRETCHES = 30, 6
_CERTAIN, _SUSPECT, _PLAUSIBLE = 8.0, 6.5, 4.0  # standard errors; about a million pairs are tried
_LEAST_REMAINDER = 1e-5  # a feature that its own row explains better is not searched
_NEWS = 1e-3  # the least share of another row's input that the row's own inputs must leave open


@dataclass(frozen=True)
class Memory:
    """A feature that depends on the inputs `lag` rows earlier, or later if `lag` is negative."""

    feature: int
    lag: int
    spread: bool  # over many rows on that side, and not at one lag
    certain: bool
    strength: float  # in standard errors
    size: float  # the correlation

    def clause(self, name: str) -> str:
        side, rows = "earlier" if self.lag > 0 else "later", abs(self.lag)
        where = f"of {side} rows" if self.spread else f"{rows} row{'s' * (rows > 1)} {side}"
        verb = "depends" if self.certain else "may depend"
        return (
            f"the measured feature {name!r} {verb} on the inputs {where}, "
            "which the baselines do not get"
        )


def find_memory(inputs: Array, features: Array, labels: Array) -> Memory | None:
    """The strongest evidence of memory in a few thousand consecutive rows, if there is any."""
    inputs = inputs[:, np.ptp(inputs, axis=0) > 0]
    if len(inputs) < _FEWEST_ROWS or not inputs.shape[1] or _is_sweep(inputs):
        return None
    table = _Table(inputs, features, labels)
    if not len(table.columns):
        return None
    finalists = nlargest(_FINALISTS, table.proposals(), key=lambda proposal: proposal.promise)
    found = filter(None, map(table.judged, finalists))
    return max(found, key=lambda memory: (memory.certain, memory.strength), default=None)


@dataclass(frozen=True)
class _Proposal:
    promise: float
    target: int
    lag: int
    spread: bool
    signal: Array  # a function of the other rows' inputs
    mirror: Array  # the same function, on the other side
    shadow: Array  # the same function of what the row's own inputs predict of those inputs
    fitted: bool = False
    product: bool = False

    @property
    def weakest(self) -> float:
        """The correlation below which this is only a suspicion, however many rows show it."""
        if self.product and self.lag < 0:  # deterministic inputs fix their own future
            return 0.95
        if abs(self.lag) > 5:  # memory fades, so a long lag has to explain more
            return 0.8 if self.product else 0.4
        return 0.2


class _Table:
    """Rows in their order. Every array but `basis` has one line for each variable."""

    def __init__(self, inputs: Array, features: Array, labels: Array) -> None:
        self.rows, self.labels = len(inputs), labels
        self._shuffle = np.random.default_rng(0).permutation(self.rows)  # to break ties
        own = tamed(inputs.T)
        # With inputs left out, another row could stand in for them, and nothing is certain.
        self.complete = len(own) <= min(_MOST_OWN_INPUTS, self.rows // 3)
        self.x = own if self.complete else leading(own, min(_MOST_INPUTS, self.rows // 4))
        self.basis = own_basis(self.x, slow_waves(2 + self.rows // 400, self.rows))
        self.freedom = self.rows - self.basis.shape[1]

        chosen = np.arange(0, features.shape[1], 1 + (features.shape[1] - 1) // _MOST_FEATURES)
        left = self._remainder(tamed(features[:, chosen].T))
        alive = left.var(axis=1) > _LEAST_REMAINDER
        self.columns, left = chosen[alive], unit(left[alive])
        if len(left) > 3:  # what many noisy features share is clearer in their components
            shared = leading(left, 3)
            typical = np.abs(shared @ left.T).argmax(axis=1)
            self.columns = np.concatenate([self.columns, self.columns[typical]])
            left = np.vstack([left, shared])
        self.targets = left

    def _remainder(self, values: Array) -> Array:
        return np.asarray(values - values @ self.basis @ self.basis.T)

    def proposals(self) -> Iterator[_Proposal]:
        targets = self.targets.astype(np.float32)
        nearer = dict.fromkeys((1, -1), np.zeros((2, *self.x.shape), np.float32))
        for lag, spread, seen in self._surroundings():
            factors = {side: self._factors(seen[side][0], nearer[side][0]) for side in seen}
            first, second = _pairs(len(self.x), len(factors[1]), _LONGEST_LAG if spread else lag)
            for side, bank in factors.items():
                terms = bank[first]
                terms *= bank[second]
                power = np.einsum("ij,ij->i", terms, terms) - terms.sum(axis=1) ** 2 / self.rows
                scores = np.abs(targets @ terms.T) / np.sqrt(self.rows * np.maximum(power, 1.0))
                target, term = map(int, np.unravel_index(scores.argmax(), scores.shape))
                promise = float(scores[target, term])
                if promise**2 * self.rows > _PLAUSIBLE**2:
                    banks = (bank, factors[-side], self._factors(seen[side][1], nearer[side][1]))
                    signal, mirror, shadow = (b[first[term]] * b[second[term]] for b in banks)
                    where = promise, target, side * lag, spread
                    yield _Proposal(*where, signal, mirror, shadow, product=bool(second[term]))
            if len(self.x) > 1 and (spread or lag <= 2):
                yield from self._mixtures(seen, lag, spread)
            nearer = seen

    def _surroundings(self) -> Iterator[tuple[int, bool, dict[int, Array]]]:
        """The inputs on both sides at each lag, and then their running means."""
        means = np.zeros((len(_AVERAGES), 2, 2, *self.x.shape), np.float32)
        affordable = max(3, _LONGEST_LAG * _MOST_INPUTS**2 // len(self.x) ** 2)
        for lag in range(1, min(_LONGEST_LAG, self.rows // 4, affordable) + 1):
            sides = np.array([self._other_rows(lag), self._other_rows(-lag)])
            for mean, decay in zip(means, _AVERAGES, strict=True):
                if lag <= 4 * decay:
                    mean += exp(-lag / decay) * sides
            yield lag, False, {1: sides[0], -1: sides[1]}
        for mean, decay in zip(means, _AVERAGES, strict=True):
            mean /= np.maximum(mean[:, :1].std(axis=-1, keepdims=True), 1e-3)
            yield decay, True, {1: mean[0], -1: mean[1]}

    def _other_rows(self, lag: int) -> Array:
        """The inputs at a lag: what is new in them, and what the row's own inputs predict."""
        here = slice(max(lag, 0), self.rows + min(lag, 0))
        other = centred(self.x[:, max(-lag, 0) : self.rows - max(lag, 0)])
        own = centred(self.x[:, here])
        gram = own @ own.T + 1e-8 * self.rows * np.eye(len(own))
        parts = np.zeros((2, *self.x.shape), np.float32)
        new, known = parts
        known[:, here] = np.linalg.solve(gram, own @ other.T).T @ own
        new[:, here] = other - known[:, here]
        share = np.einsum("ij,ij->i", new, new) / self.rows
        # In a chaotic map or a sorted column, an input is a curved function of its present value.
        steps = np.diff(new.take(self._ascending))
        jitter = np.einsum("ij,ij->i", steps, steps) / (2 * self.rows)
        new *= (((share > _NEWS) & (jitter > 0.1 * share)) / np.sqrt(share + 1e-12))[:, None]
        return parts

    @cached_property
    def _ascending(self) -> Array:
        """The flat indices that sort each input."""
        order = np.argsort(np.round(self.x[:, self._shuffle], 9), kind="stable")
        return np.asarray(self._shuffle[order] + self.rows * np.arange(len(self.x))[:, None])

    def _factors(self, other: Array, nearer: Array) -> Array:
        """The lines of which `_pairs` takes products."""
        rates = (2, 4) if len(other) <= 8 else ()
        waves = [wave(rate * other) for rate in rates for wave in (np.sin, np.cos)]
        return np.vstack([np.ones(self.rows), other, self.x, nearer, *waves], dtype=np.float32)

    def _mixtures(self, seen: dict[int, Array], lag: int, spread: bool) -> Iterator[_Proposal]:
        """The best weighted sum of the inputs at a lag, each stretch weighted by the others."""
        weights = {side: self._weights(seen[side][0]) for side in seen}
        news = {side: self._remainder(seen[side][0]) for side in seen}

        def weighted(by: Array, side: int) -> Array:
            stretches = np.array_split(news[side], len(by), axis=1)
            return np.hstack([w @ stretch for w, stretch in zip(by, stretches, strict=True)])

        for side in seen:
            guesses = weighted(weights[side], side)
            scores = (unit(guesses) * self.targets).mean(axis=1)
            best = int(scores.argmax())
            ours, theirs = weights[side][:, best], weights[-side][:, best]
            # The other side gets its own best weights, unless those only turn the sign round.
            mirror = weighted(theirs if (ours * theirs).sum() > 0 else ours, -side)
            signals = guesses[best].copy(), mirror, np.zeros(self.rows)
            yield _Proposal(float(scores[best]), best, side * lag, spread, *signals, fitted=True)

    def _weights(self, other: Array) -> Array:
        """Ridge weights by stretch, target and input, each fitted without its own stretch."""
        # The basis is fitted again each time, or it would carry a stretch into its own weights.
        lines = np.vstack([other, self.basis.T, self.targets], dtype=np.float32)
        width = len(lines) - len(self.targets)
        parts = np.array_split(lines, _STRETCHES, axis=1)
        sums = np.array([part[:width] @ part.T for part in parts], dtype=float)
        grams, moments = np.split(sums.sum(axis=0) - sums, [width], axis=2)
        penalty = np.diag(np.where(np.arange(width) < len(other), 0.02 * self.rows, 1e-4))
        return np.linalg.solve(grams + penalty, moments)[:, : len(other)].swapaxes(1, 2)

    def judged(self, proposal: _Proposal) -> Memory | None:
        lines = np.array([proposal.signal, proposal.mirror, proposal.shadow], dtype=float)
        lines = np.vstack([self.targets[proposal.target], self._remainder(lines)])
        if (shadow := lines[3]).var() > 1e-8:
            lines = lines - np.outer(lines @ shadow, shadow) / (shadow @ shadow)
        target, signal, mirror, _ = lines
        if signal.var() <= _NEWS * proposal.signal.var() or target.var() < 1e-4:
            return None
        if target @ signal < 0:
            if proposal.fitted:
                return None
            signal, mirror = -signal, -mirror
        # Stretches that are weighted by each other spread the chance correlations wider.
        discount = 1.3 if proposal.fitted else 1.0
        size, plain = self._evidence(target, signal)
        if plain < _PLAUSIBLE * discount:
            return None
        # Slow series agree by chance more often than their count of independent rows admits.
        sharp = _whitened(np.array([target, signal, signal - mirror]), self.basis)
        strength = max(self._evidence(sharp[0], sharp[1])[1], (1.0 if size > 0.9 else 0.6) * plain)
        strength /= discount
        if strength < _SUSPECT - (size > 0.8):
            return None
        shared = self._shared_by_neighbours(target, signal)
        if shared and (size < 0.9 or proposal.lag < 0):
            return None
        contrast = self._evidence(target, signal - mirror)[1]
        if size > 0.8:  # a slow memory has too few independent rows until it is whitened
            contrast = max(contrast, self._evidence(sharp[0], sharp[2])[1])
        one_sided = contrast >= _PLAUSIBLE * discount and target @ mirror < 0.7 * (target @ signal)
        if not one_sided and size < 0.5:
            return None
        strong = strength >= _CERTAIN and size >= proposal.weakest
        certain = strong and one_sided and self.complete and not shared
        # Three or more classes that take turns give the rows a direction, too.
        if certain and size < 0.9 and len(np.unique(self.labels)) > 2:
            certain = self._evidence(*map(self._within_classes, (target, signal)))[1] >= _PLAUSIBLE
        column = int(self.columns[proposal.target])
        return Memory(column, proposal.lag, proposal.spread, bool(certain), strength, size)

    def _within_classes(self, values: Array) -> Array:
        means = np.bincount(self.labels, values) / np.maximum(np.bincount(self.labels), 1)
        return np.asarray(values - means[self.labels])

    def _evidence(self, a: Array, b: Array) -> tuple[float, float]:
        """A correlation, and Fisher's z of it with Bartlett's count of independent rows."""
        pair = unit(np.clip(unit(np.array([a, b])), -3, 3))
        size = float(np.clip(pair[0] @ pair[1] / self.rows, -0.9999, 0.9999))
        power = np.abs(np.fft.rfft(pair, 2 * self.rows)) ** 2
        echo = np.fft.irfft(power)[:, 1 : self.rows // 4].prod(axis=0) / self.rows**2
        lasting = np.cumprod(echo > 0.02).astype(bool)
        # Among many oscillating inputs some frequencies coincide, and neighbours cannot tell.
        window = min(len(echo), 10 * min(len(self.x), 6))
        alike = 1 + 2 * max(echo[lasting].sum(), echo[:window] @ np.linspace(1, 0, window), 0.0)
        # Remainders that are large in the same few rows agree more easily by chance.
        bunching = max(1.0, float(np.square(pair).prod(axis=0).mean()) / (1 + 2 * size**2))
        independent = max(self.freedom / (alike * bunching) - 3, 0.0)
        return size, float(np.arctanh(size) * np.sqrt(independent))

    def _shared_by_neighbours(self, a: Array, b: Array) -> bool:
        """Whether most of the covariance vanishes between rows with like inputs."""
        return any(
            ((a - a[near]) * (b - b[near])).mean() / 2 < 0.4 * (a * b).mean()
            for near in self._neighbours
        )

    @cached_property
    def _neighbours(self) -> list[Array]:
        """The nearest rows in all inputs, leaving out those nearby in time, then in each input."""
        order = self._shuffle
        points = self.x[:, order]
        norms, nearest = np.square(points).sum(axis=0), []
        for rows in np.array_split(np.arange(self.rows), 8):
            distances = np.round(norms - 2 * self.x[:, rows].T @ points, 9)
            distances[np.abs(rows[:, None] - order) <= max(5, self.rows // 40)] = np.inf
            nearest.append(order[np.argpartition(distances, 2)[:, :3]])
        found = [np.vstack(nearest).T]
        for ranked in self._ascending % self.rows:
            place = np.argsort(ranked)
            found.append(ranked[np.clip(place + np.array([[-1], [2]]), 0, self.rows - 1)])
        return found


def _pairs(inputs: int, factors: int, lag: int) -> tuple[Array, Array]:
    """Which factors to multiply: each alone, and more kinds of product the shorter the lag."""
    other = 1 + np.arange(inputs)
    alone = np.concatenate([other, np.arange(1 + 3 * inputs, factors)])
    pairs = [(alone, 0 * alone), (other, other)]
    if inputs <= (_MOST_INPUTS if lag == 1 else 10 if lag <= 5 else 3):
        i, j = np.indices((inputs, inputs)).reshape(2, -1) + 1
        pairs.append((i, j + inputs))
        if inputs <= 10:
            pairs += [(i[i < j], j[i < j]), (i, j + 2 * inputs)]
    elif lag <= 10 or inputs <= 10:
        pairs += [(other, other + inputs), (other, other + 2 * inputs)]
    first, second = np.hstack(pairs)
    return first, second


def _whitened(lines: Array, basis: Array) -> Array:
    """Generalized least squares: the remainders, filtered so that the first line's is white."""
    past = np.array([lines[0, 1:-1], lines[0, :-2]])
    gram = past @ past.T + 1e-3 * (lines[0] @ lines[0]) * np.eye(2)
    one, two = np.linalg.solve(gram, past @ lines[0, 2:]).tolist()
    if abs(one) + abs(two) < 0.2:
        return lines
    both = np.vstack([lines, basis.T])
    both[:, 2:] -= one * both[:, 1:-1] + two * both[:, :-2]
    both[:, :2] = 0
    lines, own = both[: len(lines)], both[len(lines) :]
    return np.asarray(
        lines - np.linalg.solve(own @ own.T + 1e-9 * np.eye(len(own)), own @ lines.T).T @ own
    )


def _is_sweep(inputs: Array) -> bool:
    """Whether the rows step through a grid, so that each row's inputs fix those of all others."""
    levels = prod(len(np.unique(column)) for column in inputs.T[:_MOST_INPUTS])
    if inputs.shape[1] < 2 or levels > 2 * len(inputs):
        return False
    codes = np.unique(inputs, axis=0, return_inverse=True)[1].ravel()
    steps = np.unique(codes[:-1] * len(codes) + codes[1:])
    return bool(len(steps) <= codes.max() + 1)
