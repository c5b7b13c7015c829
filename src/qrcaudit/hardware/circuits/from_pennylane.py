"""Read a PennyLane function or QNode of one vector.

How an angle depends on the inputs is traced through the function, and checked against the angles
that plain numbers give.
"""

from collections.abc import Mapping
from dataclasses import replace
from traceback import walk_tb
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.hardware.circuits.draft import Draft, shown
from qrcaudit.hardware.circuits.resets import Resets
from qrcaudit.hardware.circuits.tracing import (
    Imaginary,
    Traced,
    expression_of,
    probes,
    whole_probes,
)
from qrcaudit.quantum.circuit import blocks, gates
from qrcaudit.quantum.circuit.circuit import MAX_GATES, MAX_INPUTS, MAX_NESTING, Circuit
from qrcaudit.quantum.circuit.expressions import combine, evaluate, scaled
from qrcaudit.quantum.circuit.gates import BARRIER, Gate, Operation
from qrcaudit.quantum.circuit.states import final_states

_OR_A_FACTORY = "If it builds a circuit, give all of its arguments in the study's params or grid."
_WRAPPED = (
    "The function calls a QNode, and what it does around that call cannot be followed. Give the "
    "QNode itself, with further arguments in the study's params. To keep the processing of its "
    "results, make the function a scikit-learn transformer, which gets no quantum controls."
)
_MOST_COMPARED = 12  # the qubits of two circuits whose states are compared
_PLAIN_DEVICES = ("default.", "lightning.", "reference.")
_MOST_EXPANDED = 6  # the qubits of a matrix that is rewritten as Pauli strings
_PENNYLANE = {
    **{"PauliX": "x", "PauliY": "y", "PauliZ": "z", "Hadamard": "h", "S": "s", "T": "t"},
    **{"RX": "rx", "RY": "ry", "RZ": "rz", "PhaseShift": "p", "U3": "u", "SX": "sx"},
    **{"CNOT": "cx", "CY": "cy", "CZ": "cz", "SWAP": "swap", "Toffoli": "ccx"},
    **{"IsingXX": "rxx", "IsingYY": "ryy", "IsingZZ": "rzz"},
}


def read_function(
    function: Any, inputs: int, arguments: Mapping[str, Any], series: bool = False
) -> Draft:
    if inputs > MAX_INPUTS:
        raise InputError(f"A circuit may have up to {MAX_INPUTS:,} inputs.")
    try:
        import autoray  # PennyLane's dispatcher, which must send traced numbers to NumPy
    except ImportError:
        raise InputError(f"A function of the data needs PennyLane. {_OR_A_FACTORY}") from None
    for kind in (Traced, Imaginary):
        autoray.register_backend(kind, "numpy")
    traced = np.array([Traced(("input", k)) for k in range(inputs)])
    try:
        draft = _record(function, traced, arguments, series)
    except Exception as error:  # the user's function may raise anything
        if _ran_a_qnode(error):
            raise InputError(_WRAPPED) from None
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"The PennyLane function could not be followed on a vector of {inputs} inputs "
            f"({type(error).__name__}: {error}). Inputs may enter gate angles through "
            f"arithmetic and NumPy's elementary functions. {_OR_A_FACTORY}"
        ) from error
    for point in probes(inputs):
        _check(draft, function, point, arguments, whole=False)
    for point in whole_probes(inputs):
        _check(draft, function, point, arguments, whole=True)
    if not any(gate.varies for gate in _gates(draft)):
        raise InputError(
            f"No gate of the PennyLane function depends on its inputs. {_OR_A_FACTORY}"
        )
    return draft


def _ran_a_qnode(error: Exception) -> bool:
    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    return any(frame.f_code.co_qualname == "QNode.__call__" for frame in frames)


