"""Reservoirs that carry their state: what their memory and entanglement may be credited with."""

from typing import Any

import numpy as np

from qrcaudit import DrivenIsingReservoir
from traps.kit import NOT_YES, WORSE, YES, Right, Setup, trap

STEPS = 1600


def _driven(s: Setup, u: Any, y: Any, **params: Any) -> None:
    s.series(u[:, None], y, None)
    s.study["quantum"] = {"model": "driven-ising", "params": {"qubits": 3, "nodes": 4, **params}}


@trap
def nothing_to_remember(s: Setup) -> Right:
    u = s.rng.uniform(-1, 1, STEPS)
    _driven(s, u, np.sin(2 * u) + 0.1 * s.rng.normal(size=STEPS))
    return {"memory": NOT_YES}


@trap
def a_memory_that_a_window_has(s: Setup) -> Right:
    """More old inputs matter than the wiped reservoir has qubits for."""
    u = s.rng.uniform(-1, 1, STEPS)
    _driven(s, u, np.convolve(u, 0.8 ** np.arange(20))[:STEPS] + 0.1 * s.rng.normal(size=STEPS))
    return {"memory": NOT_YES, "linear": NOT_YES}


@trap
def damped_qubits_that_never_meet(s: Setup) -> Right:
    """Each qubit remembers by itself."""
    u = s.rng.uniform(-1, 1, STEPS)
    y = np.convolve(u, 0.5 ** np.arange(9))[:STEPS] ** 2 + 0.1 * s.rng.normal(size=STEPS)
    noise = {"damping": 0.1}
    _driven(s, u, y, g=1e-9, injection="rotate", input_qubits=[0, 1, 2], depth=1, noise=noise)
    return {"entanglement": NOT_YES}


@trap
def a_markov_chain_of_qubits(s: Setup) -> Right:
    """Full dephasing leaves only classical bits, whose correlations no product state has."""
    u, chances, y = s.rng.uniform(0, np.pi, STEPS), np.array([1.0, 0.0]), []
    for flip in np.sin(u / 2) ** 2:
        chances = (1 - flip) * chances + flip * chances[::-1]
        y.append(chances[1] + 0.02 * s.rng.normal())
        chances = np.array([chances[0] + 0.3 * chances[1], 0.7 * chances[1]])
    s.series(u[:, None], np.array(y), None)
    gates = ["reset q[0]", "ry(a0) q[0]", "barrier q", "cx q[0], q[1]", "cx q[1], q[2]"]
    path = s.folder / "step.qasm"
    header = ["OPENQASM 3.0", 'include "stdgates.inc"', "input float[64] a0", "qubit[3] q"]
    path.write_text(";\n".join([*header, *gates, ""]), "utf-8")
    noise = {"dephasing": 1, "damping": 0.1}
    s.study["quantum"] = {"model": str(path), "params": {"noise": noise}}
    return {"entanglement": {"equivalent-features"}}


@trap
def a_signal_that_dies(s: Setup) -> Right:
    """A real loss: under dephasing alone, rotated qubits end up fully mixed."""
    u = s.rng.uniform(-1, 1, STEPS)
    y = u + np.roll(u, 1) + 0.1 * s.rng.normal(size=STEPS)
    _driven(s, u, y, injection="rotate", depth=1, noise={"dephasing": 0.1}, shots=100)
    return {"linear": WORSE}


@trap
def planted_memory(s: Setup) -> Right:
    """A real advantage: the target is a readout of this very reservoir, with wide angles."""
    u, couplings = s.rng.uniform(0, 2 * np.pi, STEPS), np.triu(s.rng.uniform(0.5, 1, (4, 4)), 1)
    system = {
        "couplings": (couplings + couplings.T).tolist(),
        "fields": 1.0,
        "time": 1.5,
        "nodes": 4,
    }
    z = DrivenIsingReservoir(**system).fit_transform(u[:, None])
    # The faint directions of the features are those that depend on the past in the most ways.
    faint = np.linalg.svd(z - z.mean(axis=0), full_matrices=False)[0][:, 8:].sum(axis=1)
    plain = z[:, 0] / z[:, 0].std()  # so that the controls do not score at chance
    _driven(s, u, plain + faint / faint.std() + 0.2 * s.rng.normal(size=STEPS), qubits=4, **system)
    return {"linear": YES, "memory": YES, "entanglement": YES}
