"""Vendors' formats: small files of their form, and random results from their own simulators."""

import json

import numpy as np
import pytest

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.counts.counts import read_counts
from qrcaudit.hardware.counts.features import features

SEEDS = range(4)


def cirq_result(**keys):
    records = {
        key: {
            "packed_digits": np.packbits(bits).tobytes().hex(),
            "binary": True,
            "shape": [len(bits), 1, len(bits[0])],
        }
        for key, bits in keys.items()
    }
    return {"cirq_type": "ResultDict", "records": records}


def test_cirq_keys_that_name_their_qubits_are_sorted(means, warned):
    result = cirq_result(**{"q(10),q(0)": [[1, 0], [1, 1]], "q(2)": [[0], [0]]})
    assert means([result, result]) == [[0, 1, -1]] * 2
    assert not warned()


def test_other_cirq_keys_are_joined_with_a_warning_or_chosen(means, warned):
    result = cirq_result(b=[[0, 1]], a=[[0]])
    assert means(result, choice="#b+a") == [[1, -1, 1]]
    assert not warned()
    assert means(result) == [[1, 1, -1]]
    assert "'a', 'b' are joined" in warned()


def test_pytket_bits_are_sorted_as_get_counts_sorts_them(means):
    head = {"qubits": [], "bits": [["c", [1]], ["c", [0]], ["a", [0]]]}
    shots = {**head, "shots": {"width": 3, "array": [[128], [192]]}}
    counts = {**head, "counts": [{"outcome": {"width": 3, "array": [[128]]}, "count": 3}]}
    assert means([shots, counts]) == [[1, 0, -1], [1, 1, -1]]
    assert means(shots, choice="#c") == [[0, -1]]
    with pytest.raises(InputError, match=r"always 'pennylane'.*pytket"):
        means(shots, "qiskit")


PRE, POST = [[1, 1], [1, 1], [1, 0]], [[0, 1], [0, 1], [1, 0]]
AQUILA = [
    {"shotMetadata": {"shotStatus": "Success"}, "shotResult": {"preSequence": a, "postSequence": b}}
    for a, b in zip(PRE, POST, strict=True)
]
BLOQADE = [
    {"shot_status": "Completed", "pre_sequence": a, "post_sequence": b}
    for a, b in zip(PRE, POST, strict=True)
]


def batch(shots, status="Completed", **task):
    task["task_result_ir"] = {"task_status": status, "shot_outputs": shots}
    tasks = [[0, {"bloqade.analog.task.quera.QuEraTask": task}]]
    return {"bloqade.analog.task.batch.RemoteBatch": {"source": None, "tasks": tasks}}


@pytest.mark.parametrize(
    "content",
    [
        {"taskMetadata": {"shots": 3}, "measurements": AQUILA},
        {"measurements": AQUILA},
        batch(BLOQADE),
        BLOQADE,
        [{"pre_sequence": PRE, "post_sequence": POST}],
        {"rg": 2, "ge": 1},
        "shot,pre_sequence,post_sequence\n0,11,01\n1,11,01\n2,10,10\n",
        {"shots": 3, "counts": {"rg": 2, "ge": 1}},
    ],
)
@pytest.mark.parametrize("order", [None, "pennylane", "aquila"])
def test_the_rydberg_state_is_minus_one_and_empty_sites_are_dropped(means, warned, content, order):
    assert means(content, order) == [[-1, 1]]
    assert "1 shot(s) are dropped because a site was empty, and 2 are kept" in warned()


def test_failed_shots_and_tasks(means, warned):
    failed = {"shotMetadata": {"shotStatus": "Failure"}, "shotResult": {"postSequence": None}}
    assert means({"taskMetadata": {}, "measurements": [failed, *AQUILA]}) == [[-1, 1]]
    assert "marks them as failed" in warned() and "site was empty" in warned()
    with pytest.raises(InputError, match="row 2 has the status 'Enqueued'"):
        means([batch(BLOQADE), batch([], "Enqueued")])
    with pytest.raises(InputError, match="most often site 1"):
        means(BLOQADE[2:])
    with pytest.raises(InputError, match="e may be an empty site"):
        means({"gg": 2, "ge": 1})


