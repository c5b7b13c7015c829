import gzip

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from support.idx import idx_bytes

from qrcaudit.core.errors import InputError
from qrcaudit.data.readers.files import load_files
from qrcaudit.data.readers.labels import disguised

RNG = np.random.default_rng(0)
X, Q, Y = RNG.normal(size=(60, 2)), RNG.normal(size=(60, 2)), np.arange(60) % 5 // 3
IMAGES = RNG.integers(256, size=(60, 4, 5), dtype=np.uint8)
FRAME = pd.DataFrame(
    {
        "id": [f"s{row}" for row in range(60)],
        **{f"x{at}": X[:, at] for at in range(2)},
        **{f"q{at}": Q[:, at] for at in range(2)},
        "y": np.array(["cat", "dog"])[Y],
    }
)
ROLES = {"label": "y", "inputs": "x*", "features": "q*"}
SPLIT = ["train"] * 40 + ["test"] * 20


@pytest.fixture
def save(tmp_path):
    def write(name, content, **options):
        if name.endswith(".npz"):
            np.savez(tmp_path / name, **content)
        elif name.endswith(".npy"):
            np.save(tmp_path / name, content)
        else:
            content.to_csv(tmp_path / name, **{"index": False, **options})
        return tmp_path / name

    return write


def assert_whole(dataset, train=60):
    assert np.array_equal(dataset.inputs(np.arange(60)), X)
    assert np.array_equal(dataset.labels, Y)
    assert np.array_equal(dataset.measured, Q)
    assert len(dataset.x_train) == train


def test_formats_give_one_digest(save):
    shouting = FRAME.assign(y=FRAME.y.where(FRAME.index % 4 > 0, FRAME.y.str.upper() + " "))
    paths = [
        save("a.csv", FRAME),
        save("b.csv", shouting, sep=";", decimal=",", index=True),
        save("c.npz", {"x": X, "q": Q, "y": Y.astype(float)}),
        [save("x.npy", X), save("q.npy", Q), save("y.npy", Y[:, None])],
        [save("x.csv", pd.DataFrame(X), header=False), save("d.csv", FRAME[["q0", "q1", "y"]])],
    ]
    datasets = [load_files("d", path=path, **ROLES) for path in paths]
    for dataset in datasets:
        assert_whole(dataset)
    assert len({dataset.digest for dataset in datasets}) == 1
    assert [dataset.class_names for dataset in datasets[1:3]] == [("cat", "dog"), ("0", "1")]
    assert not datasets[0].warnings
    assert "by position" in datasets[3].warnings[0]


def test_remaining_columns_are_inputs_but_an_id_is_not(save):
    dataset = load_files("d", path=save("a.csv", FRAME), features="q*")
    assert_whole(dataset)
    assert "'id' only names the rows" in dataset.warnings[0]


def test_tables_join_on_the_id(save):
    inputs = save("a.csv", FRAME[["id", "x0", "x1", "y"]])
    measured = FRAME[["id", "q0", "q1", "y"]][::-1].rename(columns={"id": "ID"})
    dataset = load_files("d", path=[inputs, save("b.csv", measured)], id="id", **ROLES)
    assert_whole(dataset)
    assert dataset.ids.tolist() == list(FRAME.id)
    for other, id, message in [
        (measured[1:], "id", r"'s59' of .*a\.csv are not in .*b\.csv"),
        (measured.replace("s3", "s4"), "id", "repeats the id.* 's4'"),
        (measured[1:], None, "has 60 rows, but .* has 59"),
        (measured, None, "Join the files on an id"),
    ]:
        with pytest.raises(InputError, match=message):
            load_files("d", path=[inputs, save("b.csv", other)], id=id, **ROLES)


def test_ways_to_give_a_test_split(save):
    words = ["Train"] * 30 + ["VAL"] * 10 + ["testing"] * 20
    mixed = pd.concat([FRAME.assign(part=words)[40:], FRAME.assign(part=words)[:40]])
    arrays = {"x": X, "q": Q, "y": Y}
    train = {f"{key}_train": array[:40] for key, array in arrays.items()}
    test = {f"{key}_test": array[40:] for key, array in arrays.items()}
    for options in [
        {"path": save("a.csv", mixed), "split": "part"},
        {"path": save("b.csv", FRAME.assign(is_test=FRAME.index >= 40)), "split": "is_test"},
        {"path": save("c.csv", FRAME[:40]), "test": save("d.csv", FRAME.iloc[40:, ::-1])},
        {"path": save("e.npz", train | test)},
        {
            "path": [save(f"{key}.npy", array[:40]) for key, array in arrays.items()],
            "test": [save(f"{key}.npy", array) for key, array in reversed(test.items())],
        },
    ]:
        assert_whole(load_files("d", **options, **ROLES), train=40)


