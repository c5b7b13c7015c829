"""Pauli propagation: evolve each observable backwards once, and drop its least useful terms.

    O → Σ_P c_P P,    <O> = Σ_P c_P Π_i r_i[P_i]

where r_i is qubit i's Bloch vector after the encoding. After each gate, strings with more than
`weight` letters and new strings with |c| below `threshold` are dropped, and after each stage so
is every other term below `threshold`. An observable that is itself heavier than `weight` keeps
strings up to its own weight. With neither limit the method is exact.

`truncation_error` is the largest, over the observables, of the 2-norms of the coefficients
discarded in each stage, summed over the stages. An observable starts with norm 1.
"""

import math
from numbers import Real

import numpy as np
from scipy.sparse import csr_array
from scipy.special import comb

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.machine import memory_bytes
from qrcaudit.quantum.engine import Engine, Estimate
from qrcaudit.quantum.ising.engines.mean_field import factor_indices, string_products
from qrcaudit.quantum.ising.engines.pauli_terms import Terms, backward_circuit, propagate
from qrcaudit.quantum.ising.engines.splitting import checked_option, common_refusal, stage_count
from qrcaudit.quantum.ising.problem import Problem, bloch_vectors
from qrcaudit.quantum.problem import PAULI_LETTERS

MAX_TERMS = 2**20  # in one observable
MAX_TOTAL_TERMS = 2**23
_BLOCK_VALUES = 2**16
_MIN_BLOCK_ROWS = 8


def _checked(problem: Problem, weight: int | None, threshold: float) -> tuple[int, float]:
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= threshold < 1:
        raise InputError(
            f"The engine option threshold is {threshold!r}. Use a number from 0 to below 1."
        )
    limit = problem.qubits if weight is None else checked_option("weight", weight)
    return min(limit, problem.qubits), float(threshold)


def _term_bytes(qubits: int) -> int:
    return 3 * qubits + 100


