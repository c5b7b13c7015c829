"""The benchmark's peers compute what the reservoir does."""

import numpy as np
import pytest
from peers import static_fermions, static_numpy
from peers.static import Chain, draw

from qrcaudit import IsingReservoir


@pytest.mark.parametrize("qubits", [2, 5])
@pytest.mark.parametrize(
    ("peer", "noise"), [(static_numpy, 0), (static_numpy, 0.05), (static_fermions, 0)]
)
def test_exact_peers_agree(peer, noise, qubits):
    J, h, angles = draw(qubits, 7)
    expected = IsingReservoir(J, h, noise=noise).fit_transform(angles)
    np.testing.assert_allclose(
        peer.features(Chain(J, h, noise=noise), angles), expected, atol=1e-12
    )


@pytest.mark.parametrize("noise", [0, 0.05])
def test_many_shots_approach_the_exact_features(noise):
    J, h, angles = draw(5, 7)
    sampled = static_numpy.features(Chain(J, h, noise=noise, shots=10**12), angles)
    expected = IsingReservoir(J, h, noise=noise).fit_transform(angles)
    np.testing.assert_allclose(sampled, expected, atol=1e-5)
