"""From a simulation to features: observables, readout error and shots, for any reservoir.

A readout error replaces a measured sign s by one whose mean is (1 - up - down) s + (down - up).
So a string's reported mean is a sum over its sub-strings, and needs no distribution.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from math import prod
from threading import Lock
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from qrcaudit.core.fitting import Array
from qrcaudit.core.keys import digest
from qrcaudit.quantum.engine import LazyEngine
from qrcaudit.quantum.parameters import whole_or_none
from qrcaudit.quantum.problem import Noise, R
from qrcaudit.quantum.qubits import observables, shots
from qrcaudit.quantum.qubits.noise import with_readout

MAX_SHOTS = 10**9
_MAX_SUBSTRINGS = 1 << 18  # with more terms, readout error goes through the distribution


class Measurement:
    """What is measured at one probe time.

    A simulator supplies the expectations of `paulis`, or else outcomes in `bases`: one is None.
    The matching `from_…` method turns them into features. Seeds are one uint64 a row.
    """

    _counts = staticmethod(shots.counts)

    def __init__(
        self, spec: Any, qubits: int, shots: Any = None, noise: Noise | None = None
    ) -> None:
        self.qubits = qubits
        self.shots = whole_or_none(shots, "shots", MAX_SHOTS, "exact values")
        self.noise = noise or Noise.none(qubits)
        self.width = observables.width(spec, qubits)
        self.strings: Array | None = None  # the features; None for the probabilities
        self.paulis: Array | None = None
        self.bases: Array | None = None
        if observables.is_distribution(spec):
            self.bases = np.full((1, qubits), observables.Z, dtype=np.uint8)
            return
        self.strings = strings = observables.paulis(spec, qubits)
        biased = self.noise.readout_up != self.noise.readout_down
        terms = 2.0 ** np.count_nonzero(strings[:, biased], axis=1)
        if self.shots or terms.sum() > _MAX_SUBSTRINGS + 4 * len(strings):
            self.bases, chosen = observables.settings(strings)
            self._columns = [np.flatnonzero(chosen == k) for k in range(len(self.bases))]
        elif self.noise.in_readout:
            self.paulis, self._mixing, self._offsets = _substrings(strings, self.noise)
        else:
            self.paulis = strings

    @property
    def total_shots(self) -> int:
        """For one row, over all settings."""
        return self.shots * len(self.bases) if self.shots and self.bases is not None else 0

    def names(self) -> list[str]:
        if self.strings is None:
            return [f"p{outcome:0{self.qubits}b}" for outcome in range(self.width)]
        return observables.names(self.strings)

    def request(self, problem: R) -> R:
        """The problem, asking for what this measurement needs."""
        return replace(problem, paulis=self.paulis, bases=self.bases, shots=self.shots)

    def features(self, engine: LazyEngine, inputs: Array, seeds: Array | None) -> Array:
        """From an engine whose problem came from `request`."""
        if engine.problem.paulis is not None:
            return self.from_expectations(engine.built().expectations(inputs))
        if seeds is not None and engine.problem.shots:
            return self.from_bits(engine.built().sample(inputs, seeds), seeds)
        if engine.kind.exact:
            key = f"{engine.kind.name} {engine.problem.key}"
            exact = distributions(key, inputs, lambda: engine.built().probabilities(inputs))
        else:  # a reused distribution would hide its truncation error
            exact = engine.built().probabilities(inputs)
        return self.from_distributions(exact, seeds)

    def from_expectations(self, values: Array) -> Array:
        """From (rows, len(paulis))."""
        return (self._mixing @ values.T).T + self._offsets if self.noise.in_readout else values

    def from_distributions(self, probabilities: Array, seeds: Array | None) -> Array:
        """From (rows, settings, 2**qubits). Without shots no seeds are needed."""
        seen = with_readout(probabilities, self.noise)
        if self.strings is None:
            if self.shots and seeds is not None:
                return self._counts(seen[:, 0], self.shots, seeds) / self.shots
            return seen[:, 0]
        features = np.empty((len(seen), self.width))
        for setting, columns in enumerate(self._columns):
            masks = observables.masks(self.strings[columns])
            if self.shots and seeds is not None:
                own = shots.branch(seeds, setting)
                drawn = self._counts(seen[:, setting], self.shots, own)
                features[:, columns] = shots.z_means(drawn, masks) / self.shots
            else:
                features[:, columns] = shots.z_means(seen[:, setting], masks)
        return features

    def from_bits(self, bits: Array, seeds: Array) -> Array:
        """From (rows, settings, shots, qubits), before readout error."""
        if self.noise.in_readout:
            flips = self.noise.readout_up, self.noise.readout_down
            bits = shots.misread(bits, *flips, shots.branch(seeds, 0))
        features = np.empty((len(bits), self.width))
        if self.strings is None:
            for row, drawn in enumerate(bits[:, 0]):
                tally = np.bincount(observables.masks(drawn), minlength=self.width)
                features[row] = tally / len(drawn)
            return features
        for setting, columns in enumerate(self._columns):
            features[:, columns] = shots.bit_means(bits[:, setting], self.strings[columns])
        return features


def _substrings(strings: Array, noise: Noise) -> tuple[Array, Any, Array]:
    """The strings to compute, and the matrix and offsets that give the reported means."""
    scales = (1 - noise.readout_up - noise.readout_down).tolist()
    shifts = (noise.readout_down - noise.readout_up).tolist()
    places: dict[tuple[tuple[int, int], ...], int] = {}
    offsets = np.zeros(len(strings))
    rows, columns, weights = [], [], []
    for row, string in enumerate(strings):
        letters = [(qubit, int(string[qubit])) for qubit in np.flatnonzero(string).tolist()]
        options = [(True, False) if shifts[qubit] else (True,) for qubit, _ in letters]
        for kept in product(*options):
            fates = list(zip(letters, kept, strict=True))
            weight = prod((scales if keep else shifts)[qubit] for (qubit, _), keep in fates)
            if part := tuple(letter for letter, keep in fates if keep):
                rows.append(row)
                columns.append(places.setdefault(part, len(places)))
                weights.append(weight)
            else:
                offsets[row] = weight
    needed = np.zeros((len(places), strings.shape[1]), dtype=np.uint8)
    for part, place in places.items():
        for qubit, code in part:
            needed[place, qubit] = code
    return needed, csr_array((weights, (rows, columns)), (len(strings), len(places))), offsets


class _Distributions:
    """Keeps the first that fit. Evicting would serve nothing, since each pass has one order."""

    def __init__(self, max_bytes: float) -> None:
        self._free = max_bytes
        self._kept: dict[tuple[str, str], Array] = {}
        self._lock = Lock()

    def get(self, key: tuple[str, str], compute: Callable[[], Array]) -> Array:
        if key in self._kept:
            return self._kept[key]
        value = compute()
        with self._lock:
            if value.nbytes <= self._free:
                self._free -= value.nbytes
                self._kept[key] = value
        return value


_shared: list[_Distributions] = []


@contextmanager
def shared_distributions(max_bytes: float) -> Iterator[None]:
    """Inside, reservoirs that differ only in shots reuse their distributions on equal inputs."""
    store = _Distributions(max_bytes)
    _shared.append(store)
    try:
        yield
    finally:
        _shared.remove(store)


def distributions(circuit_key: str, inputs: Array, compute: Callable[[], Array]) -> Array:
    """`compute()`, or inside `shared_distributions` its earlier result, which must not change."""
    return _shared[-1].get((circuit_key, digest(inputs)), compute) if _shared else compute()
