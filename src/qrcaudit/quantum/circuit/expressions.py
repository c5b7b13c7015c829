"""Gate parameters as functions of a circuit's inputs.

An expression is a float, `("input", k)`, or `(operator, operand, ...)` with an operator from
`OPERATORS`. Parts that hold no input are folded into numbers as the tree is built.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array

Expression = float | tuple[Any, ...]

MAX_TERMS = 4096
MAX_DEPTH = 200

OPERATORS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "%": np.mod,
    **{
        name: getattr(np, name)
        for name in ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "tanh", "exp", "log")
    },
    "sqrt": np.sqrt,
    "abs": np.absolute,
}


def combine(operator: str, *operands: Expression) -> Expression:
    if operator not in OPERATORS or OPERATORS[operator].nin != len(operands):
        raise InputError(f"there is no function {operator!r} of {len(operands)} argument(s)")
    if any(isinstance(operand, tuple) for operand in operands):
        return (operator, *(x if isinstance(x, tuple) else float(x) for x in operands))
    with np.errstate(all="ignore"):
        value = float(OPERATORS[operator](*np.array(operands, dtype=float)))
    if not math.isfinite(value):
        raise InputError(f"{operator!r} of {' and '.join(map(str, operands))} is not finite")
    return value


def scaled(expression: Expression, factor: float) -> Expression:
    return combine("*", factor, expression)


def terms(expression: Expression) -> int:
    """The size of the tree, which must be within the limits."""
    count, level = 0, [expression]
    for _ in range(MAX_DEPTH):
        count += len(level)
        level = [part for node in level if isinstance(node, tuple) for part in node[1:]]
        if not level:
            return count
        if count > MAX_TERMS:
            break
    raise InputError(f"an angle has more than {MAX_TERMS} terms, or nests over {MAX_DEPTH} deep")


def evaluate(expression: Expression, inputs: Array) -> Any:
    """A number, or one value for each row of `inputs`."""
    if not isinstance(expression, tuple):
        return expression
    if expression[0] == "input":
        return inputs[:, expression[1]]
    with np.errstate(all="ignore"):
        values = OPERATORS[expression[0]](*(evaluate(part, inputs) for part in expression[1:]))
    if not np.isfinite(values).all():
        row = inputs[np.argmin(np.isfinite(values))]
        raise InputError(
            f"The circuit's {expression[0]!r} has no finite value at the inputs "
            f"{np.array2string(row, precision=4, threshold=16)}. Scale the inputs into its domain."
        )
    return values


def substituted(expression: Expression, values: Sequence[Expression]) -> Expression:
    """With `values[k]` in the place of input k."""
    if not isinstance(expression, tuple):
        return expression
    if expression[0] == "input":
        return values[int(expression[1])]
    return combine(expression[0], *(substituted(part, values) for part in expression[1:]))


def inputs_of(expression: Expression) -> set[int]:
    if not isinstance(expression, tuple):
        return set()
    if expression[0] == "input":
        return {expression[1]}
    return set().union(*map(inputs_of, expression[1:]))


def to_plain(expression: Expression) -> Any:
    if not isinstance(expression, tuple):
        return float(expression)
    if expression[0] == "input":
        return list(expression)
    return [expression[0], *map(to_plain, expression[1:])]


def from_plain(value: Any) -> Expression:
    if not isinstance(value, list | tuple):
        return float(value)
    if value[0] == "input":
        return ("input", int(value[1]))
    return combine(value[0], *map(from_plain, value[1:]))