def _check(
    draft: Draft, function: Any, point: Array, arguments: Mapping[str, Any], *, whole: bool
) -> None:
    """Refuse a trace that differs from what the function does with these plain numbers."""
    found = _gates(draft)
    try:
        angles = [[evaluate(a, point[None]) for a in gate.parameters] for gate in found]
    except InputError:
        return  # outside the function's domain
    try:
        with np.errstate(all="ignore"):
            bound = _record(function, point.copy(), arguments, draft.resets.series)
    except Exception as error:  # the user's function may raise anything
        if whole:
            return
        raise InputError(
            f"The PennyLane function fails on random inputs ({type(error).__name__}: {error})."
        ) from error
    if (bound.strings, bound.read, bound.resets) == (draft.strings, draft.read, draft.resets):
        if _same_gates(found, angles, _gates(bound)):
            return
        # A rotation by zero may be left out, so other gates can still give the same state.
        if whole and (len(draft.qubits) > _MOST_COMPARED or any(g.is_channel for g in found)):
            draft.warnings.append(
                "it gives other gates where inputs are whole numbers, such as 0. The gates that "
                "it gives elsewhere are used for every input."
            )
            return
        if whole and _same_state(draft, bound, point):
            return
    raise InputError(
        "The PennyLane function gives other gates or observables than its trace predicts. Draw "
        "random weights outside it, and do not let its gates depend on the inputs' values."
    )


def _same_state(traced: Draft, bound: Draft, point: Array) -> bool:
    if traced.qubits != bound.qubits or any(gate.is_channel for gate in _gates(bound)):
        return False
    ours, theirs = (
        final_states(Circuit.assemble(len(each.qubits), each.inputs, each.operations), point[None])
        for each in (traced, bound)
    )
    return bool(abs(np.vdot(ours, theirs)) > 1 - 1e-10)


def _gates(draft: Draft) -> list[Gate]:
    return [gate for operation in draft.operations for gate in operation if gate.qubits]


def _same_gates(traced: list[Gate], angles: list[list[Any]], bound: list[Gate]) -> bool:
    return len(traced) == len(bound) and all(
        replace(ours, parameters=()) == replace(theirs, parameters=())
        and np.allclose(np.hstack([0, *values]), np.hstack([0, *theirs.parameters]), 1e-12, 1e-12)
        for ours, values, theirs in zip(traced, angles, bound, strict=True)
    )


def _record(function: Any, vector: Array, arguments: Mapping[str, Any], series: bool) -> Draft:
    """Wires are in the device's order, or else in rising order, or else as first used."""
    import pennylane as qml

    wires, warnings = None, []
    if isinstance(function, qml.QNode):
        # A device that has been transformed, as by `qml.noise.insert`, adds its noise last.
        level = "device" if hasattr(function.device, "original_device") else "user"
        if series and level == "device":
            _refuse_resets(qml.tape.make_qscript(function.func)(vector, **arguments))
        tapes, finish = qml.workflow.construct_batch(function, level=level)(vector, **arguments)
        if len(tapes) != 1:
            raise InputError(
                f"The QNode's transforms make {len(tapes)} circuits of it, and a reservoir is one. "
                "Remove error mitigation, and give readout noise as the `noise` setting."
            )
        [tape] = tapes
        if _alters_results(finish, tape):
            raise InputError(
                "A transform of the QNode processes its results, and the features here are the "
                "measured values themselves. Remove the transform. To keep it, call the QNode "
                "from a scikit-learn transformer, which gets no quantum controls."
            )
        wires, warnings = function.device.wires, _unused_settings(function.device, tape.shots)
    else:
        tape = qml.tape.make_qscript(function)(vector, **arguments)
    if len(tape.operations) > MAX_GATES:
        raise InputError(f"The circuit has more than {MAX_GATES:,} gates, which is the limit.")
    if wires is None:
        numbered = all(isinstance(wire, int | np.integer) for wire in tape.wires)
        wires = sorted(tape.wires) if numbered else tape.wires
    if list(wires) != list(range(len(wires))):
        warnings.append(
            f"its wires {shown(map(repr, wires))} become the qubits 0, 1, ..., in that order."
        )
    places = {wire: place for place, wire in enumerate(wires)}
    names = [f"x[{k}]" for k in range(len(vector))]
    with qml.QueuingManager.stop_recording():
        draft = Draft(range(len(places)), names, warnings=warnings, resets=Resets(series))
        closing = _add_operations(draft, tape.operations, places)
        _check_reset_results(draft, tape.measurements, places, closing)
        _add_results(draft, tape.measurements, places)
    return draft


def _is_reset(item: Any) -> bool:
    return bool(item.name.startswith("MidMeasure") and item.reset and item.postselect is None)


def _refuse_resets(tape: Any) -> None:
    """A transformed device has put further qubits in their place by the time its noise is in."""
    if any(map(_is_reset, tape.operations)):
        raise InputError(
            "Resets cannot be read through a transformed device. Use a plain device, and give its "
            "noise as channels in the function or as the `noise` setting."
        )


