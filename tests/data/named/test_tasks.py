"""The generated tasks against their equations, and the recorded ones against their files."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from qrcaudit.core.errors import InputError
from qrcaudit.data.named import generated
from qrcaudit.data.named.tasks import TASKS, load_task


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize(("u", "settled"), [(0.0, 0.161484), (0.25, 0.379844)])
def test_narma10_settles_where_it_should(u, settled):
    assert generated.narma10_response(np.full(2000, u))[-1] == pytest.approx(settled, abs=1e-6)


def test_a_long_narma10_obeys_its_equation_at_every_step_and_stays_bounded():
    u, y = (each[:, 0] for each in generated.narma10(rng(), 400_000, 0))  # it runs away twice or so
    past = np.convolve(y, np.ones(10), "valid")[:-1]
    expected = 0.3 * y[9:-1] + 0.05 * y[9:-1] * past + 1.5 * u[1:-9] * u[10:] + 0.1
    np.testing.assert_allclose(y[10:], expected, atol=1e-9)
    assert y.max() < 2
    assert 0 <= u.min() < u.max() <= 0.5


def test_narma2_obeys_its_equation():
    u, y = (each[:, 0] for each in generated.narma2(rng(), 300, 0))
    expected = 0.4 * y[1:-1] + 0.4 * y[1:-1] * y[:-2] + 0.6 * u[2:] ** 3 + 0.1
    np.testing.assert_allclose(y[2:], expected)


def test_memory_and_parity_look_back_as_far_as_the_delay():
    u, y = generated.memory(rng(), 50, 7)
    assert y.shape == (50, 8)
    np.testing.assert_array_equal(y[7:, 7], u[:-7, 0])
    bits, parity = generated.parity(rng(), 50, 2)
    np.testing.assert_array_equal(parity[2:], np.convolve(bits[:, 0], np.ones(3), "valid") % 2)


def test_mackey_glass_follows_an_independent_integration():
    def slope(t, x, earlier):
        old = earlier(t - 17)
        return 0.2 * old / (1 + old**10) - 0.1 * x

    earlier, now, expected = (lambda t: 1.2), [1.2], []
    for start in range(0, 85, 17):
        span = (start, start + 17)
        piece = solve_ivp(
            slope, span, now, args=(earlier,), dense_output=True, rtol=1e-9, atol=1e-12
        )
        earlier, now = piece.sol, piece.y[:, -1]
        expected += piece.sol(start + 1 + np.arange(17))[0].tolist()
    np.testing.assert_allclose(
        generated.mackey_glass_from(np.full(171, 1.2), 85), expected, atol=1e-3
    )
    assert generated.mackey_glass(rng(), 1000, 0)[0].std() > 0.2  # not the fixed point


def test_lorenz_follows_scipy():
    def slope(t, p):
        return [10 * (p[1] - p[0]), p[0] * (28 - p[2]) - p[1], p[0] * p[1] - 8 / 3 * p[2]]

    times = generated.LORENZ_STEP * np.arange(1, 41)
    expected = solve_ivp(slope, (0, 2), [1, 2, 20], t_eval=times, rtol=1e-11, atol=1e-11).y.T
    np.testing.assert_allclose(generated.lorenz_from(np.array([1, 2, 20]), 40), expected, atol=2e-3)


@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if task.generated])
def test_a_generated_task_draws_another_series_of_the_same_shape(name):
    dataset = load_task(name, 300)
    again, other = (dataset.timeline.redraw(rng(seed)) for seed in (1, 2))
    assert again.digest == dataset.timeline.redraw(rng(1)).digest != other.digest
    assert other.labels.shape == dataset.labels.shape


@pytest.mark.parametrize(
    ("name", "rows", "first"), [("santa-fe", 10093, 86), ("sunspots", 3126, 58)]
)
def test_a_recorded_series_is_found(name, rows, first, shared, monkeypatch):
    monkeypatch.setenv("QRCAUDIT_DATA", str(shared / "data"))
    dataset = load_task(name, 0)
    assert (dataset.rows, dataset.labels[0, 0]) == (rows, first)


def test_a_missing_or_damaged_recording_names_the_fix(tmp_path, monkeypatch):
    monkeypatch.setenv("QRCAUDIT_DATA", str(tmp_path))
    monkeypatch.setenv("QRCAUDIT_CACHE", str(tmp_path / "cache"))
    with pytest.raises(InputError, match="is not in QRCAUDIT_DATA"):
        load_task("santa-fe", 0)
    np.save(tmp_path / "santafe_laser.npy", np.arange(10093))
    with pytest.raises(InputError, match="fail the SHA-256 check"):
        load_task("santa-fe", 0)
