"""One tester for all engines of the driven reservoir, on seeded random settings."""

from collections import Counter

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import driven_oracle as oracle

from qrcaudit import DrivenIsingReservoir, InputError
from qrcaudit.quantum.driven.engines.table import DrivenEngines
from qrcaudit.quantum.qubits.observables import width

EXACT = [name for name in DrivenEngines.engines if DrivenEngines().kind(name).exact]
STEPS = 4


def random_case(seed, n=None, **fixed):
    rng = np.random.default_rng(seed)

    def pick(*values):
        return values[rng.integers(len(values))]

    n = n or pick(1, 2, 3, 3, 4, 4)
    upper = np.triu(rng.normal(size=(n, n)) * (rng.random((n, n)) < 0.8), 1)
    s = {
        "couplings": upper + upper.T,
        "fields": rng.normal(size=n),
        "longitudinal": rng.normal(size=n) * pick(0, 1),
        "g": pick(0.0, 1.0, 0.7, -1.3),
        "time": rng.uniform(0.3, 3),
        "nodes": pick(1, 2, 3),
        "depth": pick(None, 1, 2),
        "hamiltonian": pick("zz+x", "xx+z"),
        "injection": pick("replace", "replace", "rotate"),
        "input_qubits": rng.permutation(n)[: pick(1, 1, 2, 3)].tolist(),
        "reset": rng.permutation(n)[: pick(0, 0, 1, 2)].tolist(),
        "observables": pick("z", "z+zz", "xyz", "weight-2", "probabilities", ["Y0"]),
        "noise": pick({}, {"readout": {"up": 0.03, "down": 0.08}}),
        "measurement": pick("restart", "rewind", "rewind", "online"),
        **fixed,
    }
    symmetric = seed % 5 == 4 and not fixed  # chance alone seldom gives the plainest protocol
    if symmetric:
        s |= {"hamiltonian": "zz+x", "injection": "replace", "reset": [], "longitudinal": [0] * n}
        s |= {"input_qubits": s["input_qubits"][:1], "observables": pick("z", "z+zz", "weight-2")}
    elif s["depth"] and rng.random() < 0.4 and "noise" not in fixed:
        s["noise"] |= {k: 0.2 * rng.random(n) for k in ("damping", "dephasing", "depolarizing")}
    if s["measurement"] == "rewind":
        s.setdefault("rewind", pick(1, 2, 3))
    if s["measurement"] == "online":
        s["strength"] = rng.uniform(0.3, 2)
        s["observables"] = {"probabilities": "z+zz", "weight-2": "xyz"}.get(
            str(s["observables"]), s["observables"]
        )
    if rng.random() < 0.3:
        shape = n, s["nodes"] * width(s["observables"], n)
        s["feedback"] = rng.normal(size=shape) * (rng.random((n, 1)) < 0.7) / 3
    return s, rng.uniform(-3, 3, (STEPS, 1 if symmetric else pick(1, 1, 2, 5)))


def accepting(s, x):
    for name in EXACT:
        try:
            yield DrivenIsingReservoir(**s, engine=name).fit(x)
        except InputError as error:
            assert "cannot run this reservoir" in str(error)


def in_chunks(reservoir, x, cuts):
    parts, state = [], None
    for chunk in np.split(x, cuts):
        features, state = reservoir.run(chunk, state)
        parts.append(features)
    return np.concatenate(parts)


@pytest.mark.parametrize(
    ("simulate", "seeds", "least"),
    [(oracle.dense, range(60), 8), (oracle.aer, range(100, 116), 2)],
    ids=["expm", "aer"],
)
def test_every_exact_engine_agrees_in_any_chunks(simulate, seeds, least):
    used = Counter()
    for seed in seeds:
        s, x = random_case(seed)
        expected = oracle.features(s, x, simulate)
        for reservoir in accepting(s, x):
            used[reservoir.engine_] += 1
            for found in reservoir.transform(x), in_chunks(reservoir, x, [1, 1, 3]):
                assert np.abs(found - expected).max() < 1e-10, (seed, reservoir.engine_)
    assert min(used[name] for name in EXACT) >= least, used


