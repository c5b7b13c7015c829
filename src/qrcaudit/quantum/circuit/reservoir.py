"""A user's gate circuit as a reservoir, as a scikit-learn transformer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum import parameters, rows
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.engines.exact import CircuitProblem
from qrcaudit.quantum.circuit.engines.table import CircuitEngines
from qrcaudit.quantum.circuit.simulable import exact_method
from qrcaudit.quantum.circuit.states import final_states
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.encodings import Encoding
from qrcaudit.quantum.qubits.measurement import Measurement
from qrcaudit.quantum.qubits.noise import make_noise
from qrcaudit.quantum.qubits.reservoir import StaticReservoir
from qrcaudit.quantum.select import Choice


@dataclass(eq=False, repr=False)
class CircuitReservoir(StaticReservoir):
    """Features of a simulated gate circuit.

    Parameters
    ----------
    circuit : Circuit, or the result of its `to_json()`
        Column k of the data is bound to its input k. If it declares no inputs, column k first
        rotates qubit k mod n, in rounds that alternate RY and RZ.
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
        As `IsingReservoir`'s.
    """

    _revision = 1

    circuit: Any
    input_scale: float | None = None
    input_offset: float = np.pi / 2
    noise: Any = 0.0
    observables: Any = "z+zz"
    shots: int | None = None
    n_jobs: int | None = None
    random_state: Any = None
    engine: str = "auto"

    def _prepare(self, X: Array, seed: int) -> Choice:
        self.circuit_ = circuit = self._encode(X, seed)
        self.qubits_, self._times, self._gates = circuit.qubits, [0.0], len(circuit.gates)
        noise = make_noise(self.noise, circuit.qubits, _couplings(circuit))
        self._measurement = Measurement(self.observables, circuit.qubits, self.shots, noise)
        felt = noise if circuit.noise_points else Noise.none(circuit.qubits)
        chosen = CircuitEngines().choose(
            [self._measurement.request(CircuitProblem(circuit, noise=felt))], self.engine
        )
        self._block = rows.block_rows(chosen.engine_seconds, chosen.row_bytes)
        self.simulable_ = exact_method(circuit, noise.in_layers, self._measurement.strings)
        return chosen

    def _fill(self, X: Array, seeds: Array | None, out: Array) -> None:
        out[:] = self._measurement.features(self._engines[0], self._bind(X), seeds)

    def _inputs(self, X: Any) -> Array:
        """The values that are bound to the inputs of `circuit_`, shape (rows, inputs)."""
        return self._bind(parameters.inputs(self, X, reset=False))

    def _states(self, X: Any, time: float | None = None) -> Array:
        """The noiseless amplitudes, shape (rows, 2**qubits). A circuit has no other time."""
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
