"""The approved queries."""

from functools import lru_cache

from clues_core.errors import Refused
from clues_core.omop.schema import CDM
from clues_core.records import Review
from clues_core.review.transitions import check_intact
from clues_core.settings import MAX_QUESTION, checked_text
from clues_core.sql.offers import offered
from clues_core.sql.parsing import dialect_name
from clues_core.store import queue
from clues_core.workbench.comparison import compare_sql
from clues_core.workbench.context import Context

_MOST_OFFERED = 3


class Library:
    """Each entry is a whole review, so that its audit trail is checked before it is shown."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._kept_changes = lru_cache(256)(self._changes)

    def search(self, words: str = "", limit: int = 50, skip: int = 0) -> list[Review]:
        """The latest approval first, stale ones included. Every word must be in the question."""
        return self._reviews(checked_text(words, "search", MAX_QUESTION, required=False), None, limit, skip)

    def matching(self, question: str) -> list[Review]:
        """The approvals of this very question, those in force first."""
        found = self._reviews("", question, 4 * _MOST_OFFERED, 0)
        return sorted(found, key=lambda review: (review.status != "approved", bool(review.data_changes)))[
            :_MOST_OFFERED
        ]

    def changes(self, run_id: str) -> tuple[str, ...]:
        """How a run's hand-edited SQL differs from the sample that the edits began with."""
        return self._kept_changes(run_id)

    def sql(self, run_id: str, dialect: str | None = None) -> str:
        """The approved query. A translation into another dialect has been neither run nor approved."""
        review = self._context.review(run_id)
        check_intact(review)
        if review.approval is None:
            raise Refused(f"Run {run_id} has no approval. Choose one from the library.")
        sql, own = review.approval.sql, review.run.dialect
        if (target := dialect_name(dialect or own)) == own:
            return sql
        return offered(sql, CDM, dialect=own, target=target)

    def _changes(self, run_id: str) -> tuple[str, ...]:
        edited = run = self._context.review(run_id).run
        label = "1.1"
        while run.edit:
            label, run = run.edit.sample, self._context.review(run.edit.run).run
        if run is edited:
            return ()
        found = compare_sql(run.samples[label].sql, edited.samples["1.1"].sql, edited.dialect, None)
        return tuple(found.meaning or (change.summary for change in found.changes))

    def _reviews(self, words: str, question: str | None, limit: int, skip: int) -> list[Review]:
        with self._context.store.reading() as connection:
            ids = queue.approved(connection, words, question, max(limit, 0), max(skip, 0))
        if ids:
            self._context.databases.notice()
        return [self._context.against_data(review) for review in map(self._context.review, ids) if review.approval]
