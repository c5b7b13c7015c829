import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit.circuit import Measure, Parameter
from qiskit.circuit.library import CZGate, RZZGate, SXGate
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import InstructionProperties, QubitProperties, Target
from support.studies import run_here, tiny

from qrcaudit import IsingReservoir
from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import listening
from qrcaudit.data.readers.tables import read_table
from qrcaudit.quantum.qubits.noise import make_noise
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

NAMES = "T1,T2,one_qubit_time,two_qubit_time,one_qubit_error,two_qubit_error,readout_error"
PLAIN = [
    dict(zip(NAMES.split(","), values, strict=True))
    for values in [(180, 120, 35, 300, 2e-4, 0.008, 0.012), (150, 90, 35, 300, 3e-4, 0.008, 0.02)]
]
# Qubits 2 and 1 are those of PLAIN. Qubit 0 is dead, as is the pair 2-3, and qubit 4 has blanks.
IBM = """\
Qubit,T1 (us),T2 (us),Readout assignment error ,Readout length (ns),ID error ,\
Single-qubit gate length (ns),√x (sx) error ,CZ error ,Gate length (ns),RZZ error ,Operational
0,,,0.5,2180,1,35,1,1:1,1:300,1:1,No
1,150,90,0.02,2180,0.1,35,3e-4,0:1;2:0.008,0:300;2:300,2:0.1,Yes
2,180,120,0.012,2180,0.1,35,2e-4,1:0.008;3:1,1:300;3:900,1:0.1,Yes
3,100,210,0.01,2180,0.1,35,2e-4,2:1;4:0.02,2:900;4:300,,Yes
4,,70,0.01,2180,0.1,35,2e-4,,,,Yes
"""


def read(noise, qubits=2, couplings=None):
    with listening() as remarks:
        rates = np.array(list(vars(make_noise(noise, qubits, couplings)).values()))
    return rates, " ".join(remark.text for remark in remarks if remark.warning)


@pytest.fixture
def table(tmp_path):
    def from_text(text, chosen=None, qubits=2):
        (tmp_path / "c.csv").write_text(text, "utf-8")
        records = read_table(tmp_path / "c.csv").records()
        return read({"calibration": records, "qubits": chosen}, qubits)

    return from_text


WANTED = read({"calibration": PLAIN})[0]


@pytest.mark.parametrize(
    ("name", "header", "write", "warning"),
    [
        ("T1", "T1 (usec)", str, ""),
        ("T1", "T1 in milliseconds", lambda v: v / 1e3, ""),
        ("T1", "t1_ns", lambda v: v * 1e3, ""),
        ("T1", "T1", lambda v: f"{v / 1e3} ms", ""),
        ("T1", "t1", lambda v: v / 1e6, "'t1' has no unit.*read in seconds"),
        ("T2", "T2 echo [µs]", str, ""),
        ("two_qubit_time", "CZ duration / s", lambda v: v / 1e9, ""),
        ("two_qubit_time", "2Q gate time", lambda v: v / 1e9, "read in seconds"),
        ("two_qubit_error", "2Q error rate", str, ""),
        ("two_qubit_error", "two_qubit_error", lambda v: f"{100 * v} %", ""),
        ("two_qubit_error", "CZ fidelity (%)", lambda v: 100 - 100 * v, ""),
        ("readout_error", "Readout error rate", lambda v: str(v).replace(".", ","), ""),
    ],
)
def test_spellings_and_units_give_the_same_noise(name, header, write, warning):
    rows = [{k: v for k, v in r.items() if k != name} | {header: write(r[name])} for r in PLAIN]
    rates, warned = read({"calibration": rows})
    assert_allclose(rates, WANTED)
    assert all(part in warned for part in warning.split(".*")) and bool(warned) == bool(warning)


@pytest.mark.parametrize(("units", "t1", "error"), [("-,-,-", 1, 1), ("[ms],ns,%", 1e-3, 100)])
def test_a_row_of_units_is_no_qubit(units, t1, error):
    names = ("T1", "Gate time", "Readout error")
    rows = [units.split(","), *[(180 * t1, 300, 0.02 * error)] * 2]
    rates, warned = read({"calibration": [dict(zip(names, row, strict=True)) for row in rows]})
    assert_allclose(rates[2:4], [[1 - np.exp(-0.3 / 180)] * 2, [0.02] * 2])
    assert "read as units" in warned


def test_a_file_keeps_the_units_of_its_second_line(table):
    rates, _ = table("T1,Gate time,Readout error\nms,us,%\n2,2,0.1\n2,2,0.1")
    assert_allclose(rates[2:4], [[1 - np.exp(-1e-3)] * 2, [0.001] * 2])


def test_ibms_current_layout_on_chosen_qubits(table):
    rates, warned = table(IBM, [2, 1])
    assert_allclose(rates, WANTED)
    assert not warned


