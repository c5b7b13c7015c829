"""Candidates whose features were measured elsewhere, and only go through the readout here."""

import numpy as np

from qrcaudit.classical.catalogue import BASELINES
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array, FoldRecord, Settings
from qrcaudit.core.keys import digest
from qrcaudit.core.plan import ModelSpec, Task
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.folds import shift_rows
from qrcaudit.study.candidates import Candidate, readout_for
from qrcaudit.study.schema import Quantum
from qrcaudit.study.settings import known_names
from qrcaudit.study.work import Work

CAVEATS = (
    "The features were measured elsewhere, so their preprocessing, their tuning and their "
    "independence from the test labels could not be verified.",
    "The bounds hold for this one device run: the replicates redraw the training rows and the "
    "baselines, not the reservoir, its noise or its calibration.",
)


class MeasuredColumns:
    """Makes the candidate from the columns that `data.features` names."""

    def __init__(self, quantum: Quantum, readout: str, dataset: Dataset, work: Work) -> None:
        if dataset.measured is None:
            raise InputError(
                'quantum.model = "features" needs data.features, the measured columns of '
                f"{dataset.name}."
            )
        if quantum.tune:
            raise InputError("quantum.tune does not apply to measured features. Remove it.")
        self.quantum, self.readout, self.dataset = quantum, readout, dataset
        self.values = dataset.measured
        self.source = digest(self.values)
        work.measured[self.source] = self._features

    def settings(self, point: Settings) -> Settings:
        return known_names({**self.quantum.params, **point}, ["ridge"], "quantum.params")

    def candidate(self, settings: Settings, inputs: int) -> Candidate:
        readout = readout_for(self.readout, settings)
        model = ModelSpec(BASELINES["linear"].path, readout=readout, source=self.source)
        return Candidate(model, self.values.shape[1])

    def _features(self, task: Task, rows: FoldRecord) -> tuple[Array, Array, Array]:
        test = np.concatenate([rows.test, shift_rows(self.dataset)])
        return self.values[rows.train], self.values[rows.validation], self.values[test]
