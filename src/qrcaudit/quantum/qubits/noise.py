"""Noise as users state it, and its action on Bloch vectors and on measured bits.

A readout error turns a qubit's distribution (p0, p1) into (p0 - f, p1 + f), where
f = p(1|0) p0 - p(0|1) p1.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.calibration import calibrated_noise
from qrcaudit.quantum.qubits.device.backends import without_backend

_CHANNELS = ("depolarizing", "dephasing", "damping")
_KEYS = (*_CHANNELS, "readout", "calibration", "qubits")
_FLIPS = ("up", "down")


def make_noise(spec: Any, qubits: int, couplings: Array | None = None) -> Noise:
    """Per-qubit rates from a depolarizing rate, a dict of channels, a calibration or a backend.

    The couplings tell a calibration how many two-qubit gates a layer holds.
    """
    spec = without_backend(spec)
    if not isinstance(spec, Mapping):
        spec = {"depolarizing": 0.0 if spec is None else _rates(spec, "noise", qubits)}
    _check_keys(spec, _KEYS, "noise")
    given = {key: value for key, value in spec.items() if value is not None}
    if "calibration" in given:
        if others := [key for key in given if key not in ("calibration", "qubits")]:
            raise InputError(
                f"noise has both a calibration and {others[0]!r}. "
                "A calibration sets every rate, so give one or the other."
            )
        return calibrated_noise(given["calibration"], qubits, couplings, given.get("qubits"))
    if "qubits" in given:
        raise InputError("noise.qubits chooses rows of noise.calibration. Add one, or remove it.")
    layers = [_rates(given.get(key, 0.0), f"noise.{key}", qubits) for key in _CHANNELS]
    readout = given.get("readout", 0.0)
    if isinstance(readout, Mapping):
        _check_keys(readout, _FLIPS, "noise.readout")
        flips = [_rates(readout.get(key, 0.0), f"noise.readout.{key}", qubits) for key in _FLIPS]
    else:
        flips = [_rates(readout, "noise.readout", qubits)] * 2
    return Noise(*layers, *flips)


def bloch_map(noise: Noise) -> tuple[Array, Array, Array]:
    """Each qubit's (s, t, c), where a layer's noise maps (x, y, z) to (s x, s y, t z + c)."""
    kept = 1 - noise.depolarizing
    across = kept * (1 - noise.dephasing) * np.sqrt(1 - noise.damping)
    return across, kept * (1 - noise.damping), kept * noise.damping


def with_readout(probabilities: Array, noise: Noise) -> Array:
    """Distributions of shape (..., 2**qubits) as the faulty readout reports them."""
    if not noise.in_readout:
        return probabilities
    qubits = len(noise.readout_up)
    seen = probabilities
    # One product for four qubits; it moves them to the back, so the order returns at the end.
    for first in range(0, qubits, 4):
        confusion = np.ones((1, 1))
        for qubit in range(first, min(first + 4, qubits)):
            up, down = noise.readout_up[qubit], noise.readout_down[qubit]
            confusion = np.kron(confusion, [[1 - up, up], [down, 1 - down]])
        size = len(confusion)
        seen = seen.reshape(-1, size, 2**qubits // size).swapaxes(1, 2) @ confusion
    return seen.reshape(probabilities.shape)


def _check_keys(spec: Mapping[Any, Any], known: tuple[str, ...], name: str) -> None:
    for key in spec:
        if key not in known:
            raise InputError(f"{name} has no setting {key!r}. {suggest(key, known)}")


def _rates(value: Any, name: str, qubits: int) -> Array:
    wanted = f"{name} must be a number from 0 to 1, or one for each of the {qubits} qubits"
    try:
        rates = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{wanted}, not {value!r}.") from error
    if rates.dtype.kind not in "iuf" or rates.ndim > 1:
        raise InputError(f"{wanted}, not {value!r}.")
    if rates.ndim == 1 and len(rates) != qubits:
        raise InputError(f"{wanted}, but it has {len(rates)} values.")
    outside = rates[~((rates >= 0) & (rates <= 1))]
    if outside.size:
        raise InputError(f"{wanted}, not {outside[0]}.")
    return np.full(qubits, rates, dtype=float)