def test_long_t2_and_blank_cells_are_named(table):
    rates, warned = table(IBM, [3, 4])
    assert rates[1, 0] == 0 and "T2 exceeds 2 T1 for qubit(s) 3" in warned
    assert rates[2, 1] == pytest.approx(1 - np.exp(-0.335 / 150))
    assert "no value for qubit(s) 4 in the column 'T1 (us)'" in warned and "pair" not in warned
    assert "needs swaps" in table(IBM, [1, 3])[1]


def test_ibms_older_layouts(table):
    rates, warned = table(
        "Qubit,T1 (us),T2 (us),Frequency (GHz),Prob meas0 prep1 ,Prob meas1 prep0 ,"
        "Single-qubit Pauli-X error ,CNOT error ,Gate time (ns)\n"
        ",180,120,4.9,0.012,0.012,2e-4,0_1:8e-3,0_1:335\n"
        "Q1,150,90,5.1,0.02,0.02,3e-4,1_4:0.1; 1_0:8e-3,1_4:500; 1_0:335\n"
    )
    assert_allclose(rates, WANTED)
    assert not warned
    rates, warned = table(
        "Qubit,T1 (µs),T2 (µs),Readout error,Single-qubit U2 error rate,CNOT error rate\n"
        'Q0,180,120,1.2e-2,2e-4,\nQ1,150,90,2e-2,3e-4,"cx1_2: 1e-1, cx1_0: 8e-3"\n'
    )
    assert_allclose(rates, WANTED * np.array([[1], [0], [0], [1], [1]]))
    assert "T1 and T2 are not used" in warned


def test_each_coupling_has_its_own_pairs_error():
    rows = [{"CZ error": "1:0.01", "ECR error": "2:0.03"}, {}, {"ECR error": "0:1"}]
    kept = 1 - read({"calibration": rows}, 3, np.array([[0, 1, 1], [0] * 3, [0] * 3]))[0][0]
    alone = [1 - read({"calibration": [{"CZ error": r}] * 2})[0][0, 0] for r in (0.01, 0.03)]
    assert_allclose(kept, [np.prod(alone), *alone])


@pytest.mark.parametrize("chosen", [None, [1, 2]])
@pytest.mark.parametrize("rows", ["1,0.01\n2,0.2\n3,0.1", "3,0.1\n2,0.2\n1,0.01"])
def test_the_qubit_column_names_the_rows(table, rows, chosen):
    assert_allclose(table(f"Qubit,Readout error\n{rows}", chosen)[0][3], [0.01, 0.2])


@pytest.mark.parametrize(
    ("text", "chosen", "message"),
    [
        (IBM, None, "qubit 0 has 'No'.*out of service.*noise.qubits"),
        (IBM.replace("No", "Yes").replace(":1,", ":0.01,"), None, "qubit 0 in the column '√x"),
        (IBM, [2, 3], "pair 2–3 in the column 'CZ error', so it is out of service"),
        (IBM.replace(";3:1,", ",").replace(",2:1;", ","), [2, 3], "gate time for the pair 2–3"),
        (IBM, [1, 9], "names qubit 9"),
        (IBM, [1, 1], "a different qubit"),
        (IBM, [1], "a different qubit"),
        (IBM, "1,2", "a different qubit"),
        (IBM.replace("\n3,", "\n2,"), [1, 2], "qubit 2 more than once"),
        ("T1,Gate time\n0.18,300\n0.15,300", None, "'T1' has no unit"),
        ("T1,Gate time\n180,0.3\n150,0.3", None, "'Gate time' has no unit"),
        ("T1 (min),Gate time\n1,300\n1,300", None, r"'T1 \(min\)' has a unit that is not"),
        ("Qubit,Readout error\n0,0.8\n1,0.9\n2,1.2", None, "'Readout error' holds 1.2"),
        ("Qubit,Readout error\n0,0.8%\n1,0.9", None, "some cells have a unit"),
        ("Gate time,colour\n300,red\n300,blue", None, "none of the columns.*'colour'"),
    ],
)
def test_refusals_name_the_cause(table, text, chosen, message):
    with pytest.raises(InputError, match=message):
        table(text, chosen)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Readout error,Leakage\n0.01,0.1\n0.01,0.1", "'Leakage' are not known"),
        ("Qubit,CZ error\n0,0.5\n1,0.4", "If these are percentages"),
        ("T1 (us),Gate time\n1e-4,300\n1e-4,300", "Check its unit"),
        ("Qubit,Readout error\nA,0.01\nB,0.01", "holds no qubit numbers"),
        ("Qubit,Readout error\n0,0.01\n1,0.01\nspare,0.01", "row(s) 3 are left out"),
    ],
)
def test_doubts_are_named(table, text, message):
    assert message in table(text)[1]


