"""Works through a batch, one question at a time. Whoever holds the batch's lock is its only worker."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

from clues_core.errors import Cancelled, CluesError, Declined, Refused, Unreachable
from clues_core.jobs import keys
from clues_core.jobs.runner import Kind, Runner, Task, fault
from clues_core.jobs.runs import Jobs
from clues_core.llm.responses import Rejected
from clues_core.records import Draft, Progress
from clues_core.records.batches import Batch, BatchItem, BatchSummary
from clues_core.settings import MAX_QUESTION, checked_text
from clues_core.store import Store, batches, drafts

INTERRUPTED = "The workbench stopped before this batch was finished."
BATCH = Kind("batch", "The batch was stopped.")
_POLL_SECONDS = 0.2
_REJECTIONS_IN_A_ROW = 3
_log = logging.getLogger(__name__)
Summary = TypeVar("Summary", bound=BatchSummary)


class BatchWorker:
    """`interpret` turns a question into a draft. `setup` gives the key of the data and settings."""

    def __init__(
        self, store: Store, runner: Runner, jobs: Jobs, interpret: Callable[[str], Draft], setup: Callable[[], keys.Key]
    ) -> None:
        self._store = store
        self._runner = runner
        self._jobs = jobs
        self._interpret = interpret
        self._setup = setup

    def get(self, id: str) -> Batch:
        with self._store.reading() as connection:
            batch = batches.get(connection, id)
        return self.checked(batch)

    def checked(self, batch: Summary) -> Summary:
        """A batch that says it is running, while nobody holds its lock, has lost its process."""
        if batch.state == "running":
            with self._store.lock(batch.id) as free:
                if free and self._state(batch.id) == "running":
                    return batch.replace(state="stopped", message=INTERRUPTED)
        return batch

    def run(self, id: str, progress: Progress | None) -> None:
        """In the caller's thread. If another worker has the batch, waits for that one and does what it left."""
        told = False
        while (held := self._take(id)) is None:
            if progress and not told:
                batch, told = self.get(id), True
                progress(batch.done, batch.total, "The batch is running elsewhere. Waiting for it.")
            time.sleep(_POLL_SECONDS)
        self._runner.run(BATCH, id, partial(self._work, held), progress)

    def start(self, id: str) -> None:
        """In the background, unless another worker has the batch."""
        for _ in range(5):  # somebody who only looks holds the lock for a moment
            if held := self._take(id):
                self._runner.start(BATCH, id, partial(self._work, held))
                return
            time.sleep(_POLL_SECONDS)
        if self._state(id) == "stopped":
            raise Refused("The batch is still ending its last step. Resume it in a moment.")

    def stop(self, id: str) -> None:
        """A worker in another process learns of it at its next step."""
        with self._store.writing() as connection:
            if batches.get(connection, id).state == "running":
                batches.set_state(connection, id, "stopped", BATCH.cancelled)
        self._runner.cancel(BATCH, id)

    def _take(self, id: str) -> ExitStack | None:
        with ExitStack() as stack:
            if not stack.enter_context(self._store.lock(id)):
                return None
            with self._store.writing() as connection:
                batches.set_state(connection, id, "running")
                batches.forget_declines(connection, id)  # whatever stood in their way may have been mended
            return stack.pop_all()

    def _work(self, held: ExitStack, task: Task[None]) -> None:
        id = task.id
        with held:
            try:
                self._go_through(self.get(id), task)
            except BaseException as error:
                with suppress(Unreachable), self._store.writing() as connection:
                    if batches.state(connection, id) == "running":
                        batches.set_state(connection, id, "stopped", _reason(error))
                raise
            with self._store.writing() as connection:
                batches.set_state(connection, id, "done")

    def _go_through(self, batch: Batch, task: Task[None]) -> None:
        # An endpoint rejects one filtered question in the way it rejects an unpaid account. Such a question
        # is neither declined nor allowed to block the rest: it stays waiting, and the batch ends as stopped.
        rejected: list[str] = []
        in_a_row = 0
        for done, item in enumerate([item for item in batch.items if item.waiting], start=batch.done):
            task.report(done, batch.total, f"Question {done + 1} of {batch.total}: {item.question[:200]}")
            try:
                self._settle(batch, item, task)
                in_a_row = 0
            except Rejected as error:
                rejected.append(str(item.row))
                in_a_row, complaint = in_a_row + 1, error
                if in_a_row == _REJECTIONS_IN_A_ROW:
                    break
        if rejected:
            raise Unreachable(f"The model rejected the question in row {', '.join(rejected[:20])}. {complaint}")

    def _settle(self, batch: Batch, item: BatchItem, task: Task[None]) -> None:
        """Only a fault of this one question declines it. Any other would hit the next too, and stops the batch."""
        self._check_stop(task)
        if batch.setup not in self._setup():
            raise Refused(
                "The data, defaults, concept sets, named cohorts or settings have changed since this batch began, "
                "so its runs would not be alike. Change them back to resume it, or give the file again for a new batch."
            )
        try:
            self._answer(item, task)
            return
        except Declined as refusal:
            reason = " ".join([str(refusal), *(f"Try: {s}" for s in refusal.suggestions if s not in str(refusal))])
        except (CluesError, OSError, MemoryError):
            raise
        except Exception as error:
            _log.exception("Row %s of batch %s failed", item.row, batch.id)
            reason = fault("It met", error)
        with self._store.writing() as connection:
            batches.decline(connection, batch.id, item.row, reason)

    def _answer(self, item: BatchItem, task: Task[None]) -> None:
        try:
            checked_text(item.question, "question", MAX_QUESTION)
        except Refused as refusal:
            raise Declined(str(refusal)) from None
        draft = self._interpret(item.question)
        if not draft.interpretations:  # a model proposes them, in a job of its own
            key = keys.proposal(item.run_id)
            proposal = key.v1 if key.v1 and self._jobs.get(key.v1) else key.current
            self._see_through(task, proposal, draft)
            with self._store.reading() as connection:
                draft = drafts.get(connection, proposal)
        self._see_through(task, item.run_id, draft)

    def _see_through(self, task: Task[None], job_id: str, draft: Draft) -> None:
        while not self._jobs.take_up(job_id, draft, task, lambda *_: self._check_stop(task)):
            time.sleep(_POLL_SECONDS)  # another batch has the same question in hand
            self._check_stop(task)

    def _check_stop(self, task: Task[None]) -> None:
        task.check()
        if self._state(task.id) != "running":
            raise Cancelled(BATCH.cancelled)

    def _state(self, id: str) -> str:
        with self._store.reading() as connection:
            return batches.state(connection, id)


def _reason(error: BaseException) -> str:
    if isinstance(error, Cancelled):
        return BATCH.cancelled
    return str(error) if isinstance(error, CluesError) else INTERRUPTED