@pytest.mark.parametrize(("n", "injection"), [(5, "replace"), (6, "rotate"), (7, "replace")])
def test_the_kernels_of_larger_states_agree(n, injection):
    fixed = {"g": 1.0, "nodes": 1, "depth": 1, "noise": {}, "observables": "xyz", "reset": []}
    s, x = random_case(n, n, **fixed, input_qubits=[2], injection=injection, measurement="restart")
    expected = oracle.features(s, x[:3])
    reservoirs = list(accepting(s, x))
    assert len(reservoirs) >= 3
    for reservoir in reservoirs:
        assert np.abs(reservoir.transform(x[:3]) - expected).max() < 1e-10, reservoir.engine_


def test_every_engine_draws_shots_around_the_exact_values_in_any_chunks():
    used = set()
    for seed in range(200, 216):
        s, x = random_case(seed)
        for reservoir in accepting({**s, "shots": 20_000, "random_state": seed}, x):
            used.add(reservoir.engine_)
            found = reservoir.transform(x)
            spread = (1 + s.get("strength", np.inf) ** -2) / np.sqrt(20_000)
            # The oracle is fed the measured features, so that their noise does not add up.
            assert np.abs(found - oracle.features(s, x, measured=found)).max() < 5 * spread
            assert np.abs(in_chunks(reservoir, x, [1, 2]) - found).max() < 1e-12
    assert used == set(EXACT) - {"parity"}  # which gives no outcomes


@pytest.mark.parametrize("seed", range(6))
def test_a_short_rewind_is_exact_on_its_window(seed):
    s, x = random_case(seed, measurement="restart")
    surrogate = DrivenIsingReservoir(**s, engine="rewind", engine_options={"steps": 2}).fit(x)
    expected = oracle.features({**s, "rewind": 2}, x)
    assert np.abs(in_chunks(surrogate, x, [1, 2]) - expected).max() < 1e-10
    assert not surrogate._unentangled


@pytest.mark.parametrize("hamiltonian", ["zz+x", "xx+z"])
@pytest.mark.parametrize(("depth", "tolerance"), [(None, 1e-4), (2000, 2e-2)])
def test_mean_field_follows_classical_spins(hamiltonian, depth, tolerance):
    fixed = {"g": 1.0, "noise": {}, "observables": "xyz", "reset": [], "injection": "replace"}
    s, x = random_case(1, 4, **fixed, hamiltonian=hamiltonian, depth=depth, input_qubits=[1])
    s |= {"measurement": "restart", "rewind": None, "strength": None, "feedback": 0, "nodes": 1}
    along, across = np.eye(3)[[2, 0] if hamiltonian == "zz+x" else [0, 2]]

    def motion(_, flat):
        spins = flat.reshape(4, 3)
        felt = s["couplings"] @ spins @ along + s["longitudinal"]
        return 2 * np.cross(np.outer(felt, along) + np.outer(s["fields"], across), spins).ravel()

    reservoir = DrivenIsingReservoir(**s, engine="mean-field").fit(x[:, :1])
    names = [f"{letter}{qubit}" for qubit in range(4) for letter in "XYZ"]
    order = [names.index(name) for name in reservoir.get_feature_names_out()]
    spins = np.tile([0.0, 0, 1], 4)
    for angle, found in zip(x[:, 0], in_chunks(reservoir, x[:, :1], [2]), strict=True):
        spins[3:6] = np.sin(angle), 0, np.cos(angle)
        spins = solve_ivp(motion, (0, s["time"]), spins, "DOP853", rtol=1e-9, atol=1e-9).y[:, -1]
        assert np.abs(found - spins[order]).max() < tolerance
