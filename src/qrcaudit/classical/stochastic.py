"""A stochastic reservoir computer (after Ehlers, Nurdin and Soh, arXiv:2405.12382).

Binary units s = ±1 form a Markov chain that the input controls. At each step, independently,

    P(s_i = +1) = (1 + tanh(A s + W(s) u + b)_i) / 2,

where each joint state s has its own random input weights W(s). The chain starts uniform, and the
features are the probabilities of its joint states after the last step: exact, or their
frequencies in `shots` runs. The units interact in groups of `units`, each giving all but one of
its 2^units joint states, since one group for all features would cost width² a step and row.

W has the scale √(input_scale² + 9 / √shots). Shot noise drowns a weaker drive, and the floor lets
one search space serve exact and sampled reservoirs alike.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qrcaudit.classical.base import FeatureMap, projections
from qrcaudit.classical.sampling import row_generators
from qrcaudit.core.fitting import Array, Cost

_MOST_UNITS = 8


@dataclass(eq=False, repr=False)
class StochasticReservoir(FeatureMap):
    width: int = 36
    input_scale: float = 0.5
    coupling: float = 1.0
    bias: float = 0.3
    units: int = 2
    steps: int = 3
    shots: int | None = None
    random_state: Any = None

    def _draw(self, inputs: int) -> None:
        self._check_numbers("input_scale", "coupling", "bias", zero=True)
        self._check_counts("units", "steps")
        self._check_counts("shots", optional=True)
        if self.units > _MOST_UNITS:
            self._refuse("units", f"at most {_MOST_UNITS}")
        units, states = self.units, 2**self.units
        groups = -(-self.width // (states - 1))
        count = groups * units
        directions = projections(self._stream("control"), inputs, count * states)
        floor = 0.0 if self.shots is None else 3 * self.shots**-0.25
        self.weights_ = np.hypot(self.input_scale, floor) * directions
        self.biases_ = self.bias * self._stream("threshold").standard_normal((groups, units))
        couplings = self._stream("coupling").standard_normal((groups, units, units))
        self.couplings_ = self.coupling / np.sqrt(units) * couplings
        if self.shots is None:
            evolution = groups * states * (4 * units + 2 * states * (1 + self.steps))
        else:
            evolution = self.shots * self.steps * count * (2 * units + 3)
        self.cost_ = Cost(
            operations=2.0 * self.weights_.size + evolution,
            memory=8.0 * (self.weights_.size + count * (units + 1) + groups * states**2),
            shots=self.shots or 0,
        )

    def _values_per_row(self) -> int:
        return len(self.biases_) * 4**self.units

    def _features(self, u: Array) -> Array:
        chances = self._distributions(u)
        if self.shots is not None:
            for row, rng in zip(chances, row_generators(self.seed_, u), strict=True):
                row[:] = rng.multinomial(self.shots, row)
            chances /= self.shots
        return chances[:, :, 1:].reshape(len(u), -1)[:, : self.width]

    def _distributions(self, u: Array) -> Array:
        """(rows, groups, states). Bit i of a state's number is 1 where unit i is +1."""
        groups, units = self.biases_.shape
        states = 2**units
        spins = 2.0 * (np.arange(states) >> np.arange(units)[:, None] & 1) - 1
        fields = self.couplings_ @ spins + self.biases_[:, :, None]
        drive = (self.weights_.T @ u.T).reshape(groups, units, states, len(u))
        up = 0.5 + 0.5 * np.tanh(drive + fields[..., None])
        transition = np.empty((groups, states, states, len(u)))  # to, from
        transition[:, 0] = 1.0
        for unit in range(units):
            known = 2**unit
            np.multiply(
                transition[:, :known], up[:, unit, None], out=transition[:, known : 2 * known]
            )
            transition[:, :known] -= transition[:, known : 2 * known]
        chances = transition.mean(axis=2)
        for _ in range(self.steps - 1):
            chances = np.einsum("gtfr,gfr->gtr", transition, chances)
        return np.ascontiguousarray(np.minimum(chances, 1.0).transpose(2, 0, 1))
