"""Checks of the driven reservoir's settings, and what they imply."""

from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from qrcaudit.core import machine
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.driven.drive import qubit_list
from qrcaudit.quantum.driven.measurement import SCHEMES
from qrcaudit.quantum.ising import topologies
from qrcaudit.quantum.ising.reservoir import MAX_QUBITS
from qrcaudit.quantum.parameters import choice, numbers, whole_or_none
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits import observables
from qrcaudit.quantum.qubits.noise import make_noise
from qrcaudit.quantum.rows import SURELY_FITS

if TYPE_CHECKING:
    from qrcaudit.quantum.driven.reservoir import DrivenIsingReservoir

MAX_COPIES = 100
MAX_REWIND = 10_000
_USUAL_QUBITS = 5
_WEAKEST = 1e-6


def whole(value: Any, name: str, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")
    return int(value)


def steps(x: Any, inputs: int) -> Array:
    """A quick check of the steps that `run` is given, since the kernels make none."""
    try:
        array = np.asarray(x)
    except ValueError:  # a ragged list
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or array.shape[1:] != (inputs,):
        raise InputError(
            f"x must be numbers of shape (steps, {inputs}), with a row for each step, "
            f"not {array.dtype} of shape {array.shape}."
        )
    if not np.isfinite(array).all():
        raise InputError("x holds NaN or infinity. Give a finite input for every step.")
    return array.astype(float, copy=False)


def check_room(count: int, features: int) -> None:
    """The usual advice, to transform fewer rows at once, would restart the series each time."""
    needed = 8 * count * features
    if needed > SURELY_FITS and needed > machine.memory_bytes():
        raise InputError(
            f"{count:,} steps of {features:,} features need {machine.show_bytes(needed)}, and "
            f"this machine has {machine.show_bytes(machine.memory_bytes())}. Give the series to "
            "`run` in chunks, each with the state that the one before returned."
        )


def count_qubits(given: "DrivenIsingReservoir") -> int:
    count = whole_or_none(given.qubits, "qubits", MAX_QUBITS, "the size of the couplings")
    count = count or topologies.implied_qubits(given.couplings, given.fields, given.longitudinal)
    return whole(count or _USUAL_QUBITS, "The number of qubits", MAX_QUBITS)


def count_copies(given: "DrivenIsingReservoir") -> int:
    copies = whole(given.copies, "copies", MAX_COPIES)
    specs = given.couplings, given.fields, given.longitudinal
    if copies > 1 and given.fields is not None and not any(isinstance(s, str) for s in specs):
        raise InputError(
            f"The {copies} copies would be the same, since the couplings and fields are given as "
            "numbers. Name a topology in couplings, or set fields='random'."
        )
    return copies


def count_features(given: "DrivenIsingReservoir", qubits: int, nodes: int, copies: int) -> int:
    """Of one copy in one step."""
    width = nodes * observables.width(given.observables, qubits)
    if copies * width > observables.MAX_WIDTH:
        raise InputError(
            f"A step would have {copies * width:,} features, and the limit is "
            f"{observables.MAX_WIDTH:,}. Use fewer nodes, copies or observables."
        )
    return width


def scheme(given: "DrivenIsingReservoir") -> tuple[int | None, float | None]:
    """The rewind and the strength. Each is None unless it is the measurement's own."""
    name = choice(given.measurement, "measurement", SCHEMES)
    for setting, owner, example in (("rewind", "rewind", 10), ("strength", "online", 1.0)):
        if getattr(given, setting) is None and name == owner:
            raise InputError(
                f"measurement={name!r} needs a {setting}, such as {setting}={example}."
            )
        if getattr(given, setting) is not None and name != owner:
            raise InputError(
                f"{setting} belongs to measurement={owner!r}, and this is measurement={name!r}. "
                f"Change the measurement, or remove {setting}."
            )
    if name != "online":
        return (whole(given.rewind, "rewind", MAX_REWIND) if name == "rewind" else None), None
    strength = float(numbers(given.strength, "strength", "a number", (0,)))
    if strength < _WEAKEST:
        raise InputError(f"strength must be at least {_WEAKEST:g}, not {strength:g}.")
    return None, strength


def roles(
    given: "DrivenIsingReservoir", qubits: int, inputs: int, rewind: int | None
) -> tuple[Array, Array, Array]:
    """The input qubits, whether each qubit is measured and reset, and whether it is replaced."""
    replacing = choice(given.injection, "injection", ("replace", "rotate")) == "replace"
    if given.input_qubits is None:
        remembering = replacing and rewind != 1 and qubits > 1
        targets = np.arange(min(inputs, qubits - remembering))
    else:
        targets = qubit_list(given.input_qubits, "input_qubits", qubits)
    if not len(targets):
        raise InputError("input_qubits is empty. List at least one qubit, such as [0].")
    listed = qubit_list([] if given.reset is None else given.reset, "reset", qubits)
    reset = np.isin(np.arange(qubits), listed)
    return targets, reset, reset | replacing & np.isin(np.arange(qubits), targets)


def noise_of(spec: Any, couplings: Array, time: float, depth: int | None) -> Noise:
    """A time of 0 has no layers, and so only the readout error."""
    noise = make_noise(spec, len(couplings), couplings)
    if depth is None and noise.in_layers:
        raise InputError(
            "noise acts after each layer, and depth=None has no layers. "
            "Give a depth, or keep only the readout error."
        )
    silent = np.zeros(len(couplings))
    return noise if time else replace(noise, depolarizing=silent, dephasing=silent, damping=silent)


def checked_damping(damping: Any = 0.0) -> float:
    if isinstance(damping, bool) or not isinstance(damping, Real) or not 0 <= float(damping) <= 1:
        raise InputError(f"The engine option damping must be from 0 to 1, not {damping!r:.60}.")
    return float(damping)
