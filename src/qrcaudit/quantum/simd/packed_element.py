"""Complex arithmetic on LANES rows of data at once, as operations for compiled kernels.

In memory an element is PACK doubles: the rows' real parts, then their imaginary parts. LLVM maps
the vectors to whatever registers the processor has. Numba leaves the equivalent loops scalar.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 8
PACK = 2 * LANES
_NEGLIGIBLE = 1e-30  # the squared size of an off-diagonal element that needs no rotation

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_PAIR = ir.LiteralStructType([_VECTOR, _VECTOR])
_FUSE = ("contract",)


class _ElementType(types.Type):
    """One complex element of LANES rows, in registers."""


@register_model(_ElementType)
class _ElementModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _PAIR)


_ELEMENT = _ElementType("packed_complex")


def _halves(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Pointers to the real and imaginary vectors at an offset, in doubles, into an array."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    real = builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())
    return [real, builder.gep(real, [ir.IntType(32)(1)], source_etype=_VECTOR)]


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _halves(context, builder, signature, args)
        parts = [builder.load(pointer, align=8, typ=_VECTOR) for pointer in pointers]
        return cgutils.make_anonymous_struct(builder, parts)

    return _ELEMENT(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for part, pointer in enumerate(_halves(context, builder, signature, args)):
            builder.store(builder.extract_value(args[2], part), pointer, align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), build


@intrinsic
def zero(typing: Any) -> Any:
    return _ELEMENT(), lambda *_: ir.Constant(_PAIR, None)


@intrinsic
def scale(typing: Any, value: Any, real: Any, imaginary: Any) -> Any:
    """The real and imaginary parts, each times its own number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [
            builder.fmul(builder.extract_value(args[0], part), _splat(builder, args[1 + part]))
            for part in range(2)
        ]
        return cgutils.make_anonymous_struct(builder, parts)

    return _ELEMENT(value, types.float64, types.float64), build


@intrinsic
def times_real(typing: Any, value: Any, factor: Any) -> Any:
    """The value times the factor's real part."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        real = builder.extract_value(args[1], 0)
        parts = [builder.fmul(part, real) for part in cgutils.unpack_tuple(builder, args[0], 2)]
        return cgutils.make_anonymous_struct(builder, parts)

    return _ELEMENT(value, factor), build


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    )


@intrinsic
def add_product(typing: Any, total: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (real, imaginary), (a, b), (c, d) = (cgutils.unpack_tuple(builder, x, 2) for x in args)
        real = builder.fadd(real, builder.fmul(a, c, flags=_FUSE), flags=_FUSE)
        real = builder.fsub(real, builder.fmul(b, d, flags=_FUSE), flags=_FUSE)
        imaginary = builder.fadd(imaginary, builder.fmul(a, d, flags=_FUSE), flags=_FUSE)
        imaginary = builder.fadd(imaginary, builder.fmul(b, c, flags=_FUSE), flags=_FUSE)
        return cgutils.make_anonymous_struct(builder, [real, imaginary])

    return _ELEMENT(total, left, right), build


@intrinsic
def jacobi_rotation(typing: Any, first: Any, corner: Any, second: Any) -> Any:
    """Diagonalize [[a, b], [b*, d]]: the cosine, the sine, the new a and d, and whether any lane
    turned. With g = (d - a) / 2, the tangent is b / (g + sign(g) √(g² + |b|²))."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (a, _), (x, y), (d, _) = (cgutils.unpack_tuple(builder, pair, 2) for pair in args)
        add, subtract, times = builder.fadd, builder.fsub, builder.fmul
        nought, half, one, tiny = (
            ir.Constant(_VECTOR, [number] * LANES) for number in (0.0, 0.5, 1.0, _NEGLIGIBLE)
        )
        root = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.sqrt.v{LANES}f64"
        )
        gap, square = times(half, subtract(d, a)), add(times(x, x), times(y, y))
        radius = builder.call(root, [add(times(gap, gap), square)])
        falling = builder.fcmp_ordered("<", gap, nought)
        divisor = builder.select(falling, subtract(gap, radius), add(gap, radius))
        turns = builder.fcmp_ordered(">", square, tiny)
        ratio = builder.select(turns, builder.fdiv(one, divisor), nought)
        shift = times(ratio, square)
        cos = builder.fdiv(one, builder.call(root, [add(one, times(ratio, shift))]))
        sine = [times(cos, times(ratio, part)) for part in (x, y)]
        pairs = ([cos, nought], sine, [subtract(a, shift), nought], [add(d, shift), nought])
        mask = builder.bitcast(turns, ir.IntType(LANES))
        results = [cgutils.make_anonymous_struct(builder, pair) for pair in pairs]
        results.append(builder.icmp_unsigned("!=", mask, mask.type(0)))
        return context.make_tuple(builder, signature.return_type, results)

    return types.Tuple([_ELEMENT] * 4 + [types.boolean])(first, corner, second), build
