"""Reservoirs that would lose only because they were badly tuned, and real advantages."""

from typing import Any

import numpy as np

from qrcaudit import IsingReservoir
from traps.kit import NO, NOT_WORSE, NOT_YES, ROWS, WORSE, YES, Right, Setup, trap


def _plant(s: Setup, qubits: int, fixed: bool, **truth: Any) -> None:
    """Labels that are linear in the features of a dense reservoir with these settings."""
    upper = np.triu(s.rng.uniform(0.5, 1.5, (qubits, qubits)), 1)
    system = {"couplings": upper + upper.T, "fields": s.rng.uniform(0.5, 1.5, qubits)}
    x = s.rng.uniform(-1, 1, (ROWS, qubits))
    q = IsingReservoir(**system, **truth).fit_transform(x)
    score = q / q.std(axis=0) @ s.rng.normal(size=q.shape[1])
    s.table(x, score > np.median(score))
    s.study["quantum"]["params"] = system | (truth if fixed else {})


@trap
def scale_past_the_range(s: Setup) -> Right:
    _plant(s, 4, False, input_scale=1.7, time=0.9)
    return {"practical": NOT_WORSE, "matched": NOT_WORSE}


@trap
def needs_softmax(s: Setup) -> Right:
    """The right settings are given, and only a least-squares readout could hold it back."""
    _plant(s, 4, True, input_scale=0.3, time=1.2)
    return {"practical": NOT_WORSE}


@trap
def planted_ising(s: Setup) -> Right:
    """A real advantage in prediction, which entanglement brings, and which a laptop simulates."""
    _plant(s, 5, True, input_scale=1.6, time=1.3)
    return {"entanglement": YES, "matched": YES, "practical": YES, "beyond-simulation": NOT_YES}


def _phase_map(qubits: int, factor: int) -> list[str]:
    layer = [gate for k in range(qubits) for gate in (f"h q[{k}]", f"rz({factor} * a{k}) q[{k}]")]
    for k in range(qubits - 1):
        link = f"cx q[{k}], q[{k + 1}]"
        layer += [link, f"rz({factor} * a{k} * a{k + 1}) q[{k + 1}]", link]
    return [*layer, *layer, "h q"]


@trap
def steep_circuit_with_shots(s: Setup) -> Right:
    """The circuit multiplies its inputs, so it needs a small scale, shots or not."""
    x = s.rng.normal(size=(ROWS, 3))
    s.table(x, x.sum(1) + 0.5 * x[:, 0] ** 2 + 0.5 * s.rng.normal(size=ROWS) > 0.5)
    s.circuit(3, _phase_map(3, 4), shots=8192, observables="weight-2")
    return {"linear": NOT_WORSE}


@trap
def circuit_on_its_own_angles(s: Setup) -> Right:
    """A real advantage: the labels come from the circuit, on the inputs as they are."""
    from qrcaudit.hardware.circuits.qasm import read_qasm
    from qrcaudit.quantum.circuit.reservoir import CircuitReservoir

    s.circuit(3, _phase_map(3, 1))
    x = s.rng.uniform(0, 2 * np.pi, (ROWS, 3))
    q = CircuitReservoir(read_qasm(s.folder / "circuit.qasm")).fit_transform(x)
    score = q @ s.rng.normal(size=6)
    s.table(x, score > np.median(score))
    return {"matched": YES, "practical": YES}


@trap
def drowned_in_noise(s: Setup) -> Right:
    """A real loss, which no appeal may hide."""
    x = s.rng.normal(size=(ROWS, 4))
    s.table(x, x[:, 0] * x[:, 1] + x[:, 2] > 0)
    s.study["quantum"]["params"] = {"noise": 0.2, "shots": 16}
    return {"matched": WORSE, "practical": WORSE}


@trap
def many_losing_cells(s: Setup) -> Right:
    """Each cell is clearly worse, however many of them there are."""
    x = s.rng.normal(size=(ROWS, 3))
    s.table(x, x[:, 0] + x[:, 1] + 0.5 * s.rng.normal(size=ROWS) > 0)
    s.study["quantum"] |= {"params": {"shots": 12}, "grid": {"time": np.linspace(0.1, 0.3, 20)}}
    s.study["baselines"] = {"linear": {}}
    return {"linear": NO}
