"""A chain of Rydberg atoms with the data in its detunings, as a scikit-learn transformer.

    H = (Ω/2) Σ X_i − Σ Δ_i n_i + g Σ_{i<j} C6 n_i n_j / (d |i − j|)^6,    n = (1 − Z)/2

The atoms start in |0…0>, and the features are the observables at each probe time.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Cost
from qrcaudit.core.keys import digest, key_of, seed_for
from qrcaudit.quantum import parameters, rows
from qrcaudit.quantum.ising.reservoir import MAX_QUBITS
from qrcaudit.quantum.qubits import shots
from qrcaudit.quantum.qubits.measurement import Measurement, distributions
from qrcaudit.quantum.qubits.noise import make_noise
from qrcaudit.quantum.qubits.strings import power
from qrcaudit.quantum.rydberg.engines import reading
from qrcaudit.quantum.rydberg.engines.chain import GROUP, Chain
from qrcaudit.quantum.rydberg.engines.select import choose, refuse_oversize

C6 = 2 * np.pi * 862_690  # rad/µs · µm^6, for the 70S state of rubidium
_MOST_JOINED = 12  # atoms; more that do not interact draw their shots one by one
_INDEPENDENT = (
    "The atoms never interact, so the state stays a product state, which is simulated exactly "
    "in time linear in the number of atoms."
)


class RydbergReservoir(TransformerMixin, BaseEstimator):
    """Features of a simulated chain of Rydberg atoms, one atom for each input.

    Parameters
    ----------
    spacing : float
        d, the distance between neighbours in µm.
    rabi : float
        Ω in rad/µs.
    times : a list of probe times in µs
    input_scale, offset : float
        The detunings in rad/µs are offset + input_scale · X.
    observables : "z", "z+zz", "xyz", "weight-K", "probabilities", or a list such as ["Z0Z2"]
    noise : 0 or dict
        Readout error only: {"readout": 0.01}, or {"readout": {"up": 0.01, "down": 0.08}}.
    shots : int or None
        Repetitions of each measurement setting at each time. None gives exact values.
    g : float
        Multiplies the interaction. 0 is the non-entangling control.
    engine, engine_options : str, and dict or None
        "auto" takes the cheapest of the exact "product", "statevector" and "diagonalization".
        The approximate "mean-field" (classical spins) and "clusters" (exact inside runs of
        {"size": 2} atoms, mean field between them) run only when named, and draw no shots.
    n_jobs : int or None
        Threads over rows, which never change the result. None follows OMP_NUM_THREADS.
    random_state : int or None
        Seeds the shots.

    Attributes
    ----------
    qubits_ : int
    engine_, estimate_, cost_
        The engine's name, its forecast, and the counted cost of a mean training row.
    simulable_ : str or None
        Which exact polynomial-time method applies to the dynamics, if one is known.
    truncation_error_ : None
        The approximate engines cannot measure their own error. Compare them with an exact one.
    """

    _revision = 1

    def __init__(
        self,
        spacing: float = 10.0,
        rabi: float = 2 * np.pi,
        times: Any = (0.5, 1.0),
        input_scale: float = 1.0,
        offset: float = 0.0,
        observables: Any = "z+zz",
        noise: Any = 0.0,
        shots: int | None = None,
        g: float = 1.0,
        engine: str = "auto",
        engine_options: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.spacing = spacing
        self.rabi = rabi
        self.times = times
        self.input_scale = input_scale
        self.offset = offset
        self.observables = observables
        self.noise = noise
        self.shots = shots
        self.g = g
        self.engine = engine
        self.engine_options = engine_options
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "RydbergReservoir":
        """Check the settings and choose the engine. Nothing is simulated."""
        self._scale = float(parameters.numbers(self.input_scale, "input_scale", "a number", (0,)))
        self._offset = float(parameters.numbers(self.offset, "offset", "a number", (0,)))
        detunings = self._detunings(X, reset=True)
        rows.thread_count(self.n_jobs)
        self.qubits_ = atoms = detunings.shape[1]
        chain = self._chain(atoms)
        self._measurement = measurement = self._measuring(atoms)
        self._engine = engine = choose(chain, detunings, self.engine, self.engine_options)
        if measurement.shots and not engine.exact:
            raise InputError(f"engine={engine.name!r} draws no shots. Set shots=None.")
        self._draws_bits = bool(measurement.shots) and engine.size == 1 and atoms > _MOST_JOINED
        row_bytes = len(chain.times) * self._sample_bytes()
        estimate = engine.estimate(detunings)
        refuse_oversize(engine, estimate.memory + GROUP * row_bytes)
        if measurement.paulis is not None:
            self._values = reading.StringValues(measurement.paulis, engine.size)
        self._shot_seed = seed_for(parameters.seed_from(self.random_state), "shots")
        self._block = max(rows.block_rows(estimate.row_seconds, row_bytes), GROUP)
        draws = measurement.total_shots * len(chain.times)
        self.engine_, self.truncation_error_ = engine.name, None
        self.estimate_ = replace(
            estimate,
            operations=estimate.operations + len(chain.times) * self._reading_operations(),
            memory=estimate.memory + GROUP * row_bytes,
            row_seconds=estimate.row_seconds + 3e-10 * row_bytes + 1e-9 * draws,
        )
        self.simulable_ = None if chain.interactions.any() else _INDEPENDENT
        self.cost_ = Cost(
            operations=self.estimate_.operations,
            memory=self.estimate_.memory,
            shots=draws,
            gates=2 * atoms + int(np.count_nonzero(chain.interactions)),  # the terms of H
        )
        return self

    def transform(self, X: Any) -> Array:
        """The observables at the first probe time, then at the second, and so on."""
        check_is_fitted(self, "cost_")
        detunings, times = self._detunings(X, reset=False), len(self._engine.chain.times)
        seeds = None
        if self._measurement.shots:
            of_rows = shots.row_seeds(self._shot_seed, detunings)
            seeds = np.stack([shots.branch(of_rows, number) for number in range(times)], axis=1)

        def fill(block: slice, out: Array) -> None:
            own = None if seeds is None else seeds[block].ravel()
            out[:] = self._features(detunings[block], own).reshape(out.shape)

        shape = len(detunings), times * self._measurement.width
        return rows.map_rows(fill, shape, self._block, self.n_jobs, self.estimate_.memory)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Names such as "Z0Z1", or "Z0Z1@0.5" with several probe times."""
        check_is_fitted(self, "cost_")
        _check_feature_names_in(self, input_features, generate_names=False)
        return parameters.timed_names(self._measurement.names(), self._engine.chain.times)

    def _states(self, X: Any, time: float | None = None) -> Array:
        """The exact amplitudes (rows, 2**atoms) at a time, by default the last."""
        detunings, chain = self._detunings(X, reset=False), self._engine.chain
        chain = replace(chain, times=chain.times[-1:] if time is None else np.array([float(time)]))
        engine = choose(chain, detunings, "auto", None)
        result_bytes = 32 * len(detunings) * power(2, chain.atoms)
        refuse_oversize(engine, engine.estimate(detunings).memory + result_bytes)
        return reading.joined([run[:, 0] for run in engine.states(detunings)])

    def _features(self, detunings: Array, seeds: Array | None) -> Array:
        """One line for each row and time."""
        engine, measurement, bases = self._engine, self._measurement, self._measurement.bases

        def states() -> list[Array]:
            return [run.reshape(-1, run.shape[2]) for run in engine.states(detunings)]

        if bases is None:
            return measurement.from_expectations(self._values.of(states()))
        if self._draws_bits and seeds is not None:
            bits = reading.independent_bits(states(), bases, measurement.shots or 0, seeds)
            return measurement.from_bits(bits, seeds)
        chain = engine.chain
        arrays = digest(chain.interactions, chain.times, bases)
        key = key_of("rydberg", engine.name, engine.size, chain.rabi, arrays)
        exact = distributions(key, detunings, lambda: reading.joint_distributions(states(), bases))
        return measurement.from_distributions(exact, seeds)

    def _detunings(self, X: Any, *, reset: bool) -> Array:
        scaled = self._offset + self._scale * parameters.inputs(self, X, reset=reset)
        return parameters.numbers(scaled, "A detuning (input_scale · X)", "a table", (2,))

    def _chain(self, atoms: int) -> Chain:
        if atoms > MAX_QUBITS:
            raise InputError(
                f"Each of the {atoms:,} inputs takes one atom, and the limit is {MAX_QUBITS}. "
                "Reduce the inputs with PCA."
            )
        spacing, rabi, g = (
            float(parameters.numbers(getattr(self, name), name, "a number", (0,)))
            for name in ("spacing", "rabi", "g")
        )
        times = parameters.probe_times(self.times, "times")
        closest = (C6 * max(abs(g), 1) / parameters.LARGEST) ** (1 / 6)
        if spacing < closest:
            raise InputError(f"spacing is in µm and must be at least {closest:.2g}, not {spacing}.")
        apart = np.maximum(np.arange(atoms) - np.arange(atoms)[:, None], 1)
        return Chain(np.triu(g * C6 / (spacing * apart) ** 6, 1), rabi, times)

    def _measuring(self, atoms: int) -> Measurement:
        noise = make_noise(self.noise, atoms)
        if noise.in_layers:
            raise InputError(
                f"noise={self.noise!r:.80} acts after each layer of gates, and Rydberg atoms "
                "evolve without layers. Keep only the readout error: noise={'readout': 0.01}."
            )
        return Measurement(self.observables, atoms, self.shots, noise)

    def _amplitude_count(self) -> float:
        size = self._engine.size
        return self.qubits_ // size * power(2, size) + 2 ** (self.qubits_ % size) - 1

    def _reading_operations(self) -> float:
        """For one time: the runs' probabilities, their transforms, and the strings' products."""
        return self._amplitude_count() * (3 + self._engine.size) + self._measurement.width

    def _sample_bytes(self) -> float:
        """What one row at one time takes on its way to becoming features."""
        measurement = self._measurement
        total = 32 * self._amplitude_count() + 24 * measurement.width
        if self._draws_bits:
            return total + 12 * measurement.total_shots * self.qubits_
        settings = 0 if measurement.bases is None else len(measurement.bases)
        return total + 24 * settings * power(2, self.qubits_)
