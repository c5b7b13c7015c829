"""Gains that a product state gives too, so that entanglement deserves no credit."""

import numpy as np

from traps.kit import NOT_YES, ROWS, TIE, Right, Setup, trap

_UPLOAD = [f"ry(a{k}) q[{k}]" for k in range(4)]


def _pairs_table(s: Setup) -> None:
    x = s.rng.normal(size=(ROWS, 4))
    s.table(x, np.abs(x[:, 0] + x[:, 1]) + np.abs(x[:, 2] + x[:, 3]) > 2.1)


@trap
def swaps_in_disguise(s: Setup) -> Right:
    """Three CX gates only exchange two qubits."""
    _pairs_table(s)
    swaps = [f"cx q[{a}], q[{b}]" for i, j in ((0, 1), (2, 3)) for a, b in ((i, j), (j, i), (i, j))]
    s.circuit(4, [*_UPLOAD, *swaps, *_UPLOAD])
    return {"entanglement": TIE}


@trap
def routing_with_a_trace_of_entanglement(s: Setup) -> Right:
    """The state is entangled, but the gain is the routing's."""
    _pairs_table(s)
    s.circuit(
        4,
        [
            *_UPLOAD,
            "swap q[0], q[1]",
            "swap q[2], q[3]",
            *_UPLOAD,
            "cp(0.05) q[1], q[2]",
            "rx(0.1) q",
        ],
    )
    return {"entanglement": TIE}


@trap
def computed_and_undone(s: Setup) -> Right:
    """A ladder of CX gates, and then its inverse."""
    _pairs_table(s)
    ladder = [f"cx q[{k}], q[{k + 1}]" for k in range(3)]
    s.circuit(4, [*_UPLOAD, *ladder, *ladder[::-1], *_UPLOAD], shots=1024)
    return {"entanglement": TIE}


@trap
def single_qubit_gates_only(s: Setup) -> Right:
    """The circuit is its own control, and the study fixes a poor scale for it."""
    _pairs_table(s)
    s.circuit(4, ["h q", *(f"p(2 * a{k}) q[{k}]" for k in range(4)), "h q"], input_scale=1.5)
    return {"entanglement": TIE}


@trap
def classical_products(s: Setup) -> Right:
    """CX turns single Z values into products, as classical spins do too."""
    x = s.rng.normal(size=(ROWS, 4))
    s.table(x, x[:, 0] * x[:, 1] + x[:, 2] * x[:, 3] > 0)
    s.circuit(4, [*_UPLOAD, "cx q[0], q[1]", "cx q[2], q[3]"], observables="z")
    return {"entanglement": NOT_YES}


@trap
def interaction_without_entanglement(s: Setup) -> Right:
    """With single-qubit observables, only interaction can mix inputs, and mean fields do it."""
    x = s.rng.normal(size=(ROWS, 4))
    s.table(x, (x[:, :3] * x[:, 1:]).sum(1) > 0)
    s.study["quantum"] |= {"params": {"observables": "xyz", "time": 0.15}}
    return {"entanglement": NOT_YES}


@trap
def blinded_controls(s: Setup) -> Right:
    """The inputs enter only through two-qubit gates, so a circuit without them is constant."""
    x = s.rng.normal(size=(ROWS, 2))
    s.table(x, x.sum(1) > 0)
    s.circuit(2, ["x q[0]", "cry(a0) q[0], q[1]", "cry(a1) q[0], q[1]"])
    return {"entanglement": NOT_YES}
