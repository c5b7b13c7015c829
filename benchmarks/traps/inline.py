"""Jobs in this process, which spares a small study the start-up of workers."""

from qrcaudit.run.executors import Executor
from qrcaudit.run.worker import Job, Result, run_job


class InlineExecutor(Executor):
    def __init__(self) -> None:
        self.results: dict[int, Result | None] = {}

    def slots(self) -> int:
        return 1

    def submit(self, ticket: int, job: Job) -> None:
        self.results[ticket] = run_job(job)

    def collect(self) -> dict[int, Result | None]:
        results, self.results = self.results, {}
        return results

    def close(self) -> None:
        self.results = {}
