"""What reading a reservoir with memory would cost on a device, since measuring disturbs it."""

from collections import Counter

import numpy as np

from qrcaudit.core.fitting import FoldSpec, Settings
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.folds import check_fold
from qrcaudit.data.sampling.chronological import Chronological
from qrcaudit.study.file.settings import corners
from qrcaudit.study.models.build import UserCode
from qrcaudit.study.models.candidates import Candidate
from qrcaudit.study.models.dry_run import dry_run

# Where the study states none:
_SHOTS = 10_000  # which resolve an expectation value to 0.01
_REWIND = 20


def device_cost(
    candidate: Candidate, dataset: Dataset, fold: FoldSpec, inputs: int, code: UserCode
) -> Settings:
    """The steps that a device runs for one replicate's series, once, under each scheme."""
    model = candidate.model
    params = model.params
    steps = Chronological(dataset, fold).steps(*check_fold(dataset, fold)[:3])
    # Each unbroken series starts afresh.
    lengths = Counter(np.diff(steps[1].begins, append=len(steps[0])).tolist())
    shots, rewind = params.get("shots") or _SHOTS, params.get("rewind") or _REWIND
    reservoir = dry_run(model, corners(model.tune)[0], inputs, code)
    total: Counter[str] = Counter()
    for length, count in lengths.items():
        total.update(
            {k: count * n for k, n in reservoir.device_steps(length, shots, rewind).items()}
        )
    return {
        "scheme": params.get("measurement", "restart"),
        "exact": not params.get("shots"),
        "length": len(steps[0]),
        "shots": shots,
        "rewind": rewind,
        "steps": dict(total),
    }