def test_copies_of_a_layout_are_shots(means):
    mapping = [
        {
            "cluster_index": [at // 2, 0],
            "global_location_index": at,
            "cluster_location_index": at % 2,
        }
        for at in range(6)
    ]
    shot = {"pre_sequence": [1, 1, 1, 1, 0, 1], "post_sequence": [0, 1, 0, 0, 0, 1]}
    assert means(batch([shot], parallel_decoder={"mapping": mapping})) == [[-1, 0]]


def test_bare_post_sequences(means, warned, tmp_path):
    assert means({"01": 2}, "aquila") == means({"post_sequence": POST[:2]}) == [[-1, 1]]
    assert "no pre_sequence" in warned()
    np.savez(tmp_path / "a.npz", pre_sequences=[PRE], post_sequences=[POST])
    assert features({"Z": read_counts(tmp_path / "a.npz")}, "z")[0].tolist() == [[-1, 1]]
    np.save(tmp_path / "aquila_run.npy", POST)
    read_counts(tmp_path / "aquila_run.npy", "pennylane")
    assert "every sign is wrong" in warned()


@pytest.mark.parametrize(
    ("name", "order", "wanted"),
    [
        ("sorted_registers.json", None, [-1, 1]),
        ("c-prob-col.csv", "qiskit", [0.25, 0.5]),
        ("eigenvalue_counts.txt", None, [1]),
        ("wrapped_counts.json", "pennylane", [-1, 0.5]),
        ("shot_list.csv", "pennylane", [0.5, -0.5]),
        ("braket_local.json", None, [-1, 1]),
        ("aquila.json", None, [-1, 1]),
        ("aquila_counts.json", None, [-1, 1]),
    ],
)
def test_the_samples(shared, name, order, wanted):
    counts = read_counts(shared / "samples" / "faults" / "devices" / name, order)
    assert features({"Z": counts}, "z")[0].tolist() == [wanted]


@pytest.mark.parametrize("seed", SEEDS)
def test_qiskits_own_expectation_values(means, seed):
    from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
    from qiskit.result import sampled_expectation_value
    from qiskit_aer import AerSimulator

    generator = np.random.default_rng(seed)
    sizes = generator.integers(1, 4, generator.integers(1, 4)).tolist()
    width = sum(sizes)
    circuit = QuantumCircuit(QuantumRegister(width), *map(ClassicalRegister, sizes))
    for qubit in range(width):
        circuit.ry(generator.uniform(0, np.pi), qubit)
    circuit.measure(range(width), generator.permutation(width).tolist())
    result = AerSimulator().run(circuit, shots=64, memory=True, seed_simulator=seed).result()
    words = ["".join(generator.permutation(["Z", *generator.choice([*"IZ"], width - 1)]))]
    joined = {key.replace(" ", ""): n for key, n in result.get_counts().items()}
    wanted = [[sampled_expectation_value(joined, word[::-1]) for word in words]]
    for saved, order in (
        (json.dumps({"job": result.to_dict()}, default=str), None),
        ({"job_id": "a", "output": result.get_counts()}, "qiskit"),
        ({"memory": result.get_memory()}, "qiskit"),
    ):
        np.testing.assert_allclose(means(saved, order, observables=words), wanted)


@pytest.mark.parametrize("seed", SEEDS)
def test_pennylanes_own_expectation_values(means, seed):
    qml = pytest.importorskip("pennylane")
    angles = np.random.default_rng(seed).uniform(0, np.pi, 2 + seed)
    wires = range(len(angles))
    z = [qml.Z(wire) for wire in wires]
    asked = [qml.counts(wires=wires), qml.sample(wires=wires), qml.counts(z[1])]
    asked += [*map(qml.sample, z), *map(qml.expval, z)]
    tape = qml.tape.QuantumScript(map(qml.RY, angles, wires), asked[:2], shots=40)
    bits = qml.device("default.qubit", seed=seed).execute(tape)[1]
    counts, samples, of_one, *rest = (
        m.process_samples(bits, qml.wires.Wires(wires)) for m in asked
    )
    signs, wanted = rest[: len(z)], [rest[len(z) :]]
    for saved in (repr(counts), repr(samples), np.transpose(signs).tolist()):
        np.testing.assert_allclose(means(saved, "pennylane"), wanted)
    np.testing.assert_allclose(means(repr(of_one)), [wanted[0][1:2]])
    with pytest.raises(InputError, match="lines may be qubits"):
        means(repr(signs), "pennylane")


@pytest.mark.parametrize("seed", SEEDS)
def test_brakets_own_expectation_values(means, seed):
    simulators = pytest.importorskip("braket.default_simulator")
    from braket.circuits import Circuit, Observable
    from braket.tasks import GateModelQuantumTaskResult

    generator, circuit = np.random.default_rng(seed), Circuit()
    for qubit in sorted(generator.choice(6, 2 + seed, replace=False).tolist()):
        circuit.ry(qubit, generator.uniform(0, np.pi)).expectation(Observable.Z(), qubit)
    raw = simulators.StateVectorSimulator().run(circuit.to_ir("OPENQASM"), shots=40)
    saved, result = raw.json(), GateModelQuantumTaskResult.from_object(raw)
    counts = {"measurement_counts": result.measurement_counts}
    for content in (saved, counts | {"measured_qubits": result.measured_qubits}):
        np.testing.assert_allclose(means(content), [result.values])


@pytest.mark.parametrize("seed", SEEDS)
def test_brakets_own_rydberg_densities(means, seed):
    tasks = pytest.importorskip("braket.tasks")
    post = (np.random.default_rng(seed).random((30, 2 + seed)) < 0.3).astype(int).tolist()
    images = [{"preSequence": [1] * len(shot), "postSequence": shot} for shot in post]
    saved = {
        "taskMetadata": {"id": "a", "shots": 30, "deviceId": "b"},
        "measurements": [{**AQUILA[0], "shotResult": image} for image in images],
    }
    result = tasks.AnalogHamiltonianSimulationQuantumTaskResult.from_string(json.dumps(saved))
    for content in (saved, result.get_counts()):
        np.testing.assert_allclose(means(content), [1 - 2 * result.get_avg_density()], atol=1e-12)
