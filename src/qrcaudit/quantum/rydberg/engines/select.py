"""The choice of a Rydberg chain's engine. The machine's memory only decides whether to refuse."""

from collections.abc import Mapping
from typing import Any

from qrcaudit.core import machine
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.quantum.parameters import choice
from qrcaudit.quantum.rydberg.engines.chain import Chain, ChainEngine
from qrcaudit.quantum.rydberg.engines.clusters import ClassicalSpins, Clusters
from qrcaudit.quantum.rydberg.engines.exact import Chebyshev, Diagonalization, Independent

_KINDS = (Independent, Chebyshev, Diagonalization, ClassicalSpins, Clusters)
ENGINES: dict[str, type[ChainEngine]] = {kind.name: kind for kind in _KINDS}


def choose(chain: Chain, detunings: Array, name: Any, options: Any) -> ChainEngine:
    """The named engine, or for "auto" the cheapest exact one on rows like these."""
    choice(name, "engine", ["auto", *ENGINES])
    options = {} if options is None else options
    takes = {"size"} if name == Clusters.name else set()
    if not isinstance(options, Mapping) or not options.keys() <= takes:
        raise InputError(
            f"engine={name!r} does not take engine_options={options!r:.80}. "
            "Only engine='clusters' has an option, such as {'size': 4}."
        )
    interacting = chain.interactions.any()
    if name == Independent.name and interacting:
        raise InputError("engine='product' needs atoms that do not interact: g=0. Try 'auto'.")
    if name != "auto":
        return ENGINES[name](chain, **options)
    if not interacting:
        return Independent(chain)
    series = Chebyshev(chain)
    return series if series.suits_any(detunings) else Diagonalization(chain)


def refuse_oversize(engine: ChainEngine, memory: float) -> None:
    limit, atoms = machine.memory_bytes(), engine.chain.atoms
    if memory <= limit:
        return
    growth = 4 if isinstance(engine, Diagonalization) else 2
    fewer = next(count for count in range(1, 1000) if memory / growth**count <= limit)
    fix = "Use fewer atoms, times or shots."
    if engine.size > fewer:
        fix = (
            f"What would fit: about {engine.size - fewer} interacting atoms, or the approximate "
            "engine='mean-field', or engine='clusters' with a small size."
        )
    raise InputError(
        f"{atoms} atoms need about {machine.show_bytes(memory)} on the {engine.name} engine, "
        f"and this machine has {machine.show_bytes(limit)}. {fix}"
    )
