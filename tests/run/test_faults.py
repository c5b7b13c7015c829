"""Kills, interruptions and broken models, with real processes."""

import json
import math
import os
import signal
import sys

import psutil
import pytest
from support.processes import COMMAND, ended, family, moody_study, started, until
from support.studies import claim, cli, run_here, tiny

from qrcaudit.audit.referee import audit_run
from qrcaudit.core.errors import WorkError
from qrcaudit.run import process
from qrcaudit.run.coordinator import execute
from qrcaudit.store.store import Store
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def done(folder):
    with Store.read(folder) as store:
        return store.done()


def ctrl_c(command):
    """Interrupt as a terminal does, the workers too, and check that all ends quietly."""
    workers = family(command)
    os.killpg(command.pid, signal.SIGINT)
    _, errors = command.communicate()
    assert command.returncode == 130
    assert [line for line in errors.splitlines() if " tasks, " not in line] == [
        "Interrupted. Finished work is kept: repeat the command to resume."
    ]
    assert workers and ended(workers)


@posix
def test_a_run_survives_ctrl_c_a_rival_and_kill_9(tmp_path):
    study, signals = moody_study(tmp_path)
    out = tmp_path / "run"
    run = (*COMMAND, "run", study, "--out", out, "--jobs", 1)
    (signals / "hold").write_text("2")

    with started(*run) as command:
        until(lambda: family(command))  # the worker is still importing
        ctrl_c(command)

    with started(*run) as command:
        until(lambda: list(signals.glob("held-*")) and done(out))
        rival = cli("run", study, "--out", out)
        assert rival.code == 2 and "Another qrcaudit run is writing" in rival.err
        assert "waiting" in cli("status", out).out
        ctrl_c(command)
    early = done(out)

    (signals / "hold").write_text("5")
    with started(*run) as command:
        until(lambda: len(list(signals.glob("held-*"))) == 2 and done(out) > early)
        workers = family(command)
        command.kill()
        _, errors = command.communicate()
        until(lambda: ended(workers))
    assert all(" tasks, " in line for line in errors.splitlines())
    assert cli("audit", out).code == 3

    (signals / "hold").unlink()
    assert run_here(study, out).to_json() == run_here(study, tmp_path / "calm").to_json()


def test_broken_models_fail_alone_and_are_retried(tmp_path):
    moods = {
        "raise": "ValueError: no luck",
        "nan": "NaN",
        "memory": "MemoryError",
        "exit": "process died",
        "kill": "process died",
    }
    study, signals = moody_study(tmp_path, moods, replicates=2)
    out = tmp_path / "run"
    calm = run_here(study, tmp_path / "calm")
    seeds = set((signals / f"fits-{os.getpid()}").read_text().split())
    upset = sum(int(seed) % 2 for seed in seeds)
    assert upset == 1, "one replicate should fail, and one finish"

    (signals / "upset").touch()
    with started(*COMMAND, "run", study, "--out", out, "--jobs", 1, "--json") as command:
        printed, errors = command.communicate()
    assert command.returncode == 3 and "Traceback" not in errors
    assert "5 of them failed" in errors
    assert not json.loads(printed)["complete"]
    status = cli("status", out).out
    assert "13 of 18 tasks done, 5 failed, 0 waiting" in status
    for mood, message in moods.items():
        assert message in next(line for line in status.splitlines() if line.startswith(mood))
    audit = audit_run(out)
    matched = claim(audit, "matched")
    assert (matched.verdict, matched.complete, matched.lower) == ("unresolved", False, -math.inf)
    assert "failed in 1 of 2 replicates" in matched.reason
    assert claim(audit, "linear").estimate == claim(calm, "linear").estimate

    (signals / "upset").unlink()
    assert run_here(study, out).to_json() == calm.to_json()


def test_run_study_needs_no_main_guard_and_leaves_no_process(tmp_path):
    study = tiny(quantum={"diagnostics": False}, baselines={"linear": {}})
    (tmp_path / "script.py").write_text(f"""\
import numpy as np, psutil, qrcaudit
from sklearn.base import BaseEstimator, TransformerMixin

class Waves(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self
    def transform(self, X):
        return np.hstack([np.sin(X), np.cos(X)])

print("began")
study = {study!r}
study["quantum"]["model"] = Waves()
print(qrcaudit.run_study(study, "run", jobs=1).missing, psutil.Process().children())
""")
    with started(sys.executable, "script.py", cwd=tmp_path) as script:
        assert script.communicate() == ("began\n0 []\n", "")


def test_workers_that_cannot_start_stop_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_PROGRAM", "raise SystemExit(1)")
    before = psutil.Process().children()
    with pytest.raises(WorkError, match="ended as it started"):
        execute(*make_plan(load_study(tiny())), tmp_path, jobs=2)
    assert psutil.Process().children() == before


@pytest.mark.parametrize("reaction", ["pass", "raise ImportError"])
def test_ctrl_c_arrives_even_if_a_library_catches_it(reaction):
    script = f"""if True:
        import signal, time
        from qrcaudit.cli.interrupts import interruptible
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with interruptible():
                try:
                    signal.raise_signal(signal.SIGINT)
                except KeyboardInterrupt:
                    {reaction}
                for _ in range(3000):
                    time.sleep(0.02)
                print("went on")
        except KeyboardInterrupt:
            print("interrupted")
    """
    with started(sys.executable, "-c", script) as child:
        assert child.communicate() == ("interrupted\n", "")
