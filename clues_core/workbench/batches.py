"""Many questions at once: `Workbench.batches`."""

from collections.abc import Sequence
from pathlib import Path

from clues_core.errors import Cancelled, Unreachable
from clues_core.files.questions import read_questions
from clues_core.jobs import keys
from clues_core.jobs.batches import BATCH, BatchWorker
from clues_core.records import Progress, Review
from clues_core.records.batches import Batch, BatchItem, BatchSummary, QuestionList
from clues_core.settings import MAX_NAME, checked_text
from clues_core.store import batches
from clues_core.workbench.context import Context
from clues_core.workbench.drafts import Drafts


class Batches:
    """A question runs once on given data and settings, however many files or attempts hold it."""

    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._worker = BatchWorker(context.store, context.runner, context.jobs, Drafts(context).interpret, self._setup)

    @staticmethod
    def read(file: Path | str | bytes, *, name: str = "", column: str | None = None) -> QuestionList:
        """The questions of a text, CSV or xlsx file, given as a path, or as bytes with its name."""
        return read_questions(file, name=name, column=column)

    def run(self, given: QuestionList, *, asker: str = "", label: str = "", progress: Progress | None = None) -> Batch:
        """Runs what has not been run, and waits. Under a new label every question runs afresh."""
        id = self._add(given, asker, label)
        try:
            self._worker.run(id, progress)
        except (Unreachable, Cancelled) as error:
            raise type(error)(f"{error} Finished runs are kept. Run the same batch again to go on.") from None
        return self.get(id)

    def start(self, given: QuestionList, *, asker: str = "", label: str = "") -> str:
        """The same in the background. Returns the batch's id."""
        id = self._add(given, asker, label)
        self._worker.start(id)
        return id

    def resume(self, id: str) -> None:
        self._worker.start(self.get(id).id)

    def stop(self, id: str) -> None:
        self._worker.stop(id)

    def get(self, id: str) -> Batch:
        return self._worker.get(id)

    def answers(self, items: Sequence[BatchItem]) -> dict[int, Review]:
        """By row, the run that now answers each of these questions: its own, or the one that replaced it."""
        context, found = self._context, {}
        context.databases.notice(surely=False)
        for item in (item for item in items if item.status):
            review = context.review(item.run_id)
            while review.superseded_by and review.status != "approved":
                review = context.review(review.superseded_by)
            found[item.row] = context.against_data(review)
        return found

    def workbook(self, id: str) -> bytes:
        """The answers as an xlsx file, masked like any screen."""
        from clues_core.review.export.batch import workbook

        batch = self.get(id)
        self._context.databases.notice()
        return workbook(batch, self.answers(batch.items), self._context.settings.min_cell)

    def newest(self, limit: int = 20) -> list[BatchSummary]:
        with self._store.reading() as connection:
            found = batches.newest(connection, limit)
        return [self._worker.checked(batch) for batch in found]

    def close(self) -> None:
        """Stops this process's batches, and leaves them ready to resume."""
        self._context.runner.close(BATCH)

    def _add(self, given: QuestionList, asker: str, label: str) -> str:
        asker = checked_text(asker, "asker's name", MAX_NAME, required=False)
        label = checked_text(label, "label", MAX_NAME, required=False)
        setup = self._setup()
        name = f"{given.name} ({label})" if label else given.name
        with self._store.writing() as connection:
            old_batches, old_runs = batches.ids_under(connection, setup.v1) if setup.v1 else ((), ())
            run_ids = [keys.batch_run(setup, label, question.text).among(old_runs) for question in given.questions]
            pairs = zip(given.questions, run_ids, strict=True)
            items = [BatchItem(row=question.row, question=question.text, run_id=run_id) for question, run_id in pairs]
            id = keys.batch(given, run_ids).among(old_batches)
            batches.add(connection, id, items, given.notes, name=name, asker=asker, setup=setup.current)
        return id

    def _setup(self) -> keys.Key:
        context = self._context
        context.databases.notice()
        data = context.databases.connected().version
        team, cohorts = context.team, context.cohorts.shelf().cohorts
        return keys.batch_setup(data, context.settings, team.defaults(), team.concept_sets(), cohorts)
