"""The task that looks inside a chosen reservoir, and returns tidy tables. It sees no test row."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from qrcaudit.core.fitting import Array, Fold, Settings
from qrcaudit.core.plan import Task
from qrcaudit.quantum.qubits import diagnostics, observables
from qrcaudit.readout.search import fit_model
from qrcaudit.targets.metrics import score

TRAIN_ROWS, VALIDATION_ROWS, KERNEL_ROWS, ENTROPY_ROWS = 1000, 500, 200, 48
TIMES = (0.0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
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
        classes=fold.classes,
    )

    def accuracy(changes: Settings) -> float:
        budget = replace(task.budget, trials=1, metric="accuracy")
        fit = fit_model(
            small, lambda _: build({**chosen, **changes}), {}, budget, task.model.readout, 0
        )
        return fit.trials[0].score

    reservoir = build(chosen).fit(small.x_train)
    states = reservoir._states(small.x_train), reservoir._states(x_validation)
    return {
        "entropy": _entropy(reservoir, x_validation[:ENTROPY_ROWS], accuracy),
        "capacity": _capacity(reservoir, build, chosen, small),
        "geometry": _geometry(reservoir, x_validation[:KERNEL_ROWS], states[1][:KERNEL_ROWS]),
        "ceiling": [{"reservoir": accuracy({}), **_ceiling(small, *states)}],
    }


def _entropy(reservoir: Any, x: Array, accuracy: Callable[[Settings], float]) -> list[Settings]:
    """The noiseless state's entanglement, beside the accuracy of features from that one time."""
    params = reservoir.get_params()
    sweep: list[tuple[float, Settings]]
    if "times" in params:
        sweep = [(float(time), {"times": [time]}) for time in np.atleast_1d(params["times"])]
    elif "time" in params:
        sweep = [(time, {"time": time}) for time in TIMES]
    else:
        entropy = diagnostics.half_chain_entropy(reservoir._states(x)).mean()
        return [{"time": None, "entropy": float(entropy), "accuracy": accuracy({})}]
    return [
        {
            "time": time,
            "entropy": float(diagnostics.half_chain_entropy(reservoir._states(x, time)).mean()),
            "accuracy": accuracy(change),
        }
        for time, change in sweep
    ]


def _capacity(
    reservoir: Any, build: Callable[[Settings], Any], chosen: Settings, fold: Fold
) -> list[Settings]:
    """How many independent functions of the input the Z and ZZ features resolve."""
    qubits, x = reservoir.qubits_, fold.x_validation
    if qubits <= _MOST_DENSE_QUBITS:
        plain = {"observables": "probabilities", "shots": None, "engine_options": None}
        params = {name: value for name, value in plain.items() if name in reservoir.get_params()}
        twin = build(chosen).set_params(**params)
        if "engine" in reservoir.get_params():
            twin.set_params(engine="auto")
        probabilities = twin.fit(fold.x_train).transform(x)[:, -(2**qubits) :]
    else:
        probabilities = np.abs(reservoir._states(x)) ** 2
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
    targets = np.eye(fold.classes)[fold.y_train]
    values, vectors = np.linalg.eigh(diagnostics.fidelity_kernel(train, train))
    reach, projected = diagnostics.fidelity_kernel(validation, train) @ vectors, vectors.T @ targets

    def accuracy(strength: float) -> float:
        predictions = (reach / (values + strength) @ projected).argmax(axis=1)
        return score("accuracy", fold.y_validation, predictions, fold.classes)

    strength = max(np.logspace(1, -6, 8), key=accuracy)
    local = None
    if train.shape[1] <= 2**_MOST_DENSE_QUBITS:
        operators = diagnostics.optimal_observables(train, targets, strength)
        local = float(diagnostics.pauli_weight_shares(operators)[:, :3].sum(axis=1).mean())
    return {"optimal_observables": accuracy(strength), "share_within_weight_2": local}
