"""The order and grouping of jobs, and what a dying worker costs."""

from collections import Counter

from support.processes import moody_study
from support.studies import InlineExecutor, tiny

from qrcaudit.audit.referee import audit_run
from qrcaudit.run import coordinator
from qrcaudit.run.batches import batches
from qrcaudit.run.remote import user_modules
from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan


class Mortal(InlineExecutor):
    def __init__(self, fatal):
        super().__init__()
        self.fatal, self.deaths, self.sent = fatal, 0, Counter()

    def submit(self, ticket, job):
        self.sent.update(task.key for task in job.tasks)
        if self.fatal(self, job):
            self.deaths += 1
            self.results[ticket] = None
        else:
            super().submit(ticket, job)


def run_with(executor, folder, monkeypatch):
    monkeypatch.setattr(coordinator, "_executor", lambda *_: executor)
    study, _ = moody_study(folder, replicates=12)
    coordinator.execute(*make_plan(load_study(study)), folder / "run")
    return audit_run(folder / "run")


def test_a_crashing_model_costs_about_one_process_for_each_of_its_tasks(tmp_path, monkeypatch):
    executor = Mortal(lambda _, job: any(t.model.path == "moody:Moody" for t in job.tasks))
    assert run_with(executor, tmp_path, monkeypatch).missing == 12
    assert executor.deaths == 12 + 1
    planned, softmax, first_job = 36, 24, 3
    assert executor.sent.total() == planned + softmax + first_job  # nothing else is done twice


def test_a_worker_that_dies_once_fails_no_task(tmp_path, monkeypatch):
    executor = Mortal(lambda executor, _: not executor.deaths)
    assert run_with(executor, tmp_path, monkeypatch).missing == 0


def test_each_engine_is_compiled_once_while_classical_tasks_run():
    _, work = make_plan(load_study(tiny(replicates=10)))
    jobs = list(batches(work.tasks.values(), work))
    assert Counter(task.key for job in jobs for task in job) == Counter(work.tasks.keys())
    assert all(len({task.fold for task in job}) == 1 for job in jobs)
    engines = [{work.estimates[task.key].engine for task in job} for job in jobs]
    used = set().union(*engines) - {None}
    assert len(used) == 3 and set().union(*engines[:3]) == used
    assert engines[3:11] == [{None}] * 8


def test_only_the_modules_in_use_are_sent_to_a_cluster(tmp_path):
    study, _ = moody_study(tmp_path)
    (tmp_path / "private.py").write_text("SECRET = 1")
    (tmp_path / "numpy.py").write_text("hidden by the installed package")
    _, work = make_plan(load_study(study))
    with work.code.modules.entered():
        assert set(user_modules(tmp_path)) == {"moody.py", "moody_weights.py"}
