import json

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import PauliEvolutionGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector
from support.qiskit_oracle import expectations, unitary

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.circuits.qasm import parse_qasm, read_qasm
from qrcaudit.hardware.circuits.vendors import to_circuit
from qrcaudit.quantum.circuit import gates
from qrcaudit.quantum.circuit.circuit import Circuit

LIBRARY = {
    name: gate
    for name, gate in get_standard_gate_name_mapping().items()
    if name not in ("measure", "reset", "delay", "global_phase")
}
HEADER = 'OPENQASM 3.0;\ninclude "stdgates.inc";\nqubit[3] q;\n'


def filled(name):
    gate = LIBRARY[name]
    return gate.base_class(*[0.3, -1.1, 2.2, 0.7][: len(gate.params)])


def routes(circuit):
    return [parse_qasm(qasm2.dumps(circuit)), parse_qasm(qasm3.dumps(circuit)), to_circuit(circuit)]


@pytest.mark.parametrize("name", LIBRARY)
def test_each_standard_gate_is_qiskits_and_is_dropped_whole(name):
    gate = filled(name)
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, range(gate.num_qubits)[::-1])
    for ours in routes(circuit):
        assert unitary(ours).equiv(Operator(circuit), atol=1e-12)
        assert gate.num_qubits == 1 or not ours.without_entanglers().gates


@pytest.mark.parametrize("name", LIBRARY)
def test_a_control_sees_the_same_global_phase_as_in_qiskit(name):
    gate = filled(name)
    size = gate.num_qubits
    body = gates.standard(name, range(size), *gate.params)
    ours = Circuit.assemble(size + 1, [], [gates.controlled(gates.inverse([body]), [size], [0])])
    wanted = np.eye(2 << size, dtype=complex)
    wanted[: 1 << size, : 1 << size] = Operator(gate).adjoint().data
    np.testing.assert_allclose(unitary(ours).data, wanted, atol=1e-12)


def test_rzz_is_not_taken_for_rz():
    circuit = parse_qasm("OPENQASM 2.0; qreg q[2]; h q; rzz(pi/3) q[0],q[1];")
    state = Statevector.from_label("00").evolve(unitary(circuit))
    np.testing.assert_allclose(expectations(state, ["X0", "Y0Z1"]), [0.5, 0.75**0.5])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_modifiers_and_slices_agree_with_qiskit():
    text = HEADER + (
        "gate mix(a) s, t { ry(a) s; cx s, t; rz(a / 2) t; sx s; }\n"
        "h q; ctrl @ inv @ mix(0.4) q[2], q[0], q[1]; negctrl(2) @ y q[0], q[2], q[1];\n"
        "pow(0.5) @ x q[1]; pow(-2) @ mix(1.3) q[1], q[2]; ctrl @ gphase(0.3) q[0];\n"
        "rx(0.2) q[0:1]; ry(τ / 7) q[-1]; negctrl @ U(0.1, 0.2, 0.3) q[1], q[0];\n"
    )
    reference = qasm3.loads(text.replace("ctrl @ gphase(0.3)", "p(0.3)"))
    assert unitary(parse_qasm(text)).equiv(Operator(reference), atol=1e-10)


def test_constants_arrays_registers_and_loops():
    circuit = parse_qasm(
        """OPENQASM 3;
        const int n = 2;
        array[float, 2] w = {0.5, -1.5};
        input array[float[64], n] x;
        qubit[n] a; qubit[n] b;
        reset a;
        let both = a ++ b;
        for int i in [0:n - 1] { ry(w[i] * sin(x[i]) ** 2) a[i]; }
        cx a, b;
        for uint i in {3} { box { rx(pi / 2) both[i / 2]; } }
        bit[2] c = measure a;
        """
    )
    wanted = QuantumCircuit(4)
    wanted.ry(0.5 * np.sin(0.3) ** 2, 0)
    wanted.ry(-1.5 * np.sin(0.9) ** 2, 1)
    wanted.cx([0, 1], [2, 3])
    wanted.rx(np.pi / 2, 1)
    assert circuit.inputs == ("x[0]", "x[1]")
    assert unitary(circuit, [0.3, 0.9]).equiv(Operator(wanted))
    assert Circuit.from_json(json.loads(json.dumps(circuit.to_json()))) == circuit


def test_version_2_has_its_own_powers_division_and_words():
    circuit = parse_qasm(
        "OPENQASM 2.0;\nopaque delay(t) q;\nqreg input[1];\n"
        "gate turn(angle) in { rx(angle) in; }\nturn(2*3^2 + 1/2 - ln(1)) input[0];"
    )
    assert circuit.gates[0].parameters == (18.5,)


