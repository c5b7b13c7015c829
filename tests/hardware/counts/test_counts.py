import base64
import json
import zlib
from io import BytesIO

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.primitives import BitArray
from qiskit_aer import AerSimulator

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.counts.counts import read_counts
from qrcaudit.hardware.counts.features import features

# Two rows in Qiskit's order, and their Z0, Z1 and Z2.
ROWS = [{"001": 3, "110": 1}, {"011": 1, "000": 1}]
Z = [[-0.5, 0.5, 0.5], [0, 0, 1]]


@pytest.fixture
def read(tmp_path):
    def read(content, order="qiskit", qubits=None, name="counts.txt"):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return read_counts(path, order, qubits)

    return read


def z(counts, observables="z", **options):
    return features({"Z": counts}, observables, **options)[0].tolist()


def test_the_bit_order_is_the_one_stated(read):
    assert z(read({"01": 10})) == [[-1, 1]]
    assert z(read({"01": 10}, "pennylane")) == [[1, -1]]
    with pytest.raises(InputError, match="State the bit order"):
        read({"01": 10}, None)


def test_registers_join_and_an_unused_one_can_be_dropped(read):
    assert z(read({"00 111": 1024})) == [[-1, -1, -1, 1, 1]]
    assert z(read({"01 00": 3, "10 00": 1}, qubits=2)) == [[-0.5, 0.5]]


def test_hexadecimal_keys_need_a_width(read):
    assert z(read({"0x0": 50, "0x3": 30}, qubits=2), "z+zz") == [[0.25, 0.25, 1]]
    with pytest.raises(InputError, match="--qubits"):
        read({"0x0": 50, "0x3": 30})


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        (ROWS, None),
        ({"counts": ROWS, "shots": 4}, None),
        ({"b": ROWS[0], "a": ROWS[1]}, ("b", "a")),
        ({"10": ROWS[0], "11": ROWS[1]}, ("10", "11")),
        ([{"id": 7, "counts": ROWS[0]}, {"id": 2, "counts": ROWS[1]}], ("7", "2")),
        ("\n".join(map(json.dumps, ROWS)), None),
        ("\ufeff# from the device\r\ncounts = " + repr(ROWS), None),
        ("{np.str_('001'): np.int64(3), '110': tensor(1, requires_grad=True)}\n"
         "Counter({(0, 1, 1): 1, (0, 0, 0): array(1)})", None),
        ('```json\n[{"001": "3", "110": "1"}, {"011": 1.0, "000": 1}]\n```\n', None),
        ("row,bits,count,note\n１,001,3,a\n1,110,1,b\n2,011,1,c\n2,000,1,d\n", ("1", "2")),
        ("[{1: 3, 6: 1}, {3: 1, 0: 1}]", None),
        ([{"1": 3, "6": 1}, {"3": 1, "0": 1}], None),
        ([["001", "110", "001", "001"], ["011", "000"]], None),
        ("row,bitstring,count\na,001,3\nb,011,1\na,110,1\nb,000,1\n", ("a", "b")),
        ("My run\n\nCounts;Outcome;ID\n3;1;5\n1;110;5\n1;11;6\n1;0;6\n", ("5", "6")),
        (",row,state,n\n0,0,|001>,3\n1,0,|110>,1\n2,1,|011>,1\n3,1,|000>,1\n", ("0", "1")),
    ],
)  # fmt: skip
def test_every_form_gives_the_same_rows(read, content, ids):
    counts = read(content, qubits=3)
    assert (z(counts), counts.ids, counts.shots.tolist()) == (Z, ids, [4, 2])


@pytest.mark.parametrize(
    "content", ["001,3\n110,1\n", ",0\n001,3\n110,1\n", ",bits,count\n0,001,3\n1,110,1\n"]
)
def test_a_two_column_table_is_one_row(read, content):
    assert z(read(content)) == Z[:1]


def test_a_saved_aer_result_knows_its_width(read):
    circuit = QuantumCircuit(3)
    circuit.add_register(ClassicalRegister(3, "unused"))
    circuit.x(0)
    circuit.measure_all()
    saved = json.dumps(AerSimulator().run([circuit] * 2, shots=5).result().to_dict(), default=str)
    assert z(read(saved)) == [[1, 1, 1, -1, 1, 1]] * 2
    assert z(read(saved, qubits=3)) == [[-1, 1, 1]] * 2
    with pytest.raises(InputError, match="always 'qiskit'"):
        read(saved, "pennylane")


def tagged(kind, value):
    return {"__type__": kind, "__value__": value}


def test_ibm_runtime_results_with_two_registers_and_a_sweep(read):
    generator, fields, registers = np.random.default_rng(0), {}, []
    for name, size in (("a", 3), ("b", 9)):
        registers.append(BitArray.from_bool_array(generator.random((2, 50, size)) < 0.3))
        buffer = BytesIO()
        np.save(buffer, registers[-1].array)
        array = tagged("ndarray", base64.b64encode(zlib.compress(buffer.getvalue())).decode())
        fields[name] = tagged("BitArray", {"array": array, "num_bits": size})
    data = tagged("DataBin", {"field_names": ["a", "b"], "shape": [2], "fields": fields})
    pub = tagged("SamplerPubResult", {"data": data, "metadata": {}})
    saved = tagged("PrimitiveResult", {"pub_results": [pub], "metadata": {}})
    fields["a"] = fields.pop("a")  # the order is that of field_names, however JSON sorts its keys
    joined = BitArray.concatenate_bits(registers)
    assert z(read(saved)) == z(read([joined.get_counts(row) for row in range(2)]))


