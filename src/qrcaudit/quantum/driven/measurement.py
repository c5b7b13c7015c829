"""How a device gets the features of a series: its back-action, its shot noise and its cost.

    restart   Each reading has its own runs from the first step, measured projectively at the end.
    rewind    The same, from W steps back. The memory ends there.
    online    One run a shot and setting, measured weakly after every step.

A weak measurement of strength γ returns v = s + ξ/γ for a qubit whose sign is s, where the
pointer's noise ξ is standard normal. It shrinks the other two components of the Bloch vector by
exp(-γ²/2) (Mujal and others, npj Quantum Inf. 9, 16, 2023). A string's shot is the product of its
qubits' v, so that

    Cov(A, B) = (1 + 1/γ²)^|A ∩ B| <A B> - <A> <B>.

The signs are drawn as projective shots are. Given them, the pointers' share of a mean is drawn as a
Gaussian with its exact covariance. Qubits that are reset anyway are measured projectively.

Two things are approximated online. The errors of different steps are independent, where a device's
are correlated. And the back-action comes once, at the end of a step, whichever node is read.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.driven.problem import Problem
from qrcaudit.quantum.qubits import multinomial, observables, shots
from qrcaudit.quantum.qubits.measurement import Measurement

SCHEMES = ("restart", "rewind", "online")
_MOST_WEAK_STRINGS = 500  # of one setting, whose covariance is factored for every reading


class ManyShots(Measurement):
    """A series is read at every node of every step, often with millions of shots."""

    _counts = staticmethod(multinomial.counts)


class Projective:
    """Readings that leave the series as it is. One simulation serves all settings."""

    columns: Any = slice(None)  # the features of a node that it gives
    row_bytes = 0.0  # of working space for one reading

    def __init__(self, measurement: Measurement) -> None:
        self._measurement = measurement

    def request(self, problem: Problem) -> Problem:
        return self._measurement.request(problem)

    def features(self, readings: Array, seeds: Array | None) -> Array:
        """From an engine's expectations, distributions or bits, by their number of axes."""
        if readings.ndim == 2:
            return self._measurement.from_expectations(readings)
        if readings.ndim == 4 and seeds is not None:
            return self._measurement.from_bits(readings, seeds)
        return self._measurement.from_distributions(readings, seeds)


class Weak(Projective):
    """The strings of one setting, read online. Its back-action makes it a simulation of its own."""

    def __init__(self, whole: Measurement, columns: Array, strength: float, reset: Array) -> None:
        assert whole.strings is not None
        strings = whole.strings[columns]
        self.columns, letters = columns, strings.max(axis=0)
        self._basis = np.where(letters, letters, observables.Z).astype(np.uint8)
        shrunk = (letters[:, None] > 0) & (letters[:, None] != np.arange(1, 4))
        self._back_action = np.where(shrunk, np.exp(-(strength**2) / 2), 1.0)
        supports = strings > 0
        if whole.shots:
            supports = self._plan_pointers(supports, np.where(reset, 0, np.log1p(strength**-2)))
            self._excess /= whole.shots
        # Outcomes in this basis are read as if they were those of Z.
        names = observables.names(observables.Z * supports)
        super().__init__(ManyShots(names, whole.qubits, whole.shots, whole.noise))

    def request(self, problem: Problem) -> Problem:
        problem = replace(super().request(problem), back_action=self._back_action)
        if problem.paulis is None:
            return replace(problem, bases=self._basis[None])
        return replace(problem, paulis=(problem.paulis > 0) * self._basis)

    def features(self, readings: Array, seeds: Array | None) -> Array:
        means = super().features(readings, seeds)
        if seeds is None:
            return means
        count = len(self.columns)
        words = shots.branch(shots.branch(seeds, 1)[:, None] + np.arange(count, dtype=np.uint64), 0)
        normal = ndtri(((words >> np.uint64(12)) + 0.5) * 2.0**-52)
        if not self._overlapping:
            return means[:, :count] + normal * np.sqrt(self._excess.diagonal())
        covariance = np.insert(means, 0, 1.0, axis=1)[:, self._products] * self._excess
        # A string that is listed twice, or has no pointer, makes the matrix singular.
        covariance += np.diag(1e-10 * self._excess.diagonal() + 1e-300)
        return means[:, :count] + (np.linalg.cholesky(covariance) @ normal[..., None])[..., 0]

    def _plan_pointers(self, supports: Array, log_gains: Array) -> Array:
        """The strings, followed by those products of two that the covariance needs."""
        count = len(supports)
        if count > _MOST_WEAK_STRINGS:
            raise InputError(
                f"measurement='online' with shots reads at most {_MOST_WEAK_STRINGS} observables "
                f"in one setting, and these have {count:,}. Use a smaller set, such as 'z'."
            )
        self._excess = np.expm1(np.minimum(supports * log_gains @ supports.T, 600))
        self.row_bytes = 24.0 * count**2
        # Each product is a place in (1, the strings, the further products).
        self._products = np.zeros((count, count), dtype=np.intp)
        needed = list(supports)
        places = {row.tobytes(): place + 1 for place, row in enumerate(supports)}
        places[bytes(supports.shape[1])] = 0
        for first, second in np.argwhere(self._excess):
            product = supports[first] ^ supports[second]
            if product.tobytes() not in places:
                needed.append(product)
                places[product.tobytes()] = len(needed)
            self._products[first, second] = places[product.tobytes()]
        self._overlapping = np.count_nonzero(np.triu(self._excess, 1)) > 0
        return np.array(needed)


def readers(whole: Measurement, strength: float | None, reset: Array) -> list[Projective]:
    """One for each simulation that the features of a reservoir need."""
    if strength is None:
        return [Projective(whole)]
    if whole.strings is None:
        raise InputError(
            "measurement='online' is weak, so it gives no bitstrings for "
            "observables='probabilities'. Use a set of Pauli strings, such as 'z+zz'."
        )
    bases, chosen = observables.settings(whole.strings)
    return [Weak(whole, np.flatnonzero(chosen == k), strength, reset) for k in range(len(bases))]


def step_numbers(first: int, x: Array, nodes: int = 1) -> Array:
    """One for each reading, to seed its shots. They hold the inputs, so that series differ."""
    numbers: Array = np.arange(first * nodes, (first + len(x)) * nodes, dtype=np.uint64)
    for column in np.add(x, 0.0, dtype=np.float64).T:  # adding 0 turns -0 into 0
        numbers = shots.branch(numbers, 0) ^ np.repeat(column, nodes).view(np.uint64)
    return numbers


def steps_run(steps: int, rewind: int | None) -> dict[str, int]:
    """For one shot of one setting and node, under each scheme that is defined."""

    def rewound(window: int) -> int:
        window = min(window, steps)
        return window * steps - window * (window - 1) // 2

    known = {} if rewind is None else {"rewind": rewound(rewind)}
    return {"restart": rewound(steps), **known, "online": steps}
