"""Evolution as alternating diagonal and transverse stages, for the approximate engines.

A stage (u, v) is exp(-i u (ZZ and Z terms)), then exp(-i v Σ h X). A circuit of depth L is L
stages (t/L, t/L). Exact evolution takes steps of the fourth-order, six-stage method of Blanes and
Moan (J. Comput. Appl. Math. 142, 313, 2002). Their length follows the largest field that one
qubit can feel, so the error in a local observable does not grow with the number of qubits.
"""

import math
from numbers import Integral

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.ising.problem import Problem

_OUTER = (0.0792036964311957, 0.353172906049774, -0.0420650803577195)
_INNER = (0.209515106613362, -0.143851773179818, 0.434336666566456)
_TRANSVERSE = (*_OUTER, 1 - 2 * sum(_OUTER), *_OUTER[::-1])
_DIAGONAL = (*_INNER, *_INNER[::-1])
_STEP_ANGLE = 0.5  # a step's length times the largest field; errors are about 1e-5 or less


def _steps(problem: Problem) -> int:
    strength = np.abs(problem.couplings)
    diagonal = strength.sum(axis=0) + strength.sum(axis=1) + np.abs(problem.longitudinal)
    field = np.hypot(diagonal, problem.fields).max()
    return max(1, math.ceil(abs(problem.time) * field / _STEP_ANGLE))


def stage_count(problem: Problem) -> int:
    return problem.depth or len(_DIAGONAL) * _steps(problem) + 1


def stages(problem: Problem) -> list[tuple[float, float]]:
    """The (diagonal, transverse) durations in order of time. Some are negative."""
    if problem.depth is not None:
        return [(problem.time / problem.depth,) * 2] * problem.depth
    steps = _steps(problem)
    # One step's last transverse stage merges with the next step's first.
    joined = (*_TRANSVERSE[1:-1], 2 * _TRANSVERSE[0])
    shares = [(0.0, _TRANSVERSE[0]), *list(zip(_DIAGONAL, joined, strict=True)) * steps]
    shares[-1] = (_DIAGONAL[-1], _TRANSVERSE[-1])
    return [(u * problem.time / steps, v * problem.time / steps) for u, v in shares]


def common_refusal(problem: Problem) -> str | None:
    """What no approximate engine does."""
    if problem.paulis is None:
        return "it gives expectation values only, not outcomes or shots"
    if problem.depth is None and problem.noise.in_layers and problem.time:
        return "noise acts after each layer, so it needs a depth"
    if problem.uploads > (problem.depth or 1):
        return "re-uploading needs a depth"
    return None


def checked_option(name: str, value: object) -> int:
    """An approximate engine's whole-number setting."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"The engine option {name} is {value!r}. Use a whole number from 1 up.")
    return int(value)
