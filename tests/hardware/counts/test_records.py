import numpy as np
import pytest

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.counts.counts import read_counts

A, B = {"10": 3, "11": 1}, {"01": 2, "00": 2}
Z = [[-1, 0.5], [1, 0]]
NOISE = {"gate_counts": {"cx": 3}, "angles": [0.1, 0.2], "backend": {"name": "a", "qubits": 5}}


@pytest.mark.parametrize(
    "content",
    [
        {"date": "today", "jobs": [{"job_id": "a", "shots": 4, "counts": c} for c in (A, B)]},
        [{"status": "DONE", "resultData": {"measurementCounts": c}, **NOISE} for c in (A, B)],
        {"config": NOISE, "run": {"whatever": [A, B]}},
        {"jobs": [{"results": [A]}, {"results": [B]}]},
        {"shots": 4, "results": {"s0": {"histogram": A}, "s1": {"histogram": B}}},
        {"test_0": A, "test_1": B},
        [A, {"counts": B}],
        [{"job": 1, "counts": repr(A)}, {"job": 2, "counts": repr(B)}],
        f'job_id,shots,counts\na,4,"{A}"\nb,4,"{B}"\n',
        [{"counts": c, "raw_counts": c} for c in (A, B)],
        [{"shots": 4, "probabilities": {k: n / 4 for k, n in c.items()}} for c in (A, B)],
        [{"bitstrings": [*c], "counts": [*c.values()]} for c in (A, B)],
        [[{"bitstring": k, "count": n} for k, n in c.items()] for c in (A, B)],
        [[*c.items()] for c in (A, B)],
        [{"memory": ["10", "10", "11", "10"]}, {"memory": ["01", "00"]}],
        {"samples": [[[1, 0], [1, 0], [1, 1], [1, 0]], [[0, 1], [0, 0]]]},
    ],
)  # fmt: skip
def test_counts_are_found_under_any_key(means, warned, content):
    assert means(content, "pennylane") == Z
    assert not warned()


@pytest.mark.parametrize(
    ("content", "choice", "rows"),
    [
        ({"raw": A, "mitigated": B}, "#mitigated", Z[1:]),
        ({"counts": A, "mitigated_counts": {"01": 3.5, "00": 0.5}}, "#counts", Z[:1]),
        ([{"counts": A, "ideal": B}, {"counts": B, "ideal": A}], "#ideal", Z[::-1]),
        ({"s0": {"u": A, "v": B}, "s1": {"u": B, "v": A}}, "#u", Z),
        ({"raw_1": A, "mitigated_1": B}, "#raw_1", Z[:1]),
        ({"original": A, "filtered": B, "shots": 4}, "#filtered", Z[1:]),
        ({"qpu": {"samples": ["01", "00"]}, "aer": {"counts": A}}, "#qpu", Z[1:]),
        ({"jobs": {"Z": "a", "X": "b"}, "Z": A, "X": B}, "#X", Z[1:]),
        ({"test": [B], "train": [A]}, "#train+test", Z),
        ({"fez": {"raw": [A, B], "m3": [B, B]}, "kyiv": {"raw": [B, A]}}, "#fez#raw", Z),
    ],
)
def test_among_several_sets_the_user_chooses(means, content, choice, rows):
    with pytest.raises(InputError, match=r"several sets of counts.*saved\.txt#"):
        means(content, "pennylane")
    assert means(content, "pennylane", choice) == rows


@pytest.mark.parametrize(
    "failed",
    [
        None,
        {},
        "timeout",
        {"status": "ERROR"},
        {"status": "CANCELLED", "counts": A},
        {"counts": None},
        {"counts": {}},
        {"counts": []},
        {"error": "lost", "coupling_map": [[0, 1], [1, 0]]},
    ],
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_failed_job_never_shifts_the_rows(means, failed, place):
    jobs = [{"counts": A}, {"counts": B}]
    jobs.insert(place, failed)
    with pytest.raises(InputError, match=rf"(row|item) {place + 1}\b"):
        means({"jobs": jobs}, "qiskit")
    with pytest.raises(InputError, match=rf"job_{place}|item {place + 1}"):
        means({f"job_{at}": job for at, job in enumerate(jobs)}, "qiskit")


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ({"counts": A, "shots": 100}, "has 4 of 100"),
        ({"counts": A, "success": False}, "reports an error"),
        ({"counts": {"meas": A, "c": B}}, "taken for the ids"),
        ([[A, B], [A], [A, B]], "from 1 to 2 circuits"),
        ({"counts": A, "basis": "XX"}, "'basis'"),
        ({"counts": A, "bit_order": "little"}, "'bit_order'"),
        ({"counts": A, "quasi": {"10": 0.9, "11": 0.1}}, "'quasi' could also be"),
        ([{"index": 1, "counts": A}, {"index": 0, "counts": B}], "order of their 'index'"),
    ],
)
def test_what_could_change_a_number_is_named(means, warned, content, warning):
    assert means(content, "pennylane")[0] == Z[0]
    assert warning in warned()


@pytest.mark.parametrize(
    ("content", "choice", "message"),
    [
        ({"layout": {"0": 5, "1": 7}, "backend": "a"}, "", "may be something else"),
        ({"status": "FAILED", "expectations": [0.1]}, "", "no counts.*FAILED"),
        (f'job,counts\na,"{A}"\nb,\nc,"{B}"\n', "", "row 2 has no counts"),
        ({"a": A, "b": None}, "", "row 'b'"),
        ({"counts": A, "raw": None}, "#raw", "no counts under 'raw'"),
        ({"probabilities": {"10": 0.33, "11": 0.67}, "shots": 4}, "", "not probabilities"),
        ({"01": 10**9}, "", "limit is 999,999,999 shots"),
        ("{2.0: 3, 0.0: 1}", "", "eigenvalue"),
        ("[array([-1., 1., 1.]), array([1., 1., 1.])]", "", "lines may be qubits"),
        ("[[1.0, 1.0], [1.0, 1.0], [1.0, 1.0]]", "", "eigenvalue"),
    ],
)
def test_refusals_name_their_cause(means, content, choice, message):
    with pytest.raises(InputError, match=message):
        means(content, "qiskit", choice)


def test_a_long_file_is_described_in_one_line(means, remarks):
    means({"jobs": [{"counts": A}] * 2000}, "qiskit")
    [remark] = remarks
    for words in ("'jobs/counts'", "2,000 row(s)", "2 qubit(s)", "4 shots", "rightmost"):
        assert words in remark.text


def test_arrays_of_several_versions_need_a_choice(tmp_path):
    np.savez(tmp_path / "a.npz", raw=np.zeros((5, 2), int), mitigated=np.eye(3, 2))
    with pytest.raises(InputError, match="#raw"):
        read_counts(tmp_path / "a.npz", "qiskit")
    assert read_counts(tmp_path / "a.npz#raw", "qiskit").shots.tolist() == [5]


def test_all_pairs_of_1024_qubits(means):
    [row] = means({"01" * 512: 3, "1" * 1024: 1}, "pennylane", observables="z+zz")
    assert len(row) == 524_800
    assert (row[:2], row[1024:1026], row[-1]) == ([0.5, -1], [-0.5, 1], -0.5)
