"""Disks that are full or read-only, and a writer that is killed inside a commit."""

import os
import signal
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.processes import forgetting_models, moody_study, started
from support.studies import cli, run_here

from qrcaudit.audit.referee import audit_run
from qrcaudit.store.database import FILE_NAME
from qrcaudit.store.store import Store

resource = pytest.importorskip("resource")
NOBODY = 65534


@pytest.fixture(scope="module")
def finished():
    """In a folder that any user may enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as name, forgetting_models():
        Path(name).chmod(0o755)
        study, _ = moody_study(Path(name), moods=(), replicates=4)
        out = Path(name, "run")
        assert cli("run", study, "--out", out).code == 0
        yield study, out, audit_run(out).to_json()


@contextmanager
def files_up_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_keeps_what_was_stored(finished, tmp_path):
    study, whole, expected = finished
    counts = []
    for size in (1000, (whole / FILE_NAME).stat().st_size - 30_000):
        with files_up_to(size):
            stopped = cli("run", study, "--out", tmp_path)
        assert stopped.code == 3 and "the disk is full" in stopped.err
        counts.append(cli("status", tmp_path).out)
    assert "The store is sound" in counts[1] and "\n0 of" not in counts[1]
    assert run_here(study, tmp_path).to_json() == expected


def test_a_full_disk_leaves_the_earlier_report_whole(finished):
    study, out, expected = finished
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    with files_up_to(1000):
        stopped = cli("run", study, "--out", out)
    assert stopped.code == 2 and "report.html" in stopped.err and "free space" in stopped.err
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    assert audit_run(out).to_json() == expected


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.iterdir())}
    for path in modes:
        path.chmod(0o555)
    root = os.geteuid() == 0
    if root:
        os.seteuid(NOBODY)
    try:
        yield
    finally:
        if root:
            os.seteuid(0)
        for path, mode in modes.items():
            path.chmod(mode)


def test_a_read_only_run_can_be_audited_but_not_written(finished):
    study, out, expected = finished
    cli("status", out)  # imports what it needs while everything is readable
    with read_only(out):
        assert cli("audit", out, "--json").out.strip() == expected
        assert cli("status", out).code == 0
        for command in (["run", study, "--out", out], ["run", study, "--out", out / "new"]):
            refused = cli(*command)
            assert refused.code == 2 and "Cannot write" in refused.err


def test_a_writer_killed_inside_a_commit_leaves_no_trace(finished):
    _, out, expected = finished
    script = """if True:
        import os, signal, sqlite3, sys
        connection = sqlite3.connect(sys.argv[1])
        connection.execute("PRAGMA cache_size = 1")
        connection.execute("UPDATE arrays SET data = zeroblob(50000)")
        os.kill(os.getpid(), signal.SIGKILL)
    """
    with started(sys.executable, "-c", script, out / FILE_NAME) as writer:
        assert writer.wait() == -signal.SIGKILL
    assert (out / f"{FILE_NAME}-journal").exists()
    assert audit_run(out).to_json() == expected
    with Store.read(out) as store:
        store.verify()