def target():
    """Qubits 2 and 1 are those of PLAIN, and qubit 0 has been taken out of service."""
    times = [(None, None), (150e-6, 90e-6), (180e-6, 120e-6)]
    made = Target(num_qubits=3, qubit_properties=[QubitProperties(*each) for each in times])
    for gate, seconds, errors in [
        (SXGate(), 35e-9, {(1,): 3e-4, (2,): 2e-4}),
        (RZZGate(Parameter("a")), 1e-6, {(1, 2): 0.1}),
        (CZGate(), 300e-9, {(1, 2): 0.008}),
        (Measure(), 2e-6, {(1,): 0.02, (2,): 0.012}),
    ]:
        made.add_instruction(
            gate, {q: InstructionProperties(seconds, e) for q, e in errors.items()}
        )
    return made


def test_a_target_is_its_table():
    assert_allclose(read({"calibration": target(), "qubits": [2, 1]})[0], WANTED)
    with pytest.raises(InputError, match=r"qubit 0.*out of service"):
        read(target())
    with pytest.raises(InputError, match="states no errors"):
        read(GenericBackendV2(2, noise_info=False))


def test_a_backends_two_readout_errors_are_kept_apart():
    flips = {"prob_meas1_prep0": 0.01, "prob_meas0_prep1": 0.03}
    stated = SimpleNamespace(
        qubits=[[SimpleNamespace(name=k, value=v) for k, v in flips.items()]] * 3
    )
    backend = SimpleNamespace(target=target(), properties=lambda: stated)
    assert_allclose(read({"calibration": backend, "qubits": [2, 1]})[0][3:, 0], [0.01, 0.03])


def test_a_backend_is_a_reservoirs_noise():
    backend = GenericBackendV2(3, seed=1)
    z = IsingReservoir(time=0, observables="z", noise=backend).fit_transform(np.zeros((1, 3)))
    assert_allclose(z[0], [1 - 2 * backend.target["measure"][q,].error for q in range(3)])


def test_a_backends_content_names_a_studys_tasks(tmp_path):
    def study(**quantum):
        return tiny(quantum=quantum, baselines={"linear": {}}, replicates=2, budget={"trials": 1})

    def keys(**quantum):
        return make_plan(load_study(study(**quantum)))[0].cells[0].candidate.keys

    one, same, other = (GenericBackendV2(5, seed=seed) for seed in (1, 1, 2))
    named = keys(params={"noise": one})
    assert named == keys(grid={"noise": [same.target]}) == keys(model=IsingReservoir(noise=same))
    assert named != keys(params={"noise": other})
    with warnings.catch_warnings(action="error", category=UserWarning):
        noise = {"calibration": one, "qubits": np.array([4, 3, 2, 1])}
        audit = run_here(study(params={"noise": noise}), tmp_path)
    assert not audit.missing
    assert sum("qubit(s) 4, 3, 2, 1, from" in remark.text for remark in audit.plan.reading) == 1


def test_the_sample_tables(shared):
    def sample(name, qubits):
        records = read_table(shared / "samples/faults/devices" / f"{name}.csv").records()
        return read({"calibration": records}, qubits)[0]

    for name in ("k-names", "k-seconds", "k-pct"):
        assert_allclose(sample(name, 3), sample("k0", 3))
    assert_allclose(1 - 2 * sample("rows_out_of_order", 2)[3], [0.98, 0.6])
    rates = sample("dead_pair", 2)
    assert_allclose((1 - rates[0]) * (1 - 2 * rates[3]), 0.978, atol=5e-4)
    assert sample("long_t2", 2)[1, 0] == 0


@pytest.mark.parametrize(
    "units",
    [
        "ns,us,%",
        "# ns,us,%",
        "[ns],(µs),%",
        "decay time,of a gate,bit flips\nns,us,%",
        "ns,us,%\ndecay time,of a gate,bit flips",
    ],
)
def test_units_under_the_header_reach_the_noise(table, units):
    rates, _ = table(f"T1,two_qubit_time,readout_error\n{units}\n" + "2000,0.2,0.1\n" * 4)
    assert_allclose(rates[2:4], [[1 - np.exp(-0.1)] * 2, [0.001] * 2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("T1 (us),Gate time\nns,ns\n2,2\n2,2", "has 'ns' below it"),
        ("T1,Gate time\nps,ns\n2,2\n2,2", "unit that is not known"),
        ("Gate time,CZ error\nns,x10^-3\n2,0.2\n2,0.2", "unit that is not known"),
        (",0,1\nT1 (us),180,150\nGate time,300,300", "Transpose it"),
        ("Qubit,5,6\nT1 (us),180,150\nGate time,300,300", "Transpose it"),
    ],
)
def test_a_layout_that_cannot_be_used_names_its_cause(table, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text)


def test_an_index_numbers_the_qubits_unless_a_column_does(table):
    rates, warned = table(",readout_error\n2,0.03\n1,0.02\n0,0.01")
    assert rates[3].tolist() == [0.01, 0.02] and "taken for the qubits' numbers: 2, 1, 0" in warned
    rates, warned = table(",Qubit,readout_error\n2,0,0.03\n1,1,0.02\n0,2,0.01")
    assert rates[3].tolist() == [0.03, 0.02] and not warned
