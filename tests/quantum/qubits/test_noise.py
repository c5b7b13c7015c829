from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.qubits.noise import bloch_map, make_noise, with_readout

ROW = {
    "T1": 100,
    "T2": 80,
    "one_qubit_time": 40,
    "two_qubit_time": 300,
    "one_qubit_error": 0.001,
    "two_qubit_error": 0.01,
    "readout_up": 0.02,
    "readout_down": 0.1,
}


def calibrated(rows, qubits=None, couplings=None):
    return make_noise({"calibration": rows}, qubits or len(rows), couplings)


def rates(noise):
    return np.array(list(vars(noise).values()))


def test_a_number_is_depolarizing_and_a_dict_sets_each_channel():
    assert_allclose(rates(make_noise(0.1, 2)), [[0.1] * 2] + [[0, 0]] * 4)
    spec = {"dephasing": [0.1, 0.2], "damping": 0.3, "readout": {"down": [0.4, 0.5]}}
    assert_allclose(rates(make_noise(spec, 2)), [[0, 0], [0.1, 0.2], [0.3] * 2, [0, 0], [0.4, 0.5]])


@pytest.mark.filterwarnings("ignore:The calibration")
@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (1.5, "from 0 to 1.*not 1.5"),
        (float("nan"), "not nan"),
        (True, "not True"),
        ("high", "not 'high'"),
        ({"damping": [0.1, 0.2]}, "noise.damping.*3 qubits.*2 values"),
        ({"damping": [0.1, [0.2], 0.3]}, "noise.damping"),
        ({"depolarising": 0.1}, "Did you mean 'depolarizing'"),
        ({"readout": {"up": -0.1}}, "noise.readout.up"),
        ({"readout": {"p01": 0.1}}, "up, down"),
        ({"calibration": [ROW] * 3, "damping": 0.1}, "one or the other"),
        ({"calibration": "device.csv"}, "one dict for each qubit"),
        ({"calibration": [ROW] * 2}, "2 rows for 3 qubits"),
        ({"calibration": [ROW, ROW, ROW | {"T1": "long"}]}, "qubit 2.*'T1'.*positive time"),
        ({"calibration": [ROW | {"two_qubit_error": 0.9}] * 3}, "from 0 to 0.75"),
        ({"calibration": [ROW | {"t1 (us)": 90}] * 3}, "both give T1"),
        ({"calibration": [ROW | {"redout_error": 0.1}] * 3}, "Did you mean 'readout_error'"),
        ({"calibration": [{"T1": 100}] * 3}, "no gate time"),
        ({"calibration": [{"colour": 1}] * 3}, "none of the columns"),
    ],
)
def test_bad_noise_is_named(spec, message):
    with pytest.raises(InputError, match=message):
        make_noise(spec, 3)


def test_readout_error_on_a_bell_state_and_on_one_qubit():
    bell = with_readout(np.array([0.5, 0, 0, 0.5]), make_noise({"readout": 0.05}, 2))
    assert bell @ [1, -1, -1, 1] == pytest.approx(0.81)
    biased = make_noise({"readout": {"up": 0.02, "down": 0.1}}, 1)
    assert_allclose(with_readout(np.eye(2), biased) @ [1, -1], [0.96, -0.8])


def test_readout_error_keeps_the_order_of_qubits():
    random = np.random.default_rng(0)
    up, down = random.uniform(0, 0.3, (2, 6))
    exact = random.dirichlet(np.ones(64), (3, 2))
    confusion = reduce(np.kron, np.array([[1 - up, up], [down, 1 - down]]).transpose(2, 0, 1))
    noise = make_noise({"readout": {"up": up, "down": down}}, 6)
    assert_allclose(with_readout(exact, noise), exact @ confusion)


def test_relaxation_matches_aer():
    from qiskit.quantum_info import PTM
    from qiskit_aer.noise import thermal_relaxation_error

    noise = calibrated([{key: value for key, value in ROW.items() if "error" not in key}] * 3)
    expected = PTM(thermal_relaxation_error(100, 80, 0.04 + 2 * 0.3).to_quantumchannel()).data.real
    assert_allclose(np.array(bloch_map(noise))[:, 0], expected[[1, 3, 3], [1, 3, 0]])


def test_gate_errors_are_average_infidelities():
    from qiskit.quantum_info import average_gate_fidelity
    from qiskit_aer.noise import depolarizing_error

    def channel(row):
        return depolarizing_error(calibrated([row] * 2).depolarizing[0], 1).to_quantumchannel()

    one, two = channel({"one_qubit_error": 0.003}), channel({"two_qubit_error": 0.02})
    assert average_gate_fidelity(one) == pytest.approx(0.997)
    assert average_gate_fidelity(two.tensor(two)) == pytest.approx(0.98)


def test_each_coupling_costs_a_gate():
    rows = [{"two_qubit_error": 0.01}] * 4
    star = np.zeros((4, 4))
    star[0, 1:] = 0.7
    kept = 1 - calibrated(rows, couplings=star).depolarizing
    assert_allclose(kept, kept[1] ** np.array([3, 1, 1, 1]))
    assert not calibrated(rows, couplings=0 * star).in_layers


def test_other_headers_and_units_give_the_same_rates():
    assert_allclose(calibrated([{"Readout Error (%)": "2"}]).readout_down, 0.02)
    assert_allclose(rates(calibrated([{"p(1|0)": 0.1, "P(0|1)": 0.2}]))[3:, 0], [0.1, 0.2])
