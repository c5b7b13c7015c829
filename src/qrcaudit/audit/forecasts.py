"""Real-valued predictions against the truth, the horizon and the delay, for the report to draw."""

from statistics import fmean

import numpy as np

from qrcaudit.audit.analysis import Analysis, Context, Row
from qrcaudit.core.plan import Arm, Cell
from qrcaudit.targets.real import scaled_errors, squared_correlations

_MOST_CELLS, _MOST_ROWS = 4, 250


def forecast_analyses(context: Context) -> list[Analysis]:
    evidence, metric = context.evidence, context.rule.metrics[0]
    cells = [cell for cell in evidence.plan.cells if evidence.complete(*cell.arms)]
    real = [cell for cell in cells if evidence.plan.datasets[cell.source].targets]
    real = real[:: -(-len(real) // _MOST_CELLS) or 1]
    if metric == "capacity":
        tables = {"memory": [row for cell in real for row in _memory(context, cell)]}
    else:
        tables = {"forecast_sample": [row for cell in real for row in _forecasts(context, cell)]}
    if metric == "valid-time":
        tables["horizons"] = [row for cell in real for row in _closed_loop(context, cell)]
    else:
        tables["horizons"] = _horizons(context, [cell for cell in cells if "horizon" in cell.axes])
    tables = {name: rows for name, rows in tables.items() if rows}
    series = any(data.series for data in evidence.plan.datasets.values())
    title = "Memory" if metric == "capacity" else "Forecasts" if series else "Predictions"
    return [Analysis("forecasts", title, [], tables)] if tables else []


def _shown(context: Context, cells: list[Cell]) -> list[str]:
    """The reservoir, and the baseline that does best in these cells for each claim."""
    evidence, metric = context.evidence, context.rule.metrics[0]
    merits: dict[tuple[str | None, str], float] = {}
    for cell in cells:
        for arm in cell.arms:
            merit = float(evidence.values(cell, arm, metric).mean())
            merits[arm.claim, arm.name] = merits.get((arm.claim, arm.name), 0.0) + merit
    best = dict(sorted(merits, key=merits.__getitem__))
    return [best[claim] for claim in (None, "linear", "matched", "practical") if claim in best]


def _arms(context: Context, cell: Cell) -> list[Arm]:
    return list(filter(None, map(cell.arm, _shown(context, [cell]))))


def _place(cell: Cell) -> Row:
    return {"dataset": cell.dataset, "cell": cell.label}


def _forecasts(context: Context, cell: Cell) -> list[Row]:
    """Of the first replicate and target, for the reservoir and the strongest classical model."""
    evidence, metric, rows = context.evidence, context.rule.metrics[0], []
    ours, *others = _arms(context, cell)
    others = sorted(others, key=lambda arm: -evidence.values(cell, arm, metric).mean())[:1]
    target = evidence.plan.datasets[cell.source].targets[0]
    for arm in (ours, *others):
        labels, output = next(evidence.forecasts(cell.test_set, arm.keys, metric))
        if labels.ndim == 3:  # the first closed loop
            labels, output = labels[0], output[0]
        else:
            labels, output = labels[:_MOST_ROWS], output[:_MOST_ROWS]
        shared = {**_place(cell), "model": arm.name, "target": target}
        rows += [
            {**shared, "row": row, "truth": truth, "prediction": prediction}
            for row, (truth, prediction) in enumerate(np.c_[labels[:, 0], output[:, 0]].tolist(), 1)
        ]
    return rows


def _memory(context: Context, cell: Cell) -> list[Row]:
    rows = []
    # A window scores by the number of its lags alone, so only models that forget are drawn.
    for arm in (arm for arm in cell.arms if arm.claim is None or arm.model.window is None):
        pairs = context.evidence.forecasts(cell.test_set, arm.keys, "capacity")
        curve = np.mean([squared_correlations(*pair) for pair in pairs], axis=0).tolist()
        shared = {**_place(cell), "model": arm.name}
        rows += [{**shared, "delay": delay, "memory": value} for delay, value in enumerate(curve)]
    return rows


def _closed_loop(context: Context, cell: Cell) -> list[Row]:
    rows = []
    for arm in _arms(context, cell):
        pairs = context.evidence.forecasts(cell.test_set, arm.keys, "valid-time")
        errors = np.concatenate([np.square(scaled_errors(*pair)).mean(axis=2) for pair in pairs])
        shared = {"series": cell.sweep("horizon"), "model": arm.name}
        curve = np.median(errors, axis=0).tolist()
        rows += [{**shared, "horizon": step, "score": e} for step, e in enumerate(curve, 1)]
    return rows


def _horizons(context: Context, cells: list[Cell]) -> list[Row]:
    sweeps: dict[str, list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: cell.axes["horizon"]):
        sweeps.setdefault(cell.sweep("horizon"), []).append(cell)
    return [
        {
            "series": sweep,
            "model": name,
            "horizon": cell.axes["horizon"],
            "score": fmean(context.evidence.score(cell, arm, context.rule.metrics[0])),
        }
        for sweep, members in sweeps.items()
        for name in _shown(context, members)
        for cell in members
        if (arm := cell.arm(name))
    ]
