"""The engines of a Rydberg chain."""

from dataclasses import replace
from typing import Any, ClassVar, cast

from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.qubits.strings import power
from qrcaudit.quantum.rydberg.engines.chain import GROUP, ChainEngine
from qrcaudit.quantum.select import Chooser, Kind

_MOST_JOINED = 12  # atoms; more in a product state draw their shots one by one


class ChainEngines(Chooser):
    package = "qrcaudit.quantum.rydberg.engines"
    engines: ClassVar = {
        "product": "exact:Independent",
        "statevector": "exact:ChainChebyshev",
        "diagonalization": "exact:ChainDiagonalization",
        "mean-field": "clusters:ClassicalSpins",
        "clusters": "clusters:Clusters",
    }
    unit = "atoms"
    rows_in_flight = GROUP

    def forms(self, kind: Kind, problems: list[Any]) -> list[list[Any]]:
        (chain,) = problems
        as_asked = chain.atoms > _MOST_JOINED if kind.draws_shots else not kind.exact
        return [[chain if as_asked else replace(chain, shots=None)]]

    def reading(self, kind: Kind, problem: Any, options: dict[str, Any], shots: int) -> Estimate:
        """At each time: the runs' probabilities, their transforms, and the strings' products."""
        size, atoms = cast(ChainEngine, kind(problem, **options)).size, problem.atoms
        times, settings = len(problem.times), 0 if problem.bases is None else len(problem.bases)
        amplitudes = atoms // size * power(2, size) + 2 ** (atoms % size) - 1
        outcomes = 12 * shots * atoms if problem.shots else 24 * power(2, atoms)
        row_bytes = times * (32 * amplitudes + 24 * problem.width + settings * outcomes)
        seconds = 3e-10 * row_bytes + 1e-9 * times * settings * shots
        return Estimate(times * (amplitudes * (3 + size) + problem.width), row_bytes, seconds)
