"""A study's own circuits: files, objects and factories, each converted once for all its cells."""

from collections.abc import Sequence
from contextvars import Context
from typing import Any, NamedTuple

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Settings
from qrcaudit.core.keys import key_of
from qrcaudit.core.reading import tell, warn
from qrcaudit.hardware.circuits import binding, vendors
from qrcaudit.hardware.circuits.draft import shown
from qrcaudit.hardware.circuits.qasm import SUFFIXES, read_declared
from qrcaudit.quantum.circuit.circuit import Circuit
from qrcaudit.study.file.grid import cell_label
from qrcaudit.study.models.build import UserCode

CIRCUIT, INPUTS = "circuit", "inputs"  # the settings that choose a circuit, and name its data


def is_qasm_file(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


class _Product(NamedTuple):
    """A source under a cell's arguments."""

    key: str
    name: str
    source: Any  # a factory's result, or else the source itself
    arguments: Any  # those that a PennyLane function has yet to take


class Circuits:
    def __init__(
        self, model: Any, thing: Any, reserved: Sequence[str], code: UserCode, series: bool = False
    ) -> None:
        """`thing` is the model's own object, if any. No function gets the `reserved` settings."""
        self.code, self.reserved = code, (*reserved, CIRCUIT, INPUTS)
        self.series = series
        self._name = model if isinstance(model, str) else None if thing is None else "The circuit"
        self._sources: dict[str, Any] = {} if thing is None else {self._name or "": thing}
        self._made: dict[str, _Product] = {}
        self._declared: dict[str, Circuit] = {}
        self._bound: dict[str, tuple[Circuit, Settings]] = {}

    def setting_names(self, settings: Settings) -> list[str]:
        """Those that choose and build the circuit which these settings name."""
        names = vendors.argument_names(self._source(settings)[1])
        return [CIRCUIT, INPUTS, *(name for name in names if name not in self.reserved)]

    def inputs(self, settings: Settings) -> int | None:
        """The inputs that it declares, or else its qubits. A PennyLane function does not say."""
        if vendors.takes_data(self._product(settings).source):
            return None
        circuit = self._as_declared(settings, None)
        names: Sequence[str] = circuit.inputs
        if INPUTS in settings:
            names = binding.chosen(circuit.inputs + circuit.weights, settings[INPUTS])
        return len(names) or len(circuit.encoded) or circuit.qubits

    def remembers(self, settings: Settings, inputs: int) -> bool:
        """Whether it is one step of a reservoir with memory, on a series of so many inputs."""
        if not self.series:
            return False
        _, name, source, arguments = self._product(settings)
        if not vendors.takes_data(source):
            return bool(self._as_declared(settings, None).resets)
        try:  # in an empty context, so that this trial tells the user nothing
            trial = Context().run(vendors.converted, source, name, inputs, arguments, True)
        except InputError:  # it may need a window's columns, and is refused later otherwise
            return False
        return bool(trial.resets)

    def circuit(
        self, settings: Settings, inputs: int, columns: Sequence[str]
    ) -> tuple[Circuit, Settings]:
        """Bound to the data's columns, and its JSON form."""
        (made, name, source, _), patterns = self._product(settings), settings.get(INPUTS)
        key = key_of(made, patterns, inputs, columns)
        if key not in self._bound:
            declared = self._as_declared(settings, inputs)
            # A function indexes its vector itself, so the names x[0], x[1], ... are not the user's.
            named = () if vendors.takes_data(source) else columns
            circuit = binding.bound(declared, name, patterns, named)
            vendors.check_inputs(circuit, name, inputs)
            if self.series:
                tell(f"{name} {_role_in_time(circuit)}")
            self._bound[key] = circuit, circuit.to_json()
        return self._bound[key]

    def _source(self, settings: Settings) -> tuple[str, Any]:
        name = settings.get(CIRCUIT, self._name)
        if not isinstance(name, str) or not (name in self._sources or {":", "."} & set(name)):
            given = "is missing" if name is None else f"cannot be {name!r:.60}"
            raise InputError(
                f'circuit {given}. Each cell needs a .qasm file or "module:name", as '
                "quantum.model or as circuit in quantum.grid."
            )
        if name not in self._sources:
            file = self.code.folder / name
            self._sources[name] = (
                read_declared(file, name, self.series)
                if is_qasm_file(name)
                else self.code.resolve(name)
            )
        return name, self._sources[name]

    def _product(self, settings: Settings) -> _Product:
        name, source = self._source(settings)
        given = [each for each in vendors.argument_names(source) if each in settings]
        arguments = {each: settings[each] for each in given if each not in self.reserved}
        label = f"{name} with {cell_label(arguments)}" if arguments else name
        key = key_of(name, arguments)
        if key not in self._made:
            if shared := [each for each in given if each in self.reserved and each != INPUTS]:
                warn(
                    f"{name} has an argument {shared[0]!r}, but the study's {shared[0]} is the "
                    "reservoir's own setting. To pass it to the function, rename the argument."
                )
            self._made[key] = _Product(key, label, *vendors.made(source, label, arguments))
        return self._made[key]

    def _as_declared(self, settings: Settings, inputs: int | None) -> Circuit:
        made, name, source, arguments = self._product(settings)
        key = key_of(made, inputs if vendors.takes_data(source) else None)
        if key not in self._declared:
            self._declared[key] = vendors.converted(source, name, inputs, arguments, self.series)
        return self._declared[key]


def _role_in_time(circuit: Circuit) -> str:
    if not circuit.resets:
        return (
            "is read as a static circuit, which starts afresh on each window of the series. It "
            "would be one step of a reservoir with memory if it reset some of its qubits, but "
            "not all."
        )
    numbers = circuit.physical or range(circuit.qubits)
    reset, carried = (shown(numbers[q] for q in part) for part in (circuit.resets, circuit.carried))
    text = (
        f"is read as one step of a reservoir with memory. Its qubit(s) {reset} are reset between "
        f"steps, after the features are read, and {carried} carry their state on."
    )
    if set(circuit.carried) & set(circuit.bits):
        text += " Reading does not disturb those, since each step is read in runs of its own."
    return text