def _expand(problem: Problem, weight: int, threshold: float) -> list[Terms]:
    """Each observable's terms that can contribute."""
    circuit = backward_circuit(problem)
    room = min(MAX_TOTAL_TERMS, memory_bytes() // (4 * _term_bytes(problem.qubits)))
    max_terms, expanded = 1024, []
    for pauli in np.asarray(problem.paulis):
        while (terms := propagate(circuit, pauli, weight, threshold, max_terms)) is None:
            if max_terms >= min(MAX_TERMS, room):
                raise _runaway(f"{max_terms:,} terms in one observable")
            max_terms *= 4
        useful = terms.values != 0
        if problem.rounds == 1:  # RY alone leaves no Y component
            useful &= (terms.letters != PAULI_LETTERS.index("Y")).all(axis=1)
        expanded.append(
            Terms(terms.letters[useful], terms.keys[useful], terms.values[useful], terms.discarded)
        )
        room -= len(expanded[-1].keys)
        if room < 0:
            raise _runaway(f"{sum(len(terms.keys) for terms in expanded):,} terms in all")
    return expanded


def _runaway(size: str) -> InputError:
    return InputError(
        f"Pauli propagation reached {size}, which is its limit. "
        "Lower the engine option weight, or raise threshold."
    )


def _cone_sizes(problem: Problem) -> Array:
    """The number of qubits that each observable can reach."""
    linked = (problem.couplings + problem.couplings.T != 0) + np.eye(problem.qubits)
    reach = np.eye(problem.qubits)
    for _ in range(min(stage_count(problem), problem.qubits)):
        reach = np.sign(reach @ linked)
    return np.count_nonzero(csr_array(np.asarray(problem.paulis)) @ reach, axis=1)


def _strings_within(qubits: Array, weight: Array, letters: int) -> Array:
    """The number of strings on so many qubits, up to each weight."""
    weight = np.clip(weight, 0, 100)
    sizes = np.arange(weight.max() + 1)
    return (comb(qubits[:, None], sizes) * (sizes <= weight[:, None])) @ float(letters) ** sizes


def _forecast_terms(
    problem: Problem, cones: Array, weight: int, threshold: float, letters: int
) -> Array:
    """Roughly how many strings over `letters` letters each observable becomes.

    Its own letters stay near their qubits, unless there are many couplings or stages, and only
    its spare weight roams the light cone. The numbers are fitted to counts of random reservoirs.
    """
    own = np.count_nonzero(np.asarray(problem.paulis), axis=1)
    spread = max(
        1.0, stage_count(problem) * np.count_nonzero(problem.couplings) / problem.qubits / 4
    )
    terms = 1.5 * spread * float(letters) ** own * _strings_within(cones, weight - own, letters)
    terms = np.minimum(terms, 0.8 * _strings_within(cones, np.maximum(weight, own), letters))
    if not problem.longitudinal.any():  # parity is conserved, and on a chain much more
        terms /= 4 if problem.is_open_chain else 2
    ceiling = 0.015 * letters**6 / threshold if threshold else math.inf
    return np.clip(terms, 1, min(MAX_TERMS, ceiling))


class PauliPropagation(Engine[Problem]):
    name = "pauli-propagation"
    exact = False
    measures_error = True
    takes = ("weight", "threshold")

    def __init__(self, problem: Problem, weight: int | None = None, threshold: float = 0.0) -> None:
        super().__init__(problem)
        expanded = _expand(problem, *_checked(problem, weight, threshold))
        keys = np.concatenate([terms.keys for terms in expanded])
        _, first, columns = np.unique(keys, return_index=True, return_inverse=True)
        strings = np.concatenate([terms.letters for terms in expanded])[first]
        values = np.concatenate([terms.values for terms in expanded])
        starts = np.cumsum([0, *(len(terms.keys) for terms in expanded)])
        self._coefficients = csr_array((values, columns, starts), (len(expanded), len(strings)))
        self._factors = factor_indices(strings)
        self.truncation_error = max(terms.discarded for terms in expanded)
        encoding = 46 * problem.rounds * problem.qubits
        self.operations = float(encoding + np.count_nonzero(strings) + 2 * len(values))

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        if problem.uploads > 1:
            return "re-uploaded data would need a separate propagation for every row"
        return common_refusal(problem)

    @classmethod
    def estimate(  # type: ignore[override]
        cls, problem: Problem, weight: int | None = None, threshold: float = 0.0
    ) -> Estimate:
        """An estimate from the light cones. An instance's `operations` is the true count."""
        weight, threshold = _checked(problem, weight, threshold)
        qubits, cones = problem.qubits, _cone_sizes(problem)
        letters = 2 if problem.rounds == 1 else 3
        carried = _forecast_terms(problem, cones, weight, threshold, 3)
        terms = _forecast_terms(problem, cones, weight, threshold, letters).sum()
        distinct = min(
            terms / 2, _strings_within(np.array([qubits]), np.array([weight]), letters)[0]
        )
        products = distinct * min(weight, cones.max())
        gates = 2 + np.count_nonzero(problem.couplings) / qubits + problem.noise.in_layers
        visits = stage_count(problem) * gates * (carried @ cones)
        return Estimate(
            operations=float(46 * problem.rounds * qubits + products + 2 * terms),
            memory=float(_term_bytes(qubits) * (terms + 4 * carried.max()) + 24 * _BLOCK_VALUES),
            row_seconds=float(3e-8 * qubits + 5e-10 * products + 4e-10 * terms),
            setup_seconds=float(1e-3 + 3e-5 * len(cones) + 4e-9 * visits),
        )

    def expectations(self, angles: Array) -> Array:
        spins = np.ascontiguousarray(bloch_vectors(angles).T)
        size = max(_MIN_BLOCK_ROWS, _BLOCK_VALUES // max(1, len(self._factors)))
        out = np.empty((len(angles), self._coefficients.shape[0]))
        for start in range(0, len(angles), size):
            products = string_products(spins[:, :, start : start + size], self._factors)
            out[start : start + size] = (self._coefficients @ products).T
        return out
