"""What the start of a step does to one qubit, for the kernels that work on (1, x, y, z)."""

from math import cos, sin

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline


@inline
def turned(angles: Array, qubit: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A Bloch vector after one step's rounds of `angles` (rounds, qubits)."""
    for index in range(len(angles)):
        c, s = cos(angles[index, qubit]), sin(angles[index, qubit])
        if index % 2:
            x, y = c * x - s * y, s * x + c * y
        else:
            z, x = c * z - s * x, s * z + c * x
    return x, y, z
