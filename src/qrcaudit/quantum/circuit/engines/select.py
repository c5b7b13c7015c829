"""The choice of the cheapest engine for a gate circuit. The machine only decides on refusal."""

from dataclasses import replace

import numpy as np

from qrcaudit.core import machine
from qrcaudit.core.errors import InputError
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.quantum.circuit.engines.exact import ENGINES, EXACT_NOISE_QUBITS, CircuitProblem
from qrcaudit.quantum.problem import Engine, Estimate, Noise, Problem
from qrcaudit.quantum.qubits.measurement import Measurement
from qrcaudit.quantum.qubits.strings import power
from qrcaudit.quantum.select import NOMINAL_ROWS

_SURELY_FITS = 1 << 27


def choose(
    circuit: Circuit, measurement: Measurement
) -> tuple[type[Engine], Problem, Estimate, float]:
    """The engine, what to ask of it, its forecast, and the bytes that a row in flight takes."""
    qubits = circuit.qubits
    noise = measurement.noise if circuit.noise_points else Noise.none(qubits)
    zeros = np.zeros(qubits)
    request = measurement.request(
        CircuitProblem(np.zeros((qubits, qubits)), zeros, zeros, 0.0, 1, noise, circuit=circuit)
    )
    choices = []
    for kind in ENGINES:
        problem = request if kind.draws_shots else replace(request, shots=None)
        if kind.refusal(problem) is None:
            row_bytes = _row_bytes(problem) + 64 * sum(gate.varies for gate in circuit.gates)
            estimate = kind.estimate(problem)
            estimate = replace(estimate, memory=estimate.memory + row_bytes)
            choices.append((kind, problem, estimate, row_bytes))
            if kind is ENGINES[0]:
                break
    if not choices:
        raise InputError(
            f"Exact values under noise are limited to {EXACT_NOISE_QUBITS} qubits, and the "
            f"circuit has {qubits}. Set shots, which are drawn from trajectories."
        )
    best = min(choices, key=lambda c: c[2].setup_seconds + NOMINAL_ROWS * c[2].row_seconds)
    memory = best[2].memory
    if memory > _SURELY_FITS and memory > machine.memory_bytes():
        raise InputError(
            f"A circuit of {qubits} qubits needs about {machine.show_bytes(memory)} on the "
            f"{best[0].name} engine, and this machine has "
            f"{machine.show_bytes(machine.memory_bytes())}. Use fewer qubits or shots."
        )
    return best


def _row_bytes(problem: Problem) -> float:
    if problem.bases is None:
        return 16.0 * len(np.asarray(problem.paulis))
    each = 3 * problem.shots * problem.qubits if problem.shots else 24 * power(2, problem.qubits)
    return float(len(problem.bases) * each)
