"""A Rydberg reservoir as Braket's analog (AHS) programs, within what QuEra's Aquila can run.

Braket's Hamiltonian is RydbergReservoir's, with atom k detuned by Δ_global + h_k Δ_local. Aquila
takes only Δ_local ≤ 0 and 0 ≤ h_k ≤ 1. So Δ_global is the largest detuning of any atom in any row,
Δ_local reaches down to the smallest, and a row's data is its pattern h.

Aquila cannot switch a field at once. The drive and both detunings rise and fall together, with the
area of the simulated square pulse, so that only the interaction during the ramps is a departure.
"""

import json
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import warn
from qrcaudit.quantum.family import Drive

# Aquila's published limits, in µs, µm and rad/µs.
_SHORTEST_STEP, _LONGEST_TIME = 0.05, 4.0
_MOST_RABI, _MOST_DETUNING = 15.8, 125.0
_RABI_SLEW, _GLOBAL_SLEW, _LOCAL_SLEW = 250.0, 2500.0, 1256.0
_CLOSEST, _WIDEST = 5.0, 75.0  # the first is for atoms with a local detuning
_MOST_SHOTS = 1000


@dataclass(frozen=True)
class AnalogPrograms:
    drive: Drive
    detunings: Array  # (rows, atoms)

    @property
    def patterns(self) -> Array:
        return (self._top - self.detunings) / (self._span or 1.0)

    def template(self, time: float) -> str:
        """The program for a probe time, in SI units. A row's pattern goes in its empty list."""
        ramp = min(self._ramp, time / 2)
        times = [0.0, ramp, time, time + ramp]

        def pulse(height: float, pattern: Any = "uniform") -> dict[str, Any]:
            series = {
                "times": [_decimal(1e-6 * at) for at in times],
                "values": [_decimal(1e6 * value) for value in (0, height, height, 0)],
            }
            return {"time_series": series, "pattern": pattern}

        sites = [[_decimal(1e-6 * place), "0"] for place in self.drive.positions]
        fields = {
            "amplitude": pulse(self.drive.rabi),
            "phase": pulse(0),
            "detuning": pulse(self._top),
        }
        program = {
            "braketSchemaHeader": {"name": "braket.ir.ahs.program", "version": "1"},
            "setup": {"ahs_register": {"sites": sites, "filling": [1] * len(sites)}},
            "hamiltonian": {
                "drivingFields": [fields],
                "localDetuning": [{"magnitude": pulse(-self._span, [])}],
            },
        }
        return json.dumps(program) + "\n"

    def warn_of_limits(self, shots: int | None) -> None:
        drive, gaps = self.drive, np.diff(self.drive.positions)
        warn(
            "Aquila cannot switch its fields at once, so the programs ramp them over "
            f"{_SHORTEST_STEP * 1000:g} ns or more, with the area of the simulated square pulse. "
            "Its local detuning cannot be positive, so the data lowers each atom from a common "
            "global detuning. Local detuning needs access on request, and adds decoherence that "
            "is not simulated. Shots with an empty site are dropped, so take more than the study's."
        )
        beyond = {
            f"a Rabi frequency above {_MOST_RABI:g} rad/µs. Lower rabi": drive.rabi > _MOST_RABI,
            f"detunings beyond ±{_MOST_DETUNING:g} rad/µs, or spread over more than that. Lower "
            "input_scale or offset": max(abs(self._top), self._span) > _MOST_DETUNING,
            f"more than {_LONGEST_TIME:g} µs with the ramps. Shorten times": (
                max(drive.times) + self._ramp > _LONGEST_TIME
            ),
            "a probe time too short for the ramps. Lengthen times": (
                min(drive.times) < self._ramp + max(self._ramp, _SHORTEST_STEP)
            ),
            f"atoms closer than {_CLOSEST:g} µm. Raise spacing": (gaps < _CLOSEST - 1e-9).any(),
            f"a chain longer than {_WIDEST:g} µm. Lower spacing, or use fewer components": (
                gaps.sum() > _WIDEST + 1e-9
            ),
            f"more than {_MOST_SHOTS:,} shots in one task. Lower shots, or join several tasks' "
            "shots": (shots or 0) > _MOST_SHOTS,
        }
        for limit in filter(beyond.get, beyond):
            warn(f"Aquila will refuse some of these programs, since they need {limit}.")

    @property
    def _top(self) -> float:
        return float(self.detunings.max())

    @property
    def _span(self) -> float:
        return float(np.ptp(self.detunings))

    @property
    def _ramp(self) -> float:
        """As short as the slew rates allow, in whole nanoseconds."""
        needed = (
            self.drive.rabi / _RABI_SLEW,
            abs(self._top) / _GLOBAL_SLEW,
            self._span / _LOCAL_SLEW,
        )
        return max(_SHORTEST_STEP, ceil(1000 * max(needed)) / 1000)


def _decimal(value: float) -> str:
    """Braket's numbers are decimals in text, which keeps binary round-off out of them."""
    return f"{value + 0.0:.12g}"
