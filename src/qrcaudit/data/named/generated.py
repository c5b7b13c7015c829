"""The field's generated tasks. Each function gives inputs and labels for so many steps."""

import numpy as np

from qrcaudit.core.fitting import Array

LORENZ_STEP, LORENZ_EXPONENT = 0.05, 0.9056
_SETTLING = 200  # steps that are dropped, so that a series has forgotten how it began

Series = tuple[Array, Array]


def narma10_response(u: Array) -> Array:
    """y_{t+1} = 0.3 y_t + 0.05 y_t Σ_{i<10} y_{t−i} + 1.5 u_{t−9} u_t + 0.1, beside each u_t.

    It is cut short where it runs away.
    """
    drive = (1.5 * np.r_[np.zeros(9), u][: len(u)] * u + 0.1).tolist()
    y = [0.0] * 10
    for push in drive:
        y.append(0.3 * y[-1] + 0.05 * y[-1] * sum(y[-10:]) + push)
        if y[-1] > 2:  # far beyond the point of no return
            y.pop()
            break
    return np.array(y[10:])


def narma10(rng: np.random.Generator, steps: int, delay: int) -> Series:
    """Where the response runs away, the 200 inputs before that are drawn again."""
    total = steps + 2 * _SETTLING  # the last steps show whether those before them were sound
    u = rng.uniform(0, 0.5, total)
    y, start = np.empty(total), 0
    while start < total:
        # The response forgets within a few hundred steps, so it is computed piece by piece.
        low, high = max(start - 5 * _SETTLING, 0), min(start + 20_000, total)
        piece = narma10_response(u[low:high])
        end = low + len(piece)
        y[start:end] = piece[start - low :]
        start = end if end == high else max(end - _SETTLING, 0)
        u[start : end + (end < high)] = rng.uniform(0, 0.5, end + (end < high) - start)
    kept = slice(_SETTLING, _SETTLING + steps)
    return u[kept, None], y[kept, None]


def narma2(rng: np.random.Generator, steps: int, delay: int) -> Series:
    """y_{t+1} = 0.4 y_t + 0.4 y_t y_{t−1} + 0.6 u_t³ + 0.1, beside each u_t."""
    u, y = rng.uniform(0, 0.2, steps + _SETTLING), [0.0, 0.0]
    for push in (0.6 * u**3 + 0.1).tolist():
        y.append(0.4 * y[-1] + 0.4 * y[-1] * y[-2] + push)
    return u[-steps:, None], np.array(y[-steps:])[:, None]


def memory(rng: np.random.Generator, steps: int, delay: int) -> Series:
    """The input of 0 to `delay` steps ago."""
    window = _windows(rng.uniform(-1, 1, steps + delay), delay)
    return window[:, :1], window


def parity(rng: np.random.Generator, steps: int, delay: int) -> Series:
    """The parity of the last `delay` + 1 bits."""
    window = _windows(rng.integers(2, size=steps + delay), delay)
    return window[:, :1].astype(float), window.sum(axis=1) % 2


def _windows(u: Array, delay: int) -> Array:
    return np.lib.stride_tricks.sliding_window_view(u, delay + 1)[:, ::-1].copy()


def mackey_glass_from(history: Array, steps: int) -> Array:
    """x′ = 0.2 x(t−17) / (1 + x(t−17)^10) − 0.1 x, at whole times after 0.

    `history` is x at 171 times from −17 to 0. Within 17 time units the delayed term is known, so
    the equation is linear, and its solution is an integral, taken by the trapezoid rule.
    """
    decay = np.exp(-0.01 * np.arange(171))
    blocks, x = [], history
    for _ in range(-(-steps // 17)):
        weighted = 0.2 * x / (1 + x**10) / decay
        x = decay * (x[-1] + np.r_[0, np.cumsum(weighted[1:] + weighted[:-1]) * 0.05])
        blocks.append(x[10::10])
    return np.concatenate(blocks)[:steps]


def mackey_glass(rng: np.random.Generator, steps: int, delay: int) -> Series:
    history = np.interp(np.arange(171), np.linspace(0, 170, 6), rng.uniform(0.5, 1.3, 6))
    x = mackey_glass_from(history, steps + 5 * _SETTLING)[-steps:, None]
    return x, x


def lorenz_from(point: Array, steps: int) -> Array:
    """σ = 10, ρ = 28 and β = 8/3, by five steps of Runge and Kutta for each sample."""
    h, path = LORENZ_STEP / 5, []

    def slope(x: float, y: float, z: float) -> tuple[float, float, float]:
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    x, y, z = map(float, point)
    for _ in range(steps):
        for _ in range(5):
            a = slope(x, y, z)
            b = slope(x + h / 2 * a[0], y + h / 2 * a[1], z + h / 2 * a[2])
            c = slope(x + h / 2 * b[0], y + h / 2 * b[1], z + h / 2 * b[2])
            d = slope(x + h * c[0], y + h * c[1], z + h * c[2])
            x += h / 6 * (a[0] + 2 * (b[0] + c[0]) + d[0])
            y += h / 6 * (a[1] + 2 * (b[1] + c[1]) + d[1])
            z += h / 6 * (a[2] + 2 * (b[2] + c[2]) + d[2])
        path.append((x, y, z))
    return np.array(path)


def lorenz(rng: np.random.Generator, steps: int, delay: int) -> Series:
    x = lorenz_from(rng.normal((0, 0, 25), 5), steps + 2 * _SETTLING)[-steps:]
    return x, x
