"""Complex numbers in emitted functions. Each takes two vectors, its real part first."""

from qrcaudit.quantum.simd.lanes import LANES, Buffer, Index, Vector

COMPLEX = 2 * LANES
Complex = tuple[Vector, Vector]


def times(left: Complex, right: Complex) -> Complex:
    return left[0] * right[0] - left[1] * right[1], left[0] * right[1] + left[1] * right[0]


def complex_at(buffer: Buffer, index: Index | int) -> Complex:
    entry = buffer + index * COMPLEX
    return entry[0], entry[LANES]


def set_complex(buffer: Buffer, index: Index | int, value: Complex) -> None:
    entry = buffer + index * COMPLEX
    entry[0], entry[LANES] = value