def test_physical_qubits_are_numbered_in_rising_order():
    circuit = parse_qasm("OPENQASM 3; x $100; cx $100, $7;")
    assert circuit.qubits == 2
    assert [gate.qubits for gate in circuit.gates] == [(1,), (1, 0)]


def test_inputs_are_bound_in_the_order_declared():
    x = ParameterVector("x", 12)
    circuit = QuantumCircuit(12)
    for qubit in range(12):
        circuit.ry(x[qubit], qubit)
    ours = parse_qasm(qasm3.dumps(circuit))
    assert ours.inputs == tuple(f"_x_{k}_" for k in range(12))
    assert [gate.parameters for gate in ours.gates] == [(("input", k),) for k in range(12)]


def test_three_formats_give_one_control_and_the_same_layers():
    layer = QuantumCircuit(3, name="layer")
    layer.rzz(0.7, 0, 1)
    layer.rxx(0.2, 1, 2)
    layer.rx(0.3, [0, 1, 2])
    circuit, wanted = QuantumCircuit(3), QuantumCircuit(3)
    for _ in range(2):
        circuit.append(layer.to_gate(), range(3))
        wanted.rx(0.3, [0, 1, 2])
    circuit.append(PauliEvolutionGate(SparsePauliOp("XZY"), 0.4), range(3))
    for ours in routes(circuit):
        control = ours.without_entanglers()
        assert unitary(control).equiv(Operator(wanted))
        assert control.noise_points == (3, 6, 6)


def test_a_defined_rotation_is_dropped_whole_under_any_name():
    text = HEADER + "gate ising(t) a, b { h a; cx a, b; rz(t) b; cx a, b; h a; }\n"
    assert not parse_qasm(text + "ising(1) q[0], q[1];").without_entanglers().gates


def test_layers_end_at_barriers_and_encoding_only_keeps_the_inputs():
    text = HEADER + "input float x; barrier; h q; ry(x) q[0]; barrier; barrier q;"
    circuit = parse_qasm(text + "rzz(x) q[0], q[1]; cx q[0], q[1]; barrier q; measure q;")
    assert circuit.noise_points == (4, 6)
    assert [gate.name for gate in circuit.encoding_only().gates] == ["h", "h", "h", "ry"]


def doubling(body):
    lines = [f"gate g{k + 1}(t) a {{ {body.format(k=k)} }}" for k in range(40)]
    return "gate g0(t) a { rx(t) a; }" + "".join(lines) + "input float x; g40(x) q[0];"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("h q[0];\nrzzz(1) q[0], q[1];", "line 5: unknown gate 'rzzz'.*Did you mean 'rzz'"),
        ('include "mine.inc";\nmine q[0];', "line 5: unknown gate 'mine'. Includes are not"),
        ("bit c = measure q[0];\nx q[0];", "line 5: .*Mid-circuit"),
        ("x q[0]; reset q[0];", "reset of a qubit in use"),
        ("bit c; if (c) x q[0];", "branching statement is not supported"),
        ("while (true) { x q[0]; }", "while loop"),
        ("h q[0]\nh q[1];", "line 5: not valid OpenQASM"),
        ("h q[0]; ?", "line 4: not valid OpenQASM"),
        pytest.param("h q;\n" * 600 + "h q q;", "line 604: not valid", id="late"),
        ("h q[3];", "index 3 is outside"),
        ("cx q[0], q[0];", "same qubit twice"),
        ("rx q[0];", "takes 1 parameter"),
        ("rx(y) q[0];", "'y' is not declared"),
        ("rx(1/2) q[0];", "divides integers"),
        ("rx(1.0/0) q[0];", "not finite"),
        ("rx(1e999) q[0];", "not finite"),
        ("qubit[99999999999] r;", "1 to 1024 qubits"),
        ("input array[float, 9999, 9999] x;", "up to 16,384 inputs"),
        ("for int i in [0:999999999999] { x q; }", "past the limit"),
        ("pow(1000000000) @ x q[0];", "past the limit"),
        ("gate g a { g a; } g q[0];", "nest more than 64"),
        pytest.param("rx(" + "(" * 99 + "1" + ")" * 99 + ") q;", "nest more than 64", id="deep"),
        pytest.param(doubling("g{k}(t + t) a;"), "more than 4096 terms", id="terms"),
        pytest.param(doubling("g{k}(t) a; g{k}(t) a;"), "past the limit", id="gates"),
        pytest.param("x q;" * 50_001, "50,000 statements", id="statements"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, message):
    path = tmp_path / "bad.qasm"
    path.write_text(HEADER + text)
    with pytest.raises(InputError, match=rf"bad\.qasm.*{message}"):
        read_qasm(path)
