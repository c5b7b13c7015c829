import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qrcaudit.core.errors import InputError
from qrcaudit.quantum.qubits import observables


def names(spec, qubits):
    return observables.names(observables.paulis(spec, qubits))


def test_orders():
    assert names("z+zz", 3) == ["Z0", "Z1", "Z2", "Z0Z1", "Z0Z2", "Z1Z2"]
    assert names("xyz", 2) == ["Z0", "Z1", "X0", "Y0", "X1", "Y1"]
    assert names("weight-2", 4)[:10] == names("z+zz", 4)
    assert names(["ZIX", "y2 z0"], 3) == ["Z0X2", "Z0Y2"]


@pytest.mark.parametrize(
    ("spec", "qubits", "count"),
    [("z", 5, 5), ("z+zz", 1, 1), ("z+zz", 100, 5050), ("weight-2", 8, 276), ("weight-9", 3, 63)],
)
def test_widths(spec, qubits, count):
    assert observables.width(spec, qubits) == count
    assert len(set(names(spec, qubits))) == count


@given(st.integers(0, 2**32), st.integers(1, 9), st.integers(1, 60))
def test_each_string_is_measured_in_its_own_letters(seed, qubits, count):
    strings = np.random.default_rng(seed).integers(0, 4, (count, qubits), dtype=np.uint8)
    bases, chosen = observables.settings(strings)
    assert ((strings == 0) | (strings == bases[chosen])).all()
    assert set(chosen) == set(range(len(bases)))
    assert bases.min() >= 1


@pytest.mark.parametrize(
    ("spec", "qubits", "most"),
    [("z+zz", 9, 1), ("xyz", 9, 3), ("weight-2", 8, 20), ("weight-3", 3, 27), (["XX", "IX"], 2, 1)],
)
def test_few_settings(spec, qubits, most):
    assert len(observables.settings(observables.paulis(spec, qubits))[0]) <= most


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("z+z", "Did you mean 'z\\+zz'"),
        ("weight-0", "no known set"),
        ("weight-30", "more than"),
        ("probabilities", "more than"),
        ([], "must be a set's name"),
        (3, "must be a set's name"),
        (["ZZ"], "2 letters for 40 qubits"),
        (["Z40"], "from 0 to 39"),
        (["Z1X1"], "different qubits"),
        (["I0"], "identity"),
        ([7], "no Pauli string"),
    ],
)
def test_bad_sets(spec, message):
    with pytest.raises(InputError, match=message):
        observables.width(spec, 40)
