"""One observable as a sparse sum of Pauli strings, carried backwards through a circuit.

Every gate and channel acts on at most two qubits, and sends a string P to

    stay · P + move · P'

where P' differs from P on those qubits alone. A rotation exp(-i θ G / 2) that anticommutes with P
has stay = cos θ and P' = ± i G P with move = sin θ. Noise scales each letter, and damping also
turns Z into I. Strings are found by a random 64-bit key, the XOR of one number for each letter.
Two of a million strings share a key about once in 40 million times.
"""

from dataclasses import dataclass

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.core.jit import kernel
from qrcaudit.core.keys import stream
from qrcaudit.quantum.ising.engines.splitting import stages
from qrcaudit.quantum.ising.problem import Problem
from qrcaudit.quantum.problem import PAULI_LETTERS, Noise
from qrcaudit.quantum.qubits.noise import bloch_map

# For each kind of gate, backwards: letters → (the gate's factor that stays, sign of the move, P').
# A one-qubit gate has a spare qubit, always I, as its second.
_KINDS: tuple[dict[str, tuple[int, int, str]], ...] = (
    {"XI": (1, 0, "XI"), "YI": (1, 0, "YI"), "ZI": (2, 1, "II")},  # noise
    {"YI": (1, -1, "ZI"), "ZI": (1, 1, "YI")},  # RX
    {"XI": (1, -1, "YI"), "YI": (1, 1, "XI")},  # RZ
    {  # RZZ
        **{"XI": (1, -1, "YZ"), "YI": (1, 1, "XZ"), "XZ": (1, -1, "YI"), "YZ": (1, 1, "XI")},
        **{"IX": (1, -1, "ZY"), "IY": (1, 1, "ZX"), "ZX": (1, -1, "IY"), "ZY": (1, 1, "IX")},
    },
)
_NOISE, _RX, _RZ, _RZZ = range(4)
_MOVE = 3  # a gate's factors are 1, two that stay, and the one that moves


def _rule_table() -> Array:
    """(kind, 4 · first letter + second) → stay, sign, two new letters, change of weight."""
    table = np.zeros((len(_KINDS), 16, 5), dtype=np.intp)
    for kind, rules in enumerate(_KINDS):
        for old, (stay, sign, new) in rules.items():
            first, second, *letters = map(PAULI_LETTERS.index, old + new)
            table[kind, 4 * first + second] = stay, sign, *letters, old.count("I") - new.count("I")
    return table


@dataclass(frozen=True)
class PauliCircuit:
    """The gates of one stage, last first, and their factors in each distinct stage."""

    gates: Array  # (gates, 3): kind and two qubits
    factors: Array  # (distinct stages, gates, 4)
    order: Array  # the distinct stages, last first
    rules: Array
    letter_keys: Array  # (qubits + 1, 4)


def backward_circuit(problem: Problem) -> PauliCircuit:
    qubits = problem.qubits
    durations, order = np.unique(stages(problem)[::-1], axis=0, return_inverse=True)
    diagonal, transverse = durations.T[:, :, None]
    each, spare = np.arange(qubits), np.full(qubits, qubits)
    first, second = np.nonzero(problem.couplings)
    rotations = [
        (_RX, each, spare, 2 * transverse * problem.fields),
        (_RZ, each, spare, 2 * diagonal * problem.longitudinal),
        (_RZZ, first, second, 2 * diagonal * problem.couplings[first, second]),
    ]
    gates = [np.column_stack([np.full(qubits, _NOISE), each, spare])]
    noise = problem.noise if problem.time else Noise.none(qubits)  # at time 0 no layer acts
    channel = np.column_stack([np.ones(qubits), *bloch_map(noise)])
    factors = [np.tile(channel, (len(durations), 1, 1))]
    for kind, one, other, angles in rotations:
        gates.append(np.column_stack([np.full(len(one), kind), one, other]))
        ones = np.ones_like(angles)
        factors.append(np.stack([ones, np.cos(angles), ones, np.sin(angles)], axis=-1))
    joined = np.concatenate(factors, axis=1)
    acts = np.flatnonzero((joined != [1, 1, 1, 0]).any(axis=(0, 2)))
    keys = stream("pauli keys").integers(-(2**63), 2**63, size=(qubits + 1, 4))
    keys[:, 0] = 0
    return PauliCircuit(
        np.vstack(gates)[acts], joined.take(acts, axis=1), order.ravel(), _rule_table(), keys
    )


