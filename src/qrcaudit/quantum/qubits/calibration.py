"""A device's calibration table, as noise rates for one layer.

A qubit takes part in one one-qubit gate a layer, and in a two-qubit gate for each of its couplings.
Gates on separate qubits run together, so with D the most couplings that any qubit has, and gate
times t1 and t2, a layer lasts

    τ = t1 + D t2
    damping         γ = 1 - exp(-τ / T1)
    dephasing       λ = 1 - exp(-τ (1 / T2 - 1 / (2 T1)))
    depolarizing    η = 1 - (1 - 2 r1) Π (1 - s),    s = 4/3 (1 - √(1 - 5 r2 / 4))

The product is over the qubit's couplings, and t2 is their mean. The gate errors r1 and r2 are
average infidelities, as randomized benchmarking reports them; depolarizing both qubits by s has the
infidelity r2. They count on top of T1 and T2, which errs on the noisy side.
"""

from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import tell, warn
from qrcaudit.quantum.problem import Noise
from qrcaudit.quantum.qubits.device.headers import QUANTITIES
from qrcaudit.quantum.qubits.device.table import Calibration, shown

_COHERENCE, _TIMES = {"T1", "T2"}, {"one_qubit_time", "two_qubit_time"}
_GATE_ERRORS = {"one_qubit_error", "two_qubit_error"}


def calibrated_noise(
    records: Any, qubits: int, couplings: Array | None = None, chosen: Any = None
) -> Noise:
    """The noise on the chosen qubits, or else on the lowest. With no couplings they are a chain."""
    table = Calibration(records, qubits, chosen)
    used = _usable(table)
    linked = (np.eye(qubits, k=1) if couplings is None else couplings) != 0
    linked = linked | linked.T
    zero = np.zeros(qubits)
    shared = 4 / 3 * (1 - np.sqrt(1 - 5 / 4 * table.of_pairs("two_qubit_error", linked)))
    kept = (1 - 2 * table.of_qubits("one_qubit_error", zero)) * (1 - shared).prod(axis=1)
    damping, dephasing = _relaxation(table, linked) if used & _COHERENCE else (zero, zero)
    either = table.of_qubits("readout_error", zero) if "readout_error" in used else zero
    up, down = table.of_qubits("readout_up", either), table.of_qubits("readout_down", either)
    if (blind := up + down >= 0.9).any():
        warn(
            f"In the calibration, the readout of qubit(s) {_among(table, blind)} is wrong about "
            "half of the time or more. Choose other qubits with noise.qubits, if that is not meant."
        )
    _describe(table, used)
    return Noise(1 - kept, dephasing, damping, up, down)


def _usable(table: Calibration) -> set[str]:
    """The quantities that the noise is made from."""
    used, unknown = set(table.columns), shown(map(repr, table.unknown))
    stray = f" These columns are not known: {unknown}." if unknown else ""
    if used & _COHERENCE and not used & _TIMES:
        fix = "Add the columns one_qubit_time and two_qubit_time, in ns."
        if not used & _GATE_ERRORS:
            raise InputError(f"The calibration has T1 or T2 but no gate time. {fix}{stray}")
        warn(
            "The calibration has no gate time, so T1 and T2 are not used, and relaxation counts "
            f"only through the gate errors. {fix}"
        )
        used -= _COHERENCE
    if not used & _COHERENCE:
        used -= _TIMES
    if {"readout_up", "readout_down"} <= used:
        used.discard("readout_error")
    if not used:
        wanted = ", ".join(name for name in QUANTITIES if name not in _TIMES)
        raise InputError(f"The calibration has none of the columns {wanted}.{stray}")
    if unknown:
        lacking = [name for name in QUANTITIES if name not in table]
        hint = f" If one holds noise, rename it to one of {', '.join(lacking)}." if lacking else ""
        warn(f"The calibration's column(s) {unknown} are not known, and add no noise.{hint}")
    return used


def _relaxation(table: Calibration, linked: Array) -> tuple[Array, Array]:
    t1 = table.of_qubits("T1", np.full(len(linked), np.inf))
    t2 = table.of_qubits("T2", 2 * t1)
    if (long := t2 > 2 * t1 * (1 + 1e-12)).any():
        warn(
            f"In the calibration, T2 exceeds 2 T1 for qubit(s) {_among(table, long)}, which no "
            "qubit can do. It is capped at 2 T1."
        )
    gates, times = linked.sum(axis=1), table.of_pairs("two_qubit_time", linked).sum(axis=1)
    # A qubit with no coupling waits for the others.
    step = np.where(gates > 0, times / np.maximum(gates, 1), times.sum() / max(gates.sum(), 1))
    layer = table.of_qubits("one_qubit_time", np.zeros(len(linked))) + gates.max() * step
    if (lost := layer > np.minimum(t1, t2)).any():
        warn(
            f"By the calibration, one layer of gates outlasts T1 or T2 on qubit(s) "
            f"{_among(table, lost)}. Check the units of its times."
        )
    return -np.expm1(-layer / t1), -np.expm1(-layer * np.maximum(1 / t2 - 0.5 / t1, 0))


def _among(table: Calibration, marked: Array) -> str:
    return shown(np.array(table.qubits)[marked].tolist())


def _describe(table: Calibration, used: set[str]) -> None:
    taken = ", ".join(table.describe(name) for name in table.columns if name in used)
    left = [table.describe(name) for name in table.columns if name not in used]
    left += map(repr, table.unneeded)
    absent = [name for name in ("T1", "T2", *sorted(_GATE_ERRORS)) if name not in table]
    absent += [
        name for name in ("readout_up", "readout_down") if not {name, "readout_error"} & used
    ]
    absent += [name for name in sorted(_TIMES) if used & _COHERENCE and name not in table]
    tell(
        f"The noise is that of the calibration's qubit(s) {shown(table.qubits)}, from {taken}."
        + (f" There are no values of {shown(absent)}." if absent else "")
        + (f" The noise does not depend on {shown(left)}." if left else "")
    )
