"""What `plan` and `status` print."""

from collections import Counter
from pathlib import Path

from qrcaudit.core.errors import WorkError
from qrcaudit.core.machine import show_bytes
from qrcaudit.store.store import Store


def show_seconds(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def print_plan(study: str | None, jobs: int | None) -> None:
    from qrcaudit.run.coordinator import local_workers
    from qrcaudit.study.file.load import load_study
    from qrcaudit.study.planning import make_plan

    plan, work = make_plan(load_study(study))
    workers = local_workers(work, jobs)
    print(plan.name)
    print(
        f"{len(plan.cells):,} cell(s), {plan.replicates} replicates, {plan.budget.trials} trials "
        "a model"
    )
    for name, data in plan.datasets.items():
        print(
            f"{name}: {data.train:,} training, {data.validation:,} validation and "
            f"{data.test:,} test rows"
        )
    models: dict[str, set[str]] = {}
    for cell in plan.cells:
        for arm in cell.arms:
            models.setdefault(arm.name, set()).update(arm.keys)
    print(f"\n{'model':<22}{'tasks':>8}{'core time':>12}  engine")
    for name, keys in models.items():
        estimates = [work.estimates[key] for key in keys]
        engines = ", ".join(sorted({each.engine for each in estimates if each.engine}))
        seconds = show_seconds(sum(each.seconds for each in estimates))
        print(f"{name:<22}{len(keys):>8,}{seconds:>12}  {engines}".rstrip())
    memory = max(each.memory for each in work.estimates.values())
    print(
        f"\n{len(work.tasks):,} tasks in all. Estimate: about "
        f"{show_seconds(work.seconds(workers))} "
        f"on {workers} worker(s), and up to {show_bytes(memory)} of memory a worker."
    )


def print_status(folder: Path) -> None:
    with Store.read(folder) as store:
        store.verify()
        plan, done, failures = store.plan(), store.done(), store.failures()
    keys = plan.task_keys()
    missing = keys - done
    failed = sorted(missing & failures.keys())
    print(plan.name)
    print(
        f"{len(keys & done):,} of {len(keys):,} tasks done, {len(failed):,} failed, "
        f"{len(missing) - len(failed):,} waiting. The store is sound."
    )
    owners = {key: arm.name for cell in plan.cells for arm in cell.arms for key in arm.keys}
    by_model = Counter((owners.get(key, "a side task"), failures[key]) for key in failed)
    for (model, message), count in by_model.most_common(10):
        print(f"{model} failed {count:,} time(s): {message}")
    if missing:
        raise WorkError(f"{len(missing):,} task(s) are not done. Repeat `qrcaudit run` to do them.")