@kernel
def _propagate(
    gates: Array,
    factors: Array,
    order: Array,
    rules: Array,
    letter_keys: Array,
    max_weight: int,
    threshold: float,
    letters: Array,
    keys: Array,
    weights: Array,
    values: Array,
    moving: Array,
    amounts: Array,
    slots: Array,
    touched: Array,
) -> tuple[int, float]:
    """The number of terms grown from term 0, or -1 if they do not fit, and the norm discarded."""
    count, discarded, mask = 1, 0.0, len(slots) - 1
    slots[keys[0] & mask] = 1
    for step in range(len(order)):
        stage, lost = order[step], 0.0
        for gate in range(len(gates)):
            kind, i, j = gates[gate, 0], gates[gate, 1], gates[gate, 2]
            if touched[i] + touched[j] == 0:
                continue
            # Read all old values before any moves land.
            moves = 0
            for term in range(count):
                code = 4 * letters[term, i] + letters[term, j]
                moving[moves] = term
                amounts[moves] = values[term] * rules[kind, code, 1] * factors[stage, gate, _MOVE]
                values[term] *= factors[stage, gate, rules[kind, code, 0]]
                moves += amounts[moves] != 0.0
            for move in range(moves):
                term, amount = moving[move], amounts[move]
                old_i, old_j = letters[term, i], letters[term, j]
                code = 4 * old_i + old_j
                weight = weights[term] + rules[kind, code, 4]
                if weight > max_weight:
                    lost += amount * amount
                    continue
                new_i, new_j = rules[kind, code, 2], rules[kind, code, 3]
                key = keys[term] ^ letter_keys[i, old_i] ^ letter_keys[i, new_i]
                key ^= letter_keys[j, old_j] ^ letter_keys[j, new_j]
                slot = key & mask
                while slots[slot] != 0 and keys[slots[slot] - 1] != key:
                    slot = (slot + 1) & mask
                if slots[slot] != 0:
                    values[slots[slot] - 1] += amount
                elif abs(amount) < threshold:
                    lost += amount * amount
                elif count == len(values):
                    return -1, 0.0
                else:
                    for qubit in range(letters.shape[1]):
                        letters[count, qubit] = letters[term, qubit]
                    letters[count, i], letters[count, j] = new_i, new_j
                    touched[i] |= new_i
                    touched[j] |= new_j
                    keys[count], weights[count], values[count] = key, weight, amount
                    count += 1
                    slots[slot] = count
        for term in range(count):
            if abs(values[term]) < threshold:
                lost += values[term] * values[term]
                values[term] = 0.0
        discarded += lost**0.5
    return count, discarded


@dataclass(frozen=True)
class Terms:
    letters: Array  # (terms, qubits)
    keys: Array
    values: Array
    discarded: float


def propagate(
    circuit: PauliCircuit, pauli: Array, weight: int, threshold: float, max_terms: int
) -> Terms | None:
    """The observable before the circuit, or None beyond `max_terms` terms, a power of two."""
    letters = np.empty((max_terms, len(pauli) + 1), dtype=np.uint8)
    keys, weights, moving = np.empty((3, max_terms), dtype=np.int64)
    values, amounts = np.empty((2, max_terms))
    letters[0, :-1], letters[0, -1] = pauli, 0
    keys[0] = np.bitwise_xor.reduce(circuit.letter_keys[np.arange(len(pauli)), pauli])
    weights[0], values[0] = np.count_nonzero(pauli), 1.0
    count, discarded = _propagate(
        *(circuit.gates, circuit.factors, circuit.order, circuit.rules, circuit.letter_keys),
        *(max(weight, int(weights[0])), threshold, letters, keys, weights, values, moving, amounts),
        np.zeros(4 * max_terms, dtype=np.int32),
        letters[0].copy(),
    )
    if count < 0:
        return None
    return Terms(letters[:count, :-1], keys[:count], values[:count], discarded)
