import pandas as pd
import pytest

from qrcaudit.core.errors import InputError

Z = [[0.5, -0.5], [-1, 1]]  # of {"01": 2, "11": 1, "00": 1} and {"10": 4}, leftmost first


@pytest.mark.parametrize(
    ("lines", "rows"),
    [
        ("shot,bitstring 0,01 1,01 2,11 3,00", 1),
        (",bitstring 0,01 1,01 2,11 3,00", 1),
        ("01 01 11 00", 1),
        ("id,shot,bits a,0,01 a,1,01 a,2,11 a,3,00 b,0,10", 2),
        ("circuit,outcome 0,01 0,01 0,11 0,00 1,10", 2),
        ("shot,q1,q0 0,1,0 1,1,0 2,1,1 3,0,0", 1),
        ("q0,q1 1,-1 1,-1 -1,-1 1,1", 1),
        ("0,1 0,1 1,1 0,0", 1),
        ("q0,q1,count 0,1,2 1,1,1 0,0,1", 1),
        (",01,11,00,10 s0,2,1,1, s1,,,,4", 2),
        ("00,01,10,11 1,2,0,1 0,0,4,0", 2),
        ("name,00,01,10,11,shots a,1,2,0,1,4 b,0,0,4,0,4", 2),
        ("id,count_00,count_01,count_10,count_11 7,1,2,0,1 8,0,0,4,0", 2),
        ("id,p00,p01,p10,p11,shots 7,0.25,0.5,0,0.25,4 8,0,0,1,0,4", 2),
        ("bitstring,s0,s1 00,1,0 01,2,0 10,0,4 11,1,0", 2),
        ("bitstring,count,probability 01,2,0.5 11,1,0.25 00,1,0.25", 1),
        ("bitstring,shots,probability 01,2,0.5 11,1,0.25 00,1,0.25", 1),
        ("bitstring,count,frequency 01,2,0.5 11,1,0.25 00,1,0.25", 1),
        ("bitstring,probability,shots 01,0.5,4 11,0.25,4 00,0.25,4", 1),
        ("bitstring,count,shots 01,2,4 11,1,4 00,1,4", 1),
        ("bitstring,count,parity 01,2,1 11,1,0 00,1,0", 1),
        ("bitstring,value 01,2 11,1 00,1", 1),
        ("a,01,20 a,11,10 a,00,10 b,10,11", 2),
        ("01,20 11,10 00,10", 1),
        ("state,count gr,2 rr,1 gg,1 er,5", 1),
    ],
)
def test_every_layout_gives_the_same_rows(means, lines, rows):
    assert means(lines.replace(" ", "\n"), "pennylane") == Z[:rows]


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("bitstring,count,parity 01,2,1 11,1,0", "'parity' are not used"),
        ("rank,bitstring,count 1,01,2 2,11,1", "'rank' is taken for the ids"),
        ("bitstring,energy 01,2 11,1", "'energy' is taken for the counts"),
    ],
)
def test_an_unused_or_guessed_column_is_named(means, warned, lines, warning):
    means(lines.replace(" ", "\n"), "qiskit")
    assert warning in warned()


@pytest.mark.parametrize("header", ["bitstring,raw,mitigated", "bitstring,counts,mitigated"])
def test_among_several_columns_the_user_chooses(means, header):
    text = f"{header}\n01,2,0\n10,2,4\n"
    with pytest.raises(InputError, match="several columns"):
        means(text, "pennylane")
    assert means(text, "pennylane", "#mitigated") == Z[1:]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("bitstring,probability 01,0.5 10,0.5", "holds probabilities"),
        ("basis,bitstring,count Z,01,3 X,01,3", "mixes the bases"),
        ("shot,bitstring 0,01 1,01 0,11 1,00", "shot numbers in 'shot' repeat"),
        ("id,00,01 a,1,2 b,,", "row 'b' has 0 shots"),
    ],
)
def test_refusals_name_their_cause(means, lines, message):
    with pytest.raises(InputError, match=message):
        means(lines.replace(" ", "\n"), "qiskit")


FRAME = pd.DataFrame([{"01": 2, "11": 1, "00": 1}, {"10": 4}])
SHOTS = pd.DataFrame([[0, 1], [0, 1], [1, 1], [0, 0]])
PAIRS = pd.DataFrame([("01", 2), ("11", 1), ("00", 1)])


@pytest.mark.parametrize("ids", [range(2), range(4), range(40), ["s0", "s1"], ["a", "b"], [7, 3]])
@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame.to_json(),
        lambda frame: frame.to_json(orient="split"),
        lambda frame: frame.fillna(0).to_json(orient="index"),
        lambda frame: frame.assign(shots=4).to_json(),
    ],
)
def test_pandas_json_is_read_the_right_way_round(means, ids, write):
    frame = pd.concat([FRAME] * (len(ids) // 2)).set_axis(ids)
    assert means(write(frame), "pennylane") == Z * (len(ids) // 2)


@pytest.mark.parametrize("ids", [range(2), range(12), ["s0", "s1"]])
def test_a_transposed_frame_may_have_totals(means, ids):
    frame = pd.concat([FRAME] * (len(ids) // 2)).set_axis(ids).T
    for each in (frame, frame.assign(Total=frame.sum(axis=1))):
        assert means(each.to_csv(), "pennylane") == Z * (len(ids) // 2)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (SHOTS.reindex(columns=range(3), fill_value=0).to_csv(index=False), [0.5, -0.5, 1]),
        ((1 - 2 * SHOTS).to_csv(index=False), Z[0]),
        ((1.0 * SHOTS).to_csv(index=False, header=False, sep=" ", float_format="%.18e"), Z[0]),
        ("0\n01\n01\n11\n00", Z[0]),
        (PAIRS.to_csv(index=False), Z[0]),
        (PAIRS.to_csv(), Z[0]),
    ],
)
def test_numbered_headers_and_bits_as_floats(means, text, wanted):
    assert means(text, "pennylane") == [wanted]


@pytest.mark.parametrize(
    ("text", "wanted", "warning"),
    [
        ("0,1\n0,0\n0,0\n0,0", [[1, 0.5]], "may be the header"),
        ('{"1": 4}', [[-1]], "eigenvalue +1"),
        ('{"0": {"0": 3, "1": 1}, "1": {"0": 0, "1": 4}}', [[0.5], [-1]], "other way round"),
        ("bitstring,count\n01,2\n11,1\n\n00,1", Z[:1], "line 4 are pooled"),
    ],
)
def test_what_has_two_readings_is_named(means, warned, text, wanted, warning):
    assert means(text, "pennylane") == wanted
    assert warning in warned()


@pytest.mark.parametrize("between", ["bitstring,count", "# circuit 1"])
def test_circuits_with_no_ids_are_not_pooled(means, between):
    with pytest.raises(InputError, match=r"line 4: .* may start another circuit"):
        means(f"bitstring,count\n01,2\n11,1\n{between}\n10,4", "qiskit")
    text = "id,bitstring,count\na,01,2\na,11,1\na,00,1\n# circuit 1\nb,10,4"
    assert means(text, "pennylane") == Z
