"""Runs drafts as jobs. Their state is in the store, where any process sees it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from clues_core.errors import Cancelled, CluesError, NotFound, Refused, Unreachable
from clues_core.jobs.runner import Kind, Runner, Task, fault
from clues_core.records import Draft, Job, Progress, Run, new_id
from clues_core.store import Store, checkpoints, drafts, jobs, runs

Work = Callable[[Job, Progress, threading.Event], Run | Draft]

_RUN = Kind("run", "The run was cancelled.")
_AT_ONCE = 4
_BEAT_SECONDS = 1.0


@dataclass(frozen=True)
class _Attempt:
    job: Job
    claim: str = field(default_factory=new_id)


class Jobs:
    def __init__(self, store: Store, runner: Runner, work: Work) -> None:
        self._store, self._runner, self._work = store, runner, work
        self._slots = threading.Semaphore(_AT_ONCE)

    def start(self, draft: Draft) -> str:
        return self._in_background(self._add(draft))

    def run(self, draft: Draft, progress: Progress | None = None) -> str:
        """The same work in the caller's thread, with its errors raised."""
        return self._in_foreground(self._add(draft), progress)

    def take_up(self, job_id: str, draft: Draft, owner: Task[None], progress: Progress) -> bool:
        """Starts or resumes the job with this id and waits, unless it is done. False while somebody else has it.

        The caller vouches that no earlier worker with the id of `owner` is alive.
        """
        claim = owner.id + new_id()
        with self._store.writing() as connection:
            jobs.disown(connection, job_id, owner.id)
            if (job := jobs.get(connection, job_id)) is None:
                jobs.add(connection, job := Job(id=job_id, draft=draft), claim)
            elif not jobs.reclaim(connection, job_id, claim):
                return job.state == "done"
        self._runner.run(_RUN, job_id, partial(self._carry_out, _Attempt(job, claim)), progress, within=owner)
        return True

    def get(self, job_id: str) -> Job | None:
        with self._store.reading() as connection:
            return jobs.get(connection, job_id)

    def known(self, job_id: str) -> Job:
        if (job := self.get(job_id)) is None:
            raise NotFound(f"There is no job {job_id[:40]!r}. Check the id.")
        return job

    def unfinished(self) -> list[Job]:
        with self._store.reading() as connection:
            return jobs.unfinished(connection)

    def cancel(self, job_id: str) -> None:
        """A worker in another process learns of it at its next heartbeat. A finished job stays finished."""
        self.known(job_id)
        mine = self._runner.running(_RUN, job_id)  # first, so that a resume right after is spared
        with self._store.writing() as connection:
            jobs.cancel(connection, job_id)
        for task in mine:
            task.cancel()

    def resume(self, job_id: str) -> None:
        self._in_background(self._reclaim(job_id))

    def finish(self, job_id: str, progress: Progress | None = None) -> str:
        """Resumes in the caller's thread."""
        return self._in_foreground(self._reclaim(job_id), progress)

    def _add(self, draft: Draft) -> _Attempt:
        attempt = _Attempt(Job(id=new_id(), draft=draft))
        with self._store.writing() as connection:
            jobs.add(connection, attempt.job, attempt.claim)
        return attempt

    def _reclaim(self, job_id: str) -> _Attempt:
        attempt = _Attempt(self.known(job_id))
        with self._store.writing() as connection:
            if not jobs.reclaim(connection, job_id, attempt.claim):
                raise Refused(f"Run {job_id} is finished or still under way, so there is nothing to resume.")
        return attempt

    def _in_foreground(self, attempt: _Attempt, progress: Progress | None) -> str:
        job = attempt.job
        try:
            self._runner.run(_RUN, job.id, partial(self._carry_out, attempt), progress)
        except Unreachable as error:
            if not job.draft.traits.calls_model:
                raise
            raise Unreachable(f"{error} Any replies so far are saved; `clues resume {job.id}` goes on.") from None
        return job.id

    def _in_background(self, attempt: _Attempt) -> str:
        return self._runner.start(_RUN, attempt.job.id, partial(self._carry_out, attempt)).id

    def _carry_out(self, attempt: _Attempt, task: Task[None]) -> None:
        def progress(done: int, total: int, message: str) -> None:
            task.check()
            if not self._report(attempt, state="running", done=done, total=total, message=message):
                raise Cancelled(_RUN.cancelled)
            task.report(done, total, message)

        job = attempt.job
        threading.Thread(target=self._beat, args=(attempt, task), daemon=True).start()
        try:
            with self._slots:
                progress(0, 0, "Opening the database")
                made = self._work(job, progress, task.cancelled)
            # One transaction, so that a job is done exactly when its run exists.
            with self._store.writing() as connection:
                if not jobs.report(connection, job.id, attempt.claim, state="done", message=""):
                    raise Cancelled(_RUN.cancelled)
                checkpoints.clear(connection, job.id)
                if isinstance(made, Draft):
                    drafts.add(connection, made)
                else:
                    runs.add(connection, made)
        except BaseException as error:
            # Has no effect on a job that the user cancelled.
            self._report(attempt, state="failed", message=_reason(error))
            raise

    def _beat(self, attempt: _Attempt, task: Task[None]) -> None:
        while not task.ended.wait(_BEAT_SECONDS):
            with suppress(Unreachable):  # the next beat may get through
                if not self._report(attempt):
                    task.cancel()

    def _report(self, attempt: _Attempt, **changes: Any) -> bool:
        with self._store.writing() as connection:
            return jobs.report(connection, attempt.job.id, attempt.claim, **changes)


def _reason(error: BaseException) -> str:
    if isinstance(error, Cancelled | KeyboardInterrupt | SystemExit):
        return jobs.INTERRUPTED
    if isinstance(error, CluesError):
        return str(error)
    return fault("The run stopped on", error)