def test_ibms_web_results(read):
    data = {
        "a": {"samples": ["0x1", "0x1", "0x1", "0x0"], "num_bits": 1},
        "b": {"samples": ["0x0", "0x0", "0x0", "0x3"], "num_bits": 2},
    }
    assert z(read({"results": [{"data": data, "metadata": {}}], "metadata": {}})) == Z[:1]


def test_braket_results(read):
    shots = {"measurements": [[0, 1, 0]] * 3 + [[1, 0, 1]], "measuredQubits": [2, 0, 1]}
    shares = {"measurementProbabilities": {"110": 0.5, "000": 0.5}, "taskMetadata": {"shots": 2}}
    assert z(read([shots, shares], "pennylane")) == Z
    with pytest.raises(InputError, match="always 'pennylane'"):
        read(shots)


def test_raw_bits_of_any_width(tmp_path):
    bits = np.random.default_rng(0).random((3, 40, 130)) < 0.4
    np.save(tmp_path / "bits.npy", bits)
    np.savez(tmp_path / "bits.npz", bits=bits[..., ::-1].astype(int), ids=[5, 6, 7])
    signs = 1 - 2 * bits
    wanted = np.c_[signs[..., 129].mean(axis=1), (signs[..., 3] * signs[..., 70]).mean(axis=1)]
    for name, order in (("bits.npy", "pennylane"), ("bits.npz", "qiskit")):
        counts = read_counts(tmp_path / name, order)
        np.testing.assert_allclose(z(counts, ["Z129", "Z3Z70"]), wanted)
    assert counts.ids == ("5", "6", "7")


@pytest.mark.parametrize(
    ("content", "qubits", "message"),
    [
        ("bits,count\n1,3\n110,1\n", None, "lost their leading zeros"),
        ("bits,count\n11,3\n10,1\n", None, "lost their leading zeros"),
        ("bits,count\n1.01101E+15,3\n1,1\n", 16, "spreadsheet rounded"),
        ("bits,count\n11011011011011100,3\n1,1\n", 17, "keeps 15 digits"),
        ("bits,count\n01,3\n01,1\n", None, "occurs twice"),
        ("3,001\n1,110\n", None, "looks like bitstrings"),
        ({"1": 3, "10": 1}, 4, "binary or decimal"),
        ({"01": 3, "001": 1}, 3, "differ in length"),
        ({"01": 3}, 3, "3 qubits were stated"),
        ({"0x4": 3}, 2, "does not fit"),
        ({"0a": 3}, None, "not a bitstring"),
        ({"01": 0.25, "10": 0.75}, None, "not probabilities"),
        ({"01": -1}, None, "whole numbers"),
        ([{"01": 1}, {}], None, "row 2 is empty"),
        ([{"01": 1}, None], None, "expected counts for row 2"),
        ({"a": {"01": 0}}, None, "row 'a' has 0 shots"),
        ([], None, "no counts"),
        ([[[1, -1]]], None, "not a bit"),
        ('{"01": 1, "01": 2}', None, "occurs twice"),
        ('[{"01": 1},\n{"01"', None, "line 2 is not valid JSON"),
        ("{'01': len('ab')}", None, "nor a Python dictionary"),
        pytest.param("[" * 99_999, None, "nests", id="deep"),
        ({"__type__": "BitArray"}, None, "damaged or incomplete"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_refused(read, content, qubits, message):
    with pytest.raises(InputError, match=rf"counts\.txt.*{message}"):
        read(content, qubits=qubits)


def test_bases_are_pooled_and_joined_on_their_ids(read):
    zz = read({"a": {"00": 3}, "b": {"11": 3}}, "pennylane")
    zx = read({"b": {"00": 1}, "a": {"11": 1}}, "pennylane")
    table, names = features({"Z": zz, "zx": zx}, ["Z0", "Z1", "Z0X1", "X1"])
    assert names == ["Z0", "Z1", "Z0X1", "X1"]
    assert table.tolist() == [[0.5, 1, 1, -1], [-0.5, -1, 1, 1]]
    with pytest.raises(InputError, match="No basis measures X0"):
        features({"Z": zz, "ZX": zx}, "xyz")
    with pytest.raises(InputError, match="Row 'b' is in only one"):
        features({"Z": zz, "X": read({"a": {"00": 3}})})


def test_probabilities_have_qubit_0_first(read):
    table, names = features({"Z": read({"01": 3, "00": 1})}, "probabilities")
    assert dict(zip(names, table[0], strict=True)) == {"p00": 0.25, "p01": 0, "p10": 0.75, "p11": 0}


def test_subsampling_is_without_replacement(read):
    counts = read([{"0": 50, "1": 50}] * 2000)
    assert z(counts, shots=100) == z(counts)
    assert np.var(z(counts, shots=50)) == pytest.approx(1 / 99, rel=0.1)
    assert z(counts, shots=50) == z(read([{"1": 50, "0": 50}] * 2000), shots=50)
    assert z(counts, shots=50) != z(counts, shots=50, seed=1)
    with pytest.raises(InputError, match="row 1 has 100"):
        z(counts, shots=101)