def _add_operations(draft: Draft, items: list[Any], places: dict[Any, int]) -> list[Any]:
    """Returns the measurements that end the step, each with a reset."""
    used: set[int] = set()
    closing: dict[int, Any] = {}
    for item in items:
        if draft.resets.series and _is_reset(item):
            [qubit] = (places[wire] for wire in item.wires)
            draft.resets.add([qubit], used)
            if qubit in used:
                closing.setdefault(qubit, item)
            continue
        for operation in _operator(item, places, 0):
            draft.resets.check(item.name, gates.support(operation))
            used |= gates.support(operation)
            draft.operations.append(operation)
    return list(closing.values())


def _check_reset_results(
    draft: Draft, measurements: list[Any], places: dict[Any, int], closing: list[Any]
) -> None:
    for each in measurements:
        if each.mv is None:
            draft.resets.check("A result", [places[wire] for wire in each.wires or places])
            continue
        for value in each.mv if isinstance(each.mv, list | tuple) else [each.mv]:
            first, *others = value.measurements
            if others or first not in closing or [*map(value.processing_fn, (0, 1))] != [0, 1]:
                raise InputError(
                    "A result may hold the value of qml.measure(wire, reset=True) only unchanged, "
                    "and only if that measurement follows the wire's last gate."
                )


def _alters_results(finish: Any, tape: Any) -> bool:
    """Whether the transforms' classical step changes made-up results of this circuit."""
    shapes = [(2,) if each.obs is None else () for each in tape.measurements]
    generator = np.random.default_rng(0)
    for sign in (1, -1):
        given = [sign * generator.uniform(0.1, 0.9, shape) for shape in shapes]
        copies = tuple(np.copy(each) for each in given)
        try:
            [result] = finish((copies[0] if len(given) == 1 else copies,))
            results = [result] if len(given) == 1 else result
            if not all(np.array_equal(a, b) for a, b in zip(given, results, strict=True)):
                return True
        except Exception:  # a step that only hands its results on cannot fail
            return True
    return False


def _unused_settings(device: Any, shots: Any) -> list[str]:
    texts = []
    if shots:
        texts.append(
            f"the QNode's shots are not used. To simulate them, set shots = {shots.total_shots}."
        )
    if chance := getattr(device, "readout_err", None):
        texts.append(
            f"its device's readout error is not used. To simulate it, set "
            f"noise = {{ readout = {chance} }}."
        )
    if not str(getattr(device, "short_name", device.name)).startswith(_PLAIN_DEVICES):
        texts.append(f"any noise of the device {device.name!r} is not used. Give it as `noise`.")
    return texts


def _add_results(draft: Draft, measurements: list[Any], places: dict[Any, int]) -> None:
    from pennylane import measurements as kinds

    strings: list[dict[int, str]] = []
    distributions: list[list[int]] = []
    sampled: list[int] = []
    for each in measurements:
        qubits = [places[wire] for wire in each.wires] or list(places.values())
        drawn = isinstance(each, kinds.SampleMP | kinds.CountsMP)
        if each.obs is not None and (
            drawn or isinstance(each, kinds.ExpectationMP | kinds.VarianceMP)
        ):
            terms = [term for term in _terms(each.obs, places) if term[1] != 0]
            if any(isinstance(weight, tuple) for _, weight in terms):
                raise InputError("An observable depends on the inputs. Put them in gates.")
            strings += [letters for letters, _ in terms if letters]
            if [weight for _, weight in terms] != [1]:
                draft.warnings.append(
                    "an observable is a weighted sum of Pauli strings. Each string is a feature "
                    "of its own, without its weight."
                )
            if isinstance(each, kinds.VarianceMP):
                draft.warnings.append("it returns variances, and the features are the means.")
        elif isinstance(each, kinds.ProbabilityMP):
            distributions.append(qubits)
            if each.obs is not None:
                turns = each.obs.diagonalizing_gates()
                if turns and len(measurements) > 1:
                    raise InputError(
                        "Probabilities in an observable's basis must be the only result."
                    )
                draft.operations += [part for turn in turns for part in _operator(turn, places, 0)]
        elif each.mv is not None and isinstance(each, kinds.ExpectationMP):
            strings.append({qubits[0]: "Z"})
            draft.warnings.append("the mean of a measured bit m is read as Z = 1 - 2 m.")
        elif drawn:
            sampled += qubits
        else:
            draft.warnings.append(
                f"its result {each!r:.60} is no mean or probability, and is skipped."
            )
    if strings or distributions:
        draft.ask(strings, distributions + [sampled] * bool(sampled))
    else:
        draft.read = list(dict.fromkeys(sampled))


