"""What a data set asks of its models, which decides the baselines that answer each claim."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from qrcaudit.classical import catalogue, catalogue_series
from qrcaudit.classical.catalogue import Baseline

if TYPE_CHECKING:
    from qrcaudit.data.dataset import Dataset


@dataclass(frozen=True)
class Goal:
    values: bool = False  # or else classes
    series: bool = False
    persists: tuple[int, ...] = ()  # the inputs that are the labels' present values
    reach: int = 0  # steps back that the reservoir, or the task, is known to look

    @classmethod
    def of(cls, dataset: "Dataset") -> "Goal":
        line = dataset.timeline
        persists = line.label_inputs if line else ()
        return cls(bool(dataset.target_names), bool(line), persists, dataset.reach)

    @cached_property
    def baselines(self) -> dict[str, Baseline]:
        """The classical baselines that a study may name."""
        static = catalogue.FOR_VALUES if self.values else catalogue.FOR_CLASSES
        return catalogue_series.for_series(static, self.persists) if self.series else static

    @property
    def standard(self) -> list[str]:
        return [name for name, entry in self.baselines.items() if entry.standard]


CLASSES = Goal()
