"""What the parts of a workbench share. Each part is given this, and knows nothing of the Workbench."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from clues_core.authors.dispatch import author_of
from clues_core.authors.protocol import Author, Means
from clues_core.errors import CluesError, Declined, Refused
from clues_core.jobs.checkpoints import memo_of
from clues_core.jobs.runner import Runner
from clues_core.jobs.runs import Jobs
from clues_core.llm.pool import Clients
from clues_core.omop.database import Database, sets_of
from clues_core.omop.demo_versions import version_of
from clues_core.pipeline.stages import run_draft
from clues_core.records import AuthorName, ConceptSet, Draft, Job, Notice, Progress, Review, Run
from clues_core.review.assembly import review_of
from clues_core.review.chain import Link
from clues_core.review.disclosure import masked_data
from clues_core.review.staleness import news_since
from clues_core.review.verdict import ON_OTHER_DATA
from clues_core.settings import Settings
from clues_core.sql.parsing import excerpt
from clues_core.store import Store, runs
from clues_core.workbench.databases import Databases
from clues_core.workbench.saved_cohorts import SavedCohorts
from clues_core.workbench.team import Definitions
from clues_core.workbench.thresholds import ThresholdSets

_READ_AGAIN = Notice(
    code="read-again", message="The data has changed since this was first read, so it was read again.", note=True
)


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings.home, settings.store)
        self.databases = Databases(lambda: self.settings, self._last_run)
        self.clients = Clients()
        self.runner = Runner()
        self.jobs = Jobs(self.store, self.runner, self._work)
        self.team = Definitions(self.store, self.database)
        self.cohorts = SavedCohorts(self.store)
        self.thresholds = ThresholdSets(self.store)
        self._changing = threading.Lock()

    def close(self) -> None:
        """Stops this process's work, and leaves it ready to resume."""
        self.runner.close()
        self.clients.close()
        self.databases.close()
        self.store.close()

    def change_settings(self, change: Callable[[Settings], Settings]) -> None:
        with self._changing:
            self.settings = change(self.settings)

    def database(self, sets: Sequence[ConceptSet] = (), *, saved: bool = True) -> Database:
        """The connected one, with the team's defaults, its saved concept sets and cohorts, and `sets` before those."""
        kept, shelf = (self.team.concept_sets(), self.cohorts.shelf()) if saved else ([], None)
        return self.databases.connected().scoped(self.team.defaults(), (*kept, *sets), shelf)

    def database_of(self, run: Run) -> Database:
        return self.databases.earlier_demo(run) or (self.databases.demo() if run.traits.recorded else self.database())

    def database_for(self, draft: Draft) -> Database:
        if draft.traits.recorded:
            return self.databases.demo()
        if draft.traits.planned:  # a plan runs with the concepts that the user was shown, whatever was saved since
            return self.database(sets_of(draft.interpretations), saved=False)
        return self.database(draft.concept_sets)

    def means(self, database: Callable[[], Database]) -> Means:
        return Means(database, self.settings, self.store, self.clients)

    def author(self, name: AuthorName, sets: Sequence[ConceptSet] = (), *, saved: bool = True) -> Author:
        """For work on a draft, with `database(sets, saved)`."""
        return author_of(name, self.means(lambda: self.database(sets, saved=saved)))

    def review(self, run_id: str) -> Review:
        return self.review_with_links(run_id)[0]

    def review_with_links(self, run_id: str) -> tuple[Review, Sequence[Link]]:
        """A saved run, with small cells masked. It is the only way by which results leave the store."""
        with self.store.reading() as connection:
            trail, children = runs.trail(connection, run_id), runs.children(connection, run_id)
            objections = tuple(runs.objections(connection, trail.run))
        review = review_of(trail.run, trail.events, trail.faults, children, self.settings)
        return review.replace(objections=objections, cohort_changes=self.cohorts.changes_since(trail.run)), trail.links

    def against_data(self, review: Review) -> Review:
        """With how the data differs now from the run's, as last noticed. A database that is down differs in nothing."""
        if review.causes or review.faults:
            return review
        try:
            now = self.database_of(review.run).version
        except CluesError:
            return review
        review = review.replace(
            data_changes=news_since(review.run, review.events, masked_data(now, self.settings.min_cell))
        )
        versions = version_of(review.run.data), version_of(now)
        own_demo = all(versions) and versions[0] != versions[1]  # an approval on the demo keeps to its version
        outdated = review.data_changes and review.status == "approved" and not own_demo
        return review.replace(verdict=ON_OTHER_DATA) if outdated else review

    def dated(self, draft: Draft) -> Draft:
        """A draft whose terms have just been looked up."""
        return draft.replace(data=self.database().version.replace(sizes=())) if draft.traits.planned else draft

    def read_again(self, draft: Draft) -> Draft:
        """The draft itself, unless the data has changed since its terms were looked up."""
        if draft.data is None or draft.data.same_as(self.database().version):
            return draft
        author = self.author(draft.author, sets_of(draft.interpretations), saved=False)
        try:
            anew = tuple(author.reread(old, []) for old in draft.interpretations)
        except Declined as error:
            raise Refused(f"The data has changed since “{excerpt(draft.question, 200)}” was read. {error}") from None
        return self.dated(
            draft.replace(interpretations=anew, notices=tuple(dict.fromkeys([*draft.notices, _READ_AGAIN])))
        )

    def _last_run(self) -> Run | None:
        with suppress(CluesError), self.store.reading() as connection:
            return next((runs.get(connection, run.id) for run in runs.summaries(connection, 1, "")), None)
        return None

    def _work(self, job: Job, progress: Progress, cancel: threading.Event) -> Run | Draft:
        self.databases.notice()
        draft = self.read_again(job.draft)
        memo = memo_of(self.store, job.id) if draft.traits.calls_model else None
        means = replace(self.means(lambda: self.database_for(draft)), progress=progress, cancel=cancel, memo=memo)
        if not draft.interpretations:
            return author_of(draft.author, means).propose(draft.replace(id=job.id))
        return run_draft(job.id, draft, means, self.thresholds.active())
