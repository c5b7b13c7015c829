"""A user's gate circuit as a reservoir, as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, Cost
from qrcaudit.core.keys import seed_for
from qrcaudit.quantum import parameters, rows
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.engines.select import choose
from qrcaudit.quantum.circuit.simulable import exact_method
from qrcaudit.quantum.circuit.states import final_states
from qrcaudit.quantum.qubits import shots
from qrcaudit.quantum.qubits.encodings import Encoding
from qrcaudit.quantum.qubits.measurement import Measurement, Probe
from qrcaudit.quantum.qubits.noise import make_noise


class CircuitReservoir(TransformerMixin, BaseEstimator):
    """Features of a simulated gate circuit.

    Parameters
    ----------
    circuit : Circuit, or the result of its `to_json()`
        Column k of the data is bound to its input k. If it declares no inputs, column k first
        turns qubit k mod n, in rounds that alternate RY and RZ.
    input_scale, input_offset : float or None, and float
        None binds the data as given. A number is their RMS around the offset on the training rows.
    noise : float or dict
        As `IsingReservoir`'s, on every qubit after each layer. Layers end at barriers. With no
        barrier between gates, one ends before a pair of qubits is coupled again. Noisy values
        are exact for up to 10 qubits; more need `shots`.
    observables, shots, n_jobs, random_state
        As `IsingReservoir`'s.

    Attributes
    ----------
    circuit_ : Circuit
        The circuit that is run, its encoding included.
    qubits_, engine_, estimate_, cost_, simulable_, truncation_error_
        As `IsingReservoir`'s. Every engine here is exact.
    """

    _revision = 1

    def __init__(
        self,
        circuit: Any,
        input_scale: float | None = None,
        input_offset: float = np.pi / 2,
        noise: Any = 0.0,
        observables: Any = "z+zz",
        shots: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.circuit = circuit
        self.input_scale = input_scale
        self.input_offset = input_offset
        self.noise = noise
        self.observables = observables
        self.shots = shots
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "CircuitReservoir":
        """Scale the inputs and choose the engine. Nothing is simulated."""
        X = parameters.inputs(self, X, reset=True)
        rows.thread_count(self.n_jobs)
        seed = parameters.seed_from(self.random_state)
        self.circuit_ = circuit = self._encode(X, seed)
        self.qubits_ = circuit.qubits
        noise = make_noise(self.noise, circuit.qubits, _couplings(circuit))
        self._measurement = Measurement(self.observables, circuit.qubits, self.shots, noise)
        kind, problem, self.estimate_, row_bytes = choose(circuit, self._measurement)
        self._probe = Probe(kind, problem, {}, self._measurement)
        self._shot_seed = seed_for(seed, "shots")
        self._block = rows.block_rows(self.estimate_.row_seconds, row_bytes)
        self.engine_, self.truncation_error_ = kind.name, None
        self.simulable_ = exact_method(circuit, noise.in_layers, self._measurement.strings)
        self.cost_ = Cost(
            operations=self.estimate_.operations,
            memory=self.estimate_.memory,
            shots=self._measurement.total_shots,
            gates=len(circuit.gates),
        )
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self, "cost_")
        X = parameters.inputs(self, X, reset=False)
        seeds = shots.row_seeds(self._shot_seed, X) if self._measurement.shots else None

        def fill(block: slice, out: Array) -> None:
            own = None if seeds is None else seeds[block]
            out[:] = self._probe.features(self._bind(X[block]), own)

        shape = len(X), self._measurement.width
        return rows.map_rows(fill, shape, self._block, self.n_jobs, self.estimate_.memory)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self, "cost_")
        _check_feature_names_in(self, input_features, generate_names=False)
        return np.array(self._measurement.names(), dtype=object)

    def _inputs(self, X: Any) -> Array:
        """The values that are bound to the inputs of `circuit_`, shape (rows, inputs)."""
        return self._bind(parameters.inputs(self, X, reset=False))

    def _states(self, X: Any) -> Array:
        """The noiseless amplitudes, shape (rows, 2**qubits)."""
        return final_states(self.circuit_, self._inputs(X))

    def _bind(self, X: Array) -> Array:
        return self._encoding.angles(X).reshape(len(X), -1)[:, : X.shape[1]]

    def _encode(self, X: Array, seed: int) -> Circuit:
        given = self.circuit
        circuit = given if isinstance(given, Circuit) else Circuit.from_json(given)
        declared, count = len(circuit.inputs), X.shape[1]
        if declared not in (0, count):
            shown = ", ".join(circuit.inputs[:4]) + (", ..." if declared > 4 else "")
            raise InputError(
                f"The circuit declares {declared} inputs ({shown}), but the data has {count} "
                f"columns. Give {declared} columns, or change the circuit's inputs."
            )
        # Declared inputs form one round, so that a scale centres each of them on the offset.
        width = declared or circuit.qubits
        offset = float(parameters.numbers(self.input_offset, "input_offset", "a number", (0,)))
        encoding = Encoding.fit("angle", X, width, None, self.input_scale, seed)
        self._encoding = replace(encoding, offset=offset)
        return circuit if declared else circuit.with_encoding(count)


def _couplings(circuit: Circuit) -> Array:
    """Which pairs share a gate, from which a calibration counts a layer's two-qubit gates."""
    linked = np.zeros((circuit.qubits, circuit.qubits))
    for *controls, target in (gate.qubits for gate in circuit.gates if gate.entangler):
        linked[controls, target] = 1
    return np.triu(np.sign(linked + linked.T), 1)
