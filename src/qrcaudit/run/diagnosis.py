"""The task that looks inside a chosen reservoir, and returns tidy tables. It sees no test row."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone

from qrcaudit.core.fitting import Array, Fold, Settings
from qrcaudit.core.plan import Task
from qrcaudit.quantum.families import FAMILIES
from qrcaudit.quantum.family import Family
from qrcaudit.quantum.qubits import diagnostics, observables
from qrcaudit.readout.search import fit_model
from qrcaudit.targets.metrics import METRICS

TRAIN_ROWS, VALIDATION_ROWS, KERNEL_ROWS, ENTROPY_ROWS = 1000, 500, 200, 48
SHOTS = (16, 64, 256, 1024, 4096, 16384)
_KERNEL_PENALTY = 0.01
_MOST_DENSE_QUBITS = 8  # for noisy distributions and for operators written out in full


def diagnose(
    fold: Fold, build: Callable[[Settings], Any], chosen: Settings, task: Task
) -> Settings:
    x_validation = fold.x_validation[:VALIDATION_ROWS]
    small = Fold(
        fold.x_train[:TRAIN_ROWS],
        fold.y_train[:TRAIN_ROWS],
        x_validation,
        fold.y_validation[:VALIDATION_ROWS],
        x_test=x_validation[:1],
        target=fold.target,
    )

    metric = fold.target.metrics[0]

    def accuracy(changes: Settings) -> float:
        budget = replace(task.budget, trials=1, metric=metric)
        fit = fit_model(
            small, lambda _: build({**chosen, **changes}), {}, budget, task.model.readout, 0
        )
        return METRICS[metric].reported(fit.trials[0].score)

    family, reservoir = FAMILIES[task.model.path], build(chosen).fit(small.x_train)
    states = family.states(reservoir, small.x_train), family.states(reservoir, x_validation)
    return {
        "entropy": _entropy(family, reservoir, x_validation[:ENTROPY_ROWS], accuracy),
        "capacity": _capacity(reservoir, small, states[1]),
        "geometry": _geometry(reservoir, x_validation[:KERNEL_ROWS], states[1][:KERNEL_ROWS]),
        "ceiling": [{"reservoir": accuracy({}), **_ceiling(small, *states)}],
    }


def _entropy(
    family: Family, reservoir: Any, x: Array, accuracy: Callable[[Settings], float]
) -> list[Settings]:
    """The noiseless state's entanglement, beside the accuracy of features from that one time."""
    rows = []
    for time, change in family.time_sweep(reservoir):
        entropy = diagnostics.half_chain_entropy(family.states(reservoir, x, time)).mean()
        rows.append({"time": time, "entropy": float(entropy), "accuracy": accuracy(change)})
    return rows


def _capacity(reservoir: Any, fold: Fold, states: Array) -> list[Settings]:
    """How many independent functions of the input the Z and ZZ features resolve."""
    qubits, probabilities = reservoir.qubits_, np.abs(states) ** 2
    if qubits <= _MOST_DENSE_QUBITS:
        plain = {
            "observables": "probabilities",
            "shots": None,
            "engine": "auto",
            "engine_options": None,
        }
        params = {name: value for name, value in plain.items() if name in reservoir.get_params()}
        twin = clone(reservoir).set_params(**params).fit(fold.x_train)
        probabilities = twin.transform(fold.x_validation)[:, -(2**qubits) :]
    masks = observables.masks(observables.paulis("z+zz", qubits))
    *finite, limit = diagnostics.eigentask_capacity(probabilities, masks, [*SHOTS, None])
    return [
        {"shots": shots, "capacity": float(capacity), "limit": float(limit)}
        for shots, capacity in zip(SHOTS, finite, strict=True)
    ]


def _geometry(reservoir: Any, x: Array, states: Array) -> list[Settings]:
    """The geometric difference from the nearest of a few full-rank classical kernels."""
    features = reservoir.transform(x)
    spread = features.std(axis=0)
    features = (features - features.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)
    distances = cdist(x, x, "sqeuclidean")
    distances /= distances.mean() or 1.0
    classical = {f"RBF, gamma {gamma:g}": np.exp(-gamma * distances) for gamma in (0.5, 2, 8)}
    quantum = {
        "measured features": features @ features.T + 1,
        "state fidelity": diagnostics.fidelity_kernel(states, states),
    }
    rows = []
    for name, kernel in quantum.items():
        differences = {
            rival: diagnostics.geometric_difference(kernel, other, _KERNEL_PENALTY)
            for rival, other in classical.items()
        }
        nearest = min(differences, key=differences.__getitem__)
        rows.append(
            {
                "kernel": name,
                "nearest": nearest,
                "difference": differences[nearest],
                "root_rows": len(x) ** 0.5,
            }
        )
    return rows


def _ceiling(fold: Fold, train: Array, validation: Array) -> Settings:
    """Kernel ridge on the noiseless states: the readout that may measure any observable."""
    targets = fold.target.columns(fold.y_train)
    values, vectors = np.linalg.eigh(diagnostics.fidelity_kernel(train, train))
    reach, projected = diagnostics.fidelity_kernel(validation, train) @ vectors, vectors.T @ targets

    metric = fold.target.metrics[0]

    def merit(strength: float) -> float:
        scores = reach / (values + strength) @ projected
        return fold.target.merits(metric, fold.y_validation, scores[:, None])[0]

    strength = max(
        np.logspace(1, -10, 12) if fold.target.precise else np.logspace(1, -6, 8), key=merit
    )
    local = None
    if train.shape[1] <= 2**_MOST_DENSE_QUBITS:
        operators = diagnostics.optimal_observables(train, targets, strength)
        local = float(diagnostics.pauli_weight_shares(operators)[:, :3].sum(axis=1).mean())
    return {
        "optimal_observables": METRICS[metric].reported(merit(strength)),
        "share_within_weight_2": local,
    }
