"""What every reader of a user's data returns, before its labels are coded and its rows split."""

from dataclasses import dataclass

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array


@dataclass(frozen=True)
class Samples:
    source: str
    x: Array
    labels: list[str]
    parts: Array  # each row's TRAIN, TEST or SHIFT
    groups: list[str] | None = None
    ids: list[str] | None = None
    measured: Array | None = None
    input_names: tuple[str, ...] = ()
    measured_names: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.labels) != len(self.x):
            raise InputError(
                f"{self.source} has {len(self.x):,} samples but {len(self.labels):,} labels. "
                "Give one label for each sample."
            )


def in_part(part: int, rows: int) -> Array:
    return np.full(rows, part, dtype=np.int8)
