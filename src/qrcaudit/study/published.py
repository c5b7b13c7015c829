"""A published protocol as work: one run on the data set's leading rows, at its own settings."""

from dataclasses import replace

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.fitting import Budget, FoldSpec
from qrcaudit.core.plan import CANDIDATE, Cell
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.folds import check_fold
from qrcaudit.study.file.schema import Study
from qrcaudit.study.models.baselines import baselines_for
from qrcaudit.study.models.candidates import Simulated
from qrcaudit.study.work import Work


def published_cells(
    study: Study, dataset: Dataset, study_fold: FoldSpec, budget: Budget, work: Work
) -> tuple[Cell, ...]:
    published = study.published
    if published is None:
        return ()
    fold = replace(
        study_fold, train=published.train, test=published.test, order="first", folds=None
    )
    check_fold(dataset, fold)
    fixed = {"params": {**study.quantum.params, **published.params}, "tune": {}}
    maker = Simulated(study.quantum.model_copy(update=fixed), study.budget.readout, work.code)
    candidate = maker.candidate(maker.settings({}), work.inputs(fold))
    arms = [work.arm(CANDIDATE, None, candidate.model, fold, budget, 1)]
    others = baselines_for(study.baselines, candidate, work.inputs(fold), work.code)
    names = [CANDIDATE, *(entry.name for entry in others)]
    if unknown := [name for name in published.scores if name not in names]:
        raise InputError(f"scores names {unknown[0]!r}. {suggest(unknown[0], names)}")
    arms += [
        work.arm(name, claim, replace(model, starts=()), fold, budget, 1, raw=raw)
        for name, claim, model, raw in others
        if name in published.scores
    ]
    known = {"source": published.source, "scores": published.scores, "train": published.train}
    return (Cell(dataset.name, "as published", {}, known, tuple(arms), work.test_set(fold)),)
