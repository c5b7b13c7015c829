"""Whether an exact polynomial-time method reproduces a reservoir, said in one plain sentence.

Each statement rests on the circuit's structure, so it holds however small the system is. None
means that no method here is known to apply, not that the reservoir is hard.
"""

import numpy as np

from qrcaudit.quantum.ising.problem import Problem

_SMALL_CONE = 12  # qubits; a wider cone makes "polynomial" an empty promise
_LOW_WEIGHT = 4


def exact_method(problem: Problem) -> str | None:
    """For the expectation values of a problem, at its longest probe time."""
    if not problem.time or not problem.couplings.any():
        return (
            "The qubits never interact, so the state stays a product state, which is simulated "
            "exactly in time linear in the number of qubits."
        )
    once = problem.uploads == 1
    noiseless = not problem.noise.in_layers
    if problem.is_open_chain and once and noiseless and not problem.longitudinal.any():
        return (
            "An open transverse-field Ising chain maps to free fermions, so each feature is "
            "computed exactly in polynomial time, at any size and however entangled the state gets."
        )
    strings = problem.paulis
    if strings is None or np.count_nonzero(strings, axis=1).max() > _LOW_WEIGHT:
        return None
    if problem.depth == 1 or (once and noiseless and not problem.fields.any()):
        return (
            "The interactions all commute and act once on a product state, so each observable "
            "has a closed form, computed exactly in polynomial time."
        )
    if problem.depth is None or (cone := _cone(problem, problem.depth)) > _SMALL_CONE:
        return None
    if cone >= problem.qubits:
        return (
            "A measured qubit's light cone gains at most two qubits a layer, so at this depth "
            "each observable is computed exactly in a time that stays bounded however many "
            "qubits are added."
        )
    return (
        f"After {problem.depth} layers each measured qubit depends on a light cone of at most "
        f"{cone} qubits, so each observable is computed exactly from the cones of its own qubits."
    )


def _cone(problem: Problem, depth: int) -> float:
    """A bound on one qubit's cone, or infinity if only the system's size limits it."""
    linked = (problem.couplings + problem.couplings.T != 0).astype(float)
    if problem.is_open_chain or (problem.qubits > 3 and linked.sum(axis=0).max() <= 2):
        return 2 * depth + 1
    reach = np.eye(problem.qubits)
    for _ in range(min(depth, _SMALL_CONE)):
        reach = np.sign(reach + reach @ linked)
    widest = int(reach.sum(axis=0).max())
    return widest if 2 * widest <= problem.qubits else np.inf
