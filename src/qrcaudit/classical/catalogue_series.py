"""The baselines of a time series: those of a table on a window of lags, and those with memory."""

from dataclasses import replace

from qrcaudit.classical.catalogue import Baseline
from qrcaudit.core.plan import NO_CHANGE, PERSISTENCE
from qrcaudit.data.columns import AS_CATEGORIES, BY_RANK, STANDARDIZED, UNTOUCHED, starts

_STANDARD = ("linear", "random-features", "trig-products", "kernel-ridge", "boosted-trees")
_LARGE = 500  # features of the larger ESN and NVAR, unless the reservoir has more


def _memory(train: int, other: int, inputs: int, width: int) -> float:
    return 8.0 * (train + other) * (3 * inputs + width) + 40.0 * width**2 + 1e8


_ESN = Baseline(
    "qrcaudit.classical.stateful_esn:StatefulEchoStateNetwork",
    "matched",
    ("width",),
    {
        "spectral_radius": {"linear": [0.4, 1.05]},
        "input_scale": {"log": [0.004, 1.5]},
        "leak": {"linear": [0.3, 1.4]},
    },
    lambda train, other, inputs, width: (
        2e-3
        + (train + other) * width * (7e-9 + 1.6e-10 * (inputs + (width if width <= 128 else 32)))
    ),
    _memory,
    starts=starts(STANDARDIZED, BY_RANK, AS_CATEGORIES),
    lags=None,
)
_NVAR = Baseline(
    "qrcaudit.classical.monomials:Monomials",
    "matched",
    ("width",),
    {"degree": {"int": [2, 5]}},
    lambda train, other, inputs, width: (
        0.06 + 3e-4 * min(width, 500) + 1.6e-3 * inputs + 5e-9 * (train + other) * width
    ),
    _memory,
    starts=starts(STANDARDIZED, BY_RANK),
    lags=(6, 80),
)


def _larger(entry: Baseline) -> Baseline:
    return replace(
        entry, claim="practical", takes=(), params=lambda width: {"width": max(_LARGE, width)}
    )


def for_series(static: dict[str, Baseline], persists: tuple[int, ...]) -> dict[str, Baseline]:
    """`persists` are the inputs that hold the labels' present values, if any do."""
    persistence = Baseline(
        "qrcaudit.classical.persistence:Persistence",
        "linear",
        (),
        {},
        lambda *_: 3e-4,
        _memory,
        classifier=True,
        starts=starts(UNTOUCHED),
        params=lambda _: {"columns": list(persists)},
        lags=None,
    )
    return {
        **({PERSISTENCE: persistence} if persists else {}),
        **{name: replace(entry, standard=name in _STANDARD) for name, entry in static.items()},
        "esn": _ESN,
        "nvar": _NVAR,
        "large-esn": _larger(_ESN),
        "large-nvar": _larger(_NVAR),
        # On a drifting series every fitted model may trail it, and a practitioner would notice.
        **({NO_CHANGE: replace(persistence, claim="practical")} if persists else {}),
    }
