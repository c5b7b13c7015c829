"""What it takes to repeat the run, and its methods in words for a paper."""

import json

from qrcaudit.audit.referee import Audit
from qrcaudit.core.plan import APPEAL_FACTOR, Plan
from qrcaudit.report.document import Bullets, Code, Section, Tabular
from qrcaudit.report.sections.papers import METHODS
from qrcaudit.targets.metrics import METRICS


def section(audit: Audit) -> Section:
    plan = audit.plan
    real = any(data.targets for data in plan.datasets.values())
    software = [("seed", str(plan.seed)), *((k, str(v)) for k, v in audit.environment.items())]
    data = [
        (name, d.train, d.validation, d.test, len(d.targets or d.classes), d.digest)
        for name, d in plan.datasets.items()
    ]
    columns = (
        "Data set",
        "Train",
        "Validation",
        "Test",
        "Targets" if real else "Classes",
        "Content hash",
    )
    study = "\n".join(
        f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in plan.study.items()
    )
    return Section(
        "To repeat this run",
        [
            Tabular(
                "data",
                "Rows in each replicate, and the start of each set's SHA-256.",
                columns,
                data,
            ),
            Tabular(
                "versions",
                "Every random stream derives from the one seed.",
                ("Item", "Value"),
                software,
            ),
            Code(study),
        ],
    )


def reading_sections(audit: Audit) -> list[Section]:
    remarks = [("Warning: " * remark.warning) + remark.text for remark in audit.plan.reading]
    return [Section("How the input was read", [Bullets(remarks)])] if remarks else []


def methods(audit: Audit) -> str:
    plan, rule = audit.plan, audit.rule
    sizes = "; ".join(
        f"{name} ({d.train:,} training, {d.validation:,} validation and {d.test:,} test rows"
        + (f" through {d.folds}-fold cross-fitting)" if d.folds else ")")
        for name, d in plan.datasets.items()
    )
    pooled = any(data.pca_rows == "pool" for data in plan.datasets.values())
    fitted = "all rows outside the test set" if pooled else "each replicate's training rows alone"
    baselines = ", ".join(dict.fromkeys(arm.name for cell in plan.cells for arm in cell.baselines))
    readout = plan.cells[0].candidate.model.readout.kind
    design = (
        f"We used qrcaudit {audit.environment['qrcaudit']} to compare the reservoir with "
        f"{baselines}, in {len(plan.cells):,} cell(s), on {sizes}. Each of "
        f"{plan.replicates} replicates {_replication(plan)} Scaling, and PCA where used, were "
        f"fitted on {fitted}. Each model had a budget of {plan.budget.trials} trials, and was "
        f"selected by {plan.budget.metric} on validation rows. Feature maps shared a {readout} "
        "readout on standardized features."
    )
    arms = [arm for cell in plan.cells for arm in cell.arms]
    if any(arm.model.starts for arm in arms):
        design += " Each model's first trial also chose how it took the input columns."
    if any(cell.softmax for cell in plan.cells):
        design += " For the claims linear and practical, softmax could replace a ridge readout."
    if any(data.unequal for data in plan.datasets.values()):
        design += " As the classes are unequal, decision thresholds were chosen on validation rows."
    if any(arm.model.window is not None for arm in arms):
        design += " Models without memory got a window of lags, whose length and stride were tuned."
    statistics = (
        f"Gains in {' and '.join(rule.metrics)} were paired by replicate and test row. Their "
        "one-sided bounds combine the variance between replicates and between test rows, each with "
        "its own Student quantile, and an allowance for rare disagreements. Within each claim, "
        f"α = {rule.alpha:g} was divided among the cells, and for the upper bound among the "
        "baselines too. An advantage required the lower bound on the gain over every baseline to "
        f"exceed {rule.margin:g}."
    )
    statistics += _for_values(plan, rule.metrics[0])
    if rule.appeal:
        statistics += (
            f" A verdict stood only if it survived a search by the losing side with "
            f"{APPEAL_FACTOR} times the trials, which could leave its ranges."
        )
    if rule.policy != "calibrated":
        statistics += f" The {rule.policy} rule was applied as published, beside this one. "
        statistics += METHODS[rule.policy]
    declared = [
        notice.text
        for notice in audit.notices
        if notice.kind in ("post-hoc", "unverified", "approximate", "no-appeal", "raw-inputs")
    ]
    return "\n\n".join([design, " ".join([statistics, *declared])])


def _replication(plan: Plan) -> str:
    data, models = next(iter(plan.datasets.values())), "the random parts of every simulated model"
    if data.series is None:
        rows = f"{'stratified ' * (not data.targets)}training and validation rows"
        return f"redrew the {rows} and {models}, and all replicates shared the test rows."
    fresh = [each.series.fresh for each in plan.datasets.values() if each.series]
    return (
        f"redrew {'any generated series and ' * any(fresh)}{models}. The parts followed one "
        f"another in time, after a washout of {data.series.washout:,} steps, and no label of one "
        "lay after the first input of the next."
    )


def _for_values(plan: Plan, metric: str) -> str:
    kind, text = METRICS[metric], ""
    if kind.scalar:
        return f" As the {kind.score_name} is one number a replicate, only replicates counted."
    if kind.target == "values":
        text = " A gain is the share of the baseline's error that the reservoir removes."
    series = [data.series for data in plan.datasets.values() if data.series]
    if any(not each.fresh for each in series):
        text += (
            " On a recorded series, the variance between rows came from the slowest cosines of the "
            "paired differences, which allows for their correlation in time."
        )
    if any(each.fresh for each in series):
        text += " On a generated series, the variance between replicates includes that of the rows."
    return text
