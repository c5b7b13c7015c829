"""OpenQASM's type `angle`: a fraction of a full turn, held in a fixed number of bits.

A constant is stored as the specification says. Inputs, and the results of arithmetic, stay real
numbers, with a warning where the two readings could differ.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.circuit.expressions import inputs_of
from qrcaudit.quantum.circuit.gates import Operation

_FINE_BITS = 32  # from here on, rounding changes an angle by less than 1e-9
_FIX = "For a real number, declare it as a float."


class _Angle(float):
    """A constant of this type, or a number that was computed from one."""


class Angles:
    def __init__(self, warnings: list[str]) -> None:
        self._warnings = warnings
        self._inputs: set[int] = set()  # those that pass through an angle

    def stored(self, value: Any, bits: int | None) -> Any:
        """What an angle of this width holds of a number, an expression or an array of them."""
        if bits is not None and bits < 1:
            raise InputError("an angle needs at least one bit")
        coarse = bits is not None and bits < _FINE_BITS
        if coarse:
            self._warnings.append(
                f"an angle[{bits}] holds multiples of 2π/2^{bits}. Constants are rounded to those, "
                f"but inputs and the results of arithmetic are not. {_FIX}"
            )
        if isinstance(value, list | range):
            return [self.stored(item, bits) for item in value]
        if type(value) is tuple:
            self._inputs |= inputs_of(value)
        if not isinstance(value, int | float):
            return value
        if not math.isfinite(value):
            raise InputError("an angle must be finite")
        if not 0 <= value < math.tau:
            self._warnings.append(
                "a constant of the type angle lies outside 0 to 2π, and is wrapped into that "
                f"range, as OpenQASM specifies. {_FIX}"
            )
        value %= math.tau
        if coarse and bits:
            value = round(value / math.tau * 2**bits) % 2**bits * math.tau / 2**bits
        return _Angle(value)

    def computed(self, result: Any, *operands: Any) -> Any:
        if isinstance(result, tuple) or not any(isinstance(each, _Angle) for each in operands):
            return result
        if not 0 <= result < math.tau:
            self._warnings.append(
                "arithmetic on the type angle leaves the range 0 to 2π. The result is not wrapped, "
                "though OpenQASM wraps it, which shows after a division or under a control."
            )
        return _Angle(result)

    def check(self, operations: Iterable[Operation], names: Sequence[str]) -> None:
        """A full turn more in a lone rotation is a global phase. Anywhere else it may show."""
        for gate in (gate for each in operations for gate in each) if self._inputs else ():
            periodic = gate.name == "p" or not (gate.controls or gate.table)
            for angle in gate.parameters if gate.qubits else ():
                alone = periodic and isinstance(angle, tuple) and angle[0] == "input"
                if not alone and (used := inputs_of(angle) & self._inputs):
                    self._warnings.append(
                        f"the input {names[min(used)]!r} is taken as a real number, but OpenQASM "
                        "wraps the type angle into 0 to 2π. Outside that range, the two readings "
                        f"can give different gates here. {_FIX}"
                    )
                    return
