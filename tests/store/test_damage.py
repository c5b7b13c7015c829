"""Damage is found or harmless, and a repair keeps what is sound."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from support.studies import cli, run_here, tiny

from qrcaudit.audit.referee import audit_run
from qrcaudit.core.errors import InputError, WorkError
from qrcaudit.store.database import FILE_NAME, FORMAT, PAGE_BYTES, DamagedStore
from qrcaudit.store.repair import repair_store
from qrcaudit.store.salvage import Pages
from qrcaudit.store.store import Store


def study(*widths):
    model = "sklearn.kernel_approximation:RBFSampler"
    quantum = {"model": model, "grid": {"n_components": list(widths)}}
    return tiny(quantum=quantum, baselines={"linear": {}}, budget={"trials": 1})


STUDY = study(8)
TASKS = 18  # two cells and the linear model, in three replicates, under ridge and softmax


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A run whose first version had another cell, which still counts for multiplicity."""
    folder = tmp_path_factory.mktemp("original")
    run_here(study(8, 16), folder)
    return folder, run_here(STUDY, folder).to_json()


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "run")


def overwrite(folder, start, content):
    with (folder / FILE_NAME).open("r+b") as file:
        file.seek(start)
        file.write(content)


def query(folder, text, *values):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection, connection:
        return connection.execute(text, values).fetchall()


def spoil(folder, select):
    """Flip a byte near the start of each selected value."""
    content = (folder / FILE_NAME).read_bytes()
    for (value,) in query(folder, select):
        at = content.rindex(value[:40]) + 30
        overwrite(folder, at, bytes([content[at] ^ 255]))


def done(folder):
    with Store.read(folder) as store:
        return store.done()


def truncate(folder):
    content = (folder / FILE_NAME).read_bytes()
    (folder / FILE_NAME).write_bytes(content[: int(0.8 * len(content))])


DAMAGE = {
    "truncated": (truncate, range(1, TASKS)),
    "header": (lambda folder: overwrite(folder, 0, bytes(100)), [TASKS]),
    "application": (lambda folder: overwrite(folder, 68, b"junk"), [TASKS]),
    "first page": (lambda folder: overwrite(folder, 0, bytes(PAGE_BYTES)), [TASKS]),
    "index": (lambda folder: overwrite(folder, 5 * PAGE_BYTES, bytes(PAGE_BYTES)), [TASKS]),
    "outcomes": (lambda folder: spoil(folder, "SELECT record FROM outcomes"), [0]),
    "predictions": (
        lambda folder: spoil(folder, "SELECT data FROM arrays WHERE name = 'predictions' LIMIT 1"),
        [TASKS - 1],
    ),
    "folds and labels": (lambda folder: spoil(folder, "SELECT record FROM records"), [TASKS]),
    "editions": (lambda folder: spoil(folder, "SELECT edition FROM plans"), [TASKS]),
    "plans": (lambda folder: spoil(folder, "SELECT plan FROM plans"), [TASKS]),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_repaired_run_finishes_with_the_same_audit(kind, run, original):
    damage, kept = DAMAGE[kind]
    damage(run)
    damaged = (run / FILE_NAME).read_bytes()
    for verb in ("audit", "status"):
        refused = cli(verb, run)
        assert refused.code == 2 and "--repair" in refused.err and not refused.out

    assert "Rebuilt the store" in cli("status", run, "--repair").out
    assert (run / "damaged-1.sqlite").read_bytes() == damaged
    assert len(done(run)) in kept
    assert run_here(STUDY, run).to_json() == original[1]
    assert "nothing was changed" in repair_store(run)


def test_a_lost_history_is_never_passed_over(run):
    overwrite(run, PAGE_BYTES, bytes(PAGE_BYTES))
    assert "Earlier versions of the study may be lost" in repair_store(run)
    with pytest.raises(WorkError, match="Repeat"):
        audit_run(run)
    assert len(done(run)) == TASKS
    assert "multiplicity correction may be too small" in run_here(STUDY, run).to_json()
    overwrite(run, 0, bytes(100))
    repair_store(run)
    assert run_here(STUDY, run).post_hoc


def test_no_flipped_bit_changes_an_audit_silently(run, original):
    """Flips aim at the pages' headers and cell lists and at the keys, which have no checksum."""
    content, rng = (run / FILE_NAME).read_bytes(), np.random.default_rng(0)
    keys = [key.encode() for key in sorted(done(run))]
    places = [*rng.integers(len(content), size=30), *range(16, 100, 4)]
    places += [page + at for page in range(0, 9 * PAGE_BYTES, PAGE_BYTES) for at in (0, 4, 9, 11)]
    places += [
        find(key) + at
        for key in keys
        for find in (content.index, content.rindex)
        for at in (-1, 3, 24)
    ]
    found = 0
    for at in places:
        flipped = bytearray(content)
        flipped[at] ^= 1 << rng.integers(8)
        (run / FILE_NAME).write_bytes(flipped)
        try:
            assert audit_run(run).to_json() == original[1], at
        except (InputError, WorkError):
            found += 1
    assert found > len(places) / 3


def test_a_value_under_another_key_is_damage(run):
    first, second, *_ = sorted(done(run))
    copy = "SELECT data FROM arrays WHERE key = ? AND name = 'probabilities'"
    query(run, f"UPDATE arrays SET data = ({copy}) WHERE key = ?", first, second)
    with Store.read(run) as store, pytest.raises(DamagedStore):
        store.array(second, "probabilities")


def test_salvage_reads_what_sqlite_reads(tmp_path):
    rng = np.random.default_rng(0)
    sizes = [*rng.integers(60_000, size=60), *range(PAGE_BYTES - 50, PAGE_BYTES - 30), 0]
    rows = [(f"key {i}", rng.bytes(size)) for i, size in enumerate(sizes)]
    with closing(sqlite3.connect(tmp_path / "file")) as connection, connection:
        connection.executescript(f"PRAGMA page_size = {PAGE_BYTES}; CREATE TABLE t (a, b)")
        connection.executemany("INSERT INTO t VALUES (?, ?)", rows)
    with (tmp_path / "file").open("rb") as file:
        assert sorted(Pages(file).rows()) == list(enumerate(rows, 1))
        assert Pages(file).last_row_id(2) == len(rows)


def test_a_newer_store_is_left_alone(run):
    query(run, f"PRAGMA user_version = {FORMAT + 1}")
    before = (run / FILE_NAME).read_bytes()
    for command in (["audit", run], ["status", run, "--repair"]):
        refused = cli(*command)
        assert refused.code == 2 and "newer qrcaudit" in refused.err
    with pytest.raises(InputError, match="Upgrade"):
        run_here(STUDY, run)
    assert (run / FILE_NAME).read_bytes() == before