def test_groups_share_one_numbering_with_the_shifted_set(save):
    frame = FRAME.assign(who=[f"p{row % 12}" for row in range(60)])
    paths = {"path": save("a.csv", frame[:50]), "shift": save("b.csv", frame[50:])}
    dataset = load_files("d", group="who", **paths, **ROLES)
    assert_whole(dataset, train=50)
    assert (len(dataset.x_test), len(dataset.x_shift)) == (0, 10)
    assert np.array_equal(dataset.groups, np.arange(60) % 12)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (FRAME, {"inputs": "x*,q0"}, "'q0' is used both as a measured feature and as an input"),
        (FRAME, {"label": "x0", "inputs": "x1", "target": "classes"}, "looks continuous"),
        (FRAME, {"label": "id"}, "looks like an id"),
        (FRAME.assign(y=FRAME.y.mask(FRAME.index == 4)), {}, r"row 5 \(line 6\), column 'y'"),
        (FRAME.assign(part=[0, 1] * 30), {"split": "part"}, "'0' does not say which part"),
        (FRAME.assign(part="train"), {"split": "part"}, "no test rows"),
        (FRAME.assign(part=SPLIT), {"inputs": None}, "'part' looks like a train and test split"),
        (FRAME[["q0", "y"]], {"inputs": None}, "no column left"),
    ],
)
def test_bad_tables_name_the_cause(save, frame, options, message):
    with pytest.raises(InputError, match=message):
        load_files("d", path=save("a.csv", frame), **ROLES | options)


def test_a_label_in_disguise_is_named(save):
    frame = FRAME.assign(
        q_scaled=3 - 2 * Y + 0.05 * Q[:, 0],
        q_flipped=np.where(np.arange(60) == 7, 1 - Y, Y),
        q_in_test=np.where(np.arange(60) >= 40, Y, Q[:, 0]),
        q_honest=(2 * Y - 1) * RNG.uniform(0.1, 1, 60),
        x_leak=Y,
        part=SPLIT,
    )
    dataset = load_files("d", path=save("a.csv", frame), split="part", **ROLES)
    assert dataset.disguised == ("q_scaled", "q_flipped", "q_in_test")
    assert "input 'x_leak' looks like the label" in dataset.warnings[0]


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_honest_features_raise_no_alarm(load):
    x, y = load(return_X_y=True)
    assert not disguised(x, y, np.zeros(len(y))).any()


def test_images_in_npz_and_idx_files(save, tmp_path):
    for part, rows in (("train", slice(40)), ("t10k", slice(40, 60))):
        (tmp_path / f"{part}-images-idx3-ubyte").write_bytes(idx_bytes(IMAGES[rows]))
        labels = gzip.compress(idx_bytes(Y[rows].astype(np.uint8)))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(labels)
    train, test = (tmp_path / f"{part}-images-idx3-ubyte" for part in ("train", "t10k"))
    one_hot = np.eye(2)[Y]
    keys = {
        "X_train": IMAGES[:40],
        "y_train": one_hot[:40],
        "X_test": IMAGES[40:],
        "y_test": Y[40:],
    }
    for options in [
        {"path": train, "test": test},
        {"path": train, "test": test, "labels": save("y.csv", pd.DataFrame({"kind": Y[:40]}))},
        {"path": save("a.npz", keys)},
    ]:
        dataset = load_files("d", **options)
        assert dataset.x_train.dtype == np.uint8
        assert np.array_equal(dataset.x_test, IMAGES[40:])
        assert np.array_equal(dataset.labels, Y)
    bare = load_files("d", path=save("pictures.npy", IMAGES), labels=save("kinds.npy", Y))
    assert np.array_equal(bare.x_train, IMAGES)
    with pytest.raises(InputError, match="20 samples but 60 labels"):
        load_files("d", path=test, labels=tmp_path / "kinds.npy")


def test_cifar_planes_are_colours(tmp_path):
    (tmp_path / "batch.bin").write_bytes(b"\x03" + b"\xff" * 1024 + bytes(2048))
    dataset = load_files("d", path=tmp_path / "batch.bin")
    assert dataset.x_train.shape == (1, 32, 32, 3)
    assert (dataset.x_train == [255, 0, 0]).all()


def test_image_folders(tmp_path):
    for row, image in enumerate(IMAGES):
        folder = tmp_path / SPLIT[row].title() / ["bus", "train"][Y[row]]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).convert("RGB" if row % 2 else "L").save(folder / f"{row:02}.PNG")
    for stray in (".DS_Store", "Train/bus/._00.PNG", "Train/bus/Thumbs.db"):
        (tmp_path / stray).write_text("stray")
    dataset = load_files("d", path=tmp_path)
    assert dataset.class_names == ("bus", "train")
    assert np.array_equal(dataset.x_test, IMAGES[40:][np.argsort(Y[40:], kind="stable")])
    apart = load_files("d", path=tmp_path / "Train", test=tmp_path / "Test")
    assert apart.digest == dataset.digest

    Image.new("RGB", (9, 9), "red").save(tmp_path / "Test/train/z.png")
    dataset = load_files("d", path=tmp_path)
    assert (dataset.x_test[-1] == [255, 0, 0]).all()
    assert "1 of 61 images were resized to 5 x 4" in dataset.warnings[0]
    (tmp_path / "Test/train/z.png").write_text("broken")
    with pytest.raises(InputError, match=r"z\.png is damaged"):
        load_files("d", path=tmp_path)
    with pytest.raises(InputError, match="no images by class"):
        load_files("d", path=tmp_path / "Train/bus")
