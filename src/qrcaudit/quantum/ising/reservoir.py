"""The transverse-field Ising reservoir, as a scikit-learn transformer.

    H = g Σ_{i<j} J_ij Z_i Z_j + Σ h_i X_i + Σ b_i Z_i

Inputs turn the qubits, H evolves them, and the features are the observables at each probe time.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Cost
from qrcaudit.core.keys import seed_for
from qrcaudit.quantum import parameters, rows
from qrcaudit.quantum.ising import topologies
from qrcaudit.quantum.ising.simulable import exact_method
from qrcaudit.quantum.problem import Noise, Problem
from qrcaudit.quantum.qubits import shots
from qrcaudit.quantum.qubits.encodings import Encoding
from qrcaudit.quantum.qubits.measurement import Measurement, Probe
from qrcaudit.quantum.qubits.noise import make_noise
from qrcaudit.quantum.select import choose

MAX_QUBITS = 400
MAX_DEPTH = 100_000


class IsingReservoir(TransformerMixin, BaseEstimator):
    """Features of a simulated Ising reservoir.

    Parameters
    ----------
    couplings : "chain", "ring", "grid", "power-law", "all-to-all", or an array
        J: drawn from U(0.5, 1.5) on a topology, or a chain's n - 1 values, or a symmetric matrix.
    fields, longitudinal : a number, n values, "random" or None
        h and b. None draws h at random, and sets b to 0.
    g : float
        Multiplies the couplings. 0 is the non-entangling control, with the same draws.
    time : float, or a list of probe times
        0 is the encoding-only control, with no layers and no layer noise.
    depth : int or None
        Trotter layers to each probe time. None is exact evolution.
    qubits : int or None
        None takes the size of explicit couplings or fields, or else the number of inputs.
    encoding : "angle", "reupload" or "projection"
    input_scale : float or None
        None takes the inputs as angles. A number is their RMS around π/2 on the training rows.
    noise : float or dict
        The depolarizing rate after each layer, or a dict of `depolarizing`, `dephasing`,
        `damping` and `readout`, or of a `calibration`.
    observables : "z", "z+zz", "xyz", "weight-K", "probabilities", or a list such as ["Z0Z2"]
    shots : int or None
        Repetitions of each measurement setting. None gives exact values.
    engine, engine_options : str, and dict or None
        "auto" takes the cheapest exact engine. An approximate one runs only when named.
    n_jobs : int or None
        Threads over rows, which never change the result. None follows OMP_NUM_THREADS.
    random_state : int or None
        Seeds the couplings, the fields, the projection and the shots.

    Attributes
    ----------
    qubits_, couplings_, fields_, longitudinal_
        The system. `couplings_` is J as a symmetric matrix, without g.
    engine_, estimate_, cost_
        The engine's name, its forecast, and the counted cost of a row.
    simulable_ : str or None
        Which exact polynomial-time method applies to the dynamics, if one is known.
    truncation_error_ : float or None
        An approximate engine's largest error measure over the rows transformed so far.
    """

    _revision = 1

    def __init__(
        self,
        couplings: Any = "chain",
        fields: Any = None,
        longitudinal: Any = None,
        g: float = 1.0,
        time: Any = 1.0,
        depth: int | None = 4,
        qubits: int | None = None,
        encoding: str = "angle",
        input_scale: float | None = None,
        noise: Any = 0.0,
        observables: Any = "z+zz",
        shots: int | None = None,
        engine: str = "auto",
        engine_options: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.couplings = couplings
        self.fields = fields
        self.longitudinal = longitudinal
        self.g = g
        self.time = time
        self.depth = depth
        self.qubits = qubits
        self.encoding = encoding
        self.input_scale = input_scale
        self.noise = noise
        self.observables = observables
        self.shots = shots
        self.engine = engine
        self.engine_options = engine_options
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "IsingReservoir":
        """Draw the reservoir, scale the encoding and choose the engine. Nothing is simulated."""
        X = parameters.inputs(self, X, reset=True)
        rows.thread_count(self.n_jobs)
        seed = parameters.seed_from(self.random_state)
        self._times = parameters.probe_times(self.time, "time").tolist()
        self._circuit = self._draw_circuit(X, seed)
        self._measurement = Measurement(
            self.observables, self.qubits_, self.shots, self._circuit.noise
        )
        requests = [self._measurement.request(self._problem(time)) for time in self._times]
        chosen = choose(requests, self.engine, self.engine_options)
        self._probes = [
            Probe(chosen.engine, problem, chosen.options, self._measurement)
            for problem in chosen.problems
        ]
        self._shot_seed = seed_for(seed, "shots")
        row_bytes = chosen.row_bytes + 32 * self._encoding.sources.size
        self._block = rows.block_rows(chosen.engine_seconds, row_bytes)
        self.engine_, self.estimate_ = chosen.engine.name, chosen.estimate
        longest = self._problem(max(self._times, key=abs))
        self.simulable_ = exact_method(longest)
        self._cost = Cost(
            operations=chosen.estimate.operations,
            memory=chosen.estimate.memory,
            shots=self._measurement.total_shots * len(self._times),
            gates=self._count_gates(longest),
        )
        return self

    def transform(self, X: Any) -> Array:
        """The observables at the first probe time, then at the second, and so on."""
        check_is_fitted(self, "engine_")
        X = parameters.inputs(self, X, reset=False)
        width = self._measurement.width
        seeds = shots.row_seeds(self._shot_seed, X) if self._measurement.shots else None

        def fill(block: slice, out: Array) -> None:
            angles = self._encoding.angles(X[block])
            for number, probe in enumerate(self._probes):
                own = None if seeds is None else shots.branch(seeds[block], number)
                out[:, number * width : (number + 1) * width] = probe.features(angles, own)

        shape = len(X), width * len(self._probes)
        return rows.map_rows(fill, shape, self._block, self.n_jobs, self.estimate_.memory)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Names such as "Z0Z1", or "Z0Z1@0.5" with several probe times."""
        check_is_fitted(self, "engine_")
        _check_feature_names_in(self, input_features, generate_names=False)
        return parameters.timed_names(self._measurement.names(), self._times)

    @property
    def cost_(self) -> Cost:
        counted = [probe.operations for probe in self._probes if probe.operations is not None]
        exact = len(counted) == len(self._probes)
        return replace(self._cost, operations=sum(counted)) if exact else self._cost

    @property
    def truncation_error_(self) -> float | None:
        errors = [probe.truncation_error for probe in self._probes]
        return max((error for error in errors if error is not None), default=None)

    def _problem(self, time: float | None = None) -> Problem:
        """The circuit at a time, by default the last, asking for the exact features.

        Those are the observables' expectations, or for "probabilities" the Z distribution.
        """
        time = self._times[-1] if time is None else float(time)
        strings, noise = self._measurement.strings, self._circuit.noise
        if not time:
            silent = np.zeros(self.qubits_)
            noise = replace(noise, depolarizing=silent, dephasing=silent, damping=silent)
        bases = self._measurement.bases if strings is None else None
        return replace(self._circuit, time=time, noise=noise, paulis=strings, bases=bases)

    def _angles(self, X: Any) -> Array:
        """The encoded rows, shape (rows, uploads, rounds, qubits)."""
        return self._encoding.angles(parameters.inputs(self, X, reset=False))

    def _states(self, X: Any, time: float | None = None) -> Array:
        """The noiseless amplitudes (rows, 2**qubits) at a time, by default the last."""
        from qrcaudit.quantum.ising.engines.statevector import StateVector

        problem = replace(self._problem(time), noise=Noise.none(self.qubits_))
        return StateVector(problem).states(self._angles(X))

    def _count_qubits(self, inputs: int) -> int:
        count = parameters.whole_or_none(self.qubits, "qubits", MAX_QUBITS, "one for each input")
        count = count or topologies.implied_qubits(self.couplings, self.fields, self.longitudinal)
        count = count or inputs
        if count > MAX_QUBITS:
            raise InputError(
                f"This reservoir would have {count:,} qubits, and the limit is {MAX_QUBITS}. "
                "Set `qubits` lower, or reduce the inputs with PCA."
            )
        return count

    def _draw_circuit(self, X: Array, seed: int) -> Problem:
        """Fix the system and the encoding. The result has no time, and asks for nothing."""
        self.qubits_ = qubits = self._count_qubits(X.shape[1])
        depth = parameters.whole_or_none(self.depth, "depth", MAX_DEPTH, "exact evolution")
        upper = topologies.make_couplings(self.couplings, qubits, seed)
        self.couplings_ = upper + upper.T
        fields = "random" if self.fields is None else self.fields
        self.fields_ = topologies.make_fields(fields, "fields", qubits, seed)
        longitudinal = 0.0 if self.longitudinal is None else self.longitudinal
        self.longitudinal_ = topologies.make_fields(longitudinal, "longitudinal", qubits, seed)
        self._encoding = Encoding.fit(self.encoding, X, qubits, depth, self.input_scale, seed)
        couplings = parameters.numbers(self.g, "g", "a number", (0,)) * upper
        noise = make_noise(self.noise, qubits, couplings)
        if depth is None and noise.in_layers:
            raise InputError(
                "noise acts after each layer, and depth=None has no layers. "
                "Give a depth, or keep only the readout error."
            )
        uploads, rounds, _ = self._encoding.sources.shape
        return Problem(
            couplings, self.fields_, self.longitudinal_, 0.0, depth, noise, uploads, rounds
        )

    def _count_gates(self, problem: Problem) -> int:
        """The encoding's turns, and each layer's terms. Exact evolution counts as one layer."""
        terms = (problem.couplings, problem.fields, problem.longitudinal)
        layers = (problem.depth or 1) if problem.time else 0
        turns = np.count_nonzero(self._encoding.sources >= 0)
        return int(turns + layers * sum(map(np.count_nonzero, terms)))
