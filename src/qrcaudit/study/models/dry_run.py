"""Trial fits on random rows, which show a model's size and its bad settings before any work."""

from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Settings, without
from qrcaudit.core.plan import ModelSpec
from qrcaudit.study.file.settings import corners
from qrcaudit.study.models.build import UserCode, build_estimator


def _stand_in_rows(inputs: int, rows: int) -> tuple[Any, Any]:
    return np.random.default_rng(0).normal(size=(rows, inputs)), np.arange(rows) % 2


def dry_run(
    model: ModelSpec, settings: Settings, inputs: int, code: UserCode, rows: int = 24
) -> Any:
    try:
        return build_estimator(model, settings, 0, code).fit(*_stand_in_rows(inputs, rows))
    except InputError:
        raise
    except Exception as error:
        shown = without({**model.params, **settings}, "circuit")
        raise InputError(f"the settings {shown!r:.200} do not work: {error}") from error


def feature_width(model: ModelSpec, inputs: int, code: UserCode) -> int:
    fitted = dry_run(model, corners(model.tune)[0], inputs, code, rows=512)
    try:
        return int(fitted.transform(_stand_in_rows(inputs, 2)[0]).shape[1])
    except Exception as error:
        raise InputError(f"its transform fails on {inputs} inputs: {error}") from error
