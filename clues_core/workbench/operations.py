"""Every operation that a user can perform."""

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from clues_core.authors.external import external_draft
from clues_core.authors.replay import library
from clues_core.authors.replay.recording import Recording
from clues_core.errors import Refused, Unreachable
from clues_core.llm.endpoint import endpoint_of
from clues_core.llm.pool import check_endpoint
from clues_core.omop.leftovers import remove_leftovers
from clues_core.records import (
    Approval,
    Closest,
    DataVersion,
    Definition,
    Diff,
    Draft,
    Finding,
    Job,
    Progress,
    Review,
    RunSummary,
    Variant,
)
from clues_core.records.models import Rewording
from clues_core.review.answers import telling_pair
from clues_core.review.transitions import check_seen
from clues_core.settings import (
    LIMITS,
    MAX_QUESTION,
    MAX_SAMPLES,
    Settings,
    check_count,
    checked_text,
)
from clues_core.store import runs
from clues_core.workbench.batches import Batches
from clues_core.workbench.comparison import compare_sql
from clues_core.workbench.context import Context
from clues_core.workbench.decisions import Decisions
from clues_core.workbench.drafts import Drafts
from clues_core.workbench.inspection import Inspection
from clues_core.workbench.library import Library
from clues_core.workbench.preferences import changed, configured
from clues_core.workbench.queue import Queue

if TYPE_CHECKING:
    from clues_core.workbench.audit import Audit
    from clues_core.workbench.cohorts import Cohorts
    from clues_core.workbench.evaluations import Evaluations
    from clues_core.workbench.evidence import Evidence
    from clues_core.workbench.form import Form
    from clues_core.workbench.sources import Sources
    from clues_core.workbench.tour import Tour
    from clues_core.workbench.vagueness import Vagueness

Document = bytes | str | Mapping[str, Any]


