"""Studies and reservoirs whose task keys, engines and numbers are pinned in `fixtures/pins.json`.

The inputs are multiples of 1/16 and the training sets hold 64 rows, so scaling rounds alike on
every processor. That matters because shots are seeded by the bits of a row.
"""

import json

import numpy as np
from support.experiments import write_table

from qrcaudit import IsingReservoir, RydbergReservoir

ROWS = 200
CIRCUIT = """OPENQASM 3.0;
include "stdgates.inc";
input float[64] a0;
input float[64] a1;
input float[64] a2;
qubit[3] q;
ry(a0) q[0];
ry(a1) q[1];
ry(a2) q[2];
cx q[0], q[1];
rx(0.7) q;
cz q[1], q[2];
ry(0.5 * a0) q[2];
"""
_TABLE = {"path": "table.csv", "label": "label", "inputs": "x*", "train": 64, "validation": 40}
_QUANTUM_RIVALS = ("linear", "non-entangling", "encoding-only", "surrogates")


def _study(quantum, baselines=("linear",), data=None, **budget):
    return {
        "replicates": 2,
        "data": {**_TABLE, **(data or {})},
        "budget": {"trials": 2, **budget},
        "quantum": {"diagnostics": False, **quantum},
        "baselines": {name: {} for name in baselines},
    }


def _named(quantum, **data):
    sizes = {"train": 100, "validation": 50, "test": 100}
    return {**_study(quantum), "data": {"datasets": ["digits"], **sizes, **data}}


_NOISY = [{}, {"shots": 128}, {"noise": 0.02}, {"noise": 0.02, "shots": 128}]
STUDIES = {
    "ising": _study({"params": {"depth": 2}, "diagnostics": True}, ["standard"]),
    "ising-noise-shots": _study({"grid": _NOISY[1:]}, [*_QUANTUM_RIVALS[:3], "stochastic-rc"]),
    "ising-times": _study({"params": {"time": [0.5, 1.0], "depth": "exact"}}, _QUANTUM_RIVALS[:3]),
    "ising-measurements": _study(
        {"params": {"measurements": 4}, "grid": {"selection": ["random", "aligned"]}},
        ["random-features"],
    ),
    "rydberg": _study({"model": "rydberg", "grid": _NOISY[:2]}, ["non-entangling", "surrogates"]),
    "circuit": _study({"model": "circuit.qasm", "grid": _NOISY}, _QUANTUM_RIVALS[:3]),
    "counts": _study(
        {"counts": "counts.json", "bit_order": "qiskit", "grid": {"shots": [16, "all"]}}
    ),
    "features": _study({"model": "features"}, ["standard"], {"features": "q*"}),
    "pca": _named({}, components=[3, 4]),
    "pca-peak": _named({}, components=3, scaling="peak", pca_rows="pool", train_fraction=0.5),
    "softmax": _study({}, ["linear", "elm"], readout="softmax", metric="log-loss"),
    "groups": _study({}, data={"group": "subject"}),
    "shift": _study({}, data={"shift_path": "shifted.csv"}),
}
RESERVOIRS = {
    "ising": IsingReservoir(),
    "ising-ring-exact": IsingReservoir("ring", depth=None, time=[0.4, 0.9], observables="xyz"),
    "ising-product": IsingReservoir(g=0, noise=0.05),
    "ising-long-chain": IsingReservoir(qubits=24, observables="z"),
    "ising-noisy-chain": IsingReservoir(qubits=14, depth=2, noise=0.02, observables="z"),
    "ising-noisy-dense": IsingReservoir("all-to-all", noise={"damping": 0.1, "readout": 0.02}),
    "ising-reupload": IsingReservoir(encoding="reupload", noise=0.02, input_scale=0.5),
    "ising-shots": IsingReservoir(shots=64, observables="xyz"),
    "ising-trajectories": IsingReservoir(noise=0.02, shots=32, engine="trajectories"),
    "ising-probabilities": IsingReservoir(observables="probabilities", encoding="projection"),
    "ising-free-fermion": IsingReservoir(qubits=24, depth=None, observables="z"),
    "ising-diagonalization": IsingReservoir("ring", depth=None, time=500.0),
    "ising-density-matrix": IsingReservoir(noise=0.02, engine="density-matrix"),
    "ising-mps": IsingReservoir(engine="mps", engine_options={"bond": 2}),
    "ising-pauli": IsingReservoir(engine="pauli-propagation", engine_options={"weight": 2}),
    "ising-mean-field": IsingReservoir(engine="mean-field"),
    "rydberg": RydbergReservoir(),
    "rydberg-close": RydbergReservoir(spacing=1.0),
    "rydberg-free": RydbergReservoir(g=0, offset=2.0),
    "rydberg-shots": RydbergReservoir(shots=64, noise={"readout": 0.02}),
    "rydberg-mean-field": RydbergReservoir(engine="mean-field"),
    "rydberg-clusters": RydbergReservoir(engine="clusters", engine_options={"size": 2}),
}


def write_inputs(folder):
    rng = np.random.RandomState(0)  # the legacy generator's stream never changes
    for name in ("table.csv", "shifted.csv"):
        x = rng.randint(-32, 33, (ROWS, 3)) / 16
        labels = (x[:, 0] * x[:, 1] > 0).astype(int) + (x[:, 2] > 1)
        q = np.column_stack([x[:, 0] * x[:, 1], x[:, 2] ** 2, x[:, 2], rng.randint(9, size=ROWS)])
        subjects = np.arange(ROWS) // 4
        write_table(folder / name, x=x, q=q, subject=subjects, label=labels)
    tallies = rng.randint(5, 30, (ROWS, 4)).tolist()
    counts = [dict(zip(("00", "01", "10", "11"), row, strict=True)) for row in tallies]
    (folder / "counts.json").write_text(json.dumps(counts))
    (folder / "circuit.qasm").write_text(CIRCUIT)


def of_study(audit):
    """By "data set | cell | model": its task keys, what it was, its engine and its numbers."""
    found = {}
    for cell in audit.plan.cells:
        for arm in cell.arms:
            place = (cell.dataset, cell.label, arm.name)
            (tuning,) = (t for t in audit.tunings if (t.dataset, t.cell, t.model) == place)
            scores = (s for s in audit.scores if (s.dataset, s.cell, s.model) == place)
            model = arm.model
            found[" | ".join(place)] = {
                "keys": list(arm.keys),
                "model": {
                    **{name: getattr(model, name) for name in ("path", "params", "tune", "source")},
                    "readout": vars(model.readout),
                },
                "engine": tuning.engine,
                "scores": {score.metric: score.mean for score in scores},
            }
    return found


def of_reservoir(reservoir):
    x = np.random.RandomState(1).randint(-32, 33, (5, 4)) / 16
    features = reservoir.set_params(random_state=3).fit_transform(x)
    return {
        "engine": reservoir.engine_,
        "simulable": bool(reservoir.simulable_),
        "cost": [reservoir.cost_.operations, reservoir.cost_.shots, reservoir.cost_.gates],
        "rows": (features @ np.cos(np.arange(features.shape[1]))).tolist(),
    }
