"""The falsification probes as real refits: a model against its twin, with a fault on one side."""

from collections.abc import Iterator
from dataclasses import replace

from qrcaudit.classical.catalogue import BASELINES
from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Budget, FoldSpec
from qrcaudit.core.keys import seed_for
from qrcaudit.core.plan import Cell, ModelSpec
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.folds import check_fold
from qrcaudit.study.file.schema import Probes
from qrcaudit.study.work import Work

_MAP = BASELINES["random-features"]
# Each trial is also a fresh draw of the features, as when a seed is picked along with the rest.
_TWIN = ModelSpec(_MAP.path, {"width": 32}, {**_MAP.space, "random_state": {"int": [0, 10**6]}})
_LOW, _HIGH = _MAP.space["input_scale"]["log"]
_MISTUNED = ModelSpec(_MAP.path, {"width": 32, "input_scale": 10 * (_LOW * _HIGH) ** 0.5})

Side = tuple[ModelSpec, FoldSpec, Budget]


def probe_cells(
    probes: Probes | None, dataset: Dataset, study_fold: FoldSpec, budget: Budget, work: Work
) -> tuple[Cell, ...]:
    if probes is None:
        return ()
    if dataset.timeline:
        raise InputError(
            "the probes redraw independent rows, and this is a time series. Remove it."
        )
    cells = []
    for repeat in range(probes.repeats):
        seed = seed_for(study_fold.seed, "probe", repeat)
        sizes = (probes.train, probes.validation, probes.test)
        fold = FoldSpec(dataset.digest, seed, 0, *sizes, study_fold.components)
        check_fold(dataset, fold)
        for name, ours, theirs in _pairs(fold, budget, probes.shuffle):
            arms = (
                work.arm("the model", None, *ours, probes.replicates),
                work.arm("its twin", "matched", *theirs, probes.replicates, stream="twin"),
            )
            axes = {"probe": name, "shuffle": ours[1].shuffle, "repeat": repeat}
            cells.append(Cell(dataset.name, name, axes, {}, arms, work.test_set(fold)))
    return tuple(cells)


def _pairs(
    fold: FoldSpec, budget: Budget, shuffles: list[float]
) -> Iterator[tuple[str, Side, Side]]:
    for shuffle in dict.fromkeys([0.0, *map(float, shuffles)]):
        shuffled = replace(fold, shuffle=shuffle)
        fair = (_TWIN, shuffled, budget)
        yield "clean", fair, fair
        yield "pca-leak", (_TWIN, replace(shuffled, pca_rows="train+test"), budget), fair
    fair, single = (_TWIN, fold, budget), replace(budget, trials=1)
    yield "tuned-on-test", (_TWIN, replace(fold, leak="validation"), budget), fair
    yield "trained-on-test", (_TWIN, replace(fold, leak="train"), budget), fair
    yield "untuned-baseline", fair, (_TWIN, fold, single)
    yield "mistuned-baseline", fair, (_MISTUNED, fold, single)
