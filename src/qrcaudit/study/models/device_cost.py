"""What reading a reservoir with memory would cost on a device, since measuring disturbs it."""

from qrcaudit.core.fitting import FoldSpec, Settings
from qrcaudit.study.file.settings import corners
from qrcaudit.study.models.build import UserCode
from qrcaudit.study.models.candidates import Candidate
from qrcaudit.study.models.dry_run import dry_run

# Where the study states none:
_SHOTS = 10_000  # which resolve an expectation value to 0.01
_REWIND = 20


def device_cost(candidate: Candidate, fold: FoldSpec, inputs: int, code: UserCode) -> Settings:
    """The steps that a device runs for one replicate's series, once, under each scheme."""
    model = candidate.model
    params = model.params
    length = fold.washout + fold.train + fold.validation + fold.test
    shots, rewind = params.get("shots") or _SHOTS, params.get("rewind") or _REWIND
    reservoir = dry_run(model, corners(model.tune)[0], inputs, code)
    return {
        "scheme": params.get("measurement", "restart"),
        "exact": not params.get("shots"),
        "length": length,
        "shots": shots,
        "rewind": rewind,
        "steps": reservoir.device_steps(length, shots, rewind),
    }
