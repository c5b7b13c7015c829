"""Vector instructions for kernels, as wide as the processor that Numba compiles for.

Numba's own vectoriser leaves butterfly loops several times slower than the processor allows.
A function marked `@emitted` is instead run once, at compile time, and writes LLVM instructions:
its Python loops unroll, its lists become registers, and its arrays arrive as `Memory`.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from qrcaudit.core.fitting import Array

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# AVX-512 has 32 registers of 8 lanes. AVX2 has 16 of 4, and NEON's 32 of 2 pair up to the same.
WIDE = "+avx512f" in _FEATURES.split(",")
LANE_BITS = 3 if WIDE else 2
LANES = 1 << LANE_BITS
# A block is the vectors that a kernel holds in registers at once, as complex numbers.
BLOCK_VECTORS = 8 if WIDE else 4
BLOCK = BLOCK_VECTORS * LANES
BLOCK_BITS = BLOCK.bit_length() - 1

_INDEX = ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ORDER = ir.VectorType(ir.IntType(32), LANES)


def aligned(shape: int | tuple[int, ...]) -> Array:
    """Uninitialised doubles that start on a cache line."""
    size = prod(shape) if isinstance(shape, tuple) else shape
    spare = np.empty(size + 8)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + size].reshape(shape)


def _operator(instruction: str, **options: Any) -> Callable[[Any, Any], Any]:
    def apply(self: Any, other: Any) -> Any:
        right = _INDEX(other) if isinstance(other, int) else other.value
        emit = getattr(self.builder, instruction)
        return type(self)(self.builder, emit(self.value, right, **options))

    return apply


@dataclass(frozen=True)
class Index:
    """An integer that is known only at run time."""

    builder: Any
    value: Any

    __add__ = _operator("add")
    __mul__ = _operator("mul")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")

    def power_of_two(self) -> "Index":
        return Index(self.builder, _INDEX(1)) << self

    def equals(self, number: int) -> Any:
        """A context whose instructions run only if the integer has this value."""
        return self.builder.if_then(self.builder.icmp_signed("==", self.value, _INDEX(number)))


@contextmanager
def loop(start: Index | int, stop: Index, step: Index | int = 1) -> Iterator[Index]:
    """A context whose instructions run for each value of range(start, stop, step)."""
    bounds = [_INDEX(end) if isinstance(end, int) else end.value for end in (start, stop, step)]
    with cgutils.for_range_slice(stop.builder, *bounds) as (value, _):
        yield Index(stop.builder, value)


@dataclass(frozen=True)
class Vector:
    """A register of doubles. A product that is added at once becomes one fused instruction."""

    builder: Any
    value: Any

    __add__ = _operator("fadd", flags=("contract",))
    __sub__ = _operator("fsub", flags=("contract",))
    __mul__ = _operator("fmul", flags=("contract",))

    def swapped(self, bit: int) -> "Vector":
        """Lanes that differ in this bit of their number change places."""
        return self._shuffled(self, (lane ^ 1 << bit for lane in range(LANES)))

    def blended(self, other: "Vector", bit: int) -> "Vector":
        """The other vector's lanes where this bit of their number is set."""
        return self._shuffled(other, (lane + LANES * (lane >> bit & 1) for lane in range(LANES)))

    def negated(self) -> "Vector":
        return Vector(self.builder, self.builder.fneg(self.value))

    def _shuffled(self, other: "Vector", order: Iterable[int]) -> "Vector":
        lanes = self.builder.shuffle_vector(self.value, other.value, _ORDER(list(order)))
        return Vector(self.builder, lanes)


class Register:
    """A vector that a run-time loop updates."""

    def __init__(self, vector: Vector) -> None:
        self._builder = vector.builder
        self._slot = cgutils.alloca_once_value(vector.builder, vector.value)

    def get(self) -> Vector:
        return Vector(self._builder, self._builder.load(self._slot))

    def set(self, vector: Vector) -> None:
        self._builder.store(vector.value, self._slot)


@dataclass(frozen=True)
class Memory:
    """A C-contiguous array's doubles. `memory[k]` is the vector that starts at the k-th."""

    builder: Any
    pointer: Any

    def __add__(self, offset: Index | int) -> "Memory":
        steps = _INDEX(offset) if isinstance(offset, int) else offset.value
        return Memory(self.builder, self.builder.gep(self.pointer, [steps]))

    def __getitem__(self, offset: Index | int) -> Vector:
        return Vector(self.builder, self.builder.load(self._vector_at(offset), align=8))

    def __setitem__(self, offset: Index | int, vector: Vector) -> None:
        self.builder.store(vector.value, self._vector_at(offset), align=8)

    def spread(self, offset: Index | int) -> Vector:
        """One double in every lane."""
        scalar = self.builder.load((self + offset).pointer)
        return Vector(self.builder, _spread(self.builder, scalar))

    def put_sum(self, offset: Index | int, vector: Vector) -> None:
        """Store the sum of the lanes as one double."""
        for bit in reversed(range(LANE_BITS)):
            vector = vector + vector.swapped(bit)
        total = self.builder.extract_element(vector.value, _INDEX(0))
        self.builder.store(total, (self + offset).pointer)

    def _vector_at(self, offset: Index | int) -> Any:
        return self.builder.bitcast((self + offset).pointer, _VECTOR.as_pointer())


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, _ORDER([0] * LANES))


def _memory(context: Any, builder: Any, kind: Any, array: Any) -> Memory:
    data = context.make_array(kind)(context, builder, array).data
    return Memory(builder, builder.bitcast(data, ir.DoubleType().as_pointer()))


def emitted(write: Callable[..., None]) -> Any:
    """Make `write` callable from kernels, with arrays of doubles or complex numbers, and ints."""

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        arguments: list[Memory | Index] = []
        for kind, value in zip(
            signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True
        ):
            if isinstance(kind, types.Array):
                arguments.append(_memory(context, builder, kind, value))
            else:
                arguments.append(Index(builder, context.cast(builder, value, kind, types.int64)))
        write(*arguments)
        return context.get_dummy_value()

    def typed(_: Any, *kinds: Any) -> Any:
        return types.none(types.StarArgTuple.from_types(kinds)), generate

    typed.__name__ = write.__name__
    return intrinsic(typed)