def _terms(operator: Any, places: dict[Any, int]) -> list[blocks.Term]:
    """A Hermitian operator as Pauli strings, whose coefficients may depend on the inputs."""
    import pennylane as qml

    if isinstance(operator, qml.ops.SProd):
        factor = expression_of(operator.scalar)
        return [(word, combine("*", factor, c)) for word, c in _terms(operator.base, places)]
    if isinstance(operator, qml.ops.Sum):
        return [term for part in operator.operands for term in _terms(part, places)]
    sentence = operator.pauli_rep
    if sentence is None:
        if len(operator.wires) > _MOST_EXPANDED:
            raise InputError(
                f"Write {operator.name} on more than {_MOST_EXPANDED} wires as Pauli strings."
            )
        sentence = qml.pauli_decompose(qml.matrix(operator), wire_order=operator.wires, pauli=True)
    return [
        ({places[wire]: letter for wire, letter in word.items()}, expression_of(weight))
        for word, weight in sentence.items()
    ]


def _evolution(item: Any, places: dict[Any, int]) -> list[Operation]:
    import pennylane as qml

    if isinstance(item, qml.ops.Evolution):
        return blocks.evolution(_terms(item.base, places), expression_of(item.data[0]))
    exponent, base = item.coeff, item.base
    while isinstance(base, qml.ops.SProd):
        exponent, base = exponent * base.scalar, base.base
    if isinstance(exponent, np.ndarray):
        exponent = exponent.item()
    if not isinstance(exponent, Imaginary | Traced) and exponent.real and base.pauli_rep:
        # The factor i may lie inside a product of operators.
        inner = (base.pauli_rep * 1j * exponent).operation()
        return blocks.evolution(_terms(inner, places), 1.0)
    if not isinstance(exponent, Imaginary) and (isinstance(exponent, Traced) or exponent.real):
        raise InputError("qml.exp needs an imaginary exponent, such as -1j * t, to be a gate.")
    return blocks.evolution(_terms(base, places), scaled(expression_of(exponent.imag), -1.0))


def _operator(item: Any, places: dict[Any, int], depth: int) -> list[Operation]:
    import pennylane as qml

    name, qubits = item.name, [places[wire] for wire in item.wires]
    if name in ("Barrier", "Identity", "Snapshot", "WireCut"):
        return [BARRIER] if name == "Barrier" else []
    if name == "GlobalPhase":
        return [gates.standard("gphase", [], scaled(expression_of(item.data[0]), -1.0))]
    if name in _PENNYLANE:
        return [gates.standard(_PENNYLANE[name], qubits, *map(expression_of, item.data))]
    if isinstance(item, qml.ops.Controlled):
        body = _operator(item.base, places, depth + 1)
        controls = [places[wire] for wire in item.control_wires]
        return [gates.controlled(body, controls, [int(on) for on in item.control_values])]
    if isinstance(item, qml.ops.Adjoint):
        return gates.inverse(_operator(item.base, places, depth + 1))
    if isinstance(item, qml.ops.Exp):
        return _evolution(item, places)
    fixed = not any(isinstance(x, Traced) for value in item.data for x in np.ravel(value))
    if isinstance(item, qml.operation.Channel):
        if not fixed:
            raise InputError(f"The strength of the noise {name} cannot depend on the inputs.")
        blocks.check_size("kraus", len(qubits))
        return [blocks.channel(item.kraus_matrices(), qubits)]
    plain = not isinstance(item, qml.ops.Conditional) and depth <= MAX_NESTING
    whole = not item.has_decomposition or (name == "QubitUnitary" and len(qubits) > 4)
    if plain and whole and fixed and item.has_matrix:
        blocks.check_size("unitary", len(qubits))
        return [blocks.unitary(item.matrix(), qubits)]
    if not plain or not item.has_decomposition:
        raise InputError(
            f"The PennyLane operation {name} is not a fixed sequence of gates. Remove mid-circuit "
            "measurements and conditions, and let the inputs enter through standard gates."
        )
    body = [part for step in item.decomposition() for part in _operator(step, places, depth + 1)]
    module = type(item).__module__
    is_one_gate = module.startswith("pennylane.ops.qubit") and "state_prep" not in module
    return [gates.joined(body)] if is_one_gate else body
