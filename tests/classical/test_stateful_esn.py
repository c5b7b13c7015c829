import numpy as np
import pytest

from qrcaudit.classical.stateful_esn import StatefulEchoStateNetwork
from qrcaudit.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).normal(3, 2, (60, 5))
U = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())


def network(width, leak=0.7):
    return StatefulEchoStateNetwork(width, 0.95, 0.8, leak, 1).fit(X)


@pytest.mark.parametrize(("width", "leak"), [(1, 0.7), (50, 0.7), (23, 1.3), (129, 1), (203, 0.4)])
def test_it_follows_the_equation_with_an_orthogonal_matrix(width, leak):
    model, state, expected, share = network(width, leak), np.zeros(width), [], min(leak, 1)
    matrix = model.recurrent_matrix()
    np.testing.assert_allclose(matrix.T @ matrix, 0.95**2 * np.eye(width), atol=1e-13)
    for u in U:
        field = matrix @ state + u @ model.weights_ + model.biases_
        expected.append(state := (1 - share) * state + share * np.tanh(field))
    np.testing.assert_allclose(model.transform(X), expected, rtol=0, atol=1e-13)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("width", [50, 150])
def test_it_agrees_with_reservoirpy(width):
    nodes, model = pytest.importorskip("reservoirpy.nodes"), network(width)
    peer = nodes.Reservoir(
        W=model.recurrent_matrix(), Win=model.weights_.T, bias=model.biases_, lr=0.7
    )
    np.testing.assert_allclose(model.transform(X), peer.run(U), rtol=0, atol=1e-13)


def test_its_tanh_has_double_accuracy_at_every_size():
    sizes = np.r_[0, np.geomspace(1e-300, 1e300, 999), np.linspace(0, 25, 20_000), np.inf]
    fields = np.r_[sizes, -sizes, np.nan]
    model = network(len(fields))
    model.biases_, model.weights_[:] = fields, 0
    expected = np.tanh(fields.astype(np.longdouble)).astype(float)
    model.leak = 1
    np.testing.assert_allclose(model.transform(X[:1])[0], expected, rtol=7e-16, atol=0)


@pytest.mark.parametrize("width", [20, 150])
@pytest.mark.parametrize("chunk", [1, 7, 60])
def test_chunks_give_the_same_features(width, chunk):
    model, state, parts = network(width), None, []
    for start in range(0, len(X), chunk):
        features, state = model.run(X[start : start + chunk], state)
        parts.append(features)
    np.testing.assert_array_equal(np.concatenate(parts), model.transform(X))


def test_a_run_is_pure_and_remembers():
    model, x = network(20), X.copy()
    features, state = model.run(x[:30], None)
    kept = state.copy()
    features[:] = 0
    first, second = model.run(x[30:], state)[0], model.run(x[30:], state)[0]
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(state, kept)
    np.testing.assert_array_equal(x, X)
    np.testing.assert_array_equal(model.run(x[:0], state)[1], kept)
    assert np.abs(first[0] - model.run(x[30:], None)[0][0]).max() > 0.01


def test_wrong_shapes_and_settings_are_refused():
    with pytest.raises(InputError, match=r"give \(steps, 5\)"):
        network(20).run(X[:, :1], None)
    with pytest.raises(InputError, match=r"and \(20,\)"):
        network(20).run(X, np.zeros(3))
    with pytest.raises(InputError, match="leak"):
        network(20, leak=0)
