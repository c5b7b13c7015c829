"""A stand-in for a number, which records how it was computed from the inputs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.circuit.expressions import OPERATORS, Expression, combine, scaled, terms


def _method(operator: str, order: int = 1) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        if operator == "*" and hasattr(operands[1], "wires"):  # a term of a Hamiltonian
            from pennylane import s_prod

            return s_prod(*operands)
        if any(np.ndim(operand) for operand in operands):
            return NotImplemented  # the array then applies the operator to each of its items
        if operator == "*" and np.iscomplexobj(operands[1]):
            return Imaginary(Traced(1.0)) * (operands[1] / 1j) * operands[0]
        return Traced(combine(operator, *map(expression_of, operands[::order])))

    return apply


def _refuse(*_: Any) -> Any:
    raise InputError(
        "The function compares an input or converts it to a plain number. Inputs may enter gate "
        "angles through arithmetic and NumPy's elementary functions."
    )


def _only_for_pennylane(method: Callable[..., Any]) -> Callable[..., Any]:
    """PennyLane tests numbers for equality to take short cuts, which a trace does without."""

    def apply(*operands: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        ours = caller.partition(".")[0] in ("pennylane", "autoray", "qrcaudit")
        return method(*operands) if ours else _refuse()

    return apply


@dataclass(frozen=True, eq=False, repr=False)
class Traced:
    expression: Expression

    __add__, __radd__ = _method("+"), _method("+", -1)
    __sub__, __rsub__ = _method("-"), _method("-", -1)
    __mul__, __rmul__ = _method("*"), _method("*", -1)
    __truediv__, __rtruediv__ = _method("/"), _method("/", -1)
    __pow__, __rpow__ = _method("**"), _method("**", -1)
    __mod__, __abs__ = _method("%"), _method("abs")
    __lt__ = __le__ = __gt__ = __ge__ = __float__ = __bool__ = _refuse
    __eq__ = _only_for_pennylane(lambda self, other: self is other)
    __ne__ = _only_for_pennylane(lambda self, other: self is not other)
    __hash__ = _only_for_pennylane(object.__hash__)  # as in `x[0] in {0, 1}`

    def __neg__(self) -> "Traced":
        return Traced(scaled(self.expression, -1.0))

    def rint(self) -> "Traced":
        """PennyLane rounds angles to hash a gate. Rounding by the user fails the later check."""
        return self

    def __getattr__(self, name: str) -> Any:
        """NumPy computes the sine of an object by calling its `sin` method."""
        if name not in OPERATORS:
            raise AttributeError(name)
        return lambda: Traced(combine(name, self.expression))


@dataclass(frozen=True, eq=False, repr=False)
class Imaginary:
    """i times a traced number, as in the exponent of an evolution."""

    imag: Traced

    def __mul__(self, factor: Any) -> "Imaginary":
        return Imaginary(self.imag * Traced(expression_of(factor)))

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> "Imaginary":
        return Imaginary(self.imag / Traced(expression_of(divisor)))

    def __neg__(self) -> "Imaginary":
        return Imaginary(-self.imag)


def probes(inputs: int) -> Array:
    """Two points inside the domain of the usual functions, then two far from it."""
    generator = np.random.default_rng(0)
    near, far = generator.uniform(0.1, 0.9, (2, inputs)), generator.uniform(-9, 9, (2, inputs))
    return np.vstack([near, far])


def whole_probes(inputs: int) -> Array:
    """Points of the whole numbers that a function may single out, and random ones never hit."""
    mixed = np.random.default_rng(0).integers(-1, 4, inputs)
    return np.array([np.zeros(inputs), np.ones(inputs), mixed])


def expression_of(value: Any) -> Expression:
    while isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, Traced):
        terms(value.expression)
        return value.expression
    if np.ndim(value):
        raise InputError("A gate was given several angles; the function must take one row.")
    if isinstance(value, Imaginary) or abs(complex(value).imag) > 1e-12:
        raise InputError("An angle, or a Hamiltonian's coefficient, is not a real number.")
    return combine("*", 1.0, complex(value).real)
