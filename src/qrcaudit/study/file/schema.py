"""What a study may say. Unknown keys and wrong types are errors."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from qrcaudit.core import words
from qrcaudit.core.fitting import Settings
from qrcaudit.core.words import spelled


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Word = BeforeValidator(spelled)
OneOrMore = BeforeValidator(_as_list)
Count = Annotated[int, Field(ge=1, le=10**9)]
Share = Annotated[float, Field(gt=0, le=1)]
NotNegative = Annotated[float, Field(ge=0)]
Texts = Annotated[list[str], OneOrMore]
Metric = Annotated[words.Metric, Word]
Claim = Annotated[words.Claim, Word]
Policy = Annotated[words.Policy, Word]


class Table(BaseModel):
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


class Files(Table):
    """A data set of the user's own."""

    name: str | None = None
    path: Texts | None = None
    test_path: Texts | None = None
    shift_path: Texts | None = None
    labels_path: str | None = None
    label: str | None = None
    inputs: Texts | None = None
    features: Texts | None = None
    id: str | None = None
    group: str | None = None
    split: str | None = None


def _as_files(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


def _as_components(value: Any) -> Any:
    return None if spelled(value) == "all" else value


class Data(Files):
    datasets: Annotated[list[Annotated[Files, BeforeValidator(_as_files)]], OneOrMore] = []
    train: Count | None = None
    validation: Count | None = None
    test: Count | None = None
    components: Annotated[
        list[Annotated[Count | None, BeforeValidator(_as_components)]], OneOrMore
    ] = []
    train_fraction: Annotated[list[Share], OneOrMore, Field(min_length=1)] = [1.0]
    scaling: Annotated[Literal["standard", "peak"], Word] = "standard"
    pca_rows: Annotated[Literal["train", "pool"], Word] = "train"
    signs: list[Literal[1, -1]] | None = None


class BudgetTable(Table):
    trials: Annotated[int, Field(ge=1, le=10_000)] = 8
    metric: Metric = "accuracy"
    readout: Annotated[Literal["ridge", "softmax"], Word] = "ridge"


class Quantum(Table):
    model: Any = None  # a name, a file, an import path or, from Python, an object
    params: Settings = {}
    grid: Annotated[list[Settings], OneOrMore] = []
    tune: Settings = {}
    diagnostics: bool = True
    # Measurements from a device, in place of a simulation:
    counts: str | dict[str, str] | None = None
    manifest: str | None = None
    bit_order: Annotated[Literal["qiskit", "pennylane"], Word] | None = None


class BaselineTable(Table):
    model: Any = None
    params: Settings = {}
    tune: Settings = {}
    width: str | None = None  # the estimator's argument that takes the reservoir's width
    claim: Claim | None = None
    dial: Annotated[list[Count], OneOrMore] = []  # a surrogate's cost settings


class Weight(Table):
    """The weight of the noise-shot strata that it covers. A key left out covers every value."""

    noise: NotNegative | None = None
    shots: Annotated[Count | Literal["exact"], Word] | None = None
    weight: NotNegative

    def covers(self, settings: Settings) -> bool:
        noise, shots = settings.get("noise") or 0.0, settings.get("shots") or "exact"
        return self.noise in (None, noise) and self.shots in (None, shots)


class AuditTable(Table):
    policy: Policy = "calibrated"
    alpha: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    margin: NotNegative = 0.01
    metrics: Annotated[list[Metric], OneOrMore] = []  # empty: the budget's metric
    gate: Annotated[float, Field(ge=0, lt=1)] = 0.05
    # Read by the papers' policies alone:
    tiers: dict[str, Annotated[Literal["easy", "mid", "hard"], Word]] = {}
    weights: list[Weight] = []  # the first that covers a stratum counts; empty: all equal
    guard: NotNegative = 0.001
    cost_weight: NotNegative = 0.01
    simulation_weight: NotNegative = 0.01
    failure_margin: NotNegative = 0.01
    run_budget: NotNegative | None = None
    memory_budget: NotNegative = 128e9


class Probes(Table):
    repeats: Annotated[int, Field(ge=1, le=1000)] = 20
    replicates: Annotated[int, Field(ge=2, le=1000)] = 8
    train: Count = 300
    validation: Count = 100
    test: Count = 500
    shuffle: Annotated[list[Share], OneOrMore] = [0.25, 0.5, 1.0]


class Published(Table):
    """A published protocol: the leading rows of the data set, one run, fixed settings."""

    source: str
    train: Count
    test: Count
    params: Settings = {}
    scores: dict[str, float]


class Study(Table):
    name: str = "Untitled study"
    seed: Annotated[int, Field(ge=0)] = 0
    replicates: Annotated[int, Field(ge=1, le=100_000)] = 16
    data: Data
    budget: BudgetTable = BudgetTable()
    quantum: Quantum = Quantum()
    baselines: dict[str, BaselineTable] | None = None
    audit: AuditTable = AuditTable()
    probes: Probes | None = None
    published: Published | None = None
