"""Kernels on the covariance matrices Γ of Gaussian states, one sample in each vector lane.

Pfaffians use plane rotations alone, which keep Pf Γ and divide by no pivot. With p_j = 2j and
q_j = 2j + 1, the leading block is kept in the form

    Γ[p_i, p_j] = 0,    Γ[p_i, q_j] = 0 for i > j,    so that    Pf = Π_j Γ[p_j, q_j].

Two more modes join the block for 2m rotations, so one sweep gives every nested Pfaffian.

Measuring i γ_a γ_b gives s = ±1 with probability (1 + s Γ_ab) / 2 and leaves a Gaussian state:

    Γ_pq → Γ_pq + (Γ_bp Γ_aq - Γ_ap Γ_bq) / (s + Γ_ab)

A matrix is a flat array of vectors, row by row. Only the part above the diagonal is kept.
"""

from typing import Any

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import inline, kernel
from qrcaudit.quantum.simd.vectors import load, splat, sqrt, store, where_less

_TINY_SQUARE = 1e-200  # smaller entries are left where they are, since their squares underflow


@kernel
def evolve_covariance(bloch: Array, rotation: Array, band: int, half: Array, gamma: Array) -> None:
    """gamma = R Γ Rᵀ, for the product state with the Bloch vectors (qubits, 3, LANES)."""
    size = len(rotation)
    for mode in range(size):
        # The extra mode acts as b of a qubit in |0>.
        qubit, string = (mode - 1) // 2, splat(1.0)
        store(gamma, mode * size + mode, splat(0.0))
        if mode % 2:
            _set_pair(gamma, size, mode, mode + 1, load(bloch, 3 * qubit))
            string = splat(0.0) - load(bloch, 3 * qubit + 1)
        elif mode:
            string = load(bloch, 3 * qubit + 2)
        for other in range(qubit + 1, size // 2):
            _set_pair(gamma, size, mode, 2 * other + 1, string * load(bloch, 3 * other + 2))
            _set_pair(gamma, size, mode, 2 * other + 2, string * load(bloch, 3 * other + 1))
            string = string * load(bloch, 3 * other)
    for p in range(size):
        for q in range(max(p - band, 0), size):
            store(half, p * size + q, _banded_dot(rotation, band, p, gamma, q, size))
    for p in range(size):
        for q in range(p + 1, size):
            store(gamma, p * size + q, _banded_dot(rotation, band, q, half, p * size, 1))


@inline
def _set_pair(gamma: Array, size: int, p: int, q: int, value: Any) -> None:
    store(gamma, p * size + q, value)
    store(gamma, q * size + p, splat(0.0) - value)


@inline
def _banded_dot(rotation: Array, band: int, row: int, data: Array, start: int, stride: int) -> Any:
    total = splat(0.0)
    for column in range(max(row - band, 0), min(row + band + 1, len(rotation))):
        total = total + splat(rotation[row, column]) * load(data, start + column * stride)
    return total


@kernel
def nested_pfaffians(
    gamma: Array, size: int, modes: Array, sweeps: Array, work: Array, values: Array
) -> None:
    """Fill the slots of `values`, as `majorana.Pfaffians` lays them out."""
    for sweep in range(len(sweeps) - 1):
        slot = sweeps[sweep]
        count = 2 * (sweeps[sweep + 1] - slot)
        stride = count + 1  # odd, so that a column does not crowd into one cache set
        for p in range(count):
            row = modes[2 * slot + p] * size
            for q in range(p + 1, count):
                store(work, p * stride + q, load(gamma, row + modes[2 * slot + q]))
        for new in range(0, count, 2):
            store(values, slot + new // 2, _absorb(work, stride, new))


@inline
def _absorb(work: Array, stride: int, new: int) -> Any:
    """Rotate mode `new` into the block's form, and give the Pfaffian up to mode `new + 1`."""
    later, tail = stride - new - 2, new * stride + new + 1
    for q in range(new - 1, 0, -2):  # clear Γ[p_j, new] against Γ[p_j, q_j]
        above, row = (q - 1) * stride, q * stride
        cos, sin = _givens(load(work, above + q), load(work, above + new))
        _rotate(work, q, stride, new, stride, q, cos, sin)
        _rotate(work, row + 2 * stride + new, 2 * stride, row + q + 2, 2, (new - q) // 2, cos, sin)
        _rotate(work, row + new + 1, 1, tail, 1, later, cos, sin)
    pfaffian = splat(1.0)
    for p in range(0, new, 2):  # clear Γ[q_j, new] likewise
        row, below = p * stride, (p + 1) * stride
        cos, sin = _givens(load(work, row + p + 1), splat(0.0) - load(work, below + new))
        _rotate(work, below + new, 2 * stride, row + p + 1, 2, (new - p) // 2, cos, sin)
        _rotate(work, row + new + 1, 1, tail, 1, later, cos, sin)
        pfaffian = pfaffian * load(work, row + p + 1)
    return pfaffian * load(work, tail)


@inline
def _givens(x: Any, y: Any) -> tuple[Any, Any]:
    """The cosine and sine that turn (x, y) onto the first axis."""
    square, tiny = x * x + y * y, splat(_TINY_SQUARE)
    scale = splat(1.0) / sqrt(square)
    return (
        where_less(square, tiny, splat(1.0), x * scale),
        where_less(square, tiny, splat(0.0), y * scale),
    )


@inline
def _rotate(
    work: Array, first: int, step: int, second: int, leap: int, count: int, cos: Any, sin: Any
) -> None:
    for _ in range(count):
        x, y = load(work, first), load(work, second)
        store(work, first, cos * x + sin * y)
        store(work, second, cos * y - sin * x)
        first, second = first + step, second + leap


@kernel
def multiply_factors(values: Array, slots: Array, strings: Array, signs: Array, out: Array) -> None:
    """Each string's value from its factors, in the vector out[string]."""
    for string in range(len(signs)):
        product = splat(float(signs[string]))
        for factor in range(strings[string], strings[string + 1]):
            product = product * load(values, slots[factor])
        store(out, string, product)


@kernel
def measure_bonds(gamma: Array, work: Array, draws: Array) -> None:
    """Measure Z_0, Z_0 Z_1, Z_1 Z_2, … in one state, given by its plain matrix `gamma`.

    Here the lanes hold shots. Each of `draws` (shots / LANES, qubits, LANES), uniform in (-1, 1),
    is replaced by its qubit's Z.
    """
    qubits = draws.shape[1]
    stride = 2 * qubits + 1
    for group in range(len(draws)):
        for p in range(2 * qubits):
            for q in range(p + 1, 2 * qubits):
                store(work, p * stride + q, splat(gamma[p, q]))
        spin = splat(1.0)
        for qubit in range(qubits):
            a, b, place = 2 * qubit * stride, (2 * qubit + 1) * stride, group * qubits + qubit
            mean = load(work, a + 2 * qubit + 1)
            sign = where_less(load(draws, place), mean, splat(1.0), splat(-1.0))
            spin = spin * sign
            store(draws, place, spin)
            scale = splat(1.0) / (sign + mean)
            for p in range(2 * qubit + 2, 2 * qubits):
                from_a, from_b = load(work, a + p) * scale, load(work, b + p) * scale
                for q in range(p + 1, 2 * qubits):
                    entry = load(work, p * stride + q) + from_b * load(work, a + q)
                    store(work, p * stride + q, entry - from_a * load(work, b + q))
