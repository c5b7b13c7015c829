"""Complex arithmetic on LANES rows of data at once, as operations for compiled kernels.

In memory an element is PACK doubles: the rows' real parts, then their imaginary parts. LLVM maps
the vectors to whatever registers the processor has. Numba leaves the equivalent loops scalar.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from qrcaudit.quantum.simd.lanes import Buffer, Index, Registers, Vector, returning

LANES = 8
PACK = 2 * LANES
_NEGLIGIBLE = 1e-30  # the squared size of an off-diagonal element that needs no rotation

Element = tuple[Vector, Vector]
_ELEMENT = Registers(LANES, paired=True)


@returning(_ELEMENT, LANES)
def load(array: Buffer, offset: Index) -> Element:
    """The element at an offset, in doubles."""
    return array[offset], (array + offset)[LANES]


@returning(types.none, LANES)
def store(array: Buffer, offset: Index, value: Element) -> None:
    array[offset], (array + offset)[LANES] = value


@intrinsic
def zero(typing: Any) -> Any:
    return _ELEMENT(), lambda *_: ir.Constant(_ELEMENT.layout, None)


@returning(_ELEMENT, LANES)
def scale(value: Element, real: Vector, imaginary: Vector) -> Element:
    """The real and imaginary parts, each times its own float."""
    return value[0] * real, value[1] * imaginary


@returning(_ELEMENT, LANES)
def times_real(value: Element, factor: Element) -> Element:
    """The value times the factor's real part."""
    return value[0] * factor[0], value[1] * factor[0]


@returning(_ELEMENT, LANES)
def add_product(total: Element, left: Element, right: Element) -> Element:
    (a, b), (c, d) = left, right
    return total[0] + a * c - b * d, total[1] + a * d + b * c


@returning(types.Tuple([_ELEMENT] * 4 + [types.boolean]), LANES)
def jacobi_rotation(first: Element, corner: Element, second: Element) -> tuple[Any, ...]:
    """Diagonalize [[a, b], [b*, d]]: the cosine, the sine, the new a and d, and whether any lane
    rotated. With g = (d - a) / 2, the tangent is b / (g + sign(g) √(g² + |b|²))."""
    (a, _), (x, y), (d, _) = first, corner, second
    nought, half, one, tiny = map(a.filled, (0.0, 0.5, 1.0, _NEGLIGIBLE))
    gap, square = half * (d - a), x * x + y * y
    radius = (gap * gap + square).sqrt()
    divisor = (gap - radius).where(gap.less(nought), gap + radius)
    rotates = tiny.less(square)
    ratio = (one / divisor).where(rotates, nought)
    shift = ratio * square
    cos = one / (one + ratio * shift).sqrt()
    sine = cos * (ratio * x), cos * (ratio * y)
    mask = a.builder.bitcast(rotates, ir.IntType(LANES))
    any_lane = a.builder.icmp_unsigned("!=", mask, mask.type(0))
    return (cos, nought), sine, (a - shift, nought), (d + shift, nought), any_lane
