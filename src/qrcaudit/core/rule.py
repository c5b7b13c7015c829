"""The audit's settings, and the strict kind of table in which a study states any settings."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from qrcaudit.core.fitting import Settings
from qrcaudit.core.words import Policy, spelled


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Word = BeforeValidator(spelled)
OneOrMore = BeforeValidator(_as_list)
Count = Annotated[int, Field(ge=1, le=10**9)]
Share = Annotated[float, Field(gt=0, le=1)]
NotNegative = Annotated[float, Field(ge=0)]
Texts = Annotated[list[str], OneOrMore]


class StudyTable(BaseModel):
    """Unknown keys and wrong types are errors."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _forgive_spelling(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        renamed: Settings = {}
        for key, value in values.items():
            name = str(key).strip().lower().replace("-", "_")
            if name in renamed:
                raise ValueError(f"{name} is given twice, in different spellings; keep one")
            renamed[name] = value
        return renamed


class Weight(StudyTable):
    """The weight of the noise-shot strata that it covers. A key left out covers every value."""

    noise: NotNegative | None = None
    shots: Annotated[Count | Literal["exact"], Word] | None = None
    weight: NotNegative

    def covers(self, settings: Settings) -> bool:
        noise, shots = settings.get("noise") or 0.0, settings.get("shots") or "exact"
        return self.noise in (None, noise) and self.shots in (None, shots)


class Rule(StudyTable):
    """How evidence becomes a verdict: a study's [audit] table, stored with its plan."""

    policy: Annotated[Policy, Word] = "calibrated"
    alpha: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    margin: NotNegative = 0.01
    metrics: list[str] = []  # a plan fills in the budget's metric
    gate: Annotated[float, Field(ge=0, lt=1)] = 0.05
    appeal: bool = False  # a study's default is True; runs of format 1 had none
    # Read by the papers' policies alone:
    tiers: dict[str, Annotated[Literal["easy", "mid", "hard"], Word]] = {}
    weights: list[Weight] = []  # the first that covers a stratum counts; empty: all equal
    guard: NotNegative = 0.001
    cost_weight: NotNegative = 0.01
    simulation_weight: NotNegative = 0.01
    failure_margin: NotNegative = 0.01
    run_budget: NotNegative | None = None
    memory_budget: NotNegative = 128e9