class Workbench:
    """Safe to share between threads. The clinical database is opened when it is first needed."""

    def __init__(self, settings: Settings | None = None, **overrides: Any) -> None:
        given = (settings.model_dump(exclude_unset=True) if settings else {}) | overrides
        self._context = context = Context(Settings(**given))
        remove_leftovers(context.settings.home)
        self._drafts, self._jobs = Drafts(context), context.jobs
        self.definitions = context.team
        self.thresholds = context.thresholds
        self.inspection = Inspection(context)
        self.batches = Batches(context)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.close()

    @property
    def settings(self) -> Settings:
        return self._context.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self._context.change_settings(lambda _: settings)

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions(self._context)

    @cached_property
    def queue(self) -> Queue:
        return Queue(self._context)

    @cached_property
    def library(self) -> Library:
        return Library(self._context)

    # These parts are slow to import.

    @cached_property
    def audit(self) -> "Audit":
        from clues_core.workbench.audit import Audit

        return Audit(self._context)

    @cached_property
    def cohorts(self) -> "Cohorts":
        from clues_core.workbench.cohorts import Cohorts

        return Cohorts(self._context)

    @cached_property
    def evaluations(self) -> "Evaluations":
        from clues_core.workbench.evaluations import Evaluations

        return Evaluations(self._context)

    @cached_property
    def evidence(self) -> "Evidence":
        from clues_core.workbench.evidence import Evidence

        return Evidence(self._context)

    @cached_property
    def form(self) -> "Form":
        from clues_core.workbench.form import Form

        return Form(self._context)

    @cached_property
    def sources(self) -> "Sources":
        from clues_core.workbench.sources import Sources

        return Sources(self._context)

    @cached_property
    def tour(self) -> "Tour":
        from clues_core.workbench.tour import Tour

        return Tour(self._context)

    @cached_property
    def vagueness(self) -> "Vagueness":
        from clues_core.workbench.vagueness import Vagueness

        return Vagueness(self._context)

    def data(self) -> DataVersion:
        """Which data is connected. Builds the demo on first use."""
        self._context.databases.notice(surely=False)
        return self._context.database().version

    def configure(self, *, seen: Mapping[str, Any] | None = None, **changes: Any) -> None:
        """Saves settings of the model, and limits, for later runs. An `api_key` is kept in memory only.

        `seen` holds the values that the caller looked at. A setting that somebody has changed since is refused.
        """
        self._context.change_settings(lambda settings: configured(settings, changes, seen or {}))
        if changes.keys() & set(LIMITS):
            self._context.databases.replace()

    def destination(self) -> tuple[str, bool]:
        """The endpoint's address without its secrets, and whether it is on this machine."""
        endpoint = endpoint_of(self.settings)
        return endpoint.name, endpoint.is_local

    def check_connection(self, cancel: threading.Event | None = None, /, **changes: Any) -> list[Finding]:
        """What the endpoint supports, under the settings with any unsaved changes."""
        return check_endpoint(changed(self.settings, changes), cancel)

    # Drafts. An index counts from 0, and a refused change leaves the draft as it was.
    # `seen` is the draft that the caller looked at, or the `last_event` of the run. If that has changed: Conflict.

    def propose(self, question: str, *, after: str | None = None, closest: bool = False) -> Draft:
        """A saved draft with the question's likeliest interpretations. See `ask` for the options."""
        draft = self._drafts.asked(question, after=after, closest=closest)
        return self._drafts.save(draft) if draft.interpretations else self.draft(self._jobs.run(draft))

    def closest(self, question: str) -> Closest | None:
        """What can be read of a question that is declined. Nothing is saved or run."""
        return self._drafts.closest(question)

    def reworded(self, question: str, cancel: threading.Event | None = None) -> Rewording:
        """The model's wording of a question that the planner declines. Nothing is saved or run."""
        return self._drafts.reworded(question, cancel or threading.Event())

    def accept_rewording(self, rewording: Rewording) -> Draft:
        """A saved draft of the new wording, for which the planner writes the SQL."""
        return self._drafts.save(self._drafts.of_rewording(rewording))

    def start_proposal(self, question: str) -> str:
        """The id of such a draft. A model makes it in the background, in a job of the same id."""
        draft = self._drafts.asked(question, after=None, closest=False)
        return self._drafts.save(draft).id if draft.interpretations else self._jobs.start(draft)

    def draft_external(self, document: Document, *, name: str = "The input") -> Draft:
        """A saved draft of SQL written elsewhere. `name` is what a refusal calls the document."""
        return self._drafts.save(external_draft(document, name))

    def draft_definition(self, document: Document | Definition, *, name: str = "The definition") -> Draft:
        """A saved draft of a definition, or of an ATLAS cohort."""
        return self._drafts.save(self._drafts.of_definition(document, name, ""))

    def draft(self, id: str) -> Draft:
        return self._drafts.get(id)

    def edit_interpretation(self, draft_id: str, index: int, text: str, seen: Draft | None = None) -> Draft:
        return self._drafts.reword(draft_id, index, text, seen)

    def add_interpretation(self, draft_id: str, text: str, seen: Draft | None = None) -> Draft:
        return self._drafts.add(draft_id, text, seen)

    def remove_interpretation(self, draft_id: str, index: int, seen: Draft | None = None) -> Draft:
        return self._drafts.remove(draft_id, index, seen)

    def restore_draft(self, earlier: Draft, seen: Draft | None = None) -> Draft:
        """Undoes the changes that were made to a draft since it was `earlier`."""
        return self._drafts.restore(earlier, seen)

    def decide(self, draft_id: str, index: int, key: str, value: str, seen: Draft | None = None) -> Draft:
        """Sets one decision of one interpretation."""
        return self._drafts.decide(draft_id, index, key, value, seen)

    def refine(self, run_id: str, index: int, seen: int | None = None) -> Draft:
        """The draft of a child run that has only the chosen interpretation."""
        return self._drafts.refine(run_id, index, seen=seen)

    def mend(self, run_id: str, index: int, seen: int | None = None) -> Draft:
        """The draft of a child run with one of the run's `flaws` mended in each interpretation that has it."""
        return self._drafts.mend(run_id, index, seen)

    # Running

    def start(self, draft_id: str, seen: Draft | None = None, *, parent_seen: int | None = None) -> str:
        """Runs a draft in the background. The job's id is that of the run it makes."""
        draft = self._drafts.get(draft_id, seen)
        if draft.parent and parent_seen is not None:
            check_seen(self._context.review(draft.parent), parent_seen)
        return self._jobs.start(draft)

    def run(self, draft_id: str, *, progress: Progress | None = None) -> Review:
        """Runs a draft and waits."""
        return self.review(self._jobs.run(self.draft(draft_id), progress))

    def job(self, id: str) -> Job | None:
        return self._jobs.get(id)

    def jobs(self) -> list[Job]:
        """The jobs that have not made their run, newest first."""
        return self._jobs.unfinished()

    def cancel(self, id: str) -> None:
        self._jobs.cancel(id)

    def resume(self, id: str) -> None:
        """Starts a failed or cancelled job again, under the same id."""
        self._jobs.resume(id)

    def finish(self, id: str, *, progress: Progress | None = None) -> Review:
        """Resumes a job and waits for its run. A model is asked only for the replies that are missing."""
        proposing = not self._jobs.known(id).draft.interpretations
        self._jobs.finish(id, progress)
        return self.review(self._jobs.run(self.draft(id), progress) if proposing else id)

    def ask(
        self,
        question: str = "",
        interpretations: Sequence[str] = (),
        samples: int | None = None,
        *,
        definition: Document | Definition | None = None,
        name: str = "The definition",
        after: str | None = None,
        closest: bool = False,
        progress: Progress | None = None,
    ) -> Review:
        """Runs a question and waits. Given interpretations replace the proposed ones.

        A `definition` is run as it is, and needs no question. `name` is what a refusal calls it.
        With `after`, the question is a follow-up to that run. With `closest`, words that are not understood are left
        out, and the run names them.
        """
        if samples is not None:
            check_count(samples, "queries per interpretation", MAX_SAMPLES)
        texts = [interpretations] if isinstance(interpretations, str) else interpretations
        if after and (texts or definition is not None):
            raise Refused(
                "A follow-up changes the earlier run's definition, so it takes no other and no interpretations."
            )
        if definition is None:
            draft = (
                self._drafts.interpret(question, texts)
                if texts
                else self._drafts.asked(question, after=after, closest=closest)
            )
        elif texts:
            raise Refused("A definition is its own interpretation. Give either a definition or interpretations.")
        else:
            draft = self._drafts.of_definition(definition, name, question)
        draft = draft.replace(samples=samples)
        if not draft.interpretations:
            draft = self.draft(self._jobs.run(draft, progress))
        return self.review(self._jobs.run(draft, progress))

    def assess(self, document: Document, *, name: str = "The input", progress: Progress | None = None) -> Review:
        """Runs and scores SQL written elsewhere, and waits."""
        return self.review(self._jobs.run(external_draft(document, name), progress))

    def recordings(self) -> dict[str, Recording]:
        """The recorded examples, by name."""
        return library.shipped()

    def replay(self, source: str | Path, *, progress: Progress | None = None) -> Review:
        """Runs and scores a recording on the demo database, and waits. `source` is its name or its file."""
        return self.review(self._jobs.run(library.find(source).to_draft(), progress))

    def start_replay(self, source: str | Path) -> str:
        return self._jobs.start(library.find(source).to_draft())

    # Reviewing

    def review(self, run_id: str) -> Review:
        """A saved run, with small cells masked. Only for an approved one is the database opened, to compare it."""
        context = self._context
        review = context.review(run_id)
        if not (review.approval or context.databases.is_open):
            return review
        context.databases.notice(surely=bool(review.approval))
        return context.against_data(review)

    def runs(self, limit: int = 200, search: str = "") -> list[RunSummary]:
        """Newest first. Every word of `search` must be in the question."""
        with self._context.store.reading() as connection:
            return runs.summaries(connection, limit, checked_text(search, "search", MAX_QUESTION, required=False))

    def approvals(self) -> list[Approval]:
        with self._context.store.reading() as connection:
            return runs.approvals(connection)

    def variants(self, run_id: str) -> tuple[Variant, ...]:
        run = self.review(run_id).run
        return tuple(Variant(samples=labels, sql=run.samples[labels[0]].sql) for labels in run.variants)

    def telling_pair(self, run_id: str) -> tuple[str, str] | None:
        """The two samples whose diff explains most, or None where all are one variant."""
        return telling_pair(self.review(run_id).run)

    def compare(self, run_id: str, left: str, right: str) -> Diff:
        review = self.review(run_id)
        pair = review.sample(left).sql, review.sample(right).sql
        try:
            # Another database could give the same id another name.
            here = self._context.database_of(review.run)
            database = here if here.version.name == review.run.data.name else None
        except Unreachable:
            database = None
        return compare_sql(*pair, review.run.dialect, database)

    def approve(self, run_id: str, sample: str, reviewer: str, note: str = "", seen: int | None = None) -> Review:
        """Approves the sample "I.M". `seen` is the `last_event` of the review that the reviewer looked at."""
        return self.decisions.approve(run_id, sample, reviewer, note, seen)
