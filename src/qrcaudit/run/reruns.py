"""Forced reruns. Each is a further edit of the model, so its tasks and their stages are new ones.

The folder's plans hold the count, so that a later run keeps to the new results.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from qrcaudit.audit.referee import stages_needed
from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.plan import Plan
from qrcaudit.core.reading import warn
from qrcaudit.store.database import FILE_NAME
from qrcaudit.store.store import Store
from qrcaudit.study.models.tracking import reruns_of


def rerun_counts(folder: Path, forced: Iterable[str]) -> dict[str, int]:
    """By a model's name, how often it was forced to run again, this time included."""
    if not (folder / FILE_NAME).is_file():
        return {}
    counts: Counter[str] = Counter()
    begun: Counter[str] = Counter()  # the reruns that the last plan began
    with Store.write(folder) as store:
        for plan in store.plans():
            now = Counter({a.name: reruns_of(a.model) for cell in plan.cells for a in cell.arms})
            begun, counts = now - counts, now | counts
        for name in forced:
            if begun[name] and _was_stopped(store):
                warn(
                    f"The last rerun of {name!r} was stopped, and is resumed. If the model has "
                    "changed again since, repeat --rerun when this run has ended."
                )
            else:
                counts[name] += 1
    return dict(counts)


def _was_stopped(store: Store) -> bool:
    done, failed = store.done(), store.failures().keys()
    plan = store.plan()
    tuning = {key for cell in plan.cells for arm in cell.arms for key in arm.keys}
    return bool((tuning | stages_needed(store).keys()) - done - failed)


def check_names(forced: Iterable[str], plan: Plan, own: set[str]) -> None:
    for name in sorted(set(forced) - own):
        known = any(cell.arm(name) for cell in plan.cells)
        cause = "is computed from the study and its files alone" if known else "names no model"
        hint = suggest(name, sorted(own)) if own else "The study has none. Leave it out."
        raise InputError(f"--rerun {name} {cause}. It takes an estimator of your own. {hint}")
