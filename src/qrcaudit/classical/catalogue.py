"""The standard baselines as data: where each lives, its claim, its search space and a trial's cost.

Estimates take (training rows, other rows, inputs, width) and cover one trial's fit and its
transform or prediction on one core, without the readout.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from qrcaudit.core.fitting import TREATMENT, Settings, Space
from qrcaudit.data.columns import (
    AS_CATEGORIES,
    BY_RANK,
    SAME_WIDTH,
    STANDARDIZED,
    TREATMENTS,
    UNTOUCHED,
    WHITENED,
    starts,
)

CostModel = Callable[[int, int, int, int], float]
USUAL_LAGS = (4, 64)


@dataclass(frozen=True)
class Baseline:
    path: str  # "module:Class"
    claim: str
    takes: tuple[str, ...]  # the settings that it copies from the candidate, where that has them
    space: Space
    seconds: CostModel
    memory: CostModel  # bytes
    classifier: bool = False  # it needs no readout
    starts: tuple[Settings, ...] = starts(*TREATMENTS)
    most_width: float = math.inf  # of a candidate that it is run against
    copies: str | None = None  # the baseline whose model it is, under another claim
    standard: bool = True  # it runs unless the study lists its baselines
    params: Callable[[int], Settings] = lambda width: {}  # by the reservoir's width
    lags: tuple[int, int] | None = USUAL_LAGS  # of its window on a series; None if it needs none

    @property
    def takes_width(self) -> bool:
        return "width" in self.takes


def _layer_seconds(train: int, other: int, inputs: int, width: int) -> float:
    return 4e-4 + (train + other) * (5e-9 * inputs + width * (2.5e-9 + 4e-11 * inputs))


def _fourier_seconds(train: int, other: int, inputs: int, width: int) -> float:
    return _layer_seconds(train, other, inputs, width) + 1.3e-8 * (train + other) * width


def _esn_seconds(train: int, other: int, inputs: int, width: int) -> float:
    steps = (train + other) * width * (1e-8 + 8e-11 * width)
    return _layer_seconds(train, other, inputs, width) + steps + 1e-10 * width**3


def _feedback_seconds(train: int, other: int, inputs: int, width: int) -> float:
    iterations, batch = min(32, max(3, 4096 // width)), min(train, max(1024, 4 * width))
    step = 2e-4 + batch * width * (7e-9 + 1.2e-10 * width) + 2e-7 * min(inputs, width) ** 2
    return _esn_seconds(train, other, inputs, width) + iterations * step


def _stochastic_seconds(train: int, other: int, inputs: int, width: int) -> float:
    return _layer_seconds(train, other, inputs, width) + 3.3e-8 * (train + other) * width


def _svm_seconds(train: int, other: int, inputs: int, width: int) -> float:
    return 2e-3 + 5e-6 * train + train * (train + other) * (5e-9 + 1.5e-10 * min(inputs, 64))


def _mlp_seconds(train: int, other: int, inputs: int, width: int) -> float:
    return 0.025 + train * (2.5e-5 + 5e-7 * inputs)


def _trees_seconds(train: int, other: int, inputs: int, width: int) -> float:
    return 0.03 + train * (1e-5 + 2e-6 * inputs) + 6e-6 * other


def _trig_values(train: int, inputs: int, width: int) -> float:
    """The size of the pool of terms that it chooses from, on the rows that it looks at."""
    paired = min(inputs, 64, max(24, (2 * width) ** 0.5))
    terms = 1.3 * min(inputs, 10) ** 3 + 2 * paired**2 + 6 * min(inputs, 512)
    return min(train, 2048) * max(width, terms)


def _trig_seconds(train: int, other: int, inputs: int, width: int) -> float:
    each = (1.5e-8 + 3e-10 * min(width, 160)) * (1 + min(inputs, 512) / 400)
    return 8e-3 + 1e-8 * (train + other) * width + each * _trig_values(train, inputs, width)


def _trig_memory(train: int, other: int, inputs: int, width: int) -> float:
    return _map_memory(train, other, inputs, width) + 10 * _trig_values(train, inputs, width)


def _kernel_seconds(train: int, other: int, inputs: int, width: int) -> float:
    landmarks = train if train <= 4096 else 2048
    entries = (train + other) * landmarks * (2e-9 + 3e-10 * inputs)
    return 3e-3 + entries + (6e-12 if landmarks == train else 1.8e-11) * train * landmarks**2


def _map_memory(train: int, other: int, inputs: int, width: int) -> float:
    return 8.0 * (train + other) * (3 * inputs + width) + 16.0 * inputs * width + 3e7


def _esn_memory(train: int, other: int, inputs: int, width: int) -> float:
    return _map_memory(train, other, inputs, width) + 40.0 * width**2


def _feedback_memory(train: int, other: int, inputs: int, width: int) -> float:
    batch = min(train, max(1024, 4 * width))
    return _esn_memory(train, other, inputs, width) + 56.0 * batch * width


def _svm_memory(train: int, other: int, inputs: int, width: int) -> float:
    return _map_memory(train, other, inputs, 0) + 8.0 * min(train, 5000) ** 2


def _mlp_memory(train: int, other: int, inputs: int, width: int) -> float:
    return _map_memory(train, other, inputs, 200)


def _kernel_memory(train: int, other: int, inputs: int, width: int) -> float:
    return _map_memory(train, other, 4 * inputs, 0) + 10.0 * min(train, 4096) ** 2


def _feature_map(
    path: str, space: Space, seconds: CostModel, memory: CostModel, *takes: str
) -> Baseline:
    return Baseline(
        f"qrcaudit.classical.{path}", "matched", ("width", *takes), space, seconds, memory
    )


def _classifier(
    path: str, space: Space, seconds: CostModel, memory: CostModel, *takes: str
) -> Baseline:
    return Baseline(f"qrcaudit.{path}", "practical", takes, space, seconds, memory, classifier=True)


BASELINES: dict[str, Baseline] = {
    "linear": Baseline(
        path="qrcaudit.classical.linear:Linear",
        claim="linear",
        takes=(),
        space={},
        seconds=lambda train, other, inputs, width: 3e-4 + 2e-9 * (train + other) * inputs,
        memory=lambda train, other, inputs, width: 16.0 * (train + other) * inputs,
        starts=starts(STANDARDIZED, BY_RANK, AS_CATEGORIES),  # its readout undoes the others
        lags=(2, 96),
    ),
    "esn": _feature_map(
        "esn:EchoStateNetwork",
        {"input_scale": {"log": [0.01, 4.0]}, "spectral_radius": {"linear": [0.1, 1.1]}},
        _esn_seconds,
        _esn_memory,
    ),
    "feedback-esn": _feature_map(
        "feedback_esn:FeedbackEchoStateNetwork",
        {"input_scale": {"log": [0.04, 3.0]}, "spectral_radius": {"linear": [0.0, 0.7]}},
        _feedback_seconds,
        _feedback_memory,
    ),
    "stochastic-rc": _feature_map(
        "stochastic:StochasticReservoir",
        {"input_scale": {"log": [0.01, 4.0]}, "coupling": {"linear": [0.4, 1.6]}},
        _stochastic_seconds,
        _map_memory,
        "shots",
    ),
    "random-features": _feature_map(
        "random_features:RandomFourierFeatures",
        {"input_scale": {"log": [0.01, 8.0]}},
        _fourier_seconds,
        _map_memory,
    ),
    "elm": _feature_map(
        "elm:ExtremeLearningMachine",
        {"input_scale": {"log": [0.01, 4.0]}, "bias": {"log": [0.35, 1.5]}},
        _layer_seconds,
        _map_memory,
    ),
    "trig-products": replace(
        _feature_map(
            "trig_products:TrigProducts",
            {"input_scale": {"log": [0.15, 3.0]}},
            _trig_seconds,
            _trig_memory,
        ),
        starts=(*starts(*TREATMENTS), {TREATMENT: UNTOUCHED, "input_scale": None}),
    ),
    "rbf-svm": _classifier(
        "classical.svm:RbfSvm",
        {"C": {"log": [1.0, 100.0]}, "gamma": {"log": [0.15, 8.0]}},
        _svm_seconds,
        _svm_memory,
    ),
    "mlp": _classifier(
        "classical.mlp:Mlp",
        {"alpha": {"log": [0.02, 20.0]}, "learning_rate": {"log": [0.02, 0.1]}},
        _mlp_seconds,
        _mlp_memory,
    ),
    "boosted-trees": replace(
        _classifier(
            "classical.trees:BoostedTrees",
            {"depth": {"int": [2, 6]}, "learning_rate": {"log": [0.08, 0.7]}},
            _trees_seconds,
            _mlp_memory,
        ),
        starts=starts(STANDARDIZED, WHITENED, AS_CATEGORIES),  # they see only a column's order
    ),
    "quantum-kernel": replace(
        _classifier(
            "quantum.kernel:QuantumKernel",
            {"input_scale": {"log": [0.8, 4.5]}, "strength": {"log": [2e-3, 1.0]}},
            _kernel_seconds,
            _kernel_memory,
            "qubits",
            "encoding",
        ),
        starts=starts(*SAME_WIDTH),
    ),
}


def _kernel_ridge_seconds(train: int, other: int, inputs: int, width: int) -> float:
    rank = min(train, 1200, max(512, (4e9 / train) ** 0.5))
    kernel = (train + other) * rank * (2e-8 + 2e-10 * inputs)
    return 5e-11 * train * rank**2 + 1e-10 * rank**3 + kernel


def _for_values(name: str, path: str, space: Space, **changes: Any) -> Baseline:
    return replace(BASELINES[name], path=f"qrcaudit.{path}", space=space, **changes)


_KERNEL_RIDGE = _classifier(
    "classical.kernel_ridge:KernelRidge",
    {"gamma": {"log": [0.03, 3.0]}},
    _kernel_ridge_seconds,
    lambda train, other, inputs, width: _map_memory(train, other, inputs, 1200),
)
FOR_CLASSES = BASELINES | {"kernel-ridge": replace(_KERNEL_RIDGE, standard=False)}
FOR_VALUES = BASELINES | {
    "rbf-svm": _for_values(
        "rbf-svm",
        "classical.svm:RbfSvr",
        {
            "C": {"log": [3.0, 200.0]},
            "gamma": {"log": [0.08, 3.0]},
            "epsilon": {"log": [0.003, 0.15]},
        },
        seconds=lambda train, other, inputs, width: 1.5e-7 * min(train, 4000) ** 2,
        standard=False,  # kernel ridge is quicker, and reaches smaller errors
    ),
    "mlp": _for_values(
        "mlp",
        "classical.mlp:MlpRegressor",
        {"alpha": {"log": [1e-3, 2.0]}, "learning_rate": {"log": [0.005, 0.05]}},
        seconds=lambda train, other, inputs, width: (0.2 + 4e-3 * inputs) * max(1, train / 14_000),
    ),
    "boosted-trees": _for_values(
        "boosted-trees",
        "classical.trees:BoostedTreesRegressor",
        {"depth": {"int": [2, 7]}, "learning_rate": {"log": [0.03, 0.3]}},
        seconds=lambda train, other, inputs, width: (
            0.1 + train * (5e-5 + 1.5e-6 * min(inputs, 128))
        ),
    ),
    "quantum-kernel": _for_values(
        "quantum-kernel",
        "quantum.qubits.kernel:QuantumKernelRegressor",
        {"input_scale": {"log": [0.3, 3.0]}, "strength": {"log": [1e-7, 1.0]}},
    ),
    "kernel-ridge": _KERNEL_RIDGE,
}
_PENALTIES: Space = {"penalty": {"choice": [1e-5, 1e-3, 0.03, 0.3, 3.0]}}
_SCALES: Space = {"input_scale": {"log": [0.3, 5.0]}}
# Measured features may be mere inputs or a lucky random draw, and neither may pass.
FOR_MEASURED: dict[str, Baseline] = {
    "linear-map": _feature_map("linear_map:LinearMap", _PENALTIES, _fourier_seconds, _map_memory),
    "best-draw": replace(
        _feature_map("best_draw:BestDraw", _SCALES, _fourier_seconds, _map_memory),
        most_width=64,  # wider draws score much alike
    ),
    "linear-model": replace(BASELINES["linear"], claim="practical", copies="linear"),
}
