"""A Qiskit or Braket circuit, a PennyLane function or OpenQASM text as a `Circuit`.

A factory is a function that returns one of these.
"""

import inspect
from collections.abc import Mapping
from typing import Any

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.circuits import binding
from qrcaudit.hardware.circuits.from_pennylane import read_function
from qrcaudit.hardware.circuits.from_qiskit import read_circuit
from qrcaudit.hardware.circuits.qasm import as_declared
from qrcaudit.quantum.circuit.circuit import Circuit


def to_circuit(source: Any, inputs: int | None = None, order: Any = None) -> Circuit:
    """Convert a Qiskit or Braket circuit, or a PennyLane function or QNode of one vector.

    `inputs` is the length of that vector. Qiskit's inputs are `source.parameters`, in order.
    `order` names the parameters that are data, as a list or as a pattern such as "x*".
    """
    if isinstance(source, Circuit) and order is None:
        return source
    name = "The circuit"
    circuit = binding.bound(converted(source, name, inputs), name, order, key=binding.ARGUMENT)
    check_inputs(circuit, name, inputs)
    return circuit


def check_inputs(circuit: Circuit, name: str, inputs: int | None) -> None:
    if circuit.inputs and inputs not in (None, len(circuit.inputs)):
        raise InputError(
            f"{name} has {len(circuit.inputs)} free parameters, but the data has {inputs} "
            f"inputs. Assign values to the parameters that are not inputs, or name those that are "
            f"in {binding.SETTING}, or set data.components."
        )


def converted(
    source: Any,
    name: str,
    inputs: int | None = None,
    arguments: Mapping[str, Any] | None = None,
    series: bool = False,
) -> Circuit:
    """With all of its parameters as inputs, in the source's own order.

    On a time series its resets count, and may make it one step of a reservoir with memory.
    """
    if isinstance(source, Circuit):
        return source
    if isinstance(source, dict):
        return Circuit.from_json(source)
    if isinstance(source, str) and ";" in source:
        return as_declared(source, name, series)
    if _is(source, "qiskit", "QuantumCircuit"):
        return read_circuit(source, series).circuit(name)
    if _is(source, "braket", "Circuit"):
        # Braket declares its inputs in an order that changes from one process to the next.
        circuit = as_declared(source.to_ir("OPENQASM").source, name, series)
        return circuit.with_inputs(sorted(circuit.inputs, key=binding.natural))
    if not callable(source):
        raise InputError(
            "Expected a Qiskit QuantumCircuit, a Braket Circuit, a PennyLane function or OpenQASM "
            f"text, not {source!r:.60}."
        )
    if inputs is None:
        raise InputError("A PennyLane function needs the number of inputs that it takes.")
    return read_function(source, inputs, arguments or {}, series).circuit(name)


def takes_data(source: Any) -> bool:
    """Whether it is a function, which can be converted only for a given number of inputs."""
    return callable(source) and not _is(source, "braket", "Circuit")


def argument_names(source: Any) -> list[str]:
    """What a study may pass to a function by name. A QNode's first argument is the data."""
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    parameters = _parameters(source)[_is(source, "pennylane", "QNode") :]
    return [each.name for each in parameters if each.kind in named]


def made(source: Any, name: str, arguments: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    """A factory's result, or else the source itself, with the arguments that it has yet to take."""
    if not takes_data(source) or _is(source, "pennylane", "QNode"):
        return source, arguments
    parameters = [each for each in _parameters(source) if each.kind != each.VAR_KEYWORD]
    open_ = [each for each in parameters if each.name not in arguments]
    first_is_open = (
        bool(open_) and open_[0] is parameters[0] and open_[0].kind != open_[0].KEYWORD_ONLY
    )
    missing = [each for each in open_ if each.default is each.empty]
    if others := [
        e.name
        for e in missing
        if e.kind != e.VAR_POSITIONAL and not (first_is_open and e is parameters[0])
    ]:
        raise InputError(
            f"{name} needs the argument {others[0]!r}. Give it in quantum.params or quantum.grid."
        )
    if first_is_open and parameters[0] in missing:
        return source, arguments
    # A first argument that has a default may be the data, or a factory's setting.
    try:
        result = source(**arguments)
    except Exception as error:  # the user's function may raise anything
        if first_is_open and parameters[0].default is None:
            return source, arguments
        raise InputError(f"{name} failed with {type(error).__name__}: {error}") from error
    is_circuit = isinstance(result, str | Circuit) or callable(result)
    if first_is_open and not (is_circuit or _is(result, "qiskit", "QuantumCircuit")):
        return source, arguments
    return result, {}


def _parameters(source: Any) -> list[inspect.Parameter]:
    if not takes_data(source):
        return []
    try:
        function = source.func if _is(source, "pennylane", "QNode") else source
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _is(thing: Any, package: str, kind: str) -> bool:
    """Without importing a package that may be absent."""
    return any(
        each.__name__ == kind and each.__module__.startswith(package)
        for each in type(thing).__mro__
    )
