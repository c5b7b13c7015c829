"""What can be said of a reservoir with memory from its structure alone.

The static reservoir's exact methods assume one pass from a product state. They hold here only if
the memory ends: after one step for all of them, or after a rewind for the light cone.
"""

from dataclasses import replace

import numpy as np

from qrcaudit.quantum.driven.problem import Problem
from qrcaudit.quantum.ising import simulable


def exact_method(problem: Problem) -> str | None:
    """One plain sentence, if an exact polynomial-time method gives the problem's strings."""
    steps = 1 if problem.replaced.all() else problem.rewind
    if not problem.coupled:
        return simulable.exact_method(problem)
    if steps is None:
        return None
    depth = problem.depth and problem.depth * problem.nodes * steps
    # The methods hold in either convention, since they allow any product state and any strings.
    return simulable.exact_method(replace(problem, depth=depth, uploads=steps))


def never_entangled(problem: Problem) -> bool:
    """Whether every coupling has an end that stays in |0> or |1>. False when unsure."""
    if not problem.coupled:
        return True
    moving = problem.driven | (problem.fields != 0) | (problem.hamiltonian != "zz+x")
    return not problem.couplings[np.ix_(moving, moving)].any()
