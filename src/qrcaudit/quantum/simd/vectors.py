"""A vector of LANES doubles as a value in ordinary kernels, with + − × ÷.

The kernels that use it give each lane to one sample and keep Numba's own loops and branches.
`load` and `store` see a C-contiguous array of doubles as a flat list of such vectors.
"""

import operator
from typing import Any

from numba.extending import lower_builtin, type_callable

from qrcaudit.core.fitting import Array
from qrcaudit.quantum.simd.lanes import (
    LANES,
    Buffer,
    Index,
    Registers,
    Vector,
    aligned,
    emitted,
    returning,
)

_VECTOR = Registers(LANES)


def empty_vectors(*shape: int) -> Array:
    """An uninitialised, aligned array of shape (*shape, LANES)."""
    return aligned((*shape, LANES))


def _define(function: Any) -> None:
    @type_callable(function)
    def result_type(_: Any) -> Any:
        return lambda left, right: _VECTOR if left == right == _VECTOR else None

    @lower_builtin(function, Registers, Registers)
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return function(*(Vector(builder, value) for value in args)).value


for _function in (operator.add, operator.sub, operator.mul, operator.truediv):
    _define(_function)


@returning(_VECTOR)
def load(array: Buffer, index: Index) -> Vector:
    return array[index * LANES]


@emitted
def store(array: Buffer, index: Index, vector: Vector) -> None:
    array[index * LANES] = vector


@returning(_VECTOR)
def splat(number: Vector) -> Vector:
    """A float in every lane."""
    return number


@returning(_VECTOR)
def sqrt(vector: Vector) -> Vector:
    return vector.sqrt()


@returning(_VECTOR)
def where_less(left: Vector, right: Vector, then: Vector, otherwise: Vector) -> Vector:
    return then.where(left.less(right), otherwise)
