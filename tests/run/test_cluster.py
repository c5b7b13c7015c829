"""A real Dask scheduler and workers on loopback, each in a folder of its own."""

import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.processes import COMMAND, ended, family, moody_study, started, until
from support.studies import run_here, tiny

import qrcaudit
from qrcaudit.audit.referee import audit_run
from qrcaudit.core.errors import InputError, WorkError
from qrcaudit.run import cluster
from qrcaudit.run.coordinator import execute
from qrcaudit.store.store import Store
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

pytest.importorskip("distributed")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        file = folder / "scheduler.json"
        self.scheduler = self._start(
            "scheduler", "scheduler", "--port", 0, "--scheduler-file", file
        )
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def worker(self, name, threads=1, **environment):
        options = ("--name", name, "--nthreads", threads, "--no-nanny", "--local-directory", ".")
        return self._start(name, "worker", self.address, *options, **environment)

    def altered_worker(self, name):
        copy = self.folder / "altered" / "qrcaudit"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(qrcaudit.__file__).parent, copy, ignore=ignore)
        with (copy / "readout" / "ridge.py").open("a") as source:
            source.write("# edited\n")
        return self.worker(name, PYTHONPATH=str(copy.parent))

    def _start(self, name, role, *options, **environment):
        home = self.folder / f"home-{name}"
        home.mkdir()
        command = (sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *LOOPBACK)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        environment = {**os.environ, "TMPDIR": str(home), **environment}
        return self.stack.enter_context(started(*command, cwd=home, env=environment, **quiet))


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


def done(folder):
    with Store.read(folder) as store:
        return store.done()


def test_a_changing_cluster_gives_the_local_audit(dask, tmp_path):
    study, signals = moody_study(tmp_path / "study", simulated=True)
    out, log = tmp_path / "run", tmp_path / "log"
    (signals / "hold").write_text("2")
    run = (*COMMAND, "run", study, "--out", out, "--scheduler", dask.address, "--json")
    with log.open("w") as errors, started(*run, stderr=errors) as command:
        until(lambda: "Waiting for workers" in log.read_text())
        # From here on, the model can only come with the jobs.
        (tmp_path / "study" / "moody.py").rename(tmp_path / "moody.py")
        (tmp_path / "study" / "moody_weights.py").rename(tmp_path / "moody_weights.py")
        first = dask.worker("first")
        until(lambda: list(signals.glob("held-*")) and done(out))
        dask.altered_worker("stranger")
        until(lambda: "Refused worker stranger" in log.read_text())

        late, orphans = dask.worker("late", threads=2), family(first)
        until(lambda: len(list(signals.glob("held-*"))) == 3)
        first.kill()
        until(lambda: ended(orphans))
        (signals / "hold").unlink()
        printed, _ = command.communicate()

    assert command.returncode == 0, log.read_text()
    assert "qrcaudit source" in log.read_text() and "Traceback" not in log.read_text()
    until(lambda: ended(family(late)), seconds=30)
    fits = [seed for path in signals.glob("fits-*") for seed in path.read_text().split()]
    assert (
        len(fits) == 2 * 6 + 1
    )  # two ways to take the columns; only the fit in flight is repeated
    for name in ("moody.py", "moody_weights.py"):
        (tmp_path / name).rename(tmp_path / "study" / name)
    assert printed.strip() == run_here(study, tmp_path / "local").to_json()


def test_refused_workers_and_a_dead_scheduler_lose_nothing(dask, tmp_path, monkeypatch):
    study, signals = moody_study(tmp_path / "study")
    out = tmp_path / "run"
    plan, work = make_plan(load_study(study))
    dask.worker("only")
    with monkeypatch.context() as patch:
        ours = cluster.fingerprint()
        patch.setattr(cluster, "fingerprint", lambda: {**ours, "numpy": "1.0"})
        patch.setattr(cluster, "REFUSED_SECONDS", 0)
        with pytest.raises(WorkError, match=r"Every worker .* only \(.*numpy \S+, not 1\.0"):
            execute(plan, work, out, scheduler=dask.address)

    (signals / "hold").write_text("2")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(execute, plan, work, out, scheduler=dask.address)
        try:
            finished = until(lambda: list(signals.glob("held-*")) and done(out))
        finally:
            dask.scheduler.kill()
        with pytest.raises(WorkError, match="stopped answering"):
            running.result()
    assert done(out) >= finished and audit_run(out).missing
    (signals / "hold").unlink()
    assert run_here(study, out).to_json() == run_here(study, tmp_path / "local").to_json()


def test_an_unreachable_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    plan, work = make_plan(load_study(tiny()))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{silent.getsockname()[1]}", "tcp://127.0.0.1:port"):
            with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
                execute(plan, work, tmp_path, scheduler=address)
