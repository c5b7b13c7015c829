"""What the tests of a device's round trip share."""

import runpy
import sys
from unittest import mock

import numpy as np
from support.experiments import EXAMPLES

from qrcaudit.core.keys import seed_for
from qrcaudit.data.columns import Treated
from qrcaudit.data.folds import FoldMaker
from qrcaudit.study.file.load import load_study
from qrcaudit.study.models.build import build_estimator
from qrcaudit.study.planning import make_plan

SMALL_STUDY = """
replicates = 2
[data]
path = "rows.csv"
label = "label"
train = 8
validation = 4
test = 4
[budget]
trials = 2
[baselines]
linear = {}
[quantum]
diagnostics = false
"""


def write_study(folder, quantum):
    """A study of 40 rows with three skewed inputs of unlike sizes. Returns the inputs."""
    x = np.random.default_rng(0).exponential(size=(40, 3)) ** 2 * [1.0, 0.2, 0.5]
    lines = [",".join(map(repr, [*row, k % 2])) for k, row in enumerate(x.tolist())]
    (folder / "rows.csv").write_text("\n".join(["a,b,c,label", *lines]))
    (folder / "simulated.toml").write_text(SMALL_STUDY + quantum)
    (folder / "device.toml").write_text(f'{SMALL_STUDY}manifest = "out"\n{quantum}')
    return x


def run_example(name, folder):
    with mock.patch.object(sys, "argv", ["", str(folder)]):
        runpy.run_path(str(EXAMPLES / name))


def exact_features(study, run):
    _, work = make_plan(load_study(study))
    task = work.tasks[run.task]
    fold = Treated(FoldMaker(work.datasets[task.fold.dataset]).make(task.fold)[0])
    fold, settings = fold.fold(run.settings), {**run.settings, "shots": None}
    reservoir = build_estimator(task.model, settings, seed_for(task.seed, "model"), work.code)
    return reservoir.fit(fold.x_train).transform(
        np.r_[fold.x_train, fold.x_validation, fold.x_test]
    )
