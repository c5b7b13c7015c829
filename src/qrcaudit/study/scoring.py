"""A study's metrics and margin, which default by what its data sets predict."""

from qrcaudit.core.errors import InputError
from qrcaudit.core.rule import Rule
from qrcaudit.data.dataset import Dataset
from qrcaudit.study.datasets import task_of
from qrcaudit.study.file.schema import Study
from qrcaudit.targets.metrics import METRICS


def chosen_metric(study: Study) -> str | None:
    """The metric that the study names, if it names one."""
    if "metric" in study.budget.model_fields_set:
        return study.budget.metric
    return next((name for name in study.audit.metrics if METRICS[name].target == "values"), None)


def scoring(study: Study, datasets: list[Dataset]) -> tuple[str, Rule]:
    """The metric that tunes every model, and the rule."""
    first = datasets[0]
    metric = chosen_metric(study) or _metrics_of(first)[0]
    metrics = list(dict.fromkeys(study.audit.metrics or [metric]))
    for dataset in datasets:
        allowed = _metrics_of(dataset)
        if wrong := [name for name in (metric, *metrics) if name not in allowed]:
            other = f", or study it apart from {first.name}" * (dataset is not first)
            raise InputError(
                f"{dataset.name} cannot be scored by {wrong[0]}. Set budget.metric to "
                f"{' or '.join(allowed)}{other}.",
                "budget.metric",
            )
        _check_methods(study, dataset)
    rule = {**study.audit.model_dump(), "metrics": metrics}
    if "margin" not in study.audit.model_fields_set:
        rule["margin"] = METRICS[metrics[0]].margin
    elif rule["margin"] >= 1 and METRICS[metrics[0]].target == "values":
        raise InputError(
            f"audit.margin = {rule['margin']:g} is a share under {metrics[0]}, so it must be below "
            "1. For 10%, write 0.1.",
            "audit.margin",
        )
    return metric, Rule(**rule)


def _metrics_of(dataset: Dataset) -> list[str]:
    """The default first."""
    if (task := task_of(dataset)) and METRICS[task.metric].scalar:
        return [task.metric]
    kind = "values" if dataset.target_names else "classes"
    return [name for name, each in METRICS.items() if each.target == kind and not each.scalar]


def _check_methods(study: Study, dataset: Dataset) -> None:
    if dataset.target_names and study.budget.readout == "softmax":
        raise InputError(
            f'budget.readout = "softmax" needs classes, and {dataset.name} has real values. '
            "Leave it out."
        )
    if (dataset.target_names or dataset.timeline) and study.audit.policy != "calibrated":
        raise InputError(
            f"audit.policy = {study.audit.policy!r} is a rule for classifying independent rows, "
            f"so it cannot judge {dataset.name}. Leave it out."
        )
