"""What the parts of a workbench share. Each part is given this, and knows nothing of the Workbench."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from clues_core.authors.dispatch import author_of
from clues_core.authors.protocol import Author, Means
from clues_core.errors import CluesError
from clues_core.jobs.checkpoints import memo_of
from clues_core.jobs.runner import Runner
from clues_core.jobs.runs import Jobs
from clues_core.llm.pool import Clients
from clues_core.omop.database import Database, sets_of
from clues_core.pipeline.stages import run_draft
from clues_core.records import AuthorName, ConceptSet, Draft, Job, Progress, Review, Run
from clues_core.review.assembly import review_of
from clues_core.review.chain import Link
from clues_core.settings import Settings
from clues_core.store import Store, lines, runs
from clues_core.workbench.databases import Databases
from clues_core.workbench.shelf import SavedCohorts
from clues_core.workbench.team import Definitions
from clues_core.workbench.thresholds import ThresholdSets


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
            objections = tuple(lines.objections(connection, run_id))
        review = review_of(trail.run, trail.events, trail.faults, children, self.settings)
        return review.replace(objections=objections, cohort_changes=self.cohorts.changes_since(trail.run)), trail.links

    def _last_run(self) -> Run | None:
        with suppress(CluesError), self.store.reading() as connection:
            return next((runs.get(connection, run.id) for run in runs.summaries(connection, 1, "")), None)
        return None

    def _work(self, job: Job, progress: Progress, cancel: threading.Event) -> Run | Draft:
        draft = job.draft
        memo = memo_of(self.store, job.id) if draft.traits.calls_model else None
        means = replace(self.means(lambda: self.database_for(draft)), progress=progress, cancel=cancel, memo=memo)
        if not draft.interpretations:
            return author_of(draft.author, means).propose(draft.replace(id=job.id))
        return run_draft(job.id, draft, means, self.thresholds.active())
