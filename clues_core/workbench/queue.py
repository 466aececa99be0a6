"""The runs that wait for a reviewer."""

from clues_core.records import QueueFilter, RunSummary
from clues_core.settings import MAX_NAME, MAX_QUESTION, checked_text
from clues_core.store import queue
from clues_core.workbench.context import Context


class Queue:
    def __init__(self, context: Context) -> None:
        self._context = context

    def waiting(self, only: QueueFilter | None = None, limit: int | None = None, skip: int = 0) -> list[RunSummary]:
        """Most urgent first, and among equals the oldest."""
        with self._context.store.reading() as connection:
            return queue.waiting(connection, _checked(only), self._share, limit and max(limit, 0), max(skip, 0))

    def size(self, only: QueueFilter | None = None) -> int:
        with self._context.store.reading() as connection:
            return queue.size(connection, _checked(only), self._share)

    def after(self, run_id: str, reviewer: str = "", only: QueueFilter | None = None) -> str | None:
        """The id of the next run that nobody else has claimed."""
        reviewer = checked_text(reviewer, "reviewer's name", MAX_NAME, required=False)
        with self._context.store.reading() as connection:
            return queue.following(connection, run_id * run_id.isalnum(), reviewer, _checked(only), self._share)

    @property
    def _share(self) -> float:
        return self._context.settings.spot_checks


def _checked(only: QueueFilter | None) -> QueueFilter:
    only = only or QueueFilter()
    name = only.claimed_by and checked_text(only.claimed_by, "reviewer's name", MAX_NAME)
    return only.replace(search=checked_text(only.search, "search", MAX_QUESTION, required=False), claimed_by=name)
