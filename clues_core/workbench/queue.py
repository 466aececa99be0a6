"""The runs that wait for a reviewer."""

from functools import partial

from sqlalchemy import Connection

from clues_core.errors import Refused
from clues_core.records import QueueFilter, RunSummary
from clues_core.review.transitions import first_person, same_person, standing_of
from clues_core.settings import MAX_NAME, MAX_QUESTION, checked_text
from clues_core.store import queue, runs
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
        """The id of the next run that nobody else has claimed, and that does not wait for a colleague's approval."""
        reviewer = checked_text(reviewer, "reviewer's name", MAX_NAME, required=False)
        with self._context.store.reading() as connection:
            passed, at = {run_id}, run_id * run_id.isalnum()
            following = partial(queue.following, connection, reviewer=reviewer, only=_checked(only), share=self._share)
            while (found := following(at)) and found not in passed:
                if not (self._context.settings.second_person and _is_first(connection, found, reviewer)):
                    return found
                passed.add(at := found)
        return None

    def followed(self, run_id: str) -> list[str]:
        """The questions that a follow-up rests on, the first one first. Alone, "only women" says little."""
        questions: dict[str, str] = {}
        with self._context.store.reading() as connection:
            while (earlier := runs.followed(connection, run_id)) and earlier[0] not in questions:
                run_id, question = earlier
                questions[run_id] = question
        return list(questions.values())[::-1]

    @property
    def _share(self) -> float:
        return self._context.settings.spot_checks


def _is_first(connection: Connection, run_id: str, reviewer: str) -> bool:
    try:
        trail = runs.trail(connection, run_id)
    except Refused:  # it says so when it is opened
        return False
    first = first_person(trail.run, standing_of(trail.run, trail.events))
    return bool(first and same_person(first, reviewer))


def _checked(only: QueueFilter | None) -> QueueFilter:
    only = only or QueueFilter()
    name = only.claimed_by and checked_text(only.claimed_by, "reviewer's name", MAX_NAME)
    return only.replace(search=checked_text(only.search, "search", MAX_QUESTION, required=False), claimed_by=name)
