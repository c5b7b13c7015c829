"""The real command in a process of its own, and a study with a model that misbehaves on demand."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

COMMAND = [sys.executable, "-m", "qrcaudit"]

# Files in the `signals` folder steer the model, so that its tasks keep their names.
MODEL = """\
import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin


class Moody(TransformerMixin, BaseEstimator):
    def __init__(self, signals="", mood="calm", random_state=None):
        self.signals, self.mood, self.random_state = signals, mood, random_state

    def fit(self, X, y=None):
        from moody_weights import draw

        self.weights_ = draw(self.random_state, X.shape[1])
        if self.random_state == 0:  # the trial fit, to which the signals would be the model's data
            return self
        signals = Path(self.signals)
        with (signals / f"fits-{os.getpid()}").open("a") as log:
            log.write(f"{self.random_state}\\n")
        fits = sum(len(path.read_text().split()) for path in signals.glob("fits-*"))
        while (signals / "hold").exists() and fits > int((signals / "hold").read_text()):
            (signals / f"held-{os.getpid()}").touch()
            time.sleep(0.02)
        if (signals / "upset").exists() and self.random_state % 2:
            self._misbehave()
        return self

    def transform(self, X):
        return np.tanh(X @ self.weights_)

    def _misbehave(self):
        print("a model may print")
        if self.mood == "raise":
            raise ValueError("no luck")
        if self.mood == "nan":
            self.weights_ = self.weights_ * np.nan
        if self.mood == "memory":
            np.empty(2**58, np.uint8)
        if self.mood == "exit":
            os._exit(7)
        if self.mood == "kill":
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
"""
WEIGHTS = """\
import numpy as np


def draw(seed, inputs):
    return np.random.default_rng(seed).normal(size=(inputs, 12))
"""
STUDY = """\
name = "moody"
replicates = {replicates}
audit = {{ appeal = false }}
[data]
datasets = ["digits"]
components = 4
train = 200
validation = 60
test = 200
[budget]
trials = 1
[quantum]
{quantum}
[baselines]
linear = {{}}
"""


def moody_study(folder, moods=("calm",), replicates=6, simulated=False):
    """Write a study, with a baseline for each mood. Returns its file and the signals' folder."""
    signals = folder / "signals"
    signals.mkdir(parents=True)
    (folder / "moody.py").write_text(MODEL)
    (folder / "moody_weights.py").write_text(WEIGHTS)
    quick = 'model = "sklearn.kernel_approximation:RBFSampler"\nparams = { n_components = 12 }'
    text = STUDY.format(
        replicates=replicates, quantum="diagnostics = false" if simulated else quick
    )
    for mood in moods:
        params = f"{{ signals = '{signals}', mood = '{mood}' }}"
        text += f'{mood} = {{ model = "moody:Moody", claim = "matched", params = {params} }}\n'
    (folder / "study.toml").write_text(text)
    return folder / "study.toml", signals


@contextmanager
def forgetting_models():
    """Undo the import of a study's modules into this process."""
    path = list(sys.path)
    try:
        yield
    finally:
        sys.path[:] = path
        for name in ("moody", "moody_weights"):
            sys.modules.pop(name, None)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def family(process):
    with suppress(psutil.Error):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def ended(processes):
    def running(process):
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(running, processes))


@contextmanager
def started(*command, **options):
    """A process in a group of its own, which is ended with its children when the block ends."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    arguments = [str(part) for part in command]
    own_group = os.name == "posix"
    with subprocess.Popen(arguments, text=True, start_new_session=own_group, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for each in (*family(process), process):
                    with suppress(psutil.Error):
                        each.kill()
